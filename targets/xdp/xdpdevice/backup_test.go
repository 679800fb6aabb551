//go:build linux

package xdpdevice_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/traffic"
)

func TestABackupOutlivesThePinsAndItsProcess(t *testing.T) {
	left, right, r, _ := wired(t)
	first, second := smallBundle(t, 64), build(t, modeltest.Paper(2), bundle.Frame{Slots: 64})
	config := &device.Config{
		Policy:     device.Policy{Settle: 3},
		Treatments: map[string]device.Treatment{"unknown": {Mark: true, DSCP: 8, Limit: 9000}},
		Never:      []traffic.Match{must.Be(traffic.ParseMatch("net 192.0.2.0/24 port 53"))},
		Forwarding: map[uint32]uint32{0: 1},
	}
	must.Do(t, r.deploy(first, rollout.Options{Config: config}))
	must.Do(t, r.deploy(second, rollout.Options{}))
	before, directory := must.Be(r.state()), t.TempDir()
	restore := func() (restored bool) {
		must.Do(t, r.namespace.Do(func() (err error) {
			restored, err = must.Be(r.OpenBackup(directory)).Restore(t.Context())
			return err
		}))
		return restored
	}
	must.Do(t, r.namespace.Do(func() error { return must.Be(r.OpenBackup(directory)).Refresh(t.Context()) }))
	if restore() {
		t.Error("a live model was replaced")
	}

	must.Do(t, r.undeploy())
	if !restore() || !reflect.DeepEqual(must.Be(r.state()), before) {
		t.Fatalf("got %+v, want %+v", must.Be(r.state()), before)
	}
	client, server := connect(t, left, right)
	must.Do(t, exchange(client, server, time.Minute))
	for _, b := range []*bundle.Bundle{second, first} {
		must.Do(t, r.namespace.Do(func() error {
			status, err := rollout.Inspect(t.Context(), r.Device, b, config)
			if err != nil || status.Drift != nil {
				t.Errorf("got %+v, %v", status, err)
			}
			if b == second {
				_, err = rollout.Rollback(t.Context(), r.Device)
			}
			return err
		}))
	}

	file := must.Be(filepath.Glob(filepath.Join(directory, "*")))[0]
	must.Do(t, os.Truncate(file, must.Be(os.Stat(file)).Size()-1))
	_, err := r.OpenBackup(directory)
	wantError(t, err, "is damaged")
}

func TestAStoredBackupIsRestored(t *testing.T) {
	left, right, r, _ := wired(t)
	directory := t.TempDir()
	must.Do(t, r.deploy(smallBundle(t, 64), rollout.Options{}))
	must.Do(t, r.namespace.Do(func() error { return must.Be(r.OpenBackup(directory)).Refresh(t.Context()) }))
	must.Do(t, r.undeploy())
	file := must.Be(filepath.Glob(filepath.Join(directory, "*")))[0]
	must.Do(t, os.WriteFile(file, must.Be(os.ReadFile("testdata/v1.state")), 0o600))

	must.Do(t, r.namespace.Do(func() error {
		_, err := must.Be(r.OpenBackup(directory)).Restore(t.Context())
		return err
	}))
	state := must.Get(r.state())(t)
	config, want := state.Config(), device.Treatment{Mark: true, DSCP: 8, Limit: 9000}
	if state.Live.Version != 2 || config.Treatments["unknown"] != want || len(config.Never) != 1 {
		t.Errorf("got %+v", state)
	}
	client, server := connect(t, left, right)
	must.Do(t, exchange(client, server, time.Minute))
}
