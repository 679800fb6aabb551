package forecast

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wiresum/wiresum/trainer/forecast/internal/seasonal"
)

// Point is a forecast within its 90% interval.
type Point = seasonal.Point

// season is a port's long memory: its history, the record of its intervals, and
// for Best the forecasts that come from earlier days.
type season struct {
	seasonal.History
	Regression *seasonal.Regression `json:"regression,omitempty"`
	Band       seasonal.Band        `json:"band"`
	Misses     candidates           `json:"misses"`  // of late
	Waiting    packed               `json:"waiting"` // for their outcomes: a record for each forecast
}

// candidates are the forecasts that Best weighs. A scheduled job is forecast best by its own last run.
type candidates [finalPlace]float64

// A record in Waiting is the candidates, the forecast that they made, and its interval.
const (
	regressionPlace = iota
	blendPlace
	lastValuePlace
	yesterdayPlace
	lastWeekPlace
	finalPlace
	widthPlace
	recordSize
)

// clock is what a row's times say.
type clock struct {
	day     float64 // in steps, or 0 if they do not tell
	skipped int     // steps before this one that have no row
}

func (s *season) add(o *Options, value float64, c clock) {
	const searchEvery, searchUntil = 48, 3072 // steps
	day := s.Day
	switch n := len(s.Roots); {
	case c.day >= 1 && c.day <= seasonal.MaxDay:
		day = c.day
	case c.day > 0: // as a stream learns only after its survey
		day = 0
	case day == 0 && n%searchEvery == 0 && n <= searchUntil:
		day = s.FindDay()
	}
	if day != s.Day {
		s.Day, s.Regression, s.Waiting = day, nil, nil
	}
	if c.skipped > 0 && day > 0 { // keep the time of the week
		for range c.skipped % s.Days(seasonal.Week) {
			s.Add(math.NaN())
		}
		s.Waiting = nil
	}
	s.Add(value)
	if len(s.Waiting) < recordSize*o.Delay || math.IsNaN(value) {
		return
	}
	s.Band.Learn(s.Waiting[finalPlace], s.Waiting[widthPlace], value, o.Delay, s.Day)
	if s.Regression == nil || s.Regression.Reach == seasonal.NoDay {
		return
	}
	for i := range s.Misses {
		s.Misses[i] += (math.Abs(s.Waiting[i]-value) - s.Misses[i]) / max(3*s.Day, float64(o.Delay), recentSteps)
	}
}

// forecast returns the mean of the candidates, each weighed by how it has lately done. Without a
// season it is the blend.
func (s *season) forecast(o *Options, blended float64, measured bool, bounded func(float64) float64) float64 {
	c, final := candidates{}, blended
	if o.Model == Best && (s.Day > 0 || !o.blends()) {
		if s.Regression == nil {
			s.Regression, s.Band = seasonal.Replay(&s.History, o.Delay)
			measured = false // it has had this value
		}
		own := bounded(s.Regression.Step(&s.History, &s.Band, o.Delay, measured))
		c = candidates{own, blended, s.Ago(1), s.naive(1, o.Delay, o.Delay), s.naive(seasonal.Week, o.Delay, o.Delay)}
		if math.IsNaN(c[yesterdayPlace]) {
			c[yesterdayPlace] = blended
		}
		if math.IsNaN(c[lastWeekPlace]) {
			c[lastWeekPlace] = c[yesterdayPlace]
		}
		switch hours := 24 * float64(o.Delay) / s.Day; {
		case o.blends() && hours < 1 && len(s.Roots) < s.Days(2): // so near, the others need a day's record
		case slices.Max(s.Misses[:]) > 0:
			final = bounded(c.weighed(s.Misses))
		case !o.blends() || hours > 1: // none has a record yet, and the blend cannot see that far
			final = own
		}
	}
	s.Waiting = s.Waiting[max(0, len(s.Waiting)-recordSize*(o.Delay-1)):]
	s.Waiting = append(append(s.Waiting, c[:]...), final, s.Band.Width())
	return final
}

func (c candidates) weighed(misses candidates) float64 {
	const sharpness = 20
	least, weights := slices.Min(misses[:]), candidates{}
	for i, miss := range misses {
		if weights[i] = 1; miss > least {
			weights[i] = math.Pow(least/miss, sharpness)
		}
	}
	return stat.Mean(c[:], weights[:])
}

// width returns that of the interval of the forecast that is due, or NaN.
func (s *season) width(delay int) float64 {
	if s == nil || len(s.Waiting) < recordSize*delay || s.Waiting[widthPlace] == 0 {
		return math.NaN()
	}
	return s.Waiting[widthPlace]
}

// naive returns the value that a step ahead had whole periods of some days ago, as known a delay before it, or NaN.
func (s *season) naive(days, delay, ahead int) float64 {
	if s == nil || s.Day == 0 {
		return math.NaN()
	}
	return s.Ago(s.Lag(days, delay) - ahead + 1)
}

func (s *season) whole(o *Options) bool {
	r := s.Regression
	return (s.Day == 0 || s.Day >= 1 && s.Day <= seasonal.MaxDay) && len(s.Roots) > 0 && whole(s.Roots, len(s.Roots)) &&
		len(s.Waiting)%recordSize == 0 && len(s.Waiting) <= recordSize*o.Delay && whole(s.Waiting, len(s.Waiting)) &&
		min(s.Band.Miss, float64(s.Band.Count), slices.Min(s.Misses[:])) >= 0 &&
		(r == nil || min(r.Count, r.Miss) >= 0 && whole(r.Products, len(seasonal.NewRegression().Products)))
}

// point returns a forecast with its interval, within what the port can be expected to do.
func (p *port) point(at Point) Point {
	scale := p.Seen.scale()
	forecast := max(scale.Least, min(at.Forecast, scale.Most))
	if p.Seen.Least >= 0 {
		at.Low = max(at.Low, 0)
	}
	return Point{Forecast: forecast, Low: min(at.Low, forecast), High: max(at.High, forecast)}
}

// Curves returns the forecasts of each of the Columns for the next steps. They come from the port's
// own history alone. A port that has had no value has NaN.
func (f *Forecaster) Curves(horizon int) ([][]Point, error) {
	const maxPoints = 10_000_000
	switch {
	case f.options.Model != Best || f.options.Season == NoSeason:
		return nil, errors.New("a curve needs the model best, and the history that a season of -1 does not keep")
	case horizon < 1 || horizon > maxDelay || horizon*len(f.ports) > maxPoints:
		return nil, fmt.Errorf("the horizon is %d steps, and must be from 1 to %d, with at most %d forecasts in all",
			horizon, maxDelay, maxPoints)
	}
	curves := make([][]Point, len(f.ports))
	for i, p := range f.ports {
		if last := p.last(1); p.Season == nil {
			curves[i] = slices.Repeat([]Point{{Forecast: last, Low: last, High: last}}, horizon)
			continue
		}
		for _, at := range p.Season.Curve(horizon) {
			curves[i] = append(curves[i], p.point(at))
		}
	}
	return curves, nil
}
