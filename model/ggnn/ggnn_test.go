package ggnn

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/ggnn/internal/fluid"
	"github.com/wiresum/wiresum/model/matrix"
	"github.com/wiresum/wiresum/model/opening"
)

// dumbbell has flows from hosts of their own through link 0, which has 10 Mbit/s.
// Its opening takes no time, so all is left to the fluid.
func dumbbell(flows int, duration float64) *Network {
	n := &Network{Duration: duration, Ports: []Port{{0, 10, 20, 125, 0}, {1, 10, 20, 125, 0}}}
	for i := range flows {
		n.Flows = append(n.Flows, Flow{Path: []int{len(n.Ports), 0}, Algorithm: Algorithm(i % 2), Stop: duration})
		n.Ports = append(n.Ports, Port{2 + i, 100, float64(5 + i%7), 125, 0}, Port{0, 100, float64(5 + i%7), 125, 0})
	}
	n.Opening = &opening.State{Flows: make([]opening.Flow, flows), Backlog: make([]float64, len(n.Ports))}
	return n
}

func randomModel(shape Shape) *Model {
	m, random := &Model{Shape: shape, Weights: dataflow.Weights{}}, rand.New(rand.NewPCG(1, 1))
	for _, p := range shape.Program().Parameters {
		w := matrix.New(p.Rows, p.Columns)
		for i := range w.Values {
			w.Values[i] = random.NormFloat64() / math.Sqrt(float64(2*p.Rows))
		}
		m.Weights[p.Name] = w
	}
	return m
}

func TestTheBaselineObeysPhysics(t *testing.T) {
	const payloadRate = 10.0 * fluid.PayloadSize / fluid.PacketSize
	p := must.Get(Analyze(dumbbell(3, 30)))(t).Baseline
	if total := floats.Sum(p.Rate); total > payloadRate || total < 0.95*payloadRate {
		t.Errorf("the flows have %v Mbit/s of %v", total, payloadRate)
	}
	if want := 50 + 100*p.Use[0]; p.Use[0] < 0.5 || math.Abs(p.RTT[0]/want-1) > 0.06 {
		t.Errorf("RTT %v ms with the queue %v full, want %v", p.RTT[0], p.Use[0], want)
	}
	for name, change := range map[string]func(*Network){
		"late":    func(n *Network) { n.Flows[1].Start = 27 },
		"stopped": func(n *Network) { n.Flows[1].Stop = 3 },
		"finite":  func(n *Network) { n.Flows[1].Bytes = 500_000 },
		"lossy":   func(n *Network) { n.Ports[4].Loss = 0.05 },
	} {
		n := dumbbell(2, 30)
		change(n)
		if rate := must.Get(Analyze(n))(t).Baseline.Rate[0]; rate < 0.88*payloadRate {
			t.Errorf("beside a %s flow, CUBIC has only %v Mbit/s", name, rate)
		}
	}
}

