package rwnd

import (
	"encoding/binary"
	"slices"

	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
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
	IPOptions              bool // IPv4 options, or an IPv6 destination header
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
	be := binary.BigEndian
	tcp := be.AppendUint16(be.AppendUint16(nil, s.Receiver.Port()), s.Sender.Port())
	tcp = be.AppendUint32(be.AppendUint32(tcp, s.Sequence), s.Acknowledged)
	tcp = be.AppendUint16(append(tcp, byte(5+len(s.Options)/4)<<4, s.Flags), s.Window)
	tcp = slices.Concat(tcp, make([]byte, 4), s.Options, s.Payload)
	addresses := slices.Concat(s.Receiver.Addr().AsSlice(), s.Sender.Addr().AsSlice())
	pseudoHeader := be.AppendUint16(append(addresses, 0, byte(traffic.TCP)), uint16(len(tcp)))
	be.PutUint16(tcp[16:], synth.Checksum(append(pseudoHeader, tcp...)))

	frame := synth.Frame{Source: s.Receiver, Destination: s.Sender, Protocol: traffic.TCP, VLANs: s.VLANs}
	if s.IPOptions {
		frame.OptionWords = 2
	}
	return frame.Carry(tcp)
}
