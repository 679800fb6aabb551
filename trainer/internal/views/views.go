// Package views draws training examples: flows as a device might meet them,
// and as other software and other networks might have sent them.
package views

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
)

// How often each change is made to a flow. The changes combine.
const (
	midstreamChance = 0.2
	oneWayChance    = 0.12
	prefixChance    = 0.25
	pathChance      = 0.4
	shiftChance     = 0.5
	jitterChance    = 0.7
	strangerChance  = 0.07
)

// A flow of a few packets has little to tell it by. Cutting it or blurring its
// sizes mostly makes it another class's, so both are done to it less.
const (
	shortFlow     = 4 // packets
	shortMildness = 0.3
)

// Sampler draws views of a data set's flows. A class comes up in proportion to
// the square root of its flows: a rare class is learnt, but does not take over
// the cases that it shares with a common one.
type Sampler struct {
	// AsRecorded limits the views to selections of a flow's real packets.
	AsRecorded bool
	// Flow is the one that the last view was made of.
	Flow *traffic.Flow

	random     *rand.Rand
	window     int
	byClass    [][]*traffic.Flow
	odds       []float64         // of the classes, cumulative
	catchAll   int               // a class, or -1
	handshakes [][]*traffic.Flow // nil unless several classes run over TLS
	payloads   *payloads         // nil unless the model reads them

	steps, spare []traffic.Step
	observations []traffic.Observation
}

// NewSampler returns a sampler of a data set in which every class has a flow.
func NewSampler(data *traffic.Dataset, window int, random *rand.Rand) *Sampler {
	s := &Sampler{random: random, window: window, byClass: make([][]*traffic.Flow, len(data.Classes))}
	for i := range data.Samples {
		sample := &data.Samples[i]
		s.byClass[sample.Class] = append(s.byClass[sample.Class], &sample.Flow)
	}
	s.catchAll, s.handshakes = label.Class(data.Classes, label.CatchAll), findHandshakes(s.byClass)
	total := 0.0
	for _, flows := range s.byClass {
		total += math.Sqrt(float64(len(flows)))
		s.odds = append(s.odds, total)
	}
	return s
}

// Next returns a view of one to window packets, valid until the next call.
func (s *Sampler) Next() (class int, view []traffic.Observation) {
	class, flow := s.draw()
	s.Flow, s.steps = flow, append(s.steps[:0], flow.Steps...)
	strength := 1.0
	if len(s.steps) <= shortFlow {
		strength = shortMildness
	}
	opening := float64(openingChance)
	if length := handshakeLength(s.steps); length > 0 && s.handshakes != nil {
		if opening = openingOfTLS; s.invents(borrowChance) {
			s.borrowHandshake(length)
		}
	}
	if s.chance(strength * midstreamChance) {
		s.joinLate()
	}
	if flow.Key.Protocol == traffic.TCP && s.invents(pathChance) {
		s.changePath()
	}
	if s.chance(strength * oneWayChance) {
		s.keepOneWay()
	}
	s.steps = s.steps[:min(len(s.steps), s.window)]
	if s.payloads != nil && s.chance(opening) {
		s.stopInOpening()
	} else if s.chance(strength * prefixChance) {
		s.stopEarly()
	}
	if s.invents(shiftChance) {
		s.shift()
	}
	if s.invents(jitterChance) {
		s.jitter(strength)
	}
	if s.payloads != nil {
		class = s.changePayloads(class)
	} else if s.catchAll >= 0 && s.invents(strangerChance) {
		// No recording covers everything else, and whatever training never met would go to the most varied class.
		class = s.catchAll
		s.estrange()
	}
	s.observations = flow.AppendObservations(s.observations[:0], s.steps)
	return class, s.observations
}

func (s *Sampler) draw() (class int, flow *traffic.Flow) {
	if s.payloads != nil {
		return s.drawBySource()
	}
	class = s.pick(s.odds)
	return class, s.byClass[class][s.random.IntN(len(s.byClass[class]))]
}

// pick returns an index, by cumulative odds.
func (s *Sampler) pick(odds []float64) int {
	i, _ := slices.BinarySearch(odds, s.random.Float64()*odds[len(odds)-1])
	return i
}

func (s *Sampler) chance(p float64) bool { return s.random.Float64() < p }

// invents is chance, for a change that makes up packets or sizes.
func (s *Sampler) invents(p float64) bool { return !s.AsRecorded && s.chance(p) }

func (s *Sampler) joinLate() { s.steps = slices.Delete(s.steps, 0, s.random.IntN(len(s.steps))) }

func (s *Sampler) keepOneWay() {
	kept := s.steps[s.random.IntN(len(s.steps))].FromHigh
	s.steps = slices.DeleteFunc(s.steps, func(step traffic.Step) bool { return step.FromHigh != kept })
}

// stopEarly keeps a payload, since the handshakes of all classes look alike.
func (s *Sampler) stopEarly() {
	if first := slices.IndexFunc(s.steps, func(step traffic.Step) bool { return step.Payload > 0 }); first >= 0 {
		s.steps = s.steps[:first+1+s.random.IntN(len(s.steps)-first)]
	}
}
