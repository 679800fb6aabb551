package forecast

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/trainer/forecast/internal/kernelridge"
)

func TestAResumedForecasterGoesOnExactly(t *testing.T) {
	ports, rows := untidy(t, 100)
	path := filepath.Join(t.TempDir(), "state.json")
	for _, model := range models {
		want := observeAll(t, must.Get(New(ports, small(model, 3)))(t), rows)
		f := must.Get(New(ports, small(model, 3)))(t)
		for step, row := range rows {
			if step%7 == 0 {
				if err := f.Save(path); err != nil {
					t.Fatal(err)
				}
				f = must.Get(Load(path))(t)
			}
			if got := must.Get(f.Observe(row))(t); !identical(got, want[step]) {
				t.Fatalf("%s, step %d: %v, want %v", model, step, got, want[step])
			}
		}
	}
}

func TestTheStateStopsGrowing(t *testing.T) {
	s, path := example(t), filepath.Join(t.TempDir(), "state.json")
	for _, model := range models {
		o := small(model, 2)
		o.Season = NoSeason // whose history has a test of its own
		f := must.Get(New(s.Ports[:1], o))(t)
		var sizes []int
		for step := range 2*kernelridge.MaxRows - 1 {
			must.Get(f.Observe(s.Steps[step%len(s.Steps)].Values[:1]))(t)
			if (step+2)%kernelridge.MaxRows == 0 { // just before a rebuild
				if err := f.Save(path); err != nil {
					t.Fatal(err)
				}
				sizes = append(sizes, len(must.Get(os.ReadFile(path))(t)))
			}
		}
		if sizes[1] > sizes[0]+32 {
			t.Errorf("%s: the state grew from %d bytes to %d", model, sizes[0], sizes[1])
		}
		if got, want := must.Get(must.Get(Load(path))(t).Observe([]float64{1e5}))(t),
			must.Get(f.Observe([]float64{1e5}))(t); !identical(got, want) {
			t.Errorf("%s: %v once resumed, want %v", model, got, want)
		}
	}
}

func storedStates(t testing.TB) []string { return must.Get(filepath.Glob("testdata/v*.json"))(t) }

// Each was saved after 60 rows. The forecasts that followed are stored beside them.
func TestStoredStatesStillResume(t *testing.T) {
	var want map[string][]float64
	if err := json.Unmarshal(must.Get(os.ReadFile("testdata/resumed.json"))(t), &want); err != nil ||
		len(want) < len(models) {
		t.Fatal(want, err)
	}
	_, rows := untidy(t, 70)
	for _, path := range storedStates(t) {
		if got := observeAll(t, must.Get(Load(path))(t), rows[60:])[9]; !floats.EqualApprox(got,
			want[filepath.Base(path)], 1e-3) {
			t.Errorf("%s: %v, want %v", path, got, want[filepath.Base(path)])
		}
	}
}

func TestDamagedStatesAreRefused(t *testing.T) {
	for _, c := range [][4]string{
		{"best", `"version": 1`, `"version": 3`, "needs a newer wiresum"},
		{"best", `"delay": 3`, `"delay": 2`, `port "leaf1": its state is damaged`},
		{"best", `"built": `, `"built": 9`, "damaged"},
		{"best", `"means": "`, `"means": "!`, "damaged"},
		{"arima", `"2,1,1"`, `"3,1,1"`, "damaged"},
		{"adp-lstm", `"hidden_size": 2`, `"hidden_size": 3`, "does not fit"},
	} {
		data := bytes.Replace(must.Get(os.ReadFile("testdata/v1-"+c[0]+".json"))(t), []byte(c[1]), []byte(c[2]), 1)
		if _, err := decode("state", data); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%s: got %v, want %q", c[2], err, c[3])
		}
	}
}

func FuzzState(f *testing.F) {
	for _, path := range storedStates(f) {
		f.Add(must.Get(os.ReadFile(path))(f))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		loaded, err := decode("state", data)
		if err != nil {
			return
		}
		for step := range 5 {
			row := slices.Repeat([]float64{float64(step)}, len(loaded.inputs))
			if got := must.Get(loaded.Observe(row))(t); slices.ContainsFunc(got, math.IsNaN) {
				t.Errorf("forecasts %v", got)
			}
		}
	})
}
