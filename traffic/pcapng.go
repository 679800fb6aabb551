package traffic

import (
	"errors"
	"fmt"
	"math/bits"
	"time"
)

const (
	sectionBlock        = 0x0a0d0d0a
	interfaceBlock      = 1
	obsoletePacketBlock = 2
	simplePacketBlock   = 3
	enhancedPacketBlock = 6

	byteOrderMagic = 0x1a2b3c4d
	blockOverhead  = 12 // type, length and the length again

	optionTimeResolution = 9
	optionTimeOffset     = 14

	maxInterfaces = 1 << 16
)

var errShortBlock = errors.New("a pcapng block is shorter than its contents")

func (r *captureFile) readPcapngPacket(into *Record) error {
	for {
		if isPacket, err := r.readBlock(into); isPacket || err != nil {
			return err
		}
	}
}

func (r *captureFile) readBlock(into *Record) (isPacket bool, err error) {
	header, err := r.peek(blockOverhead)
	if err != nil {
		return false, err
	}
	kind := r.uint32(header)
	if kind == sectionBlock { // each section has its own byte order and interfaces
		r.swapped, r.interfaces = header[8] == byteOrderMagic>>24, r.interfaces[:0]
		if r.uint32(header[8:]) != byteOrderMagic {
			return false, ErrNotCapture
		}
	}
	length := r.uint32(header[4:])
	if length < blockOverhead || length%4 != 0 {
		return false, fmt.Errorf("a pcapng block cannot be %d bytes long", length)
	}
	wanted := kind == interfaceBlock || kind == simplePacketBlock || kind == enhancedPacketBlock ||
		kind == obsoletePacketBlock
	if !wanted && length > MaxRecordSize {
		if err = r.skip(recordSize(uint64(length))); isEnd(err) {
			err = fmt.Errorf("a pcapng block of %d bytes runs past the end; %w", length, errDamaged)
		}
		return false, err
	}
	block, err := r.take(recordSize(uint64(length)))
	if isEnd(err) && r.endsInBlock(r.unread) {
		return false, fmt.Errorf("a pcapng block of %d bytes runs over later ones; %w", length, errDamaged)
	} else if err != nil {
		return false, err
	}
	if r.uint32(block[length-4:]) != length {
		return false, errors.New("the two lengths of a pcapng block differ")
	}
	switch body := block[8 : length-4]; kind {
	case interfaceBlock:
		return false, r.addInterface(body)
	case simplePacketBlock:
		return true, r.simplePacket(into, body)
	case enhancedPacketBlock, obsoletePacketBlock:
		return true, r.timedPacket(into, kind, body)
	}
	return false, nil
}

// endsInBlock reports whether the rest of a file ends as a whole one does, and so was not cut.
func (r *captureFile) endsInBlock(rest []byte) bool {
	if len(rest) < blockOverhead {
		return false
	}
	length := recordSize(uint64(r.uint32(rest[len(rest)-4:])))
	return length == len(rest) ||
		length >= blockOverhead && length < len(rest) && int(r.uint32(rest[len(rest)-length+4:])) == length
}

func (r *captureFile) addInterface(body []byte) error {
	if len(body) < 8 {
		return errShortBlock
	}
	if len(r.interfaces) == maxInterfaces {
		return fmt.Errorf("more than %d interfaces in a section", maxInterfaces)
	}
	added := captureInterface{link: Link(r.uint16(body)), snapLength: r.uint32(body[4:]), ticksPerSecond: 1e6}
	for options := body[8:]; len(options) >= 4; {
		code, size := r.uint16(options), int(r.uint16(options[2:]))
		if 4+size > len(options) {
			return errShortBlock
		}
		switch value := options[4 : 4+size]; {
		case code == optionTimeResolution && size == 1:
			if added.ticksPerSecond = ticksPerSecond(value[0]); added.ticksPerSecond == 0 {
				return fmt.Errorf("time resolution %#x is finer than 64 bits can count", value[0])
			}
		case code == optionTimeOffset && size == 8:
			low, high := r.uint32(value), r.uint32(value[4:])
			if r.swapped {
				low, high = high, low
			}
			added.timeOffset = time.Duration(uint64(high)<<32|uint64(low)) * time.Second
		}
		options = options[4+(size+3)&^3:]
	}
	r.interfaces = append(r.interfaces, added)
	return nil
}

// ticksPerSecond decodes a power of ten or, with the top bit set, of two. It
// returns 0 on overflow.
func ticksPerSecond(resolution byte) uint64 {
	if resolution&0x80 != 0 {
		return 1 << (resolution & 0x7f)
	}
	if resolution > 19 {
		return 0
	}
	ticks := uint64(1)
	for range resolution {
		ticks *= 10
	}
	return ticks
}

func (r *captureFile) captureInterface(index uint32) (*captureInterface, error) {
	if uint64(index) >= uint64(len(r.interfaces)) {
		return nil, fmt.Errorf("interface %d is not described", index)
	}
	return &r.interfaces[index], nil
}

// simplePacket reads a block without a time, so it gets that of the one before.
func (r *captureFile) simplePacket(into *Record, body []byte) error {
	if len(body) < 4 {
		return errShortBlock
	}
	from, err := r.captureInterface(0)
	if err != nil {
		return err
	}
	wireLength, data := r.uint32(body), body[4:]
	captured := min(wireLength, uint32(len(data)))
	if from.snapLength != 0 {
		captured = min(captured, from.snapLength)
	}
	r.setRecord(into, from.link, r.last, data[:captured], wireLength)
	return nil
}

func (r *captureFile) timedPacket(into *Record, kind uint32, body []byte) error {
	const headerSize = 20
	if len(body) < headerSize || r.uint32(body[12:]) > uint32(len(body)-headerSize) {
		return errShortBlock
	}
	index := r.uint32(body)
	if kind == obsoletePacketBlock {
		index = uint32(r.uint16(body))
	}
	from, err := r.captureInterface(index)
	if err != nil {
		return err
	}
	ticks := uint64(r.uint32(body[4:]))<<32 | uint64(r.uint32(body[8:]))
	high, low := bits.Mul64(ticks%from.ticksPerSecond, uint64(time.Second))
	nanoseconds, _ := bits.Div64(high, low, from.ticksPerSecond)
	at := from.timeOffset + time.Duration(ticks/from.ticksPerSecond)*time.Second + time.Duration(nanoseconds)
	r.setRecord(into, from.link, at, body[headerSize:][:r.uint32(body[12:])], r.uint32(body[16:]))
	return nil
}
