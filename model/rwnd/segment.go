package rwnd

import (
	"encoding/binary"
	"slices"
)

// TCP's flags.
const (
	FIN = 0x01
	SYN = 0x02
	RST = 0x04
	ACK = 0x10
)

// The kinds of TCP option that matter here.
const (
	OptionEnd            = 0
	OptionNOP            = 1
	OptionMSS            = 2
	OptionScale          = 3
	OptionMD5            = 19
	OptionAuthentication = 29
)

// Segment is a TCP packet from a flow's receiver.
type Segment struct {
	Flow
	Sequence, Acknowledged uint32
	Flags                  uint8
	Window                 uint16
	Options                []byte // a multiple of 4 bytes, up to 40
	Payload                []byte
	VLANs                  int
	IPOptions              bool // 8 bytes of IPv4 options, or an IPv6 destination header
}

type offer struct {
	segment uint16
	scale   uint8
	scales  bool
}

// readOptions fails on a malformed list, and on a signature, which covers the window.
func readOptions(options []byte) (o offer, ok bool) {
	o.segment = DefaultSegment
	for len(options) > 0 && options[0] != OptionEnd {
		kind, length := options[0], 1
		if kind != OptionNOP {
			if len(options) < 2 || kind == OptionMD5 || kind == OptionAuthentication {
				return o, false
			}
			if length = int(options[1]); length < 2 || length > len(options) {
				return o, false
			}
		}
		if kind == OptionMSS && length == 4 {
			o.segment = max(1, binary.BigEndian.Uint16(options[2:]))
		} else if kind == OptionScale && length == 3 {
			o.scale, o.scales = min(options[2], MaxScale), true
		}
		options = options[length:]
	}
	return o, true
}

// Frame returns the segment on Ethernet, with checksums computed from scratch.
func (s Segment) Frame() []byte {
	const protocolTCP, destinationOptions = 6, 60
	be := binary.BigEndian
	tcp := be.AppendUint16(be.AppendUint16(nil, s.Receiver.Port()), s.Sender.Port())
	tcp = be.AppendUint32(be.AppendUint32(tcp, s.Sequence), s.Acknowledged)
	tcp = be.AppendUint16(append(tcp, byte(5+len(s.Options)/4)<<4, s.Flags), s.Window)
	tcp = slices.Concat(tcp, make([]byte, 4), s.Options, s.Payload)
	addresses := slices.Concat(s.Receiver.Addr().AsSlice(), s.Sender.Addr().AsSlice())
	be.PutUint16(tcp[16:], checksum(slices.Concat(addresses, be.AppendUint16([]byte{0, protocolTCP}, uint16(len(tcp))), tcp)))

	frame := slices.Concat([]byte{2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2}, slices.Repeat([]byte{0x81, 0, 0, 7}, s.VLANs))
	if s.Sender.Addr().Is4() {
		ip := slices.Concat([]byte{0x45, 0, 0, 0, 0, 0, 0x40, 0, 64, protocolTCP, 0, 0}, addresses)
		if s.IPOptions {
			ip = append(ip, 1, 1, 1, 1, 1, 1, 1, 0)
			ip[0] = 0x47
		}
		be.PutUint16(ip[2:], uint16(len(ip)+len(tcp)))
		be.PutUint16(ip[10:], checksum(ip))
		return slices.Concat(frame, []byte{0x08, 0}, ip, tcp)
	}
	ip := slices.Concat([]byte{0x60, 0, 0, 0, 0, 0, protocolTCP, 64}, addresses)
	if s.IPOptions {
		ip = append(ip, protocolTCP, 0, 1, 4, 0, 0, 0, 0)
		ip[6] = destinationOptions
	}
	be.PutUint16(ip[4:], uint16(len(ip)-40+len(tcp)))
	return slices.Concat(frame, []byte{0x86, 0xdd}, ip, tcp)
}

func checksum(data []byte) uint16 {
	var sum uint32
	for i, b := range data {
		sum += uint32(b) << (8 * (1 - i%2))
	}
	for sum > 0xffff {
		sum = sum&0xffff + sum>>16
	}
	return ^uint16(sum)
}
