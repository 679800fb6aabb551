package traffic

import (
	"encoding/binary"
	"math"
)

const (
	ethernetMTU = 1500
	maxJumboMTU = 9216
	// minMSS keeps a made-up option from turning one frame into thousands.
	minMSS = 256

	handshakeSlots = 1 << 14
)

// handshakes remembers what the SYNs of recent TCP connections said. A newer one takes an older one's slot.
type handshakes struct {
	slots    []handshake
	leastMSS uint16 // of all so far, or 0
	jumboMTU int    // the last sign that the link carries jumbo frames, or 0
}

type handshake struct {
	hash     uint32
	sequence uint32    // of the SYN
	mss      [2]uint16 // announced by the low end and the high one, or 0
	payload  uint16    // of the SYN
	opened   bool      // the SYN was seen
	plain    bool      // it had no options at all
	answered bool
}

// find returns a connection's slot, and whether that is its own.
func (t *handshakes) find(key *Key) (h *handshake, hash uint32, found bool) {
	if t.slots == nil {
		t.slots = make([]handshake, handshakeSlots)
	}
	hash = key.Hash(0)
	h = &t.slots[hash%handshakeSlots]
	return h, hash, h.hash == hash
}

// awaits reports whether a SYN-ACK answers a SYN that was seen.
func (t *handshakes) awaits(answer *decoded) bool {
	h, _, found := t.find(&answer.packet.Key)
	return found && h.opened && (!h.answered || answer.acknowledges(h.sequence, h.payload))
}

// note takes a SYN or a SYN-ACK.
func (t *handshakes) note(d *decoded) {
	p := &d.packet
	_, tcp := d.headers()
	h, hash, found := t.find(&p.Key)
	sequence, size := binary.BigEndian.Uint32(tcp[4:]), int(tcp[12]>>4)*4
	if p.Opens() && (!found || !h.opened || h.sequence != sequence) {
		*h = handshake{hash: hash, sequence: sequence, payload: p.Payload, opened: true, plain: size == tcpHeaderSize}
	} else if !found {
		*h = handshake{hash: hash}
	}
	h.answered = h.answered || !p.Opens()
	mss := announcedMSS(tcp[min(tcpHeaderSize, len(tcp)):min(size, len(tcp))])
	if mss < minMSS {
		return
	}
	h.mss[bit(p.FromHigh)] = mss
	if t.leastMSS == 0 || mss < t.leastMSS {
		t.leastMSS = mss
	}
	if mtu := int(min(h.mss[0], h.mss[1])) + plainHeaders(p); mtu > ethernetMTU && mtu <= maxJumboMTU {
		t.jumboMTU = mtu
	}
}

func announcedMSS(options []byte) uint16 {
	const end, padding, mss = 0, 1, 2
	for len(options) >= 4 && options[0] != end {
		switch size := int(options[1]); {
		case options[0] == padding:
			options = options[1:]
		case options[0] == mss && size == 4:
			return binary.BigEndian.Uint16(options[2:])
		default:
			options = options[min(max(size, 2), len(options)):]
		}
	}
	return 0
}

// plainHeaders is what an MSS leaves out of the MTU.
func plainHeaders(p *Packet) int {
	if p.Key.IPv6 {
		return ipv6HeaderSize + tcpHeaderSize
	}
	return ipv4HeaderSize + tcpHeaderSize
}

// mayBeMerged spares most packets the search for their connection.
func (t *handshakes) mayBeMerged(p *Packet) bool {
	return p.Length > ethernetMTU || p.Payload > t.leastMSS && t.leastMSS > 0
}

// route is what is known of the way that a segment took.
type route struct {
	mtu     int
	guessed bool // the receiver's MSS is not known
	plain   bool // the connection began without options
}

// routeOf returns the route of a TCP packet. Its MTU is endless where the packet was sent as it is.
func (t *handshakes) routeOf(d *decoded) route {
	p, whole := &d.packet, route{mtu: math.MaxInt}
	var h handshake
	if slot, _, found := t.find(&p.Key); found {
		h = *slot
	}
	own, peers := int(h.mss[bit(p.FromHigh)]), int(h.mss[bit(!p.FromHigh)])
	if own == 0 {
		own = math.MaxUint16
	}
	switch {
	case peers > 0 && int(p.Payload) <= peers && p.Length <= ethernetMTU:
		return whole // some stacks send more than they would accept, or forget to allow for options
	case peers > 0:
		return route{mtu: min(own, peers) + plainHeaders(p)}
	case p.Length <= ethernetMTU || isLoopback(d):
		return whole
	case own < math.MaxUint16:
		return route{mtu: own + plainHeaders(p), guessed: true}
	case p.Length == 9000 || p.Length == 9001: // the usual jumbo frames, and no multiple of a usual segment
		t.jumboMTU = int(p.Length)
	}
	return route{mtu: max(ethernetMTU, t.jumboMTU), guessed: true, plain: h.plain}
}

// isLoopback reports whether a packet never left its host, where segments of 64 KiB are real.
func isLoopback(d *decoded) bool {
	const loopbackDevice = 772 // ARPHRD_LOOPBACK
	frame := d.record.Data
	source, destination := d.packet.Key.Ends(false)
	if source.Addr().IsLoopback() || source.Addr() == destination.Addr() {
		return true
	}
	switch d.record.Link {
	case Ethernet:
		return [12]byte(frame) == [12]byte{}
	case linkSLL:
		return field16(frame, 2) == loopbackDevice
	case linkSLL2:
		return field16(frame, 8) == loopbackDevice
	}
	return d.record.Link == linkNull || d.record.Link == linkLoop
}
