package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/runtime/telemetry"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/traffic/synth"
)

func saveFile(t *testing.T, path, text string) {
	if err := atomicfile.Write(path, []byte(text)); err != nil {
		t.Fatal(err)
	}
}

// enterReleases is enterWorkspace with the bundles v1 and v2, which share a program.
func enterReleases(t *testing.T) {
	enterWorkspace(t)
	wantExit(t, 0, "compile small.json -o v1 --target bmv2 --reserve --slots 64")
	wantExit(t, 0, "compile large.json -o v2 --like v1")
	saveFile(t, "actions.yaml", "policy: {settle: 1}\nclasses:\n  class0: {dscp: EF}\n")
}

func TestTheLifeOfAFleet(t *testing.T) {
	enterReleases(t)
	certificates := switchtest.NewCertificates(t)
	plain := switchtest.Start(t, bmv2.Embedded, switchtest.Options{})
	secure := switchtest.Start(t, bmv2.Embedded, switchtest.Options{DeviceID: 3, TLS: certificates, Mutual: true})
	saveFile(t, "fleet.yaml", fmt.Sprintf("devices:\n- %s\n- {address: %q, device_id: 3, tls_ca: %q, tls_cert: %q, tls_key: %q}\n",
		plain.Addr(), secure.Addr(), certificates.CAFile, certificates.ClientCertFile, certificates.ClientKeyFile))
	one, fleet := " --device "+plain.Addr(), " --inventory fleet.yaml"

	wantOutput(t, 2, "update v1"+one, "wiresum deploy v1"+one+"\n")
	wantOutput(t, 0, "deploy v1 --config actions.yaml"+fleet, "program loaded")
	wantOutput(t, 0, "deploy v1"+fleet, "unchanged")
	saveFile(t, "drop.yaml", "policy: {settle: 1}\nclasses:\n  class0: drop\n")
	wantOutput(t, 0, "deploy v1 --config drop.yaml"+fleet, "the config changed 1 of its settings")
	wantOutput(t, 0, "update v1 --config actions.yaml --json"+fleet, `"settings_changed": 1`)
	wantOutput(t, 0, "status v1 --config actions.yaml"+fleet, "dscp 46")
	wantOutput(t, 0, "update v2 --dry-run"+fleet, `new class "class4"`)
	wantOutput(t, 0, "update v2 --emit"+one, "type: INSERT")
	wantOutput(t, 0, "update v2"+fleet, "version 2 is live")
	wantOutput(t, 1, "status v1"+one, "another model")
	var status struct{ Devices []struct{ Version int } }
	if err := json.Unmarshal([]byte(wantExit(t, 0, "status --json"+fleet)), &status); err != nil || fmt.Sprint(status) != "{[{2} {2}]}" {
		t.Errorf("got %v, %v", status, err)
	}
	wantOutput(t, 0, "rollback"+fleet, "version 1 is live in place of 2")
	wantOutput(t, 2, "rollback"+one, "cannot roll back")
	wantOutput(t, 1, "update v2 --soak 1ms"+fleet, "the canary failed")

	wantExit(t, 0, "compile small.json -o other --target bmv2 --slots 32")
	wantOutput(t, 2, "update other --dry-run --timeout 9s"+one, "wiresum deploy other"+one+" --timeout 9s --replace\n")
	wantOutput(t, 0, "deploy other --replace"+one, "program loaded")
	saveFile(t, "ports.yaml", "forwarding: {0: 512}")
	saveFile(t, "cpu.yaml", "classes: {unknown: {port: 255}}")
	for line, want := range map[string]string{
		"update other --config cpu.yaml" + one:   "CPU port",
		"update other --config ports.yaml" + one: "has port 512, and the device's end at 511",
		"status":                                 "name a device",
		"status" + one + fleet:                   "named twice",
		"update v2 --emit" + fleet:               "one P4Runtime device",
		"update v2 --max-shift 5" + fleet:        "from 0 to 1",
		"update v2 --min-verdicts 5" + one:       "need --soak",
	} {
		wantOutput(t, 2, line, want)
	}
}

func TestWatchPrintsVerdicts(t *testing.T) {
	enterReleases(t)
	sw := switchtest.Start(t, bmv2.Embedded, switchtest.Options{})
	wantExit(t, 0, "deploy v1 --device "+sw.Addr())
	ports, err := dataplane.Dial(t.Context(), sw.DataplaneAddr(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer ports.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out, log bytes.Buffer
	done := make(chan int, 1)
	go func() {
		done <- run(ctx, []string{"watch", "--json", "--count", "1", "--metrics", "127.0.0.1:0", "--device", sw.Addr()}, &out, &log)
	}()
	for seed := uint64(0); len(done) == 0; seed++ {
		for _, record := range synth.Traffic(seed%2, 2, 100) { // with SYNs, which restart flows
			if _, err := ports.Exchange([]dataplane.Packet{{Data: record.Data}}); err != nil {
				t.Fatal(err)
			}
		}
	}
	var last telemetry.Event
	for lines := json.NewDecoder(&out); lines.Decode(&last) == nil; {
		continue
	}
	if code := <-done; code != 0 || last.Kind != telemetry.KindVerdict || last.Class == "" || last.Version != 1 {
		t.Errorf("exit code %d after %+v:\n%s", code, last, &log)
	}
}

func TestDiffComparesClassesByName(t *testing.T) {
	enterReleases(t)
	reordered := modeltest.Rich(1, 16, 3)
	for _, row := range append(reordered.Layers[1].Weights, reordered.Layers[1].Bias) {
		slices.Reverse(row)
	}
	slices.Reverse(reordered.Classes)
	if err := reordered.Save("reordered.json"); err != nil {
		t.Fatal(err)
	}
	wantExit(t, 0, "compile reordered.json -o reordered --like v1")
	wantOutput(t, 0, "diff v1 reordered data --config actions.yaml --max-changed 0", "(0.00%)")
	pipe, feed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	fmt.Fprint(feed, textOf(t, "actions.yaml"))
	feed.Close()
	wantOutput(t, 0, fmt.Sprintf("diff v1 v1 data --config /dev/fd/%d", pipe.Fd()), "0 in action")
	wantOutput(t, 1, "diff v1 v2 data --max-changed 0", " -> ")

	saveFile(t, "drop.yaml", "policy: {settle: 1, act_on_midstream: true}\nclasses: {class0: drop, class1: drop, class2: drop, unknown: drop}")
	saveFile(t, "count.yaml", "policy: {settle: 1}")
	var d rollout.Difference
	err = json.Unmarshal([]byte(wantExit(t, 0, "diff v1 v1 data --config count.yaml --new-config drop.yaml --list 2 --json")), &d)
	const withoutPayload = 1 // which never settles
	if err != nil || d.Flows < 10 || d.ActionChanged != d.Flows-withoutPayload || d.ClassChanged != 0 || len(d.Listed) != 2 {
		t.Errorf("got %+v, %v", d, err)
	}
}
