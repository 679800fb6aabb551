// Package probe asks a device what it makes of packets, and has the wire
// format in which firmware is asked.
package probe

import (
	"encoding/binary"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

// Magic begins a probe header.
const Magic = 0x57535031

// Where the fields of the probe header lie. All are big-endian.
const (
	atSequence     = 4
	atRun          = 8
	atTime         = 12 // 48 bits of microseconds
	atBank         = 18
	atVersion      = 19
	atSkip         = 23
	atClass        = 24
	atPackets      = 25
	atFlags        = 27 // 1 mid-stream, 2 cut off
	atAccumulators = 28 // 32 bits each
)

// HeaderSize returns the size of the header for a number of accumulators.
func HeaderSize(accumulators int) int { return atAccumulators + 4*accumulators }

// Encode returns a probe as firmware takes it: the header, then the frame.
func Encode(run device.ProbeRun, sequence uint32, p device.Probe) []byte {
	size := HeaderSize(run.Accumulators)
	b := make([]byte, size, size+len(p.Frame))
	be := binary.BigEndian
	be.PutUint32(b, Magic)
	be.PutUint32(b[atSequence:], sequence)
	be.PutUint32(b[atRun:], run.ID)
	be.PutUint16(b[atTime:], uint16(p.Time.Microseconds()>>32))
	be.PutUint32(b[atTime+2:], uint32(p.Time.Microseconds()))
	b[atBank] = byte(run.Model.Bank)
	be.PutUint32(b[atVersion:], run.Model.Version)
	return append(b, p.Frame...)
}

// Begins reports whether b begins as a probe does.
func Begins(b []byte) bool { return len(b) >= 4 && binary.BigEndian.Uint32(b) == Magic }

// Decode reads a header that came back. It is not ok if b is no probe of this run.
func Decode(run device.ProbeRun, b []byte) (sequence uint32, answer device.Answer, ok bool) {
	be := binary.BigEndian
	if len(b) < HeaderSize(run.Accumulators) || !Begins(b) || be.Uint32(b[atRun:]) != run.ID {
		return 0, answer, false
	}
	return be.Uint32(b[atSequence:]), ReadAnswer(b, run.Accumulators), true
}

// ReadAnswer reads the answer in a whole header.
func ReadAnswer(b []byte, accumulators int) device.Answer {
	if skip := traffic.Skip(b[atSkip]); skip != traffic.NotSkipped {
		return device.Answer{Skip: skip}
	}
	be := binary.BigEndian
	answer := device.Answer{
		Class: device.ClassID(b[atClass]), Version: be.Uint32(b[atVersion:]), Packets: be.Uint16(b[atPackets:]),
		Midstream: b[atFlags]&1 != 0, CutOff: b[atFlags]&2 != 0, Accumulators: make([]uint32, accumulators),
	}
	for i := range answer.Accumulators {
		answer.Accumulators[i] = be.Uint32(b[atAccumulators+4*i:])
	}
	return answer
}
