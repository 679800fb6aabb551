package forecast

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/csvout"
	"github.com/wiresum/wiresum/internal/plot"
)

// WriteCSV writes a row for each step after training: its time, if the series
// has times, and its forecasts, in the series' units and under its names.
func (r *Result) WriteCSV(w io.Writer) error {
	s, names := r.series, pick(r.series.Ports, r.targets)
	if r.Bounds {
		names = WithBounds(names)
	}
	if s.TimeColumn != "" {
		names = append([]string{s.TimeColumn}, names...)
	}
	out := csvout.New(w, names...)
	for t := r.Trained; t < len(s.Steps); t++ {
		if s.TimeColumn != "" {
			out.Text(s.Steps[t].Time)
		}
		for _, outlooks := range r.outlooks {
			if out.Float(outlooks[t].Forecast); r.Bounds {
				out.Float(outlooks[t].Low)
				out.Float(outlooks[t].High)
			}
		}
		if err := out.EndRow(); err != nil {
			return err
		}
	}
	return out.Flush()
}

// WithBounds returns the columns of some ports' forecasts and intervals.
func WithBounds(ports []string) (columns []string) {
	for _, port := range ports {
		columns = append(columns, port, port+"_low", port+"_high")
	}
	return columns
}

// plottedSteps is as many as can be told apart.
const plottedSteps = 200

// SaveCharts writes errors.svg, of the error by port, and under ports/ a chart of
// each port's last forecasts and actual values.
func (r *Result) SaveCharts(dir string) error {
	names := pick(r.series.Ports, r.targets)
	var places, ours, lastValue []float64
	for i, file := range fileNames(names) {
		first := max(r.Trained, len(r.series.Steps)-plottedSteps)
		chart := plot.New(fmt.Sprintf("%s: %s, delay %d", names[i], r.Model, r.Delay), "step", "traffic")
		chart.Line("actual", first, r.series.Column(r.targets[i])[first:])
		var forecasts []float64
		for _, o := range r.outlooks[i][first:] {
			forecasts = append(forecasts, o.Forecast)
		}
		chart.Line("forecast", first, forecasts)
		chart.Headroom()
		if err := chart.Save(filepath.Join(dir, "ports", file+".svg")); err != nil {
			return err
		}
		places, ours, lastValue = append(places, float64(i)), append(ours, r.Ports[i].MSE), append(lastValue, r.Ports[i].LastValue.MSE)
	}
	chart := plot.New(fmt.Sprintf("Error by port, delay %d", r.Delay), "port", "MSE, relative to the port's range")
	chart.Scatter("last value", places, lastValue)
	chart.Scatter(string(r.Model), places, ours)
	chart.NameX(names)
	chart.Headroom()
	return chart.Save(filepath.Join(dir, "errors.svg"))
}

// fileNames returns for each port a name that is plain, and its own on any file system.
func fileNames(ports []string) []string {
	names, taken := make([]string, len(ports)), map[string]bool{}
	for i, port := range ports {
		name := strings.Map(func(c rune) rune {
			if unicode.IsLetter(c) || unicode.IsDigit(c) || c == '-' || c == '.' {
				return c
			}
			return '_'
		}, fmt.Sprintf("%.50s", port))
		if name = cmp.Or(strings.TrimLeft(name, ".-"), "_"); taken[strings.ToLower(name)] {
			name += fmt.Sprintf("+%d", i+1)
		}
		names[i], taken[strings.ToLower(name)] = name, true
	}
	return names
}

// SaveModels writes each column's LSTM as it is now, in a file named after its port.
// A column has none if it is untrained or constant, or the model is not ADPLSTM.
func (f *Forecaster) SaveModels(dir string) (paths []string, err error) {
	names := fileNames(f.Columns())
	for i, p := range f.ports {
		if p.LSTM == nil {
			continue
		}
		m := p.LSTM.model
		m.Port, m.Counter = f.inputs[f.targets[i]], f.Cursor.IsCounter(f.targets[i])
		data, err := m.Encode()
		if err != nil {
			return nil, err
		}
		paths = append(paths, filepath.Join(dir, names[i]+".json"))
		if err := atomicfile.Write(paths[len(paths)-1], data); err != nil {
			return nil, err
		}
	}
	if paths == nil {
		return nil, errors.New("there is no LSTM to save: every port is constant, or still in training")
	}
	return paths, nil
}
