package bpfcode

import (
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/traffic"
)

// relocate points Frame at the cursor, and makes the verifier forget how it got
// there. Otherwise it would walk the rest of the parser once for each offset.
func (p parser) relocate() {
	p.Comment("This adds zero, which the verifier does not know.")
	p.Load(asm.R1, p.deep.Unknown.In(asm.R6))
	p.Load(Frame, p.deep.Unknown.In(asm.R6))
	p.Emit(asm.Xor.Reg(asm.R1, Frame), asm.Add.Reg(cursor, asm.R1), asm.And.Imm(cursor, 0x3ff))
	p.Load(Frame, p.deep.Data.In(asm.R6))
	p.Emit(asm.Add.Reg(Frame, cursor))
}

// shims passes over MPLS labels or a PPPoE header.
func (p parser) shims(etherType asm.Register) {
	notIP, bottom := traffic.NotIP.String(), p.layer+"bottom_of_stack"
	p.Unless(etherType, asm.JNE, network(0x8864), func() {
		p.Comment("PPPoE.")
		p.need(Frame, 8)
		p.Load(etherType, header(Frame, "ppp protocol", 6, 2))
		p.advance(8)
		p.relocate()
		p.Emit(asm.JEq.Imm(etherType, network(0x0021), p.layer+"ipv4"),
			asm.JEq.Imm(etherType, network(0x0057), p.layer+"ipv6"))
		p.Goto(notIP)
	})
	p.Comment("Up to %d MPLS labels.", frame.MaxLabels)
	p.Unless(etherType, asm.JEq, network(0x8847), func() { p.Emit(asm.JNE.Imm(etherType, network(0x8848), notIP)) })
	for range frame.MaxLabels {
		p.need(Frame, 4)
		p.Load(etherType, header(Frame, "bottom of stack", 2, 1))
		p.advance(4)
		p.Emit(asm.JSet.Imm(etherType, 1, bottom))
	}
	p.Goto(notIP)
	p.Label(bottom)
	p.relocate()
	p.byVersion(p.layer, notIP)
}

func (p parser) byVersion(layer, neither string) {
	p.need(Frame, 1)
	p.Load(asm.R1, header(Frame, "version", 0, 1))
	p.Emit(asm.RSh.Imm(asm.R1, 4), asm.JEq.Imm(asm.R1, 4, layer+"ipv4"), asm.JEq.Imm(asm.R1, 6, layer+"ipv6"))
	p.Goto(neither)
}

// spotTunnel leaves a UDP packet for the code of its tunnel, if both the port and the header say that it is one.
func (p parser) spotTunnel() {
	const port, first = size, cursor
	plain, known, geneve, gtp := p.NewLabel("udp"), p.NewLabel("tunnel_port"), p.NewLabel("geneve"), p.NewLabel("gtp")
	leave := func(mask, want uint16, to string) {
		if p.layer == inner {
			to = traffic.Tunnel.String()
		}
		p.Emit(asm.And.Imm(first, network(mask)), asm.JEq.Imm(first, network(want), to))
	}
	p.Load(port, header(start, "destination port", 2, 2))
	for _, number := range []uint16{traffic.PortVXLAN, traffic.PortLinuxVXLAN, traffic.PortGeneve} {
		p.Emit(asm.JEq.Imm(port, network(number), known))
	}
	p.Emit(asm.JNE.Imm(port, network(traffic.PortGTP), plain))
	p.Label(known)
	p.need(start, 16)
	p.Load(first, header(start, "tunnel flags", 8, 2))
	p.Load(asm.R1, header(start, "reserved", 15, 1))
	p.Emit(
		asm.JEq.Imm(port, network(traffic.PortGTP), gtp), asm.JNE.Imm(asm.R1, 0, plain),
		asm.JEq.Imm(port, network(traffic.PortGeneve), geneve),
	)
	leave(0x7f00, 0x0800, "vxlan")
	p.Goto(plain)
	p.Label(geneve)
	leave(0xc03f, 0, "geneve")
	p.Goto(plain)
	p.Label(gtp)
	leave(0xf8ff, 0x30ff, "gtp")
	p.Label(plain)
}

// What the code of tunnels works with, beside start and size.
const (
	lastWord = asm.R0
	carried  = ipLength // an EtherType
)

// take makes sure that the tunnel's header is there up to its size, and reads its last word.
func (p parser) take() {
	p.Emit(asm.JGT.Imm(size, frame.MaxTunnelHeader, traffic.Tunnel.String()))
	p.Emit(asm.Mov.Reg(asm.R1, size), asm.Sub.Imm(asm.R1, 4), asm.Mov.Reg(cursor, start), asm.Add.Reg(cursor, asm.R1))
	p.need(cursor, 4)
	p.loadNumber(lastWord, header(cursor, "word", 0, 4))
}

