package native

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native/internal/kernel"
	"github.com/wiresum/wiresum/traffic"
)

// Result is what becomes of one packet.
type Result struct {
	Packets   uint16       // of the flow, this one included; saturates
	Midstream bool         // TCP, and met without its SYN
	Skip      traffic.Skip // if set, the rest is zero
	Verdict   model.Verdict
}

// Engine classifies packets behind a flow table of a fixed size, as a switch
// does. It serves one goroutine; give each receive queue its own.
type Engine struct {
	machine *kernel.Machine
	kernel  string
	window  uint16
	idle    time.Duration

	// Slots lead to flows, which lie close together however sparse the table is.
	// A slot is in use only if its flow leads back to it, so none needs clearing.
	slots []uint32
	flows []liveFlow

	// The current batch.
	packets        [kernel.BatchSize]traffic.Packet
	slotOf, flowOf [kernel.BatchSize]uint32
}

// liveFlow fills one cache line.
type liveFlow struct {
	key      traffic.Key
	lastSeen time.Duration
	slot     uint32
	traffic.Progress
	verdict model.Verdict // kept at the end of the window
}

// yield gives the slot to another flow if this one has been quiet for longer
// than idle, in whole microseconds as on a switch.
func (f *liveFlow) yield(to *traffic.Key, at, idle time.Duration) bool {
	if at.Truncate(time.Microsecond)-f.lastSeen.Truncate(time.Microsecond) <= idle {
		return false
	}
	f.key, f.Progress = *to, traffic.Progress{}
	return true
}

// New returns an engine with an empty flow table. It runs the IR of a bundle
// for any target.
func New(b *bundle.Bundle) (*Engine, error) { return newEngine(b, kernel.Best()) }

func newEngine(b *bundle.Bundle, set *kernel.Set) (*Engine, error) {
	slots := b.Frame.Slots
	if err := b.Classifies(); err != nil {
		return nil, err
	} else if slots > bundle.MaxSlots || bits.OnesCount(uint(slots)) != 1 || slots < 1 {
		return nil, fmt.Errorf("a flow table cannot have %d slots", slots)
	}
	machine, err := newMachine(b, set, slots)
	if err != nil {
		return nil, err
	}
	return &Engine{
		machine: machine, kernel: set.Name, window: uint16(b.Program.Window),
		idle: b.Frame.Idle(), slots: make([]uint32, slots), flows: make([]liveFlow, 0, slots),
	}, nil
}

// Kernel names the code that runs: "avx2" or "portable".
func (e *Engine) Kernel() string { return e.kernel }

// Slot returns a flow's place in the table. It is the same on every host.
func (e *Engine) Slot(key traffic.Key) uint32 { return e.slot(&key) }

func (e *Engine) slot(key *traffic.Key) uint32 { return key.Hash(0) & uint32(len(e.slots)-1) }

// Reset forgets all flows, in constant time.
func (e *Engine) Reset() { e.flows = e.flows[:0] }

// Classify appends the result of each record to results. It allocates nothing
// if they have room, and keeps no reference to the records, whose times must
// not run backwards. Calls with dozens of records are the fastest.
func (e *Engine) Classify(results []Result, records []traffic.Record) []Result {
	results = slices.Grow(results, len(records))
	for batch := range slices.Chunk(records, e.machine.Capacity) {
		added := results[len(results):][:len(batch)]
		e.machine.Run(e.admit(added, batch))
		e.settle(added)
		results = results[:len(results)+len(batch)]
	}
	return results
}

// Trace is Classify with each packet's accumulators, to compare with the reference.
func (e *Engine) Trace(records []traffic.Record) []ref.Result {
	traced := make([]ref.Result, 0, len(records))
	for batch := range slices.Chunk(records, e.machine.Capacity) {
		results := make([]Result, len(batch))
		admitted := e.admit(results, batch)
		// A packet past its window reports what its slot holds at that point,
		// which a later packet of the batch may overwrite.
		held := map[uint32][]uint32{}
		for i, r := range results {
			if r.Packets > e.window {
				held[e.flowOf[i]] = e.machine.Accumulators(e.flowOf[i])
			}
		}
		computed := e.machine.Trace(admitted)
		e.settle(results)
		for i, r := range results {
			result := ref.Result{Skip: r.Skip, Packets: r.Packets, Midstream: r.Midstream, Verdict: r.Verdict}
			if r.Skip == traffic.NotSkipped {
				if r.Packets <= e.window {
					held[e.flowOf[i]], computed = computed[0], computed[1:]
				}
				result.Accumulators = slices.Clone(held[e.flowOf[i]])
			}
			traced = append(traced, result)
		}
	}
	return traced
}

// admit takes records through the flow table, and fills in their results but
// for the verdicts. It gives the machine those that lie inside their windows,
// and returns how many they are.
func (e *Engine) admit(results []Result, records []traffic.Record) (admitted int) {
	e.parse(records)
	e.findFlows(len(records))
	var o traffic.Observation
	for i := range records {
		p := &e.packets[i]
		if p.Skip != traffic.NotSkipped {
			results[i] = Result{Skip: p.Skip}
			continue
		}
		f := &e.flows[e.flowOf[i]]
		if !f.key.Equal(&p.Key) && !f.yield(&p.Key, records[i].Time, e.idle) {
			results[i] = Result{Skip: traffic.Collision}
			continue
		}
		if p.Opens() {
			f.Progress = traffic.Progress{}
		}
		f.lastSeen = records[i].Time
		if f.Count(p); f.Packets <= e.window {
			f.Describe(&o, p)
			e.machine.Set(admitted, kernel.Flow(e.flowOf[i], f.Packets == 1), &o)
			if e.machine.WantsMore {
				f.DescribeMore(&o, p)
				e.machine.SetMore(admitted, &o)
			}
			admitted++
		}
		results[i] = Result{Packets: f.Packets, Midstream: f.Midstream}
	}
	return admitted
}

func (e *Engine) parse(records []traffic.Record) {
	for i := range records {
		e.packets[i].Decode(records[i].Link, records[i].Data, records[i].WireLength)
	}
	for i := range records {
		e.slotOf[i] = e.slot(&e.packets[i].Key)
	}
}

// findFlows gives each packet the flow in its slot, or a new one if that is
// free. The loop is short so that the processor overlaps its cache misses.
func (e *Engine) findFlows(packets int) {
	for i, slot := range e.slotOf[:packets] {
		index := e.slots[slot]
		if (int(index) >= len(e.flows) || e.flows[index].slot != slot) && e.packets[i].Skip == traffic.NotSkipped {
			index = uint32(len(e.flows))
			e.slots[slot], e.flows = index, append(e.flows, liveFlow{key: e.packets[i].Key, slot: slot})
		}
		e.flowOf[i] = index
	}
}

// settle hands out the machine's verdicts in order, so that a packet past its
// window gets the one that its flow had at that point.
func (e *Engine) settle(results []Result) {
	verdicts, next, window := &e.machine.Verdicts, 0, e.window
	for i, flow := range e.flowOf[:len(results)] {
		switch r := &results[i]; {
		case r.Packets > window:
			r.Verdict = e.flows[flow].verdict
		case r.Packets > 0: // not skipped
			r.Verdict, next = model.Verdict(verdicts[next]), next+1
			if r.Packets == window {
				e.flows[flow].verdict = r.Verdict
			}
		}
	}
}
