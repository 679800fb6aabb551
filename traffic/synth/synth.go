// Package synth makes up frames and flows, for probes and for tests.
package synth

import (
	"cmp"
	"encoding/binary"
	"net/netip"

	"github.com/wiresum/wiresum/traffic"
)

// Frame describes an Ethernet frame.
type Frame struct {
	Source, Destination netip.AddrPort
	Protocol            traffic.Protocol
	Flags               uint8
	Payload             int    // what the IP header says
	Data                string // how the payload begins; without it, at most 16 zeros follow the headers
	VLANs               int
	TTL                 uint8
	OptionWords         int // of IPv4 options (4 bytes) or IPv6 destination options (8 bytes)
	TCPOptionWords      int
}

// Bytes builds the frame, with a right IPv4 checksum.
func (f Frame) Bytes() []byte {
	be := binary.BigEndian
	transport := be.AppendUint16(be.AppendUint16(nil, f.Source.Port()), f.Destination.Port())
	if f.Protocol == traffic.TCP {
		transport = append(transport, 0, 0, 0, 1, 0, 0, 0, 1, byte(5+f.TCPOptionWords)<<4, f.Flags)
		transport = append(transport, "\xff\xff"+zeros(4+4*f.TCPOptionWords)...)
	} else {
		transport = append(be.AppendUint16(transport, uint16(8+f.Payload)), 0, 0)
	}
	data := cmp.Or(f.Data, zeros(16))
	return append(f.Carry(transport), data[:min(f.Payload, len(data))]...)
}

// Carry puts Ethernet and IP headers before transport. They count Payload more bytes after it.
func (f Frame) Carry(transport []byte) []byte {
	frame := []byte{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1}
	for range f.VLANs {
		frame = append(frame, 0x81, 0, 0, 7)
	}
	if f.Source.Addr().Is4() {
		frame = append(append(frame, 0x08, 0x00), f.ipv4(len(transport)+f.Payload)...)
	} else {
		frame = append(append(frame, 0x86, 0xdd), f.ipv6(len(transport)+f.Payload)...)
	}
	return append(frame, transport...)
}

func (f Frame) ipv4(carried int) []byte {
	header := make([]byte, 20+4*f.OptionWords)
	header[0], header[8], header[9] = 4<<4|byte(len(header)/4), cmp.Or(f.TTL, 64), byte(f.Protocol)
	binary.BigEndian.PutUint16(header[2:], uint16(len(header)+carried))
	copy(header[12:], f.Source.Addr().AsSlice())
	copy(header[16:], f.Destination.Addr().AsSlice())
	binary.BigEndian.PutUint16(header[10:], Checksum(header))
	return header
}

func (f Frame) ipv6(carried int) []byte {
	header := make([]byte, 40+8*f.OptionWords)
	header[0], header[6], header[7] = 6<<4, byte(f.Protocol), cmp.Or(f.TTL, 64)
	binary.BigEndian.PutUint16(header[4:], uint16(len(header)-40+carried))
	copy(header[8:], f.Source.Addr().AsSlice())
	copy(header[24:], f.Destination.Addr().AsSlice())
	if f.OptionWords > 0 {
		header[6], header[40], header[41] = 60, byte(f.Protocol), byte(f.OptionWords-1)
	}
	return header
}

// Checksum is the Internet checksum. It is zero for a header that carries its right checksum.
func Checksum(b []byte) uint16 {
	var sum uint32
	for i, digit := range b {
		sum += uint32(digit) << (8 * (1 - i%2))
		sum = sum>>16 + sum&0xffff
	}
	return ^uint16(sum)
}
