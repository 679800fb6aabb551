package conformance_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/p4text"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/traffic/synth"
)

var record = flag.Bool("record", false, "record testdata/bmv2 from real p4c and BMv2")

// The recordings are what real BMv2 did with p4c's output. They hold the
// built-in front end and the embedded switch to it where neither is installed.
func TestEmbeddedSwitchRepeatsBMv2sRecordings(t *testing.T) {
	for _, p := range p4Programs {
		t.Run(p.name, func(t *testing.T) {
			b, path := buildP4(t, compileModel(t, p.model, p.lowering)), filepath.Join("testdata", "bmv2", p.name+".txt")
			if *record {
				must.Do(t, atomicfile.Write(path, []byte(transcript(t, bmv2.Real, relink(t, b, frontend.P4C, p.program)))))
			}
			want, err := os.ReadFile(path)
			must.Do(t, err)
			if diff := gocmp.Diff(string(want), transcript(t, bmv2.Embedded, relink(t, b, frontend.Builtin, p.program))); diff != "" {
				t.Errorf("the embedded switch differs from %s:\n%s", path, diff)
			}
		})
	}
}

func dialSwitch(t *testing.T, sw switchtest.Switch) *p4rt.Client {
	client, err := p4rt.Dial(sw.Addr(), p4rt.Options{})
	must.Do(t, err)
	t.Cleanup(func() { must.Do(t, client.Close()) })
	return client
}

// transcript lists what comes out for ordinary packets and for probes, and the counters.
func transcript(t *testing.T, kind bmv2.Switch, b *bundle.Bundle) string {
	sw, ctx := switchtest.Start(t, kind, switchtest.Options{}), t.Context()
	client := dialSwitch(t, sw)
	config := device.Config{Policy: device.Policy{Settle: 2}, Treatments: map[string]device.Treatment{
		"unknown": {Mark: true, DSCP: 1}, "class0": {Mark: true, DSCP: 46}, "class1": {Steer: true, Port: 9}, "class2": {Drop: true},
	}}
	_, err := rollout.Deploy(ctx, client, b, rollout.Options{Config: &config})
	must.Do(t, err)
	addRoute(t, sw, b)

	var packets []dataplane.Packet
	var probes []device.Probe
	for i, r := range slices.Concat(synth.Traffic(2, 8, 60), modeltest.DamagedTraffic(2, 40)) {
		if len(r.Data) > 0 {
			packets = append(packets, dataplane.Packet{ID: uint64(i + 1), Port: uint32(i % 2), Data: r.Data})
			probes = append(probes, device.Probe{Time: r.Time, Frame: r.Data})
		}
	}
	ports, err := dataplane.Dial(ctx, sw.DataplaneAddr(), 0)
	must.Do(t, err)
	defer ports.Close()
	out, err := ports.Exchange(packets)
	must.Do(t, err)
	slices.SortFunc(out, func(a, b dataplane.Packet) int { return cmp.Compare(a.ID, b.ID) })
	var text strings.Builder
	for _, p := range out {
		fmt.Fprintf(&text, "packet %d, port %d: %x\n", p.ID, p.Port, p.Data)
	}

	session, err := client.Lock(ctx)
	must.Do(t, err)
	defer session.Unlock()
	answers, err := session.Probe(ctx, device.ProbeRun{ID: 1, Model: device.Live{Version: 1}, Accumulators: b.Program.StateLanes()}, probes)
	must.Do(t, err)
	for i, a := range answers {
		fmt.Fprintf(&text, "probe %d: %s %d %d %t %x\n", i+1, a.Skip, a.Class, a.Packets, a.Midstream, a.Accumulators)
	}
	counters, err := client.Counters(ctx)
	must.Do(t, err)
	fmt.Fprintf(&text, "classes %v\nskipped %v\nflows %d, slots %d, digests %d\n",
		counters.Classes, counters.Skipped, counters.FlowsStarted, counters.SlotsFilled, counters.Digests)
	return text.String()
}

// addRoute plays the router's own controller. It returns a function that counts the routes.
func addRoute(t *testing.T, sw switchtest.Switch, b *bundle.Bundle) (routes func() int) {
	var info p4configv1.P4Info
	must.Do(t, prototext.Unmarshal(b.Files[p4text.TextFile], &info))
	i := slices.IndexFunc(info.Tables, func(table *p4configv1.Table) bool { return table.Preamble.Name == "RouterIngress.routes" })
	if i < 0 {
		return nil
	}
	table := info.Tables[i]
	conn, err := grpc.NewClient(sw.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must.Do(t, err)
	t.Cleanup(func() { must.Do(t, conn.Close()) })
	var write p4v1.WriteRequest
	must.Do(t, prototext.Unmarshal(fmt.Appendf(nil, `updates { type: INSERT entity { table_entry { table_id: %d
		match { field_id: 1 lpm { value: "\300\000\002\000" prefix_len: 24 } }
		action { action { action_id: %d params { param_id: 1 value: "\002\000\000\000\000\011" } params { param_id: 2 value: "\005" } } } } } }`,
		table.Preamble.Id, table.ActionRefs[0].Id), &write))
	rpc := p4v1.NewP4RuntimeClient(conn)
	_, err = rpc.Write(t.Context(), &write)
	must.Do(t, err)
	return func() int {
		all := &p4v1.Entity{Entity: &p4v1.Entity_TableEntry{TableEntry: &p4v1.TableEntry{TableId: table.Preamble.Id}}}
		responses, err := rpc.Read(t.Context(), &p4v1.ReadRequest{Entities: []*p4v1.Entity{all}})
		must.Do(t, err)
		response, err := responses.Recv()
		must.Do(t, err)
		return len(response.Entities)
	}
}

func TestVerifyOnARunningRouterTouchesNothing(t *testing.T) {
	switchtest.Each(t, func(t *testing.T, sw switchtest.Switch) {
		client, corpus := dialSwitch(t, sw), madeUpCorpus(t, 1, 200)
		first, second := buildP4(t, compileModel(t, modeltest.Rich(1, 8, 3), "")), buildP4(t, compileModel(t, modeltest.Rich(2, 8, 3), ""))
		router, options := relink(t, first, frontend.Builtin, routerProgram), conformance.Options{Device: client}
		if r := verified(t, router, corpus, options); !r.Passed || r.Engine != "device" {
			t.Fatalf("on an empty device: %v, on %s", r.Err(), r.Engine)
		}
		routes := addRoute(t, sw, router)
		if _, err := conformance.Verify(t.Context(), second, corpus, options); err == nil || !strings.Contains(err.Error(), "not the bundle's") {
			t.Errorf("with a model that is not live: %v", err)
		}
		_, err := rollout.Deploy(t.Context(), client, second, rollout.Options{})
		must.Do(t, err)
		if r := verified(t, second, corpus, options); !r.Passed {
			t.Error(r.Err())
		}
		counters, err := client.Counters(t.Context())
		must.Do(t, err)
		if routes() != 1 || counters.FlowsStarted+counters.Digests != 0 || len(counters.Classes)+len(counters.Skipped) != 0 {
			t.Errorf("%d routes are left, and the counters are %+v", routes(), counters)
		}
	})
}
