package forecast

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/traffic/series"
)

const hours = 24 // steps in a day

// office is busy by day, and half as busy at weekends.
func office(step int) float64 {
	busy := 4 * math.Pow(math.Sin(math.Pi*float64(step)/hours), 4)
	if step/hours%7 >= 5 {
		busy /= 2
	}
	return 1e6 * (1 + busy)
}

// offices returns some weeks of noisy hours. Only the steps that keep allows have a row.
func offices(t *testing.T, weeks int, timed bool, keep func(step int) bool) (*series.Series, *series.Cursor) {
	random, text, cursor := rand.New(rand.NewPCG(1, 1)), "time,a\n", new(series.Cursor)
	for step := range weeks * 7 * hours {
		if value := office(step) * (1 + 0.05*random.NormFloat64()); keep(step) && timed {
			text += fmt.Sprint(1700006400+3600*step, ",", value, "\n")
		} else if keep(step) {
			text += fmt.Sprint(step, ",", value, "\n")
		}
	}
	return must.Get(series.Read(strings.NewReader(text), "f", series.Options{}, cursor))(t), cursor
}

func always(int) bool { return true }

func runAhead(t *testing.T, s *series.Series, cursor *series.Cursor, delay int) (*Forecaster, Score) {
	o := DefaultOptions()
	o.Delay, o.Train = delay, 400
	f := must.Get(New(s.Ports, o))(t)
	f.Cursor = cursor
	return f, must.Get(f.Run(t.Context(), s, func(int, int) {}))(t).Ports[0]
}

func TestSeasonsBeatTheNaiveForecasts(t *testing.T) {
	for _, timed := range []bool{true, false} {
		for _, delay := range []int{6, hours, 300} {
			s, cursor := offices(t, 8, timed, always)
			_, score := runAhead(t, s, cursor, delay)
			if score.Day != hours {
				t.Fatalf("timed %t: a day has %v steps", timed, score.Day)
			}
			if week := score.LastWeek; week.Model.MAE > 0.9*week.MAE && delay <= hours ||
				week.Model.MAE > 1.2*week.MAE ||
				week.MAE > score.Yesterday.MAE || math.Abs(*score.Coverage-0.9) > 0.05 {
				t.Errorf("timed %t, delay %d: %+v, and %v are covered", timed, delay, week, *score.Coverage)
			}
		}
	}
}

func TestTheCurveHasTheWeekendEvenAfterAnOutage(t *testing.T) {
	const weeks = 5
	s, cursor := offices(t, weeks, true, func(step int) bool { return step < 700 || step > 790 })
	f, _ := runAhead(t, s, cursor, 300)
	for step, p := range must.Get(f.Curves(7 * hours))(t)[0] {
		want := office(weeks*7*hours + step)
		if math.Abs(p.Forecast/want-1) > 0.15 || p.Low > 0.99*p.Forecast || p.High < 1.01*p.Forecast ||
			p.High > 1.5*want {
			t.Errorf("step %d: %+v, want %.0f", step, p, want)
		}
	}
}

func TestSeasonsResumeExactlyAndNeverLookAhead(t *testing.T) {
	s, _ := offices(t, 3, true, always)
	o, path := DefaultOptions(), filepath.Join(t.TempDir(), "state.json")
	o.Delay = 5
	whole, resumed := must.Get(New(s.Ports, o))(t), must.Get(New(s.Ports, o))(t)
	r := must.Get(whole.Run(t.Context(), s, func(int, int) {}))(t)
	for i, step := range s.Steps[:len(s.Steps)-o.Delay] {
		if i%100 == 99 {
			must.Do(t, resumed.Save(path))
			resumed = must.Get(Load(path))(t)
		}
		if got, want := must.Get(resumed.Observe(step.Values))(t)[0], r.outlooks[0][i+o.Delay].Forecast; got != want {
			t.Fatalf("step %d: %v, want %v", i, got, want)
		}
	}
}

func TestNoiseHasNoSeason(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 1)), &series.Series{Ports: []string{"noise", "walk"}}
	for walk := 1000.0; len(s.Steps) < 3000; walk += random.NormFloat64() {
		s.Steps = append(s.Steps, series.Step{Values: []float64{random.Float64(), walk}})
	}
	f, _ := runAhead(t, s, new(series.Cursor), 300)
	for range 5 {
		must.Get(f.ObserveSteps(s.Steps))(t)
	}
	if kept := len(f.ports[0].Season.Roots); kept > 4096 {
		t.Errorf("%d steps are kept", kept)
	}
	if noise, walk := f.ports[0].Season.Day, f.ports[1].Season.Day; noise != 0 || walk != 0 {
		t.Errorf("found days of %v and %v steps", noise, walk)
	}
}
