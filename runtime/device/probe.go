package device

import (
	"encoding/binary"
	"time"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/traffic"
)

// ProbeRun is what the probes of one capture share.
type ProbeRun struct {
	// ID is not zero. Flows of a run with another ID have no claim on a slot, so
	// a fresh ID meets an empty flow table.
	ID           uint32
	Model        Live // the bank to use, and the version that it should hold
	Accumulators int  // how many the program has
	Command      frame.Command
}

// Probe is an Ethernet frame, and the time at which the device is to see it.
type Probe struct {
	Time  time.Duration
	Frame []byte

	// The commands Read and Forget have these instead.
	Slot  uint32
	Class ClassID
}

// Answer is what became of a probe.
type Answer struct {
	Skip         traffic.Skip // if set, the rest is zero
	Flow                      // of which Classify gives only the Verdict
	Accumulators []uint32
}

var probeSize = frame.Probe.Bits() / 8

// Encode returns a probe as a switch takes it: a frame.Probe, then the frame.
func (run ProbeRun) Encode(sequence uint32, p Probe) []byte {
	size := probeSize + 4*run.Accumulators
	b := make([]byte, size, size+len(p.Frame))
	frame.Probe.Put(b, "magic", frame.ProbeMagic)
	frame.Probe.Put(b, "sequence", uint64(sequence))
	frame.Probe.Put(b, "run", uint64(run.ID))
	frame.Probe.Put(b, "time", uint64(p.Time.Microseconds()))
	frame.Probe.Put(b, "live_bank", uint64(run.Model.Bank))
	frame.Probe.Put(b, "live_version", uint64(run.Model.Version))
	frame.Probe.Put(b, "command", uint64(run.Command))
	frame.Probe.Put(b, "slot", uint64(p.Slot))
	frame.Probe.Put(b, "class_id", uint64(p.Class))
	return append(b, p.Frame...)
}

// Decode reads a probe that came back. It is not ok if b is no probe of this run.
func (run ProbeRun) Decode(b []byte) (sequence uint32, answer Answer, ok bool) {
	get := func(name string) uint64 { return frame.Probe.Get(b, name) }
	if len(b) < probeSize+4*run.Accumulators || get("run") != uint64(run.ID) {
		return 0, answer, false
	}
	if answer.Skip = traffic.Skip(get("skip")); answer.Skip == traffic.NotSkipped {
		answer.Verdict, answer.Accumulators = ReadVerdict(get), make([]uint32, run.Accumulators)
	}
	if run.Command == frame.Read {
		answer.Slot, answer.Fins = uint32(get("slot")), uint8(get("fins"))
		answer.Quiet = time.Duration(get("time")) * time.Microsecond
		answer.Key = traffic.KeyFromBytes([traffic.KeySize]byte(frame.Probe.Part(b, "flow_key")))
	}
	for i := range answer.Accumulators {
		answer.Accumulators[i] = binary.BigEndian.Uint32(b[probeSize+4*i:])
	}
	return uint32(get("sequence")), answer, true
}

// IsProbe reports whether b begins as a probe does.
func IsProbe(b []byte) bool {
	return len(b) >= probeSize && frame.Probe.Get(b, "magic") == frame.ProbeMagic
}
