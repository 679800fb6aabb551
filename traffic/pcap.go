package traffic

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"
)

const (
	pcapMicroseconds = 0xa1b2c3d4
	pcapNanoseconds  = 0xa1b23c4d
	pcapHeaderSize   = 24
	pcapRecordHeader = 16
)

func (r *captureFile) readPcapHeader() error {
	magic, err := r.peek(4)
	if err != nil {
		return err
	}
	r.swapped = magic[0] == 0xa1
	var only captureInterface
	switch r.uint32(magic) {
	case pcapMicroseconds:
		only.ticksPerSecond = 1e6
	case pcapNanoseconds:
		only.ticksPerSecond = 1e9
	default:
		return ErrNotCapture
	}
	header, err := r.take(pcapHeaderSize)
	if err != nil {
		return err
	}
	only.link = Link(r.uint32(header[20:])) // the upper half describes the frame check sequence
	r.interfaces = []captureInterface{only}
	if !r.swapped {
		r.usualTick = time.Second / time.Duration(only.ticksPerSecond)
	}
	return nil
}

// readUsual is read for what most records are: of a little-endian pcap, sound, and whole in the buffer.
func (r *captureFile) readUsual(into *Record) bool {
	le, b := binary.LittleEndian, r.unread
	if len(b) < pcapRecordHeader || r.usualTick == 0 {
		return false
	}
	captured, wireLength := le.Uint32(b[8:]), le.Uint32(b[12:])
	size := pcapRecordHeader + int(captured)
	if !lengthsFit(captured, wireLength) || size > len(b) {
		return false
	}
	at := time.Duration(le.Uint32(b))*time.Second + time.Duration(le.Uint32(b[4:]))*r.usualTick
	r.unread = b[size:]
	r.setRecord(into, r.interfaces[0].link, at, b[pcapRecordHeader:size], wireLength)
	return true
}

func (r *captureFile) readPcapRecord(into *Record) error {
	header, err := r.peek(pcapRecordHeader)
	if err != nil {
		return err
	}
	only, captured, wireLength := &r.interfaces[0], r.uint32(header[8:]), r.uint32(header[12:])
	fraction := time.Duration(r.uint32(header[4:]))
	if only.ticksPerSecond == 1e6 {
		fraction *= time.Microsecond
	}
	at := time.Duration(r.uint32(header))*time.Second + fraction
	record, err := r.take(recordSize(pcapRecordHeader + uint64(captured)))
	switch {
	case err != nil && isEnd(err) && !r.isCut(captured, wireLength):
		return fmt.Errorf("a record of %d bytes runs past the end; %w", captured, errDamaged)
	case err != nil:
		return err
	// Some programs write odd lengths, and some clocks jump. Both at once are no header:
	// an earlier length was wrong, and pcap has no mark by which to find the next.
	case !lengthsFit(captured, wireLength) && (wireLength > 0 || captured == 0) && r.records > 0 && !r.isRecent(at):
		return fmt.Errorf("this is no packet's header, so the length of an earlier one is wrong; %w", errDamaged)
	}
	r.setRecord(into, only.link, at, record[pcapRecordHeader:], wireLength)
	return nil
}

func lengthsFit(captured, wireLength uint32) bool {
	return captured <= wireLength && wireLength > 0 && wireLength <= MaxRecordSize
}

func (r *captureFile) isRecent(at time.Duration) bool { return (at - r.last).Abs() < 24*time.Hour }

// isCut tells whether a record that runs past the end of the file was cut, or has a wrong length.
func (r *captureFile) isCut(captured, wireLength uint32) bool {
	if captured > wireLength && wireLength > 0 || wireLength > MaxRecordSize {
		return false
	}
	// Its bytes must not be further records.
	rest := r.unread[min(pcapRecordHeader, len(r.unread)):]
	if r.records == 0 {
		r.last = time.Duration(r.uint32(r.unread)) * time.Second
	}
	for start := range rest {
		if first := r.recordAt(rest[start:]); first > 0 {
			if after := rest[start+first:]; len(after) == 0 || r.recordAt(after) > 0 {
				return false
			}
		}
	}
	return true
}

// recordAt returns the size of the whole and plausible record with which b begins, or 0.
func (r *captureFile) recordAt(b []byte) int {
	if len(b) < pcapRecordHeader {
		return 0
	}
	captured := r.uint32(b[8:])
	if captured == 0 || !lengthsFit(captured, r.uint32(b[12:])) || int(captured) > len(b)-pcapRecordHeader ||
		!r.isRecent(time.Duration(r.uint32(b))*time.Second) {
		return 0
	}
	return pcapRecordHeader + int(captured)
}

// recordSize keeps a length from the file positive where int has 32 bits.
func recordSize(n uint64) int { return int(min(n, math.MaxInt32)) }
