package fold

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/internal/onnx"
)

var binaryOps = map[string]func(a, b float64) float64{
	"Add": func(a, b float64) float64 { return a + b },
	"Sub": func(a, b float64) float64 { return a - b },
	"Mul": func(a, b float64) float64 { return a * b },
	"Div": func(a, b float64) float64 { return a / b },
}

// pairwise combines two lists that are equally long, or of which one has one entry.
func pairwise[A, B, C any](as []A, bs []B, op func(A, B) C) ([]C, error) {
	if len(as) == 0 || len(bs) == 0 || len(as) != len(bs) && len(as) != 1 && len(bs) != 1 {
		return nil, fmt.Errorf("it combines %d numbers with %d", len(as), len(bs))
	}
	result := make([]C, max(len(as), len(bs)))
	for i := range result {
		result[i] = op(as[i%len(as)], bs[i%len(bs)])
	}
	return result, nil
}

func arithmetic(c *call) (value, error) {
	switch left, right := c.in[0], c.in[1]; {
	case left.row == nil && right.row == nil:
		return c.ofConstants()
	case left.row != nil && right.row != nil && (c.Op == "Add" || c.Op == "Sub"):
		return c.ofRows()
	case left.row != nil && right.row != nil, c.Op == "Div" && right.row != nil:
		return value{}, errors.New("firmware cannot multiply or divide by what depends on the flow")
	case left.row != nil:
		return c.withConstant(c.Op, 0, 1)
	case c.Op == "Sub":
		v, err := c.withConstant(c.Op, 1, 0)
		return negated(v), err
	}
	return c.withConstant(c.Op, 1, 0)
}

func (c *call) ofConstants() (value, error) {
	left, leftErr := c.numbers(0)
	right, rightErr := c.numbers(1)
	if err := errors.Join(leftErr, rightErr); err != nil {
		return value{}, err
	}
	larger := c.in[0].constant
	if len(right) > len(left) {
		larger = c.in[1].constant
	}
	numbers, err := pairwise(left, right, binaryOps[c.Op])
	return floatConstant(numbers, larger.Type, larger.Shape), err
}

// ofRows drops what cancels, as in x + (sign(x) - x), by which sign is trained.
func (c *call) ofRows() (value, error) {
	left, leftErr := c.row(0)
	right, rightErr := c.row(1)
	if err := errors.Join(leftErr, rightErr); err != nil {
		return value{}, err
	}
	if len(left) != len(right) {
		return value{}, fmt.Errorf("it combines %d numbers with %d", len(left), len(right))
	}
	weights := []float64{1, binaryOps[c.Op](0, 1)}
	row, err := pairwise(left, right, func(a, b sum) sum {
		s := weighted([]sum{a, b}, func(i int) float64 { return weights[i] })
		s.terms = slices.DeleteFunc(s.terms, func(t term) bool { return t.weight == 0 })
		return s
	})
	return value{row: row, element: c.in[0].element}, err
}

// withConstant applies an op to the inputs with these indices.
func (c *call) withConstant(op string, rowInput, constantInput int) (value, error) {
	_, rowErr := c.row(rowInput)
	numbers, err := c.numbers(constantInput)
	if err := errors.Join(rowErr, err); err != nil {
		return value{}, err
	}
	return apply(op, c.in[rowInput], numbers)
}

func apply(op string, v value, operands []float64) (_ value, err error) {
	if op == "Div" && v.element != onnx.Float && v.element != onnx.Double {
		return value{}, errors.New("a division of integers cannot be folded")
	}
	if len(v.row) == 1 && len(operands) > 1 {
		return value{}, fmt.Errorf("it combines 1 number with %d", len(operands))
	}
	compute, element := binaryOps[op], v.element
	v.row, err = pairwise(v.row, operands, func(s sum, operand float64) sum {
		scale, shift := compute(1, operand), 0.0
		if op == "Add" || op == "Sub" {
			scale, shift = 1, compute(0, operand)
		}
		return s.step(scale, shift, element, func(x float64) float64 { return compute(x, operand) })
	})
	return v, err
}

func negated(v value) value {
	v.row = mapped(v.row, func(s sum) sum { return s.step(-1, 0, v.element, func(x float64) float64 { return -x }) })
	return v
}

func negate(c *call) (value, error) {
	if c.in[0].constant != nil {
		return onConstant(func(x float64) float64 { return -x })(c)
	}
	_, err := c.row(0)
	return negated(c.in[0]), err
}

// scaler rounds as onnxruntime does: in float32, unless its input is double.
func scaler(c *call) (value, error) {
	v := c.in[0]
	_, err := c.row(0)
	if v.element != onnx.Double {
		v = asFloat(v)
	}
	for _, step := range [][2]string{{"Sub", "offset"}, {"Mul", "scale"}} {
		if operands := c.Attribute(step[1]).Floats; err == nil && operands != nil {
			v, err = apply(step[0], v, operands)
		}
	}
	return asFloat(v), err
}

func asFloat(v value) value {
	return value{row: mapped(v.row, func(s sum) sum { return s.cast(onnx.Float) }), element: onnx.Float}
}

