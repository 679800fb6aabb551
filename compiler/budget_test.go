package compiler_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
)

func TestABudgetNamesTheSizeThatFits(t *testing.T) {
	forest := func(trees int) *model.Model { return modeltest.Forest(1, trees, 0, 2) }
	shallow := func(units int) *model.Model { return modeltest.Deep(1, false, units, 2, model.Tanh) }
	deep := func(units int) *model.Model { return modeltest.Deep(1, true, units, 2, model.Tanh, model.Tanh) }
	for want, ofSize := range map[string]func(int) *model.Model{
		"at most 5 trees": forest, "at most 5 hidden units": shallow, "at most 5 + 5 hidden units": deep,
	} {
		cells := compile(t, ofSize(5), compiler.Options{}).Program.Cells()
		_, err := compiler.Compile(ofSize(9), compiler.Options{}, func(p *ir.Program) error {
			if p.Cells() > cells {
				return errors.New("too large")
			}
			return nil
		})
		if err == nil || !strings.HasPrefix(err.Error(), "too large; "+want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
