package plot

import (
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

// CDF adds the cumulative distribution of positive values, on a logarithmic axis.
func (c *Chart) CDF(name string, values []float64) {
	if len(values) == 0 {
		return
	}
	values = slices.Sorted(slices.Values(values))
	points := plotter.XYs{{X: 0.9 * values[0]}}
	for i, value := range values {
		points = append(points, plotter.XY{X: value, Y: float64(i+1) / float64(len(values))})
	}
	line, err := plotter.NewLine(points)
	if c.failed(err) {
		return
	}
	if c.series >= len(colours) {
		line.Dashes = []vg.Length{4, 2}
	}
	line.Color, line.StepStyle = c.nextColour(), plotter.PostStep
	c.plot.X.Scale, c.plot.X.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
	c.plot.Add(line)
	c.plot.Legend.Add(name, line)
}