// imputer does nothing if it fills in for NaN, which firmware never has.
func imputer(c *call) (value, error) {
	if !math.IsNaN(c.Float("replaced_value_float", 0)) {
		return value{}, errors.New("it replaces a value other than NaN")
	}
	return same(c)
}

func batchNorm(c *call) (value, error) {
	row, err := c.row(0)
	if c.Int("training_mode", 0) != 0 {
		err = errTraining
	}
	var gain, shift, mean, variance []float64
	for i, list := range []*[]float64{&gain, &shift, &mean, &variance} {
		if *list, _ = c.numbers(1 + i); err == nil && len(*list) != len(row) {
			err = fmt.Errorf("its input %d must be %d constants", 2+i, len(row))
		}
	}
	if err != nil {
		return value{}, err
	}
	normal := value{element: c.in[0].element}
	for i, s := range row {
		scale := gain[i] / math.Sqrt(variance[i]+c.Float("epsilon", 1e-5))
		normal.row = append(normal.row, s.affine(scale, shift[i]-scale*mean[i]))
	}
	return normal, nil
}

// gemm also does MatMul, which has the defaults and no bias.
func gemm(c *call) (value, error) {
	row, rowErr := c.row(0)
	matrix, err := c.numbers(1)
	if err := errors.Join(rowErr, err); err != nil {
		return value{}, err
	}
	shape, columns := c.in[1].constant.Shape, len(matrix)/len(row)
	want, entryStride, columnStride := []int64{int64(len(row)), int64(columns)}, columns, 1
	if c.Int("transB", 0) != 0 {
		want, entryStride, columnStride = []int64{int64(columns), int64(len(row))}, 1, len(row)
	}
	if isVector := len(shape) == 1 && len(matrix) == len(row); !isVector && !slices.Equal(shape, want) || columns == 0 || c.Int("transA", 0) != 0 {
		return value{}, fmt.Errorf("it multiplies a row of %d by a matrix of the shape %v", len(row), shape)
	}
	v, alpha := value{element: c.in[0].element}, c.Float("alpha", 1)
	v.row, err = c.multiply(row, columns, func(entry, column int) float64 { return alpha * matrix[entry*entryStride+column*columnStride] })
	if err != nil || len(c.in) < 3 || c.Inputs[2] == "" {
		return v, err
	}
	bias, err := c.numbers(2)
	if err != nil {
		return value{}, err
	}
	beta := c.Float("beta", 1)
	return apply("Add", v, mapped(bias, func(b float64) float64 { return beta * b }))
}

func linearClassifier(c *call) (value, error) {
	row, err := c.row(0)
	if err := errors.Join(err, checkTransform(c.Text("post_transform", "NONE"))); err != nil {
		return value{}, err
	}
	weights := c.Attribute("coefficients").Floats
	if len(weights) == 0 || len(weights)%len(row) != 0 {
		return value{}, fmt.Errorf("it has %d coefficients for %d inputs", len(weights), len(row))
	}
	v := value{stage: label, labels: c.classLabels()}
	v.row, err = c.multiply(row, len(weights)/len(row), func(entry, class int) float64 { return weights[class*len(row)+entry] })
	if intercepts := c.Attribute("intercepts").Floats; err == nil && intercepts != nil {
		return apply("Add", v, intercepts)
	}
	return v, err
}

func activate(a model.Activation) func(*call) (value, error) {
	return func(c *call) (value, error) {
		if c.in[0].constant != nil {
			return onConstant(a.Apply)(c)
		}
		row, err := c.row(0)
		return value{row: mapped(row, func(s sum) sum { return c.add(unit{activation: a, of: s}) }), element: c.in[0].element}, err
	}
}

func sign(c *call) (value, error) {
	if c.in[0].constant != nil {
		return onConstant(func(x float64) float64 { return (model.Sign.Apply(x) - model.Sign.Apply(-x)) / 2 })(c)
	}
	c.note("Sign gives 0 for a sum of exactly 0, where wiresum gives +1")
	return activate(model.Sign)(c)
}

// compare gives 0 or 1, as a sign whose zero falls on the right side.
func compare(c *call) (value, error) {
	if c.in[0].row == nil {
		return value{}, errors.New("its input 1 must depend on the flow")
	}
	difference, err := c.withConstant("Sub", 0, 1)
	if c.Op == "Greater" || c.Op == "LessOrEqual" {
		difference = negated(difference)
	}
	half := 0.5
	if c.Op == "Greater" || c.Op == "Less" {
		half = -half
	}
	row := mapped(difference.row, func(s sum) sum { return c.add(unit{activation: model.Sign, of: s}).affine(half, 0.5) })
	return value{row: row, element: onnx.Bool}, err
}

func where(c *call) (value, error) {
	_, rowErr := c.row(0)
	yes, yesErr := c.numbers(1)
	no, noErr := c.numbers(2)
	gap, err := pairwise(yes, no, binaryOps["Sub"])
	if errors.Join(rowErr, yesErr, noErr, err) != nil || c.in[0].element != onnx.Bool {
		return value{}, errors.New("it must choose between constants, by a comparison")
	}
	v, err := apply("Mul", value{row: c.in[0].row, element: c.in[1].constant.Type}, gap)
	if err != nil {
		return value{}, err
	}
	return apply("Add", v, no)
}
