package bpfcode

import (
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/traffic"
)

// Key is traffic.Key in five words of the host's byte order: the two halves
// of each address, and then the ports, the protocol and a flag for IPv6.
var (
	Key      = NewStruct("packet")
	KeyWords = Key.Array("key", 8, 5)
)

// Where the parts of a key's last word begin.
const (
	highPortBit = 0
	lowPortBit  = 16
	protocolBit = 32
	ipv6Bit     = 40
)

// Packet is what Parse makes of a frame, as in traffic.Packet. A program
// extends it with fields of its own, and keeps that at the top of its stack.
var (
	Packet = Key.Extend("packet")

	PacketBytes           = Packet.Add("bytes", 4) // of the whole frame; the program sets it before Parse
	PacketLength          = Packet.Add("length", 2)
	PacketPayload         = Packet.Add("payload", 2)
	PacketSkip            = Packet.Add("skip", 1) // if set, nothing else is
	PacketFromHigh        = Packet.Add("from_high", 1)
	PacketFlags           = Packet.Add("tcp_flags", 1)
	PacketUDP             = Packet.Add("udp", 1)
	PacketTTL             = Packet.Add("ttl", 1)
	PacketIPOffset        = Packet.Add("ip_offset", 2) // like the others, from the start of the buffer
	PacketTransportOffset = Packet.Add("transport_offset", 2)
	PacketOuterOffset     = Packet.Add("outer_offset", 2) // of the first IP header
)

// Words returns a key as Parse lays it out.
func Words(k traffic.Key) [5]uint64 {
	last := uint64(k.HighPort)<<highPortBit | uint64(k.LowPort)<<lowPortBit | uint64(k.Protocol)<<protocolBit
	if k.IPv6 {
		last |= 1 << ipv6Bit
	}
	return [5]uint64{k.Low.Upper, k.Low.Lower, k.High.Upper, k.High.Lower, last}
}

// ReadKey returns the key with which a struct begins.
func ReadKey(value []byte) traffic.Key {
	word := func(i int) uint64 { return KeyWords.At(i).Get(value) }
	last := word(4)
	return traffic.Key{
		Low: traffic.Address{Upper: word(0), Lower: word(1)}, High: traffic.Address{Upper: word(2), Lower: word(3)},
		LowPort: uint16(last >> lowPortBit), HighPort: uint16(last >> highPortBit),
		Protocol: traffic.Protocol(last >> protocolBit), IPv6: last>>ipv6Bit != 0,
	}
}

// Context is where a kind of program finds its frame.
type Context struct {
	Data, End             Field
	Unknown               Field // any number that the verifier knows nothing of
	LoadBytes, StoreBytes asm.BuiltinFunc
}

// The contexts, from struct xdp_md and struct __sk_buff.
var (
	XDPContext = Context{
		word("xdp.data", 0), word("xdp.data_end", 4), XDPIngress, asm.FnXdpLoadBytes, asm.FnXdpStoreBytes,
	}
	TCContext = Context{
		word("skb.data", 76), word("skb.data_end", 80), SkbLength, asm.FnSkbLoadBytes, asm.FnSkbStoreBytes,
	}

	XDPIngress     = word("xdp.ingress_ifindex", 12)
	SkbLength      = word("skb.len", 0)
	SkbSegmentSize = word("skb.gso_size", 176)
)

func word(name string, offset int) Field { return Field{Name: name, Offset: offset, Size: 4} }

// What programs return.
const (
	XDPDrop = 1
	XDPPass = 2
	TCNext  = -1 // leaves the packet to the programs and filters that follow
	TCDrop  = 2
)
