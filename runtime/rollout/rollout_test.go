package rollout_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
)

func TestDeployIsIdempotentAndReplacesOnlyWhenAsked(t *testing.T) {
	other := livetest.Model(2, "a", "b")
	other.Frame.Slots = 64
	other, err := other.Linked(t.Context(), bmv2.Target{})
	must.Do(t, err)
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		livetest.Deploy(t, sw)
		writes := 0
		client := livetest.Dial(t, sw.Addr(), onWrite(func(*p4v1.WriteRequest) { writes++ }))
		if result, err := rollout.Deploy(t.Context(), client, livetest.First(t),
			rollout.Options{Replace: true}); err != nil || result.Installed || result.Version != 1 {
			t.Errorf("deploying again: %+v, %v", result, err)
		}
		_, err := rollout.Deploy(t.Context(), client, other, rollout.Options{})
		wantError(t, err, "needs another program", "slots would change from 4096 to 64")
		if _, err = rollout.Update(t.Context(), client, other, rollout.Options{}); !errors.Is(err,
			rollout.ErrOtherProgram) || writes != 0 {
			t.Errorf("got %v, after %d writes", err, writes)
		}
		_, err = rollout.Deploy(t.Context(), client, other, rollout.Options{Replace: true})
		must.Do(t, err)
		wantLive(t, client, nil, other)
	})
}

func TestRollbackIsOneWriteOrRefused(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		livetest.Deploy(t, sw)
		updates := 0
		client := livetest.Dial(t, sw.Addr(), onWrite(func(w *p4v1.WriteRequest) { updates += len(w.GetUpdates()) }))
		_, err := rollout.Rollback(t.Context(), client)
		wantError(t, err, "version 1 is the device's first")
		update(t, client, second)
		updates = 0
		_, err = rollout.Rollback(t.Context(), client)
		must.Do(t, err)
		_, err = rollout.Rollback(t.Context(), client)
		wantError(t, err, "holds the later version 2")
		if wantLive(t, client, nil, livetest.First(t)); updates != 1 {
			t.Errorf("the rollback took %d writes", updates)
		}
		if result := update(t, client, second); result.Written != 0 || result.Version != 3 {
			t.Errorf("the idle bank had the model already, and the update was %+v", result)
		}
	})
}

func TestDriftIsFoundAndMended(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		client, b := livetest.Deploy(t, sw), livetest.First(t)
		table := b.Program.Tables[slices.IndexFunc(b.Program.Tables,
			func(t ir.Table) bool { return t.Kind == ir.Weights })].Name
		session, err := client.Lock(t.Context())
		must.Do(t, err)
		must.Do(t, session.WriteBank(t.Context(), b.Program, 0, []device.Change{
			{Table: table, Old: b.Contents[table][0], New: ir.Row{1, 2, 3}},
		}))
		session.Unlock()
		config := &device.Config{
			Policy: device.Policy{Settle: 2}, Treatments: map[string]device.Treatment{"b": {Mark: true, DSCP: 9}},
			Forwarding: map[uint32]uint32{4: 7},
		}
		status, err := rollout.Inspect(t.Context(), client, b, config)
		if must.Do(t, err); len(status.Drift) != 4 || !strings.Contains(status.Drift[0], "1 changed") {
			t.Errorf("got the drift %q", status.Drift)
		}
		_, err = rollout.Update(t.Context(), client, b, rollout.Options{Force: true, Config: config})
		must.Do(t, err)
		if status, err = rollout.Inspect(t.Context(), client, b, config); err != nil || status.Drift != nil {
			t.Errorf("after mending: %+v, %v", status, err)
		}
	})
}

func TestAnotherControllerSendsWhatIsEmitted(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		client, election := livetest.Deploy(t, sw), &p4v1.Uint128{Low: 1}
		update(t, client, second)
		rpc, _ := livetest.Controller(t, sw, election)
		if sw.Kind != switchtest.Spec { // where wiresum has a role of its own
			_, err := rollout.Update(t.Context(), client, third, rollout.Options{})
			if !errors.Is(err, p4rt.ErrOtherController) {
				t.Fatalf("got %v", err)
			}
		}
		before := stateOf(t, client)
		options := rollout.Options{
			Config: &device.Config{
				Policy: device.DefaultPolicy, Treatments: map[string]device.Treatment{"new": {Steer: true, Port: 1}},
			},
		}
		preview, err := rollout.DryRun(t.Context(), client, third, options)
		if must.Do(t, err); preview.Version != 3 || preview.Overwrites != 1 ||
			preview.Written == 0 || !slices.Equal(preview.NewClasses, []string{"new"}) {
			t.Errorf("the dry run is %+v", preview)
		}
		var text strings.Builder
		_, err = rollout.Emit(t.Context(), client, client.TextWriter(&text), third, options)
		if must.Do(t, err); !reflect.DeepEqual(before, stateOf(t, client)) ||
			prototext.Unmarshal([]byte(text.String()), &p4v1.WriteRequest{}) == nil {
			t.Error("emitting changed the device, or its requests parse as one")
		}
		for part := range strings.SplitSeq(strings.TrimSuffix(text.String(), "---\n"), "\n---\n") {
			request := &p4v1.WriteRequest{}
			must.Do(t, prototext.Unmarshal([]byte(part), request))
			request.ElectionId = election
			_, err := rpc.Write(t.Context(), request)
			must.Do(t, err)
		}
		if wantLive(t, client, livetest.NewWire(t, sw),
			third); !reflect.DeepEqual(stateOf(t, client).Config().Treatments, options.Config.Treatments) {
			t.Error("the config was not emitted")
		}
		update(t, livetest.Dial(t, sw.Addr(), p4rt.Options{TakePrimary: true}), second)
		wantLive(t, client, nil, second)
	})
}
