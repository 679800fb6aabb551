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

// act follows device.Config.Outcome, and leaves what is to be done in the packet's action.
func (c classifier) act() {
	const rule = asm.R3
	untouched := func(o frame.Outcome, test asm.Instruction) { c.Emit(asm.Mov.Imm(outcome, int32(o)), test) }
	c.Comment("Only a settled verdict acts, and never on a probe.")
	c.Load(asm.R1, slot("settled"))
	c.Load(asm.R2, packet(xdpabi.PacketProbe))
	untouched(frame.Provisional, asm.JLE.Reg(asm.R1, asm.R2, "untouched"))
	c.findRule(rule)
	c.Store(packet(xdpabi.PacketAction), rule)
	c.Load(asm.R1, slot("midstream"))
	c.liveFlag(asm.R2, xdpabi.MidstreamBit)
	untouched(frame.Midstream, asm.JGT.Reg(asm.R1, asm.R2, "untouched"))
	c.findExemption()

	c.Load(rule, packet(xdpabi.PacketAction))
	c.Emit(asm.Mov.Imm(outcome, int32(frame.Dropped)), asm.JSet.Imm(rule, xdpabi.ActionDrop, "count_actions"))
	c.Emit(asm.Mov.Reg(asm.R1, rule), asm.RSh.Imm(asm.R1, xdpabi.UpperBit))
	c.Unless(asm.R1, asm.JEq, 0, c.limitRate)
	c.Emit(asm.Mov.Imm(outcome, int32(frame.Applied)))
	c.Label("count_actions")
	c.countActions()
	c.liveFlag(asm.R2, xdpabi.ObserveBit)
	c.Emit(asm.JEq.Imm(asm.R2, 0, "acted"), asm.Mov.Imm(outcome, int32(frame.Observed)))
	c.Label("untouched")
	c.Set(packet(xdpabi.PacketAction), 0)
	c.Label("acted")
	c.Comment("Another outcome is news too.")
	c.Load(asm.R1, slot("outcome"))
	c.Store(slot("outcome"), outcome)
	c.Emit(asm.Xor.Reg(asm.R1, outcome), asm.Or.Reg(news, asm.R1))
}

// findRule follows device.State.Treatment, and leaves for "untouched" if there is none.
func (c classifier) findRule(rule asm.Register) {
	const class, version = asm.R0, asm.R2
	member := func(f bpfcode.Field) bpfcode.Place {
		f.Offset += xdpabi.ControlRules.Offset
		return f.In(class)
	}
	c.liveFlag(class, xdpabi.RuleBankBit)
	c.Load(asm.R1, slot("class_id"))
	c.Emit(asm.LSh.Imm(class, 8), asm.Or.Reg(class, asm.R1), asm.Mul.Imm(class, int32(xdpabi.Rule.Size())))
	c.Emit(asm.Add.Reg(class, controlBase), asm.Mov.Imm(outcome, int32(frame.NoRule)))
	c.Load(rule, member(xdpabi.RuleActions.At(0)))
	c.Emit(asm.JEq.Imm(rule, 0, "untouched"))
	c.Comment("A flow of a model from before the rule keeps the earlier one.")
	c.Load(version, slot("version"))
	c.Load(asm.R1, member(xdpabi.RuleSince.At(0)))
	c.Emit(asm.JGE.Reg(version, asm.R1, "ruled"))
	c.Load(asm.R1, packet(half(xdpabi.PacketLive, 0)))
	c.Emit(asm.JEq.Reg(version, asm.R1, "ruled"))
	c.Load(asm.R1, member(xdpabi.RuleSince.At(1)))
	c.Load(rule, member(xdpabi.RuleActions.At(1)))
	c.Emit(asm.JLT.Reg(version, asm.R1, "untouched"), asm.JEq.Imm(rule, 0, "untouched"))
	c.Label("ruled")
}

// liveFlag reads the packet's own copy of the live word, so that it meets one set of rules throughout.
func (c classifier) liveFlag(r asm.Register, bit int32) {
	c.Load(r, packet(xdpabi.PacketLive))
	c.Emit(asm.RSh.Imm(r, bit), asm.And.Imm(r, 1))
}

