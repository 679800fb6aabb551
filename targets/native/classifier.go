package native

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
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
	SettledAt           []int           // by bundle, the packet that settled the verdict; 0 if none did
	Key                 traffic.Key
	// Cut marks a flow of which a model missed payload bytes that the capture lacks.
	Cut bool
	// Evicted marks a flow that was reported before the end of the capture, to
	// make room. If it goes on, it counts as a new flow.
	Evicted bool
}

// Classifier classifies every flow of a capture, by several bundles at once. It
// serves one goroutine, and any number of captures in turn.
type Classifier struct {
	splitter traffic.Splitter
	tallies  []tally // by flow
	models   []*queue
	flow     Flow // the one being reported
}

type tally struct {
	packets int
	bytes   int64
	number  int // of the first packet
	start   time.Duration
	cut     bool
}

// NewClassifier returns a classifier that holds up to maxFlows flows. It
// touches its memory only as flows appear.
func NewClassifier(maxFlows int, bundles ...*bundle.Bundle) (*Classifier, error) {
	if maxFlows < 1 || maxFlows > MaxFlows {
		return nil, fmt.Errorf("cannot hold %d flows at once; the limit must be 1 to %d", maxFlows, MaxFlows)
	}
	c := &Classifier{splitter: traffic.Splitter{Limit: maxFlows}, tallies: make([]tally, 0, maxFlows)}
	c.flow.Verdicts, c.flow.SettledAt = make([]model.Verdict, len(bundles)), make([]int, len(bundles))
	for _, b := range bundles {
		machine, err := newMachine(b, kernel.Best(), maxFlows)
		if err != nil {
			return nil, err
		}
		c.models = append(c.models, &queue{Machine: machine, settling: b.Program.Settling(), courses: make([]model.Course, maxFlows)})
		c.splitter.Idle = b.Frame.Idle()
	}
	return c, nil
}

// SettleFrom sets the earliest packet that may settle the verdicts of one bundle, as an operator's config does.
func (c *Classifier) SettleFrom(bundle int, packet uint16) {
	c.models[bundle].settling.Earliest = packet
}

// ClassifyCapture reads the rest of a capture and passes each flow to emit,
// which must not keep it. Flows come at the end, in the order of their first
// packets; only when the limit is reached does the one that has been quiet the
// longest come at once. It stops at the first error.
func (c *Classifier) ClassifyCapture(ctx context.Context, r *traffic.Reader, emit func(*Flow) error) error {
	const recordsPerCheck = 1 << 8
	defer c.reset()
	var failure error
	records := 0 // their numbers have gaps where duplicates were
	c.splitter.Evict = func(flow int) { failure, c.tallies[flow] = emit(c.describe(flow, true)), tally{} }
	err := r.Each(func(record *traffic.Record, p *traffic.Packet) error {
		if records++; records%recordsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if p.Skip == traffic.NotSkipped {
			c.count(record, p)
		}
		return failure
	})
	if err != nil {
		return err
	}
	return c.emitAll(ctx, emit)
}

func (c *Classifier) count(record *traffic.Record, p *traffic.Packet) {
	flow, progress := c.splitter.Split(record.Time, p)
	if flow == len(c.tallies) {
		c.tallies = append(c.tallies, tally{})
	}
	t := &c.tallies[flow]
	if t.packets == 0 {
		t.number, t.start = record.Number, record.Time
	}
	t.packets++
	t.bytes += int64(p.Length)
	for _, q := range c.models {
		if progress.Packets == 1 {
			q.courses[flow] = model.Course{}
		}
		if progress.Packets <= q.settling.Window && !q.courses[flow].Settled {
			t.cut = t.cut || q.WantsHead && progress.Position == 1 && p.Head.Cut(p.Payload)
			q.push(uint32(flow), progress, p)
		}
	}
}

func (c *Classifier) emitAll(ctx context.Context, emit func(*Flow) error) error {
	order := make([]int32, len(c.tallies))
	for flow := range order {
		order[flow] = int32(flow)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(c.tallies[a].number, c.tallies[b].number) })
	for _, flow := range order {
		if err := cmp.Or(emit(c.describe(int(flow), false)), ctx.Err()); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *Classifier) describe(flow int, evicted bool) *Flow {
	key, progress := c.splitter.Flow(flow)
	t := &c.tallies[flow]
	c.flow = Flow{
		Protocol: key.Protocol, Start: t.start, Packets: t.packets, Bytes: t.bytes,
		Midstream: progress.Midstream, Verdicts: c.flow.Verdicts, SettledAt: c.flow.SettledAt,
		Key: *key, Cut: t.cut, Evicted: evicted,
	}
	c.flow.Source, c.flow.Destination = key.Ends(progress.BeganHigh)
	for i, q := range c.models {
		q.flush()
		course := q.courses[flow]
		if c.flow.Verdicts[i], c.flow.SettledAt[i] = course.Verdict, 0; course.Settled {
			c.flow.SettledAt[i] = int(course.Packets)
		}
	}
	return &c.flow
}

func (c *Classifier) reset() {
	c.splitter.Reset()
	c.tallies = c.tallies[:0]
	for _, q := range c.models {
		q.waiting = 0
	}
}

// queue collects packets for one model until they make a batch.
type queue struct {
	*kernel.Machine
	settling model.Settling
	waiting  int
	courses  []model.Course // of each flow
}

func (q *queue) push(flow uint32, progress *traffic.Progress, p *traffic.Packet) {
	q.Admit(q.waiting, flow, progress, p)
	if q.waiting++; q.waiting == q.Capacity {
		q.flush()
	}
}

func (q *queue) flush() {
	q.Run(q.waiting)
	for i, flow := range q.Flows[:q.waiting] {
		q.Follow(i, q.settling, &q.courses[kernel.FlowIndex(flow)])
	}
	q.waiting = 0
}
