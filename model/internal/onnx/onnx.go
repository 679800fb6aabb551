// Package onnx reads and writes the part of the ONNX file format that plain
// graphs need. It knows no operator, and passes over sub-graphs and functions.
package onnx

import (
	"fmt"
	"slices"
)

// Limits of a file.
const (
	maxFileSize = 256 << 20
	maxElements = 1 << 25 // numbers in all tensors and attributes
	maxParts    = 1 << 20 // nodes, attributes, tensors and the like
)

// ML is the domain of the operators of classical machine learning.
const ML = "ai.onnx.ml"

// Model is an ONNX file.
type Model struct {
	Producer string
	Opsets   map[string]int64 // by domain; the default one is ""
	Metadata map[string]string

	Name            string
	Nodes           []Node // each after those that it reads from
	Initializers    []*Tensor
	Inputs, Outputs []Value
}

// Type is the type of a tensor's elements.
type Type int

// The types that have their elements decoded.
const (
	Float  Type = 1
	Uint8  Type = 2
	Int32  Type = 6
	Int64  Type = 7
	String Type = 8
	Bool   Type = 9
	Double Type = 11
)

var typeNames = []string{
	"undefined", "float", "uint8", "int8", "uint16", "int16", "int32", "int64", "string",
	"bool", "float16", "double", "uint32", "uint64", "complex64", "complex128", "bfloat16",
}

func (t Type) String() string {
	if t >= 0 && int(t) < len(typeNames) {
		return typeNames[t]
	}
	return fmt.Sprintf("type %d", int(t))
}

// Dynamic is the length of a dimension that the file leaves open.
const Dynamic = -1

// Value is an input or output of the graph.
type Value struct {
	Name  string
	Type  Type    // 0 if it is no tensor
	Shape []int64 // nil if unknown
}

// Elements is a list of one kind.
type Elements struct {
	Floats  []float64 // of Float and Double
	Ints    []int64   // of Uint8, Int32, Int64 and Bool
	Strings []string
}

// Len returns the number of elements.
func (e Elements) Len() int { return len(e.Floats) + len(e.Ints) + len(e.Strings) }

// Numbers returns the floats or the integers.
func (e Elements) Numbers() []float64 {
	if len(e.Ints) == 0 {
		return e.Floats
	}
	numbers := make([]float64, len(e.Ints))
	for i, n := range e.Ints {
		numbers[i] = float64(n)
	}
	return numbers
}

// Tensor is a constant. It has as many elements as its shape asks, and the last
// dimension varies fastest.
type Tensor struct {
	Name  string
	Type  Type
	Shape []int64
	Elements
}

// Node applies an operator. An optional input that is left out is "".
type Node struct {
	Name, Domain, Op string
	Inputs, Outputs  []string
	Attributes       []Attribute
}

// Attribute is a parameter of a node. A single value is a list of one.
type Attribute struct {
	Name string
	Elements
	Tensor *Tensor

	kind attributeKind
}

// Attribute returns the attribute of that name, or an empty one.
func (n *Node) Attribute(name string) Attribute {
	if i := slices.IndexFunc(n.Attributes, func(a Attribute) bool { return a.Name == name }); i >= 0 {
		return n.Attributes[i]
	}
	return Attribute{}
}

// Int returns an integer attribute, or its default.
func (n *Node) Int(name string, otherwise int64) int64 {
	return firstOr(n.Attribute(name).Ints, otherwise)
}

// Float returns a float attribute, or its default.
func (n *Node) Float(name string, otherwise float64) float64 {
	return firstOr(n.Attribute(name).Floats, otherwise)
}

// Text returns a string attribute, or its default.
func (n *Node) Text(name, otherwise string) string {
	return firstOr(n.Attribute(name).Strings, otherwise)
}

func firstOr[T any](list []T, otherwise T) T {
	if len(list) == 0 {
		return otherwise
	}
	return list[0]
}
