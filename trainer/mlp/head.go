package mlp

import (
	"math/rand/v2"

	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/internal/autodiff"
	"github.com/wiresum/wiresum/trainer/internal/views"
)

// A byte's row is the sum of three parameters: of its value, of its upper four
// bits, and of its kind. A value that training never met then weighs as its like
// do. The device pays nothing for this: it gets the sums.
const (
	byValue, byNibble, byKind = 0, 256, 256 + 16
	byteParameters            = byKind + 8
	headParameters            = traffic.HeadSize*byteParameters + traffic.Excesses*traffic.NoExcess
)

// byteDropout is the mean share of bytes that a view hides, so that no verdict hangs on one.
const byteDropout = 0.1

func kindOf(b byte) int {
	for kind, within := range [...][2]byte{{0, 0}, {1, 15}, {'0', '9'}, {'A', 'Z'}, {'a', 'z'}, {' ', '~'}, {0, 127}} {
		if within[0] <= b && b <= within[1] {
			return kind
		}
	}
	return 7
}

func appendByte(parameters []int, offset int, b byte) []int {
	first := offset * byteParameters
	return append(parameters, first+byValue+int(b), first+byNibble+int(b>>4), first+byKind+kindOf(b))
}

func excessParameter(offset, excess int) int {
	return traffic.HeadSize*byteParameters + offset*traffic.NoExcess + excess
}

// appendHeads appends the parameters that the payloads of a view add. An absent
// byte adds none, so a capture that is cut short speaks for no class.
func appendHeads(parameters []int, view []traffic.Observation, random *rand.Rand) []int {
	for i := range view {
		o := &view[i]
		if o.Position == 0 || o.Position > views.Opening {
			continue
		}
		hidden := 2 * byteDropout * random.Float64()
		for offset, b := range o.Head.Bytes[:o.Head.Length] {
			if random.Float64() < hidden {
				continue
			}
			parameters = appendByte(parameters, offset, b)
			if excess := o.Head.Excess(offset, o.Payload); offset < traffic.Excesses && excess != traffic.NoExcess {
				parameters = append(parameters, excessParameter(offset, int(excess)))
			}
		}
	}
	return parameters
}

// headBasis gives the rows of headFeatures.
func headBasis() *autodiff.Sparse {
	basis := &autodiff.Sparse{}
	for _, f := range headFeatures() {
		field := f.Axes[0].Field
		offset, _ := field.HeadOffset()
		for value := range field.Values() - 1 {
			parameters := appendByte(nil, offset, byte(value))
			if field.IsExcess() {
				parameters = []int{excessParameter(offset, value)}
			}
			for _, parameter := range parameters {
				basis.Add(parameter, 1)
			}
			basis.EndRow()
		}
		basis.EndRow() // of an absent byte
	}
	return basis
}
