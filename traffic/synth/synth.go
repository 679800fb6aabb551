// Package synth makes up frames and flows, for probes and for tests.
package synth

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/wiresum/wiresum/traffic"
)

// Frame describes an Ethernet frame.
type Frame struct {
	Source, Destination netip.AddrPort
	Protocol            traffic.Protocol
	Flags               uint8
	Payload             int // what the IP header says; at most 16 bytes of it follow
	VLANs               int
	TTL                 uint8
	OptionWords         int // of IPv4 options (4 bytes) or IPv6 destination options (8 bytes)
}

// Bytes builds the frame, with a right IPv4 checksum.
func (f Frame) Bytes() []byte {
	be := binary.BigEndian
	transport := be.AppendUint16(be.AppendUint16(nil, f.Source.Port()), f.Destination.Port())
	if f.Protocol == traffic.TCP {
		transport = append(transport, 0, 0, 0, 1, 0, 0, 0, 1, 5<<4, f.Flags, 0xff, 0xff, 0, 0, 0, 0)
	} else {
		transport = append(be.AppendUint16(transport, uint16(8+f.Payload)), 0, 0)
	}
	return append(f.Carry(transport), make([]byte, min(f.Payload, 16))...)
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

// Traffic returns seeded Ethernet records of interleaved flows: TCP and UDP,
// both IP versions, tags and options, flows met mid-stream, restarts, and
// pauses of minutes.
func Traffic(seed uint64, flows, packets int) []traffic.Record {
	random := rand.New(rand.NewPCG(seed, 2))
	frames, started := make([]Frame, flows), make([]bool, flows)
	for i := range frames {
		ipv6 := random.IntN(3) == 0
		frames[i] = Frame{
			Source: randomEnd(random, ipv6), Destination: randomEnd(random, ipv6),
			Protocol: []traffic.Protocol{traffic.TCP, traffic.UDP}[random.IntN(2)],
			VLANs:    random.IntN(4) / 2 * random.IntN(3), OptionWords: random.IntN(4) / 3 * random.IntN(4),
		}
	}
	records, at := make([]traffic.Record, packets), 1_700_000_000*time.Second
	for i := range records {
		flow := random.IntN(flows)
		f := frames[flow]
		if random.IntN(2) == 0 {
			f.Source, f.Destination = f.Destination, f.Source
		}
		f.Flags, f.Payload = traffic.ACK, random.IntN([]int{1, 20, 200, 1500, 65000}[random.IntN(5)])
		if !started[flow] && flow%4 != 0 || random.IntN(150) == 0 {
			f.Flags, f.Payload = traffic.SYN, 0
		}
		started[flow], f.TTL = true, uint8(255-f.Payload%200)
		f.Flags |= uint8(f.Payload) & (traffic.PSH | traffic.FIN)
		if at += time.Duration(random.Int64N(int64(time.Millisecond))); random.IntN(100) == 0 {
			at += 2 * time.Minute
		}
		data := f.Bytes()
		records[i] = traffic.Record{Number: i + 1, Time: at, Link: traffic.Ethernet, Data: data, WireLength: len(data) + max(0, f.Payload-16)}
	}
	return records
}

// randomEnd draws from few documentation addresses, so that ends often tie.
func randomEnd(random *rand.Rand, ipv6 bool) netip.AddrPort {
	address := netip.AddrFrom4([4]byte{192, 0, 2, byte(random.IntN(4))})
	if ipv6 {
		address = netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 7: byte(random.IntN(2)), 15: byte(random.IntN(2))})
	}
	return netip.AddrPortFrom(address, uint16(random.Uint32()))
}