// grow adds to the size so many bytes for each unit of a field of the last word.
func (p parser) grow(low, mask, shift int32) {
	p.Emit(asm.Mov.Reg(asm.R1, lastWord), asm.RSh.Imm(asm.R1, low), asm.And.Imm(asm.R1, mask),
		asm.LSh.Imm(asm.R1, shift), asm.Add.Reg(size, asm.R1))
}

// tunnel does as traffic's own code for tunnels, and ends at the inner layer.
func (p parser) tunnel() {
	const bridged, ipv4, ipv6 = 0x6558, 0x0800, 0x86dd
	closed := traffic.Tunnel.String()
	p.Label(inner + "other_protocol")
	for _, carrier := range []traffic.Protocol{traffic.ProtocolIPv4, traffic.ProtocolIPv6, traffic.ProtocolGRE} {
		p.Emit(asm.JEq.Imm(protocol, int32(carrier), closed))
	}
	p.Goto(traffic.NotTCPOrUDP.String())

	p.Label("other_protocol")
	p.Comment("IP in IP.")
	p.Emit(
		asm.Mov.Imm(size, 0), asm.Mov.Imm(carried, ipv4), asm.JEq.Imm(protocol, int32(traffic.ProtocolIPv4), "carried"),
		asm.Mov.Imm(carried, ipv6), asm.JEq.Imm(protocol, int32(traffic.ProtocolIPv6), "carried"),
		asm.JNE.Imm(protocol, int32(traffic.ProtocolGRE), traffic.NotTCPOrUDP.String()),
	)
	p.gre(bridged)
	p.gtp()

	p.Label("geneve")
	p.loadNumber(lastWord, header(start, "geneve", 8, 4))
	p.Emit(asm.Mov.Imm(size, 16), asm.Mov.Reg(carried, lastWord), asm.And.Imm(carried, 0xffff))
	p.grow(24, 0x3f, 2)
	p.Goto("whole_header")
	p.Label("vxlan")
	p.Emit(asm.Mov.Imm(size, 16), asm.Mov.Imm(carried, bridged))
	p.Label("whole_header")
	p.take()
	p.Label("carried")
	p.enter()
	p.Emit(asm.JEq.Imm(carried, ipv4, inner+"ipv4"), asm.JEq.Imm(carried, ipv6, inner+"ipv6"),
		asm.JNE.Imm(carried, bridged, closed))
}

// enter moves to the end of the tunnel's header.
func (p parser) enter() {
	p.Load(cursor, p.field(PacketIPOffset))
	p.Emit(asm.Add.Reg(cursor, headerLength), asm.Add.Reg(cursor, size))
	p.relocate()
}

func (p parser) gre(bridged int32) {
	p.Comment("GRE has a word each for its checksum, key and sequence number.")
	p.Emit(asm.Mov.Imm(size, 4))
	p.take()
	p.Emit(asm.JSet.Imm(lastWord, 0x40070000, traffic.Tunnel.String()),
		asm.Mov.Reg(carried, lastWord), asm.And.Imm(carried, 0xffff))
	for _, flag := range []int32{31, 29, 28} {
		p.grow(flag, 1, 2)
	}
	p.Emit(asm.JEq.Imm(carried, 0x22eb, "erspan_3"), asm.JNE.Imm(carried, 0x88be, "whole_header"))
	p.Comment("ERSPAN of type I has neither a sequence number nor a header.")
	p.grow(28, 1, 3)
	p.Goto("erspan")
	p.Label("erspan_3")
	p.Emit(asm.Add.Imm(size, 12))
	p.take()
	p.grow(0, 1, 3)
	p.Label("erspan")
	p.Emit(asm.Mov.Imm(carried, bridged))
	p.Goto("whole_header")
}

func (p parser) gtp() {
	const flags = carried
	p.Label("gtp")
	p.Comment("GTP-U. An extension begins with its length in words, and ends with the type of the next.")
	p.Load(flags, header(start, "gtp flags", 8, 1))
	p.Emit(asm.Mov.Imm(size, 16), asm.And.Imm(flags, 7), asm.JEq.Imm(flags, 0, "gtp_done"), asm.Mov.Imm(size, 20))
	p.Label("gtp_next")
	p.take()
	p.Emit(asm.JLT.Imm(flags, 4, "gtp_done"), asm.And.Imm(lastWord, 0xff),
		asm.JEq.Imm(lastWord, 0, "gtp_done"), asm.Add.Imm(size, 4))
	p.take()
	p.Emit(asm.RSh.Imm(lastWord, 24), asm.JLT.Imm(lastWord, 1, traffic.Tunnel.String()), asm.Sub.Imm(lastWord, 1))
	p.grow(0, 0xff, 2)
	p.Goto("gtp_next")
	p.Label("gtp_done")
	p.enter()
	p.byVersion(inner, traffic.Tunnel.String())
}
