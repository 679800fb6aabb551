package programs

import (
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/infer"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
)

// What the classifier's last part works with.
const (
	class = asm.R0
	news  = asm.R5 // not 0 if the verdict needs a digest
)

// ringNoWakeup is BPF_RB_NO_WAKEUP. Waking a reader costs an interrupt, so it polls.
const ringNoWakeup = 1

// judge takes the model's class as the flow's, or cuts the flow off.
func (c classifier) judge() {
	const packets = asm.R3
	c.Comment("Only after the last lookup does the header prove that every row came from the flow's own model.")
	c.Symbol(controlBase, xdpabi.ControlVariable)
	c.Load(asm.R1, slot("bank"))
	c.Comment("This adds zero, but no CPU can read the header before it has the class.")
	c.Emit(asm.Mov.Reg(asm.R2, class), asm.RSh.Imm(asm.R2, 16), asm.Add.Reg(asm.R1, asm.R2))
	c.Emit(asm.And.Imm(asm.R1, 1), asm.LSh.Imm(asm.R1, 3), asm.Add.Reg(asm.R1, controlBase))
	c.Load(asm.R1, half(xdpabi.ControlHeaders, 0).In(asm.R1))
	c.Load(asm.R2, slot("version"))
	c.Emit(asm.JNE.Reg(asm.R1, asm.R2, "cut_off"))

	c.Load(packets, slot("packets"))
	c.settle(packets)
	c.Comment("It is news if it is the first, or its class changed.")
	c.Emit(asm.And.Imm(class, frame.Classes-1), asm.Sub.Imm(packets, 2), asm.RSh.Imm(packets, 63))
	c.Load(news, slot("class_id"))
	c.Emit(asm.Xor.Reg(news, class), asm.Or.Reg(news, packets))
	c.Store(slot("class_id"), class)
	c.countersOfClass(asm.R1)
	c.Increment(xdpabi.CountVerdicts.In(asm.R1), asm.R2)
	c.Goto("sample")

	c.Label("cut_off")
	c.Comment("The bank is being rewritten. The flow keeps its previous verdict for good.")
	c.Set(slot("cut_off"), 1)
	c.Increment(cpu(xdpabi.Count(frame.FlowCutOff)), asm.R1)
	c.Load(class, slot("class_id"))
	c.Emit(asm.Mov.Imm(news, 1))
	c.Goto("finish")
}

// settle follows model.Settling.Take.
func (c classifier) settle(packets asm.Register) {
	const earliest = asm.R2
	c.Comment("A bare handshake settles nothing, and the window's last packet anything else.")
	c.Load(asm.R1, slot("position"))
	c.Emit(asm.JEq.Imm(asm.R1, 0, "judged"), asm.JEq.Imm(packets, c.window, "settles"))
	c.Load(earliest, packet(xdpabi.PacketLive))
	c.Emit(asm.RSh.Imm(earliest, xdpabi.SettleBit))
	if c.byMargin {
		c.Comment("Before that, a payload settles a verdict of which the model is sure.")
		c.Load(asm.R1, packet(bpfcode.PacketPayload))
		c.Emit(asm.JEq.Imm(asm.R1, 0, "judged"), asm.JLT.Imm(class, ir.Sure, "judged"))
	} else {
		c.Comment("This model has no settling margin, so only the policy can settle it sooner.")
		c.Emit(asm.JEq.Imm(earliest, 0, "judged"))
	}
	c.Emit(asm.JLT.Reg(packets, earliest, "judged"))
	c.Label("settles")
	c.Set(slot("settled"), 1)
	c.Label("judged")
}

func (c classifier) countersOfClass(r asm.Register) {
	c.Emit(asm.Mov.Reg(r, class), asm.LSh.Imm(r, 3), asm.Add.Reg(r, infer.CPU))
}

func (c classifier) countByClass() {
	c.Comment("Count the packet by its class.")
	c.countersOfClass(asm.R1)
	c.Increment(xdpabi.CountPackets.In(asm.R1), asm.R2)
	c.Load(asm.R3, packet(bpfcode.PacketBytes))
	c.AddTo(xdpabi.CountBytes.In(asm.R1), asm.R3, asm.R2)
}

// finish counts the packet, unlocks its slot and returns its action.
func (c classifier) finish() {
	const result = infer.CPU // once the counting is done
	c.Label("finish")
	c.countByClass()
	c.act()
	c.Nonzero(news)
	c.AddTo(cpu(xdpabi.Count(frame.DigestSent)), news, asm.R2)
	c.Load(result, packet(half(xdpabi.PacketAction, 0)))
	c.Load(asm.R1, control(xdpabi.ControlWatched))
	c.Emit(asm.And.Reg(news, asm.R1))
	c.Unless(news, asm.JNE, 0, func() {
		c.Label("quiet")
		c.unlock()
		c.Emit(asm.Mov.Reg(asm.R0, result), asm.Return())
	})
	c.sendDigest()
	c.Emit(asm.Mov.Reg(asm.R0, result), asm.Return())
}

func (c classifier) sendDigest() {
	c.Comment("Tell the watcher of real traffic. No helper may be called under the lock.")
	c.Load(asm.R1, packet(xdpabi.PacketProbe))
	c.Emit(asm.JNE.Imm(asm.R1, 0, "quiet"))
	for _, m := range frame.Verdict {
		c.Copy(packet(xdpabi.PacketVerdict[m.Name]), slot(m.Name), asm.R1)
	}
	c.unlock()
	c.Copy(packet(xdpabi.PacketLost), control(xdpabi.ControlLost), asm.R1)
	c.Set(packet(xdpabi.PacketNoNews), 0)
	c.output()
	c.Unless(asm.R0, asm.JEq, 0, func() {
		c.Emit(asm.Mov.Imm(asm.R1, 1),
			asm.AddAtomic.Mem(controlBase, asm.R1, asm.Word, int16(xdpabi.ControlLost.Offset)))
	})
}

// output puts the packet's struct in the ring, and leaves 0 in R0 if it had room.
func (c classifier) output() {
	if !c.wantsHead {
		c.Set(packet(xdpabi.PacketHeadLength), headUnread)
	}
	c.Symbol(asm.R1, xdpabi.DigestsMap)
	c.Emit(asm.Mov.Reg(asm.R2, packetBase), asm.Mov.Imm(asm.R3, int32(xdpabi.Packet.Size())))
	c.Emit(asm.Mov.Imm(asm.R4, ringNoWakeup), asm.FnRingbufOutput.Call())
}
