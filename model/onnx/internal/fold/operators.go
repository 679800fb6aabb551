package fold

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/internal/onnx"
)

type operator struct {
	inputs int // at least
	run    func(*call) (value, error)
}

var operators = map[string]operator{
	"Constant":  {0, constant},
	"Shape":     {1, func(*call) (value, error) { return value{}, nil }},
	"Identity":  {1, same},
	"Dropout":   {1, dropout},
	"Flatten":   {1, reshape},
	"Reshape":   {2, reshape},
	"Squeeze":   {1, reshape},
	"Unsqueeze": {1, reshape},
	"Transpose": {1, transpose},
	"Cast":      {1, cast},

	"Concat":                {1, concat},
	"Gather":                {2, gather},
	"Slice":                 {3, slice},
	"ArrayFeatureExtractor": {2, gather},

	"Add":                {2, arithmetic},
	"Sub":                {2, arithmetic},
	"Mul":                {2, arithmetic},
	"Div":                {2, arithmetic},
	"Neg":                {1, negate},
	"Sqrt":               {1, onConstant(math.Sqrt)},
	"Reciprocal":         {1, onConstant(func(x float64) float64 { return 1 / x })},
	"Scaler":             {1, scaler},
	"Imputer":            {1, imputer},
	"BatchNormalization": {5, batchNorm},
	"MatMul":             {2, gemm},
	"Gemm":               {2, gemm},

	"Tanh":           {1, activate(model.Tanh)},
	"Sigmoid":        {1, activate(model.Sigmoid)},
	"Relu":           {1, activate(model.ReLU)},
	"Sign":           {1, sign},
	"Greater":        {2, compare},
	"GreaterOrEqual": {2, compare},
	"Less":           {2, compare},
	"LessOrEqual":    {2, compare},
	"Where":          {3, where},

	"LinearClassifier":       {1, linearClassifier},
	"TreeEnsembleClassifier": {1, treeClassifier},
	"TreeEnsembleRegressor":  {1, treeRegressor},
	"TreeEnsemble":           {1, treeEnsemble},

	"Softmax":    {1, softmax},
	"LogSoftmax": {1, softmax},
	"Normalizer": {1, normalizer},
	"ArgMax":     {1, argMax},
	"ZipMap":     {1, zipMap},
}

func constant(c *call) (value, error) {
	if len(c.Attributes) != 1 {
		return value{}, errors.New("it must have one attribute")
	}
	a := c.Attributes[0]
	if a.Tensor != nil {
		return value{constant: a.Tensor}, nil
	}
	return value{constant: &onnx.Tensor{Type: onnx.Double, Shape: []int64{int64(len(a.Numbers()))}, Elements: onnx.Elements{Floats: a.Numbers()}}}, nil
}

func same(c *call) (value, error) { return c.in[0], nil }

var errTraining = errors.New("it was exported in training mode; call eval() on the model first")

func dropout(c *call) (value, error) {
	if training, _ := c.numbers(2); slices.Contains(training, 1) {
		return value{}, errTraining
	}
	return same(c)
}

// reshape lets a row stay a row. A constant is left a plain list.
func reshape(c *call) (value, error) {
	v := c.in[0]
	if t := v.constant; t != nil {
		return value{constant: &onnx.Tensor{Type: t.Type, Shape: []int64{int64(t.Len())}, Elements: t.Elements}}, nil
	}
	if c.Op == "Flatten" && v.stage < winner {
		return v, c.acrossRow(c.Int("axis", 1))
	}
	if shape, _ := c.numbers(1); c.Op == "Reshape" && v.stage < winner && len(v.row) > 1 && len(shape) > 0 {
		if last := shape[len(shape)-1]; last > 0 && last != float64(len(v.row)) || len(shape) > 2 && shape[len(shape)-2] > 1 {
			return value{}, fmt.Errorf("it cuts a row of %d numbers into the shape %v", len(v.row), shape)
		}
	}
	return v, nil
}

func transpose(c *call) (value, error) {
	numbers, err := c.numbers(0)
	if err != nil {
		return value{}, err
	}
	t := c.in[0].constant
	if len(t.Shape) != 2 || slices.Equal(c.Attribute("perm").Ints, []int64{0, 1}) {
		return value{}, errors.New("it must swap the two axes of a matrix")
	}
	rows, columns := int(t.Shape[0]), int(t.Shape[1])
	turned := make([]float64, len(numbers))
	for i, x := range numbers {
		turned[i%columns*rows+i/columns] = x
	}
	return floatConstant(turned, t.Type, []int64{t.Shape[1], t.Shape[0]}), nil
}

func floatConstant(numbers []float64, t onnx.Type, shape []int64) value {
	for i, x := range numbers {
		numbers[i] = round(x, t)
	}
	return value{constant: &onnx.Tensor{Type: t, Shape: shape, Elements: onnx.Elements{Floats: numbers}}}
}

func onConstant(op func(float64) float64) func(*call) (value, error) {
	return func(c *call) (value, error) {
		numbers, err := c.numbers(0)
		if err != nil {
			return value{}, errors.New("wiresum has this operator only for constants")
		}
		return floatConstant(mapped(numbers, op), c.in[0].constant.Type, c.in[0].constant.Shape), nil
	}
}

