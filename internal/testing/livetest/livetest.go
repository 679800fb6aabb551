// Package livetest has what the tests of live devices share: small models that
// fit one program, and ordinary traffic whose every answer is checked.
package livetest

import (
	"context"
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
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

// Window is that of every Model.
const Window = 8

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Model returns a bundle without firmware, with up to four classes. The seed
// decides its weights and, to move the ranges too, one edge of its bins.
func Model(seed uint64, classes ...string) *bundle.Bundle {
	m := modeltest.Rich(seed, 3, len(classes))
	m.Window, m.Classes, m.Features = Window, classes, m.Features[:1]
	m.Features[0].Axes = m.Features[0].Axes[:2]
	m.Features[0].Axes[0].Edges = []uint16{1, uint16(64 + seed%2), 256}
	m.Layers[0].Weights = m.Layers[0].Weights[:m.Features.Inputs()]
	compiled, err := compiler.Compile(m, compiler.Options{Room: compiler.Room{Classes: 4}})
	if err != nil {
		panic(err)
	}
	b, err := bundle.New(bundle.BMv2, compiled, bundle.Frame{Slots: 4096, IdleMicroseconds: time.Hour.Microseconds()})
	if err != nil {
		panic(err)
	}
	return b
}

// Link gives a bundle its firmware, with main.p4 edited.
func Link(b *bundle.Bundle, edit func(p4 []byte) []byte) (_ *bundle.Bundle, err error) {
	if b.Files, err = bmv2.Emit(b); err != nil {
		return nil, err
	}
	b.Files[bmv2.MainFile] = edit(slices.Concat([]byte("#define WIRESUM_ANSWER_ALL\n"), b.Files[bmv2.MainFile]))
	b, _, err = bmv2.Link(context.Background(), b, frontend.Builtin, "")
	return b, err
}

var first = sync.OnceValues(func() (*bundle.Bundle, error) { return Link(Model(1, "a", "b", "c"), slices.Clone) })

// First returns a Model with firmware that puts its answer on every packet.
func First(t testing.TB) *bundle.Bundle {
	b, err := first()
	Must(t, err)
	return b
}

// Dial returns a client that lasts as long as the test.
func Dial(t testing.TB, address string, options p4rt.Options) *p4rt.Client {
	client, err := p4rt.Dial(address, options)
	Must(t, err)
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
	Must(t, err)
	return client
}

// Controller connects as someone else's controller, until leave or the test's end.
func Controller(t testing.TB, sw switchtest.Switch, election *p4v1.Uint128) (rpc p4v1.P4RuntimeClient, leave func()) {
	conn, err := grpc.NewClient(sw.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	Must(t, err)
	t.Cleanup(func() { conn.Close() })
	rpc = p4v1.NewP4RuntimeClient(conn)
	stream, err := rpc.StreamChannel(t.Context())
	Must(t, err)
	Must(t, stream.Send(&p4v1.StreamMessageRequest{Update: &p4v1.StreamMessageRequest_Arbitration{Arbitration: &p4v1.MasterArbitrationUpdate{ElectionId: election}}}))
	_, err = stream.Recv()
	Must(t, err)
	return rpc, func() {
		for err := stream.CloseSend(); err == nil; {
			_, err = stream.Recv()
		}
	}
}