func TestBrokenNetworksAreRefused(t *testing.T) {
	for want, change := range map[string]func(*Network){
		"needs flows":       func(n *Network) { n.Flows = nil },
		"its own topology":  func(n *Network) { n.Opening.Flows = nil },
		"port 1":            func(n *Network) { n.Ports[1].Bandwidth = math.NaN() },
		"flow 0: its path":  func(n *Network) { n.Flows[0].Path[0] = 4 },
		"flow 0: its times": func(n *Network) { n.Flows[0].Start = 2 },
		"over the limit":    func(n *Network) { n.Flows[0].Path = make([]int, maxHops+1) },
	} {
		n := dumbbell(1, 1)
		change(n)
		if _, err := Analyze(n); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRepresentations(t *testing.T) {
	a := must.Get(Analyze(dumbbell(2, 1)))(t) // 2 flows, 3 queues, 4 hops and 4 devices
	for representation, want := range map[Representation][2]int{Interfaces: {5, 4}, Paths: {9, 8}, Devices: {9, 12}} {
		in := a.Graph(Shape{Representation: representation}).ONNXInputs()
		if got := [2]int{len(in.Nodes), len(in.EdgeWeights) / 2}; got != want || math.Abs(floats.Sum(in.EdgeWeights)-float64(want[0])) > 1e-9 {
			t.Errorf("representation %d has %v nodes and edges, want %v; weights %v", representation, got, want, in.EdgeWeights)
		}
	}
}

func TestOutside(t *testing.T) {
	n := dumbbell(2, 1)
	known, found := Range{}, Range{}
	known.Include(must.Get(Analyze(n))(t))
	n.Ports[0].Bandwidth, n.Ports[2].Loss, n.Ports[1].QueueSize = 5, 0.01, 999 // the last carries no data
	found.Include(must.Get(Analyze(n))(t))
	want := []string{"bandwidth (Mbit/s) is 5, and the model was trained on 10 to 100", "loss is 0.01, and the model was trained on only 0"}
	if got := known.Outside(found); !slices.Equal(got, want) || known.Outside(known) != nil {
		t.Errorf("got %q", got)
	}
}

func TestVersion1StillLoads(t *testing.T) {
	data := must.Get(os.ReadFile("testdata/v1.json"))(t)
	if m := must.Get(Decode("v1", data))(t); !bytes.Equal(must.Get(m.Encode())(t), data) {
		t.Error("it does not encode as it was read")
	}
	for old, damage := range map[string]string{`"gru"`: `"rnn"`, `"hidden": 1`: `"hidden": 2`,
		`"values": [`: `"values": [1,`, `"version": 1`: `"version": 3`} {
		if _, err := Decode("v1", bytes.Replace(data, []byte(old), []byte(damage), 1)); err == nil {
			t.Errorf("%s was accepted", damage)
		}
	}
}

func FuzzDecode(f *testing.F) {
	a := must.Get(Analyze(dumbbell(2, 0.1)))(f)
	f.Add(must.Get(os.ReadFile("testdata/v1.json"))(f))
	f.Fuzz(func(_ *testing.T, data []byte) {
		if m, err := Decode("fuzz", data); err == nil {
			m.Predict(a)
		}
	})
}

func TestONNXMatchesOnnxruntime(t *testing.T) {
	python := os.Getenv("WIRESUM_PYTHON")
	if python == "" {
		t.Skip("WIRESUM_PYTHON names no Python with onnxruntime")
	}
	// The first is over before anything queues, so that its list of delays is empty.
	analyses := []*Analysis{must.Get(Analyze(dumbbell(1, 0.01)))(t), must.Get(Analyze(dumbbell(1, 5)))(t),
		must.Get(Analyze(dumbbell(9, 5)))(t), must.Get(Analyze(dumbbell(300, 2)))(t)}
	for _, m := range []*Model{
		must.Get(Embedded())(t),
		randomModel(Shape{Representation: Paths, Cell: LSTM, Hidden: 40, Steps: 4, Layers: 2, Bounded: true, Dropout: 0.5}),
		randomModel(Shape{Representation: Devices, Cell: Residual, Hidden: 9, Steps: 3, Layers: 1, LinearInput: true}),
	} {
		args := []string{"-B", "../../examples/tcp/predict.py", temporary(t, m.ONNX())}
		for _, a := range analyses {
			args = append(args, temporary(t, must.Get(json.Marshal(a.Graph(m.Shape).ONNXInputs()))(t)))
		}
		cmd := exec.CommandContext(t.Context(), python, args...)
		cmd.Stderr = t.Output()
		outputs, worst := json.NewDecoder(bytes.NewReader(must.Get(cmd.Output())(t))), 0.0
		for _, a := range analyses {
			var got Prediction
			if err := outputs.Decode(&got); err != nil {
				t.Fatal(err)
			}
			want := m.Predict(a)
			for i := range want.RTT {
				worst = max(worst, math.Abs(got.RTT[i]/want.RTT[i]-1), math.Abs(got.Rate[i]/want.Rate[i]-1))
			}
			for i, port := range a.Queues {
				worst = max(worst, math.Abs(got.Use[i]-want.Use[port]))
			}
		}
		if t.Logf("%s: greatest difference %.1e", m.Shape.Cell, worst); !(worst <= 1e-4) {
			t.Error("that is too much")
		}
	}
}

func temporary(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
