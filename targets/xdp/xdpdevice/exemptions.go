package xdpdevice

import (
	"errors"
	"slices"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

// exemption is the memory of an xdpabi.Exemption.
type exemption struct{ control }

func (c control) exemptions() []exemption {
	list := make([]exemption, 0, frame.Exemptions)
	for memory := range slices.Chunk(xdpabi.ControlExemptions.Bytes(c), xdpabi.Exemption.Size()) {
		list = append(list, exemption{memory})
	}
	return list
}

func (e exemption) inUse() bool { return e.get(xdpabi.ExemptionInUse) != 0 }

func (e exemption) pattern() traffic.Pattern {
	return traffic.Pattern{
		Value: bpfcode.ReadKey(xdpabi.ExemptionValue.Bytes(e.control)),
		Mask:  bpfcode.ReadKey(xdpabi.ExemptionMask.Bytes(e.control)),
	}
}

func (c control) patterns() (patterns []traffic.Pattern) {
	for _, e := range c.exemptions() {
		if e.inUse() {
			patterns = append(patterns, e.pattern())
		}
	}
	return patterns
}

// exempt adds the patterns that the device lacks.
func (c control) exempt(patterns []traffic.Pattern) error {
	list, held := c.exemptions(), c.patterns()
	for _, p := range patterns {
		if slices.Contains(held, p) {
			continue
		}
		free := slices.IndexFunc(list, func(e exemption) bool { return !e.inUse() })
		if free < 0 {
			return errors.New("the device has no room for more exemptions")
		}
		values, masks := bpfcode.Words(p.Value), bpfcode.Words(p.Mask)
		for i := range values {
			list[free].put(xdpabi.ExemptionValue.At(i), values[i])
			list[free].put(xdpabi.ExemptionMask.At(i), masks[i])
		}
		list[free].put(xdpabi.ExemptionInUse, 1)
		c.put(xdpabi.ControlExemptionsEnd, max(c.get(xdpabi.ControlExemptionsEnd), uint64(free+1)))
	}
	return nil
}

// exemptOnly removes all other patterns.
func (c control) exemptOnly(patterns []traffic.Pattern) {
	end := 0
	for i, e := range c.exemptions() {
		if e.inUse() && slices.Contains(patterns, e.pattern()) {
			end = i + 1
		} else {
			e.put(xdpabi.ExemptionInUse, 0)
		}
	}
	c.put(xdpabi.ControlExemptionsEnd, uint64(end))
}
