//go:build linux

package xdpdevice_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/probe"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/xdp"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
	"github.com/wiresum/wiresum/traffic"
)

// deployCompiled relies on the probes of a deployment to compare with the reference.
func deployCompiled(t *testing.T, compiled *compiler.Compiled) xdptest.Island {
	b, err := bundle.New(context.Background(), xdp.Target{}, compiled, bundle.Frame{Slots: 64})
	must.Do(t, err)
	_, island := deployed(t, b)
	return island
}

// largestNetwork has 64 units and the most axes and classes, which decide
// the code. With WIRESUM_LARGEST set it also has the most cells, which takes gigabytes.
func largestNetwork(features int) *model.Model {
	m, bins := modeltest.Rich(1, 64, model.MaxClasses), []int{2, 2, 2, 2, 2, 3}
	if os.Getenv("WIRESUM_LARGEST") != "" {
		bins = []int{4, 4, 4, 4, 8, 8}
	}
	m.Features, m.Window = nil, model.MaxWindow
	for feature := range features {
		f := traffic.Feature{Name: fmt.Sprint("feature", feature)}
		for i, count := range bins {
			axis := traffic.Axis{Field: []traffic.Field{traffic.Size, traffic.Payload, traffic.Position}[i%3]}
			for edge := 1; edge < count; edge++ {
				axis.Edges = append(axis.Edges, uint16(edge*(1+feature*len(bins)+i)))
			}
			f.Axes = append(f.Axes, axis)
		}
		m.Features = append(m.Features, f)
	}
	rows := m.Layers[0].Weights
	m.Layers[0].Weights = slices.Repeat(rows, m.Features.Inputs()/len(rows)+1)[:m.Features.Inputs()]
	return m
}

func TestTheVerifierAcceptsTheLargestNetwork(t *testing.T) {
	xdptest.Require(t)
	// The paper's lowering branches for each unit of each feature, so its budget ends before the most features.
	for lowering, features := range map[compiler.Lowering]int{compiler.Fused: traffic.MaxFeatures, compiler.Paper: 56} {
		compiled, err := compiler.Compile(largestNetwork(features),
			compiler.Options{Lowering: lowering}, xdp.Target{}.Budget)
		must.Do(t, err)
		checkVerifierWork(t, string(lowering), deployCompiled(t, compiled))
	}
}

func checkVerifierWork(t *testing.T, what string, island xdptest.Island) {
	for _, name := range append([]string{xdpabi.ProbeProgram}, trafficPrograms...) {
		info, err := island.Program(t, name).Info()
		must.Do(t, err)
		size, _ := info.TranslatedSize()
		walked, _ := info.VerifiedInstructions()
		t.Logf("%s, %s: %d instructions, and the verifier walked %d", what, name, size/8, walked)
		if int(walked) > 4*size/8 {
			t.Error("at that rate the verifier would refuse programs within the budget")
		}
	}
}

// With WIRESUM_LARGEST set, a forest also fills nearly all of the budget.
func TestTheVerifierAcceptsLargeImportedModels(t *testing.T) {
	xdptest.Require(t)
	for name, m := range modeltest.Large() {
		compiled, err := compiler.Compile(m, compiler.Options{}, xdp.Target{}.Budget)
		must.Do(t, err)
		checkVerifierWork(t, name, deployCompiled(t, compiled))
	}
	if os.Getenv("WIRESUM_LARGEST") != "" {
		headroom := compiler.Headroom{Trees: 1600, Depth: 26}
		compiled, err := compiler.Compile(modeltest.Forest(1, 20, 6, 40),
			compiler.Options{Headroom: headroom}, xdp.Target{}.Budget)
		must.Do(t, err)
		checkVerifierWork(t, "1,600 trees of depth 26", deployCompiled(t, compiled))
	}
}

func TestAWalkEndsWhateverItsBankHolds(t *testing.T) {
	compiled, err := compiler.Compile(modeltest.Forest(1, 3, 5, 3), compiler.Options{})
	must.Do(t, err)
	r, island := deployed(t, build(t, compiled.Model, bundle.Frame{Slots: 1}))
	state, err := r.state()
	must.Do(t, err)
	for _, node := range modeltest.BrokenNodes {
		var changes []device.Change
		for table, rows := range modeltest.WithNodes(compiled, node) {
			for i, row := range rows {
				changes = append(changes, device.Change{Table: table, Row: i, New: row})
			}
		}
		must.Do(t, r.namespace.Do(func() error {
			session, err := r.Lock(t.Context())
			if err != nil {
				return err
			}
			defer session.Unlock()
			return session.WriteBank(t.Context(), compiled.Program, state.Live.Bank, changes)
		}))
		send(t, island.Program(t, xdpabi.IngressProgram), datagram(1).Bytes())
	}
	if got := total(r.counters()).Verdicts; got != uint64(len(modeltest.BrokenNodes)) {
		t.Errorf("%d packets got a verdict", got)
	}
}

