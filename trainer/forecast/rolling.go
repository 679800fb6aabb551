package forecast

import "github.com/wiresum/wiresum/trainer/forecast/internal/arima"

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
