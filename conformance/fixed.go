package conformance

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/compiler/tensor"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/ggnn"
	tcptrainer "github.com/wiresum/wiresum/trainer/ggnn"
)

// maxFixedGap is how far a mean error in fixed point may be from float's: 0.2 points.
const maxFixedGap = 0.002

// FixedTCP is a TCP model in both arithmetics.
type FixedTCP struct {
	model   *ggnn.Model
	network *tensor.Network
	changed []string
}

// OpenFixedTCP reads the bundle of a TCP model.
func OpenFixedTCP(dir string) (*FixedTCP, error) {
	b, changed, err := bundle.OpenFixed(dir)
	if err != nil {
		return nil, err
	}
	m, err := ggnn.Decode(filepath.Join(dir, bundle.FixedModelFile), b.Model)
	if err != nil {
		return nil, err
	}
	network, err := tensor.Decode(filepath.Join(dir, bundle.FixedNetworkFile), b.Network, m.Shape.Program())
	if err != nil {
		return nil, err
	}
	return &FixedTCP{m, network, changed}, nil
}

// FixedReport compares the integer network of a TCP model with its float one.
type FixedReport struct {
	Passed     bool    `json:"passed"`
	Checks     []Check `json:"checks"`
	Engine     string  `json:"engine"`
	Topologies int     `json:"topologies"`

	Float      tcptrainer.Errors `json:"float"`              // against the runs
	Fixed      tcptrainer.Errors `json:"fixed"`              // against the runs
	Difference tcptrainer.Errors `json:"largest_difference"` // between the two, for any flow or queue
	Saturated  int               `json:"saturated"`          // values that did not fit their format
}

// Verify predicts each example in both arithmetics.
func (f *FixedTCP) Verify(examples []tcptrainer.Example) *FixedReport {
	r := &FixedReport{Engine: "tensor", Topologies: len(examples)}
	float := tcptrainer.Evaluate(examples, f.model.Predict)
	fixed := tcptrainer.Evaluate(examples, func(a *ggnn.Analysis) ggnn.Prediction {
		g := a.Graph(f.model.Shape)
		outputs, saturated := f.network.Run(g.Inputs)
		r.Saturated += saturated
		return g.Correct(outputs)
	})
	r.Float, r.Fixed = float.Errors, fixed.Errors
	r.Checks = []Check{{"bundle", true, "the files match the manifest"}}
	if len(f.changed) > 0 {
		r.Checks[0] = Check{"bundle", false, strings.Join(f.changed, " and ") + " changed after compiling"}
	}
	compare := func(name string, metric ggnn.Metric, gap float64) (largest float64) {
		detail := fmt.Sprintf("the mean error of %s is %.4f points from float's, and may be %g", name, 100*math.Abs(gap), 100*maxFixedGap)
		r.Checks = append(r.Checks, Check{name, math.Abs(gap) <= maxFixedGap, detail})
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
	r.Passed = !slices.ContainsFunc(r.Checks, func(c Check) bool { return !c.Passed })
	return r
}

func (r *FixedReport) checksOnly() *Report {
	return &Report{Passed: r.Passed, Checks: r.Checks, Engine: r.Engine, EngineDetail: "the integer evaluator"}
}

// Err describes the checks that failed, if any did.
func (r *FixedReport) Err() error { return r.checksOnly().Err() }

// WriteJUnit writes the checks as JUnit XML, a test case each.
func (r *FixedReport) WriteJUnit(w io.Writer) error { return r.checksOnly().WriteJUnit(w) }
