package programs

import (
	"slices"

	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/infer"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
)

const outcome = asm.R4

// act follows device.Config.Outcome, and leaves what is to be done in the packet's treatment.
func (c classifier) act() {
	const rule = asm.R3
	untouched := func(o frame.Outcome, test asm.Instruction) { c.Emit(asm.Mov.Imm(outcome, int32(o)), test) }
	c.Comment("Only a settled verdict acts, and never on a probe.")
	c.Load(asm.R1, slot("settled"))
	c.Load(asm.R2, packet(xdpabi.PacketProbe))
	untouched(frame.Provisional, asm.JLE.Reg(asm.R1, asm.R2, "untouched"))
	c.ofClass(asm.R1)
	c.Load(rule, xdpabi.ControlTreatments.In(asm.R1))
	untouched(frame.NoRule, asm.JEq.Imm(rule, 0, "untouched"))
	c.Store(packet(xdpabi.PacketTreatment), rule)
	c.Load(asm.R1, slot("midstream"))
	c.policyFlag(asm.R2, xdpabi.MidstreamBit)
	untouched(frame.Midstream, asm.JGT.Reg(asm.R1, asm.R2, "untouched"))
	c.findExemption()

	c.Load(rule, packet(xdpabi.PacketTreatment))
	c.Emit(asm.Mov.Imm(outcome, int32(frame.Dropped)), asm.JSet.Imm(rule, xdpabi.TreatDrop, "count_actions"))
	c.Emit(asm.Mov.Reg(asm.R1, rule), asm.And.Imm(asm.R1, xdpabi.TreatLimit))
	c.Unless(asm.R1, asm.JEq, 0, c.limitRate)
	c.Emit(asm.Mov.Imm(outcome, int32(frame.Applied)))
	c.Label("count_actions")
	c.countActions()
	c.policyFlag(asm.R2, xdpabi.ObserveBit)
	c.Emit(asm.JEq.Imm(asm.R2, 0, "acted"), asm.Mov.Imm(outcome, int32(frame.Observed)))
	c.Label("untouched")
	c.Set(packet(xdpabi.PacketTreatment), 0)
	c.Label("acted")
	c.Comment("Another outcome is news too.")
	c.Load(asm.R1, slot("outcome"))
	c.Store(slot("outcome"), outcome)
	c.Emit(asm.Xor.Reg(asm.R1, outcome), asm.Or.Reg(news, asm.R1))
}

// ofClass points a register at the class's element of the control's arrays of 32 bits.
func (c classifier) ofClass(r asm.Register) {
	c.Load(r, slot("class_id"))
	c.Emit(asm.LSh.Imm(r, 2), asm.Add.Reg(r, controlBase))
}

func (c classifier) policyFlag(r asm.Register, bit int32) {
	c.Load(r, control(xdpabi.ControlPolicy))
	c.Emit(asm.RSh.Imm(r, bit), asm.And.Imm(r, 1))
}

// findExemption leaves for "untouched" if a pattern selects the flow.
func (c classifier) findExemption() {
	const differences, pattern, index = asm.R0, asm.R3, outcome
	c.Comment("Flows that no action touches.")
	c.Address(pattern, control(xdpabi.ControlExemptions))
	c.Emit(asm.Mov.Imm(index, 0))
	c.Goto("exemptions_left")
	c.Label("exemption")
	c.Load(differences, xdpabi.ExemptionInUse.In(pattern))
	c.Emit(asm.Xor.Imm(differences, 1))
	for i := range bpfcode.KeyWords.Length {
		c.Load(asm.R1, packet(bpfcode.KeyWords.At(i)))
		c.Load(asm.R2, xdpabi.ExemptionMask.At(i).In(pattern))
		c.Emit(asm.And.Reg(asm.R1, asm.R2))
		c.Load(asm.R2, xdpabi.ExemptionValue.At(i).In(pattern))
		c.Emit(asm.Xor.Reg(asm.R1, asm.R2), asm.Or.Reg(differences, asm.R1))
	}
	c.Unless(differences, asm.JNE, 0, func() {
		c.Emit(asm.Mov.Imm(outcome, int32(frame.Exempt)))
		c.Goto("untouched")
	})
	c.Emit(asm.Add.Imm(pattern, int32(xdpabi.Exemption.Size())), asm.Add.Imm(index, 1), asm.JEq.Imm(index, frame.Exemptions, "not_exempt"))
	c.Label("exemptions_left")
	c.Load(asm.R1, control(xdpabi.ControlExemptionsEnd))
	c.Emit(asm.JLT.Reg(index, asm.R1, "exemption"))
	c.Label("not_exempt")
}

// limitRate lets a class pass its limit of bytes in each period. What its last
// packet has taken beyond that counts against the next.
func (c classifier) limitRate() {
	const base, used, period, limit = asm.R0, asm.R2, asm.R3, asm.R4
	c.Comment("The class has a rate limit, which all CPUs share.")
	c.ofClass(base)
	c.Load(limit, xdpabi.ControlLimits.In(base))
	c.Load(used, xdpabi.ControlUsed.In(base))
	c.Load(period, packet(xdpabi.PacketNow))
	c.Emit(asm.Div.Imm(period, 1000<<frame.PeriodBits))
	c.Load(asm.R1, xdpabi.ControlPeriods.In(base))
	c.Emit(asm.Sub.Reg32(asm.R1, period))
	c.Unless(asm.R1, asm.JLE, 1, func() { // another CPU may be a period ahead
		c.Store(xdpabi.ControlPeriods.In(base), period)
		c.Emit(asm.JNE.Imm32(asm.R1, -1, "afresh"), asm.Sub.Reg(used, limit), asm.JSGT.Imm(used, 0, "carried_over"))
		c.Label("afresh")
		c.Emit(asm.Mov.Imm(used, 0))
		c.Label("carried_over")
		c.Store(xdpabi.ControlUsed.In(base), used)
	})
	c.Emit(asm.JLT.Reg(used, limit, "within_limit"))
	c.Set(packet(xdpabi.PacketTreatment), xdpabi.TreatDrop)
	c.Goto("limited")
	c.Label("within_limit")
	c.Load(asm.R1, packet(bpfcode.PacketLength))
	c.Emit(asm.AddAtomic.Mem(base, asm.R1, asm.Word, int16(xdpabi.ControlUsed.Offset)))
	c.Label("limited")
}

func (c classifier) countActions() {
	const counters, rule = asm.R0, asm.R3
	c.Comment("Count what is done, or in the upper half what would be.")
	c.policyFlag(counters, xdpabi.ObserveBit)
	c.Load(asm.R1, slot("class_id"))
	c.Emit(asm.LSh.Imm(counters, 8), asm.Or.Reg(counters, asm.R1), asm.LSh.Imm(counters, 3), asm.Add.Reg(counters, infer.CPU))
	c.Load(rule, packet(xdpabi.PacketTreatment))
	for _, action := range []struct {
		name string
		bit  int32
	}{{"marked", xdpabi.TreatMark}, {"steered", xdpabi.TreatSteer}, {"dropped", xdpabi.TreatDrop}} {
		c.Emit(asm.Mov.Reg(asm.R1, rule), asm.And.Imm(asm.R1, action.bit))
		c.Nonzero(asm.R1)
		c.AddTo(xdpabi.CountActions[slices.Index(frame.Actions, action.name)].In(counters), asm.R1, asm.R2)
	}
}
