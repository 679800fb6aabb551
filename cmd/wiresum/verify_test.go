package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
	"github.com/wiresum/wiresum/traffic/synth"
)

// wantExit runs a command line, and returns both its outputs as one.
func wantExit(t *testing.T, code int, line string) string {
	t.Helper()
	var output bytes.Buffer
	if got := run(t.Context(), strings.Fields(line), &output, &output); got != code {
		t.Fatalf("wiresum %s: exit code %d, want %d:\n%s", line, got, code, &output)
	}
	return output.String()
}

func wantOutput(t *testing.T, code int, line, want string) {
	t.Helper()
	if got := wantExit(t, code, line); !strings.Contains(got, want) {
		t.Errorf("wiresum %s: want %q in:\n%s", line, want, got)
	}
}

// enterWorkspace moves to a directory with two models and some labelled data.
func enterWorkspace(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, m := range map[string]*model.Model{"small.json": modeltest.Rich(1, 16, 3), "large.json": modeltest.Rich(2, 20, 5)} {
		if err := m.Save(name); err != nil {
			t.Fatal(err)
		}
	}
	records := modeltest.AsOnWire(synth.Traffic(1, 10, 200))
	if err := atomicfile.Write("data/class0/a.pcap", modeltest.Pcap(records)); err != nil {
		t.Fatal(err)
	}
}

func TestCompileAndVerify(t *testing.T) {
	enterWorkspace(t)
	for target, engine := range map[string]string{"bmv2": "embedded", "native": "native"} {
		wantOutput(t, 0, "compile small.json -o b --target "+target, "additions")
		var report struct {
			Engine     string
			Packets    int
			Mismatches *int
			Agreement  float64 `json:"float_agreement"`
		}
		if err := json.Unmarshal([]byte(wantExit(t, 0, "verify b data --json")), &report); err != nil {
			t.Fatal(err)
		}
		if report.Engine != engine || report.Packets != 200 || *report.Mismatches != 0 || report.Agreement < 0.9 {
			t.Errorf("%s: %+v", target, report)
		}
		wantOutput(t, 1, "verify b data --min-macro-f1 1 --junit out/junit.xml", "must be at least 1")
		junit, err := os.ReadFile("out/junit.xml")
		if err != nil || !bytes.Contains(junit, []byte(`failures="1" errors="0"`)) {
			t.Errorf("%v: %s", err, junit)
		}
	}
}

func TestVerifyFailsOnAnEditedEntry(t *testing.T) {
	enterWorkspace(t)
	wantExit(t, 0, "compile small.json -o b --target bmv2")
	entries, err := os.ReadFile("b/entries.json")
	if err != nil {
		t.Fatal(err)
	}
	entries[bytes.IndexByte(entries, ',')-1] ^= 1 // the last digit of the first bias
	if err := atomicfile.Write("b/entries.json", entries); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, 1, "verify b data", "a.pcap, packet 1, flow ")
	wantOutput(t, 2, "classify b data", "entries.json changed")
}

func TestVerifyNeverSubstitutesAnEngine(t *testing.T) {
	enterWorkspace(t)
	wantExit(t, 0, "compile small.json -o p4 --target bmv2")
	wantExit(t, 0, "compile small.json -o host --target native")
	t.Setenv("PATH", t.TempDir())
	wantOutput(t, 2, "verify p4 data --switch bmv2", "simple_switch_grpc is not on PATH")
	wantOutput(t, 2, "verify p4 data --frontend p4c", "p4c-bm2-ss")
	wantOutput(t, 2, "verify p4 data --switch tofino", "no switch")
	wantOutput(t, 2, "verify host data --switch embedded", "is for native")
}

func TestVerifyOnAUsersSwitch(t *testing.T) {
	enterWorkspace(t)
	device := " data --device " + switchtest.Start(t, bmv2.Embedded, switchtest.Options{}).Addr()
	wantExit(t, 0, "compile small.json -o small --target bmv2")
	wantExit(t, 0, "compile large.json -o large --target bmv2")
	wantOutput(t, 0, "verify small"+device, "PASS")
	wantOutput(t, 0, "verify small"+device, "PASS")
	wantOutput(t, 2, "verify large"+device, "--replace")
	wantOutput(t, 0, "verify large --replace"+device, "PASS")
}

func TestCompileLikeARunningBundle(t *testing.T) {
	enterWorkspace(t)
	wantExit(t, 0, "compile small.json -o tight --target bmv2")
	wantOutput(t, 2, "compile large.json -o next --like tight", "accumulators would change from 16 to 20")
	wantExit(t, 0, "compile small.json -o roomy --target bmv2 --reserve --bits 12 --slots 64")
	wantExit(t, 0, "compile large.json -o next --like roomy")
	roomy, _ := os.ReadFile("roomy/main.p4")
	if next, err := os.ReadFile("next/main.p4"); err != nil || !bytes.Equal(roomy, next) {
		t.Errorf("the P4 differs (%v)", err)
	}
}

func TestCompileRefusesBadInput(t *testing.T) {
	enterWorkspace(t)
	for line, want := range map[string]string{
		"compile small.json -o b":                             "target",
		"compile small.json -o b --target asic":               "no target",
		"compile small.json -o b --target native --slots 100": "power of two",
		"compile small.json -o b --target native --bits 0":    "positive",
		"compile small.json -o data --target native":          "will not replace",
		"compile data/class0/a.pcap -o b --target native":     "is a capture, where a model",
		"compile -o b --target native":                        "usage:",
	} {
		wantOutput(t, 2, line, want)
	}
}

// Bundles of every released format version must open, run and equal their
// model compiled afresh.
func TestStoredBundlesStillVerify(t *testing.T) {
	stored, _ := filepath.Abs("testdata/bundles")
	bundles, _ := filepath.Glob(filepath.Join(stored, "*"))
	if len(bundles) == 0 {
		t.Fatal("there are none")
	}
	enterWorkspace(t)
	for _, dir := range bundles {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			if _, err := xdpdevice.Unattached(); err != nil && strings.HasSuffix(dir, "xdp") {
				t.Skip(err)
			}
			var output bytes.Buffer
			if code := run(t.Context(), []string{"verify", dir, "data"}, &output, &output); code != 0 {
				t.Error(&output)
			}
		})
	}
}
