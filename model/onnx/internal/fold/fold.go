// Package fold reduces an ONNX graph to plain layers or trees. It runs the graph
// on symbols: every value is a row of weighted sums of units, so whatever is
// linear, such as a scaler or a batch norm, folds into the next layer by itself.
package fold

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/internal/onnx"
	"github.com/wiresum/wiresum/traffic"
)

// Limits of a graph, far above any that folds into a valid model.
const (
	maxNodes = 10_000
	maxTerms = 1 << 25 // made in all
	maxWork  = 1 << 30 // multiplications
)

// Classifier is what a graph computes: layers or trees.
type Classifier struct {
	Layers []model.Layer
	Trees  []model.Tree
	Scores int
	// Labels name the scores, if the graph does.
	Labels onnx.Elements
	// Notes are the assumptions that a user should hear of.
	Notes []string
}

// Job is a graph with the meaning of its inputs.
type Job struct {
	Graph   *onnx.Model
	Output  string
	Columns traffic.Statistics
	Window  int
	// AsIs takes the output for the scores, without undoing a last sigmoid.
	AsIs bool
}

// value is a constant, a row for each flow, or neither: the shape of one.
type value struct {
	constant *onnx.Tensor

	row     []sum
	element onnx.Type
	stage   stage
	labels  onnx.Elements
}

// stage is how much of a row is left in a value.
type stage int

const (
	numbers stage = iota
	ranking       // only the order, as after a softmax
	winner        // only the index of the greatest
	label         // its entry in labels
)

type folder struct {
	Job
	values      map[string]value
	units       []unit // the inputs come first
	rank        int    // of the graph's input
	terms, work int
	notes       []string
}

// Fold runs a job.
func Fold(job Job) (*Classifier, error) {
	f := &folder{Job: job, values: map[string]value{}, units: make([]unit, len(job.Columns))}
	nodes, err := needed(job.Graph, job.Output)
	if err != nil {
		return nil, err
	}
	for _, t := range job.Graph.Initializers {
		f.values[t.Name] = value{constant: t}
	}
	if err := f.bindInputs(); err != nil {
		return nil, err
	}
	for _, n := range nodes {
		if err := f.run(n); err != nil {
			return nil, fmt.Errorf("%s (node %q): %w", n.Op, n.Name, err)
		}
	}
	return f.classifier(f.values[job.Output])
}

// needed returns the nodes that an output depends on, if we have them all.
func needed(graph *onnx.Model, output string) (nodes []*onnx.Node, err error) {
	wanted := map[string]bool{output: true}
	var lacking []string
	for i, n := range slices.Backward(graph.Nodes) {
		if !slices.ContainsFunc(n.Outputs, func(name string) bool { return wanted[name] }) {
			continue
		}
		for _, name := range n.Inputs {
			wanted[name] = name != ""
		}
		if nodes = append(nodes, &graph.Nodes[i]); len(nodes) > maxNodes {
			return nil, fmt.Errorf("more than the limit of %d nodes", maxNodes)
		}
		if _, ok := operators[qualified(&n)]; !ok {
			lacking = append(lacking, fmt.Sprintf("%.60q", qualified(&n)))
		}
	}
	if len(lacking) > 0 {
		slices.Sort(lacking)
		return nil, fmt.Errorf("the graph uses operators that wiresum lacks: %s. It takes fully connected layers with tanh, ReLU, sigmoid or sign, linear models, and trees",
			strings.Join(slices.Compact(lacking), ", "))
	}
	slices.Reverse(nodes)
	return nodes, nil
}

func qualified(n *onnx.Node) string {
	if n.Domain == "" || n.Domain == onnx.ML {
		return n.Op
	}
	return n.Domain + "." + n.Op
}

// ErrInputs is the cause of an error about inputs that are not the declared ones.
var ErrInputs = errors.New("the inputs are not the declared ones")

func widthOf(input onnx.Value) int {
	if len(input.Shape) == 0 {
		return onnx.Dynamic
	}
	return int(input.Shape[len(input.Shape)-1])
}

