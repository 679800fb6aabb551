package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/ggnn"
	tcptrainer "github.com/wiresum/wiresum/trainer/ggnn"
	"github.com/wiresum/wiresum/trainer/netsim"
)

type tcpPrediction struct {
	Flows    []flowPrediction  `json:"flows"`
	Queues   []queuePrediction `json:"queues"`
	Warnings []string          `json:"warnings,omitempty"`
}

type flowPrediction struct {
	ID   int     `json:"id"`
	From int     `json:"from"`
	To   int     `json:"to"`
	RTT  float64 `json:"rtt"`
	Rate float64 `json:"rate"`
}

type queuePrediction struct {
	Link int     `json:"link"`
	From int     `json:"from"`
	To   int     `json:"to"`
	Use  float64 `json:"use"`
}

func tcpPredictCommand(c *console) *cobra.Command {
	var modelPath, inputs string
	cmd := &cobra.Command{
		Use:   "predict TOPOLOGY",
		Short: "Predict each flow's round-trip time and rate, and each queue's use",
		Long: `Predict the means that a simulation of the topology would measure. Queues that
carry no data are not listed. A warning names each quantity that lies outside
what the model was trained on.`,
		Example: "  wiresum tcp predict examples/tcp/campus.json",
		Args:    arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			m, err := wiresum.LoadTCP(cmp.Or(modelPath, wiresum.EmbeddedTCP))
			if err != nil {
				return err
			}
			t, err := netsim.ReadTopology(args[0])
			if err != nil {
				return err
			}
			a, err := tcptrainer.Analyze(t)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			if inputs != "" {
				if err := jsonfile.Save(inputs, a.Graph(m.Shape).ONNXInputs()); err != nil {
					return err
				}
			}
			r, found := newTCPPrediction(t, a, m.Predict(a)), ggnn.Range{}
			found.Include(a)
			r.Warnings = warnOutside(c, m, found)
			return report(c, r, r.print)
		},
	}
	cmd.Flags().StringVar(&modelPath, "model", "", "use this `file`, not the embedded model")
	cmd.Flags().StringVar(&inputs, "onnx-inputs", "", "also write the inputs of the exported model to this JSON `file`")
	return cmd
}

func warnOutside(c *console, m *ggnn.Model, found ggnn.Range) []string {
	warnings := m.Range.Outside(found)
	for _, warning := range warnings {
		c.warn(warning)
	}
	return warnings
}

func newTCPPrediction(t *netsim.Topology, a *ggnn.Analysis, p ggnn.Prediction) *tcpPrediction {
	r := new(tcpPrediction)
	for i, flow := range t.Flows {
		r.Flows = append(r.Flows, flowPrediction{flow.ID, flow.HostA, flow.HostB, p.RTT[i], p.Rate[i]})
	}
	for _, port := range a.Queues {
		r.Queues = append(r.Queues, queuePrediction{t.Links[port/2].ID, a.Network.Ports[port].Device, a.Network.Ports[port^1].Device, p.Use[port]})
	}
	return r
}

func (r *tcpPrediction) print(w io.Writer) {
	fmt.Fprint(w, "flow\tfrom\tto\tRTT, ms\trate, Mbit/s\n")
	for _, f := range r.Flows {
		fmt.Fprintf(w, "%d\t%d\t%d\t%.1f\t%.2f\n", f.ID, f.From, f.To, f.RTT, f.Rate)
	}
	fmt.Fprint(w, "\nlink\tfrom\tto\tqueue use\n")
	for _, q := range r.Queues {
		fmt.Fprintf(w, "%d\t%d\t%d\t%.1f%%\n", q.Link, q.From, q.To, 100*q.Use)
	}
}
