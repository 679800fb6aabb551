package onnx

import (
	"fmt"
	"strings"
)

// The operator sets that a Builder writes.
const (
	opset   = 17
	opsetML = 3
)

// Builder makes a model a node at a time. Its methods take and return the
// names of values.
type Builder struct {
	Model
	names int
}

// NewBuilder starts a graph.
func NewBuilder(name string) *Builder {
	return &Builder{Model: Model{Producer: "wiresum", Name: name, Opsets: map[string]int64{"": opset}, Metadata: map[string]string{}}}
}

func (b *Builder) fresh(stem string) string {
	b.names++
	return fmt.Sprintf("%s_%d", strings.ToLower(stem), b.names)
}

// Input declares an input. A length may be Dynamic.
func (b *Builder) Input(name string, t Type, shape ...int64) string {
	b.Inputs = append(b.Inputs, Value{name, t, shape})
	return name
}

// Output makes a value an output, under a name of its own.
func (b *Builder) Output(name, value string, t Type, shape ...int64) {
	b.Nodes = append(b.Nodes, Node{Name: name, Op: "Identity", Inputs: []string{value}, Outputs: []string{name}})
	b.Outputs = append(b.Outputs, Value{name, t, shape})
}

// Floats adds a constant of type Float or Double. Without a shape it is a scalar.
func (b *Builder) Floats(stem string, t Type, values []float64, shape ...int64) string {
	return b.constant(&Tensor{stem, t, shape, Elements{Floats: values}})
}

// Ints adds a constant of type Int64. Without a shape it is a scalar.
func (b *Builder) Ints(stem string, values []int64, shape ...int64) string {
	return b.constant(&Tensor{stem, Int64, shape, Elements{Ints: values}})
}

func (b *Builder) constant(t *Tensor) string {
	t.Name = b.fresh(t.Name)
	b.Initializers = append(b.Initializers, t)
	return t.Name
}

// Op applies an operator that has one output and no attributes.
func (b *Builder) Op(op string, inputs ...string) string { return b.OpWith(op, inputs) }

// OpWith applies an operator that has one output.
func (b *Builder) OpWith(op string, inputs []string, attributes ...Attribute) string {
	return b.Add(Node{Op: op, Inputs: inputs, Attributes: attributes}, 1)[0]
}

// Add names a node and its outputs, adds it, and returns the outputs.
func (b *Builder) Add(n Node, outputs int) []string {
	if n.Domain == ML {
		b.Opsets[ML] = opsetML
	}
	for range outputs {
		n.Outputs = append(n.Outputs, b.fresh(n.Op))
	}
	n.Name = n.Outputs[0]
	b.Nodes = append(b.Nodes, n)
	return n.Outputs
}

// IntAttribute returns an attribute of one integer.
func IntAttribute(name string, n int64) Attribute {
	return Attribute{Name: name, kind: kindInt, Elements: Elements{Ints: []int64{n}}}
}

// IntsAttribute returns an attribute of a list of integers.
func IntsAttribute(name string, list ...int64) Attribute {
	return Attribute{Name: name, kind: kindInts, Elements: Elements{Ints: list}}
}

// FloatAttribute returns an attribute of one float32.
func FloatAttribute(name string, x float64) Attribute {
	return Attribute{Name: name, kind: kindFloat, Elements: Elements{Floats: []float64{x}}}
}

// FloatsAttribute returns an attribute of a list of float32.
func FloatsAttribute(name string, list ...float64) Attribute {
	return Attribute{Name: name, kind: kindFloats, Elements: Elements{Floats: list}}
}

// TextAttribute returns an attribute of one string.
func TextAttribute(name, text string) Attribute {
	return Attribute{Name: name, kind: kindString, Elements: Elements{Strings: []string{text}}}
}

// TextsAttribute returns an attribute of a list of strings.
func TextsAttribute(name string, list ...string) Attribute {
	return Attribute{Name: name, kind: kindStrings, Elements: Elements{Strings: list}}
}

// TensorAttribute returns an attribute of one tensor.
func TensorAttribute(name string, t *Tensor) Attribute {
	return Attribute{Name: name, kind: kindTensor, Tensor: t}
}
