package frame

import (
	"encoding/binary"
	"slices"

	"github.com/wiresum/wiresum/traffic"
)

// Ethernet returns the Ethernet frame that a device is sent for a record: the one
// that was captured, or the IP packet of another link behind a new header. It
// returns nil for a record that is neither Ethernet nor IP. P is the record
// decoded, and becomes what a device makes of the frame.
func Ethernet(r *traffic.Record, p *traffic.Packet) []byte {
	header, start := []byte(nil), 0
	if r.Link != traffic.Ethernet {
		if p.OuterOffset < 0 {
			return nil
		}
		header, start = []byte{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x08, 0x00}, p.OuterOffset
		if len(r.Data) > start && r.Data[start]>>4 == 6 {
			header[12], header[13] = 0x86, 0xdd
		}
	}
	// Lengths come from the IP header, so nothing matters beyond what a device parses.
	data := slices.Concat(header, r.Data[start:min(len(r.Data), start+MaxHeaders)])
	if ip := len(header) + p.IPOffset - start; p.Skip == traffic.NotSkipped && ip+6 <= len(data) {
		fillLength(data[ip:], p)
	}
	p.DecodeWithin(limits, traffic.Ethernet, data, len(data))
	return data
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
