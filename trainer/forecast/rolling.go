package forecast

import "github.com/wiresum/wiresum/trainer/forecast/internal/arima"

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
	restart := r.Fits%arima.RestartEvery == 0
	r.Fits++
	return r.fitter.Forecast(r.Parameters, recent[max(0, len(recent)-o.Window):], o.Delay, restart)
}
