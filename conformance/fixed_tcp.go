package conformance

import (
	"math"

	"github.com/wiresum/wiresum/compiler/tensor"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/ggnn"
	tcptrainer "github.com/wiresum/wiresum/trainer/ggnn"
)

// maxFixedGap is how far a mean error in fixed point may be from float's: 0.2 points.
const maxFixedGap = 0.002

// TCPReport compares the integer network of a TCP model with its float one.
type TCPReport struct {
	FixedOutcome
	Topologies int `json:"topologies"`

	Float      tcptrainer.Errors `json:"float"`              // against the runs
	Fixed      tcptrainer.Errors `json:"fixed"`              // against the runs
	Difference tcptrainer.Errors `json:"largest_difference"` // between the two, for any flow or queue
}

// VerifyTCP predicts each example in both arithmetics.
func VerifyTCP(b *bundle.Bundle, examples []tcptrainer.Example, options Options) (*TCPReport, error) {
	m, err := ggnn.Decode(bundle.ModelFile, b.Files[bundle.ModelFile])
	if err != nil {
		return nil, err
	}
	network, err := tensor.Decode(bundle.NetworkFile, b.Files[bundle.NetworkFile], m.Shape.Program())
	if err != nil {
		return nil, err
	}
	r := &TCPReport{FixedOutcome: newFixedOutcome(options), Topologies: len(examples)}
	float := tcptrainer.Evaluate(examples, m.Predict)
	fixed := tcptrainer.Evaluate(examples, func(a *ggnn.Analysis) ggnn.Prediction {
		g := a.Graph(m.Shape)
		outputs, saturated := network.Run(g.Inputs)
		r.Saturated += saturated
		return g.Correct(outputs)
	})
	r.Float, r.Fixed = float.Errors, fixed.Errors
	compare := func(name string, metric ggnn.Metric, gap float64) (largest float64) {
		r.check(name, math.Abs(gap) <= maxFixedGap,
			"the mean error of %s is %.4f points from float's, and may be %g", name, 100*math.Abs(gap), 100*maxFixedGap)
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
	return r, nil
}
