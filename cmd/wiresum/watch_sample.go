package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/runtime/telemetry"
)

// samplingFlags ask watch to save the opening packets of a class's flows.
type samplingFlags struct {
	class, path string
	rate        int
	megabytes   uint16
}

func (f *samplingFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.class, "sample", "",
		"with --interface, save the opening packets of the flows of a `CLASS`, such as unknown")
	flags.StringVarP(&f.path, "output", "o", "", "write that sample to a new pcap `FILE`, which only you can read")
	flags.IntVar(&f.rate, "sample-rate", 20, "sample at most `N` flows a second, over 5 s")
	flags.Uint16Var(&f.megabytes, "sample-size", 16, "end the sample at this many `MB`")
	cmd.MarkFlagsRequiredTogether("sample", "output")
}

// open returns nil unless a sample was asked for.
func (f *samplingFlags) open(cmd *cobra.Command) (*telemetry.Sampler, error) {
	switch changed := cmd.Flags().Changed; {
	case changed("sample"):
		return telemetry.NewSampler(f.path, f.class, f.rate, int64(f.megabytes)*1e6)
	case changed("sample-rate") || changed("sample-size"):
		return nil, errors.New("--sample-rate and --sample-size need --sample")
	}
	return nil, nil
}

func (f *samplingFlags) close(c *console, sampler *telemetry.Sampler) error {
	if sampler == nil {
		return nil
	}
	flows, err := sampler.Close()
	if flows == 0 {
		fmt.Fprintf(c.log, "No flow was sampled, so %s was not kept.\n", f.path)
	} else {
		fmt.Fprintf(c.log, "Saved %d %s flows in %s.\n", flows, f.class, f.path)
	}
	return err
}
