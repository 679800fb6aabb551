package main

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	scenarios "github.com/wiresum/wiresum/examples/congestion"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

func congestionCommand(c *console) *cobra.Command {
	return group(&cobra.Command{
		Use:   "congestion",
		Short: "Avoid congestion by learnt limits on TCP's receive windows",
		Long: `Learn which receive window to give each TCP flow, and have a switch enforce it,
with no change to the hosts. A policy runs from a controller, with "run", or
inside the switch: compile, verify, deploy, update and export all take its file,
or the word "congestion" for the embedded one.`,
	}, congestionLabCommand(c), congestionTrainCommand(c), congestionRunCommand(c), congestionClassifiersCommand(c))
}

// openScenario reads an embedded scenario or a file, with the sizes of another file if that is named.
func openScenario(name, sizes string) (*rwndtrain.Scenario, error) {
	data, err := fs.ReadFile(scenarios.Scenarios, name+".json")
	if err != nil {
		if data, err = jsonfile.Read(name); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no scenario %q; name a file, or one of %s", name, scenarioNames)
		} else if err != nil {
			return nil, err
		}
	}
	s, err := rwndtrain.DecodeScenario(name, data)
	if err != nil || sizes == "" {
		return s, err
	}
	if data, err = jsonfile.Read(sizes); err != nil {
		return nil, err
	}
	s.Sizes, err = rwndtrain.DecodeSizes(sizes, data)
	return s, err
}

const (
	defaultScenario = "deep"
	scenarioNames   = "deep, shallow, uncongested, incast and fat-tree"
	sizesUsage      = "`FILE` of flow sizes: on each line, bytes and the share of flows up to that"
	modelUsage      = "the policy's `FILE`, or congestion for the embedded one"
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
