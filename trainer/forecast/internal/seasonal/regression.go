package seasonal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model/matrix"
	"github.com/wiresum/wiresum/trainer/forecast/internal/numbers"
)

// Regression is an online ridge regression that weighs each example down by its
// miss, and so tends to the least absolute error.
type Regression struct {
	Reach    Reach          `json:"reach"`    // of the examples that it has had
	Count    float64        `json:"count"`    // of them, as far as they are remembered
	Miss     float64        `json:"miss"`     // their mean absolute miss
	Products numbers.Packed `json:"products"` // of the inputs with each other, and then with the outcome
}

// NewRegression returns one that has learnt nothing.
func NewRegression() *Regression { return &Regression{Products: make([]float64, (Inputs+1)*Inputs)} }

// prior holds until examples say otherwise: what sets today apart fades over hours, and a part of it lasts.
func (h *History) prior(steps int, reach Reach) (weights [Inputs]float64) {
	if reach != NoDay {
		hours := 24 * float64(steps) / h.Day
		fresh := math.Exp(-hours / 4)
		weights[lastHour], weights[lastDay] = 0.8*fresh, 0.3*(1-fresh)*math.Exp(-hours/100)
	}
	return weights
}

func (r *Regression) weights(h *History, steps int, reach Reach) [Inputs]float64 {
	weights := h.prior(steps, reach)
	if (r.Reach == NoDay) != (reach == NoDay) || r.Miss == 0 {
		return weights
	}
	products := matrix.Matrix{Rows: Inputs, Columns: Inputs, Values: slices.Clone(r.Products[:Inputs*Inputs])}
	solved := slices.Clone(r.Products[Inputs*Inputs:])
	for i := range Inputs {
		ridge := 15 * r.Miss
		if i < Inputs-sharpInputs { // misses within a horizon of each other say much the same of a slow input
			ridge *= float64(steps)
		}
		products.Row(i)[i] += ridge
		solved[i] += ridge * weights[i]
	}
	if products.SolveRidge(0, solved) && !floats.HasNaN(solved) {
		copy(weights[:], solved)
	}
	return weights
}

func (e *example) forecast(weights [Inputs]float64) float64 {
	return e.guess + floats.Dot(weights[:], e.inputs[:])
}

func (r *Regression) step(h *History, band *Band, now, steps int, measured bool) float64 {
	e := h.example(now, steps)
	weights := r.weights(h, steps, e.reach)
	if measured && now >= steps {
		if past := h.example(now-steps, steps); past.reach == e.reach {
			if e.reach != r.Reach { // the misses of the first day or week say little of the next
				r.forget(e.reach)
				*band = Band{Count: 1, Miss: band.Miss}
			}
			r.learn(&past, h.Roots[now], past.forecast(weights), max(2000, weeks*Week*h.Day))
		}
	}
	return unroot(e.forecast(weights))
}

// Step learns from the newest value, if it was measured, and forecasts some steps on.
// It starts the band afresh whenever its Reach grows.
func (r *Regression) Step(h *History, band *Band, steps int, measured bool) float64 {
	return r.step(h, band, len(h.Roots)-1, steps, measured)
}

func (r *Regression) forget(reach Reach) {
	kept := 0.1
	if r.Reach == NoDay || reach == NoDay { // the inputs mean other things
		kept = 0
	}
	floats.Scale(kept, r.Products)
	r.Reach, r.Count = reach, kept*r.Count
}

func (r *Regression) learn(e *example, outcome, forecast, memory float64) {
	miss := math.Abs(outcome - forecast)
	r.Count = r.Count*(1-1/memory) + 1
	if r.Miss += (miss - r.Miss) / r.Count; r.Miss == 0 {
		return
	}
	weight := 1 / max(miss, r.Miss/2)
	floats.Scale(1-1/memory, r.Products)
	for i, x := range append(e.inputs[:], outcome-e.guess) {
		floats.AddScaled(r.Products[i*Inputs:][:Inputs], weight*x, e.inputs[:])
	}
}

// Replay returns the regression that all of a history makes, and the band of its forecasts.
func Replay(h *History, steps int) (*Regression, Band) {
	r, band := NewRegression(), Band{}
	forecasts, widths := make([]float64, len(h.Roots)), make([]float64, len(h.Roots))
	for now, outcome := range h.Roots {
		if now >= steps {
			band.Learn(forecasts[now-steps], widths[now-steps], unroot(outcome), steps, h.Day)
		}
		forecasts[now], widths[now] = r.step(h, &band, now, steps, true), band.Width()
	}
	return r, band
}

// Point is a forecast within its interval.
type Point struct {
	Forecast float64 `json:"forecast"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// Curve forecasts each of the next steps. It learns horizons that double, and blends those on either side.
func (h *History) Curve(horizon int) []Point {
	type rung struct {
		*Regression
		width float64
	}
	now, points := len(h.Roots)-1, make([]Point, horizon)
	var below, above rung
	for steps, far := 1, 0; steps <= horizon; steps++ {
		if steps > far {
			far = max(1, 2*far)
			r, band := Replay(h, far)
			// Further ahead is never surer, also where the history is too short to show it.
			below, above = above, rung{r, max(above.width, band.Width())}
			if steps == 1 {
				below = above
			}
		}
		e, share := h.example(now, steps), 1+math.Log2(float64(steps)/float64(far))
		forecast := unroot(share*e.forecast(above.weights(h, far, e.reach)) +
			(1-share)*e.forecast(below.weights(h, max(1, far/2), e.reach)))
		points[steps-1] = Within(forecast, share*above.width+(1-share)*below.width)
	}
	return points
}
