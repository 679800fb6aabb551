package traffic

import "encoding/binary"

// The IP protocols that carry other packets.
const (
	ProtocolIPv4 Protocol = 4
	ProtocolIPv6 Protocol = 41
	ProtocolGRE  Protocol = 47
)

// The UDP ports of tunnels.
const (
	PortGTP        = 2152
	PortVXLAN      = 4789
	PortGeneve     = 6081
	PortLinuxVXLAN = 8472 // the kernel's default, and flannel's
)

// What GRE and Geneve carry, beside IP.
const (
	etherBridged = 0x6558
	etherERSPAN  = 0x88be // types I and II
	etherERSPAN3 = 0x22eb
)

const (
	maxTunnels    = 8
	udpTunnelSize = 16 // UDP, and the fixed part of VXLAN, Geneve or GTP-U
)

// udpTunnel returns Tunnel if both the destination port and the header say so.
// The port alone does not: a client may have drawn it for its own.
func udpTunnel(udp []byte) Skip {
	port := binary.BigEndian.Uint16(udp[2:])
	switch {
	case port != PortVXLAN && port != PortLinuxVXLAN && port != PortGeneve && port != PortGTP:
		return NotSkipped
	case len(udp) < udpTunnelSize:
		return CutShort
	}
	header := udp[udpHeaderSize:]
	isTunnel := header[0]&0x7f == 0x08 && header[7] == 0 // VXLAN has a VNI, and perhaps a group
	switch port {
	case PortGeneve: // version 0
		isTunnel = header[0]>>6 == 0 && header[1]&0x3f == 0 && header[7] == 0
	case PortGTP: // version 1, and a user's packet
		isTunnel = header[0]&0xf8 == 0x30 && header[1] == 0xff
	}
	if isTunnel {
		return Tunnel
	}
	return NotSkipped
}

// open passes over the headers of a tunnel, from the end of the outer IP header, up to the inner one.
func (l Limits) open(outer Protocol, frame []byte, start int) (etherType uint16, offset int, _ Skip) {
	t := tunnelHeader{bytes: frame[min(start, len(frame)):], limit: l.TunnelHeader}
	switch outer {
	case ProtocolIPv4:
		etherType = etherIPv4
	case ProtocolIPv6:
		etherType = etherIPv6
	case ProtocolGRE:
		etherType = t.gre()
	default:
		etherType = t.udp()
	}
	switch offset = start + t.size; {
	case t.skip != NotSkipped:
		return 0, 0, t.skip
	case offset > len(frame):
		return 0, 0, CutShort
	case etherType == etherBridged:
		etherType, inner, _ := l.findIP(Ethernet, frame[offset:])
		return etherType, offset + inner, NotSkipped
	case etherType != etherIPv4 && etherType != etherIPv6 && etherType != etherCut:
		return 0, 0, Tunnel
	}
	return etherType, offset, NotSkipped
}

// tunnelHeader is read a part at a time. The first fault stays in skip.
type tunnelHeader struct {
	bytes       []byte
	size, limit int
	skip        Skip
}

// take passes over some bytes, a multiple of four, and returns the last four so far.
func (t *tunnelHeader) take(n int) uint32 {
	switch t.size += n; {
	case t.skip != NotSkipped:
	case t.limit > 0 && t.size > t.limit:
		t.skip = Tunnel
	case t.size > len(t.bytes):
		t.skip = CutShort
	default:
		return binary.BigEndian.Uint32(t.bytes[t.size-4:])
	}
	return 0
}

// gre follows RFC 2784 and RFC 2890, and draft-foschiano-erspan.
func (t *tunnelHeader) gre() (etherType uint16) {
	const checksum, key, sequence, routingOrVersion = 31, 29, 28, 0x40070000
	word := t.take(4)
	if word&routingOrVersion != 0 { // such as PPTP
		return etherOther
	}
	t.take(4 * int(word>>checksum+word>>key&1+word>>sequence&1))
	switch uint16(word) {
	case etherERSPAN:
		t.take(8 * int(word>>sequence&1)) // type I has neither a sequence number nor a header
	case etherERSPAN3:
		t.take(8 * int(t.take(12)&1)) // the last bit announces the platform's own header
	default:
		return uint16(word)
	}
	return etherBridged
}

// udp follows RFC 7348, RFC 8926 and 3GPP TS 29.281.
func (t *tunnelHeader) udp() (etherType uint16) {
	t.take(udpTunnelSize)
	header := t.bytes[udpHeaderSize:]
	switch binary.BigEndian.Uint16(t.bytes[2:]) {
	case PortGeneve:
		t.take(4 * int(header[0]))
		return field16(header, 2)
	case PortGTP:
		return t.gtp(header[0])
	}
	return etherBridged
}

func (t *tunnelHeader) gtp(flags byte) (etherType uint16) {
	const optional, extended = 0x07, 0x04
	if flags&optional != 0 {
		// An extension begins with its length in words, and ends with the type of the next.
		for next := byte(t.take(4)); next != 0 && flags&extended != 0; {
			words := int(t.take(4) >> 24)
			if words == 0 {
				return etherOther
			}
			next = byte(t.take(4 * (words - 1)))
		}
	}
	return byVersion(t.bytes, t.size)
}

// findIP is the package's findIP for the host, and does as firmware does within limits.
func (l Limits) findIP(link Link, frame []byte) (etherType uint16, offset int, known bool) {
	if l.VLANs == 0 || link != Ethernet {
		return findIP(link, frame)
	}
	etherType, offset = field16(frame, 12), ethernetHeaderSize
	for tags := 0; tags < l.VLANs && (etherType == etherVLAN || etherType == etherQinQ); tags++ {
		etherType, offset = field16(frame, offset+2), offset+4
	}
	switch etherType {
	case etherPPPoE:
		const headerSize, pppIPv4, pppIPv6 = 8, 0x0021, 0x0057
		switch protocol := field16(frame, offset+headerSize-2); {
		case offset+headerSize > len(frame):
			return etherCut, 0, true
		case protocol == pppIPv4:
			return etherIPv4, offset + headerSize, true
		case protocol == pppIPv6:
			return etherIPv6, offset + headerSize, true
		}
	case etherMPLS, etherMPLSMulti:
		for range l.Labels {
			if offset += 4; offset > len(frame) {
				return etherCut, 0, true
			} else if bottomOfStack := frame[offset-2]&1 != 0; bottomOfStack {
				return byVersion(frame, offset), offset, true
			}
		}
	}
	return etherType, offset, true
}
