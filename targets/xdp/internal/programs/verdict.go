package programs

import (
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/infer"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
)

// What the classifier's last part works with.
const (
	class = asm.R0
	news  = asm.R5 // 1 if the verdict is to be announced
)

// ringNoWakeup is BPF_RB_NO_WAKEUP. Waking a reader costs an interrupt, so it polls.
const ringNoWakeup = 1

// judge takes the model's class as the flow's, or cuts the flow off.
func (c classifier) judge() {
	packets, settled := asm.R3, asm.R2
	c.Comment("Only after the last lookup does the header prove that every row came from the flow's own model.")
	c.Symbol(controlBase, xdpabi.ControlVariable)
	c.Load(asm.R1, slot("bank"))
	c.Comment("This adds zero, but no CPU can read the header before it has the class.")
	c.Emit(asm.Mov.Reg(asm.R2, class), asm.RSh.Imm(asm.R2, 8), asm.Add.Reg(asm.R1, asm.R2))
	c.Emit(asm.And.Imm(asm.R1, 1), asm.LSh.Imm(asm.R1, 3), asm.Add.Reg(asm.R1, controlBase))
	c.Load(asm.R1, half(xdpabi.ControlHeaders, 0).In(asm.R1))
	c.Load(asm.R2, slot("version"))
	c.Emit(asm.JNE.Reg(asm.R1, asm.R2, "cut_off"))

	c.Comment("A verdict settles at the policy's packet, or at the window's last.")
	c.Load(packets, slot("packets"))
	c.Load(settled, control(half(xdpabi.ControlPolicy, 0)))
	c.Emit(
		asm.Sub.Reg(settled, packets), asm.Sub.Imm(settled, 1),
		asm.Mov.Imm(asm.R1, c.window-1), asm.Sub.Reg(asm.R1, packets), asm.Or.Reg(settled, asm.R1), asm.RSh.Imm(settled, 63),
	)
	c.Comment("It is news if it is the first, or its class changed, or it settled.")
	c.Emit(asm.And.Imm(class, frame.Classes-1), asm.Sub.Imm(packets, 2), asm.RSh.Imm(packets, 63))
	c.Load(news, slot("class_id"))
	c.Load(asm.R1, slot("settled"))
	c.Emit(asm.Xor.Reg(news, class), asm.Xor.Reg(asm.R1, settled), asm.Or.Reg(news, asm.R1), asm.Or.Reg(news, packets))
	c.Nonzero(news)
	c.Store(slot("class_id"), class)
	c.Store(slot("settled"), settled)
	c.countersOfClass(asm.R1)
	c.Increment(xdpabi.CountVerdicts.In(asm.R1), asm.R2)
	c.Goto("finish")

	c.Label("cut_off")
	c.Comment("The bank is being rewritten. The flow keeps its previous verdict for good.")
	c.Set(slot("cut_off"), 1)
	c.Increment(cpu(xdpabi.Count(frame.FlowCutOff)), asm.R1)
	c.Load(class, slot("class_id"))
	c.Emit(asm.Mov.Imm(news, 1))
	c.Goto("finish")
}

func (c classifier) countersOfClass(r asm.Register) {
	c.Emit(asm.Mov.Reg(r, class), asm.LSh.Imm(r, 3), asm.Add.Reg(r, infer.CPU))
}

// finish counts the packet, unlocks its slot and returns its treatment.
func (c classifier) finish() {
	const result = infer.CPU // once the counting is done
	c.Label("finish")
	c.Comment("Count the packet by its class.")
	c.countersOfClass(asm.R1)
	c.Increment(xdpabi.CountPackets.In(asm.R1), asm.R2)
	c.Load(asm.R3, packet(bpfcode.PacketBytes))
	c.AddTo(xdpabi.CountBytes.In(asm.R1), asm.R3, asm.R2)
	c.AddTo(cpu(xdpabi.Count(frame.DigestSent)), news, asm.R2)

	c.Comment("A treatment waits until the verdict is settled, and for the policy's leave if the SYN was missed.")
	c.Emit(asm.LSh.Imm(class, 2), asm.Add.Reg(class, controlBase))
	c.Load(result, xdpabi.ControlTreatments.In(class))
	c.Load(asm.R1, slot("midstream"))
	c.Load(asm.R2, control(half(xdpabi.ControlPolicy, 1)))
	c.Load(asm.R3, slot("settled"))
	c.Emit(asm.Xor.Imm(asm.R1, 1), asm.Or.Reg(asm.R1, asm.R2), asm.And.Reg(asm.R1, asm.R3), asm.Neg.Imm(asm.R1, 0), asm.And.Reg(result, asm.R1))

	c.Load(asm.R1, control(xdpabi.ControlWatched))
	c.Emit(asm.And.Reg(news, asm.R1))
	c.Unless(news, asm.JNE, 0, func() {
		c.Label("quiet")
		c.unlock()
		c.Emit(asm.Mov.Reg(asm.R0, result), asm.Return())
	})
	c.announce()
	c.Emit(asm.Mov.Reg(asm.R0, result), asm.Return())
}

func (c classifier) announce() {
	c.Comment("Tell the watcher of real traffic. No helper may be called under the lock.")
	c.Load(asm.R1, packet(xdpabi.PacketProbe))
	c.Emit(asm.JNE.Imm(asm.R1, 0, "quiet"))
	for _, m := range frame.Verdict {
		c.Copy(packet(xdpabi.PacketVerdict[m.Name]), slot(m.Name), asm.R1)
	}
	c.unlock()
	c.Copy(packet(xdpabi.PacketLost), control(xdpabi.ControlLost), asm.R1)
	c.Symbol(asm.R1, xdpabi.AnnouncementsMap)
	c.Emit(asm.Mov.Reg(asm.R2, packetBase), asm.Mov.Imm(asm.R3, int32(xdpabi.Packet.Size())), asm.Mov.Imm(asm.R4, ringNoWakeup), asm.FnRingbufOutput.Call())
	c.Unless(asm.R0, asm.JEq, 0, func() {
		c.Emit(asm.Mov.Imm(asm.R1, 1), asm.AddAtomic.Mem(controlBase, asm.R1, asm.Word, int16(xdpabi.ControlLost.Offset)))
	})
}
