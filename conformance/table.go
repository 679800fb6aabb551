package conformance

import (
	"context"
	"errors"
	"fmt"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
)

// noEngine is the engine of a report on a table.
const noEngine = "none"

// VerifyTable compares float with the fixed-point reference on a table of the
// model's inputs. A table has no packets, so no target runs.
func VerifyTable(ctx context.Context, b *bundle.Bundle, table *traffic.Dataset, options Options) (*Report, error) {
	switch {
	case options.Switch != "" || options.Device != nil:
		return nil, errors.New("a table has no packets to send through a switch; give captures")
	case len(table.Columns) != b.Model.Inputs():
		return nil, fmt.Errorf("the table has %d columns, and the model %d inputs", len(table.Columns), b.Model.Inputs())
	}
	if err := options.checkGates(); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(b.Model, b.Options)
	if err != nil {
		return nil, err
	}
	machine, flows := ref.NewMachine(compiled.Program, compiled.Contents), newFlowStudy(compiled, 0)
	for i, row := range table.Samples {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		verdict, accumulators := machine.EvaluateInputs(row.Values)
		which := Disagreement{Flow: fmt.Sprint("row ", i+1), Label: table.Classes[row.Class]}
		if len(table.Captures) > 0 {
			which.Capture = table.Captures[row.Capture]
		}
		flows.count(label.Class(b.Model.Classes, which.Label), verdict)
		flows.compare(which, b.Model.Apply(row.Inputs()), accumulators, verdict)
	}
	r := &Report{
		Target: b.Target, Lowering: b.Options.Lowering, Skipped: map[traffic.Skip]int{}, Captures: len(table.Captures),
		Outcome: newOutcome(noEngine, "the fixed-point reference alone", options.Changed),
	}
	flows.finish(r)
	r.ByPacket = nil
	r.judge(options)
	return r, nil
}

// TargetRan is false for a report on a table.
func (r *Report) TargetRan() bool { return r.Engine != noEngine }
