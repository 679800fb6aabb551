package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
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

func (f *portFlags) check() error {
	if f.rtt < 0 {
		return errors.New("--rtt must not be negative")
	} else if f.rates == nil && f.rtt != rwnd.DefaultRTT {
		return errors.New("--rtt applies to the ports of --port; name them too")
	}
	return nil
}

// config returns nil if no port is named.
func (f *portFlags) config() *device.Config {
	if f.rates == nil {
		return nil
	}
	config := &device.Config{Ports: map[string]rwnd.Port{}}
	for name, rate := range f.rates {
		config.Ports[name] = rwnd.PortOf(rate, f.rtt)
	}
	return config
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
		if err := rwnd.CheckRate(rate); err != nil {
			return err
		}
		(*c)[name] = rate
	}
	return nil
}
