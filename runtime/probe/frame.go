package probe

import (
	"encoding/binary"
	"slices"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

// maxFrame holds all the headers that a device parses. Lengths come from the
// IP header, so nothing after them matters.
const maxFrame = 256

// Frame returns a copy of a record that a device can parse: the frame itself
// where possible, and otherwise its IP packet behind a new Ethernet header. It
// returns nil for a record that is neither Ethernet nor IP.
func Frame(r *traffic.Record, p *traffic.Packet) []byte {
	frame, ip := slices.Clone(r.Data[:min(len(r.Data), maxFrame)]), p.IPOffset
	switch {
	case ip < 0 && r.Link == traffic.Ethernet && p.Skip == traffic.NotIP:
		return frame
	case ip < 0:
		return nil
	case r.Link != traffic.Ethernet || !onlyVLANs(r.Data[:ip]):
		frame = []byte{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x08, 0x00}
		if p.Key.IPv6 {
			frame[12], frame[13] = 0x86, 0xdd
		}
		frame, ip = append(frame, r.Data[ip:min(len(r.Data), ip+maxFrame)]...), len(frame)
	}
	if p.Skip == traffic.NotSkipped {
		fillLength(frame[ip:], p)
	}
	return frame
}

// onlyVLANs reports whether all before the IP header is Ethernet with tags that a device reads.
func onlyVLANs(link []byte) bool {
	for at, tags := 12, 0; at+2 < len(link); at, tags = at+4, tags+1 {
		if etherType := binary.BigEndian.Uint16(link[at:]); tags == device.MaxVLANs || etherType != 0x8100 && etherType != 0x88a8 {
			return false
		}
	}
	return true
}

// fillLength does what the NIC would have done for an offloaded packet.
func fillLength(ip []byte, p *traffic.Packet) {
	field, length := ip[2:], p.Length
	if p.Key.IPv6 {
		field, length = ip[4:], p.Length-40
	}
	if binary.BigEndian.Uint16(field) == 0 {
		binary.BigEndian.PutUint16(field, length)
	}
}