// findExemption leaves for "untouched" if a pattern selects the flow.
func (c classifier) findExemption() {
	const differences, pattern, left = asm.R0, asm.R3, outcome
	c.Comment("Flows that no action touches.")
	c.liveFlag(pattern, xdpabi.RuleBankBit)
	c.Emit(asm.Mov.Reg(left, pattern), asm.LSh.Imm(left, 2), asm.Add.Reg(left, controlBase))
	c.Load(left, xdpabi.ControlExempted.In(left))
	c.Emit(asm.JEq.Imm(left, 0, "not_exempt"), asm.JGT.Imm(left, frame.Exemptions, "not_exempt"))
	c.Emit(asm.Mul.Imm(pattern, int32(frame.Exemptions*xdpabi.Exemption.Size())), asm.Add.Reg(pattern, controlBase))
	c.Emit(asm.Add.Imm(pattern, int32(xdpabi.ControlExemptions.Offset)))
	c.Label("exemption")
	c.Emit(asm.Mov.Imm(differences, 0))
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
	c.Emit(asm.Add.Imm(pattern, int32(xdpabi.Exemption.Size())), asm.Sub.Imm(left, 1),
		asm.JGT.Imm(left, 0, "exemption"))
	c.Label("not_exempt")
}

// limitRate is a leaky bucket. It holds four times the class's limit, and loses that limit in each period.
func (c classifier) limitRate() {
	const base, used, period, limit = asm.R0, asm.R2, asm.R3, asm.R4
	c.Comment("The class has a rate limit, which all CPUs share.")
	c.Load(asm.R1, packet(bpfcode.PacketPayload))
	c.Emit(asm.JEq.Imm(asm.R1, 0, "limited")) // TCP could not recover without its bare ACKs
	c.Load(base, slot("class_id"))
	c.Emit(asm.LSh.Imm(base, 2), asm.Add.Reg(base, controlBase))
	c.Load(limit, packet(half(xdpabi.PacketAction, 1)))
	c.Load(used, xdpabi.ControlUsed.In(base))
	c.Load(period, packet(xdpabi.PacketNow))
	c.Emit(asm.Div.Imm(period, 1000<<frame.PeriodBits))
	c.Load(asm.R1, xdpabi.ControlPeriods.In(base))
	c.Emit(asm.Sub.Reg32(asm.R1, period))
	c.Unless(asm.R1, asm.JLE, 1, func() { // another CPU may be a period ahead
		c.Store(xdpabi.ControlPeriods.In(base), period)
		const elapsed = asm.R1
		c.Emit(asm.Neg.Imm32(elapsed, 0), asm.JGT.Imm(elapsed, 7, "afresh"))
		c.Label("drain")
		c.Emit(asm.Sub.Reg(used, limit), asm.Sub.Imm(elapsed, 1), asm.JSGT.Imm(elapsed, 0, "drain"))
		c.Emit(asm.JSGT.Imm(used, 0, "carried_over"))
		c.Label("afresh")
		c.Emit(asm.Mov.Imm(used, 0))
		c.Label("carried_over")
		c.Store(xdpabi.ControlUsed.In(base), used)
	})
	c.Emit(asm.LSh.Imm(limit, 2), asm.JLT.Reg(used, limit, "within_limit"))
	c.Set(packet(xdpabi.PacketAction), xdpabi.ActionDrop)
	c.Goto("limited")
	c.Label("within_limit")
	c.Load(asm.R1, packet(bpfcode.PacketLength))
	c.Emit(asm.AddAtomic.Mem(base, asm.R1, asm.Word, int16(xdpabi.ControlUsed.Offset)))
	c.Label("limited")
}

func (c classifier) countActions() {
	const counters, rule = asm.R0, asm.R3
	c.Comment("Count what is done, or in the upper half what would be.")
	c.liveFlag(counters, xdpabi.ObserveBit)
	c.Load(asm.R1, slot("class_id"))
	c.Emit(asm.LSh.Imm(counters, 8), asm.Or.Reg(counters, asm.R1), asm.LSh.Imm(counters, 3),
		asm.Add.Reg(counters, infer.CPU))
	c.Load(rule, packet(xdpabi.PacketAction))
	for _, action := range []struct {
		name string
		bit  int32
	}{{"marked", xdpabi.ActionMark}, {"steered", xdpabi.ActionSteer}, {"dropped", xdpabi.ActionDrop}} {
		c.Emit(asm.Mov.Reg(asm.R1, rule), asm.And.Imm(asm.R1, action.bit))
		c.Nonzero(asm.R1)
		c.AddTo(xdpabi.CountActions[slices.Index(frame.Actions, action.name)].In(counters), asm.R1, asm.R2)
	}
}
