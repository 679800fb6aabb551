package programs

import (
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/infer"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

const (
	context = asm.R6
	action  = asm.R7 // once the packet is classified
)

// maxSegments is more than 64 KiB make at TCP's default segment size of 536.
const maxSegments = 256

// program is one way for packets to reach the classifier.
type program struct {
	*bpfcode.Function
	bpfcode.Context
	readsHead bool // the model reads payloads
}

func newProgram(name, section string, c bpfcode.Context, readsHead bool, doc string) program {
	p := program{&bpfcode.Function{Name: name, Section: section, Doc: doc}, c, readsHead}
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

func (p program) parse(offset int32) {
	p.ParseDeep(xdpabi.Packet, p.Context, offset)
	p.Load(asm.R1, local(bpfcode.PacketIPOffset))
	p.Load(asm.R2, local(bpfcode.PacketLength))
	p.Load(asm.R3, local(bpfcode.PacketPayload))
	p.Emit(asm.Add.Reg(asm.R1, asm.R2), asm.Sub.Reg(asm.R1, asm.R3))
	p.Store(local(xdpabi.PacketPayloadOffset), asm.R1)
}

// readHead copies the first bytes of the payload, as far as a buffer of some length has them.
func (p program) readHead(bufferLength bpfcode.Place) {
	offset, head, length := asm.R2, asm.R3, asm.R4
	done, byHelper := p.NewLabel("head_read"), p.NewLabel("head_apart")
	p.Comment("The first bytes of the payload.")
	p.Set(local(xdpabi.PacketHeadLength), 0)
	p.Load(length, local(bpfcode.PacketPayload))
	p.Load(offset, local(xdpabi.PacketPayloadOffset))
	p.Load(asm.R1, bufferLength)
	p.Emit(asm.Sub.Reg(asm.R1, offset))
	fits := p.NewLabel("past")
	p.Emit(asm.JSLE.Reg(length, asm.R1, fits), asm.Mov.Reg(length, asm.R1))
	p.Label(fits)
	p.Unless(length, asm.JSLE, traffic.HeadSize, func() { p.Emit(asm.Mov.Imm(length, traffic.HeadSize)) })
	p.Emit(asm.JSLT.Imm(length, 1, done))
	p.Store(local(xdpabi.PacketHeadLength), length)
	p.Emit(asm.JGT.Imm(offset, frame.MaxHeaders, byHelper))
	p.Load(head, p.Data.In(context))
	p.Load(asm.R5, p.End.In(context))
	p.Emit(asm.Add.Reg(head, offset), asm.Mov.Reg(asm.R1, head), asm.Add.Imm(asm.R1, traffic.HeadSize),
		asm.JGT.Reg(asm.R1, asm.R5, byHelper))
	for i := range xdpabi.PacketHead.Length {
		p.Copy(local(xdpabi.PacketHead.At(i)), bpfcode.Field{Name: "payload", Offset: 8 * i, Size: 8}.In(head), asm.R1)
	}
	p.Goto(done)
	p.Label(byHelper)
	p.Address(head, local(xdpabi.PacketHead))
	p.Emit(asm.Mov.Reg(asm.R1, context), p.LoadBytes.Call())
	p.Label(done)
}

// classify reads the payload only if the classifier asks for it, as it does for few packets.
func (p program) classify(bufferLength bpfcode.Place) {
	call := func() {
		p.Address(asm.R1, local(bpfcode.KeyWords))
		p.Emit(asm.Call.Label(classifierName))
	}
	if !p.readsHead {
		call()
		return
	}
	p.Set(local(xdpabi.PacketHeadLength), headUnread)
	call()
	p.Emit(asm.Mov.Reg32(asm.R0, asm.R0))
	p.Unless(asm.R0, asm.JNE, wantsHead, func() {
		p.readHead(bufferLength)
		call()
	})
}

func ingress(readsHead bool) *bpfcode.Function {
	p := newProgram(xdpabi.IngressProgram, bpfcode.XDP, bpfcode.XDPContext, readsHead,
		"Takes what an interface receives. On a host it passes that on to the stack; "+
			"as a bump in\nthe wire it sends it out of the other port.")
	p.Emit(asm.FnXdpGetBuffLen.Call())
	p.Store(local(bpfcode.PacketBytes), asm.R0)
	p.findFrame()
	p.parse(0)
	p.classify(local(bpfcode.PacketBytes))
	p.dropOrMark(bpfcode.XDPDrop)
	p.forward()
	return p.Function
}

func (p program) forward() {
	control, port := asm.R3, asm.R2
	p.Comment("Without ports, this is a host.")
	p.Symbol(control, xdpabi.ControlVariable)
	p.Load(asm.R1, xdpabi.ControlInterfaces.At(0).In(control))
	p.Unless(asm.R1, asm.JNE, 0, func() { p.Return(bpfcode.XDPPass) })
	p.Comment("Leave by the action's port, or else by the route of the port of arrival.")
	p.Load(port, bpfcode.XDPIngress.In(context))
	p.Emit(asm.Xor.Reg(port, asm.R1))
	p.Nonzero(port)
	p.Emit(asm.LSh.Imm(port, 2), asm.Add.Reg(port, control))
	p.Load(port, xdpabi.ControlRoutes.In(port))
	p.Emit(asm.Mov.Reg(asm.R1, action), asm.And.Imm(asm.R1, xdpabi.ActionSteer))
	p.Unless(asm.R1, asm.JEq, 0, func() { p.Emit(asm.Mov.Reg(port, action), asm.RSh.Imm(port, xdpabi.ActionPortBit)) })
	p.Emit(asm.And.Imm(port, xdpabi.Ports-1), asm.LSh.Imm(port, 2), asm.Add.Reg(port, control))
	p.Load(asm.R1, xdpabi.ControlInterfaces.In(port))
	p.Emit(asm.Mov.Imm(asm.R2, 0), asm.FnRedirect.Call(), asm.Return())
}

func egress(readsHead bool) *bpfcode.Function {
	p := newProgram(xdpabi.EgressProgram, bpfcode.TC, bpfcode.TCContext, readsHead,
		"Takes what a host sends, which XDP does not see.")
	p.Copy(local(bpfcode.PacketBytes), bpfcode.SkbLength.In(context), asm.R1)
	p.parseBuffer()
	p.classifySegments()
	p.dropOrMark(bpfcode.TCDrop)
	p.Return(bpfcode.TCNext)
	return p.Function
}

func (p program) parseBuffer() {
	pulled := spare("pulled", 0, 8)
	p.Emit(asm.Mov.Imm(asm.R1, 0))
	p.Label("parse")
	p.Store(pulled, asm.R1)
	p.findFrame()
	p.parse(0)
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
	p.classify(bpfcode.SkbLength.In(context))
	p.AddTo(local(xdpabi.PacketPayloadOffset), size, asm.R1)
	p.Emit(asm.Sub.Reg(remaining, size), asm.Add.Imm(count, 1), asm.JLT.Imm(count, maxSegments, "segment"))
	p.Label("last_segment")
	p.setPayload(remaining)
	p.Label("whole")
	p.classify(bpfcode.SkbLength.In(context))
}

func (p program) setPayload(payload asm.Register) {
	p.Load(asm.R1, local(bpfcode.PacketPayload))
	p.Emit(asm.Mov.Reg(asm.R2, payload), asm.Sub.Reg(asm.R2, asm.R1))
	for _, f := range []bpfcode.Field{bpfcode.PacketPayload, bpfcode.PacketLength, bpfcode.PacketBytes} {
		p.AddTo(local(f), asm.R2, asm.R1)
	}
}

// dropOrMark does to the packet what the classifier's result in R0 says.
func (p program) dropOrMark(drop int32) {
	p.Comment("What the operator asked for.")
	p.Emit(asm.Mov.Reg32(action, asm.R0), asm.And.Imm(asm.R0, xdpabi.ActionDrop|xdpabi.ActionMark))
	p.Unless(asm.R0, asm.JEq, 0, func() {
		p.Unless(asm.R0, asm.JEq, xdpabi.ActionMark, func() { p.Return(drop) })
		p.mark()
	})
}

// mark sets the DSCP of the outer header, which no checksum but its own covers,
// not even one that is left to offload. It goes through helpers: a TC program that writes to packets directly has
// every shared buffer copied first, marked or not.
func (p program) mark() {
	first, checksum := spare("ip header", 0, 2), spare("ip checksum", 10, 2)
	transfer := func(helper asm.BuiltinFunc) {
		p.Load(asm.R2, local(bpfcode.PacketOuterOffset))
		p.Address(asm.R3, first)
		p.Emit(asm.Mov.Reg(asm.R1, context), asm.Mov.Imm(asm.R4, 12), asm.Mov.Imm(asm.R5, 0), helper.Call())
	}
	word, dscp, sum := asm.R1, asm.R2, asm.R3
	transfer(p.LoadBytes)
	p.Load(word, first)
	p.Emit(asm.HostTo(asm.BE, word, asm.Half), asm.Mov.Reg(dscp, action), asm.And.Imm(dscp, xdpabi.ActionDSCP))
	p.Emit(asm.JLT.Imm(word, 0x6000, "mark_ipv4"), asm.And.Imm(word, 0xf03f),
		asm.LSh.Imm(dscp, 6), asm.Or.Reg(word, dscp))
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

func probe(readsHead bool, m *infer.Model) *bpfcode.Function {
	p := newProgram(xdpabi.ProbeProgram, bpfcode.XDP, bpfcode.XDPContext, readsHead,
		"Takes a struct probe and a frame from BPF_PROG_TEST_RUN. It is never attached, "+
			"so no packet\nfrom a wire can be a probe.")
	header := asm.R2
	findHeader := func() {
		p.findFrame()
		p.Emit(asm.Mov.Reg(header, bpfcode.Frame), asm.Add.Imm(bpfcode.Frame, int32(xdpabi.Probe.Size())),
			asm.JGT.Reg(bpfcode.Frame, bpfcode.FrameEnd, "done"))
	}
	p.Emit(asm.FnXdpGetBuffLen.Call())
	p.Store(local(bpfcode.PacketBytes), asm.R0)
	findHeader()
	p.Load(asm.R1, xdpabi.ProbeCommand.In(header))
	p.Unless(asm.R1, asm.JNE, int32(frame.Forget), func() { p.forget(header, m) })
	p.Copy(local(xdpabi.PacketNow), xdpabi.ProbeNow.In(header), asm.R1)
	p.Copy(local(xdpabi.PacketLive), xdpabi.ProbeLive.In(header), asm.R1)
	p.Copy(local(xdpabi.PacketRun), xdpabi.ProbeRun.In(header), asm.R1)
	p.Set(local(xdpabi.PacketProbe), 1)
	p.parse(int32(xdpabi.Probe.Size()))
	p.classify(local(bpfcode.PacketBytes))
	p.Comment("The controller reads the rest of the answer from the slot.")
	findHeader()
	p.Copy(xdpabi.ProbeSlot.In(header), local(xdpabi.PacketSlot), asm.R1)
	p.Copy(xdpabi.ProbeSkip.In(header), local(bpfcode.PacketSkip), asm.R1)
	p.Label("done")
	p.Return(bpfcode.XDPDrop)
	return p.Function
}

// forget ends the flow in a slot, under its bucket's lock, if it has the probe's class.
func (p program) forget(header asm.Register, m *infer.Model) {
	const bucket, way, class = asm.R7, asm.R8, asm.R9
	p.Comment("The controller forgets a flow of real traffic.")
	p.Load(way, xdpabi.ProbeSlot.In(header))
	p.Load(class, xdpabi.ProbeClass.In(header))
	p.Emit(asm.Mov.Reg(asm.R1, way), asm.RSh.Imm(asm.R1, wayBits))
	p.Store(local(xdpabi.PacketSlot), asm.R1)
	p.Lookup(xdpabi.FlowsMap, local(xdpabi.PacketSlot), "done")
	p.Emit(asm.Mov.Reg(bucket, asm.R0), asm.Mov.Reg(asm.R1, bucket), asm.FnSpinLock.Call())
	p.Emit(asm.And.Imm(way, traffic.Ways-1), asm.Mul.Imm(way, int32(m.Slot.Size())),
		asm.Add.Imm(way, int32(xdpabi.Bucket.Size())), asm.Add.Reg(way, bucket))
	p.Load(asm.R1, xdpabi.InFlow("class_id").In(way))
	p.Emit(asm.JNE.Reg(asm.R1, class, "kept"))
	p.Set(xdpabi.FlowKey.At(xdpabi.FlowKey.Length-1).In(way), 0) // no key has protocol 0
	p.Set(xdpabi.InFlow("fins").In(way), traffic.Closed)
	p.Label("kept")
	p.Emit(asm.Mov.Reg(asm.R1, bucket), asm.FnSpinUnlock.Call())
	p.Goto("done")
}
