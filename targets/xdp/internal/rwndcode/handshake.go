package rwndcode

import (
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
)

const maxOptionBytes = 40

func (p program) readOptions() {
	at, end, rounds := asm.R7, asm.R8, asm.R9
	read := func(offset int32, to bpfcode.Field) {
		p.Emit(asm.Mov.Reg(asm.R2, at), asm.Add.Imm(asm.R2, offset))
		p.transfer(asm.FnXdpLoadBytes, to, int32(to.Size))
	}
	p.Comment("Find the MSS and the scale. A malformed list, or a signature, leaves the flow alone.")
	p.Set(local(segment), rwnd.DefaultSegment)
	p.Set(local(scale), 0)
	p.Set(local(scales), 0)
	p.Load(at, local(bpfcode.PacketTransportOffset))
	p.Load(end, local(tcpOffset.At(0)))
	p.Emit(asm.RSh.Imm(end, 4), asm.LSh.Imm(end, 2), asm.Add.Reg(end, at),
		asm.Add.Imm(at, tcpHeader), asm.Mov.Imm(rounds, maxOptionBytes))

	p.Label("option")
	p.Emit(asm.JEq.Imm(rounds, 0, "options_read"), asm.Sub.Imm(rounds, 1), asm.JGE.Reg(at, end, "options_read"))
	read(0, kind)
	p.Load(asm.R1, local(kind))
	p.Emit(asm.JEq.Imm(asm.R1, rwnd.OptionEnd, "options_read"),
		asm.JEq.Imm(asm.R1, rwnd.OptionMD5, "forget"), asm.JEq.Imm(asm.R1, rwnd.OptionAuthentication, "forget"))
	p.Emit(asm.Add.Imm(at, 1), asm.JEq.Imm(asm.R1, rwnd.OptionNOP, "option"), asm.JGE.Reg(at, end, "forget"))
	read(0, length)
	p.Load(asm.R2, local(length))
	p.Emit(asm.JLT.Imm(asm.R2, 2, "forget"), asm.Add.Reg(at, asm.R2), asm.Sub.Imm(at, 1),
		asm.JGT.Reg(at, end, "forget"))
	p.Load(asm.R1, local(kind))
	p.Emit(asm.LSh.Imm(asm.R1, 8), asm.Or.Reg(asm.R1, asm.R2),
		asm.JEq.Imm(asm.R1, rwnd.OptionMSS<<8|4, "mss"), asm.JNE.Imm(asm.R1, rwnd.OptionScale<<8|3, "option"))
	read(-1, scale)
	p.Set(local(scales), 1)
	p.Goto("option")
	p.Label("mss")
	read(-2, option)
	p.number(asm.R1, option)
	p.Store(local(segment), asm.R1)
	p.Goto("option")
	p.Label("options_read")
}

func (p program) agreeOpposite() {
	p.Comment("A SYN-ACK settles the scale of the end that sent the SYN, and shows where its window begins.")
	p.jumpUnlessFlag(rwnd.ACK, "opposite_agreed")
	p.turnKey(1)
	p.Lookup(FlowsMap, key, "opposite_agreed")
	p.Load(asm.R1, FlowAgreed.In(asm.R0))
	p.Emit(asm.JNE.Imm(asm.R1, 0, "opposite_agreed"))
	p.Load(asm.R1, local(scales))
	p.Unless(asm.R1, asm.JNE, 0, func() { p.Set(FlowScale.In(asm.R0), 0) })
	p.number(asm.R2, sequence)
	p.Emit(asm.Add.Imm(asm.R2, 1))
	p.Store(FlowAcked.In(asm.R0), asm.R2)
	p.Load(asm.R1, FlowOffered.In(asm.R0))
	p.Emit(asm.Add.Reg(asm.R2, asm.R1))
	p.Store(FlowEdge.In(asm.R0), asm.R2)
	p.Set(FlowAgreed.In(asm.R0), 1)
	p.Label("opposite_agreed")
	p.turnKey(0)
}

func (p program) beginFlow() {
	p.Comment("A repeated SYN offers what the first did.")
	p.Lookup(FlowsMap, key, "begin")
	p.number(asm.R2, sequence)
	p.Load(asm.R1, FlowFirst.In(asm.R0))
	p.Load(newWindow, FlowOffered.In(asm.R0))
	p.Emit(asm.JEq.Reg(asm.R1, asm.R2, "rewrite"))

	p.Label("begin")
	for i := range blank.Length {
		p.Set(local(blank.At(i)), 0)
	}
	p.Address(asm.R2, key)
	p.Address(asm.R3, local(blank))
	p.Symbol(asm.R1, FlowsMap)
	p.Emit(asm.Mov.Imm(asm.R4, 0), asm.FnMapUpdateElem.Call())
	p.Lookup(FlowsMap, key, "pass")
	p.Emit(asm.Mov.Reg(flow, asm.R0))
	p.Copy(FlowPort.In(flow), local(inPort), asm.R1)
	p.number(asm.R1, sequence)
	p.Store(FlowFirst.In(flow), asm.R1)
	p.number(asm.R1, ack)
	p.Store(FlowAcked.In(flow), asm.R1)
	p.Store(FlowEdge.In(flow), asm.R1)
	p.Load(asm.R1, local(segment))
	p.Unless(asm.R1, asm.JNE, 0, func() { p.Emit(asm.Mov.Imm(asm.R1, 1)) })
	p.Store(FlowSegment.In(flow), asm.R1)
	p.Load(asm.R1, local(scale))
	p.Unless(asm.R1, asm.JLE, rwnd.MaxScale, func() { p.Emit(asm.Mov.Imm(asm.R1, rwnd.MaxScale)) })
	p.Store(FlowScale.In(flow), asm.R1)
	p.Set(local(shift), 0)
	p.Set(local(active), 1)
	p.jumpUnlessFlag(rwnd.ACK, "count")
	p.Set(FlowAgreed.In(flow), 1)
}
