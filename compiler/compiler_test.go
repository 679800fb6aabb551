package compiler_test

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

func TestMain(m *testing.M) { modeltest.Main(m) }

func compile(t *testing.T, m *model.Model, options compiler.Options) *compiler.Compiled {
	t.Helper()
	compiled, err := compiler.Compile(m, options)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

// rounded returns the float model that has the quantized weights. Its sums are
// exact in float64, so the fixed-point program must equal it.
func rounded(c *compiler.Compiled) *model.Model {
	m := *c.Model
	m.Layers = slices.Clone(m.Layers)
	for i := range c.Layers {
		layer := &c.Layers[i]
		reals := func(row ir.Row) (weights []float64) {
			for _, cell := range row {
				weights = append(weights, layer.Real(cell))
			}
			return weights
		}
		m.Layers[i].Bias, m.Layers[i].Weights = reals(layer.Bias), nil
		for _, row := range layer.Weights {
			m.Layers[i].Weights = append(m.Layers[i].Weights, reals(row))
		}
	}
	if c.Program.Value("scores").Name != "" {
		m.Decision = m.Decision.AsMargin()
	}
	return &m
}

func drawObservation(t *rapid.T) traffic.Observation {
	size, flag := rapid.OneOf(rapid.Uint16Max(9), rapid.Uint16Max(1600), rapid.Uint16()), rapid.Uint16Max(1)
	return traffic.Observation{
		Size: size.Draw(t, "size"), Payload: size.Draw(t, "payload"),
		Direction: flag.Draw(t, "direction"), Transport: flag.Draw(t, "transport"),
		Midstream: flag.Draw(t, "midstream"),
		Number:    size.Draw(t, "number"), Headers: size.Draw(t, "headers"),
		TTL: rapid.Uint16Max(255).Draw(t, "ttl"), TCPFlags: rapid.Uint16Max(255).Draw(t, "flags"),
		Head: traffic.Head{
			Bytes: [traffic.HeadSize]byte{rapid.Byte().Draw(t, "byte")}, Length: rapid.Uint8Max(2).Draw(t, "bytes"),
		},
	}
}

// numbered gives payloads their positions, since the compiler counts on a flow having only one of each.
func numbered(flow []traffic.Observation) []traffic.Observation {
	flow, position := slices.Clone(flow), uint16(0)
	for i := range flow {
		has := min(flow[i].Payload, 1)
		position += has
		flow[i].Position = position * has
	}
	return flow
}

func TestProgramEqualsTheRoundedFloatModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		compiled := modeltest.Draw(t)
		flow := numbered(rapid.SliceOfN(rapid.Custom(drawObservation), 45, 45).Draw(t, "flow"))
		float, machine := rounded(compiled), ref.NewMachine(compiled.Program, compiled.Contents)
		for length := 1; length <= len(flow); length += 4 {
			want := float.Evaluate(flow[:length])
			verdict, accumulators := machine.Evaluate(flow[:length])
			for unit, sum := range want.Hidden[0] {
				offset := int64(compiled.Program.State()[0].Offset())
				if got := compiled.Layers[0].Real(int64(accumulators[unit]) - offset); got != sum {
					t.Fatalf("after %d packets, unit %d is %v, want %v", length, unit, got, sum)
				}
			}
			if verdict.Verdict != want.Verdict {
				t.Fatalf("after %d packets, the verdict is %d, want %d", length, verdict.Verdict, want.Verdict)
			}
		}
	})
}

