package mlp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/trainer/internal/views"
)

// hiddenCodes returns signs that a model's hidden layer takes, a row for each flow, with a last 1 for the bias.
// Some classes have no flow to draw, so each also gets the signs that speak for it most.
func hiddenCodes(m *model.Model, sampler *views.Sampler) *mat.Dense {
	const drawn, ideal = 4096, 1024
	var codes []float64
	for range drawn {
		_, view := sampler.Next()
		codes = append(append(codes, traceOf(m, view).Activated[0]...), 1)
	}
	for i := range ideal {
		for _, row := range m.Layers[1].Weights {
			codes = append(codes, model.Sign.Apply(row[i%len(row)]-stat.Mean(row, nil)))
		}
		codes = append(codes, 1)
	}
	columns := len(m.Layers[0].Bias) + 1
	return mat.NewDense(len(codes)/columns, columns, codes)
}

// vacate frees hidden units, and returns them. The weights of each go to the units that predict its sign,
// by least squares, as in Hassibi and Stork's Optimal Brain Surgeon.
func vacate(output model.Layer, codes *mat.Dense, count int) (units []int, _ error) {
	// doubt is the error that even a well predicted sign may have on flows that the codes lack.
	// It spares the unit of a class that was added earlier, whose weights are large.
	const doubt, ridge = 0.1, 0.02
	flows, size := codes.Dims()
	var inverse mat.Dense
	inverse.Mul(codes.T(), codes)
	inverse.Scale(1/float64(flows), &inverse)
	for i := range size {
		inverse.Set(i, i, inverse.At(i, i)+ridge)
	}
	if err := inverse.Inverse(&inverse); err != nil {
		return nil, err
	}
	rows := append(slices.Clone(output.Weights), output.Bias)
	for range count {
		unit, least := 0, math.Inf(1)
		for u, row := range output.Weights {
			harm := (floats.Max(row) - floats.Min(row)) * math.Sqrt(1/inverse.At(u, u)+doubt)
			if !slices.Contains(units, u) && harm < least {
				unit, least = u, harm
			}
		}
		column, weights := mat.NewVecDense(size, mat.Col(nil, unit, &inverse)), slices.Clone(rows[unit])
		for u, row := range rows {
			floats.AddScaled(row, -column.AtVec(u)/column.AtVec(unit), weights)
		}
		inverse.RankOne(&inverse, -1/column.AtVec(unit), column, column)
		units = append(units, unit)
	}
	return units, nil
}
