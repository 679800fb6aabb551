package sim

import (
	"slices"

	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

// Packet is a frame as it arrives.
type Packet struct {
	Port  uint32
	Clock uint64 // microseconds
	Frame []byte
}

// Result is what became of a packet.
type Result struct {
	Frame   []byte // nil if it was dropped
	Port    uint32
	Reports []Report
	Cycles  Cycles
}

// Report is a message to the controller, with its members in big-endian bytes.
type Report struct {
	Name    string
	Members [][]byte
}

// Cycles is where a packet's time went.
type Cycles struct {
	Frame, Model [isa.Stages]int // by account and stage
	// Arithmetic is the part of Model that is neither a lookup nor a hand-over.
	Arithmetic int
	Waiting    int // for its turn
}

// Run offers the packets back to back. Each enters the first pipeline that is
// free, and all touch shared memory in the order of their cycles. It returns a
// result for each packet, and the cycle in which the last one left.
//
// One rule keeps the packets of a flow in order: a packet passes `order KEY`
// only when every earlier packet has left, has left the parse stage without a
// key, or has named a different key. It then holds the key until it leaves.
func (m *Machine) Run(packets []Packet) (results []Result, cycles int, err error) {
	results = make([]Result, len(packets))
	var flying []*thread // in order of arrival
	for arrived := 0; arrived < len(packets) || len(flying) > 0; {
		for ; arrived < len(packets) && len(flying) < isa.Pipelines; arrived++ {
			flying = append(flying, m.newThread(&packets[arrived], &results[arrived], cycles))
		}
		next := earliest(flying)
		t, before := flying[next], flying[next].turn
		if err := t.advance(); err != nil {
			return nil, 0, err
		}
		if t.turn == gone {
			flying, cycles = slices.Delete(flying, next, next+1), max(cycles, t.now)
		}
		if t.turn != before {
			grantTurns(flying, t.now)
		}
	}
	return results, cycles, nil
}

// turn is where a packet stands under the ordering rule.
type turn uint8

const (
	undeclared turn = iota // still parsing, so it may yet name any key
	unordered
	waiting
	holding
	gone
)

// earliest returns the packet to advance. The oldest never waits, so there is one.
func earliest(flying []*thread) (next int) {
	for i, t := range flying {
		if t.turn != waiting && t.now < flying[next].now {
			next = i
		}
	}
	return next
}

func grantTurns(flying []*thread, now int) {
	for i, t := range flying {
		if t.turn == undeclared {
			return
		}
		if t.turn != waiting || slices.ContainsFunc(flying[:i],
			func(e *thread) bool { return e.turn != unordered && e.key == t.key }) {
			continue
		}
		t.Cycles.Waiting += max(0, now-t.now)
		t.turn, t.now = holding, max(now, t.now)
	}
}
