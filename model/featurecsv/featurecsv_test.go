package featurecsv

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/examples/iot"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// someCaptures returns the first capture of each class of the example data.
func someCaptures(t testing.TB) *traffic.Corpus {
	corpus := must.Get(traffic.FindFS(nil, iot.Captures(), "iot"))(t)
	corpus.Captures = slices.CompactFunc(corpus.Captures, func(a, b traffic.Capture) bool { return a.Class == b.Class })
	return corpus
}

func read(t *testing.T, text string, d *model.Declaration) (*traffic.Dataset, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.csv")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Read(path, d)
}

func written(t *testing.T, corpus *traffic.Corpus, d *model.Declaration, options Options) string {
	t.Helper()
	var table bytes.Buffer
	must.Get(Write(t.Context(), &table, corpus, d, options))(t)
	return table.String()
}

func TestRowsAreWhatFirmwareComputes(t *testing.T) {
	corpus := someCaptures(t)
	for _, m := range []*model.Model{modeltest.Rich(1, 16, 4), modeltest.Paper(1), modeltest.Forest(1, 5, 4, 4)} {
		compiled := must.Get(compiler.Compile(m, compiler.Options{}))(t)
		machine, d := ref.NewMachine(compiled.Program, compiled.Contents), m.Declaration()
		flows, rows := must.Get(corpus.Dataset(m.Window))(t), must.Get(read(t, written(t, corpus, d, Options{}), d))(t)
		if len(rows.Samples) != len(flows.Samples) || !slices.Equal(rows.Classes, flows.Classes) {
			t.Fatalf("%d rows of %v for %d flows", len(rows.Samples), rows.Classes, len(flows.Samples))
		}
		for i, flow := range flows.Samples {
			packets, row := flow.AppendObservations(nil, flow.Steps), rows.Samples[i]
			wantVerdict, want := machine.Evaluate(packets)
			if verdict, got := machine.EvaluateInputs(row.Values); verdict != wantVerdict.Verdict || !slices.Equal(got, want) || row.Class != flow.Class {
				t.Fatalf("%s, flow %d: the row gives %v, and the packets %v", m.Kind, i, got, want)
			}
			counted := rows.Columns.Initial()
			for _, o := range packets {
				rows.Columns.Observe(counted, &o)
			}
			if !slices.Equal(counted, row.Values) {
				t.Fatalf("%s, flow %d: as statistics, the columns give %v, not %v", m.Kind, i, counted, row.Values)
			}
		}
	}
}

func TestPrefixesAreReadAsWholeFlows(t *testing.T) {
	corpus, d := someCaptures(t), model.StandardDeclaration()
	whole, prefixes := written(t, corpus, d, Options{Keys: true}), written(t, corpus, d, Options{Prefixes: true})
	if len(prefixes) < 2*len(whole) {
		t.Errorf("%d bytes of prefixes, and %d of flows", len(prefixes), len(whole))
	}
	got := must.Get(read(t, prefixes, d))(t)
	if diff := cmp.Diff(must.Get(read(t, whole, d))(t), got); diff != "" || len(got.Captures) != len(corpus.Captures) {
		t.Error(got.Captures, diff)
	}
}

func TestReadRefuses(t *testing.T) {
	d := &model.Declaration{Window: 4, Features: traffic.Features{{Name: "udp", Axes: []traffic.Axis{{Field: traffic.Transport, Edges: []uint16{1}}}}}}
	for text, want := range map[string]string{
		"udp_0,class\n1,a\n":             `t.csv:1: there is no column "udp_1"`,
		"udp_0,udp_1,x\n1,0,a\n":         `no column "class"`,
		"udp_0,udp_1,class\n1,0,caf\xe9": "is not UTF-8",
		"udp_0,udp_1,class\n1,0,\x1b[1m": "control character",
		"udp_0,udp_1,class\n":            "no row below the header",
		"udp_0,udp_1,class\n1,0,\n":      "t.csv:2: the class is empty",
		"udp_0,udp_1,class\n0.5,0,a":     `t.csv:2: column "udp_0": "0.5" is not a whole number from 0 to 4`,
		"udp_0,udp_1,Label\n3,3,a\n":     "count 6 packets",
		"udp_0,udp_1,class\n1,-1,a\n":    "not a whole number",
	} {
		if _, err := read(t, text, d); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