// Sums are too wide for an index, so their bins are found by search.
func TestBinsOfAnAccumulator(t *testing.T) {
	compiled, err := compiler.Compile(modeltest.Rich(1, 4, 3), compiler.Options{})
	must.Do(t, err)
	p := compiled.Program
	sums := p.State()[0]
	for _, bins := range []int{6, 11} { // the second leaves no row absent
		const keys = 11
		name := func(stem string) string { return fmt.Sprint(stem, bins) }
		edges := ir.Table{Name: name("edges"), Kind: ir.Ranges, Keys: []int{keys}, Lanes: 2, Width: sums.Width}
		weights := ir.Table{Name: name("by_bin"), Kind: ir.Weights, Keys: []int{keys}, Lanes: sums.Lanes, Width: 4}
		ranges := []ir.Row{{0, edges.Largest()}}
		for i := 1; i < bins; i++ {
			edge := int64(sums.Offset()) + int64(i-4)*10000
			ranges[i-1][1], ranges = edge-1, append(ranges, ir.Row{edge, edges.Largest()})
		}
		for i := range int64(keys) {
			compiled.Contents[weights.Name] = append(compiled.Contents[weights.Name], ir.Row{i, -i, 1, 0})
		}
		compiled.Contents[edges.Name] = ranges
		p.Tables = append(p.Tables, edges, weights)
		p.Values = append(p.Values, ir.Value{
			Name: name("bin"), Storage: ir.Temporary, Lanes: 1, Width: ir.IndexWidth(keys),
		})
		p.Stages = slices.Insert(p.Stages, len(p.Stages)-2, []ir.Stage{
			ir.Bin{In: ir.Operand{Value: sums.Name, Lane: bins % sums.Lanes}, Table: edges.Name, Out: name("bin")},
			ir.Accumulate{
				Row: ir.Lookup{Table: weights.Name, Keys: []ir.Operand{{Value: name("bin")}}}, Into: sums.Name,
			},
		}...)
	}
	must.Do(t, p.Check())
	must.Do(t, p.CheckContents(compiled.Contents))
	deployCompiled(t, compiled)
}

func TestFieldsOfTheHeaders(t *testing.T) {
	m := modeltest.Paper(1)
	m.Features = traffic.Features{{Name: "headers", Axes: []traffic.Axis{
		{Field: traffic.Number, Edges: []uint16{3}}, {Field: traffic.Headers, Edges: []uint16{29, 41, 49}},
		{Field: traffic.TTL, Edges: []uint16{64, 65}}, {Field: traffic.TCPFlags, Edges: []uint16{traffic.ACK}},
	}}}
	m.Layers[0].Weights = m.Layers[0].Weights[:m.Features.Inputs()]
	compiled, err := compiler.Compile(m, compiler.Options{})
	must.Do(t, err)
	deployCompiled(t, compiled)
}

// FuzzParser holds the parser in the kernel to the one in Go.
func FuzzParser(f *testing.F) {
	xdptest.Require(f)
	for _, record := range modeltest.DamagedTraffic(2, 400) {
		f.Add(record.Data)
	}
	compiled, err := compiler.Compile(modeltest.Bytes(1, 4, 3), compiler.Options{})
	must.Do(f, err)
	b, err := bundle.New(context.Background(), xdp.Target{}, compiled, bundle.Frame{Slots: 1})
	must.Do(f, err)
	d, err := xdpdevice.Unattached()
	must.Do(f, err)
	defer d.Close()
	_, err = rollout.Deploy(f.Context(), d, b, rollout.Options{})
	must.Do(f, err)
	state, err := d.State(f.Context())
	must.Do(f, err)
	session, err := d.Lock(f.Context())
	must.Do(f, err)
	defer session.Unlock()
	prober := probe.New(d, session, state, b, state.Live)
	f.Fuzz(func(t *testing.T, frame []byte) {
		records := []traffic.Record{{Link: traffic.Ethernet, Data: frame, WireLength: len(frame)}}
		packets := []traffic.Packet{*decode(frame)}
		prober.Reset()
		got, err := prober.Trace(t.Context(), records, packets)
		must.Do(t, err)
		if difference := ref.Compare(referenceOf(b).Process(0, &packets[0]), got[0],
			b.Model.Classes); difference != nil {
			t.Error(difference)
		}
	})
}
