package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/traffic/series"
	"github.com/wiresum/wiresum/trainer/forecast"
)

type forecastReport struct {
	*forecast.Result
	// These are null if nothing was scored, where 0 would pass for perfect.
	MeanMSE *float64 `json:"mean_mse"`
	MeanMAE *float64 `json:"mean_mae"`

	Curve  *forecastCurve `json:"curve,omitempty"`
	Notes  []series.Note  `json:"notes"`
	Models []string       `json:"models,omitempty"`
}

func (f *forecastFlags) runRecorded(ctx context.Context, c *console, path string) error {
	cursor := f.cursor()
	s, err := series.ReadFile(path, f.series.Options, cursor)
	if err != nil {
		return err
	}
	forecaster, err := f.forecaster(path, s.Ports)
	if err != nil {
		return err
	}
	forecaster.Cursor = cursor
	for _, note := range s.Notes {
		c.warn(note.String())
	}
	if f.state == "" && len(s.Steps) <= f.options.Train {
		return fmt.Errorf("%s has %d steps, which leaves none to forecast after training on %d; lower --train", path, len(s.Steps), f.options.Train)
	}
	r := forecastReport{Notes: s.Notes}
	if r.Result, err = forecaster.Run(ctx, s, c.progress("forecasting")); err != nil {
		return err
	}
	if r.Averaged > 0 {
		r.MeanMSE, r.MeanMAE = &r.Result.MeanMSE, &r.Result.MeanMAE
	}
	if f.horizon != "" {
		if r.Curve, err = newForecastCurve(forecaster, f.horizon, s.TimeColumn); err != nil {
			return err
		}
	}
	if f.curve != "" {
		err = atomicfile.Stream(f.curve, r.Curve.writeCSV)
	}
	if r.Bounds = f.intervals; err == nil && f.output != "" {
		err = f.writeForecasts(r.Result)
	}
	if err == nil && f.plots != "" {
		err = r.SaveCharts(f.plots)
	}
	if err == nil { // or else the state would pass over rows whose forecasts were lost
		r.Models, err = f.save(forecaster)
	}
	return errors.Join(err, report(c, r, r.print))
}

// writeForecasts continues the file of an earlier run, whose rows a state never makes again.
func (f *forecastFlags) writeForecasts(r *forecast.Result) error {
	if f.resumed == nil {
		return atomicfile.Stream(f.output, r.WriteCSV)
	}
	earlier, err := os.ReadFile(f.output)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var table bytes.Buffer
	if err := r.WriteCSV(&table); err != nil {
		return err
	}
	header := table.Bytes()[:bytes.IndexByte(table.Bytes(), '\n')+1]
	if len(earlier) > 0 && !bytes.HasPrefix(earlier, header) {
		return fmt.Errorf("%s has other columns than %s forecasts, so it cannot be continued; choose another -o", f.output, f.state)
	}
	return atomicfile.Write(f.output, slices.Concat(header, bytes.TrimPrefix(earlier, header), table.Bytes()[len(header):]))
}

func (r forecastReport) print(w io.Writer) {
	fmt.Fprintf(w, "Forecast %d steps with %s and a delay of %d, after training on %d, in %.2f s.\n", r.Steps, r.Model, r.Delay, r.Trained, r.Seconds)
	fmt.Fprint(w, "Errors are divided by each port's range.\n\nport\tMSE\tMAE\tlast value's MSE\tand MAE\tnext\n")
	row := func(name string, scored bool, ours, last forecast.Errors) {
		if !scored {
			fmt.Fprintf(w, "%s\t-\t-\t-\t-\t", name)
			return
		}
		fmt.Fprintf(w, "%s\t%.4g\t%.4g\t%.4g\t%.4g\t", name, ours.MSE, ours.MAE, last.MSE, last.MAE)
	}
	for _, port := range r.Ports {
		if row(port.Port, port.HasErrors(), port.Errors, port.LastValue); port.Next != nil {
			fmt.Fprint(w, amount(*port.Next))
		}
		fmt.Fprintln(w)
	}
	row("mean", r.Averaged > 0, forecast.Errors{MSE: r.Result.MeanMSE, MAE: r.Result.MeanMAE}, r.LastValue)
	fmt.Fprintln(w)
	r.printSeasons(w)
	if r.Curve != nil {
		r.Curve.print(w)
	}
	if len(r.Models) > 0 {
		fmt.Fprintf(w, "\nFrozen models: %d, such as %s\n", len(r.Models), r.Models[0])
	}
}

func (r forecastReport) printSeasons(w io.Writer) {
	header := "\nport\tsteps a day\tyesterday's MAE\tlast week's MAE\tin the 90% interval\n"
	beside := func(n *forecast.Naive) string {
		if n == nil {
			return "-"
		}
		return fmt.Sprintf("%.4g (%s: %.4g)", n.MAE, r.Model, n.Model.MAE)
	}
	for _, p := range r.Ports {
		covered := "-"
		if p.Coverage != nil {
			covered = fmt.Sprintf("%.1f%%", 100**p.Coverage)
		}
		if p.Yesterday != nil {
			fmt.Fprintf(w, "%s%s\t%.4g\t%s\t%s\t%s\n",
				header, p.Port, p.Day, beside(p.Yesterday), beside(p.LastWeek), covered)
			header = ""
		}
	}
}

// amount prints traffic without an exponent, and without digits that mean nothing.
func amount(x float64) string {
	if x > -1000 && x < 1000 {
		return fmt.Sprintf("%.4g", x)
	}
	return fmt.Sprintf("%.0f", x)
}
