package rollout_test

import (
	"context"
	"strings"
	"testing"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
)

var (
	second = livetest.Model(2, "c", "a", "b")
	third  = livetest.Model(3, "b", "new", "a", "c")
)

func stateOf(t *testing.T, d device.Device) *device.State {
	t.Helper()
	state, err := d.State(t.Context())
	must.Do(t, err)
	return state
}

func update(t *testing.T, d device.Device, b *bundle.Bundle) *rollout.Result {
	t.Helper()
	result, err := rollout.Update(t.Context(), d, b, rollout.Options{})
	must.Do(t, err)
	return result
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

// wantLive checks that a bundle is live and whole: by its entries, and by what
// it makes of a new flow.
func wantLive(t *testing.T, d device.Device, wire *livetest.Wire, b *bundle.Bundle) {
	t.Helper()
	status, err := rollout.Inspect(t.Context(), d, b, nil)
	must.Do(t, err)
	if status.Drift != nil {
		t.Fatalf("%s: %q", d.Name(), status.Drift)
	}
	if wire != nil {
		wire.Begin(100, livetest.Window)
		if _, cutOff := wire.Check(status.State, map[uint32]*bundle.Bundle{status.Version: b}); cutOff > 0 {
			t.Fatal("the live bank cuts flows off")
		}
	}
}

// onWrite returns options that show each Write to see, before it is sent.
func onWrite(see func(*p4v1.WriteRequest)) p4rt.Options {
	return p4rt.Options{DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn,
			invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			if write, ok := request.(*p4v1.WriteRequest); ok {
				see(write)
			}
			return invoke(ctx, method, request, reply, conn, opts...)
		})}}
}

// isRows tells the batch that fills a bank from the small writes around it.
func isRows(write *p4v1.WriteRequest) bool { return len(write.GetUpdates()) > 8 }

func lastParameter(write *p4v1.WriteRequest, update int) *p4v1.Action_Param {
	parameters := write.GetUpdates()[update].GetEntity().GetTableEntry().GetAction().GetAction().GetParams()
	return parameters[len(parameters)-1]
}
