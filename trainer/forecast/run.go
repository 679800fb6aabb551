package forecast

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/wiresum/wiresum/traffic/series"
	"github.com/wiresum/wiresum/trainer/forecast/internal/seasonal"
)

// Errors are the mean errors of a port's forecasts, each divided by the port's range.
type Errors struct {
	MSE float64 `json:"mse"`
	MAE float64 `json:"mae"`
}

// Naive is how well the value of the same time on an earlier day does, on the steps that have one.
type Naive struct {
	Errors
	Scored int    `json:"scored"`
	Model  Errors `json:"model"` // the model's errors on the same steps
}

func (n *Naive) add(naive, model Errors) *Naive {
	if n == nil {
		n = new(Naive)
	}
	n.Scored++
	n.Errors.add(naive, n.Scored)
	n.Model.add(model, n.Scored)
	return n
}

// Score is how well one port was forecast.
type Score struct {
	Port string `json:"port"`
	Errors
	LastValue Errors   `json:"last_value"` // of repeating the newest value that is known
	Range     float64  `json:"range"`      // of all its values in the series, in their units
	Scored    int      `json:"scored"`     // the steps that had a value
	Next      *float64 `json:"next"`       // the forecast for Delay steps after the last

	Day       float64  `json:"season,omitempty"` // in steps
	Yesterday *Naive   `json:"yesterday,omitempty"`
	LastWeek  *Naive   `json:"last_week,omitempty"`
	Coverage  *float64 `json:"coverage,omitempty"` // the share of values within their 90% intervals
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

	// Bounds makes WriteCSV add the interval of each forecast.
	Bounds bool `json:"-"`

	series   *series.Series
	targets  []int
	outlooks [][]outlook // by port, for every step of the series
}

// outlook is what was expected of a step. What was not known is NaN.
type outlook struct {
	Point
	last, yesterday, lastWeek float64
}

func (p *port) outlook(delay int) outlook {
	o := outlook{Point{Forecast: p.Pending[0], Low: math.NaN(), High: math.NaN()}, p.last(delay),
		p.Season.naive(1, delay, 1), p.Season.naive(seasonal.Week, delay, 1)}
	if width := p.Season.width(delay); !math.IsNaN(width) {
		o.Point = p.point(seasonal.Within(o.Forecast, width))
	}
	return o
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
	r.outlooks = make([][]outlook, len(f.ports))
	note := func(i, _ int) { r.outlooks[i] = append(r.outlooks[i], f.ports[i].outlook(o.Delay)) }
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
		r.Ports = append(r.Ports, r.score(i, next))
		if s := f.ports[i].Season; s != nil {
			r.Ports[i].Day = s.Day
		}
	}
	r.average()
	return r, nil
}

func (r *Result) score(i int, next float64) Score {
	score := Score{Port: r.series.Ports[r.targets[i]], Range: r.series.Range(r.targets[i])}
	if !math.IsNaN(next) {
		score.Next = &next
	}
	var bounded, within float64
	for t, actual := range r.series.Column(r.targets[i]) {
		o := r.outlooks[i][t]
		if t < r.Trained || math.IsNaN(actual) || math.IsNaN(o.last) {
			continue
		}
		if score.Scored++; score.Range == 0 {
			continue
		}
		of := func(forecast float64) Errors { return errorsOf((forecast - actual) / score.Range) }
		score.add(of(o.Forecast), score.Scored)
		score.LastValue.add(of(o.last), score.Scored)
		if !math.IsNaN(o.yesterday) {
			score.Yesterday = score.Yesterday.add(of(o.yesterday), of(o.Forecast))
		}
		if !math.IsNaN(o.lastWeek) {
			score.LastWeek = score.LastWeek.add(of(o.lastWeek), of(o.Forecast))
		}
		if !math.IsNaN(o.Low) {
			if bounded++; actual >= o.Low && actual <= o.High {
				within++
			}
			score.Coverage = new(within / bounded)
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
