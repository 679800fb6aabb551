package bpfcode

import (
	"math"
	"math/bits"

	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/traffic"
)

// Parse takes the frame and its end in these registers, and keeps only R6.
const (
	Frame    = asm.R7 // moves on to the IP header
	FrameEnd = asm.R8
)

const (
	protocol     = asm.R0
	start, size  = asm.R2, asm.R3 // of the header that follows IP
	ipLength     = asm.R4
	headerLength = asm.R5
	ports        = asm.R9 // the source's above the destination's
	cursor       = asm.R9 // until then, where Frame lies in the buffer
)

type parser struct {
	*Function
	packet *Struct
	// deep is set to look past MPLS and PPPoE, and into tunnels.
	deep  *Context
	layer string // begins the labels of one Ethernet and IP header
}

const outer, inner = "", "inner_"

// Parse fills in the Packet at the top of the stack, which packet extends. It
// makes the checks of traffic.Packet.Decode in the same order, so both give a
// bad frame the same reason, but it opens no tunnel. A function can parse once.
func (f *Function) Parse(packet *Struct) { parser{Function: f, packet: packet}.parse(0) }

// ParseDeep is Parse, up to the innermost packet within the frame's limits. R6
// is the context, and Frame lies at an offset in its buffer.
func (f *Function) ParseDeep(packet *Struct, c Context, offset int32) {
	parser{Function: f, packet: packet, deep: &c}.parse(offset)
}

func (p parser) parse(offset int32) {
	p.Set(p.field(PacketSkip), int32(traffic.NotSkipped))
	p.Emit(asm.Mov.Imm(cursor, offset))
	p.network()
	if p.deep != nil {
		p.tunnel()
		p.layer = inner
		p.network()
	}
	for _, skip := range frame.Skips {
		if skip != traffic.Collision && skip != traffic.NoModel && (skip != traffic.Tunnel || p.deep != nil) {
			p.Label(skip.String())
			p.Set(p.field(PacketSkip), int32(skip))
			p.Goto("parsed")
		}
	}
	p.Label("parsed")
}

func (p parser) network() {
	p.ethernet()
	p.ipv6()
	p.ipv4()
	p.Goto("parsed")
}

// beginIP notes where an IP header lies.
func (p parser) beginIP(name string) {
	p.Label(p.layer + name)
	p.Store(p.field(PacketIPOffset), cursor)
	if p.layer == outer {
		p.Store(p.field(PacketOuterOffset), cursor)
	}
}

func (p parser) field(f Field) Place { return p.packet.OnStack(f) }

func header(base asm.Register, name string, offset, size int) Place {
	return Field{Name: name, Offset: offset, Size: size}.In(base)
}

// loadNumber reads a big-endian field.
func (p parser) loadNumber(to asm.Register, from Place) {
	p.Load(to, from)
	p.Emit(asm.HostTo(asm.BE, to, from.size()))
}

// network gives 16 bits as a load finds them in a frame.
func network(n uint16) int32 { return int32(bits.ReverseBytes16(n)) }

func (p parser) need(base asm.Register, bytes int32) {
	p.Emit(asm.Mov.Reg(asm.R1, base), asm.Add.Imm(asm.R1, bytes),
		asm.JGT.Reg(asm.R1, FrameEnd, traffic.CutShort.String()))
}

// advance passes over some bytes, whose end need has left in R1.
func (p parser) advance(bytes int32) { p.Emit(asm.Mov.Reg(Frame, asm.R1), asm.Add.Imm(cursor, bytes)) }

func (p parser) ethernet() {
	const etherType = asm.R2
	p.Label(p.layer + "ethernet")
	p.Comment("Ethernet, with up to %d VLAN tags.", frame.MaxVLANs)
	for tags, bytes := 0, 14; tags <= frame.MaxVLANs; tags, bytes = tags+1, 4 {
		p.need(Frame, int32(bytes))
		p.Load(etherType, header(Frame, "ether type", bytes-2, 2))
		p.advance(int32(bytes))
		p.Emit(asm.JEq.Imm(etherType, network(0x0800), p.layer+"ipv4"),
			asm.JEq.Imm(etherType, network(0x86dd), p.layer+"ipv6"))
		if tags < frame.MaxVLANs {
			p.Unless(etherType, asm.JEq, network(0x8100), func() {
				p.Emit(asm.JNE.Imm(etherType, network(0x88a8), p.layer+"untagged"))
			})
		}
	}
	p.Label(p.layer + "untagged")
	if p.deep == nil {
		p.Goto(traffic.NotIP.String())
	} else {
		p.shims(etherType)
	}
}

