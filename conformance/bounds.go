package conformance

import (
	"math"
	"slices"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/model"
)

// Proof sets what interval analysis proves beside what was measured.
type Proof struct {
	Bounds []LayerBound `json:"bounds"`
	// Guaranteed is the share of flows whose float scores lie so far from any
	// other verdict that the bounds prove fixed point to give the same.
	Guaranteed float64 `json:"guaranteed"`
	// BeyondBounds counts the flows with a unit above its own bound, or with
	// another verdict than was guaranteed. Any is a fault of the compiler.
	BeyondBounds int `json:"flows_beyond_bounds"`
}

// LayerBound is the absolute error of a layer's sums, before its activation.
type LayerBound struct {
	Layer   string  `json:"layer"`
	Bound   float64 `json:"bound"`   // of every unit, on every possible input
	Largest float64 `json:"largest"` // measured, over units and flows
	Mean    float64 `json:"mean"`
}

type boundStudy struct {
	compiled *compiler.Compiled
	bounds   [][]float64 // by layer and unit

	largest                   []float64 // by layer
	errors                    []moments
	flows, guaranteed, beyond int
}

func newBoundStudy(compiled *compiler.Compiled) *boundStudy {
	bounds := compiled.Bounds()
	return &boundStudy{compiled: compiled, bounds: bounds, largest: make([]float64, len(bounds)), errors: make([]moments, len(bounds))}
}

func (s *boundStudy) add(float, fixed model.Trace) {
	s.flows++
	beyond := false
	got, want := sumsOf(fixed), sumsOf(float)
	for layer, bounds := range s.bounds {
		for unit, bound := range bounds {
			err := math.Abs(got[layer][unit] - want[layer][unit])
			s.errors[layer].add(err)
			s.largest[layer], beyond = max(s.largest[layer], err), beyond || err > bound
		}
	}
	if s.compiled.Guarantees(float) {
		s.guaranteed++
		beyond = beyond || fixed.Verdict != float.Verdict
	}
	if beyond {
		s.beyond++
	}
}

func sumsOf(t model.Trace) [][]float64 { return append(slices.Clip(t.Hidden), t.Scores) }

func (s *boundStudy) finish() Proof {
	proof := Proof{Guaranteed: share(s.guaranteed, s.flows), BeyondBounds: s.beyond}
	for layer, bounds := range s.bounds {
		proof.Bounds = append(proof.Bounds, LayerBound{layerName(s.compiled.Model, layer), slices.Max(bounds), s.largest[layer], s.errors[layer].mean})
	}
	return proof
}
