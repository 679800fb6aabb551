// Package forecast forecasts the traffic of ports, a step at a time, and learns
// as it goes. It has the two models of Xu et al., "Machine Learning for
// Interconnect Network Traffic Forecasting" (2023), and one that reads all ports.
package forecast

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wiresum/wiresum/traffic/series"
	"github.com/wiresum/wiresum/trainer/forecast/internal/kernelridge"
)

// maxWeights, of all LSTMs together, keeps a state file readable.
const maxWeights = 10_000_000

// Forecaster takes rows and gives forecasts, in constant memory. It sees a row
// only after it has forecast it, so it cannot look ahead. It serves one goroutine.
type Forecaster struct {
	// Cursor is where the series that feeds it stands, if one does. It is saved with the rest.
	Cursor *series.Cursor

	options Options
	inputs  []string
	targets []int // the input of each port
	steps   int
	ports   []*port
	shared  *kernelridge.Regression // of Best
}

// New returns a forecaster for rows with a value for each of the named ports.
func New(ports []string, options Options) (*Forecaster, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if len(ports) == 0 || len(ports) > series.MaxPorts {
		return nil, fmt.Errorf("there are %d ports, and must be 1 to %d", len(ports), series.MaxPorts)
	}
	targets, err := series.Choose(ports, options.Columns)
	if err != nil {
		return nil, err
	}
	if options.Model == ADPLSTM && 4*options.Hidden*(options.Hidden+3)*len(targets) > maxWeights {
		return nil, fmt.Errorf("%d LSTMs of this size have over %d weights; choose fewer columns", len(targets), maxWeights)
	}
	options.Columns = slices.Clone(options.Columns)
	f := &Forecaster{Cursor: new(series.Cursor), options: options, inputs: slices.Clone(ports), targets: targets}
	for range targets {
		f.ports = append(f.ports, newPort(options.Delay))
	}
	if options.blends() {
		f.shared = kernelridge.New(targets, options.Delay, nil, 0)
	}
	return f, nil
}

// Options returns those that the forecaster was made with.
func (f *Forecaster) Options() Options { return f.options }

// Columns returns the names of the ports that it forecasts, in the order of its forecasts.
func (f *Forecaster) Columns() []string { return pick(f.inputs, f.targets) }

// Trained reports whether the last forecast came from the model.
func (f *Forecaster) Trained() bool { return f.steps >= f.options.Known() }

// Expect checks that rows of these ports are what the forecaster takes.
func (f *Forecaster) Expect(ports []string) error {
	if len(ports) != len(f.inputs) {
		return fmt.Errorf("there are %d ports, and the saved state has %d", len(ports), len(f.inputs))
	}
	for i, name := range ports {
		if name != f.inputs[i] {
			return fmt.Errorf("port %d is %.60q, and in the saved state it is %.60q", i+1, name, f.inputs[i])
		}
	}
	return nil
}

func pick[T any](all []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = all[index]
	}
	return picked
}

// Observe takes the next row, with NaN for a value that is missing, and returns
// the forecast of each of the Columns for Delay steps later. Until it is
// Trained, that is the port's last value, or NaN if it has had none.
func (f *Forecaster) Observe(row []float64) ([]float64, error) {
	return f.ObserveSteps([]series.Step{{Values: row}})
}

// ObserveSteps observes any number of steps, and returns the newest forecasts.
func (f *Forecaster) ObserveSteps(steps []series.Step) ([]float64, error) {
	if err := f.advance(context.Background(), steps, func(int, int) {}, func() {}); err != nil {
		return nil, err
	}
	return f.newest(), nil
}

func (f *Forecaster) newest() []float64 {
	forecasts := make([]float64, len(f.ports))
	for i, p := range f.ports {
		forecasts[i] = p.Pending[len(p.Pending)-1]
	}
	return forecasts
}

func (f *Forecaster) check(row []float64) error {
	if len(row) != len(f.inputs) {
		return fmt.Errorf("a row has %d values, for %d ports", len(row), len(f.inputs))
	}
	if i := slices.IndexFunc(row, func(x float64) bool { return math.Abs(x) > series.MaxValue }); i >= 0 {
		return fmt.Errorf("port %.60q: %g is beyond ±%g", f.inputs[i], row[i], series.MaxValue)
	}
	return nil
}

// advance gives each port all the rows in turn, which keeps its model in the
// cache. From several goroutines it calls before, ahead of each port's each row,
// and done after a port's last. If ctx ends, the forecaster is of no more use.
func (f *Forecaster) advance(ctx context.Context, rows []series.Step, before func(port, row int), done func()) error {
	for _, row := range rows {
		if err := f.check(row.Values); err != nil {
			return err
		}
	}
	shared := make([][]hints, len(rows))
	for t := 0; t < len(rows) && f.shared != nil && ctx.Err() == nil; t++ {
		shared[t] = f.shared.Observe(rows[t].Values)
	}
	day := cmp.Or(float64(f.options.Season), f.Cursor.Day())
	var taken atomic.Int64
	work := func() {
		for i := int(taken.Add(1)) - 1; i < len(f.ports); i = int(taken.Add(1)) - 1 {
			for t := 0; t < len(rows) && ctx.Err() == nil; t++ {
				var from hints
				if f.shared != nil {
					from = shared[t][i]
				}
				before(i, t)
				value, trained := rows[t].Values[f.targets[i]], f.steps+t+1 >= f.options.Known()
				f.ports[i].observe(ctx, &f.options, value, from, clock{day, rows[t].Skipped}, trained)
			}
			done()
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(f.ports)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	f.steps += len(rows)
	return ctx.Err()
}
