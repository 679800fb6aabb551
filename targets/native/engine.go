package native

import (
	"fmt"
	"math/bits"
	"slices"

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
	Settled   bool // the verdict is final, and may be acted on
}

// Engine classifies packets behind a flow table of a fixed size, as a switch
// does. It serves one goroutine; give each receive queue its own.
type Engine struct {
	machine  *kernel.Machine
	kernel   string
	settling model.Settling
	table    table

	// The current batch.
	packets        [kernel.BatchSize]traffic.Packet
	hashOf, flowOf [kernel.BatchSize]uint32
	admitted       [kernel.BatchSize]bool

	traced map[uint32][]uint32 // by flow, the accumulators as of the last packet that counted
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
		machine: machine, kernel: set.Name, settling: b.Program.Settling(),
		table: newTable(max(slots, traffic.Ways), b.Frame.Idle()), traced: map[uint32][]uint32{},
	}, nil
}

// Kernel names the code that runs: "avx2" or "portable".
func (e *Engine) Kernel() string { return e.kernel }

// Slot returns one of the slots that a flow can have. It is the same on every host.
func (e *Engine) Slot(key traffic.Key) uint32 { return key.Hash(0) & uint32(len(e.table.slots)-1) }

// Reset forgets all flows, in constant time.
func (e *Engine) Reset() { e.table.flows = e.table.flows[:0] }

// Classify appends the result of each record to results. It allocates nothing
// if they have room, and keeps no reference to the records, whose times must
// not run backwards. Calls with dozens of records are the fastest.
func (e *Engine) Classify(results []Result, records []traffic.Record) []Result {
	results = slices.Grow(results, len(records))
	for batch := range slices.Chunk(records, e.machine.Capacity) {
		added := results[len(results):][:len(batch)]
		e.machine.Run(e.admit(added, batch))
		e.settle(added, nil)
		results = results[:len(results)+len(batch)]
	}
	return results
}

// Trace is Classify with each packet's accumulators, to compare with the reference.
func (e *Engine) Trace(records []traffic.Record) []ref.Result {
	traced := make([]ref.Result, 0, len(records))
	for batch := range slices.Chunk(records, e.machine.Capacity) {
		results, counted := make([]Result, len(batch)), map[int][]uint32{}
		computed := e.machine.Trace(e.admit(results, batch))
		e.settle(results, func(packet, admitted int) { counted[packet] = computed[admitted] })
		for i, r := range results {
			result := ref.Result{
				Skip: r.Skip, Packets: r.Packets, Midstream: r.Midstream, Verdict: r.Verdict, Settled: r.Settled,
			}
			if counted[i] != nil {
				e.traced[e.flowOf[i]] = counted[i]
			}
			if r.Skip == traffic.NotSkipped {
				result.Accumulators = slices.Clone(e.traced[e.flowOf[i]])
			}
			traced = append(traced, result)
		}
	}
	return traced
}

// admit takes records through the flow table. It gives the machine those whose
// flows it is not done with, as far as is known yet, and returns how many they are.
func (e *Engine) admit(results []Result, records []traffic.Record) (admitted int) {
	e.parse(records)
	for i := range records {
		p := &e.packets[i]
		if results[i] = (Result{Skip: p.Skip}); p.Skip != traffic.NotSkipped {
			continue
		}
		index, at := e.flowOf[i], records[i].Time
		if !e.table.continues(index, at, p) {
			if index = e.table.claim(e.hashOf[i], at, p); index == noFlow {
				results[i].Skip = traffic.Collision
				continue
			}
		}
		f := &e.table.flows[index]
		f.lastSeen, e.flowOf[i] = at, index
		f.Count(p)
		settled := f.course.Settled && !f.stale
		results[i] = Result{Packets: f.Packets, Midstream: f.Midstream, Verdict: f.course.Verdict, Settled: settled}
		if e.admitted[i] = !settled && f.Packets <= e.settling.Window; e.admitted[i] {
			e.machine.Admit(admitted, index, &f.Progress, p)
			admitted++
		}
	}
	return admitted
}

// parse goes over the batch in short loops, so that the processor overlaps their cache misses.
func (e *Engine) parse(records []traffic.Record) {
	for i := range records {
		e.packets[i].Decode(records[i].Link, records[i].Data, records[i].WireLength)
	}
	for i := range records {
		e.hashOf[i] = e.packets[i].Key.Hash(0)
	}
	for i, hash := range e.hashOf[:len(records)] {
		e.flowOf[i] = e.table.guess(hash)
	}
}

// settle hands out the machine's verdicts in order, so that each packet gets the
// one that its flow had at that point. Counted, if set, hears of those that changed a course.
func (e *Engine) settle(results []Result, counted func(packet, admitted int)) {
	next := 0
	for i := range results {
		r := &results[i]
		if r.Settled || r.Skip != traffic.NotSkipped {
			continue
		}
		f := &e.table.flows[e.flowOf[i]]
		course := &f.course
		if f.stale = false; e.admitted[i] {
			if counted != nil && (r.Packets == 1 || e.settling.Open(course)) {
				counted(i, next)
			}
			e.machine.Follow(next, e.settling, course)
			next++
		}
		r.Verdict, r.Settled = course.Verdict, course.Settled
	}
}
