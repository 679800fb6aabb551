// Package kernel runs the IR on the host, a batch of packets at a time. A
// program becomes a list of precompiled kernels, each of which reads and writes
// columns that have a number per packet. It knows nothing of frames or flow
// tables: flows are indices.
package kernel

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// BatchSize spreads the cost of a call, and keeps all columns in the first cache.
const BatchSize = 128

// maxStateBytes is twice what the largest model takes in the largest flow table.
const maxStateBytes = 2 << 30

// Column holds a number for each packet of a batch.
type Column [BatchSize]uint32

// Batch is the input of a Machine. Assembly indexes memory by it unchecked, so
// each flow must be one that New counted and each field must fit its width.
type Batch struct {
	Flows                           Column // made by Flow
	Size, Payload, Position         Column
	Direction, Transport, Midstream Column
	Number, Headers, TTL, TCPFlags  Column
	Port                            Column
	Bytes                           [traffic.HeadSize]Column
	Excesses                        [traffic.Excesses]Column
}

// Flow returns the entry of Batch.Flows for a packet of a flow.
func Flow(index uint32, first bool) uint32 {
	var flag uint32 // set so, it compiles to no branch
	if first {
		flag = firstPacket
	}
	return index<<1 | flag
}

// FlowIndex returns the index that Flow was given.
func FlowIndex(entry uint32) uint32 { return entry >> 1 }

const firstPacket = 1

// Set makes a packet the batch's i-th.
func (b *Batch) Set(i int, flow uint32, o *traffic.Observation) {
	b.Flows[i] = flow
	b.Size[i], b.Payload[i], b.Position[i] = uint32(o.Size), uint32(o.Payload), uint32(o.Position)
	b.Direction[i], b.Transport[i], b.Midstream[i] = uint32(o.Direction), uint32(o.Transport), uint32(o.Midstream)
}

// SetMore adds the fields that only a machine with WantsMore reads.
func (b *Batch) SetMore(i int, o *traffic.Observation) {
	b.Number[i] = uint32(o.Number)
	b.Headers[i] = uint32(o.Headers)
	b.TTL[i] = uint32(o.TTL)
	b.TCPFlags[i] = uint32(o.TCPFlags)
	b.Port[i] = uint32(o.Port)
}

// SetHead adds the fields that a machine with WantsHead reads of a packet with payload.
func (b *Batch) SetHead(i int, head *traffic.Head, payload uint16) {
	for offset := range b.Bytes {
		b.Bytes[offset][i] = uint32(head.Byte(offset))
	}
	for offset := range b.Excesses {
		b.Excesses[offset][i] = uint32(head.Excess(offset, payload))
	}
}

func (b *Batch) fields() map[string]*Column {
	fields := map[string]*Column{
		string(traffic.Size): &b.Size, string(traffic.Payload): &b.Payload, string(traffic.Position): &b.Position,
		string(traffic.Direction): &b.Direction, string(traffic.Transport): &b.Transport,
		string(traffic.Midstream): &b.Midstream, string(traffic.Number): &b.Number,
		string(traffic.Headers): &b.Headers, string(traffic.TTL): &b.TTL, string(traffic.TCPFlags): &b.TCPFlags,
		string(traffic.Port): &b.Port,
	}
	for offset := range b.Bytes {
		fields[string(traffic.Byte(offset))] = &b.Bytes[offset]
	}
	for offset := range b.Excesses {
		fields[string(traffic.Excess(offset))] = &b.Excesses[offset]
	}
	return fields
}

// Machine runs a program and keeps the accumulators of flows. It serves one goroutine.
type Machine struct {
	Batch
	// Verdicts holds a model.Verdict, and perhaps ir.Sure, for each packet of the last Run.
	Verdicts Column
	// Capacity is the most packets that one Run takes.
	Capacity int
	// WantsMore and WantsHead say that packets need SetMore and SetHead as well as Set.
	WantsMore, WantsHead bool

	headPayloads uint16 // how many of a flow's payloads can have their bytes read

	steps []func(packets int)
	state []*sum // the last to write each per-flow value
}

// New plans a program for the flows with an index below a count. Pages of their
// state that are never used take no memory.
func New(program *ir.Program, contents ir.Contents, set *Set, flows int) (*Machine, error) {
	if err := program.Check(); err != nil {
		return nil, err
	}
	if err := program.CheckContents(contents); err != nil {
		return nil, err
	}
	var flowBytes int64
	for _, v := range program.State() {
		flowBytes += 4 * int64(paddedLanes(v.Lanes))
	}
	if flowBytes*int64(flows) > maxStateBytes {
		return nil, fmt.Errorf("%d flows with %d bytes of accumulators each are over the limit of %d GiB",
			flows, flowBytes, maxStateBytes>>30)
	}
	return plan(program, contents, set, flows)
}

// Admit makes a packet, which its flow has just counted, the batch's i-th.
func (m *Machine) Admit(i int, flow uint32, f *traffic.Progress, p *traffic.Packet) {
	var o traffic.Observation
	f.Describe(&o, p)
	if m.Set(i, Flow(flow, f.Packets == 1), &o); m.WantsMore {
		f.DescribeMore(&o, p)
		m.SetMore(i, &o)
	}
	if o.Position-1 < m.headPayloads {
		m.SetHead(i, &p.Head, p.Payload)
	}
}

// Follow takes the verdict on the batch's i-th packet into its flow's course,
// unless an earlier packet of the batch has settled that.
func (m *Machine) Follow(i int, s model.Settling, c *model.Course) {
	if m.Flows[i]&firstPacket != 0 {
		*c = model.Course{}
	}
	if s.Open(c) {
		s.Take(c, m.Payload[i] > 0, model.Verdict(m.Verdicts[i]), m.Verdicts[i]&ir.Sure != 0)
	}
}

// Run classifies the first packets of the batch, all of which lie inside their
// flows' windows. A flow may appear many times.
func (m *Machine) Run(packets int) {
	if packets == 0 {
		return
	}
	_ = m.Flows[:m.Capacity:m.Capacity][:packets] // assembly would not notice
	for _, step := range m.steps {
		step(packets)
	}
}

// Trace is Run, and returns the accumulators as each packet left them.
func (m *Machine) Trace(packets int) [][]uint32 {
	for _, s := range m.state {
		defer func(was bool) { s.keep = was }(s.keep)
		s.keep = true
	}
	m.Run(packets)
	traces := make([][]uint32, packets)
	for i := range traces {
		traces[i] = m.accumulators(func(s *sum) []uint32 { return s.row(s.out, i) })
	}
	return traces
}

// Accumulators returns a flow's accumulators, as the IR defines them.
func (m *Machine) Accumulators(flow uint32) []uint32 {
	return m.accumulators(func(s *sum) []uint32 { return s.row(s.state, int(flow)) })
}

func (m *Machine) accumulators(row func(*sum) []uint32) []uint32 {
	var lanes []uint32
	for _, s := range m.state {
		lanes = slices.Grow(lanes, s.value.Lanes)
		for _, lane := range row(s)[:s.value.Lanes] {
			lanes = append(lanes, lane>>s.shift())
		}
	}
	return lanes
}
