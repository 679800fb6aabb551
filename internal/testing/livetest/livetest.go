// Package livetest has what the tests of live devices share: small models that
// fit one program, and ordinary traffic whose every answer is checked.
package livetest

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

// Window is that of every Model.
const Window = 8

// Model returns a bundle with up to four classes. The seed
// decides its weights and, to move the ranges too, one edge of its bins.
func Model(seed uint64, classes ...string) *bundle.Bundle {
	m := modeltest.Rich(seed, 3, len(classes))
	m.Window, m.Classes, m.Features = Window, classes, m.Features[:1]
	m.Features[0].Axes = m.Features[0].Axes[:2]
	m.Features[0].Axes[0].Edges = []uint16{1, uint16(64 + seed%2), 256}
	m.Layers[0].Weights = m.Layers[0].Weights[:m.Features.Inputs()]
	compiled, err := compiler.Compile(m, compiler.Options{Headroom: compiler.Headroom{Classes: 4}})
	if err != nil {
		panic(err)
	}
	b, err := bundle.New(context.Background(), once{}, compiled, bundle.Frame{Slots: 4096, IdleMicroseconds: time.Hour.Microseconds()})
	if err != nil {
		panic(err)
	}
	return b
}

// once is the bmv2 target, but compiles each shape's P4 a single time.
type once struct{ bmv2.Target }

var (
	linking sync.Mutex
	linked  = map[bundle.Signature]map[string][]byte{}
)

func (o once) Link(ctx context.Context, b *bundle.Bundle) (err error) {
	linking.Lock()
	defer linking.Unlock()
	if shape := b.Signature(); linked[shape] != nil {
		b.Files = maps.Clone(linked[shape])
	} else if err = o.Target.Link(ctx, b); err == nil {
		linked[shape] = maps.Clone(b.Files)
	}
	return err
}

// Link compiles a bundle's main.p4 again, edited, under the same signature.
func Link(b *bundle.Bundle, edit func(p4 []byte) []byte) (_ *bundle.Bundle, err error) {
	b.Files[bmv2.MainFile] = edit(slices.Concat([]byte("#define WIRESUM_ANSWER_ALL\n"), b.Files[bmv2.MainFile]))
	b, _, err = bmv2.Program{Frontend: frontend.Builtin}.Host(context.Background(), b)
	return b, err
}

var first = sync.OnceValues(func() (*bundle.Bundle, error) { return Link(Model(1, "a", "b", "c"), slices.Clone) })

// First returns a Model with firmware that puts its answer on every packet.
func First(t testing.TB) *bundle.Bundle {
	b, err := first()
	must.Do(t, err)
	return b
}

// Dial returns a client that lasts as long as the test.
func Dial(t testing.TB, address string, options p4rt.Options) *p4rt.Client {
	client, err := p4rt.Dial(address, options)
	must.Do(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

// Deploy puts First on a switch, as version 1.
func Deploy(t testing.TB, sw switchtest.Switch) *p4rt.Client {
	var options p4rt.Options
	if sw.Options.TLS != nil {
		options.TLS = sw.Options.TLS.ClientConfig()
	}
	client := Dial(t, sw.Addr(), options)
	_, err := rollout.Deploy(t.Context(), client, First(t), rollout.Options{})
	must.Do(t, err)
	return client
}

// Controller connects as someone else's controller, until leave or the test's end.
func Controller(t testing.TB, sw switchtest.Switch, election *p4v1.Uint128) (rpc p4v1.P4RuntimeClient, leave func()) {
	return bid(t, sw, &p4v1.MasterArbitrationUpdate{ElectionId: election})
}

// Rival is a Controller that contends with wiresum's writers, on a server with roles too.
func Rival(t testing.TB, sw switchtest.Switch, election *p4v1.Uint128) (rpc p4v1.P4RuntimeClient, leave func()) {
	return bid(t, sw, &p4v1.MasterArbitrationUpdate{Role: &p4v1.Role{Name: "wiresum"}, ElectionId: election})
}

func bid(t testing.TB, sw switchtest.Switch, update *p4v1.MasterArbitrationUpdate) (p4v1.P4RuntimeClient, func()) {
	conn, err := grpc.NewClient(sw.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	must.Do(t, err)
	t.Cleanup(func() { conn.Close() })
	rpc := p4v1.NewP4RuntimeClient(conn)
	stream, err := rpc.StreamChannel(t.Context())
	must.Do(t, err)
	request := &p4v1.StreamMessageRequest{Update: &p4v1.StreamMessageRequest_Arbitration{Arbitration: update}}
	must.Do(t, stream.Send(request))
	_, err = stream.Recv()
	must.Do(t, err)
	return rpc, func() {
		for err := stream.CloseSend(); err == nil; {
			_, err = stream.Recv()
		}
	}
}
