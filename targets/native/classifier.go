package native

import (
	"cmp"
	"context"
	"fmt"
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
	SettledAt           []int           // by bundle, the packet that settled the verdict; 0 if none did
	Key                 traffic.Key
	// Recorded is the flow as the trainer sees it.
	Recorded *traffic.Flow
	// Cut marks a flow of which a model missed payload bytes that the capture lacks.
	Cut bool
	// Evicted marks a flow that was reported before its end, to make room. If it goes on, it counts as a new flow.
	Evicted bool
}

// Classifier classifies every flow of a capture, by several bundles at once. It
// serves one goroutine, and any number of captures in turn.
type Classifier struct {
	// Early reports a flow at the packet that settles it, and not again at its end.
	Early bool
	// Keep is how many steps of each flow are recorded.
	Keep int
	// Pause, if set, is called several times a second while a capture is live, so that output can be flushed.
	Pause func() error

	splitter traffic.Splitter
	marks    []marks // by flow
	models   []*queue

	emit    func(*Flow) error
	failure error // the first of emit
	flow    Flow  // the one being reported
}

type marks struct{ cut, reported bool }

// NewClassifier returns a classifier that holds up to maxFlows flows. It
// touches its memory only as flows appear.
func NewClassifier(maxFlows int, bundles ...*bundle.Bundle) (*Classifier, error) {
	if maxFlows < 1 || maxFlows > MaxFlows {
		return nil, fmt.Errorf("cannot hold %d flows at once; the limit must be 1 to %d", maxFlows, MaxFlows)
	}
	c := &Classifier{marks: make([]marks, maxFlows)}
	c.splitter = traffic.Splitter{Limit: maxFlows, End: c.report}
	c.flow.Verdicts, c.flow.SettledAt = make([]model.Verdict, len(bundles)), make([]int, len(bundles))
	for _, b := range bundles {
		machine, err := newMachine(b, kernel.Best(), maxFlows)
		if err != nil {
			return nil, err
		}
		c.models = append(c.models, &queue{
			Machine: machine, settling: b.Program.Settling(), flows: make([]queued, maxFlows),
		})
		c.splitter.Idle = b.Frame.Idle()
	}
	return c, nil
}

// SettleFrom sets the earliest packet that may settle the verdicts of one bundle, as an operator's config does.
func (c *Classifier) SettleFrom(bundle int, packet uint16) {
	c.models[bundle].settling.Earliest = packet
}

// ClassifyCapture reads the rest of a capture and passes each flow to emit, which
// must not keep it. Flows come as they end; see traffic.Splitter. Those still open at
// the end of the capture come in the order of their first packets. It stops at the first error.
func (c *Classifier) ClassifyCapture(ctx context.Context, r *traffic.Reader, emit func(*Flow) error) error {
	c.emit, c.failure, c.splitter.Keep = emit, nil, c.Keep
	c.failure = r.EachBatch(ctx, c.take)
	c.splitter.Finish()
	return cmp.Or(c.failure, ctx.Err())
}

func (c *Classifier) take(b *traffic.Batch) error {
	for i := range b.Packets {
		p := &b.Packets[i]
		f := c.splitter.Split(b.Times[i], p)
		if f.Progress.Packets == 1 {
			c.marks[f.Index] = marks{}
		}
		for _, q := range c.models {
			if q.wants(f) {
				c.push(q, f, p)
			}
		}
	}
	if b.Now == 0 {
		return c.failure
	}
	if c.splitter.Tick(b.Now); c.Pause != nil && c.failure == nil {
		return c.Pause()
	}
	return c.failure
}

func (c *Classifier) push(q *queue, f *traffic.OpenFlow, p *traffic.Packet) {
	if q.WantsHead && f.Progress.Position == 1 && p.Head.Cut(p.Payload) {
		c.marks[f.Index].cut = true
	}
	if q.push(f, p); !c.Early {
		return
	}
	for _, q := range c.models {
		if !q.course(f).Settled {
			return
		}
	}
	c.report(f)
}

func (c *Classifier) report(f *traffic.OpenFlow) {
	m, flow := &c.marks[f.Index], &c.flow
	flow.Protocol, flow.Start, flow.Packets, flow.Bytes = f.Key.Protocol, f.Start, f.Packets, f.Bytes
	flow.Midstream = f.Progress.Midstream
	flow.Key = f.Key
	flow.Recorded = &f.Flow
	flow.Cut = m.cut
	flow.Evicted = f.Evicted
	flow.Source, flow.Destination = f.Key.Ends(f.Progress.BeganHigh)
	for i, q := range c.models {
		course := q.course(f)
		if flow.Verdicts[i], flow.SettledAt[i] = course.Verdict, 0; course.Settled {
			flow.SettledAt[i] = int(course.Packets)
		}
	}
	if !m.reported && c.failure == nil {
		m.reported, c.failure = true, c.emit(flow)
	}
}

// queue collects packets for one model until they make a batch.
type queue struct {
	*kernel.Machine
	settling model.Settling
	waiting  int
	flows    []queued
}

type queued struct {
	model.Course
	waiting uint8 // of its packets
}

func (q *queue) wants(f *traffic.OpenFlow) bool {
	if f.Progress.Packets == 1 {
		q.flows[f.Index].Course = model.Course{}
	}
	return f.Progress.Packets <= q.settling.Window && !q.flows[f.Index].Settled
}

func (q *queue) push(f *traffic.OpenFlow, p *traffic.Packet) {
	q.Admit(q.waiting, f.Index, &f.Progress, p)
	q.flows[f.Index].waiting++
	if q.waiting++; q.waiting == q.Capacity {
		q.flush()
	}
}

// course returns how a flow stands after all its packets so far.
func (q *queue) course(f *traffic.OpenFlow) model.Course {
	if q.flows[f.Index].waiting > 0 {
		q.flush()
	}
	return q.flows[f.Index].Course
}

func (q *queue) flush() {
	q.Run(q.waiting)
	for i, entry := range q.Flows[:q.waiting] {
		f := &q.flows[kernel.FlowIndex(entry)]
		q.Follow(i, q.settling, &f.Course)
		f.waiting = 0
	}
	q.waiting = 0
}
