// Package conformance compares the three levels of truth on every packet: the
// float model, its fixed-point reference, and the firmware, really executed.
package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
)

// Options are the choices of a verification. With the zero Options, a bundle
// runs on an engine that needs nothing but wiresum.
type Options struct {
	// Switch chooses the switch that Verify starts for a bmv2 bundle.
	Switch bmv2.Switch
	// Device, if set, is a running device to use instead. If it has no program,
	// it is given the bundle. Otherwise it must hold the bundle's model, and is
	// only probed, unless Replace allows deploying over what it has.
	Device  device.Device
	Replace bool
	// Exact demands that Device runs the bundle's very pipeline.
	Exact bool

	// Gates on Report.FloatAgreement and on the macro-F1; zero is no gate.
	MinAgreement, MinMacroF1 float64
	// MinCoverage is the gate on Report.Coverage, if it is not DefaultMinCoverage.
	MinCoverage *float64
	// Changed lists files of the bundle that differ from its manifest.
	Changed []string
	// Progress, if set, hears how much of the data is done.
	Progress func(done, total int)
}

// DefaultMinCoverage fails a flow table that is too small for its traffic.
const DefaultMinCoverage = 0.99

func (o Options) minCoverage() float64 { return *cmp.Or(o.MinCoverage, new(DefaultMinCoverage)) }

func (o Options) checkGates() error {
	for _, gate := range []float64{o.MinAgreement, o.MinMacroF1, o.minCoverage()} {
		if !(gate >= 0 && gate <= 1) {
			return fmt.Errorf("a gate lies between 0 and 1, such as 0.99, and %g does not", gate)
		}
	}
	return nil
}

// batchSize is how many records go to an engine at once.
const batchSize = 2048

// Verify runs a bundle on the captures. An error means that it could not;
// whether the bundle passed is in the report.
func Verify(ctx context.Context, b *bundle.Bundle, corpus *traffic.Corpus, options Options) (*Report, error) {
	if err := cmp.Or(options.checkGates(), b.Classifies()); err != nil {
		return nil, err
	}
	b, err := targets.Current(ctx, b)
	if err != nil {
		return nil, err
	}
	// The reference comes from the float model and not from the bundle's
	// entries, so that a fault in those cannot hide.
	compiled, err := compiler.Compile(b.Model, b.Options)
	if err != nil {
		return nil, err
	}
	if options.MinMacroF1 > 0 && !slices.ContainsFunc(corpus.Classes, func(name string) bool { return label.Class(b.Model.Classes, name) >= 0 }) {
		return nil, errors.New("a gate on accuracy needs labels: a directory with a folder for each of the model's classes")
	}
	target, err := startEngine(ctx, b, options)
	if err != nil {
		return nil, err
	}
	v := &verifier{
		bundle: b, engine: target, machine: ref.NewMachine(compiled.Program, compiled.Contents),
		flows: newFlowStudy(compiled, b.Frame.Idle()), report: &Report{Skipped: map[traffic.Skip]int{}, Target: b.Target, Lowering: b.Options.Lowering},
	}
	v.report.Outcome = newOutcome(target.Name, target.Detail, options.Changed)
	if err := errors.Join(v.run(ctx, corpus, options), target.close()); err != nil {
		return nil, err
	}
	v.flows.finish(v.report)
	v.report.Slots = b.Frame.Slots
	v.report.judge(options)
	return v.report, nil
}

type verifier struct {
	bundle  *bundle.Bundle
	engine  *engine
	machine *ref.Machine
	flows   *flowStudy
	traffic forwardingSample
	report  *Report
}

func (v *verifier) run(ctx context.Context, corpus *traffic.Corpus, options Options) error {
	metered := *corpus
	metered.Progress = options.Progress
	err := metered.Each(func(capture traffic.Capture, r *traffic.Reader) error {
		v.report.Captures++
		return v.capture(ctx, capture, r)
	})
	if err == nil && v.engine.Server != nil && !v.engine.state.Hosted {
		err = v.checkForwarding(ctx, v.engine)
	}
	return err
}

func (v *verifier) capture(ctx context.Context, capture traffic.Capture, r *traffic.Reader) error {
	v.engine.reset()
	v.flows.capture = capture
	reference := ref.NewTable(v.machine, v.engine.slot, v.bundle.Frame.Idle())
	var records []traffic.Record
	var packets []traffic.Packet
	flush := func() error {
		results, err := v.engine.trace(ctx, records, packets)
		if err != nil {
			return fmt.Errorf("running %s on %s: %w", capture.Name, v.report.EngineDetail, err)
		}
		for i, got := range results {
			want := reference.Process(records[i].Time, &packets[i])
			v.report.count(capture.Name, records[i].Number, &packets[i], want, ref.Compare(want, got, v.bundle.Model.Classes))
			if v.engine.Device != nil && records[i].Link != traffic.Ethernet && packets[i].OuterOffset >= 0 {
				v.report.Rewritten++
			}
			v.flows.observe(records[i].Time, &packets[i], want, got)
			v.traffic.offer(capture.Name, &records[i], v.engine.slot)
		}
		records, packets = records[:0], packets[:0]
		return ctx.Err()
	}
	if err := r.Each(func(record *traffic.Record, packet *traffic.Packet) error {
		records, packets = append(records, *record), append(packets, *packet)
		if records[len(records)-1].Data = slices.Clone(record.Data); len(records) == batchSize {
			return flush()
		}
		return nil
	}); err != nil {
		return err
	}
	if err := flush(); err != nil {
		return err
	}
	v.flows.splitter.Finish()
	return nil
}
