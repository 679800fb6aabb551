package lstm

import "github.com/wiresum/wiresum/model/internal/onnx"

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
