package ir

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiresum/wiresum/traffic"
)

func TestTextOfEveryStage(t *testing.T) {
	size, lane, bias := Operand{Value: "size"}, Operand{Value: "sums", Lane: 2}, Lookup{Table: "bias"}
	row := Lookup{Table: "weights", Keys: []Operand{size, lane}}
	flagged := []traffic.Condition{{Field: "flags", Mask: 0x12, Min: 2, Max: 2}}
	p := &Program{
		Window: 32,
		Values: []Value{{"size", Input, 1, 16}, {"sums", Packed, 8, 12}, {"x", Temporary, 1, 4}},
		Tables: []Table{{"weights", Weights, []int{9, 2}, 8, 7}, {"margin", Constants, nil, 1, 12}},
		Stages: Stages{
			Start{bias, "sums"}, Bin{size, "bins", "x"}, Accumulate{row, "sums", 0}, Signs{lane, "x"},
			Digit{lane, 4, true, "x"}, SumRows{[]Lookup{bias, row}, "x"}, SignedSum{"sums", nil, make([]Row, 8), "x"},
			Track{traffic.Statistics{{Op: traffic.Count, When: flagged}, {Op: traffic.Max, Field: "size"}}, "sums"},
			Walk{"sums", "tree", 3, "x"}, Match{"sums", "boxes", "x"},
			Decide{"sums", Lookup{Table: "margin"}, "x"}, Pairwise{"sums", 5, "x"},
			Verdict{Lookup{"classes", []Operand{{Value: "x"}}}},
		},
	}
	const want = `window 32
values
  size  input      1 x u16
  sums  packed     8 x u12
  x     temporary  1 x u4
tables
  weights  weights    [9 2]  8 x ±7
  margin   constants  []     1 x u12
stages
  1   start       sums = bias[] on the first packet
  2   bin         x = row of bins that holds size
  3   accumulate  sums += weights[size, sums[2]]
  4   signs       x = top bits of sums[2:6]
  5   digit       x = bits 4:8 of max(0, sums[2])
  6   sum_rows    x = bias[] + weights[size, sums[2]]
  7   signed_sum  x = bias ± 8 rows by the top bits of sums
  8   track       sums = count() if flags&0x12 in 2..2, max(size)
  9   walk        x = leaf of tree for sums, depth 3
  10  match       x = row of boxes that holds sums
  11  decide      x = best of sums, margin margin[]
  12  pairwise    x = best of sums, margin 5
  13  verdict     classes[x]
`
	if diff := cmp.Diff(want, p.String()); diff != "" {
		t.Error(diff)
	}
	if len(p.Stages) != len(stageDecoders) {
		t.Error("a kind of stage is missing here")
	}
}
