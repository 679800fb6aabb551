package ggnn

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/model/ggnn"
)

// Importance is how much the errors grow when a feature is shuffled among the nodes that have it.
type Importance struct {
	Feature string `json:"feature"`
	Errors
}

// importances ranks the features of a model's correction. The estimate that it corrects stays as it is.
func importances(m *ggnn.Model, examples []Example) (ranking []Importance) {
	graphs := make([]*ggnn.Graph, len(examples))
	for i, e := range examples {
		graphs[i] = e.Graph(m.Shape)
	}
	program := m.Shape.Program()
	errors := func() Errors {
		v := new(Evaluation)
		for i, g := range graphs {
			v.add(examples[i], g.Correct(program.Run(m.Weights, g.Inputs)))
		}
		return v.finish().Errors
	}
	before, features := errors(), ggnn.Features()
	for column, name := range features {
		kind, _, varies := strings.Cut(name, ".")
		cells := cellsOf(graphs, slices.Index(features, kind), column)
		if !varies || len(cells) == 0 {
			continue
		}
		values := make([]float64, len(cells))
		for i, cell := range cells {
			values[i] = *cell
		}
		for i, from := range rand.New(rand.NewPCG(1, uint64(column))).Perm(len(cells)) {
			*cells[i] = values[from]
		}
		after := errors()
		for i, cell := range cells {
			*cell = values[i]
		}
		ranking = append(ranking, Importance{name, Errors{after.RTT - before.RTT, after.Rate - before.Rate, after.Use - before.Use}})
	}
	slices.SortStableFunc(ranking, func(a, b Importance) int { return cmp.Compare(b.score(), a.score()) })
	return ranking
}

// cellsOf returns one column of the nodes that are marked in another.
func cellsOf(graphs []*ggnn.Graph, mark, column int) (cells []*float64) {
	for _, g := range graphs {
		for i := range g.Inputs.Dense[0].Rows {
			if node := g.Inputs.Dense[0].Row(i); node[mark] != 0 {
				cells = append(cells, &node[column])
			}
		}
	}
	return cells
}
