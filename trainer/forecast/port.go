package forecast

import (
	"context"
	"math"
	"slices"

	"github.com/wiresum/wiresum/model/lstm"
	"github.com/wiresum/wiresum/trainer/forecast/internal/arima"
	"github.com/wiresum/wiresum/trainer/forecast/internal/kernelridge"
)

// memory is about how many steps a running mean remembers.
const memory = 2000

// share returns the weight in a running mean of the value that makes count.
func share(count int) float64 { return 1 / float64(min(count, memory)) }

// summary describes the values of a port so far.
type summary struct {
	Count    int     `json:"count"`
	Mean     float64 `json:"mean"`
	Variance float64 `json:"variance"`
	Least    float64 `json:"least"`
	Most     float64 `json:"most"`
}

func (s *summary) add(value float64) {
	if s.Count++; s.Count == 1 {
		s.Least, s.Most = value, value
	}
	weight, deviation := share(s.Count), value-s.Mean
	s.Mean += weight * deviation
	s.Variance = (1 - weight) * (s.Variance + weight*deviation*deviation)
	s.Least, s.Most = min(s.Least, value), max(s.Most, value)
}

// scale leaves forecasts some room to follow a trend, but none below zero for a
// port that has never been there.
func (s *summary) scale() lstm.Scale {
	room := (s.Most - s.Least) / 4
	// After a long rest, the variance has decayed to nothing.
	scale := lstm.Scale{Mean: s.Mean, Deviation: max(math.Sqrt(s.Variance), room*1e-9), Least: s.Least - room, Most: s.Most + room}
	if s.Least >= 0 {
		scale.Least = max(0, scale.Least)
	}
	return scale
}

// hints are the forecasts of one port that come from all ports.
type hints = [kernelridge.Views]float64

// A port is the forecaster of one column. Its model is made when first needed,
// so that an idle port costs next to nothing.
type port struct {
	Seen    summary `json:"seen"`
	Recent  packed  `json:"recent"`  // from its first value on, newest last; a gap repeats the value before
	Pending packed  `json:"pending"` // the forecasts of the next Delay steps

	ARIMA  *rolling  `json:"arima,omitempty"`
	LSTM   *adaptive `json:"-"` // stored as an adaptiveState
	Blend  *blend    `json:"blend,omitempty"`
	Season *season   `json:"season,omitempty"`
}

// last returns the value of some steps ago, where 1 is the newest, or NaN.
func (p *port) last(steps int) float64 {
	if steps > len(p.Recent) {
		return math.NaN()
	}
	return p.Recent[len(p.Recent)-steps]
}

// push appends to a queue of at most size values.
func push[S ~[]E, E any](queue S, value E, size int) S {
	return append(queue[max(0, len(queue)+1-size):], value)
}

// observe takes a value, or NaN, and adds a forecast to those pending.
func (p *port) observe(ctx context.Context, o *Options, value float64, from hints, c clock, trained bool) {
	measured := !math.IsNaN(value)
	if measured {
		p.Seen.add(value)
	}
	if p.Season == nil && o.Season != NoSeason && p.Seen.Least < p.Seen.Most {
		p.Season = new(season)
		p.Season.Add(p.last(1))
	}
	if p.Season != nil {
		p.Season.add(o, value, c)
	}
	if !measured {
		value = p.last(1)
	}
	if p.Seen.Count > 0 {
		p.Recent = push(p.Recent, value, o.keptRows())
	}
	forecast := value
	switch {
	case p.Seen.Least == p.Seen.Most || len(p.Recent) < o.leastRows():
	case o.Model == Best && !o.blends():
	case o.Model == Best:
		if p.Blend == nil {
			p.Blend = newBlend()
		}
		forecast = p.Blend.step(p, o.Delay, from, measured)
	case !trained:
	case o.Model == ARIMA:
		if p.ARIMA == nil {
			p.ARIMA = newRolling(o)
		}
		forecast = p.ARIMA.forecast(o, p.Recent)
	case p.LSTM == nil:
		p.LSTM = newAdaptive(ctx, o, p)
		forecast = p.LSTM.forecast(p.Recent, o.Delay)
	default:
		p.LSTM.tune(o, p, measured)
		forecast = p.LSTM.forecast(p.Recent, o.Delay)
	}
	bounded := func(x float64) float64 {
		if math.IsNaN(x) {
			return value
		}
		return p.point(Point{Forecast: x}).Forecast
	}
	if p.Season != nil {
		forecast = p.Season.forecast(o, bounded(forecast), measured, bounded)
	}
	if !trained {
		forecast = value
	}
	p.Pending = push(p.Pending, bounded(forecast), o.Delay)
}

func newPort(delay int) *port { return &port{Pending: slices.Repeat(packed{math.NaN()}, delay)} }

// restartEvery is how often a fit also starts from nothing.
const restartEvery = 50

// rolling is an ARIMA model that is fitted again at every step.
type rolling struct {
	Parameters packed `json:"parameters"`
	Fits       int    `json:"fits"`

	fitter *arima.Fitter
}

func newRolling(o *Options) *rolling {
	fitter := arima.NewFitter(o.Order.P, o.Order.D, o.Order.Q)
	return &rolling{Parameters: make(packed, fitter.Parameters()), fitter: fitter}
}

func (r *rolling) forecast(o *Options, recent []float64) float64 {
	restart := r.Fits%restartEvery == 0
	r.Fits++
	return r.fitter.Forecast(r.Parameters, recent[max(0, len(recent)-o.Window):], o.Delay, restart)
}
