package xdpdevice

import (
	"context"
	"errors"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

func (s *session) WriteRules(ctx context.Context, rules device.Rules) error {
	if len(rules.Never) > frame.Exemptions {
		return errors.New("the device has no room for so many exemptions")
	}
	return s.with(ctx, func(f *firmware) error {
		awaitPrograms()
		for _, class := range rules.Classes {
			for age, rule := range []device.Rule{class.Rule, class.Earlier} {
				memory := f.control.class(rules.RuleBank, class.ID)
				memory.put(xdpabi.RuleActions.At(age), encodeAction(rule.Treatment))
				memory.put(xdpabi.RuleSince.At(age), uint64(rule.Since))
			}
		}
		for i, p := range rules.Never {
			memory := f.control.exemption(rules.RuleBank, i)
			values, masks := bpfcode.Words(p.Value), bpfcode.Words(p.Mask)
			for word := range values {
				memory.put(xdpabi.ExemptionValue.At(word), values[word])
				memory.put(xdpabi.ExemptionMask.At(word), masks[word])
			}
		}
		f.control.put(xdpabi.ControlExempted.At(int(rules.RuleBank)), uint64(len(rules.Never)))
		return nil
	})
}

// readRules completes rules that have their bank and the names of their classes.
func (c control) readRules(rules *device.Rules) {
	for i := range rules.Classes {
		class := &rules.Classes[i]
		memory := c.class(rules.RuleBank, class.ID)
		for age, rule := range []*device.Rule{&class.Rule, &class.Earlier} {
			rule.Treatment = decodeAction(memory.get(xdpabi.RuleActions.At(age)))
			rule.Since = uint32(memory.get(xdpabi.RuleSince.At(age)))
		}
	}
	for i := range int(min(c.get(xdpabi.ControlExempted.At(int(rules.RuleBank))), frame.Exemptions)) {
		memory := c.exemption(rules.RuleBank, i)
		rules.Never = append(rules.Never, traffic.Pattern{
			Value: bpfcode.ReadKey(xdpabi.ExemptionValue.Bytes(memory)),
			Mask:  bpfcode.ReadKey(xdpabi.ExemptionMask.Bytes(memory)),
		})
	}
}

// class returns the memory of an xdpabi.Rule.
func (c control) class(bank device.Bank, id device.ClassID) control {
	return xdpabi.ControlRules.Bytes(c)[(int(bank)*frame.Classes+int(id))*xdpabi.Rule.Size():]
}

// exemption returns the memory of an xdpabi.Exemption.
func (c control) exemption(bank device.Bank, i int) control {
	return xdpabi.ControlExemptions.Bytes(c)[(int(bank)*frame.Exemptions+i)*xdpabi.Exemption.Size():]
}

func encodeAction(t device.Treatment) uint64 {
	if t.Drop {
		return xdpabi.ActionDrop
	}
	return flag(t.Mark, xdpabi.ActionMark|uint64(t.DSCP)) | uint64(t.Limit)<<xdpabi.UpperBit |
		flag(t.Steer, xdpabi.ActionSteer|uint64(t.Port)<<xdpabi.ActionPortBit)
}

func decodeAction(word uint64) device.Treatment {
	return device.Treatment{
		Mark: word&xdpabi.ActionMark != 0, DSCP: uint8(word & xdpabi.ActionDSCP),
		Steer: word&xdpabi.ActionSteer != 0, Port: uint32(word) >> xdpabi.ActionPortBit,
		Drop: word&xdpabi.ActionDrop != 0, Limit: device.Limit(word >> xdpabi.UpperBit),
	}
}