func (p parser) ipv4() {
	p.Comment("IPv4.")
	p.beginIP("ipv4")
	p.need(Frame, 20)
	p.Load(headerLength, header(Frame, "version and header length", 0, 1))
	p.Emit(
		asm.JLT.Imm(headerLength, 0x45, traffic.Malformed.String()),
		asm.JGT.Imm(headerLength, 0x4f, traffic.Malformed.String()),
		asm.And.Imm(headerLength, 0xf), asm.LSh.Imm(headerLength, 2),
	)
	p.Load(asm.R1, header(Frame, "fragment offset", 6, 2))
	p.Emit(asm.JSet.Imm(asm.R1, network(0x1fff), traffic.LaterFragment.String()))
	p.loadNumber(ipLength, header(Frame, "total length", 2, 2))
	p.Unless(ipLength, asm.JNE, 0, p.lengthOfFrame)
	p.Copy(p.field(PacketTTL), header(Frame, "ttl", 8, 1), asm.R1)
	p.Load(protocol, header(Frame, "protocol", 9, 1))
	p.transport()

	p.Comment("The key has the lower end first. Nothing predicts which end sends next, so this takes no branch.")
	source, destination, fromHigh := asm.R2, asm.R3, asm.R4
	p.loadNumber(source, header(Frame, "source", 12, 4))
	p.loadNumber(destination, header(Frame, "destination", 16, 4))
	p.Emit(
		asm.LSh.Imm(source, 16), asm.Mov.Reg(asm.R1, ports), asm.RSh.Imm(asm.R1, 16), asm.Or.Reg(source, asm.R1),
		asm.LSh.Imm(destination, 16), asm.And.Imm(ports, 0xffff), asm.Or.Reg(destination, ports),
		asm.Mov.Reg(asm.R1, destination), asm.Sub.Reg(asm.R1, source),
		asm.Mov.Reg(fromHigh, asm.R1), asm.ArSh.Imm(fromHigh, 63),
		asm.And.Reg(asm.R1, fromHigh), asm.Add.Reg(source, asm.R1), asm.Sub.Reg(destination, asm.R1),
		asm.Neg.Imm(fromHigh, 0),
	)
	p.Store(p.field(PacketFromHigh), fromHigh)
	p.Emit(asm.LSh.Imm(protocol, protocolBit))
	for i, end := range []asm.Register{source, destination} {
		p.Emit(asm.Mov.Reg(asm.R1, end), asm.And.Imm(asm.R1, 0xffff))
		if end == source {
			p.Emit(asm.LSh.Imm(asm.R1, lowPortBit))
		}
		p.Emit(asm.Or.Reg(protocol, asm.R1), asm.RSh.Imm(end, 16))
		p.Set(p.field(KeyWords.At(2*i)), 0)
		p.Store(p.field(KeyWords.At(2*i+1)), end)
	}
	p.Store(p.field(KeyWords.At(4)), protocol)
}

// lengthOfFrame stands in for a length that offload has left to the NIC.
func (p parser) lengthOfFrame() {
	p.Load(ipLength, p.field(PacketBytes))
	p.Load(asm.R1, p.field(PacketIPOffset))
	p.Emit(asm.Sub.Reg(ipLength, asm.R1))
	p.saturateLength()
}

func (p parser) saturateLength() {
	p.Unless(ipLength, asm.JSLE, math.MaxUint16, func() { p.Emit(asm.Mov.Imm(ipLength, math.MaxUint16)) })
}

func (p parser) ipv6() {
	p.Comment("IPv6.")
	p.beginIP("ipv6")
	p.need(Frame, 40)
	p.Load(asm.R1, header(Frame, "version", 0, 1))
	p.Emit(asm.RSh.Imm(asm.R1, 4), asm.JNE.Imm(asm.R1, 6, traffic.Malformed.String()))
	p.loadNumber(ipLength, header(Frame, "payload length", 4, 2))
	p.Emit(asm.Add.Imm(ipLength, 40))
	p.saturateLength()
	p.Unless(ipLength, asm.JNE, 40, p.lengthOfFrame)
	p.Copy(p.field(PacketTTL), header(Frame, "hop limit", 7, 1), asm.R1)
	p.Load(protocol, header(Frame, "next header", 6, 1))
	p.Emit(asm.Mov.Imm(headerLength, 40))
	p.extensions()
	p.transport()
	p.ipv6Key()
	p.Goto("parsed")
}

