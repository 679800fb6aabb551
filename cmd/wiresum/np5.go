package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/targets/np5"
	"github.com/wiresum/wiresum/traffic"
)

func np5Command(c *console) *cobra.Command {
	return group(&cobra.Command{
		Use:   "np5",
		Short: "Assemble, disassemble, time and serve NP-5 firmware",
		Long: `Tools for wiresum's own model of the NP-5 network processor. The vendor's
instruction set is not public, and nothing here has been through its tools.`,
	}, np5AssembleCommand(), np5DisassembleCommand(c), np5CyclesCommand(c), np5ServeCommand(c))
}

// fileOrBundle returns the path itself or, for a directory, that of a file in it.
func fileOrBundle(path, name string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, name)
	}
	return path
}

func np5AssembleCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "assemble SOURCE|BUNDLE -o IMAGE",
		Short: "Assemble source to an image",
		Args:  arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			image, err := np5.Assemble(fileOrBundle(args[0], np5.MainFile))
			if err != nil {
				return err
			}
			return atomicfile.Write(output, image)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the image to this `file`")
	require(cmd, "output")
	return cmd
}

func np5DisassembleCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use:   "disassemble IMAGE|BUNDLE",
		Short: "Print source that assembles to an image",
		Args:  arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			path := fileOrBundle(args[0], np5.ImageFile)
			image, err := jsonfile.Read(path)
			if err != nil {
				return err
			}
			source, err := np5.Disassemble(image)
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			_, err = c.out.Write(source)
			return err
		},
	}
}

func np5CyclesCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use:   "cycles BUNDLE CAPTURE...",
		Short: "Count the cycles of each stage, and estimate the packet rate",
		Args:  arguments(2, math.MaxInt),
		RunE: func(_ *cobra.Command, args []string) error {
			b, _, err := bundle.OpenChanged(args[0]) // so that hand-tuned code can be timed
			if err != nil {
				return err
			}
			corpus, err := traffic.Find(c.warn, args[1:]...)
			if err != nil {
				return err
			}
			result, err := np5.CountCycles(b, corpus)
			if err != nil {
				return err
			}
			return report(c, result, func(w io.Writer) { printCycles(w, result) })
		},
	}
}

func printCycles(w io.Writer, r *np5.CycleReport) {
	fmt.Fprintf(w, "Mean cycles of the %d packets, of %d, that ran the model:\n\nstage\tframe\tmodel\n", r.InWindow, r.Packets)
	for _, s := range r.Stages {
		fmt.Fprintf(w, "%s\t%.1f\t%.1f\n", s.Stage, s.Frame, s.Model)
	}
	fmt.Fprintf(w, "all\t%.1f\t%.1f, of which %.1f are arithmetic\n\n", r.Cycles-r.Model, r.Model, r.Arithmetic)
	fmt.Fprintf(w, "estimated rate\t%.1f Mpps, if every packet runs the model and none waits\n", r.Mpps)
	fmt.Fprintf(w, "on these captures\t%.1f Mpps, back to back, with the packets of each flow taking turns\n\n", r.ReplayMpps)
	fmt.Fprintln(w, "These are estimates for 64 pipelines at 500 MHz, from assumed costs (docs/np5.md).")
}

func np5ServeCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the simulator as a P4Runtime device",
		Long: `Run the simulator until it is interrupted. It starts without an image; deploy,
update, rollback, status and watch reach it with --device.`,
	}
	serve(c, cmd, np5.Start)
	return cmd
}
