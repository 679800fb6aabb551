package compiler

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/traffic"
)

// builder appends to a program, and notes how to fill its tables.
type builder struct {
	*Compiled
	binned []binnedAxis
	fills  []func() // in order: a layer's rows depend on the scale of the one before
	err    error    // of a fill
}

type binnedAxis struct {
	traffic.Axis
	bin ir.Operand
}

func (b *builder) stage(s ir.Stage) { b.Program.Stages = append(b.Program.Stages, s) }

func (b *builder) value(v ir.Value) string {
	b.Program.Values = append(b.Program.Values, v)
	return v.Name
}

// index declares a temporary that holds a number below count.
func (b *builder) index(name string, count int) ir.Operand {
	return ir.Operand{
		Value: b.value(ir.Value{Name: name, Storage: ir.Temporary, Lanes: 1, Width: ir.IndexWidth(count)}),
	}
}

func (b *builder) table(t ir.Table, keys ...ir.Operand) ir.Lookup {
	b.Program.Tables = append(b.Program.Tables, t)
	return ir.Lookup{Table: t.Name, Keys: keys}
}

func (b *builder) later(fill func()) { b.fills = append(b.fills, fill) }

// fill gives a table all its rows, later.
func (b *builder) fill(t ir.Table, row func(i int) ir.Row) {
	b.later(func() {
		for i := range t.Rows() {
			b.Contents[t.Name] = append(b.Contents[t.Name], row(i))
		}
	})
}

func (b *builder) fillTables() error {
	for _, fill := range b.fills {
		if fill(); b.err != nil {
			break
		}
	}
	return b.err
}

func (b *builder) input(field traffic.Field) ir.Operand {
	if b.Program.Value(string(field)).Name == "" {
		b.value(ir.Value{Name: string(field), Storage: ir.Input, Lanes: 1, Width: field.Width()})
	}
	return ir.Operand{Value: string(field)}
}

// bin returns the bin of the packet on an axis. Equal axes share one lookup,
// and a flag or a payload's byte is its own bin.
func (b *builder) bin(axis traffic.Axis) ir.Operand {
	in := b.input(axis.Field)
	if axis.Field.Width() == 1 || len(axis.Edges) == 0 {
		return in
	}
	suffix := ""
	for _, earlier := range b.binned {
		if earlier.Field == axis.Field {
			if slices.Equal(earlier.Edges, axis.Edges) {
				return earlier.bin
			}
			suffix = fmt.Sprintf("_%d", len(b.binned))
		}
	}
	t := ir.Table{
		Name: in.Value + "_bins" + suffix, Kind: ir.Ranges, Keys: []int{axis.Bins()},
		Lanes: 2, Width: axis.Field.Width(),
	}
	ranges := []ir.Row{{0, t.Largest()}}
	for i, edge := range axis.Edges {
		ranges[i][1] = int64(edge) - 1
		ranges = append(ranges, ir.Row{int64(edge), t.Largest()})
	}
	out := b.index(in.Value+"_bin"+suffix, axis.Bins())
	b.stage(ir.Bin{In: in, Table: b.table(t).Table, Out: out.Value})
	b.fill(t, func(bin int) ir.Row { return ranges[bin] })
	b.binned = append(b.binned, binnedAxis{axis, out})
	return out
}

// fit is the range pass: it gives a sum the narrowest lanes that can never
// overflow. It runs once all the stages that add to the sum are there.
func (b *builder) fit(sum string) (ir.Value, error) {
	v := &b.Program.Values[slices.IndexFunc(b.Program.Values, func(v ir.Value) bool { return v.Name == sum })]
	if v.Width = ir.WidthFor(b.Program.Reach()[sum]); v.Width > ir.MaxWidth {
		return *v, fmt.Errorf("the %s would need %d bits each, and the limit is %d; use fewer bits per weight, "+
			"fewer features or a shorter window", sum, v.Width, ir.MaxWidth)
	}
	return *v, nil
}
