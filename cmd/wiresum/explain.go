package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/conformance/explain"
	"github.com/wiresum/wiresum/traffic"
)

type explainReport struct {
	Flow   string `json:"flow"`
	Number int    `json:"number"` // among the capture's flows, from 1
	*explain.Explanation
}

func explainCommand(c *console) *cobra.Command {
	var number int
	var match string
	cmd := &cobra.Command{
		Use:   "explain MODEL CAPTURE",
		Short: "Show why one flow got its class",
		Long: `Show one flow's verdict and lead after each packet, and the rows of the model that
moved the lead most. It is the capture's first flow, unless a flag chooses another.`,
		Example: `  wiresum explain protocols office.pcap --match '192.0.2.7:51514'`,
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			b, err := wiresum.OpenClassifier(args[0])
			if err != nil {
				return err
			}
			compiled, err := compiler.Compile(b.Model, b.Options)
			if err != nil {
				return err
			}
			flows, err := interruptible(cmd.Context(), func() ([]traffic.Flow, error) { return readFlows(args[1], b.Model.Window) })
			if err != nil {
				return err
			}
			if match != "" {
				m, err := traffic.ParseMatch(match)
				if err != nil {
					return fmt.Errorf("--match: %w", err)
				}
				number = 1 + slices.IndexFunc(flows, func(f traffic.Flow) bool { return m.Holds(f.Key) })
			}
			if number < 1 || number > len(flows) {
				return fmt.Errorf("%s has %d flows, and none is the one asked for", args[1], len(flows))
			}
			flow := &flows[number-1]
			if flow.IsCut() {
				warnOfCut(c, b.Model.ReadsPayload(), 1, 1)
			}
			source, destination := flow.Key.Ends(flow.Steps[0].FromHigh)
			r := explainReport{fmt.Sprintf("%s %s -> %s", flow.Key.Protocol, source, destination), number, explain.Flow(compiled, flow)}
			return report(c, r, r.print)
		},
	}
	cmd.Flags().IntVar(&number, "flow", 1, "explain the `N`th flow, in the order of first packets")
	cmd.Flags().StringVar(&match, "match", "", "explain the first flow with this address, port or transport, as in `192.0.2.7:51514`")
	cmd.MarkFlagsMutuallyExclusive("flow", "match")
	return cmd
}

func readFlows(path string, keep int) ([]traffic.Flow, error) {
	r, err := traffic.Open(path)
	if err != nil {
		return nil, err
	}
	flows, _, err := r.ReadFlows(keep)
	return flows, errors.Join(err, r.Close())
}

func (r explainReport) print(w io.Writer) {
	fmt.Fprintf(w, "Flow %d, %s, is %s.\n\npacket\t\tpayload\tbegins\tverdict\tlead\n", r.Number, r.Flow, r.Class)
	for i, p := range r.Packets {
		arrow, note := "->", ""
		if p.Back {
			arrow = "<-"
		}
		if p.Settled {
			note = "  settled"
		}
		fmt.Fprintf(w, "%d\t%s\t%d\t%s\t%s\t%.2f%s\n", i+1, arrow, p.Payload, p.Head, p.Class, p.Lead, note)
	}
	if r.Margin > 0 {
		fmt.Fprintf(w, "\nA payload settles a class that leads by %.2f.\n", r.Margin)
	}
	fmt.Fprintf(w, "\nWhat moved the lead of %s over %s most:\n\nby\tvalue\trow\n", r.Best, r.Rival)
	for _, row := range r.Rows {
		fmt.Fprintf(w, "%+.2f\t%g\t%s\n", row.Moved, row.Value, row.Input)
	}
}
