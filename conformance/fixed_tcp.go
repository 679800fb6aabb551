package conformance

import (
	"fmt"
	"math"

	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/ggnn"
	tcptrainer "github.com/wiresum/wiresum/trainer/ggnn"
)

// maxFixedGap is how far a mean error in fixed point may be from float's: 0.2 points.
const maxFixedGap = 0.002

// FixedTCP is a TCP model in both arithmetics.
type FixedTCP struct {
	fixedNetwork
	model *ggnn.Model
}

// OpenFixedTCP reads the bundle of a TCP model.
func OpenFixedTCP(dir string) (*FixedTCP, error) {
	m, network, err := openFixed(dir, ggnn.Decode, func(m *ggnn.Model) *dataflow.Program { return m.Shape.Program() })
	return &FixedTCP{network, m}, err
}

// FixedReport compares the integer network of a TCP model with its float one.
type FixedReport struct {
	FixedOutcome
	Topologies int `json:"topologies"`

	Float      tcptrainer.Errors `json:"float"`              // against the runs
	Fixed      tcptrainer.Errors `json:"fixed"`              // against the runs
	Difference tcptrainer.Errors `json:"largest_difference"` // between the two, for any flow or queue
}

// Verify predicts each example in both arithmetics.
func (f *FixedTCP) Verify(examples []tcptrainer.Example) *FixedReport {
	r := &FixedReport{FixedOutcome: f.outcome(), Topologies: len(examples)}
	float := tcptrainer.Evaluate(examples, f.model.Predict)
	fixed := tcptrainer.Evaluate(examples, func(a *ggnn.Analysis) ggnn.Prediction {
		g := a.Graph(f.model.Shape)
		outputs, saturated := f.network.Run(g.Inputs)
		r.Saturated += saturated
		return g.Correct(outputs)
	})
	r.Float, r.Fixed = float.Errors, fixed.Errors
	compare := func(name string, metric ggnn.Metric, gap float64) (largest float64) {
		detail := fmt.Sprintf("the mean error of %s is %.4f points from float's, and may be %g", name, 100*math.Abs(gap), 100*maxFixedGap)
		r.add(Check{name, math.Abs(gap) <= maxFixedGap, detail})
		for i, want := range float.Points[metric] {
			difference := math.Abs(fixed.Points[metric][i].Predicted - want.Predicted)
			if metric != ggnn.Use {
				difference /= want.Predicted
			}
			largest = max(largest, difference)
		}
		return largest
	}
	r.Difference.RTT = compare("RTT", ggnn.RTT, fixed.RTT-float.RTT)
	r.Difference.Rate = compare("rate", ggnn.Rate, fixed.Rate-float.Rate)
	r.Difference.Use = compare("queue use", ggnn.Use, fixed.Use-float.Use)
	return r
}
