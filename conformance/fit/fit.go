// Package fit finds the narrowest weight format with which a model's firmware
// still agrees with float.
package fit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// The formats that the compiler takes.
const (
	minBits, maxBits = 2, 24
	maxFrac          = 40
)

// confirmations is how many wider formats must also meet the goal. Agreement
// does not rise steadily with the bits, so one narrow format can meet it by luck.
const confirmations = 2

// Trial is the best format of one width.
type Trial struct {
	compiler.Format
	ir.Resources
	// Agreement is the share of flows whose last verdict equals float's.
	Agreement   float64 `json:"float_agreement"`
	Disagreeing int     `json:"flows_disagreeing"`
}

// Result is the trade between bits, memory and agreement.
type Result struct {
	MinAgreement float64 `json:"min_agreement"`
	Flows        int     `json:"flows"`
	// Trials go from the narrowest format to where the search ended, and include
	// the default width. Widths that do not compile are left out.
	Trials []Trial `json:"trials"`
	// Chosen is the narrowest trial that meets the goal along with the next two
	// wider, as far as those compile. If there is no such trial, it is the
	// narrowest that meets it at all, and Lucky is set. If none does, it is nil.
	Chosen *Trial `json:"chosen"`
	Lucky  bool   `json:"lucky,omitempty"`
}

// Meets reports whether a trial has the agreement that was asked for.
func (r *Result) Meets(t Trial) bool { return t.Agreement >= r.MinAgreement }

// Search tries formats from the narrowest up on the flows of a corpus, which
// needs no labels. It keeps all of the options but their format, and passes
// over the widths that a budget refuses.
func Search(ctx context.Context, m *model.Model, options compiler.Options, corpus *traffic.Corpus, minAgreement float64, budgets ...compiler.Budget) (*Result, error) {
	if !(minAgreement > 0 && minAgreement <= 1) {
		return nil, fmt.Errorf("an agreement of %g cannot be a goal; it is a share, above 0 and at most 1", minAgreement)
	}
	if err := m.Validate(); err != nil {
		return nil, err
	}
	flows, err := readFlows(m, corpus)
	if err != nil {
		return nil, err
	}
	if len(flows) == 0 {
		return nil, errors.New("there is no TCP or UDP flow to fit the format to")
	}
	r := &Result{MinAgreement: minAgreement, Flows: len(flows)}
	var refusal error
	for bits := minBits; bits <= maxBits; bits++ {
		if start := r.firstRun(); start >= 0 && start+confirmations < len(r.Trials) && bits != compiler.DefaultFormat.Bits {
			continue
		}
		trial, err := tryWidth(m, options, budgets, bits, flows)
		if refusal = cmp.Or(refusal, err); err == nil {
			r.Trials = append(r.Trials, trial)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	if len(r.Trials) == 0 {
		return nil, refusal
	}
	r.choose()
	return r, nil
}

// firstRun returns the first trial that meets the goal, as do those of its
// confirmations that there are, or -1.
func (r *Result) firstRun() int {
	for i := range r.Trials {
		if run := r.Trials[i:min(i+1+confirmations, len(r.Trials))]; !slices.ContainsFunc(run, func(t Trial) bool { return !r.Meets(t) }) {
			return i
		}
	}
	return -1
}

func (r *Result) choose() {
	if i := r.firstRun(); i >= 0 {
		r.Chosen = &r.Trials[i]
	} else if i := slices.IndexFunc(r.Trials, r.Meets); i >= 0 {
		r.Chosen, r.Lucky = &r.Trials[i], true
	}
}

// tryWidth returns the best of the formats of some bits. Of equals, it takes the first.
func tryWidth(m *model.Model, options compiler.Options, budgets []compiler.Budget, bits int, flows []flow) (best Trial, err error) {
	fracs, err := fracsOf(m, options, bits)
	if err != nil {
		return best, err
	}
	for i, frac := range fracs {
		options.Format = compiler.Format{Bits: bits, Frac: frac}
		compiled, err := compiler.Compile(m, options, budgets...)
		if err != nil {
			return best, err
		}
		if wrong := disagreeing(compiled, flows); i == 0 || wrong < best.Disagreeing {
			best = Trial{options.Format, compiled.Program.Resources(compiled.Contents), float64(len(flows)-wrong) / float64(len(flows)), wrong}
		}
		if best.Disagreeing == 0 {
			break
		}
	}
	return best, nil
}

// fracsOf returns the places of the point that are worth trying. Weights are
// never clipped, so those are the finest that each layer fits, starting with the
// one that rescales no layer. A coarser one would only leave bits unused.
func fracsOf(m *model.Model, options compiler.Options, bits int) ([]int, error) {
	if len(m.Features) == 0 { // every layer's rows have a scale of their own
		return []int{compiler.FormatOf(bits).Frac}, nil
	}
	noRescale := options.NoRescale
	options.Format, options.NoRescale = compiler.Format{Bits: bits, Frac: maxFrac}, false
	finest, err := compiler.Compile(m, options)
	if err != nil {
		return nil, err
	}
	var fracs []int
	for _, layer := range finest.Layers {
		if layer.Weights != nil {
			fracs = append(fracs, max(0, layer.Frac))
		}
	}
	if slices.Sort(fracs); noRescale {
		return fracs[:1], nil
	}
	return slices.Compact(fracs), nil
}
