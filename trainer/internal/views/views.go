// Package views draws training examples: flows as a device might meet them,
// and as other software and other networks might have sent them.
package views

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wiresum/wiresum/traffic"
)

// How often a view is of each kind. The kinds combine.
const (
	prefixChance    = 0.25
	midstreamChance = 0.2
	oneWayChance    = 0.12
	jitterChance    = 0.5
	lossChance      = 0.3
)

const (
	jitterSpread = 0.15 // of the logarithm of a size
	fixedSize    = 8    // payloads up to here are bare control messages, alike in every stack
	lossRate     = 0.15
)

// Sampler draws views of a data set's flows, of every class equally often.
type Sampler struct {
	random  *rand.Rand
	window  int
	byClass [][]*traffic.Flow

	steps        []traffic.Step
	observations []traffic.Observation
}

// NewSampler returns a sampler of a data set in which every class has a flow.
func NewSampler(data *traffic.Dataset, window int, random *rand.Rand) *Sampler {
	s := &Sampler{random: random, window: window, byClass: make([][]*traffic.Flow, len(data.Classes))}
	for i := range data.Samples {
		sample := &data.Samples[i]
		s.byClass[sample.Class] = append(s.byClass[sample.Class], &sample.Flow)
	}
	return s
}

// Next returns a view of one to window packets, valid until the next call.
func (s *Sampler) Next() (class int, view []traffic.Observation) {
	class = s.random.IntN(len(s.byClass))
	flow := s.byClass[class][s.random.IntN(len(s.byClass[class]))]
	s.steps = append(s.steps[:0], flow.Steps...)
	if s.chance(midstreamChance) {
		s.joinLate()
	}
	if s.chance(oneWayChance) {
		s.keepOneWay()
	}
	if s.chance(lossChance) {
		s.lose()
	}
	s.steps = s.steps[:min(len(s.steps), s.window)]
	if s.chance(prefixChance) {
		s.steps = s.steps[:1+s.random.IntN(len(s.steps))]
	}
	if s.chance(jitterChance) {
		s.jitter()
	}
	s.observations = flow.AppendObservations(s.observations[:0], s.steps)
	return class, s.observations
}

func (s *Sampler) chance(p float64) bool { return s.random.Float64() < p }

func (s *Sampler) joinLate() { s.steps = slices.Delete(s.steps, 0, s.random.IntN(len(s.steps))) }

func (s *Sampler) keepOneWay() {
	kept := s.steps[s.random.IntN(len(s.steps))].FromHigh
	s.steps = slices.DeleteFunc(s.steps, func(step traffic.Step) bool { return step.FromHigh != kept })
}

// lose spares the first packet, whose loss is joinLate's business.
func (s *Sampler) lose() {
	rest := slices.DeleteFunc(s.steps[1:], func(traffic.Step) bool { return s.chance(lossRate) })
	s.steps = s.steps[:1+len(rest)]
}

// jitter stands for other names, options and contents.
func (s *Sampler) jitter() {
	spread := 2 * jitterSpread * s.random.Float64()
	for i := range s.steps {
		if step := &s.steps[i]; step.Payload > fixedSize {
			resize(step, float64(step.Payload)*math.Exp(spread*s.random.NormFloat64()))
		}
	}
}

func resize(step *traffic.Step, payload float64) {
	headers := step.Length - step.Payload
	step.Payload = uint16(min(max(math.Round(payload), fixedSize+1), float64(math.MaxUint16-headers)))
	step.Length = headers + step.Payload
}
