// Package plot draws wiresum's charts, in one style.
package plot

import (
	"image/color"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/wiresum/wiresum/internal/atomicfile"
)

// Chart is a picture under construction.
type Chart struct {
	plot   *plot.Plot
	series int
	err    error // the first, which Save returns
}

// Okabe and Ito's colours, which colour-blind readers can tell apart.
var colours = []color.NRGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}}

// New starts a chart.
func New(title, xLabel, yLabel string) *Chart {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, xLabel, yLabel
	p.Legend.Top, p.Legend.Left = true, true
	return &Chart{plot: p}
}

func (c *Chart) nextColour() color.NRGBA {
	c.series++
	return colours[(c.series-1)%len(colours)]
}

func (c *Chart) failed(err error) bool {
	if c.err == nil {
		c.err = err
	}
	return err != nil
}

// Scatter adds a series of points. Without a name it is not in the legend.
func (c *Chart) Scatter(name string, xs, ys []float64) {
	points := make(plotter.XYs, len(xs))
	for i := range points {
		points[i] = plotter.XY{X: xs[i], Y: ys[i]}
	}
	scatter, err := plotter.NewScatter(points)
	if c.failed(err) || len(points) == 0 {
		return
	}
	colour := c.nextColour()
	colour.A = 150
	scatter.GlyphStyle = draw.GlyphStyle{Color: colour, Radius: 1.5, Shape: draw.CircleGlyph{}}
	if c.plot.Add(scatter); name != "" {
		c.plot.Legend.Add(name, scatter)
	}
}

// Diagonal gives both axes the range of all that was added, and draws y = x.
func (c *Chart) Diagonal() {
	x, y := &c.plot.X, &c.plot.Y
	x.Min, x.Max = min(x.Min, y.Min, 0), max(x.Max, y.Max, math.SmallestNonzeroFloat32)
	y.Min, y.Max = x.Min, x.Max
	line := plotter.NewFunction(func(x float64) float64 { return x })
	line.Color, line.Dashes = color.Gray{Y: 110}, []vg.Length{4, 3}
	c.plot.Add(line)
}

// Boxes adds, at each whole x, a box of the quartiles of its values.
func (c *Chart) Boxes(values map[int][]float64) {
	var ticks plot.ConstantTicks
	for _, x := range slices.Sorted(maps.Keys(values)) {
		box, err := plotter.NewBoxPlot(14, float64(x), plotter.Values(values[x]))
		if c.failed(err) {
			return
		}
		box.MedianStyle.Color, box.GlyphStyle.Radius = colours[1], 1.5
		c.plot.Add(box)
		ticks = append(ticks, plot.Tick{Value: float64(x), Label: strconv.Itoa(x)})
	}
	c.plot.X.Tick.Marker = ticks
}

// Bars adds a named horizontal bar for each value, the first at the top.
func (c *Chart) Bars(names []string, values []float64) {
	names, values = slices.Clone(names), slices.Clone(values)
	slices.Reverse(names)
	slices.Reverse(values)
	bars, err := plotter.NewBarChart(plotter.Values(values), 8)
	if c.failed(err) {
		return
	}
	bars.Horizontal, bars.Color, bars.LineStyle.Width = true, c.nextColour(), 0
	c.plot.Add(bars)
	c.plot.NominalY(names...)
}

// Save writes the chart in the format that the file's name ends in, such as svg or png.
func (c *Chart) Save(path string) error {
	picture, err := c.plot.WriterTo(16*vg.Centimeter, 13*vg.Centimeter, strings.TrimPrefix(filepath.Ext(path), "."))
	if c.failed(err); c.err != nil {
		return c.err
	}
	return atomicfile.Stream(path, func(w io.Writer) error {
		_, err := picture.WriteTo(w)
		return err
	})
}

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
