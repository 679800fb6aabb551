package traffic

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	ipv4HeaderSize = 20
	ipv6HeaderSize = 40
	tcpHeaderSize  = 20
	udpHeaderSize  = 8

	// A short snap length may cut the transport header anywhere after these.
	tcpBytesNeeded = 14
	udpBytesNeeded = 4
)

// IPv6 extension headers.
const (
	hopByHop           = 0
	routing            = 43
	fragment           = 44
	destinationOptions = 60
)

// Limits are those of a parser in firmware. The zero Limits are the host's.
type Limits struct {
	// VLANs and Labels are the most 802.1Q or 802.1ad tags, and MPLS labels. With
	// limits, only those and a PPPoE header may lie between Ethernet and IP.
	VLANs, Labels int
	// IPHeader is the most bytes of IPv6 header and extension headers.
	IPHeader int
	// Tunnels is how deep they are opened, and TunnelHeader the most bytes after the outer IP header.
	Tunnels, TunnelHeader int
}

// Decode fills p from a frame that was wireLength bytes long before capture.
// It allocates nothing and keeps no reference to the frame.
func (p *Packet) Decode(link Link, frame []byte, wireLength int) {
	p.DecodeWithin(Limits{}, link, frame, wireLength)
}

// DecodeWithin is Decode as firmware does it. That makes the same checks in
// the same order, so both give a bad packet the same reason.
func (p *Packet) DecodeWithin(limits Limits, link Link, frame []byte, wireLength int) {
	*p = Packet{IPOffset: -1, OuterOffset: -1}
	etherType, offset := field16(frame, 12), ethernetHeaderSize
	if link != Ethernet || etherType != etherIPv4 && etherType != etherIPv6 { // most frames are spared the call
		var known bool
		if etherType, offset, known = limits.findIP(link, frame); !known {
			p.Skip = UnknownLink
			return
		}
	}
	for depth := 0; ; depth++ {
		if p.decodeIP(etherType, frame, offset, wireLength, limits.IPHeader); depth == 0 {
			p.OuterOffset = p.IPOffset
		}
		if p.Skip != Tunnel || depth == cmp.Or(limits.Tunnels, maxTunnels) {
			return
		}
		start := offset + int(p.HeaderLength)
		if etherType, offset, p.Skip = limits.open(p.Key.Protocol, frame, start); p.Skip != NotSkipped {
			return
		}
		p.Key, p.HeaderLength = Key{}, 0
	}
}

// decodeIP gives the reason Tunnel for a packet that carries another.
func (p *Packet) decodeIP(etherType uint16, frame []byte, offset, wireLength, maxHeader int) {
	switch etherType {
	case etherIPv4:
		p.IPOffset, p.Skip = offset, p.decodeIPv4(frame[offset:], wireLength-offset)
	case etherIPv6:
		p.Key.IPv6 = true
		p.IPOffset, p.Skip = offset, p.decodeIPv6(frame[offset:], wireLength-offset, maxHeader)
	case etherCut:
		p.Skip = CutShort
	case etherEncrypted:
		p.Skip = Encrypted
	default:
		p.Skip = NotIP
	}
}

func (p *Packet) decodeIPv4(ip []byte, wireLength int) Skip {
	if len(ip) < ipv4HeaderSize {
		return CutShort
	}
	headerLength := int(ip[0]&0xf) * 4
	if ip[0]>>4 != 4 || headerLength < ipv4HeaderSize {
		return Malformed
	}
	if binary.BigEndian.Uint16(ip[6:])&0x1fff != 0 {
		return LaterFragment
	}
	length := int(binary.BigEndian.Uint16(ip[2:]))
	if length == 0 { // segmentation offload leaves it to the NIC
		length = wireLength
	}
	if skip := p.decodeTransport(Protocol(ip[9]), ip, headerLength, length); skip != NotSkipped {
		return skip
	}
	p.TTL = ip[8]
	source := Address{Lower: uint64(binary.BigEndian.Uint32(ip[12:]))}
	destination := Address{Lower: uint64(binary.BigEndian.Uint32(ip[16:]))}
	p.setEnds(source, destination, binary.BigEndian.Uint32(ip[headerLength:]))
	return NotSkipped
}

