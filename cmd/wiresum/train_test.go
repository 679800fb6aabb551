package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// A trainClass is captures of one-packet flows of about one size.
type trainClass struct {
	name                     string
	payload, captures, flows int
}

func trainData(t *testing.T, classes ...trainClass) string {
	t.Helper()
	root := t.TempDir()
	for _, c := range classes {
		var records []traffic.Record
		for i := range c.flows {
			frame := synth.Frame{
				Source: netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), uint16(1000+i)), Destination: netip.MustParseAddrPort("192.0.2.2:9"),
				Protocol: traffic.UDP, Payload: c.payload + i,
			}.Bytes()
			records = append(records, traffic.Record{Link: traffic.Ethernet, Data: frame, WireLength: len(frame)})
		}
		if err := os.Mkdir(filepath.Join(root, c.name), 0o755); err != nil {
			t.Fatal(err)
		}
		for i := range c.captures {
			if err := os.WriteFile(filepath.Join(root, c.name, fmt.Sprint(i, ".pcap")), modeltest.Pcap(records), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	return root
}

func trainRun(t *testing.T, wantCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, log bytes.Buffer
	if code := run(t.Context(), args, &out, &log); code != wantCode {
		t.Fatalf("%q: exit %d, want %d\n%s", args, code, wantCode, &log)
	}
	return out.String(), log.String()
}

func trainJSON[T any](t *testing.T, args ...string) (result T) {
	t.Helper()
	out, _ := trainRun(t, 0, append(args, "--json")...)
	if err := json.Unmarshal([]byte(out), &result); err != nil {
		t.Fatal(err)
	}
	return result
}

func trainExpect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestTrainThenEval(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.json")
	data := trainData(t, trainClass{"short", 20, 2, 8}, trainClass{"long", 900, 2, 8})
	trained := trainJSON[struct {
		MacroF1   float64         `json:"macro_f1"`
		ByFlow    accuracy.Report `json:"by_flow"`
		ByCapture accuracy.Report `json:"by_capture"`
	}](t, "train", data, "-o", path, "--steps", "30", "--hidden", "6", "--window", "5", "--threshold", "0")
	if trained.MacroF1 != 1 || trained.ByFlow.Flows != 8 || trained.ByCapture.Flows != 16 {
		t.Errorf("got %+v", trained)
	}
	m, err := model.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if len(m.Layers[0].Bias) != 6 || m.Window != 5 || m.Decision.Threshold != 0 {
		t.Errorf("%d units, window %d, %v", len(m.Layers[0].Bias), m.Window, m.Decision)
	}

	unseen := trainData(t, trainClass{"short", 22, 1, 3}, trainClass{"long", 880, 1, 4}, trainClass{"voice", 160, 1, 5})
	if scores := trainJSON[map[string]any](t, "eval", path, unseen); scores["flows"] != 7.0 || scores["macro_f1"] != 1.0 {
		t.Errorf("got %v", scores)
	}
	out, _ := trainRun(t, 0, "eval", path, unseen)
	trainExpect(t, strings.Join(strings.Fields(out), " "), "whole flows 7 1.000", "long 4 0 0 1.000", "wrongly accepted as voice 5 0")
}

func TestTrainOnTinyData(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.json")
	data := trainData(t, trainClass{"a", 20, 1, 1}, trainClass{"b", 900, 1, 3})
	out, log := trainRun(t, 0, "train", data, "-o", path, "--preset", "paper", "--steps", "5", "--folds", "10")
	trainExpect(t, log, `"a" has one flow`, `"b" has one capture`)
	trainExpect(t, out, "With flows held out (10 folds)", "No captures were held out")

	data = trainData(t, trainClass{"a", 20, 1, 1}, trainClass{"b", 900, 1, 1})
	out, _ = trainRun(t, 0, "train", data, "-o", path, "--steps", "1", "--json")
	trainExpect(t, out, `"macro_f1": null`)
}

func TestTrainRefusesBadInput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.json")
	data := trainData(t, trainClass{"a", 20, 1, 2}, trainClass{"b", 900, 1, 2})
	for want, args := range map[string][]string{
		`no model kind "svm"`:   {data, "--kind", "svm"},
		`no preset "best"`:      {data, "--preset", "best"},
		"65 hidden units":       {data, "--hidden", "65"},
		"window is 5000":        {data, "--window", "5000"},
		"--window must be":      {data, "--window", "0"},
		"threshold is -1":       {data, "--threshold", "-1"},
		"1 folds":               {data, "--folds", "1"},
		`"a" is the only class`: {trainData(t, trainClass{"a", 20, 1, 2})},
		"holds no capture":      {trainData(t, trainClass{"a", 20, 1, 2}, trainClass{name: "b"})},
	} {
		_, log := trainRun(t, exitBadInput, append([]string{"train", "-o", path}, args...)...)
		trainExpect(t, log, want)
	}
	_, log := trainRun(t, exitBadInput, "eval", path, data)
	trainExpect(t, log, path) // no failed run wrote it
}

func TestLabelsMatchClassesInAnyLetterCase(t *testing.T) {
	enterWorkspace(t)
	wantExit(t, 0, "compile small.json --target native -o bundle")
	scores := func() string {
		var verified struct{ Accuracy, Confusion json.RawMessage }
		if err := json.Unmarshal([]byte(wantExit(t, 0, "verify bundle data --json")), &verified); err != nil {
			t.Fatal(err)
		}
		return wantExit(t, 0, "eval small.json data") + string(verified.Accuracy) + string(verified.Confusion)
	}
	capture := textOf(t, "data/class0/a.pcap")
	saveFile(t, "data/class1/a.pcap", capture)
	want := scores()
	if err := os.Rename("data/class1", "data/CLASS1"); err != nil {
		t.Fatal(err)
	}
	if got := scores(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}

	saveFile(t, "data/misspelt/a.pcap", capture)
	wantOutput(t, 0, "verify bundle data", "no class of the model")
	wantOutput(t, 2, "verify bundle data --min-macro-f1 95", "between 0 and 1")
	saveFile(t, "table.csv", "udp,class\n0,dns\n0,dns\n1,DNS\n1,DNS\n")
	wantOutput(t, 0, "train table.csv --kind forest --trees 1 -o m.json", "differ only in letter case")
}
