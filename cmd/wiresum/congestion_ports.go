package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/model/rwnd"
)

// portFlags describe the ports that a window policy controls.
type portFlags struct {
	rates capacities
	rtt   time.Duration
}

func (f *portFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(&f.rates, "port", "for a window policy: control the flows to a `PORT=MBITS`, an interface or a number with its capacity; repeatable")
	cmd.Flags().DurationVar(&f.rtt, "rtt", rwnd.DefaultRTT, "those flows' round trip without queues, which with the capacity scales the windows; 0 for no scaling")
}

func (f *portFlags) given() bool { return f.rates != nil || f.rtt != rwnd.DefaultRTT }

func (f *portFlags) check() error {
	if f.rtt < 0 {
		return errors.New("--rtt must not be negative")
	} else if f.rates == nil && f.rtt != rwnd.DefaultRTT {
		return errors.New("--rtt applies to the ports of --port; name them too")
	}
	return nil
}

func (f *portFlags) print(w io.Writer) {
	for _, name := range slices.Sorted(maps.Keys(f.rates)) {
		factor := "the"
		if n := rwnd.Doublings(f.rates[name], f.rtt); n > 0 {
			factor = fmt.Sprint(1<<n, " times the")
		}
		fmt.Fprintf(w, "Port %s, at %g Mbit/s, has %s policy's windows.\n", name, f.rates[name], factor)
	}
}

// capacities is the flag --port: each port's rate, by its name.
type capacities map[string]float64

func (c *capacities) String() string { return "" }
func (c *capacities) Type() string   { return "ports" }

func (c *capacities) Set(text string) error {
	if *c == nil {
		*c = capacities{}
	}
	for item := range strings.SplitSeq(text, ",") {
		name, number, _ := strings.Cut(item, "=")
		rate, err := strconv.ParseFloat(number, 64)
		if err != nil {
			return errors.New("expected a port and its capacity in Mbit/s, as in eth0=100")
		}
		(*c)[name] = rate
	}
	return nil
}
