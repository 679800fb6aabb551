package plot

import (
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// Line adds a named line through values at first, first + 1 and so on. It is broken where one is NaN.
func (c *Chart) Line(name string, first int, values []float64) {
	style := draw.LineStyle{Color: c.nextColour(), Width: 0.8}
	c.plot.Legend.Add(name, &plotter.Line{LineStyle: style})
	var points plotter.XYs
	for i, value := range values {
		if !math.IsNaN(value) {
			points = append(points, plotter.XY{X: float64(first + i), Y: value})
		}
		if len(points) > 0 && (math.IsNaN(value) || i == len(values)-1) {
			c.plot.Add(&plotter.Line{XYs: points, LineStyle: style})
			points = nil
		}
	}
}

// NameX labels x = 0, 1 and so on, as far as there is room.
func (c *Chart) NameX(names []string) {
	const room = 36
	var ticks plot.ConstantTicks
	for i := 0; i < len(names); i += (len(names) + room - 1) / room {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: names[i]})
	}
	x := &c.plot.X
	x.Tick.Marker, x.Min, x.Max = ticks, -0.5, float64(len(names))-0.5
	x.Tick.Label.Rotation, x.Tick.Label.XAlign, x.Tick.Label.YAlign = math.Pi/2, draw.XRight, draw.YCenter
}

// Headroom extends y down to zero, and up so that the legend hides nothing.
func (c *Chart) Headroom() {
	y := &c.plot.Y
	y.Min = min(y.Min, 0)
	y.Max = max(y.Max, y.Min+math.SmallestNonzeroFloat32)
	y.Max += (y.Max - y.Min) / 8
}
