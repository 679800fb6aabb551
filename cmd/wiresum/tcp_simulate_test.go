package main

import (
	"os"
	"testing"

	"github.com/wiresum/wiresum/trainer/netsim"
)

func expectTCP(t *testing.T, code int, line, want string) {
	t.Helper()
	expectCommand(t, code, "tcp "+line, want)
}

func TestTCPSimulateShardsAndResumes(t *testing.T) {
	t.Chdir(t.TempDir())
	expectTCP(t, 0, "generate --preset D5 --count 5 --seed 7 --duration 1 --flows 2 -o in", "topologies 5")
	expectTCP(t, 0, "simulate in --shard 1/2 -o runs", "simulated 2 kept 0")
	expectTCP(t, 0, "simulate in --shard 0/2 -o runs", "simulated 3 kept 0")
	if err := os.Remove("runs/D5-7-0003.jsonl"); err != nil {
		t.Fatal(err)
	}
	expectTCP(t, 0, "simulate in -o runs --json", `"simulated": 1, "kept": 4`)

	// A result goes stale with its topology or seed, but another engine's is never replaced.
	expectTCP(t, 0, "generate --preset D5 --count 2 --seed 7 --duration 2 --flows 2 -o in", "topologies 2")
	expectTCP(t, 0, "simulate in -o runs", "simulated 2 kept 3")
	expectTCP(t, 0, "simulate in/D5-7-0004.json --seed 2 -o runs", "simulated 1 kept 0")
	expectTCP(t, exitBadInput, "simulate in --engine ns3 -o runs", "choose another directory")

	runs, err := netsim.ReadRuns("runs")
	if err != nil || len(runs) != 5 {
		t.Fatalf("%d runs, %v", len(runs), err)
	}
	if first := runs[0]; first.Name != "D5-7-0000" || first.Topology.Duration != 2 || len(first.Flows) != 2 || first.Flows[0].Rate <= 0 {
		t.Errorf("got %+v", first)
	}
}

func TestTCPRefusesBadInput(t *testing.T) {
	t.Chdir(t.TempDir())
	expectTCP(t, 0, "generate --count 1 -o in", "topologies 1")
	for line, want := range map[string]string{
		"simulte":                            `unknown command "simulte"`,
		"generate --preset D7 -o x":          `no preset "D7"`,
		"generate --count 0 -o x":            "--count must be",
		"generate --delay 1:2:3:4 -o x":      "MIN:MAX:STEP",
		"generate --delay 9:3 -o x":          "delay: the least, 9, is above the most, 3",
		"generate --delay 1:3:0 -o x":        "the step of delay is 0",
		"generate --routers 1 -o x":          "routers is 1",
		"generate --flows 1.5 -o x":          "whole numbers",
		"generate --loss NaN -o x":           "loss is NaN",
		"simulate in --shard 2/2 -o x":       "from 0 to N-1",
		"simulate in --jobs -1 -o x":         "-1 simulations",
		"simulate in --engine omnet -o x":    `no engine "omnet"`,
		"simulate . -o x":                    "holds no .json files",
		"simulate in -o in/D2-1-0000.json/x": "not a directory",
	} {
		expectTCP(t, exitBadInput, line, want)
	}
	if _, err := os.Stat("x"); err == nil {
		t.Error("a refused command left output behind")
	}
}
