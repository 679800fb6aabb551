package netsim

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
)

func TestBrokenRunsAreRefused(t *testing.T) {
	stored := string(must.Get(os.ReadFile(storedRuns))(t))
	for _, c := range []struct{ old, new, want string }{
		{`"version":1`, `"version":2`, "line 1: wiresum-tcp-run version 2 needs a newer wiresum"},
		{`"queues":[`, `"queues":[{"use":0},`, "results for 4 flows and 15 queues, but its topology has 4 and 14"},
		{`"rtt":`, `"rtt":-`, "negative"},
		{`"use":0`, `"use":2`, "outside 0 to 1"},
		{"[10,1,2,3,30]", "[10,30]", "line 1: flow 0: its route"},
		{"\n", "\n\n{}\n", "line 3: not a wiresum-tcp-run"},
		{stored, "", "holds no runs"},
	} {
		_, err := decodeRuns("f", strings.NewReader(strings.Replace(stored, c.old, c.new, 1)))
		wantError(t, err, c.want)
	}
}

func TestCutArchiveIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cut.jsonl.gz")
	if err := os.WriteFile(path, must.Get(os.ReadFile("../../examples/tcp/ns3/D2.jsonl.gz"))(t)[:3000],
		0o600); err != nil {
		t.Fatal(err)
	}
	_, err := ReadRuns(path)
	wantError(t, err, "cut.jsonl.gz: unexpected EOF")
}

func FuzzRuns(f *testing.F) {
	first, _, _ := bytes.Cut(must.Get(os.ReadFile(storedRuns))(f), []byte("\n"))
	f.Add(first)
	f.Fuzz(func(t *testing.T, data []byte) {
		runs, _ := decodeRuns("f", bytes.NewReader(data))
		for _, run := range runs {
			if paths, err := run.Topology.Paths(); err != nil || len(paths) != len(run.Flows) {
				t.Errorf("accepted %d results for %d paths: %v", len(run.Flows), len(paths), err)
			}
		}
	})
}
