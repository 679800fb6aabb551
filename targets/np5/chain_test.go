package np5

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
)

// chain replaces all after a program's first layer.
type chain struct {
	*compiler.Compiled
	random *rand.Rand
}

func (c chain) value(name string, lanes, width int) string {
	c.Program.Values = append(c.Program.Values, ir.Value{Name: name, Storage: ir.Temporary, Lanes: lanes, Width: width})
	return name
}

func (c chain) table(t ir.Table, rows []ir.Row, keys ...ir.Operand) ir.Lookup {
	c.Program.Tables, c.Contents[t.Name] = append(c.Program.Tables, t), rows
	return ir.Lookup{Table: t.Name, Keys: keys}
}

// layer bins each lane of a value, and sums a row for each bin.
func (c chain) layer(in ir.Value, out string, lanes int) ir.Value {
	const weightBits = 10
	sum := ir.SumRows{Out: c.value(out, lanes, ir.WidthFor(int64(in.Lanes)<<weightBits))}
	for lane := range in.Lanes {
		name, zero := fmt.Sprintf("%s_%d", out, lane), int64(in.Offset())
		bins := ir.Table{Name: name + "_bins", Kind: ir.Ranges, Keys: []int{3}, Lanes: 2, Width: in.Width}
		c.table(bins, []ir.Row{{0, zero - 300}, {zero - 299, zero + 300}, {zero + 301, bins.Largest()}})
		c.Program.Stages = append(c.Program.Stages, ir.Bin{
			In: ir.Operand{Value: in.Name, Lane: lane}, Table: bins.Name, Out: c.value(name, 1, 2),
		})
		rows := make([]ir.Row, 3)
		for i := range 3 * lanes {
			rows[i%3] = append(rows[i%3], c.random.Int64N(2001)-1000)
		}
		weights := ir.Table{Name: name + "_rows", Kind: ir.Weights, Keys: []int{3}, Lanes: lanes, Width: weightBits}
		sum.Rows = append(sum.Rows, c.table(weights, rows, ir.Operand{Value: name}))
	}
	c.Program.Stages = append(c.Program.Stages, sum)
	return c.Program.Value(out)
}

// Each layer needs a round of its own, since its keys come from the one before.
func TestLookupsKeyedByEarlierSums(t *testing.T) {
	for _, lowering := range lowerings {
		c := chain{
			must.Be(compiler.Compile(modeltest.Paper(1), compiler.Options{Lowering: lowering})),
			rand.New(rand.NewPCG(1, 2)),
		}
		p := c.Program
		p.Stages = p.Stages[:3] // start, bin, accumulate
		p.Values = slices.DeleteFunc(p.Values, func(v ir.Value) bool {
			return v.Storage == ir.Temporary && v.Name != "size_bin"
		})
		p.Tables = slices.DeleteFunc(p.Tables, func(t ir.Table) bool { return t.Kind == ir.Classes })
		scores := c.layer(c.layer(p.State()[0], "second", 24), "scores", 3)
		margin := c.table(ir.Table{Name: "margin", Kind: ir.Constants, Lanes: 1, Width: scores.Width}, []ir.Row{{200}})
		winner := c.value("winner", 1, 2)
		verdicts := ir.Table{Name: "verdicts", Kind: ir.Classes, Keys: []int{4}, Lanes: 1, Width: ir.VerdictWidth}
		p.Stages = append(p.Stages, ir.Decide{Scores: scores.Name, Margin: margin, Out: winner},
			ir.Verdict{Row: c.table(verdicts, []ir.Row{{0}, {1}, {2}, {3}}, ir.Operand{Value: winner})})
		if err := errors.Join(p.Check(), p.CheckContents(c.Contents)); err != nil {
			t.Fatal(err)
		}
		b := must.Be(bundle.New(context.Background(), Target{}, c.Compiled, bundle.Frame{Slots: testSlots}))
		if rounds := bytes.Count(b.Files["search.np5"], []byte("search_round_")); rounds != 4 {
			t.Errorf("%s: %d rounds, want one for each of three layers and the verdict", lowering, rounds)
		}
		if mismatches, _ := mismatchesAtOnce(b); mismatches != 0 {
			t.Errorf("%s: %d mismatches", lowering, mismatches)
		}
	}
}
