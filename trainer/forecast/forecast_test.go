package forecast

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/traffic/series"
)

var models = []Model{Best, ARIMA, ADPLSTM}

// small returns options that make each model quick.
func small(model Model, delay int) Options {
	o := DefaultOptions()
	o.Model, o.Delay, o.Train, o.Order, o.Window = model, delay, 40, Order{2, 1, 1}, 30
	o.Lags, o.Hidden, o.Epochs, o.LearningRate = 4, 8, 3, 0.01
	return o
}

func example(t testing.TB) *series.Series {
	return must.Get(series.ReadFile("../../examples/forecast/ports.csv", series.Options{}, new(series.Cursor)))(t)
}

// untidy returns the example's first rows, in which one port starts late, one
// is idle for long, and some values are missing.
func untidy(t testing.TB, count int) (ports []string, rows [][]float64) {
	s := example(t)
	for t, step := range s.Steps[:count] {
		if rows = append(rows, step.Values); t < 45 {
			step.Values[2], step.Values[3] = math.NaN(), 0
		}
		if t%17 == 5 {
			step.Values[0] = math.NaN()
		}
	}
	return s.Ports, rows
}

func observeAll(t testing.TB, f *Forecaster, rows [][]float64) (forecasts [][]float64) {
	for _, row := range rows {
		forecasts = append(forecasts, must.Get(f.Observe(row))(t))
	}
	return forecasts
}

func identical(a, b []float64) bool { return slices.Compare(a, b) == 0 }

func run(t testing.TB, s *series.Series, o Options) *Result {
	return must.Get(must.Get(New(s.Ports, o))(t).Run(context.Background(), s, func(int, int) {}))(t)
}

func seriesOf(count int, value func(t int) float64) *series.Series {
	s := &series.Series{Ports: []string{"port"}}
	for t := range count {
		s.Steps = append(s.Steps, series.Step{Values: []float64{value(t)}})
	}
	return s
}

// The change is made in the file, so that the reader's decisions are held to it too.
func TestNoForecastLooksAhead(t *testing.T) {
	const rows = 90
	forecasts := func(o Options, from int) []string {
		random, text, count, at := rand.New(rand.NewPCG(1, 2)), "time,a,b,counter\n", 0, 0
		for row := range rows {
			a, b := random.Float64()+float64(row%5), random.NormFloat64()
			at, count = at+10, count+random.IntN(100)
			if row >= 10 && row < 15 {
				continue // a gap, so that rows and steps differ
			}
			if row >= from {
				a, b, at, count = 1e6*a, -50, at+3, random.IntN(1e9)
			}
			text += fmt.Sprintf("%d,%g,%g,%d\n", at, a, b, count)
		}
		r := run(t, must.Get(series.Read(strings.NewReader(text), "", series.Options{Survey: o.Known()},
			new(series.Cursor)))(t), o)
		var lines []string
		for step := range rows {
			lines = append(lines, fmt.Sprint(r.forecasts()[0][step], r.forecasts()[1][step], r.forecasts()[2][step]))
		}
		return lines
	}
	for _, model := range models {
		for _, delay := range []int{1, 5} {
			o := small(model, delay)
			want := forecasts(o, rows)
			for _, from := range []int{o.Known(), o.Train + 1, 63, 64} { // best rebuilds at 64
				got, first := forecasts(o, from), from+delay
				if !slices.Equal(got[:first], want[:first]) || got[first] == want[first] {
					t.Errorf("%s, delay %d: a change from row %d on must first show in the forecast of row %d", model, delay, from, first)
				}
			}
		}
	}
}

func TestRunEqualsObserveWhateverTheColumns(t *testing.T) {
	s := example(t)
	s.Steps = s.Steps[:blockRows+20]
	for _, model := range models {
		o := small(model, 2)
		all := run(t, s, o)
		o.Columns = []string{"LEAF2"}
		f := must.Get(New(s.Ports, o))(t)
		for step := range len(s.Steps) - o.Delay {
			if got, want := must.Get(f.Observe(s.Steps[step].Values))(t)[0],
				all.forecasts()[2][step+o.Delay]; got != want {
				t.Fatalf("%s, step %d: %g alone and %g among all", model, step, got, want)
			}
		}
	}
}