func mapped[From, To any](list []From, op func(From) To) []To {
	result := make([]To, len(list))
	for i, item := range list {
		result[i] = op(item)
	}
	return result
}

func cast(c *call) (value, error) {
	v, to := c.in[0], onnx.Type(c.Int("to", 0))
	switch isFloat := to == onnx.Float || to == onnx.Double; {
	case v.stage >= winner, v.stage == ranking && isFloat, v.constant != nil && v.constant.Type == to:
	case v.constant != nil && isFloat && v.constant.Type != onnx.String:
		return floatConstant(slices.Clone(v.constant.Numbers()), to, v.constant.Shape), nil
	case v.row != nil && (isFloat || v.element == to || v.element == onnx.Bool):
		v.row, v.element = mapped(v.row, func(s sum) sum { return s.cast(to) }), to
	default:
		return value{}, fmt.Errorf("a cast to %s cannot be folded", to)
	}
	return v, nil
}

func concat(c *call) (value, error) {
	if !slices.ContainsFunc(c.in, func(v value) bool { return v.row != nil }) {
		return value{}, nil // a shape
	}
	joined := value{element: c.in[0].element}
	for input := range c.in {
		row, err := c.row(input)
		if err := errors.Join(err, c.spend(termsPerSum*len(row), 0)); err != nil {
			return value{}, err
		}
		joined.row = append(joined.row, row...)
	}
	return joined, c.acrossRow(c.Int("axis", 1))
}

// gather picks columns of a row, or the winner's label from a list.
func gather(c *call) (value, error) {
	if list, index := c.in[0].constant, c.in[1]; list != nil && index.stage == winner {
		index.stage, index.labels = label, list.Elements
		return index, nil
	}
	indices, err := c.numbers(1)
	if err == nil && c.Op == "Gather" {
		err = c.acrossRow(c.Int("axis", 0))
	}
	if err != nil {
		return value{}, err
	}
	return c.pick(indices)
}

func (c *call) pick(indices []float64) (value, error) {
	row, err := c.row(0)
	if err := errors.Join(err, c.spend(termsPerSum*len(indices), 0)); err != nil {
		return value{}, err
	}
	picked := value{element: c.in[0].element}
	for _, index := range indices {
		if !(index >= -float64(len(row)) && index < float64(len(row))) {
			return value{}, fmt.Errorf("a row of %d has no column %g", len(row), index)
		}
		picked.row = append(picked.row, row[(int(index)+len(row))%len(row)])
	}
	if picked.row == nil {
		return value{}, errors.New("it picks no column")
	}
	return picked, nil
}

func slice(c *call) (value, error) {
	starts, _ := c.numbers(1)
	ends, _ := c.numbers(2)
	axes, _ := c.numbers(3)
	steps, _ := c.numbers(4)
	if steps = append(slices.Clip(steps), 1); len(starts) != 1 || len(ends) != 1 || len(axes) != 1 || !(steps[0] >= 1) {
		return value{}, errors.New("it must go forward along one axis, between constant bounds")
	}
	width := float64(len(c.in[0].row))
	clamp := func(index float64) float64 {
		if index < 0 {
			index += width
		}
		return min(max(index, 0), width)
	}
	if axes[0] == 0 && c.rank != 1 && starts[0] == 0 && ends[0] >= math.MaxInt32 && steps[0] == 1 {
		return same(c) // all flows
	}
	if err := c.acrossRow(int64(axes[0])); err != nil {
		return value{}, err
	}
	var indices []float64
	for index := clamp(starts[0]); index < clamp(ends[0]); index += steps[0] {
		indices = append(indices, index)
	}
	return c.pick(indices)
}

func softmax(c *call) (value, error) {
	row, err := c.row(0)
	return value{row: row, stage: ranking}, errors.Join(err, c.acrossRow(c.Int("axis", -1)))
}

func normalizer(c *call) (value, error) {
	if c.in[0].stage != ranking {
		return value{}, errors.New("wiresum has this operator only for probabilities, since firmware cannot divide")
	}
	if norm := c.Text("norm", "MAX"); norm != "L1" && norm != "L2" { // a negative maximum reverses the order
		return value{}, fmt.Errorf("its norm is %.30q, and wiresum takes L1 and L2", norm)
	}
	return same(c)
}

func argMax(c *call) (value, error) {
	v := c.in[0]
	if v.row == nil || v.stage >= winner {
		return value{}, errors.New("its input must be scores")
	}
	if c.Int("select_last_index", 0) != 0 {
		return value{}, errors.New("select_last_index lets the last of equal scores win, and in wiresum the first does")
	}
	v.stage = winner
	return v, c.acrossRow(c.Int("axis", 0))
}

func zipMap(c *call) (value, error) {
	v := c.in[0]
	v.labels, v.stage = c.classLabels(), max(v.stage, ranking)
	return v, nil
}

func (c *call) classLabels() onnx.Elements {
	for _, name := range []string{"classlabels_strings", "classlabels_int64s", "classlabels_ints"} {
		if labels := c.Attribute(name).Elements; labels.Len() > 0 {
			return labels
		}
	}
	return onnx.Elements{}
}
