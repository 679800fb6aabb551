package forecast

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/traffic/series"
	"github.com/wiresum/wiresum/trainer/forecast/internal/kernelridge"
	"github.com/wiresum/wiresum/trainer/forecast/internal/numbers"
	"github.com/wiresum/wiresum/trainer/internal/autodiff"
)

var header = jsonfile.Header{Format: "wiresum forecast state", Version: 2}

type stateFile struct {
	jsonfile.Header
	Options Options       `json:"options"`
	Inputs  []string      `json:"inputs"`
	Steps   int           `json:"steps"`
	Cursor  series.Cursor `json:"cursor"`
	Ports   []portState   `json:"ports"`
	Rows    []packed      `json:"rows,omitempty"` // of the shared regression
	Built   int           `json:"built,omitempty"`
}

type portState struct {
	port
	LSTM *adaptiveState `json:"lstm,omitempty"`
}

type adaptiveState struct {
	Weights  packed  `json:"weights"` // in the order of the program's parameters
	Averaged packed  `json:"averaged"`
	Steps    float64 `json:"steps"` // this and the rest are Adam's
	Means    packed  `json:"means"`
	Squares  packed  `json:"squares"`
}

// Save writes all that the forecaster has learnt, atomically.
func (f *Forecaster) Save(path string) error {
	s := stateFile{Header: header, Options: f.options, Inputs: f.inputs, Steps: f.steps, Cursor: *f.Cursor}
	for _, p := range f.ports {
		s.Ports = append(s.Ports, portState{*p, p.LSTM.state()})
	}
	if f.shared != nil {
		for _, row := range f.shared.Rows {
			s.Rows = append(s.Rows, row)
		}
		s.Built = f.shared.Built
	}
	data, err := json.MarshalIndent(s, "", " ")
	if err != nil {
		return err
	}
	if len(data) >= jsonfile.MaxSize {
		return fmt.Errorf("%s: the state is over the limit of %d MiB; choose fewer columns", path, jsonfile.MaxSize>>20)
	}
	return atomicfile.Write(path, append(data, '\n'))
}

// Load returns a forecaster that goes on exactly as the saved one would have.
func Load(path string) (*Forecaster, error) { return jsonfile.Load(path, decode) }

func decode(name string, data []byte) (*Forecaster, error) {
	var s stateFile
	if err := header.Decode(name, data, &s); err != nil {
		return nil, err
	}
	if s.Version == 1 { // which knew no seasons, and goes on as it would have
		s.Options.Season = NoSeason
	}
	f, err := s.restore()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

var errDamaged = errors.New("its state is damaged")

func (s *stateFile) restore() (*Forecaster, error) {
	f, err := New(s.Inputs, s.Options)
	if err != nil {
		return nil, err
	}
	if len(s.Ports) != len(f.ports) || s.Steps < 0 || len(s.Rows) > kernelridge.MaxRows || s.Built > len(s.Rows) || s.Built < min(1, len(s.Rows)) {
		return nil, errDamaged
	}
	cursor := s.Cursor // a pointer into s would keep all of it alive
	f.steps, f.Cursor = s.Steps, &cursor
	for i, stored := range s.Ports {
		if f.ports[i], err = stored.restore(&f.options); err != nil {
			return nil, fmt.Errorf("port %.60q: %w", f.inputs[f.targets[i]], err)
		}
	}
	if f.shared != nil {
		var rows [][]float64
		for _, row := range s.Rows {
			if err := f.check(row); err != nil {
				return nil, err
			}
			rows = append(rows, row)
		}
		f.shared = kernelridge.New(f.targets, f.options.Delay, rows, s.Built)
	}
	return f, nil
}

// whole reports whether a list has this many numbers, all finite.
func whole(list packed, length int) bool {
	return len(list) == length && !slices.ContainsFunc(list, func(x float64) bool { return math.IsNaN(x - x) })
}

func (s portState) restore(o *Options) (p *port, err error) {
	p = &s.port
	ok := len(p.Pending) == o.Delay && p.Seen.Count >= 0 && p.Seen.Variance >= 0 && p.Seen.Least <= p.Seen.Most && whole(p.Recent, len(p.Recent))
	if stored := p.ARIMA; stored != nil {
		p.ARIMA = newRolling(o)
		ok = ok && whole(stored.Parameters, len(p.ARIMA.Parameters))
		p.ARIMA.Parameters, p.ARIMA.Fits = stored.Parameters, stored.Fits
	}
	if b := p.Blend; b != nil {
		fresh := newBlend()
		b.factor = fresh.factor
		ok = ok && b.Examples >= 0 && whole(b.Means, len(fresh.Means)) && whole(b.Covariance, len(fresh.Covariance)) &&
			len(b.Waiting) <= o.Delay && !slices.ContainsFunc(b.Waiting, func(example packed) bool { return !whole(example, len(b.Means)) })
	}
	if !ok || s.LSTM != nil && o.Model != ADPLSTM || p.Season != nil && !p.Season.whole(o) {
		return nil, errDamaged
	}
	if s.LSTM != nil {
		p.LSTM, err = s.LSTM.restore(o, p)
	}
	return p, err
}

func (a *adaptive) state() *adaptiveState {
	if a == nil {
		return nil
	}
	adam := a.adam.State()
	s := &adaptiveState{Steps: adam.Steps, Means: adam.Means, Squares: adam.Squares}
	for i, parameter := range a.parameters {
		s.Weights, s.Averaged = append(s.Weights, parameter.Value...), append(s.Averaged, a.averaged(i)...)
	}
	return s
}

func (s *adaptiveState) restore(o *Options, p *port) (*adaptive, error) {
	a := untrained(o, rand.New(rand.NewPCG(0, 0)))
	if err := a.adam.Restore(autodiff.AdamState{Steps: s.Steps, Means: s.Means, Squares: s.Squares}); err != nil {
		return nil, err
	}
	if size := len(s.Means); !whole(s.Weights, size) || !whole(s.Averaged, size) || !whole(s.Means, size) || !whole(s.Squares, size) {
		return nil, errDamaged
	}
	next := 0
	for i, parameter := range a.parameters {
		copy(a.averaged(i), s.Averaged[next:])
		next += copy(parameter.Value, s.Weights[next:])
	}
	a.model.Scale = p.Seen.scale()
	return a, nil
}

type packed = numbers.Packed