// bindInputs takes one input of all columns, or one per column as for a data frame.
func (f *folder) bindInputs() error {
	inputs := slices.DeleteFunc(slices.Clone(f.Graph.Inputs), func(v onnx.Value) bool { return f.values[v.Name].constant != nil })
	for _, input := range inputs {
		v := value{element: input.Type}
		switch column, width := slices.IndexFunc(f.Columns, func(s traffic.Statistic) bool { return s.Name == input.Name }), widthOf(input); {
		case !slices.Contains([]onnx.Type{onnx.Float, onnx.Double, onnx.Int32, onnx.Int64}, input.Type):
			return fmt.Errorf("the input %q is of type %s; it must be float, double or an integer", input.Name, input.Type)
		case len(input.Shape) > 2 && slices.ContainsFunc(input.Shape[1:len(input.Shape)-1], func(n int64) bool { return n != 1 }):
			return fmt.Errorf("the input %q has the shape %v; it must be one row per flow", input.Name, input.Shape)
		case column >= 0 && width == 1:
			v.row = []sum{inputSum(column, input.Type)}
		case len(inputs) > 1:
			return fmt.Errorf("%w: of several, each must be one column by its name, and %q is not", ErrInputs, input.Name)
		case width != len(f.Columns) && width != onnx.Dynamic:
			return fmt.Errorf("%w: the graph takes %d numbers per flow, not %d", ErrInputs, width, len(f.Columns))
		default:
			for column := range f.Columns {
				v.row = append(v.row, inputSum(column, input.Type))
			}
		}
		f.values[input.Name], f.rank = v, len(input.Shape)
	}
	return nil
}

func (f *folder) run(n *onnx.Node) error {
	c, op := &call{folder: f, Node: n}, operators[qualified(n)]
	for i, name := range n.Inputs {
		v, ok := f.values[name]
		if !ok && (name != "" || i < op.inputs) {
			return fmt.Errorf("nothing before it makes its input %q", name)
		}
		c.in = append(c.in, v)
	}
	if len(c.in) < op.inputs {
		return fmt.Errorf("it has %d inputs, and needs %d", len(c.in), op.inputs)
	}
	if err := checkAttributes(n); err != nil {
		return err
	}
	result, err := value{}, error(nil)
	if !c.onlyShapes() {
		if result, err = op.run(c); err != nil {
			return err
		}
	}
	made := 0
	for _, s := range result.row {
		made += termsPerSum + len(s.terms)
	}
	if result.constant != nil {
		made += result.constant.Len()
	}
	f.values[n.Outputs[0]] = result
	if result.stage == label && len(n.Outputs) > 1 { // a classifier, with its probabilities
		result.stage = ranking
		f.values[n.Outputs[1]] = result
	}
	return f.spend(made, 0)
}

// termsPerSum is the memory of a sum itself.
const termsPerSum = 4

func (f *folder) spend(terms, work int) error {
	if f.terms, f.work = f.terms+terms, f.work+work; f.terms > maxTerms || f.work > maxWork {
		return fmt.Errorf("the graph is far too large: firmware has at most %d layers of %d units", model.MaxLayers, model.MaxUnits)
	}
	return nil
}

func (f *folder) note(text string) {
	if !slices.Contains(f.notes, text) {
		f.notes = append(f.notes, text)
	}
}

// call is a node with the values of its inputs.
type call struct {
	*folder
	*onnx.Node
	in []value
}

// onlyShapes reports whether the node computes a shape from another, which
// only a Reshape will read.
func (c *call) onlyShapes() bool {
	shapes := false
	for i, v := range c.in {
		if v.row != nil {
			return false
		}
		shapes = shapes || v.constant == nil && c.Inputs[i] != ""
	}
	return shapes
}

// row returns an input that must be numbers that depend on the flow.
func (c *call) row(input int) ([]sum, error) {
	switch v := c.in[input]; {
	case v.row == nil:
		return nil, fmt.Errorf("its input %d must depend on the flow", input+1)
	case v.stage != numbers:
		return nil, errors.New("it computes on from probabilities or a class, which may only end the graph")
	default:
		return v.row, nil
	}
}

// numbers returns an input that must be constant.
func (c *call) numbers(input int) ([]float64, error) {
	if input >= len(c.in) || c.in[input].constant == nil || c.in[input].constant.Type == onnx.String {
		return nil, fmt.Errorf("its input %d must be constant numbers", input+1)
	}
	return c.in[input].constant.Numbers(), nil
}

// acrossRow checks that an axis runs along a flow's row, and not over flows.
func (c *call) acrossRow(axis int64) error {
	if axis == -1 || axis > 0 || axis == 0 && c.rank == 1 {
		return nil
	}
	return fmt.Errorf("its axis %d mixes flows", axis)
}
