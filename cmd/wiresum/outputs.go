package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/traffic"
)

// outputFlags name what a command writes. Any other flag may name an input.
var outputFlags = []string{
	"output", "junit", "html", "record", "learn", "state", "checkpoint", "onnx-inputs", "curve", "save", "save-models", "plots",
}

// checkOutputs refuses, before any work is done, the slips that would lose a
// file: an unset variable, the name of an input or of another output, or "-o *.pcap".
func checkOutputs(cmd *cobra.Command, args []string) error {
	inputs := slices.Clone(args)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(outputFlags, flag.Name) {
			inputs = append(inputs, flag.Value.String())
		}
	})
	writers := map[string]string{} // the flag that has each path
	for _, name := range outputFlags {
		if !cmd.Flags().Changed(name) {
			continue
		}
		path := cmd.Flag(name).Value.String()
		place, err := filepath.Abs(atomicfile.Follow(path))
		if err := cmp.Or(err, checkOutput(cmd, path, inputs)); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		if other, taken := writers[place]; taken {
			return fmt.Errorf("--%s and --%s would both write %s", other, name, path)
		}
		writers[place] = name
	}
	return nil
}

func checkOutput(cmd *cobra.Command, path string, inputs []string) error {
	switch {
	case path == "-" && cmd.Name() == "classify":
		return nil
	case path == "-" || path == "":
		return fmt.Errorf("%s needs a path to write to, and %q is none", cmd.Name(), path)
	}
	old, err := os.Stat(path)
	if err != nil || !old.Mode().IsRegular() {
		return nil //nolint:nilerr // there is no file to lose
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, old) {
			return fmt.Errorf("will not replace %s, which is an input", path)
		}
	}
	if capture, err := traffic.Open(path); err == nil {
		capture.Close()
		return fmt.Errorf("will not replace %s, which is a capture", path)
	}
	return nil
}
