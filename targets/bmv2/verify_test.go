package bmv2_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// verify holds a switch to the reference on some records, however many of their flows find no slot.
func verify(t *testing.T, b *bundle.Bundle, kind bmv2.Switch, records []traffic.Record) *conformance.Report {
	t.Helper()
	if kind == bmv2.Real {
		must.Tools(t, "simple_switch_grpc")
	}
	corpus := must.Get(traffic.FindFS(nil, fstest.MapFS{"a.pcap": {Data: modeltest.Pcap(records)}}, "data"))(t)
	options := conformance.Options{Switch: kind, MinCoverage: new(0.0)}
	report := must.Get(conformance.Verify(t.Context(), b, corpus, options))(t)
	if !report.Passed || report.Classified < len(records)/10 {
		t.Errorf("%v; %d of %d packets were classified", report.Err(), report.Classified, len(records))
	}
	return report
}

func TestBytesAndTunnelsEqualTheReference(t *testing.T) {
	t.Parallel()
	compiled := must.Get(compiler.Compile(modeltest.Bytes(1, 8, 3), compiler.Options{}))(t)
	b := must.Get(bmv2.Build(t.Context(), compiled, bundle.Frame{Slots: 16}, frontend.Builtin))(t)
	records := slices.Concat(synth.Mixed(1, 150, 600), synth.Mixed(2, 20, 600), modeltest.DamagedTraffic(3, 600))
	for i := 1; i < len(records); i++ {
		records[i].Time = max(records[i].Time, records[i-1].Time)
	}
	frontends := map[bmv2.Switch]frontend.Kind{bmv2.Embedded: frontend.Builtin, bmv2.Real: frontend.P4C}
	for kind, by := range frontends {
		t.Run(string(kind), func(t *testing.T) {
			r := verify(t, link(t, b, by), kind, records)
			if r.Skipped[traffic.Tunnel] == 0 || r.Skipped[traffic.Collision] == 0 {
				t.Errorf("the traffic tried too little: %v", r.Skipped)
			}
		})
	}
}

// Users wrote their programs after the router of the first release, which knows neither payloads nor tunnels.
func TestRoutersOfEveryRelease(t *testing.T) {
	t.Parallel() // beside the other that waits for p4c
	const released, current = "../../examples/router/testdata/router-v1.p4", "../../examples/router/router.p4"
	end := netip.MustParseAddrPort("192.0.2.1:1")
	records := synth.Traffic(1, 40, 300)
	vxlan := synth.Tunnels[0].Wrap(synth.Frame{Source: end, Destination: end}, records[0].Data)
	records = append(records, traffic.Record{Time: records[299].Time, Data: vxlan, WireLength: len(vxlan)})
	for name, c := range map[string]struct {
		source string
		model  *model.Model
		kind   frontend.Kind
		blind  bool
	}{
		"released, sizes":      {released, modeltest.Rich(1, 8, 3), frontend.Builtin, false},
		"released, bytes":      {released, modeltest.Bytes(1, 8, 3), frontend.Builtin, true},
		"released, bytes, p4c": {released, modeltest.Bytes(1, 8, 3), frontend.P4C, true},
		"current, bytes":       {current, modeltest.Bytes(1, 8, 3), frontend.Builtin, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kind := bmv2.Embedded
			if c.kind == frontend.P4C {
				must.Tools(t, "p4c-bm2-ss")
				kind = bmv2.Real
			}
			program := bmv2.Program{Frontend: c.kind, Source: c.source}
			b, warnings, err := program.Host(t.Context(), sources(t, c.model, compiler.Fused))
			must.Do(t, err)
			warned := len(warnings) == 1 && strings.Contains(warnings[0], "the program gives it none")
			if c.blind && !warned || !c.blind && len(warnings) > 0 {
				t.Errorf("warnings: %q", warnings)
			}
			if r := verify(t, b, kind, records); r.Skipped[traffic.Tunnel] != 1 {
				t.Errorf("the tunnel was not passed over: %v", r.Skipped)
			}
		})
	}
}

func TestTheLargestFlowTableVerifies(t *testing.T) {
	compiled := must.Get(compiler.Compile(modeltest.Bytes(1, 64, 3), compiler.Options{}))(t)
	b := must.Get(bmv2.Build(t.Context(), compiled, bundle.Frame{Slots: bundle.MaxSlots}, frontend.Builtin))(t)
	verify(t, b, bmv2.Embedded, synth.Traffic(1, 8, 40))
}
