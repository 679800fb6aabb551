package compiler_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

func sumsOf(trace model.Trace) [][]float64 { return append(slices.Clone(trace.Hidden), trace.Scores) }

func TestNoErrorIsAboveItsBound(t *testing.T) {
	flows, guaranteed := 0, 0
	modeltest.Check(t, 200, func(t *rapid.T) {
		compiled := modeltest.DrawAny(t)
		machine := ref.NewMachine(compiled.Program, compiled.Contents)
		explainer := compiled.Explainer()
		always := compiled.Bounds()
		packets := rapid.SliceOfN(rapid.Custom(drawObservation), 40, 40).Draw(t, "packets")
		for _, flow := range [][]traffic.Observation{packets[:1], packets[1:5], packets,
			slices.Repeat(packets[:1], 40)} {
			flow = numbered(flow)
			verdict, accumulators := machine.Evaluate(flow)
			run := compiled.Model.NewRun() // which might settle on another packet
			for i := range verdict.Packets {
				run.Observe(&flow[i])
			}
			float, fixed := run.Trace(), explainer.Trace(accumulators)
			for layer, bounds := range compiled.BoundsFor(float) {
				for unit, bound := range bounds {
					if err := math.Abs(sumsOf(fixed)[layer][unit] - sumsOf(float)[layer][unit]); err > bound ||
						bound > always[layer][unit]*(1+1e-6) {
						t.Fatalf("layer %d, unit %d: error %v, bound %v, bound for any input %v",
							layer+1, unit, err, bound, always[layer][unit])
					}
				}
			}
			if flows++; compiled.Guarantees(float) {
				if guaranteed++; verdict.Verdict != float.Verdict {
					t.Fatalf("the verdict %d was guaranteed to be %d", verdict.Verdict, float.Verdict)
				}
			}
		}
	})
	if guaranteed < flows/3 {
		t.Errorf("only %d of %d verdicts were guaranteed", guaranteed, flows)
	}
}

// The worst case that is constructed repeats, for a whole window, the packet
// whose rows round furthest in one direction.
func TestTheFirstLayersBoundIsWithinTwiceAWorstCase(t *testing.T) {
	for _, m := range []*model.Model{modeltest.Paper(1), modeltest.Rich(1, 16, 3)} {
		compiled := compile(t, m, compiler.Options{})
		machine, explainer := ref.NewMachine(compiled.Program, compiled.Contents), compiled.Explainer()
		worst := make([]float64, len(m.Layers[0].Bias))
		for _, payload := range []uint16{0, 1, 4, 8, 16, 32, 64, 256, 1024} {
			for size := uint16(54); size < 1600; size += 32 {
				for kind := range uint16(4) {
					var progress traffic.Progress
					flow := make([]traffic.Observation, m.Window)
					for i := range flow { // the length of the headers makes up the difference
						p := traffic.Packet{
							Length: max(size-14, payload+28), Payload: payload, FromHigh: kind&1 == 1 && i > 0,
						}
						p.Key.Protocol = []traffic.Protocol{traffic.TCP, traffic.UDP}[kind>>1]
						flow[i] = progress.Observe(&p)
					}
					_, accumulators := machine.Evaluate(flow)
					for unit, sum := range explainer.Trace(accumulators).Hidden[0] {
						worst[unit] = max(worst[unit], math.Abs(sum-m.Evaluate(flow).Hidden[0][unit]))
					}
				}
			}
		}
		loosest := 0.0
		for unit, bound := range compiled.Bounds()[0] {
			loosest = max(loosest, bound/worst[unit])
		}
		t.Logf("%d features: the bound is at most %.2f times the error reached", len(m.Features), loosest)
		if loosest < 1 || loosest > 2 {
			t.Error("that is not between 1 and 2")
		}
	}
}

func TestImportedKindsAreCloseToFloat(t *testing.T) {
	for name, test := range map[string]struct {
		model     *model.Model
		tolerance float64
	}{
		"forest":             {modeltest.Forest(1, 10, 6, 4), 1e-3},
		"linear":             {modeltest.Deep(1, true, 0, 4), 1e-2},
		"ReLU on features":   {modeltest.Deep(1, false, 16, 4, model.ReLU, model.ReLU), 5e-2},
		"ReLU on statistics": {modeltest.Deep(1, true, 16, 4, model.ReLU, model.ReLU), 2e-2},
		"tanh, then sigmoid": {modeltest.Deep(1, true, 16, 4, model.Tanh, model.Sigmoid), 5e-2},
	} {
		compiled := compile(t, test.model, compiler.Options{})
		flat := compiled.Program.WithoutWalks()
		machine, explainer := ref.NewMachine(flat, compiled.Program.Boxes(compiled.Contents)), compiled.Explainer()
		for seed := range 50 {
			flow := rapid.SliceOfN(rapid.Custom(drawObservation), 1, 32).Example(seed)
			verdict, accumulators := machine.Evaluate(flow)
			fixed := explainer.Trace(accumulators)
			if distance := floats.Distance(fixed.Scores, test.model.Evaluate(flow).Scores,
				math.Inf(1)); distance > test.tolerance || verdict.Verdict != fixed.Verdict {
				t.Fatalf("%s: the scores are off by %v; the verdict is %d by boxes and %d by walks",
					name, distance, verdict.Verdict, fixed.Verdict)
			}
		}
	}
}

func TestAForestOfAnotherShapeFitsTheHeadroom(t *testing.T) {
	options := compiler.Options{Headroom: compiler.Headroom{Trees: 8, Leaves: 64, Depth: 6, Classes: 5}}
	if !reflect.DeepEqual(compile(t, modeltest.Forest(1, 3, 2, 2), options).Program,
		compile(t, modeltest.Forest(2, 8, 6, 5), options).Program) {
		t.Error("the programs differ")
	}
}
