package conformance

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/wiresum/wiresum/compiler/tensor"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/dataflow"
)

// fixedNetwork is the integer half of a bundle for the fixed target.
type fixedNetwork struct {
	network *tensor.Network
	changed []string
}

func openFixed[Model any](dir string, decode func(name string, data []byte) (*Model, error), program func(*Model) *dataflow.Program) (m *Model, f fixedNetwork, err error) {
	var b *bundle.FixedBundle
	if b, f.changed, err = bundle.OpenFixed(dir); err != nil {
		return nil, f, err
	}
	if m, err = decode(filepath.Join(dir, bundle.FixedModelFile), b.Model); err != nil {
		return nil, f, err
	}
	f.network, err = tensor.Decode(filepath.Join(dir, bundle.FixedNetworkFile), b.Network, program(m))
	return m, f, err
}

// FixedOutcome begins the report on any bundle for the fixed target.
type FixedOutcome struct {
	Passed    bool    `json:"passed"`
	Checks    []Check `json:"checks"`
	Engine    string  `json:"engine"`
	Saturated int     `json:"saturated"` // values that did not fit their format
}

func (f *fixedNetwork) outcome() FixedOutcome {
	o := FixedOutcome{Passed: true, Engine: "tensor"}
	if len(f.changed) > 0 {
		o.add(Check{"bundle", false, strings.Join(f.changed, " and ") + " changed after compiling"})
	} else {
		o.add(Check{"bundle", true, "the files match the manifest"})
	}
	return o
}

func (o *FixedOutcome) add(check Check) {
	o.Checks, o.Passed = append(o.Checks, check), o.Passed && check.Passed
}

func (o *FixedOutcome) checksOnly() *Report {
	return &Report{Passed: o.Passed, Checks: o.Checks, Engine: o.Engine, EngineDetail: "the integer evaluator"}
}

// Err describes the checks that failed, if any did.
func (o *FixedOutcome) Err() error { return o.checksOnly().Err() }

// WriteJUnit writes the checks as JUnit XML, a test case each.
func (o *FixedOutcome) WriteJUnit(w io.Writer) error { return o.checksOnly().WriteJUnit(w) }
