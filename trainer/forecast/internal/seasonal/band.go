package seasonal

import "math"

// Confidence is the share of values that an interval is to hold.
const Confidence = 0.9

// Band sizes the intervals of forecasts by their own record: a multiple of the
// recent miss, which grows with each value outside and shrinks with each inside.
type Band struct {
	Count   int     `json:"count"`
	Miss    float64 `json:"miss"`
	Stretch float64 `json:"stretch"` // a logarithm
}

// Width returns how far an interval now reaches to either side, in roots.
func (b *Band) Width() float64 {
	const normal = 2.06 // mean absolute deviations, which hold 90% of a normal distribution
	return normal * b.Miss * math.Exp(b.Stretch)
}

// Learn takes the outcome of a forecast that was made some steps ago, with the width of that time.
func (b *Band) Learn(forecast, width, outcome float64, steps int, day float64) {
	const mostStretch = 1.5
	miss, pace := math.Abs(root(outcome)-root(forecast)), 0.5/(float64(steps)+max(20, day/4))
	b.Count++
	b.Miss += (miss - b.Miss) / min(float64(b.Count), max(100, 4*day, 2*float64(steps)))
	if width == 0 {
		return
	}
	if b.Stretch -= pace * (1 - Confidence); miss > width {
		b.Stretch += pace
	}
	b.Stretch = max(-mostStretch, min(b.Stretch, mostStretch))
}

// Within returns a forecast with the interval of a width.
func Within(forecast, width float64) Point {
	low, high := unroot(root(forecast)-width), unroot(root(forecast)+width)
	return Point{forecast, min(low, forecast), max(high, forecast)}
}
