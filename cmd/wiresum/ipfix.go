package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/ipfix"
	"github.com/wiresum/wiresum/runtime/telemetry"
)

// ipfixFlag exports flows if --ipfix is given.
type ipfixFlag struct {
	address  string
	exporter *ipfix.Exporter
	console  *console
	warned   time.Time
}

func (f *ipfixFlag) register(cmd *cobra.Command, what string) {
	cmd.Flags().StringVar(&f.address, "ipfix", "", "also send "+what+" as IPFIX to `udp://HOST:PORT`")
}

func (f *ipfixFlag) open(c *console) (err error) {
	if f.console = c; f.address != "" {
		f.exporter, err = ipfix.Dial(f.address)
	}
	return err
}

func (f *ipfixFlag) export(flow ipfix.Flow) {
	if f.exporter != nil {
		f.warn(f.exporter.Export(flow))
	}
}

// exportVerdicts numbers the devices from 1, as their observation domains.
func (f *ipfixFlag) exportVerdicts(devices []device.Device) func(telemetry.Event) {
	verdicts := ipfix.Verdicts{Domains: map[string]uint32{}}
	for i, d := range devices {
		verdicts.Domains[d.Name()] = uint32(i + 1)
	}
	return func(e telemetry.Event) {
		if f.exporter == nil {
			return
		}
		if flow, ok := verdicts.Flow(e); ok {
			f.export(flow)
		}
	}
}

func (f *ipfixFlag) close() {
	if f.exporter != nil {
		f.warn(f.exporter.Close())
	}
}

// warn is all that a lost message causes: a collector that is down must not stop the other outputs.
func (f *ipfixFlag) warn(err error) {
	if err != nil && time.Since(f.warned) > time.Minute {
		f.warned = time.Now()
		f.console.warn(err.Error())
	}
}
