package conformance

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/wiresum/wiresum/compiler/tensor"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/ggnn"
	"github.com/wiresum/wiresum/model/lstm"
	"github.com/wiresum/wiresum/traffic/series"
	tcptrainer "github.com/wiresum/wiresum/trainer/ggnn"
)

// FixedOutcome begins the report on any bundle for the fixed target.
type FixedOutcome struct {
	Outcome
	Saturated int `json:"saturated"` // values that did not fit their format
}

func newFixedOutcome(options Options) FixedOutcome {
	return FixedOutcome{Outcome: newOutcome("tensor", "the integer evaluator", options.Changed)}
}

const (
	// maxLSTMGap is how far the MSE in fixed point may be from float's, as a share of that.
	maxLSTMGap = 0.02
	// negligibleMSE is an error of a thousandth of the range. Below it, shares mean nothing.
	negligibleMSE = 1e-6
)

// LSTMReport compares the integer network of an LSTM with its float one. Errors
// are divided by the port's range.
type LSTMReport struct {
	FixedOutcome
	Port       string  `json:"port"`
	Forecasts  int     `json:"forecasts"`
	FloatMSE   float64 `json:"float_mse"`
	FixedMSE   float64 `json:"fixed_mse"`
	LastMSE    float64 `json:"last_value_mse"`
	Difference float64 `json:"largest_difference"` // between the two, at any step
}

// readPort returns the model's port of a series, or its only one, read as in training.
func readPort(m *lstm.Model, path string, options series.Options) (*series.Series, int, error) {
	options.Counters = []string{series.None}
	if m.Counter {
		options.Counters = []string{series.All}
	}
	s, err := series.ReadFile(path, options, new(series.Cursor))
	if err != nil || len(s.Ports) == 1 {
		return s, 0, err
	}
	ports, err := series.Choose(s.Ports, []string{m.Port})
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", path, err)
	}
	return s, ports[0], nil
}

// VerifyLSTM forecasts, in both arithmetics, each value of a series that follows a whole window.
func VerifyLSTM(
	ctx context.Context, b *bundle.Bundle, path string, reading series.Options, options Options,
) (*LSTMReport, error) {
	m, err := lstm.Decode(bundle.ModelFile, b.Files[bundle.ModelFile])
	if err != nil {
		return nil, err
	}
	network, err := tensor.Decode(bundle.NetworkFile, b.Files[bundle.NetworkFile], m.Shape.Program())
	if err != nil {
		return nil, err
	}
	s, port, err := readPort(m, path, reading)
	if err != nil {
		return nil, err
	}
	values, span, lags := s.Column(port), s.Range(port), m.Shape.Lags
	var windows [][]float64 // each has its outcome just beyond its end
	for end := lags; end < len(values); end++ {
		if !slices.ContainsFunc(values[end-lags:end+1], math.IsNaN) {
			windows = append(windows, values[end-lags:end])
		}
	}
	if len(windows) == 0 || span == 0 {
		return nil, fmt.Errorf("%s: port %.60q must vary, and have over %d values in a row", path, s.Ports[port], lags)
	}
	r := &LSTMReport{FixedOutcome: newFixedOutcome(options), Port: s.Ports[port], Forecasts: len(windows)}
	for batch := range slices.Chunk(windows, 256) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		outputs, saturated := network.Run(m.Inputs(batch...))
		r.Saturated += saturated
		for i, float := range m.Forecast(batch...) {
			fixed, actual := m.Scale.Out(outputs[0].Values[i]), batch[i][:lags+1][lags]
			share := func(forecast float64) float64 {
				miss := (forecast - actual) / span
				return miss * miss / float64(len(windows))
			}
			r.FloatMSE, r.FixedMSE, r.LastMSE = r.FloatMSE+share(float), r.FixedMSE+share(fixed), r.LastMSE+share(batch[i][lags-1])
			r.Difference = max(r.Difference, math.Abs(fixed-float)/span)
		}
	}
	gap := math.Abs(r.FixedMSE-r.FloatMSE) / max(r.FloatMSE, negligibleMSE)
	r.check("MSE", gap <= maxLSTMGap, "the MSE is %.4f%% from float's, and may be %g%%", 100*gap, 100*maxLSTMGap)
	return r, nil
}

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
