package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/netip"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/csvout"
	"github.com/wiresum/wiresum/runtime/ipfix"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/traffic"
)

func classifyCommand(c *console) *cobra.Command {
	var output string
	var job classification
	var collector ipfixFlag
	cmd := &cobra.Command{
		Use:   "classify MODEL CAPTURE...",
		Short: "Name the class of every flow in captures",
		Long: `Name the class of every flow in captures, as CSV with a row per flow, which is
written when the flow ends. MODEL is "protocols" for the built-in model, a
model's file, or a bundle for any target. It runs on this host, and gives the
verdicts that a device would.`,
		Example: `  wiresum classify protocols office.pcapng -o flows.csv
  tcpdump -i eth0 -U -w - | wiresum classify protocols - --early`,
		Args: arguments(2, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			b, err := wiresum.OpenClassifier(args[0])
			if err != nil {
				return err
			}
			corpus, err := labelsFlag{}.find(c, args[1:]...)
			if err != nil {
				return err
			}
			if err := collector.open(c); err != nil {
				return err
			}
			defer collector.close()
			write := func(w io.Writer) error {
				rows := newFlowWriter(w, c.json)
				job.pause = rows.flush
				return rows.finish(job.run(readingContext(cmd.Context(), args), c, b, corpus, func(r flowRow) error {
					collector.export(r.flow())
					return rows.write(r)
				}))
			}
			if output == "" || output == "-" {
				if isTerminal(c.out) {
					corpus.Progress = nil // which would be drawn among the rows
				}
				return write(c.out)
			}
			return atomicfile.Stream(output, write)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE` instead of standard output")
	cmd.Flags().IntVar(&job.maxFlows, "max-flows", native.DefaultMaxFlows, "hold at most `N` flows; beyond, the quietest are written early")
	cmd.Flags().BoolVar(&job.early, "early", false, "write a flow's row as soon as its verdict settles")
	collector.register(cmd, "the flows")
	return cmd
}

type flowRow struct {
	File            string     `json:"file"`
	Protocol        string     `json:"protocol"`
	Source          netip.Addr `json:"source"`
	SourcePort      uint16     `json:"source_port"`
	Destination     netip.Addr `json:"destination"`
	DestinationPort uint16     `json:"destination_port"`
	Start           time.Time  `json:"start"`
	Packets         int        `json:"packets"`
	Bytes           int64      `json:"bytes"`
	Midstream       bool       `json:"midstream"`
	Class           string     `json:"class"`
	Settled         bool       `json:"settled"`
	SettledAt       *int       `json:"settled_at"` // the packet that settled the verdict

	key traffic.Key
	end time.Time
}

func (r flowRow) flow() ipfix.Flow {
	return ipfix.Flow{
		Domain: 1, Protocol: r.key.Protocol, Class: r.Class,
		Source:      netip.AddrPortFrom(r.Source, r.SourcePort),
		Destination: netip.AddrPortFrom(r.Destination, r.DestinationPort),
		Packets:     uint64(r.Packets), Bytes: uint64(r.Bytes), Start: r.Start, End: r.end,
	}
}

// classification is how captures are classified.
type classification struct {
	maxFlows int
	early    bool
	pause    func() error
}

func (job classification) run(
	ctx context.Context, c *console, b *bundle.Bundle, corpus *traffic.Corpus, emit func(flowRow) error,
) error {
	classifier, err := native.NewClassifier(job.maxFlows, b)
	if err != nil {
		return err
	}
	classifier.Early, classifier.Pause = job.early, job.pause
	all, cut := 0, 0
	defer func() { warnOfCut(c, true, cut, all) }()
	return corpus.Each(func(capture traffic.Capture, r *traffic.Reader) error {
		flows, warned := 0, false
		err := classifier.ClassifyCapture(ctx, r, func(f *native.Flow) error {
			if flows++; f.Evicted && !warned {
				warned = true
				c.warn(fmt.Sprintf("%s has more than %d flows at once; the quietest are written early, "+
					"and get another row if they go on (see --max-flows)", capture.Name, job.maxFlows))
			}
			if all++; f.Cut {
				cut++
			}
			var settledAt *int
			if f.SettledAt[0] > 0 {
				settledAt = &f.SettledAt[0]
			}
			return emit(flowRow{
				key: f.Key, end: time.Unix(0, int64(f.Recorded.End)), Settled: settledAt != nil, SettledAt: settledAt,
				File: capture.Name, Protocol: f.Protocol.String(),
				Source: f.Source.Addr(), SourcePort: f.Source.Port(),
				Destination: f.Destination.Addr(), DestinationPort: f.Destination.Port(),
				Start:   time.Unix(0, int64(f.Start)).UTC(),
				Packets: f.Packets, Bytes: f.Bytes, Midstream: f.Midstream, Class: f.Verdicts[0].Name(b.Model.Classes),
			})
		})
		if err == nil && flows == 0 {
			c.warn(fmt.Sprintf("%s has no TCP or UDP flow; `wiresum flows` says what was skipped", capture.Name))
		}
		return err
	})
}

// flowWriter streams rows, since there is no bound on their number.
type flowWriter interface {
	write(flowRow) error
	flush() error
	// finish ends the output, and returns failure or an error of its own.
	finish(failure error) error
}

func newFlowWriter(w io.Writer, asJSON bool) flowWriter {
	if asJSON {
		return &jsonFlows{out: bufio.NewWriter(w)}
	}
	return &csvFlows{out: csvout.New(w,
		"file", "protocol", "source", "source_port", "destination", "destination_port", "start", "packets", "bytes", "midstream",
		"class", "settled", "settled_at")}
}

type csvFlows struct {
	out     *csvout.Writer
	started bool
}

func (w *csvFlows) write(r flowRow) error {
	w.started = true
	w.out.Text(r.File, r.Protocol).
		Address(r.Source).Int(int64(r.SourcePort)).Address(r.Destination).Int(int64(r.DestinationPort)).
		Time(r.Start).Int(int64(r.Packets)).Int(r.Bytes).Bool(r.Midstream).Text(r.Class).Bool(r.Settled)
	if r.Settled {
		return w.out.Int(int64(*r.SettledAt)).EndRow()
	}
	return w.out.Text("").EndRow()
}

func (w *csvFlows) flush() error { return w.out.Flush() }

func (w *csvFlows) finish(failure error) error {
	if failure != nil && !w.started {
		return failure
	}
	return cmp.Or(failure, w.out.Flush())
}

// jsonFlows writes an array with a row on each line, and leaves it open on a failure.
type jsonFlows struct {
	out     *bufio.Writer
	started bool
}

func (w *jsonFlows) write(r flowRow) error {
	row, err := json.Marshal(r)
	if err != nil {
		return err
	}
	before := ","
	if !w.started {
		before, w.started = "[", true
	}
	_, err = fmt.Fprintf(w.out, "%s\n  %s", before, row)
	return err
}

func (w *jsonFlows) flush() error { return w.out.Flush() }

func (w *jsonFlows) finish(failure error) error {
	switch {
	case failure == nil && w.started:
		fmt.Fprintln(w.out, "\n]")
	case failure == nil:
		fmt.Fprintln(w.out, "[]")
	}
	return cmp.Or(failure, w.out.Flush())
}
