//go:build linux

package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func mustLoadStages(t *testing.T) []*stage {
	t.Helper()
	stages, err := loadStages()
	if err != nil {
		t.Fatal(err)
	}
	return stages
}

func TestTemplatesExpand(t *testing.T) {
	for template, choices := range map[string][]string{
		"a | b > c":            {"a | b > c"},
		"<<a|b>>c":             {"ac", "bc"},
		"<<|x<<1..2>>>>":       {"", "x1", "x2"},
		"<<1..2*-<<a|a>>>> <b": {"-a <b", "-a -a <b"},
	} {
		r := &run{dice: newDice(1, template)}
		got := several(100, func() string { return r.expand(template) })
		slices.Sort(got)
		slices.Sort(choices)
		if diff := cmp.Diff(choices, slices.Compact(got)); diff != "" {
			t.Errorf("%q: want (-), got (+):\n%s", template, diff)
		}
	}
}

func TestBadTablesAreRefused(t *testing.T) {
	for _, table := range []string{
		"server a dns=many",
		"server a dns=53\nclient dns b 3 a\n\tdig",
		"server a dns=53\nclient ntp b 3/1 a\n\tdig",
		"server a dns=53\nclient dns b 3/1 a",
	} {
		if _, err := parseTable(table, kind{}, ""); err == nil {
			t.Errorf("%q was accepted", table)
		}
	}
}

func TestEveryScriptIsValidBash(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	for _, s := range mustLoadStages(t) {
		r := &run{dice: newDice(1, s.name)}
		r.resources = coapResources(r.dice)
		scripts := []string{r.expand(strings.Join(s.script, "\n"))}
		for _, v := range s.visits {
			scripts = append(scripts, s.scripts(r, v)...)
		}
		check := exec.Command("bash", "-n")
		check.Stdin = strings.NewReader(strings.Join(scripts, "\n"))
		if output, err := check.CombinedOutput(); err != nil {
			t.Errorf("server %s or its clients: %.400s", s.name, output)
		}
	}
}

func TestEveryVisitHasItsCapture(t *testing.T) {
	var want, got []string
	for _, s := range mustLoadStages(t) {
		for _, v := range s.visits {
			want = append(want, s.capture(v))
		}
	}
	for set, limit := range map[string]int64{taught: 3_800_000, unseen: 200_000, encrypted: 2_000_000} {
		names, err := fs.Glob(os.DirFS("../.."), set+"/*/*")
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, names...)
		var size int64
		for _, name := range names {
			info, err := os.Stat(filepath.Join("../..", name))
			if err != nil {
				t.Fatal(err)
			}
			size += info.Size()
		}
		if size > limit {
			t.Errorf("%s takes %d bytes, want at most %d", set, size, limit)
		}
	}
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the tables (-) and the captures (+) differ:\n%s", diff)
	}
}

func TestEachCaptureHoldsOnlyItsClass(t *testing.T) {
	for _, s := range mustLoadStages(t) {
		for _, v := range s.visits {
			name := s.capture(v)
			packets, err := readPackets(filepath.Join("../..", name))
			if err != nil {
				t.Error(err)
				continue
			}
			flows := splitFlows(packets)
			t.Logf("%s: %d flows, %d packets", name, len(flows), len(packets))
			for _, f := range flows {
				if !f.uses(s.ports[v.class]) {
					t.Errorf("%s: %v to %v is not on a port of %s", name, f[0].from, f[0].to, v.class)
				}
				if s.set == encrypted && !opensWithClientHello(f) {
					t.Errorf("%s: %v to %v does not open with TLS", name, f[0].from, f[0].to)
				}
			}
		}
	}
}

func opensWithClientHello(f flow) bool {
	i := slices.IndexFunc(f, packet.hasPayload)
	return i >= 0 && strings.HasPrefix(string(f[i].data[f[i].headers:]), "\x16\x03")
}
