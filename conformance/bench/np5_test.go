package bench_test

import (
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/examples/iot"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/np5"
	"github.com/wiresum/wiresum/traffic"
)

// BenchmarkNP5Cycles counts cycles on the model of the NP-5, over the example
// captures, so its figures do not depend on the machine.
func BenchmarkNP5Cycles(b *testing.B) {
	for _, test := range []struct {
		name  string
		model *model.Model
	}{
		{"50-8-3", modeltest.Paper(1)},
		{"16_units", modeltest.Rich(1, 16, 4)},
		{"32_units", modeltest.Rich(1, 32, 4)},
	} {
		b.Run(test.name, func(b *testing.B) {
			var fused, paper *np5.CycleReport
			for b.Loop() {
				fused, paper = np5Cycles(b, test.model, compiler.Fused), np5Cycles(b, test.model, compiler.Paper)
			}
			b.ReportMetric(0, "ns/op")
			for name, r := range map[string]*np5.CycleReport{"fused": fused, "paper": paper} {
				b.ReportMetric(r.Arithmetic, name+"-arithmetic-cycles")
				b.ReportMetric(r.Model, name+"-model-cycles")
				b.ReportMetric(r.Mpps, name+"-estimated-Mpps")
			}
			b.ReportMetric(fused.Arithmetic/paper.Arithmetic, "arithmetic-fused/paper")
			b.ReportMetric(fused.Model/paper.Model, "with-lookups-fused/paper")
		})
	}
}

func np5Cycles(b *testing.B, m *model.Model, lowering compiler.Lowering) *np5.CycleReport {
	compiled := must.Get(compiler.Compile(m, compiler.Options{Lowering: lowering}))(b)
	built := must.Get(bundle.New(b.Context(), np5.Target{}, compiled, bundle.Frame{}))(b)
	return must.Get(np5.CountCycles(built, must.Get(traffic.FindFS(nil, iot.Captures(), "examples"))(b)))(b)
}