// The paper's fixed offset of 2^20 would wrap here, at a sum of -128.
func TestRangePassFitsTheWorstCaseTightly(t *testing.T) {
	for _, weight := range []float64{-(4 - 1.0/8192), 4 - 1.0/8192} {
		m := modeltest.Paper(1)
		m.Layers[0].Bias[0], m.Layers[0].Weights[0][0] = weight, weight
		compiled := compile(t, m, compiler.Options{})
		sums := compiled.Program.State()[0]
		_, accumulators := ref.NewMachine(compiled.Program, compiled.Contents).Evaluate(make([]traffic.Observation, 40))
		if got := compiled.Layers[0].Real(int64(accumulators[0]) - int64(sums.Offset())); got != 33*weight ||
			sums.Width != 22 {
			t.Errorf("the sum is %v in %d bits, want %v in 22", got, sums.Width, 33*weight)
		}
		compiled.Program.Values[0].Width--
		if err := compiled.Program.Check(); err == nil || !strings.Contains(err.Error(), "need 22") {
			t.Errorf("with a bit less: %v", err)
		}
	}
}

func TestALargeWeightIsRescaledOrRefusedButNeverClipped(t *testing.T) {
	m := modeltest.Paper(1)
	m.Layers[1].Weights[2][1] = -15.99999 // rounds up past the format, even with two more bits
	compiled := compile(t, m, compiler.Options{})
	if want := []compiler.Rescale{{Layer: 2, Largest: 15.99999, Frac: 10}}; !slices.Equal(compiled.Rescales, want) {
		t.Errorf("rescales %v, want %v", compiled.Rescales, want)
	}
	if layer := &compiled.Layers[1]; math.Abs(layer.Real(layer.Weights[2][1])+16) > 1e-3 {
		t.Errorf("the weight became %v", layer.Real(layer.Weights[2][1]))
	}
	if _, err := compiler.Compile(m, compiler.Options{NoRescale: true}); err == nil ||
		!strings.Contains(err.Error(), "layer 2") {
		t.Errorf("without rescaling: %v", err)
	}
}

func TestRetrainingChangesRowsAlone(t *testing.T) {
	for _, headroom := range []compiler.Headroom{{Units: 12, Classes: 6}, {Units: 30, Classes: 6}} {
		larger := modeltest.Rich(2, headroom.Units, 6)
		larger.Decision.Threshold, larger.Layers[0].Bias[0] = 3, 100
		old := compile(t, modeltest.Rich(1, 9, 3), compiler.Options{Headroom: headroom})
		retrained := compile(t, larger, compiler.Options{Headroom: headroom})
		if !reflect.DeepEqual(old.Program, retrained.Program) || reflect.DeepEqual(old.Contents, retrained.Contents) {
			t.Errorf("with %+v, the programs differ or the rows do not", headroom)
		}
	}
}

func TestBadOptions(t *testing.T) {
	long := modeltest.Rich(1, 4, 2)
	long.Window = model.MaxWindow
	for want, options := range map[string]compiler.Options{
		"no lowering":       {Lowering: "fast"},
		"must be 2 to 24":   {Format: compiler.FormatOf(25)},
		"over the limit":    {Headroom: compiler.Headroom{Units: model.MaxUnits + 1}},
		"would need 36 bit": {Format: compiler.FormatOf(24)},
	} {
		if _, err := compiler.Compile(long, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", options, err, want)
		}
	}
}

func TestParseHeadroom(t *testing.T) {
	m := modeltest.Paper(1)
	for text, want := range map[string]compiler.Headroom{
		"": {Units: 8, Classes: 3}, compiler.SomeHeadroom: {Units: 12, Classes: 6},
		"classes=5, units=9": {Units: 9, Classes: 5},
	} {
		if got, err := compiler.ParseHeadroom(text, m); got != want || err != nil {
			t.Errorf("%q gives %+v, %v; want %+v", text, got, err, want)
		}
	}
	for _, text := range []string{"units", "lanes=9", "units=7"} {
		if _, err := compiler.ParseHeadroom(text, m); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestResourcesOfThePapersNetwork(t *testing.T) {
	fused := compile(t, modeltest.Paper(1), compiler.Options{})
	want := ir.Resources{
		Tables: 4, Entries: 1 + 50 + 50 + 256, TableBits: 51*8*16 + 50*32 + 256*8,
		StateBits: 8 * 22, Lookups: 3, Additions: 2,
	}
	if got := fused.Program.Resources(fused.Contents); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
