// Package lstm is a frozen forecaster of one port's traffic: an LSTM that reads
// a window of values and gives the next.
package lstm

import (
	"errors"
	"fmt"
	"math"

	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/internal/onnx"
	"github.com/wiresum/wiresum/model/matrix"
)

// Limits of a Shape.
const (
	maxLags   = 256
	maxHidden = 512
)

// maxInput is how many standard deviations an input may lie from the mean.
const maxInput = 8

// Shape is all that decides the network's operations.
type Shape struct {
	Lags   int `json:"lags"` // the length of a window
	Hidden int `json:"hidden_size"`
}

// Validate reports what is wrong with a shape.
func (s Shape) Validate() error {
	if s.Lags < 1 || s.Lags > maxLags || s.Hidden < 1 || s.Hidden > maxHidden {
		return fmt.Errorf("the lags must be from 1 to %d, and the hidden size from 1 to %d", maxLags, maxHidden)
	}
	return nil
}

// Program returns the network. It has an input for each lag, oldest first, and then one of zeros.
func (s Shape) Program() *dataflow.Program {
	p := new(dataflow.Program)
	state := p.Input(s.Lags, s.Hidden)
	memory := state
	for lag := range s.Lags {
		state, memory = p.LSTM("cell", p.Input(lag, 1), state, memory)
	}
	p.Outputs = []dataflow.Value{p.Dense(dataflow.Layer{Name: "output", Columns: 1}, state)}
	return p
}

// Scale relates a port's units to the network's, and bounds its forecasts.
type Scale struct {
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
	Least     float64 `json:"least"`
	Most      float64 `json:"most"`
}

// In returns a value as the network takes it.
func (s Scale) In(value float64) float64 {
	return max(-maxInput, min((value-s.Mean)/s.Deviation, maxInput))
}

// Out returns the forecast that an output of the network stands for.
func (s Scale) Out(output float64) float64 {
	return max(s.Least, min(s.Mean+s.Deviation*output, s.Most))
}

// Model is a trained network.
type Model struct {
	Port    string           `json:"port"`
	Counter bool             `json:"counter"` // the port's column was cumulative, and the model is of its increases
	Shape   Shape            `json:"shape"`
	Scale   Scale            `json:"scale"`
	Weights dataflow.Weights `json:"weights"`
}

// check reports the first thing that is wrong with a model.
func (m *Model) check() error {
	if err := m.Shape.Validate(); err != nil {
		return err
	}
	if s := m.Scale; !(s.Deviation > 0 && s.Least <= s.Most) || math.IsInf(s.Mean*s.Deviation, 0) {
		return errors.New("the scale needs a positive deviation, and a least value below its most")
	}
	return m.Shape.Program().Check(m.Weights)
}

// Inputs returns the program's inputs for some windows, of which it reads the last Lags values.
func (m *Model) Inputs(windows ...[]float64) dataflow.Inputs {
	var in dataflow.Inputs
	for lag := range m.Shape.Lags {
		column := matrix.New(len(windows), 1)
		for i, window := range windows {
			column.Values[i] = m.Scale.In(window[len(window)-m.Shape.Lags+lag])
		}
		in.Dense = append(in.Dense, column)
	}
	in.Dense = append(in.Dense, matrix.New(len(windows), m.Shape.Hidden))
	return in
}

// Forecast returns the value that follows each window, in float64. A window
// must have at least Lags values. It may be called concurrently.
func (m *Model) Forecast(windows ...[]float64) []float64 {
	forecasts := m.Shape.Program().Run(m.Weights, m.Inputs(windows...))[0].Values
	for i, output := range forecasts {
		forecasts[i] = m.Scale.Out(output)
	}
	return forecasts
}

var format = jsonfile.Format[Model]{
	Header:   jsonfile.Header{Format: "wiresum lstm model", Version: 1},
	Validate: (*Model).check,
	File:     func(h jsonfile.Header, m *Model) any { return &file{h, m} },
}

type file struct {
	jsonfile.Header
	*Model
}

// Load reads and validates a model file.
func Load(path string) (*Model, error) { return jsonfile.Load(path, Decode) }

// Decode is Load for a file in memory. The name appears in errors.
func Decode(name string, data []byte) (*Model, error) { return format.Decode(name, data) }

// Encode returns the model's file. The same model gives the same bytes.
func (m *Model) Encode() ([]byte, error) { return format.Encode(m) }

// ONNX returns the model as an ONNX file. Its input, window, has a row of Lags
// values for each forecast. That and its output, forecast, are in the port's units.
func (m *Model) ONNX() []byte {
	b := onnx.NewBuilder("lstm")
	b.Metadata["port"] = m.Port
	scalar := func(x float64) string { return b.Floats("scalar", onnx.Float, []float64{x}) }
	list := func(n int) string { return b.Ints("list", []int64{int64(n)}, 1) }
	mean, deviation := scalar(m.Scale.Mean), scalar(m.Scale.Deviation)

	window := b.Input("window", onnx.Float, onnx.Dynamic, int64(m.Shape.Lags))
	scaled := b.Op("Clip", b.Op("Div", b.Op("Sub", window, mean), deviation), scalar(-maxInput), scalar(maxInput))
	inputs := b.Add(onnx.Node{Op: "Split", Inputs: []string{scaled}, Attributes: []onnx.Attribute{onnx.IntAttribute("axis", 1)}}, m.Shape.Lags)
	height := b.OpWith("Shape", []string{window}, onnx.IntAttribute("end", 1))
	zeros := b.Op("ConstantOfShape", b.OpWith("Concat", []string{height, list(m.Shape.Hidden)}, onnx.IntAttribute("axis", 0)))

	output := b.Program(m.Shape.Program(), m.Weights, append(inputs, zeros), nil)[0]
	forecast := b.Op("Clip", b.Op("Add", b.Op("Mul", output, deviation), mean), scalar(m.Scale.Least), scalar(m.Scale.Most))
	b.Output("forecast", forecast, onnx.Float, onnx.Dynamic, 1)
	return b.Encode()
}