func (p *Packet) decodeIPv6(ip []byte, wireLength, maxHeader int) Skip {
	if len(ip) < ipv6HeaderSize {
		return CutShort
	}
	if ip[0]>>4 != 6 {
		return Malformed
	}
	length := ipv6HeaderSize + int(binary.BigEndian.Uint16(ip[4:]))
	if length == ipv6HeaderSize { // a jumbogram, or offload
		length = wireLength
	}
	next, offset := ip[6], ipv6HeaderSize
	for next == hopByHop || next == routing || next == fragment || next == destinationOptions {
		if offset+8 > len(ip) {
			return CutShort
		}
		header, isFragment := ip[offset:], next == fragment
		next, offset = header[0], offset+8
		if !isFragment {
			offset += int(header[1]) * 8
		}
		if maxHeader > 0 && offset > maxHeader {
			return LongHeaders
		}
		if offset > len(ip) {
			return CutShort
		}
		if isFragment && binary.BigEndian.Uint16(header[2:])>>3 != 0 {
			return LaterFragment
		}
	}
	if skip := p.decodeTransport(Protocol(next), ip, offset, length); skip != NotSkipped {
		return skip
	}
	p.TTL = ip[7]
	p.setEnds(address16(ip[8:]), address16(ip[24:]), binary.BigEndian.Uint32(ip[offset:]))
	return NotSkipped
}

func (p *Packet) decodeTransport(protocol Protocol, ip []byte, offset, length int) Skip {
	p.Key.Protocol, p.HeaderLength = protocol, saturate(offset)
	transportLength, flags := udpHeaderSize, uint8(0)
	switch protocol {
	case TCP:
		if offset+tcpBytesNeeded > len(ip) {
			return CutShort
		}
		if transportLength = int(ip[offset+12]>>4) * 4; transportLength < tcpHeaderSize {
			return Malformed
		}
		flags = ip[offset+13]
	case UDP:
		if offset+udpBytesNeeded > len(ip) {
			return CutShort
		}
		if skip := udpTunnel(ip[offset:]); skip != NotSkipped {
			return skip
		}
	case ProtocolIPv4, ProtocolIPv6, ProtocolGRE:
		return Tunnel
	default:
		return NotTCPOrUDP
	}
	length = int(saturate(length))
	payload := length - offset - transportLength
	if payload < 0 {
		return Malformed
	}
	p.Flags, p.Length, p.Payload = flags, uint16(length), uint16(payload)
	switch rest := ip[min(len(ip), offset+transportLength):]; {
	case min(payload, len(rest)) >= HeadSize:
		le, head := binary.LittleEndian, &p.Head.Bytes // word by word, since Go would copy an array through the stack
		le.PutUint64(head[:], le.Uint64(rest))
		le.PutUint64(head[8:], le.Uint64(rest[8:]))
		le.PutUint64(head[16:], le.Uint64(rest[16:]))
		p.Head.Length = HeadSize
	case payload > 0:
		p.Head.Length = uint8(copy(p.Head.Bytes[:min(payload, HeadSize)], rest))
	}
	return NotSkipped
}

// setEnds puts the lower end first. It takes no branch, since nothing predicts
// which end sends next.
func (p *Packet) setEnds(source, destination Address, ports uint32) {
	_, fromHigh := bits.Sub64(uint64(ports&0xffff), uint64(ports>>16), 0)
	_, fromHigh = bits.Sub64(destination.Lower, source.Lower, fromHigh)
	_, fromHigh = bits.Sub64(destination.Upper, source.Upper, fromHigh)
	upper, lower := (source.Upper^destination.Upper)&-fromHigh, (source.Lower^destination.Lower)&-fromHigh
	ports = bits.RotateLeft32(ports, 16*int(fromHigh))
	p.Key.Low, p.Key.LowPort = Address{source.Upper ^ upper, source.Lower ^ lower}, uint16(ports>>16)
	p.Key.High, p.Key.HighPort = Address{destination.Upper ^ upper, destination.Lower ^ lower}, uint16(ports)
	p.FromHigh = fromHigh != 0
}

func saturate(n int) uint16 { return uint16(max(0, min(n, math.MaxUint16))) }
