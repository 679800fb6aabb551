package views

import (
	"math"

	"github.com/wiresum/wiresum/traffic"
)

const (
	shiftSpread  = 4.0  // bytes
	jitterSpread = 0.35 // the mean spread of the logarithm of a size
	jitterShared = 0.6  // of that, the part that a whole direction has in common

	// Payloads up to here are bare control messages, alike in every stack.
	fixedSize = 8
)

// The sizes and turns of a stranger.
const (
	strangerMedian = 100 // bytes
	strangerSpread = 1.2 // of the logarithm of a size
	turnRate       = 0.3 // at most
)

// The most that a path does, per packet.
const (
	mergeRate  = 0.3
	repeatRate = 0.1
)

// changePath stands for another TCP stack and other timing: more or fewer
// bare acknowledgements, writes that share a segment, and retransmissions.
func (s *Sampler) changePath() {
	const handshake = 3
	moreAcks := 2*s.random.Float64() - 1 // fewer, if negative
	merges, repeats := mergeRate*s.random.Float64(), repeatRate*s.random.Float64()
	out := s.spare[:0]
	out = append(out, s.steps[0])
	for i := 1; i < len(s.steps) && len(out) < 2*s.window; i++ {
		step, last := s.steps[i], &out[len(out)-1]
		bothCarry := step.Payload > 0 && last.Payload > 0
		switch {
		case i >= handshake && step.Payload == 0 && step.Flags == traffic.ACK && s.chance(-moreAcks):
			continue
		case bothCarry && step.FromHigh == last.FromHigh && s.chance(merges):
			setPayload(last, float64(last.Payload)+float64(step.Payload))
			continue
		case bothCarry && s.chance(moreAcks):
			out = append(out, traffic.Step{Length: step.Length - step.Payload, Flags: traffic.ACK, FromHigh: !last.FromHigh})
		}
		if out = append(out, step); s.chance(repeats) {
			out = append(out, step)
		}
	}
	s.steps, s.spare = out, s.steps
}

// shift stands for a longer or shorter name, which both ends repeat.
func (s *Sampler) shift() {
	by := shiftSpread * s.random.NormFloat64()
	s.resize(func(step traffic.Step) float64 { return float64(step.Payload) + by })
}

// jitter stands for other options and contents. It is mostly slight and now
// and then large, so that exact sizes count, but not alone.
func (s *Sampler) jitter(strength float64) {
	spread := strength * jitterSpread * s.random.ExpFloat64()
	shared := s.drawSides()
	s.resize(func(step traffic.Step) float64 {
		return float64(step.Payload) * math.Exp(spread*(jitterShared*shared.of(step)+(1-jitterShared)*s.random.NormFloat64()))
	})
}

// estrange makes a flow of no known protocol. It keeps only which packets
// carry a payload, and most of their directions.
func (s *Sampler) estrange() {
	shared, spread, turns := s.drawSides(), s.random.Float64(), turnRate*s.random.Float64()
	for i := range s.steps {
		if step := &s.steps[i]; step.Payload > 0 {
			step.FromHigh = step.FromHigh != (i > 0 && s.chance(turns))
			setPayload(step, 1+strangerMedian*math.Exp(strangerSpread*(shared.of(*step)+spread*s.random.NormFloat64())))
		}
	}
}

// sides is a normal deviate for each direction.
type sides struct{ low, high float64 }

func (s *Sampler) drawSides() sides { return sides{s.random.NormFloat64(), s.random.NormFloat64()} }

func (s sides) of(step traffic.Step) float64 {
	if step.FromHigh {
		return s.high
	}
	return s.low
}

func (s *Sampler) resize(payload func(traffic.Step) float64) {
	for i, step := range s.steps {
		fixed := uint16(fixedSize)
		if isRecord(&step, sealedRecord) {
			fixed += sealSize
		}
		if step.Payload > fixed && (s.payloads == nil || step.Payload > traffic.HeadSize) { // or else the head has it all
			setPayload(&s.steps[i], max(payload(step), float64(fixed+1)))
			s.refit(&s.steps[i], step.Payload)
		}
	}
}

func setPayload(step *traffic.Step, payload float64) {
	headers := step.Length - step.Payload
	step.Payload = uint16(min(math.Round(payload), float64(math.MaxUint16-headers)))
	step.Length = headers + step.Payload
}
