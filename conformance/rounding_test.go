package conformance_test

import (
	"strings"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native"
)

func TestRoundingMayChangeOnePercentOfVerdicts(t *testing.T) {
	b, corpus := threeFlows(t, compiler.Fused)
	m := b.Model
	m.SignForTanh, m.Decision = false, model.Decision{Rule: model.Margin}
	m.Layers = []model.Layer{{ // the last flow's lead is too small for four bits
		Activation: model.Identity, Bias: []float64{0, 0, 0}, Weights: [][]float64{{3, 0, 0}, {0, 3, 0}, {0, 0, 0.01}},
	}}
	verify := func(bits int, options conformance.Options) error {
		c := must.Get(compiler.Compile(m, compiler.Options{Format: compiler.FormatOf(bits)}))(t)
		return verified(t, must.Get(native.Build(c, bundle.Frame{}))(t), corpus, options).Err()
	}
	must.Do(t, verify(16, conformance.Options{}))
	must.Do(t, verify(4, conformance.Options{MinAgreement: 0.5}))
	if err := verify(4, conformance.Options{}); err == nil || !strings.Contains(err.Error(), "33.33% of 3 flows") {
		t.Errorf("got %v", err)
	}
}
