package lstm

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/matrix"
)

const stored = "testdata/v1.json"

// byTheBook is the cell as textbooks write it, on the weights as the file names them.
func byTheBook(m *Model, window []float64) float64 {
	state, memory := make([]float64, m.Shape.Hidden), make([]float64, m.Shape.Hidden)
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	for _, value := range window {
		next := make([]float64, len(state))
		for unit := range next {
			gate := func(name string) float64 {
				sum := m.Weights["cell."+name+".bias"].Values[unit] + m.Weights["cell."+name+".0"].Values[unit]*(value-m.Scale.Mean)/m.Scale.Deviation
				for from, h := range state {
					sum += h * m.Weights["cell."+name+".1"].Row(from)[unit]
				}
				return sum
			}
			memory[unit] = sigmoid(gate("forget"))*memory[unit] + sigmoid(gate("input"))*math.Tanh(gate("candidate"))
			next[unit] = sigmoid(gate("output")) * math.Tanh(memory[unit])
		}
		state = next
	}
	return m.Scale.Mean + m.Scale.Deviation*(floats.Dot(state, m.Weights["output.0"].Values)+m.Weights["output.bias"].Values[0])
}

func TestTheStoredModelIsAnLSTM(t *testing.T) {
	m, window := must.Get(Load(stored))(t), []float64{4e4, 4e4, 4e4, 4e4, 8e5, 9e5}
	if got, want := m.Forecast(window)[0], byTheBook(m, window); math.Abs(got-want) > 1e-6 || got < 6e5 {
		t.Errorf("the burst goes on with %g, want %g", got, want)
	}
	if !bytes.Equal(must.Get(m.Encode())(t), must.Get(os.ReadFile(stored))(t)) {
		t.Error("the file does not come back as it was")
	}
}

func TestOnnxruntimeAgrees(t *testing.T) {
	python := os.Getenv("WIRESUM_PYTHON")
	if python == "" {
		t.Skip("WIRESUM_PYTHON names no Python with onnxruntime")
	}
	random := rand.New(rand.NewPCG(1, 1))
	m := &Model{Shape: Shape{13, 64}, Scale: Scale{5e5, 2e5, 3e5, 7e5}, Weights: dataflow.Weights{}}
	for _, p := range m.Shape.Program().Parameters {
		m.Weights[p.Name] = matrix.New(p.Rows, p.Columns)
		for i := range m.Weights[p.Name].Values {
			m.Weights[p.Name].Values[i] = 0.25 * random.NormFloat64()
		}
	}
	windows := make([][]float64, 200)
	for i := range 200 * m.Shape.Lags {
		windows[i%200] = append(windows[i%200], 2e5*math.Exp(random.NormFloat64())) // some beyond maxInput
	}
	path := filepath.Join(t.TempDir(), "m.onnx")
	if err := os.WriteFile(path, m.ONNX(), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), python, "-B", "testdata/onnxruntime_check.py", path)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(must.Get(json.Marshal(windows))(t)), t.Output()
	var got []float64
	if err := json.Unmarshal(must.Get(cmd.Output())(t), &got); err != nil {
		t.Fatal(err)
	}
	if distance := floats.Distance(got, m.Forecast(windows...), math.Inf(1)) / m.Scale.Deviation; distance > 1e-4 {
		t.Errorf("a forecast is %g standard deviations away", distance)
	}
}

func TestDamagedFilesAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{`"version": 1`, `"version": 2`, "newer wiresum"},
		{`"lags": 6`, `"lags": 600`, "lags must be"},
		{`"hidden_size": 4`, `"hidden_size": 5`, "must have 1 rows of 5"},
		{`"deviation": `, `"deviation": -`, "positive deviation"},
		{`"port"`, `"prot"`, "unknown field"},
	} {
		data := bytes.Replace(must.Get(os.ReadFile(stored))(t), []byte(c[0]), []byte(c[1]), 1)
		if _, err := Decode("m", data); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(must.Get(os.ReadFile(stored))(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := Decode("m", data); err == nil {
			if got := m.Forecast(make([]float64, m.Shape.Lags))[0]; !(got >= m.Scale.Least && got <= m.Scale.Most) {
				t.Errorf("a forecast of %g", got)
			}
		}
	})
}
