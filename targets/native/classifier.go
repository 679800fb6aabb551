package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native/internal/kernel"
	"github.com/wiresum/wiresum/traffic"
)

// Bounds on the flows that a Classifier holds at once.
const (
	DefaultMaxFlows = 1 << 19
	MaxFlows        = bundle.MaxSlots
)

// Flow is a classified flow of a capture.
type Flow struct {
	Protocol            traffic.Protocol
	Source, Destination netip.AddrPort // the source sent the first packet
	Start               time.Duration  // since the Unix epoch
	Packets             int
	Bytes               int64           // of the IP packets
	Midstream           bool            // TCP, and met without its SYN
	Verdicts            []model.Verdict // the last of each bundle
	// Evicted marks a flow that was reported before the end of the capture, to
	// make room. If it goes on, it counts as a new flow.
	Evicted bool
}

// Classifier classifies every flow of a capture, by several bundles at once.
// It splits flows as traffic.Splitter does, so none is lost to a collision. It
// serves one goroutine, and any number of captures in turn.
type Classifier struct {
	table  flowTable
	models []*queue
	flow   Flow // the one being reported
}

// NewClassifier returns a classifier that holds up to maxFlows flows. It
// touches its memory only as flows appear.
func NewClassifier(maxFlows int, bundles ...*bundle.Bundle) (*Classifier, error) {
	if maxFlows < 1 || maxFlows > MaxFlows {
		return nil, fmt.Errorf("cannot hold %d flows at once; the limit must be 1 to %d", maxFlows, MaxFlows)
	}
	c := &Classifier{table: newFlowTable(maxFlows), flow: Flow{Verdicts: make([]model.Verdict, len(bundles))}}
	for _, b := range bundles {
		machine, err := newMachine(b, kernel.Best(), maxFlows+1)
		if err != nil {
			return nil, err
		}
		c.models = append(c.models, &queue{Machine: machine, window: uint16(b.Program.Window), verdicts: make([]model.Verdict, maxFlows+1)})
	}
	return c, nil
}

// ClassifyCapture reads the rest of a capture and passes each flow to emit,
// which must not keep it. Flows come at the end, in the order of their first
// packets; only when the limit is reached does the one that has been quiet the
// longest come at once. It stops at the first error.
func (c *Classifier) ClassifyCapture(ctx context.Context, r *traffic.Reader, emit func(*Flow) error) error {
	const recordsPerCheck = 1 << 8
	defer c.reset()
	var p traffic.Packet
	for {
		record, err := r.Next()
		if err != nil {
			if errors.Is(err, io.EOF) {
				return c.reportAll(ctx, emit)
			}
			return err
		}
		if record.Number%recordsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if p.Decode(record.Link, record.Data, record.WireLength); p.Skip == traffic.NotSkipped {
			if err := c.count(record, &p, emit); err != nil {
				return err
			}
		}
	}
}

func (c *Classifier) count(record *traffic.Record, p *traffic.Packet, emit func(*Flow) error) error {
	index := c.table.find(&p.Key)
	f := &c.table.flows[index]
	switch {
	case index == noFlow || p.Opens() && !f.Superseded():
		c.table.close(index)
		if c.table.full() {
			if err := c.report(c.table.quietest(), true, emit); err != nil {
				return err
			}
		}
		index = c.table.open(&p.Key)
		f = &c.table.flows[index]
		f.number, f.start = record.Number, record.Time
	case p.Opens():
		f.Progress = traffic.Progress{}
	}
	c.table.touch(index)
	f.packets++
	f.bytes += int64(p.Length)
	var o traffic.Observation
	f.Count(p)
	f.Describe(&o, p)
	f.DescribeMore(&o, p)
	for _, q := range c.models {
		if f.Packets <= q.window {
			q.push(index, f.Packets == 1, &o)
		}
	}
	return nil
}

func (c *Classifier) reportAll(ctx context.Context, emit func(*Flow) error) error {
	for _, index := range c.table.inOrder() {
		if err := cmp.Or(c.report(index, false, emit), ctx.Err()); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *Classifier) report(index uint32, evicted bool, emit func(*Flow) error) error {
	f := &c.table.flows[index]
	c.flow = Flow{
		Protocol: f.key.Protocol, Start: f.start, Packets: f.packets, Bytes: f.bytes,
		Midstream: f.Midstream, Verdicts: c.flow.Verdicts, Evicted: evicted,
	}
	c.flow.Source, c.flow.Destination = f.key.Ends(f.BeganHigh)
	for i, q := range c.models {
		q.flush()
		c.flow.Verdicts[i] = q.verdicts[index]
	}
	return emit(&c.flow)
}

func (c *Classifier) reset() {
	c.table.reset()
	for _, q := range c.models {
		q.waiting = 0
	}
}

// queue collects packets for one model until they make a batch.
type queue struct {
	*kernel.Machine
	window   uint16
	waiting  int
	verdicts []model.Verdict // of each flow
}

func (q *queue) push(flow uint32, first bool, o *traffic.Observation) {
	if q.Set(q.waiting, kernel.Flow(flow, first), o); q.WantsMore {
		q.SetMore(q.waiting, o)
	}
	if q.waiting++; q.waiting == q.Capacity {
		q.flush()
	}
}

func (q *queue) flush() {
	q.Run(q.waiting)
	for i, flow := range q.Flows[:q.waiting] {
		q.verdicts[kernel.FlowIndex(flow)] = model.Verdict(q.Verdicts[i])
	}
	q.waiting = 0
}
