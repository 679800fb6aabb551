package forest

import (
	"math/rand/v2"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/internal/trees"
	"github.com/wiresum/wiresum/trainer/internal/views"
)

const (
	viewsPerFlow = 16
	fewestViews  = 1 << 12
	mostViews    = 1 << 17

	// One view in so many may have other sizes and packets than were recorded.
	// More would spend a tree's few leaves on the noise.
	inventEvery = 5
)

// examples returns the rows that the trees learn from.
func examples(m *model.Model, data *traffic.Dataset, seed uint64) trees.Data {
	if data.Columns != nil {
		return tableRows(data)
	}
	sampler, summarizer := views.NewSampler(data, m.Window, rand.New(rand.NewPCG(seed, 0))), newSummarizer(m.Statistics)
	rows, groups := trees.Data{Classes: len(data.Classes)}, map[*traffic.Flow]int{}
	for i := range min(max(viewsPerFlow*len(data.Samples), fewestViews), mostViews) {
		sampler.AsRecorded = i%inventEvery != 0
		class, view := sampler.Next()
		if _, seen := groups[sampler.Flow]; !seen {
			groups[sampler.Flow] = len(groups)
		}
		rows.Rows, rows.Labels = append(rows.Rows, summarizer.row(view)), append(rows.Labels, class)
		rows.Groups = append(rows.Groups, groups[sampler.Flow])
	}
	return rows
}

// tableRows takes a table as it is: it has no packets to make views of.
func tableRows(data *traffic.Dataset) trees.Data {
	rows := trees.Data{Classes: len(data.Classes)}
	for _, sample := range data.Samples {
		rows.Rows, rows.Labels = append(rows.Rows, asRow(sample.Values)), append(rows.Labels, sample.Class)
	}
	return rows
}

func asRow(values []uint32) []float64 {
	row := make([]float64, len(values))
	for i, value := range values {
		row[i] = float64(value)
	}
	return row
}