func (p parser) extensions() {
	const hopByHop, routing, fragment, destinationOptions = 0, 43, 44, 60
	extension, offset := asm.R2, asm.R3
	p.Label(p.layer + "next_header")
	p.Comment("Extension headers, up to byte %d.", frame.MaxIPHeader)
	p.Emit(asm.JEq.Imm(protocol, int32(traffic.TCP), p.layer+"ipv6_transport"))
	for _, kind := range []int32{hopByHop, routing, fragment} {
		p.Emit(asm.JEq.Imm(protocol, kind, p.layer+"extension"))
	}
	p.Emit(asm.JNE.Imm(protocol, destinationOptions, p.layer+"ipv6_transport"))
	p.Label(p.layer + "extension")
	p.Emit(asm.Mov.Reg(extension, Frame), asm.Add.Reg(extension, headerLength))
	p.need(extension, 8)
	// One path for every kind keeps the verifier's work linear in the headers.
	p.Comment("r0 becomes all ones, unless this is a fragment header, which has an offset in place of a length.")
	p.Emit(asm.Xor.Imm(protocol, fragment), asm.Neg.Imm(protocol, 0), asm.ArSh.Imm(protocol, 63))
	p.Load(asm.R1, header(extension, "length", 1, 1))
	p.Emit(asm.And.Reg(asm.R1, protocol), asm.LSh.Imm(asm.R1, 3), asm.Add.Reg(headerLength, asm.R1),
		asm.Add.Imm(headerLength, 8))
	p.Load(offset, header(extension, "fragment offset", 2, 2))
	p.Emit(asm.Xor.Imm(protocol, -1), asm.And.Reg(offset, protocol))
	p.Load(protocol, header(extension, "next header", 0, 1))
	p.Emit(
		asm.JGT.Imm(headerLength, frame.MaxIPHeader, traffic.LongHeaders.String()),
		asm.Mov.Reg(asm.R1, Frame), asm.Add.Reg(asm.R1, headerLength),
		asm.JGT.Reg(asm.R1, FrameEnd, traffic.CutShort.String()),
		asm.JSet.Imm(offset, network(0xfff8), traffic.LaterFragment.String()),
	)
	p.Goto(p.layer + "next_header")
	p.Label(p.layer + "ipv6_transport")
}

func (p parser) ipv6Key() {
	source, destination := [2]asm.Register{asm.R2, asm.R3}, [2]asm.Register{asm.R4, asm.R5}
	reversed := FrameEnd // the ports, the other way round
	p.Comment("The key has the lower end first.")
	for i := range 2 {
		p.loadNumber(source[i], header(Frame, "source", 8+8*i, 8))
		p.loadNumber(destination[i], header(Frame, "destination", 24+8*i, 8))
	}
	p.Emit(
		asm.Mov.Reg(reversed, ports), asm.LSh.Imm32(reversed, 16), asm.Mov.Reg(asm.R1, ports),
		asm.RSh.Imm(asm.R1, 16), asm.Or.Reg(reversed, asm.R1),
		asm.Or.Imm(protocol, 1<<(ipv6Bit-protocolBit)), asm.LSh.Imm(protocol, protocolBit),
	)
	for i := range 2 {
		p.Emit(asm.JGT.Reg(source[i], destination[i], p.layer+"from_high"),
			asm.JLT.Reg(source[i], destination[i], p.layer+"from_low"))
	}
	p.Emit(asm.JGT.Reg(ports, reversed, p.layer+"from_high"))
	store := func(fromHigh int32, words ...asm.Register) {
		p.Emit(asm.Or.Reg(words[4], protocol))
		for i, word := range words {
			p.Store(p.field(KeyWords.At(i)), word)
		}
		p.Set(p.field(PacketFromHigh), fromHigh)
	}
	p.Label(p.layer + "from_low")
	store(0, source[0], source[1], destination[0], destination[1], ports)
	p.Goto("parsed")
	p.Label(p.layer + "from_high")
	store(1, destination[0], destination[1], source[0], source[1], reversed)
}

func (p parser) transport() {
	tcp, measure := p.NewLabel("tcp"), p.NewLabel("payload")
	other := traffic.NotTCPOrUDP.String()
	if p.deep != nil {
		other = p.layer + "other_protocol"
	}
	p.Comment("TCP or UDP.")
	p.Emit(
		asm.Mov.Reg(start, Frame), asm.Add.Reg(start, headerLength),
		asm.JEq.Imm(protocol, int32(traffic.TCP), tcp), asm.JNE.Imm(protocol, int32(traffic.UDP), other),
	)
	p.need(start, 4)
	if p.deep != nil {
		p.spotTunnel()
	}
	p.Emit(asm.Mov.Imm(size, 8))
	p.Set(p.field(PacketFlags), 0)
	p.Set(p.field(PacketUDP), 1)
	p.Goto(measure)
	p.Label(tcp)
	p.need(start, 14)
	p.Load(size, header(start, "data offset", 12, 1))
	p.Emit(asm.RSh.Imm(size, 4), asm.LSh.Imm(size, 2), asm.JLT.Imm(size, 20, traffic.Malformed.String()))
	p.Copy(p.field(PacketFlags), header(start, "flags", 13, 1), asm.R1)
	p.Set(p.field(PacketUDP), 0)
	p.Label(measure)
	p.Store(p.field(PacketLength), ipLength)
	p.Emit(asm.Sub.Reg(ipLength, headerLength), asm.Sub.Reg(ipLength, size),
		asm.JSLT.Imm(ipLength, 0, traffic.Malformed.String()))
	p.Store(p.field(PacketPayload), ipLength)
	p.Load(asm.R1, p.field(PacketIPOffset))
	p.Emit(asm.Add.Reg(asm.R1, headerLength))
	p.Store(p.field(PacketTransportOffset), asm.R1)
	p.loadNumber(ports, header(start, "ports", 0, 4))
}
