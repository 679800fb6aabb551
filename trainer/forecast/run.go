package forecast

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/wiresum/wiresum/traffic/series"
)

// Errors are the mean errors of a port's forecasts, each divided by the port's range.
type Errors struct {
	MSE float64 `json:"mse"`
	MAE float64 `json:"mae"`
}

// Score is how well one port was forecast.
type Score struct {
	Port string `json:"port"`
	Errors
	LastValue Errors   `json:"last_value"` // of repeating the newest value that is known
	Range     float64  `json:"range"`      // of all its values in the series, in their units
	Scored    int      `json:"scored"`     // the steps that had a value
	Next      *float64 `json:"next"`       // the forecast for Delay steps after the last
}

// HasErrors reports whether the port varied and had a step to score. If not, its errors mean nothing.
func (s *Score) HasErrors() bool { return s.Range > 0 && s.Scored > 0 }

// Result is a run over a series. Its means leave out the ports without errors.
type Result struct {
	Model     Model   `json:"model"`
	Delay     int     `json:"delay"`
	Trained   int     `json:"train"`    // the steps before the first forecast
	Steps     int     `json:"steps"`    // those after
	Averaged  int     `json:"averaged"` // the ports in the means
	MeanMSE   float64 `json:"mean_mse"`
	MeanMAE   float64 `json:"mean_mae"`
	LastValue Errors  `json:"last_value"`
	Seconds   float64 `json:"seconds"`
	Ports     []Score `json:"ports"`

	series    *series.Series
	targets   []int
	forecasts [][]float64 // by port, for every step of the series
}

// blockRows are forecast between two reports of progress.
const blockRows = 256

// Run observes a series, and scores the forecasts of its steps after training.
// Progress is called by one goroutine at a time.
func (f *Forecaster) Run(ctx context.Context, s *series.Series, progress func(done, total int)) (*Result, error) {
	if err := f.Expect(s.Ports); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	o, began := &f.options, time.Now()
	r := &Result{Model: o.Model, Delay: o.Delay, Trained: min(max(0, o.Train-f.steps), len(s.Steps)), series: s, targets: f.targets}
	r.Steps = len(s.Steps) - r.Trained
	r.forecasts = make([][]float64, len(f.ports))
	lastValues := make([][]float64, len(f.ports))
	note := func(i, _ int) {
		r.forecasts[i] = append(r.forecasts[i], f.ports[i].Pending[0])
		lastValues[i] = append(lastValues[i], f.ports[i].last(o.Delay))
	}
	var reporting sync.Mutex
	done := 0
	for block := range slices.Chunk(s.Steps, blockRows) {
		err := f.advance(ctx, block, note, func() {
			reporting.Lock()
			defer reporting.Unlock()
			done += len(block)
			progress(done, len(s.Steps)*len(f.ports))
		})
		if err != nil {
			return nil, err
		}
	}
	r.Seconds = time.Since(began).Seconds()
	for i, next := range f.newest() {
		r.Ports = append(r.Ports, r.score(i, lastValues[i], next))
	}
	r.average()
	return r, nil
}

func (r *Result) score(i int, lastValues []float64, next float64) Score {
	score := Score{Port: r.series.Ports[r.targets[i]], Range: r.series.Range(r.targets[i])}
	if !math.IsNaN(next) {
		score.Next = &next
	}
	for t, actual := range r.series.Column(r.targets[i]) {
		if t < r.Trained || math.IsNaN(actual) || math.IsNaN(lastValues[t]) {
			continue
		}
		if score.Scored++; score.Range > 0 {
			score.add(errorsOf((r.forecasts[i][t]-actual)/score.Range), score.Scored)
			score.LastValue.add(errorsOf((lastValues[t]-actual)/score.Range), score.Scored)
		}
	}
	return score
}

func errorsOf(miss float64) Errors { return Errors{miss * miss, math.Abs(miss)} }

// add makes e the mean of count errors, given the last.
func (e *Errors) add(last Errors, count int) {
	e.MSE += (last.MSE - e.MSE) / float64(count)
	e.MAE += (last.MAE - e.MAE) / float64(count)
}

func (r *Result) average() {
	var mean Errors
	for _, score := range r.Ports {
		if score.HasErrors() {
			r.Averaged++
			mean.add(score.Errors, r.Averaged)
			r.LastValue.add(score.LastValue, r.Averaged)
		}
	}
	r.MeanMSE, r.MeanMAE = mean.MSE, mean.MAE
}
