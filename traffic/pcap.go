package traffic

import (
	"math"
	"time"
)

const (
	pcapMicroseconds = 0xa1b2c3d4
	pcapNanoseconds  = 0xa1b23c4d
	pcapHeaderSize   = 24
	pcapRecordHeader = 16
)

func (r *Reader) readPcapHeader() error {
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
	return nil
}

func (r *Reader) readPcapRecord() error {
	header, err := r.peek(pcapRecordHeader)
	if err != nil {
		return err
	}
	record, err := r.take(recordSize(pcapRecordHeader + uint64(r.uint32(header[8:]))))
	if err != nil {
		return err
	}
	only := &r.interfaces[0]
	fraction := time.Duration(r.uint32(record[4:]))
	if only.ticksPerSecond == 1e6 {
		fraction *= time.Microsecond
	}
	r.setRecord(only.link, time.Duration(r.uint32(record))*time.Second+fraction, record[pcapRecordHeader:], r.uint32(record[12:]))
	return nil
}

// recordSize keeps a length from the file positive where int has 32 bits.
func recordSize(n uint64) int { return int(min(n, math.MaxInt32)) }
