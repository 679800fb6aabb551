// Package onnx brings in classifiers that were trained elsewhere, and writes
// ours for other runtimes.
package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/internal/onnx"
	"github.com/wiresum/wiresum/model/onnx/internal/fold"
	"github.com/wiresum/wiresum/traffic"
)

// Options say what a file does not. One that Export wrote needs none.
type Options struct {
	// Declaration is the meaning of the inputs. The default is the standard
	// statistics, if the graph takes as many numbers.
	Declaration *model.Declaration
	// Classes name the outputs, whatever the file and the declaration say.
	Classes []string
	// Warn, if set, hears of what had to be assumed.
	Warn func(message string)
}

// Import reads a multi-layer perceptron, a linear model or an ensemble of
// trees. Unless Export wrote it, the model names the class with the best score.
func Import(path string, options Options) (*model.Model, error) {
	graph, err := onnx.Load(path)
	if err != nil {
		return nil, err
	}
	m, err := options.convert(graph)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func (o Options) warnf(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(fmt.Sprintf(format, args...))
	}
}

func (o Options) convert(graph *onnx.Model) (*model.Model, error) {
	own, err := readMetadata(graph)
	if err != nil {
		return nil, err
	}
	m := &model.Model{Kind: model.MLP, Decision: model.Decision{Rule: model.Margin}}
	job := fold.Job{Graph: graph, Output: scoresOutput, AsIs: own != nil}
	if own != nil {
		o.Declaration, m.Decision, m.SignForTanh = cmp.Or(o.Declaration, &own.Declaration), own.Decision, own.SignForTanh
	} else {
		job.Output = o.chooseOutput(graph.Outputs)
	}
	d := cmp.Or(o.Declaration, model.StandardDeclaration())
	if err := d.Validate(); err != nil {
		return nil, err
	}
	job.Columns, job.Window = d.Inputs(), d.Window
	folded, err := fold.Fold(job)
	if o.Declaration == nil && errors.Is(err, fold.ErrInputs) {
		return nil, fmt.Errorf("%w; without --features, the standard statistics are assumed", err)
	} else if err != nil {
		return nil, err
	}
	if o.Declaration == nil {
		o.warnf("no features are declared, so the inputs are taken for the %d standard statistics over %d packets", len(d.Statistics), d.Window)
	}
	for _, note := range folded.Notes {
		o.warnf("%s", note)
	}
	m.Window, m.Features, m.Statistics, m.Layers, m.Trees = d.Window, d.Features, d.Statistics, folded.Layers, folded.Trees
	if m.Decision.Reject {
		folded.Scores-- // the last stands for no class
	}
	if m.Classes, err = o.nameClasses(folded, d.Classes); err != nil {
		return nil, err
	}
	if m.Trees != nil {
		m.Kind = model.Forest
		if err := countCells(m, job.Columns); err != nil {
			return nil, err
		}
	}
	return m, m.Validate()
}

// chooseOutput prefers a label, which leads to the class names as well as the scores.
func (o Options) chooseOutput(outputs []onnx.Value) string {
	if i := slices.IndexFunc(outputs, func(v onnx.Value) bool { return v.Type == onnx.Int64 || v.Type == onnx.String }); i >= 0 {
		return outputs[i].Name
	}
	if len(outputs) > 1 {
		o.warnf("the graph has %d outputs; the first, %q, is taken for the scores", len(outputs), outputs[0].Name)
	}
	return outputs[0].Name
}

func (o Options) nameClasses(c *fold.Classifier, declared []string) ([]string, error) {
	names, source := o.Classes, "are given"
	switch {
	case names != nil:
	case c.Labels.Strings != nil:
		names, source = c.Labels.Strings, "are in the graph"
	case c.Labels.Len() > 0:
		names, source = o.nameNumbers(c.Labels.Numbers(), declared), "are in the graph"
	case declared != nil:
		names, source = declared, "are declared"
	default:
		for class := range c.Scores {
			names = append(names, fmt.Sprint(class))
		}
		o.warnf("the classes have no names, so they are numbered from 0; name them with --classes")
	}
	if len(names) != c.Scores {
		return nil, fmt.Errorf("the graph scores %d classes, and %d %s; name each output with --classes", c.Scores, len(names), source)
	}
	return names, nil
}

// nameNumbers takes labels for the declared classes that are spelt like them,
// or else for indices of those.
func (o Options) nameNumbers(labels []float64, declared []string) []string {
	var spelt, indexed []string
	for _, label := range labels {
		spelt = append(spelt, fmt.Sprint(int64(label)))
		if label >= 0 && label < float64(len(declared)) {
			indexed = append(indexed, declared[int(label)])
		}
	}
	switch {
	case !slices.ContainsFunc(spelt, func(name string) bool { return !slices.Contains(declared, name) }):
	case len(indexed) == len(labels) && len(labels) == len(declared):
		return indexed
	default:
		o.warnf("the classes keep the graph's numbers (%s); name them with --classes", strings.Join(spelt, ", "))
	}
	return spelt
}

// countCells gives a forest over features a statistic for each cell that it tests.
func countCells(m *model.Model, cells traffic.Statistics) error {
	if len(m.Features) == 0 {
		return nil
	}
	tested := map[int]bool{}
	for _, tree := range m.Trees {
		for _, node := range tree.Nodes {
			tested[node.Input] = true
		}
	}
	if len(tested) == 0 || len(tested) > traffic.MaxStatistics {
		return fmt.Errorf("the trees test %d cells of the features, and a flow keeps 1 to %d counts; train on fewer columns", len(tested), traffic.MaxStatistics)
	}
	kept := slices.Sorted(maps.Keys(tested))
	for _, tree := range m.Trees {
		for i, node := range tree.Nodes {
			tree.Nodes[i].Input, _ = slices.BinarySearch(kept, node.Input)
		}
	}
	m.Features = nil
	for _, cell := range kept {
		m.Statistics = append(m.Statistics, cells[cell])
	}
	return nil
}
