package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/trainer/netsim"
)

func expectCommand(t *testing.T, code int, line, want string) {
	t.Helper()
	var output bytes.Buffer
	got := run(t.Context(), strings.Fields(line), &output, &output)
	if got != code || !strings.Contains(strings.Join(strings.Fields(output.String()), " "), want) {
		t.Errorf("%s: exit %d, want %d and %q in:\n%s", line, got, code, want, &output)
	}
}

func TestTCPPredictsAtOnce(t *testing.T) {
	const predict = "predict ../../examples/tcp/campus.json"
	expectTCP(t, 0, predict, "flow from to RTT, ms rate, Mbit/s 0 10 30")
	expectTCP(t, 0, predict, "warning: data limit (bytes) is 5000000, and the model was trained on only 0")
	expectTCP(t, 0, predict+" --json --onnx-inputs "+filepath.Join(t.TempDir(), "in.json"),
		`"link": 0, "from": 1, "to": 2, "from_name": "1", "to_name": "2", "use":`)
	expectTCP(t, exitBadInput, predict+" --model ../../examples/tcp/campus.json", "not a wiresum tcp model")
}

func TestTCPFromRunsToABundle(t *testing.T) {
	t.Chdir(t.TempDir())
	expectTCP(t, 0, "generate --count 6 --duration 1 --flows 2 -o in", "topologies 6")
	expectTCP(t, 0, "simulate in -o runs", "simulated 6")
	const train = "train runs --hidden-size 8 --checkpoint c.json -o m.json"
	expectTCP(t, 0, train+" --epochs 2 --search 1", "trial 1 of 1")
	expectTCP(t, 0, train+" --epochs 2 --json", `"epochs": 2`)
	expectTCP(t, 0, train+" --epochs 3", "epoch 3 of 3")
	expectTCP(t, exitBadInput, train+" --cell lstm", "checkpoint of other options")
	expectTCP(t, 0, "eval runs --model m.json --importance --plots plots", "6 topologies, with 12 flows")
	expectTCP(t, 0, "eval runs --json", `"rtt_error"`)
	if charts, _ := filepath.Glob("plots/*.svg"); len(charts) != 6 {
		t.Errorf("charts %v", charts)
	}
	expectCommand(t, 0, "export m.json -o m.onnx", "Wrote m.onnx")

	expectCommand(t, 0, "compile tcp --target fixed --bits 4 -o b", "of 4 bits")
	expectCommand(t, exitFailedCheck, "verify b runs", "points from float's")
	expectCommand(t, 0, "compile tcp --target fixed -o b", "of 16 bits")
	expectCommand(t, 0, "verify b runs --junit j.xml", "PASS: 6 topologies")
	expectCommand(t, exitBadInput, "verify b runs --switch bmv2", "--switch does not apply")
	expectCommand(t, exitBadInput, "classify b runs", "classifies no packets")
	expectCommand(t, exitBadInput, "compile m.json --target bmv2 -o x", "choose --target fixed")
	network, err := os.ReadFile("b/network.json")
	if err != nil || os.WriteFile("b/network.json", append(network, '\n'), 0o600) != nil {
		t.Fatal("cannot change the bundle", err)
	}
	expectCommand(t, exitFailedCheck, "verify b runs", "network.json changed")
}

func TestAStoredTCPBundleStillVerifies(t *testing.T) {
	runs := t.TempDir()
	expectTCP(t, 0, "simulate ../../examples/tcp/campus.json -o "+runs, "simulated 1")
	expectCommand(t, 0, "verify testdata/tcp/v1-fixed "+runs, "PASS: 1 topologies")
}

func TestTCPTrainRefusesBadOptions(t *testing.T) {
	for flags, want := range map[string]string{
		"--cell rnn":           `no cell "rnn"`,
		"--representation 4":   "choose 1, 2 or 3",
		"--hidden-size 100000": "from 1 to 512",
		"--dropout 1":          "from 0 to below 1",
		"--learning-rate NaN":  "learning rate",
		"--train-test-split 1": "between 0 and 1",
		"--loss hinge":         `no loss "hinge"`,
		"--search -1":          "negative",
		"--linear-layer-input=false --hidden-size 8": "must hold all",
	} {
		expectTCP(t, exitBadInput, "train missing -o m.json "+flags, want)
	}
}

func TestTCPPredictsOnAMap(t *testing.T) {
	const nordic = "predict ../../examples/tcp/nordic.gml"
	const predict = nordic + " --duration 4 --flows ../../examples/tcp/flows.csv"
	expectTCP(t, exitBadInput, nordic, "5 nodes and 5 links, but there are no flows")
	expectTCP(t, 0, predict+" --fail Oslo,Stockholm", "Oslo > Copenhagen > Stockholm > Helsinki")
	expectTCP(t, 0, predict+" --fail helsinki,stockholm --json", `"rate_interval"`)
	expectTCP(t, exitBadInput, predict+" --capacity Oslo,Helsinki=5", "no link joins Oslo and Helsinki")
	expectTCP(t, exitBadInput, predict+" --capacity Oslo,Stockholm", "--capacity takes")

	dir := t.TempDir()
	saved := filepath.Join(dir, "saved.json")
	exact := trainJSON[tcpPrediction](t, strings.Fields("tcp "+predict+" --exact --capacity 3=5 --save "+saved)...)
	expectTCP(t, 0, "simulate "+saved+" -o "+dir, "simulated 1")
	for i, want := range must.Get(netsim.ReadRuns(dir))(t)[0].Flows {
		if got := exact.Flows[i]; got.Rate != want.Rate || got.RTT != want.RTT {
			t.Errorf("--exact gives %+v, and simulate %+v", got, want)
		}
	}
	if both := exact.WhatIf.Flows[0].Rate + exact.WhatIf.Flows[1].Rate; both < 3 || both > 5 {
		t.Errorf("the backups have %v Mbit/s of 5", both)
	}
}
