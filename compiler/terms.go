package compiler

import (
	"fmt"
	"math"
	"math/bits"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/compiler/ir"
)

// term is a table whose rows are worked out from the float model, and rounded
// only then. A layer is the sum of a row of each of its terms.
type term struct {
	name string
	key  ir.Operand
	rows int
	// addRow adds a row's exact value to sums. The layers before are quantized by then.
	addRow func(row int, sums []float64)
}

// sumTerms lowers a layer to its terms, with rows of up to a width. The layer's
// scale is the finest at which its largest row fits: it shows in rows alone, so
// a retrained model with other magnitudes has the same program.
func (b *builder) sumTerms(layer int, name string, lanes, width int, bias []float64, terms []term) (ir.Value, error) {
	q := &b.Layers[layer]
	q.Value = b.value(ir.Value{Name: name, Storage: ir.Temporary, Lanes: lanes})
	width = min(width, ir.MaxWidth-1-bits.Len(uint(len(terms)-1)))
	sum, tables := ir.SumRows{Out: name}, make([]ir.Table, len(terms))
	for i, t := range terms {
		tables[i] = ir.Table{Name: t.name, Kind: ir.Weights, Keys: []int{t.rows}, Lanes: lanes, Width: width}
		sum.Rows = append(sum.Rows, b.table(tables[i], t.key))
	}
	b.stage(sum)
	b.later(func() {
		exact, largest := exactRows(bias, terms)
		if math.IsInf(largest, 0) || math.IsNaN(largest) {
			b.err = fmt.Errorf("the sums of layer %d can overflow even float64", layer+1)
			return
		}
		_, exponent := math.Frexp(largest)
		q.Frac = fitFrac(largest, width-exponent, width)
		q.rounding, q.highest = make([]float64, len(bias)), make(ir.Row, len(bias))
		errs := newErrorSpan(len(bias))
		for i, t := range tables {
			rows := make([]ir.Row, len(exact[i]))
			for key := range rows {
				rows[key] = round(exact[i][key], q.Frac)
				b.Contents[t.Name] = append(b.Contents[t.Name], padded(rows[key], lanes, b.spare(layer, t)))
			}
			errs.add(q, exact[i], rows, once)
		}
	})
	return b.fit(name)
}

// exactRows returns the rows of each term, the first with the bias, and their largest magnitude.
func exactRows(bias []float64, terms []term) (exact [][][]float64, largest float64) {
	exact = make([][][]float64, len(terms))
	for i, t := range terms {
		for key := range t.rows {
			row := make([]float64, len(bias))
			if i == 0 {
				copy(row, bias)
			}
			t.addRow(key, row)
			exact[i], largest = append(exact[i], row), max(largest, floats.Norm(row, math.Inf(1)))
		}
	}
	return exact, largest
}
