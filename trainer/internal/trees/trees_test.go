package trees

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/model"
)

// rings labels points by their distance from the origin. A third input is
// noise, and a fourth constant.
func rings(seed uint64, rows int) Data {
	random, data := rand.New(rand.NewPCG(seed, 0)), Data{Classes: 3}
	for range rows {
		x, y := random.NormFloat64(), random.NormFloat64()
		data.Rows, data.Labels = append(data.Rows, []float64{x, y, random.Float64(), 7}), append(data.Labels, min(int(math.Hypot(x, y)/0.8), 2))
	}
	return data
}

func train(t *testing.T, data Data, options Options) Forest {
	t.Helper()
	forest, err := Train(t.Context(), data, options)
	if err != nil {
		t.Fatal(err)
	}
	return forest
}

func accuracy(f Forest, data Data) float64 {
	right, scores := 0, make([]float64, data.Classes)
	for i, row := range data.Rows {
		if f.Classify(scores, row) == data.Labels[i] {
			right++
		}
	}
	return float64(right) / float64(len(data.Rows))
}

func TestForestBeatsOneTreeOnUnseenRows(t *testing.T) {
	data, unseen := rings(1, 1500), rings(2, 1000)
	forest := train(t, data, Options{Trees: 20})
	if many, one := accuracy(forest, unseen), accuracy(forest[:1], unseen); many < 0.94 || many <= one {
		t.Errorf("the forest gets %.3f right, and its first tree %.3f", many, one)
	}
	scores := make([]float64, data.Classes)
	if forest.Classify(scores, unseen.Rows[0]); math.Abs(floats.Sum(scores)-1) > 1e-9 {
		t.Errorf("the scores %v are no probabilities", scores)
	}
}

func TestLimitsAndSeed(t *testing.T) {
	data := rings(1, 300)
	for _, c := range []struct {
		options Options
		leaves  int
	}{{Options{Trees: 1, Depth: 1}, 2}, {Options{Trees: 1, Leaves: 7}, 7}} {
		if got := len(train(t, data, c.options)[0].Leaves); got != c.leaves {
			t.Errorf("%+v: %d leaves, want %d", c.options, got, c.leaves)
		}
	}
	seeded := func(seed uint64) Forest { return train(t, data, Options{Trees: 2, Balance: true, Seed: seed}) }
	if first := seeded(1); !reflect.DeepEqual(first, seeded(1)) || reflect.DeepEqual(first, seeded(2)) {
		t.Error("the seed alone should decide the forest")
	}
}

func TestSplitIsTheBestAndLiesNearTheLargerSide(t *testing.T) {
	data := Data{Rows: [][]float64{{1, 0}, {3, 1}, {4, 2}, {2, 10}}, Labels: []int{0, 0, 0, 1}, Classes: 2, Groups: []int{0, 0, 0, 0}}
	want := []node{{Input: 1, Threshold: 4, Below: model.ToLeaf(1), Above: model.ToLeaf(0)}}
	if got := train(t, data, Options{Trees: 1, Inputs: 2})[0].Nodes; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestColumnKeepsOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var rows [][]float64
		for _, value := range rapid.SliceOfN(rapid.Float64(), 1, 20).Draw(t, "values") {
			rows = append(rows, []float64{value}, []float64{math.Nextafter(value, 0)})
		}
		for i := range rapid.SampledFrom([]int{0, 0, 0, maxBins - 2, 2*maxBins + 1}).Draw(t, "more") {
			rows = append(rows, []float64{float64(i)})
		}
		c, share := newColumn(rows, 0), rapid.Float64Range(0, 1).Draw(t, "share")
		if len(c.lowest) > maxBins {
			t.Fatalf("%d bins", len(c.lowest))
		}
		for i, row := range rows {
			if bin := int(c.bins[i]); bin > 0 && row[0] <= c.between(bin-1, bin, share) || bin+1 < len(c.lowest) && row[0] > c.between(bin, bin+1, share) {
				t.Fatalf("%g lies outside the thresholds of bin %d", row[0], bin)
			}
		}
	})
}

func TestBalanceRaisesAClassThatIsOutvoted(t *testing.T) {
	o := newOutOfBag(Data{Rows: make([][]float64, 3), Labels: []int{0, 1, 2}, Classes: 3})
	o.votes = [][]float64{{9, 1, 0}, {6, 4, 0}, nil}
	w := o.balance()
	if 9*w[0] <= w[1] || 6*w[0] >= 4*w[1] || w[2] != 1 {
		t.Errorf("the weights %v should make both rows right, and leave the third class alone", w)
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Train(ctx, rings(1, 10), Options{Trees: 2, Progress: func(_, _ int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// Classify sets the score of each class for a row, and returns the best class.
func (f Forest) Classify(scores, row []float64) (class int) {
	clear(scores)
	for _, tree := range f {
		floats.Add(scores, tree.Leaves[tree.Leaf(row)])
	}
	return floats.MaxIdx(scores)
}