func TestModelsBeatTheLastValue(t *testing.T) {
	s, mse := example(t), map[Model]float64{}
	for _, model := range models {
		o := DefaultOptions()
		o.Model, o.Columns = model, []string{"leaf2"}
		r := run(t, s, o)
		if mse[model] = r.MeanMSE; r.MeanMSE > 0.75*r.LastValue.MSE {
			t.Errorf("%s: MSE %g, and the last value has %g", model, r.MeanMSE, r.LastValue.MSE)
		}
	}
	if mse[Best] > min(mse[ARIMA], mse[ADPLSTM])/10 {
		t.Errorf("leaf2 follows the other ports, which best should see: %v", mse)
	}
}

func TestScoresByHand(t *testing.T) {
	nan := math.NaN()
	s := &series.Series{Ports: []string{"a", "flat"}}
	for _, a := range []float64{0, 10, 2, 4, 6, 8, nan, 3} {
		s.Steps = append(s.Steps, series.Step{Values: []float64{a, 7}})
	}
	o := small(ARIMA, 1)
	o.Order, o.Train = Order{D: 1}, 5 // which repeats the last value
	r := run(t, s, o)
	want := Errors{MSE: (0.2*0.2 + 0.5*0.5) / 2, MAE: (0.2 + 0.5) / 2}
	for _, got := range []Errors{{r.MeanMSE, r.MeanMAE}, r.LastValue, r.Ports[0].Errors} {
		if math.Abs(got.MSE-want.MSE)+math.Abs(got.MAE-want.MAE) > 1e-12 {
			t.Errorf("errors %v, want %v", got, want)
		}
	}
	var csv strings.Builder
	if err := r.WriteCSV(&csv); err != nil || csv.String() != "a,flat\n6,7\n8,7\n8,7\n" || r.Ports[0].Scored != 2 {
		t.Errorf("%d scored in %q, %v", r.Ports[0].Scored, &csv, err)
	}
}

func TestForecastsStayBounded(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for name, value := range map[string]func(int) float64{
		"spikes":   func(int) float64 { return math.Exp(12*random.NormFloat64()) / 1e5 },
		"doubling": func(t int) float64 { return math.Pow(2, float64(t%90)) },
		"square":   func(t int) float64 { return float64(t % 2) },
		"one step": func(t int) float64 { return float64(min(1, t/20)) },
		"tiny":     func(int) float64 { return 1e-300 * random.Float64() },
	} {
		s := seriesOf(150, value)
		for _, model := range models {
			o := small(model, 5)
			o.LearningRate = 1
			r, most := run(t, s, o), 0.0
			for step := r.Trained; step < len(s.Steps); step++ {
				most = slices.Max(s.Column(0)[:step-o.Delay+1])
				if got := r.forecasts()[0][step]; !(got >= 0 && got <= 1.25*most) {
					t.Fatalf("%s on %s: %g at step %d, after at most %g", model, name, got, step, most)
				}
			}
		}
	}
}

func TestSeriesWithoutNoiseAreExact(t *testing.T) {
	for name, value := range map[string]func(int) float64{
		"ramp": func(t int) float64 { return 1e9 + 3*float64(t) },
		"sine": func(t int) float64 { return math.Sin(float64(t) / 3) },
	} {
		for _, model := range []Model{Best, ARIMA} {
			o := DefaultOptions()
			o.Model, o.Delay = model, 3
			if r := run(t, seriesOf(230, value), o); r.MeanMSE > r.LastValue.MSE/1000 {
				t.Errorf("%s on a %s: MSE %g, and the last value has %g", model, name, r.MeanMSE, r.LastValue.MSE)
			}
		}
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	f := must.Get(New([]string{"a", "b"}, DefaultOptions()))(t)
	for _, row := range [][]float64{{1}, {1, math.Inf(1)}, {-1e31, 0}} {
		if _, err := f.Observe(row); err == nil || f.steps > 0 {
			t.Errorf("%v was taken", row)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := example(t)
	if _, err := must.Get(New(s.Ports, DefaultOptions()))(t).Run(ctx, s, func(int, int) {}); !errors.Is(err,
		context.Canceled) {
		t.Errorf("a cancelled run gives %v", err)
	}
}

func TestFileNamesStayPlain(t *testing.T) {
	got := fileNames([]string{"../up", "eth0/1", "ETH0:1", "-o", "", "zürich"})
	if want := []string{"_up", "eth0_1", "ETH0_1+3", "o", "_", "zürich"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func (r *Result) forecasts() [][]float64 {
	all := make([][]float64, len(r.outlooks))
	for i, outlooks := range r.outlooks {
		for _, o := range outlooks {
			all[i] = append(all[i], o.Forecast)
		}
	}
	return all
}
