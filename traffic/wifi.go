package traffic

import "encoding/binary"

// Bits of an 802.11 frame control field, read as a little-endian number.
const (
	wifiKindMask  = 0x004f // version, type, and the bit of the subtypes that carry nothing
	wifiData      = 0x0008
	wifiQoS       = 0x0080
	wifiRelayed   = 0x0300 // to and from the distribution system, with a fourth address
	wifiProtected = 0x4000
	wifiOrder     = 0x8000 // with QoS, an HT control field follows
)

// Radiotap's flags.
const (
	radioPadded   = 0x20
	radioBadCheck = 0x40
)

// What wifiBody finds, beside the EtherTypes that end a walk.
const (
	wifiPacket    = 0
	wifiAggregate = 1 // an A-MSDU
)

const snapSize = 8

// wifi finds what an 802.11 data frame carries. The Reader takes aggregates apart before they come here.
func wifi(link Link, frame []byte) (uint16, int) {
	switch kind, offset := wifiBody(link, frame); {
	case kind == wifiAggregate:
		return etherOther, 0
	case kind != wifiPacket:
		return kind, 0
	case offset+snapSize > len(frame):
		return etherCut, 0
	case isSNAP(frame[offset:]):
		return field16(frame, offset+6), offset + snapSize
	}
	return etherOther, 0
}

// wifiBody passes over the radio's header and that of 802.11.
func wifiBody(link Link, frame []byte) (kind uint16, offset int) {
	start, radioFlags, ok := radioHeader(link, frame)
	switch {
	case !ok || radioFlags&radioBadCheck != 0:
		return etherOther, 0
	case start > len(frame)-2:
		return etherCut, 0
	}
	control, size := binary.LittleEndian.Uint16(frame[start:]), 24
	if control&wifiKindMask != wifiData {
		return etherOther, 0
	}
	if control&wifiRelayed == wifiRelayed {
		size += 6
	}
	var qos uint16
	if control&wifiQoS != 0 {
		qos, size = field16(frame, start+size), size+2+4*int(bit(control&wifiOrder != 0))
	}
	if radioFlags&radioPadded != 0 {
		size = (size + 3) &^ 3
	}
	const aggregated, meshed = 0x8000, 0x0001
	body := frame[min(start+size, len(frame)):]
	switch offset = start + size; {
	case isSNAP(body): // some drivers decrypt a frame and leave its flag
	case control&wifiProtected != 0:
		return etherEncrypted, 0
	case len(body) == 0:
		return etherCut, 0
	case qos&aggregated != 0:
		return wifiAggregate, offset
	case qos&meshed != 0:
		offset += 6 + 6*int(body[0]&3)
	}
	return wifiPacket, offset
}

// radioHeader returns the length of what precedes the 802.11 header, and whether one follows.
func radioHeader(link Link, frame []byte) (length int, flags byte, ok bool) {
	const avsMagic, shortest = 0x80211000, 8
	le, be := binary.LittleEndian, binary.BigEndian
	switch {
	case link == linkWiFi:
		return 0, 0, true
	case link != linkRadiotap && link != linkPrism && link != linkAVS && link != linkPPI:
		return 0, 0, false
	case len(frame) < shortest:
		return shortest, 0, true
	case link == linkRadiotap:
		length = int(le.Uint16(frame[2:]))
		return length, radiotapFlags(frame[:min(length, len(frame))]), true
	case link == linkPPI:
		return int(le.Uint16(frame[2:])), 0, le.Uint32(frame[4:]) == uint32(linkWiFi)
	case be.Uint32(frame)&^0xf == avsMagic: // also found under Prism's link type
		return recordSize(uint64(be.Uint32(frame[4:]))), 0, true
	}
	const prismSize = 144
	return prismSize, 0, link == linkPrism
}

// radiotapFlags reads the second field. Fields follow the bitmaps that announce them, each aligned to its size.
func radiotapFlags(header []byte) byte {
	const hasTimer, hasFlags, anotherBitmap = 1, 2, 0x80
	offset := 8
	for offset <= len(header) && header[offset-1]&anotherBitmap != 0 {
		offset += 4
	}
	if offset >= len(header) || header[4]&hasFlags == 0 {
		return 0
	}
	if header[4]&hasTimer != 0 {
		offset = (offset+7)&^7 + 8
	}
	if offset >= len(header) {
		return 0
	}
	return header[offset]
}

// aggregate hands out the packets of an A-MSDU as Ethernet frames.
type aggregate struct {
	of     Record
	rest   []byte
	buffer []byte
}

// open replaces a frame by its first packet, if it is an aggregate.
func (a *aggregate) open(d *decoded) {
	if kind, offset := wifiBody(d.record.Link, d.record.Data); kind == wifiAggregate {
		a.of, a.rest = d.record, d.record.Data[offset:]
		a.next(d)
	}
}

// next reports whether there was another packet.
func (a *aggregate) next(into *decoded) bool {
	const addresses = 12
	subframe := a.rest
	if a.rest = nil; len(subframe) < ethernetHeaderSize+snapSize || !isSNAP(subframe[ethernetHeaderSize:]) {
		return false
	}
	size := ethernetHeaderSize + max(snapSize, int(field16(subframe, addresses)))
	carried := subframe[ethernetHeaderSize+snapSize-2 : min(size, len(subframe))] // from SNAP's EtherType on
	a.buffer = append(append(a.buffer[:0], subframe[:addresses]...), carried...)
	a.rest = subframe[min((size+3)&^3, len(subframe)):]
	into.record = a.of
	into.record.Link, into.record.Data, into.record.WireLength = Ethernet, a.buffer, size-snapSize
	into.decode()
	return true
}
