package rwnd

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

const sample = "testdata/v1.json"

func open(t *testing.T) *Policy {
	t.Helper()
	p, err := Open(sample)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestVersion1(t *testing.T) {
	p := open(t)
	table := p.Table()
	for _, c := range []struct {
		sent, rival, flows uint64
		want               uint32
	}{
		{1<<20 - 1, 0, 2, 32768}, {1 << 20, 0, 2, 4096}, {1 << 20, 0, 1, 32768}, {0, 0, 8, 32768}, {0, 0, 9, 4096},
		{1 << 20, 1 << 20, 2, 32768}, {1 << 20, 1<<20 + 1, 2, 4096},
	} {
		if got := table[StateOf(c.sent, Claim(c.rival), c.flows, High).Row()]; got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
	for want, inputs := range map[Load][Inputs]float64{Low: {5: 0.4}, High: {5: 0.5}, Congested: {7: 1}} {
		if got := p.Forest.Classify(&inputs); got != want {
			t.Errorf("%v is %s, want %s", inputs, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	data, err := os.ReadFile(sample)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(data)
	for _, damage := range [][2]string{{"4096", "99999"}, {"[9, 0]", "[9]"}, {"[1, -1]", "[0, -1]"}, {"-4", "-5"}, {"[7, 5]", "[15, 5]"}, {`: 1,`, `: 2,`}} {
		if _, err := Decode("p", []byte(strings.Replace(string(data), damage[0], damage[1], 1))); err == nil {
			f.Errorf("a file with %s for %s was read", damage[1], damage[0])
		}
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		if p, err := Decode("p", data); err == nil {
			p.Table()
			p.Forest.Classify(new([Inputs]float64))
		}
	})
}

func TestWindowsAsText(t *testing.T) {
	for text, want := range map[string]string{"4K": "4K", "128 KB": "128K", "32MiB": "32M", "1500": "1500", "0": "", "1025M": "", "-4K": "", "": ""} {
		if bytes, err := ParseWindow(text); (err != nil) != (want == "") || err == nil && FormatWindow(bytes) != want {
			t.Errorf("%q is %d, %v", text, bytes, err)
		}
	}
}

func TestONNXRuntimeChoosesAlike(t *testing.T) {
	python := os.Getenv("WIRESUM_PYTHON")
	if python == "" {
		t.Skip("WIRESUM_PYTHON names no Python with onnxruntime")
	}
	p, path := open(t), filepath.Join(t.TempDir(), "policy.onnx")
	if err := os.WriteFile(path, p.ONNX(), 0o600); err != nil {
		t.Fatal(err)
	}
	output, err := exec.Command(python, "-c", `
import sys, numpy, onnxruntime
load, crowd, stage = numpy.indices((4, 5, 9)).reshape(3, -1)
print(*onnxruntime.InferenceSession(sys.argv[1]).run(["window"], dict(stage=stage, crowd=crowd, load=load))[0])`, path).CombinedOutput()
	windows := strings.Fields(string(output))
	if err != nil || len(windows) != Stages*FlowBins*Loads {
		t.Fatalf("%v: %s", err, output)
	}
	for row, got := range windows {
		if want := p.Windows[p.Choose(StateAt(row))]; got != strconv.Itoa(int(want)) {
			t.Errorf("%s: got %s, want %d", StateAt(row), got, want)
		}
	}
}

func TestWindowsGrowWithThePath(t *testing.T) {
	for _, c := range []struct {
		rate float64
		rtt  time.Duration
		want uint32
	}{
		{100, DefaultRTT, 4096}, {200, DefaultRTT, 8192}, {100, 5 * time.Millisecond, 32768}, {10_000, DefaultRTT, 262144},
		{10_000, 0, 4096}, {800_000, time.Hour, MaxWindow},
	} {
		if got := Double(4096, Doublings(c.rate, c.rtt)); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestNullIsNoWeight(t *testing.T) {
	text := `{"format": "wiresum window policy", "version": 1, "windows": [4096], "weights": [` + strings.Repeat("[0], ", features-1) + "[null]]}"
	if _, err := Decode("p", []byte(text)); err == nil || !strings.Contains(err.Error(), "cannot hold null") {
		t.Errorf("got %v", err)
	}
}
