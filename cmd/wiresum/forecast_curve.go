package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/wiresum/wiresum/internal/csvout"
	"github.com/wiresum/wiresum/traffic/series"
	"github.com/wiresum/wiresum/trainer/forecast"
)

// forecastCurve is each port's forecasts for the steps after the series.
type forecastCurve struct {
	Times []string                    `json:"times"` // or the steps ahead, if the series has none
	Ports map[string][]forecast.Point `json:"ports"` // those that have had a value

	timeColumn string
	names      []string
}

// horizonSteps reads a number of steps, or a time such as 90m, 6h or 7d.
func horizonSteps(text string, cursor *series.Cursor) (int, error) {
	if steps, err := strconv.Atoi(text); err == nil {
		return steps, nil
	}
	span, err := time.ParseDuration(strings.NewReplacer("d", "h", "w", "h").Replace(text))
	days := span.Hours()
	switch unit := strings.TrimLeft(text, "0123456789."); {
	case err != nil || unit != "d" && unit != "w" && strings.ContainsAny(unit, "dw"):
		return 0, fmt.Errorf("--horizon %q is neither a number of steps nor a time such as 6h or 7d", text)
	case cursor.Day() == 0:
		return 0, fmt.Errorf("the series has no dates, so --horizon must be a number of steps, and not %s", text)
	case unit == "w":
		days *= 7
	case unit != "d":
		days /= 24
	}
	return int(min(math.Ceil(days*cursor.Day()-1e-6), math.MaxInt32)), nil
}

func newForecastCurve(f *forecast.Forecaster, horizon, timeColumn string) (*forecastCurve, error) {
	steps, err := horizonSteps(horizon, f.Cursor)
	if err != nil {
		return nil, err
	}
	curves, err := f.Curves(steps)
	if err != nil {
		return nil, err
	}
	c := &forecastCurve{Ports: map[string][]forecast.Point{}, timeColumn: timeColumn}
	if timeColumn == "" {
		c.timeColumn = "step"
	}
	for step := range steps {
		c.Times = append(c.Times, f.Cursor.After(step+1))
	}
	for i, name := range f.Columns() {
		if !math.IsNaN(curves[i][0].Forecast) {
			c.Ports[name], c.names = curves[i], append(c.names, name)
		}
	}
	return c, nil
}

func (c *forecastCurve) writeCSV(w io.Writer) error {
	out := csvout.New(w, append([]string{c.timeColumn}, forecast.WithBounds(c.names)...)...)
	for step, at := range c.Times {
		out.Text(at)
		for _, name := range c.names {
			p := c.Ports[name][step]
			out.Float(p.Forecast)
			out.Float(p.Low)
			out.Float(p.High)
		}
		if err := out.EndRow(); err != nil {
			return err
		}
	}
	return out.Flush()
}

// print shows a few steps, evenly spaced up to the last.
func (c *forecastCurve) print(w io.Writer) {
	const rows = 12
	fmt.Fprintf(w, "\nport\t%s\tforecast\t90%% interval\n", c.timeColumn)
	stride := (len(c.Times) + rows - 1) / rows
	for _, name := range c.names {
		for step := (len(c.Times) - 1) % stride; step < len(c.Times); step += stride {
			p := c.Ports[name][step]
			fmt.Fprintf(w, "%s\t%s\t%s\t%s to %s\n", name, c.Times[step], amount(p.Forecast), amount(p.Low),
				amount(p.High))
		}
	}
	if stride > 1 {
		fmt.Fprintf(w, "\nThat is one step in %d; --curve FILE and --json have all %d.\n", stride, len(c.Times))
	}
}
