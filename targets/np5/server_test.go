package np5_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/p4text"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/runtime/softswitch"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/np5"
	"github.com/wiresum/wiresum/traffic/synth"
)

var frame = bundle.Frame{Slots: 1024}

func compiled(seed uint64) *compiler.Compiled {
	return must.Be(compiler.Compile(modeltest.Rich(seed, 6, 3), compiler.Options{}))
}

func forNP5(seed uint64) *bundle.Bundle {
	return must.Be(bundle.New(context.Background(), np5.Target{}, compiled(seed), frame))
}

type server interface {
	Addr() string
	DataplaneAddr() string
	Close() error
}

func connect(t *testing.T, s server) *p4rt.Client {
	client := must.Be(p4rt.Dial(s.Addr(), p4rt.Options{}))
	t.Cleanup(func() { _, _ = client.Close(), s.Close() })
	return client
}

// history is all that a device shows of some traffic and rollouts.
type history struct {
	Versions []uint32
	Out      []dataplane.Packet
	Counters *device.Counters
	Digests  []device.Digest
}

// live takes a device through a deployment, updates and a rollback, with flows
// under way, so that some finish on an old bank and some are cut off.
func live(t *testing.T, s server, build func(seed uint64) *bundle.Bundle) (h history) {
	ctx, client := t.Context(), connect(t, s)
	config := &device.Config{
		Policy: device.Policy{Settle: 2, ActOnMidstream: true}, Forwarding: map[uint32]uint32{4: 9},
		Treatments: map[string]device.Treatment{
			"class0": {Mark: true, DSCP: 46}, "class1": {Steer: true, Port: 300}, "class2": {Drop: true},
		},
	}
	records := append(synth.Mixed(1, 40, 450), modeltest.DamagedTraffic(2, 150)...)
	send := func(from, to int) {
		var packets []dataplane.Packet
		for i := from; i < to; i++ {
			packets = append(packets, dataplane.Packet{ID: uint64(i + 1), Port: uint32(i % 5), Data: records[i].Data})
		}
		ports := must.Be(dataplane.Dial(ctx, s.DataplaneAddr(), 0))
		defer ports.Close()
		h.Out = append(h.Out, must.Be(ports.Exchange(packets))...)
	}
	for i, step := range []func() (*rollout.Result, error){
		func() (*rollout.Result, error) {
			return rollout.Deploy(ctx, client, build(1), rollout.Options{Config: config})
		},
		func() (*rollout.Result, error) { return rollout.Update(ctx, client, build(2), rollout.Options{}) },
		func() (*rollout.Result, error) { return rollout.Rollback(ctx, client) },
		func() (*rollout.Result, error) { return rollout.Update(ctx, client, build(3), rollout.Options{}) },
	} {
		h.Versions = append(h.Versions, must.Be(step()).Version)
		send(30*i, 30*i+30)
	}
	h.Digests = watch(ctx, client, func() { send(120, len(records)) })
	h.Counters = must.Be(client.Counters(ctx))
	return h
}

// watch returns the digests that some traffic causes.
func watch(ctx context.Context, client *p4rt.Client, traffic func()) (digests []device.Digest) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	heard := make(chan device.Digest, 1000)
	go client.Watch(ctx, func(a device.Digest) { heard <- a }) //nolint:errcheck // ends with the context
	awaitSubscription(ctx, client.Name())
	before := must.Be(client.Counters(ctx)).Digests
	traffic()
	for range must.Be(client.Counters(ctx)).Digests - before {
		select {
		case a := <-heard:
			digests = append(digests, a)
		case <-ctx.Done():
			panic("a digest was lost")
		}
	}
	return digests
}

func awaitSubscription(ctx context.Context, address string) {
	conn := must.Be(grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
	defer conn.Close()
	rpc := p4v1.NewP4RuntimeClient(conn)
	info := must.Be(rpc.GetForwardingPipelineConfig(ctx,
		&p4v1.GetForwardingPipelineConfigRequest{})).GetConfig().GetP4Info()
	digest := &p4v1.Entity{
		Entity: &p4v1.Entity_DigestEntry{
			DigestEntry: &p4v1.DigestEntry{DigestId: info.GetDigests()[0].GetPreamble().GetId()},
		},
	}
	for ; ; time.Sleep(time.Millisecond) {
		if response, _ := must.Be(rpc.Read(ctx,
			&p4v1.ReadRequest{Entities: []*p4v1.Entity{digest}})).Recv(); len(response.GetEntities()) > 0 {
			return
		}
	}
}

func TestTheSimulatorBehavesAsTheP4Does(t *testing.T) {
	want := live(t, must.Be(softswitch.Start(softswitch.Options{})), func(seed uint64) *bundle.Bundle {
		return must.Be(bmv2.Build(t.Context(), compiled(seed), frame, frontend.Builtin))
	})
	got := live(t, must.Be(np5.Start(t.Context(), device.ServerOptions{})), forNP5)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the switch (-) and the simulator (+) differ:\n%s", diff)
	}
	if c := got.Counters; !cmp.Equal(got.Versions, []uint32{1, 2, 1, 3}) ||
		c.FlowsCutOff == 0 || len(c.Skipped) < 6 || len(got.Digests) == 0 {
		t.Errorf("the history tried too little: versions %v, %d digests, %+v", got.Versions, len(got.Digests), c)
	}
}

func TestOnlyAnImageWithItsOwnP4InfoLoads(t *testing.T) {
	client := connect(t, must.Be(np5.Start(t.Context(), device.ServerOptions{})))
	p4, cut, mixed := must.Be(bmv2.Build(t.Context(), compiled(1), frame, frontend.Builtin)), forNP5(1), forNP5(1)
	cut.Files[np5.ImageFile] = cut.Files[np5.ImageFile][:500]
	mixed.Files[p4text.BinaryFile] = p4.Files[p4text.BinaryFile]
	for want, b := range map[string]*bundle.Bundle{"not an NP-5 image": p4, "damaged": cut,
		"not that of the image": mixed} {
		if _, err := rollout.Deploy(t.Context(), client, b, rollout.Options{}); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
