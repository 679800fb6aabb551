package traffic

import (
	"encoding/binary"
	"math"
)

// merged cuts a TCP segment that GRO or TSO had made of several into those again.
type merged struct {
	of    Record // whose bytes stay put, since nothing is read until all segments are out
	route route

	ip, tcp, payload int // offsets in the frame
	ipv6             bool
	size             int // of a full segment's payload
	done, left       int // bytes of payload
	counted          bool
	buffer           []byte
}

// open prepares to split a packet, and returns false if it was on the wire as it is.
func (m *merged) open(d *decoded, handshakes *handshakes) bool {
	p := &d.packet
	length, onWire := int(p.Length), d.record.WireLength-p.IPOffset
	route := handshakes.routeOf(d)
	if length == math.MaxUint16 { // BIG TCP leaves the length to the frame
		length = min(onWire, MaxRecordSize)
	}
	if length <= route.mtu || length > onWire || p.Flags&SYN != 0 {
		return false
	}
	ip, _ := d.headers()
	const moreFragments = 0x20
	_, outermost, _ := findIP(d.record.Link, d.record.Data)
	if outermost != p.IPOffset || !p.Key.IPv6 && ip[6]&moreFragments != 0 || p.Key.IPv6 && ip[6] == fragment {
		return false // the lengths of a tunnel or of the other fragments would have to change too
	}
	*m = merged{of: d.record, route: route, ip: p.IPOffset, ipv6: p.Key.IPv6, buffer: m.buffer}
	m.tcp, m.payload = m.ip+int(p.HeaderLength), m.ip+int(p.Length-p.Payload)
	if m.size = route.mtu - (m.payload - m.ip - m.jumboOption()); m.size >= minMSS/2 {
		m.left = length - (m.payload - m.ip)
	}
	return m.left > 0
}

// jumboOption returns the size of the header that carries BIG TCP's length over IPv6, and never reaches the wire.
func (m *merged) jumboOption() int {
	const size, jumboPayload = 8, 0xc2
	ip := m.of.Data[m.ip:]
	if m.ipv6 && ip[6] == hopByHop && ip[ipv6HeaderSize+1] == 0 && ip[ipv6HeaderSize+2] == jumboPayload {
		return size
	}
	return 0
}

// next makes the next segment, with as much of its payload as was captured. The TCP checksum is left as it was.
func (m *merged) next(into *decoded) {
	const congestionWindowReduced = 0x80
	be, whole := binary.BigEndian, m.of.Data
	size, dropped := min(m.size, m.left), m.jumboOption()
	part := func(from, to int) []byte { return whole[min(from, len(whole)):min(to, len(whole))] }

	frame := m.buffer[:0]
	frame = append(frame, part(0, m.payload)...)
	if extensions := m.ip + ipv6HeaderSize; dropped > 0 {
		frame[m.ip+6] = frame[extensions]
		frame = append(frame[:extensions], frame[extensions+dropped:]...)
	}
	frame = append(frame, part(m.payload+m.done, m.payload+m.done+size)...)
	ip, tcp, length := frame[m.ip:m.tcp-dropped], frame[m.tcp-dropped:], m.payload-dropped-m.ip+size
	if m.ipv6 {
		be.PutUint16(ip[4:], uint16(length-ipv6HeaderSize))
	} else {
		be.PutUint16(ip[2:], uint16(length))
		if id := be.Uint16(ip[4:]); id != 0 {
			be.PutUint16(ip[4:], id+uint16(m.done/m.size))
		}
		setChecksum(ip)
	}
	be.PutUint32(tcp[4:], be.Uint32(tcp[4:])+uint32(m.done))
	if m.done > 0 {
		tcp[13] &^= congestionWindowReduced
	}
	if m.done, m.left = m.done+size, m.left-size; m.left > 0 {
		tcp[13] &^= FIN
		if !m.route.plain { // today's stacks, which all send options, push only with the last
			tcp[13] &^= PSH
		}
	}
	m.buffer, into.record = frame, m.of
	into.record.Data, into.record.WireLength = frame, m.ip+length
	into.decode()
}

// count counts a segment that is handed on.
func (m *merged) count(repairs *Repairs) {
	if repairs.Segments++; !m.counted {
		m.counted = true
		repairs.Merged++
		repairs.guessed += int(bit(m.route.guessed))
	}
}

func setChecksum(ipv4 []byte) {
	ipv4[10], ipv4[11] = 0, 0
	var sum uint32
	for i := 0; i < len(ipv4); i += 2 {
		sum += uint32(binary.BigEndian.Uint16(ipv4[i:]))
	}
	sum = sum>>16 + sum&0xffff
	binary.BigEndian.PutUint16(ipv4[10:], ^uint16(sum+sum>>16))
}
