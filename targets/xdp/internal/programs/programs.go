package programs

import (
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

const (
	context   = asm.R6
	treatment = asm.R7 // once the packet is classified
)

// maxSegments is more than 64 KiB make at TCP's default segment size of 536.
const maxSegments = 256

// program is one way for packets to reach the classifier.
type program struct {
	*bpfcode.Function
	bpfcode.Context
}

func newProgram(name, section string, c bpfcode.Context, doc string) program {
	p := program{&bpfcode.Function{Name: name, Section: section, Doc: doc}, c}
	p.Comment("A struct packet lies at the top of the stack.")
	p.Emit(asm.Mov.Reg(context, asm.R1))
	p.Set(local(xdpabi.PacketRun), 0)
	p.Set(local(xdpabi.PacketProbe), 0)
	return p
}

func local(f bpfcode.Field) bpfcode.Place { return xdpabi.Packet.OnStack(f) }

// spare is a place on the stack below the packet, within 16 bytes.
func spare(name string, offset, size int) bpfcode.Place {
	return local(bpfcode.Field{Name: name, Offset: offset - 16, Size: size})
}

func (p program) findFrame() {
	p.Load(bpfcode.Frame, p.Data.In(context))
	p.Load(bpfcode.FrameEnd, p.End.In(context))
}

func (p program) classify() {
	p.Address(asm.R1, local(bpfcode.KeyWords))
	p.Emit(asm.Call.Label(classifierName))
}

func ingress() *bpfcode.Function {
	p := newProgram(xdpabi.IngressProgram, bpfcode.XDP, bpfcode.XDPContext,
		"Takes what an interface receives. On a host it passes that on to the stack; as a bump in\nthe wire it sends it out of the other port.")
	p.Emit(asm.FnXdpGetBuffLen.Call())
	p.Store(local(bpfcode.PacketBytes), asm.R0)
	p.findFrame()
	p.Parse(xdpabi.Packet)
	p.classify()
	p.treat(bpfcode.XDPDrop)
	p.forward()
	return p.Function
}

func (p program) forward() {
	control, port := asm.R3, asm.R2
	p.Comment("Without ports, this is a host.")
	p.Symbol(control, xdpabi.ControlVariable)
	p.Load(asm.R1, xdpabi.ControlInterfaces.At(0).In(control))
	p.Unless(asm.R1, asm.JNE, 0, func() { p.Return(bpfcode.XDPPass) })
	p.Comment("Leave by the treatment's port, or else by the route of the port of arrival.")
	p.Load(port, bpfcode.XDPIngress.In(context))
	p.Emit(asm.Xor.Reg(port, asm.R1))
	p.Nonzero(port)
	p.Emit(asm.LSh.Imm(port, 2), asm.Add.Reg(port, control))
	p.Load(port, xdpabi.ControlRoutes.In(port))
	p.Emit(asm.Mov.Reg(asm.R1, treatment), asm.And.Imm(asm.R1, xdpabi.TreatSteer))
	p.Unless(asm.R1, asm.JEq, 0, func() { p.Emit(asm.Mov.Reg(port, treatment), asm.RSh.Imm(port, xdpabi.TreatPortBit)) })
	p.Emit(asm.And.Imm(port, xdpabi.Ports-1), asm.LSh.Imm(port, 2), asm.Add.Reg(port, control))
	p.Load(asm.R1, xdpabi.ControlInterfaces.In(port))
	p.Emit(asm.Mov.Imm(asm.R2, 0), asm.FnRedirect.Call(), asm.Return())
}

func egress() *bpfcode.Function {
	p := newProgram(xdpabi.EgressProgram, bpfcode.TC, bpfcode.TCContext, "Takes what a host sends, which XDP does not see.")
	p.Copy(local(bpfcode.PacketBytes), bpfcode.SkbLength.In(context), asm.R1)
	p.parseBuffer()
	p.classifySegments()
	p.treat(bpfcode.TCDrop)
	p.Return(bpfcode.TCNext)
	return p.Function
}

func (p program) parseBuffer() {
	pulled := spare("pulled", 0, 8)
	p.Emit(asm.Mov.Imm(asm.R1, 0))
	p.Label("parse")
	p.Store(pulled, asm.R1)
	p.findFrame()
	p.Parse(xdpabi.Packet)
	p.Comment("Headers rarely lie beyond the buffer's linear part. Pulling them in copies, so it comes second.")
	p.Load(asm.R1, local(bpfcode.PacketSkip))
	p.Unless(asm.R1, asm.JNE, int32(traffic.CutShort), func() {
		p.Load(asm.R1, pulled)
		p.Unless(asm.R1, asm.JNE, 0, func() {
			p.Load(asm.R2, bpfcode.SkbLength.In(context))
			p.Unless(asm.R2, asm.JLE, frame.MaxHeaders, func() { p.Emit(asm.Mov.Imm(asm.R2, frame.MaxHeaders)) })
			p.Emit(asm.Mov.Reg(asm.R1, context), asm.FnSkbPullData.Call(), asm.Mov.Imm(asm.R1, 1))
			p.Goto("parse")
		})
	})
}

func (p program) classifySegments() {
	remaining, size, count := asm.R7, asm.R8, asm.R9
	p.Comment("A buffer that offload will cut into segments counts as those, since the model learnt from the wire.")
	p.Load(asm.R1, local(bpfcode.PacketSkip))
	p.Load(size, bpfcode.SkbSegmentSize.In(context))
	p.Emit(asm.JNE.Imm(asm.R1, 0, "whole"), asm.JEq.Imm(size, 0, "whole"), asm.Mov.Imm(count, 1))
	p.Load(remaining, local(bpfcode.PacketPayload))
	p.Label("segment")
	p.Emit(asm.JLE.Reg(remaining, size, "last_segment"))
	p.setPayload(size)
	p.classify()
	p.Emit(asm.Sub.Reg(remaining, size), asm.Add.Imm(count, 1), asm.JLT.Imm(count, maxSegments, "segment"))
	p.Label("last_segment")
	p.setPayload(remaining)
	p.Label("whole")
	p.classify()
}

func (p program) setPayload(payload asm.Register) {
	p.Load(asm.R1, local(bpfcode.PacketPayload))
	p.Emit(asm.Mov.Reg(asm.R2, payload), asm.Sub.Reg(asm.R2, asm.R1))
	for _, f := range []bpfcode.Field{bpfcode.PacketPayload, bpfcode.PacketLength, bpfcode.PacketBytes} {
		p.AddTo(local(f), asm.R2, asm.R1)
	}
}

// treat drops or marks the packet, as the classifier's result in R0 says.
func (p program) treat(drop int32) {
	p.Comment("What the operator asked for.")
	p.Emit(asm.Mov.Reg32(treatment, asm.R0), asm.And.Imm(asm.R0, xdpabi.TreatDrop|xdpabi.TreatMark))
	p.Unless(asm.R0, asm.JEq, 0, func() {
		p.Unless(asm.R0, asm.JEq, xdpabi.TreatMark, func() { p.Return(drop) })
		p.mark()
	})
}

// mark goes through helpers: a TC program that writes to packets directly has
// every shared buffer copied first, marked or not.
func (p program) mark() {
	first, checksum := spare("ip header", 0, 2), spare("ip checksum", 10, 2)
	transfer := func(helper asm.BuiltinFunc) {
		p.Load(asm.R2, local(bpfcode.PacketIPOffset))
		p.Address(asm.R3, first)
		p.Emit(asm.Mov.Reg(asm.R1, context), asm.Mov.Imm(asm.R4, 12), asm.Mov.Imm(asm.R5, 0), helper.Call())
	}
	word, dscp, sum := asm.R1, asm.R2, asm.R3
	transfer(p.LoadBytes)
	p.Load(word, first)
	p.Emit(asm.HostTo(asm.BE, word, asm.Half), asm.Mov.Reg(dscp, treatment), asm.And.Imm(dscp, xdpabi.TreatDSCP))
	p.Emit(asm.JLT.Imm(word, 0x6000, "mark_ipv4"), asm.And.Imm(word, 0xf03f), asm.LSh.Imm(dscp, 6), asm.Or.Reg(word, dscp))
	p.Goto("marked")
	p.Label("mark_ipv4")
	p.Comment("RFC 1624: take the old word out of the checksum and put the new one in.")
	p.Load(sum, checksum)
	p.Emit(
		asm.HostTo(asm.BE, sum, asm.Half), asm.Xor.Imm(sum, 0xffff), asm.Add.Imm(sum, 0xffff), asm.Sub.Reg(sum, word),
		asm.And.Imm(word, 0xff03), asm.LSh.Imm(dscp, 2), asm.Or.Reg(word, dscp), asm.Add.Reg(sum, word),
	)
	for range 2 {
		p.Emit(asm.Mov.Reg(asm.R0, sum), asm.RSh.Imm(asm.R0, 16), asm.And.Imm(sum, 0xffff), asm.Add.Reg(sum, asm.R0))
	}
	p.Emit(asm.Xor.Imm(sum, 0xffff), asm.HostTo(asm.BE, sum, asm.Half))
	p.Store(checksum, sum)
	p.Label("marked")
	p.Emit(asm.HostTo(asm.BE, word, asm.Half))
	p.Store(first, word)
	transfer(p.StoreBytes)
}

func probe() *bpfcode.Function {
	p := newProgram(xdpabi.ProbeProgram, bpfcode.XDP, bpfcode.XDPContext,
		"Takes a struct probe and a frame from BPF_PROG_TEST_RUN. It is never attached, so no packet\nfrom a wire can be a probe.")
	header := asm.R2
	findHeader := func() {
		p.findFrame()
		p.Emit(asm.Mov.Reg(header, bpfcode.Frame), asm.Add.Imm(bpfcode.Frame, int32(xdpabi.Probe.Size())), asm.JGT.Reg(bpfcode.Frame, bpfcode.FrameEnd, "done"))
	}
	findHeader()
	p.Copy(local(xdpabi.PacketNow), xdpabi.ProbeNow.In(header), asm.R1)
	p.Copy(local(xdpabi.PacketLive), xdpabi.ProbeLive.In(header), asm.R1)
	p.Copy(local(xdpabi.PacketRun), xdpabi.ProbeRun.In(header), asm.R1)
	p.Set(local(xdpabi.PacketProbe), 1)
	p.Parse(xdpabi.Packet)
	p.classify()
	p.Comment("The controller reads the rest of the answer from the slot.")
	findHeader()
	p.Copy(xdpabi.ProbeSlot.In(header), local(xdpabi.PacketSlot), asm.R1)
	p.Copy(xdpabi.ProbeSkip.In(header), local(bpfcode.PacketSkip), asm.R1)
	p.Label("done")
	p.Return(bpfcode.XDPDrop)
	return p.Function
}
