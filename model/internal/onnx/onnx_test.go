package onnx

import (
	"bytes"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func sample() *Builder {
	b := NewBuilder("sample")
	b.Metadata["note"] = "<b>"
	x := b.Input("x", Float, Dynamic, 2)
	x = b.OpWith("Gemm", []string{x, b.Floats("w", Float, []float64{1, -2.5}, 2, 1), b.Floats("b", Double, []float64{0.1})},
		IntAttribute("transB", 0), FloatAttribute("alpha", 0.5), TextAttribute("s", "t"))
	x = b.Add(Node{Domain: ML, Op: "Any", Inputs: []string{x, b.Ints("i", []int64{-1, 1 << 60}, 2)}, Attributes: []Attribute{
		IntsAttribute("is", -1, 2), FloatsAttribute("fs", 1, 2), TextsAttribute("ss", "a", ""),
		TensorAttribute("t", &Tensor{Type: Int32, Shape: []int64{1}, Elements: Elements{Ints: []int64{-7}}}),
	}}, 2)[1]
	b.Output("y", x, Float, Dynamic, 1)
	return b
}

func TestRoundTrip(t *testing.T) {
	want := &sample().Model
	got, err := Decode(want.Encode(), nil)
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Attribute{})); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func withTensor(tensor message) []byte {
	return message(sample().Encode()).bytes(modelGraph, message{}.bytes(graphInitializer, tensor))
}

func external(location, offset string) []byte {
	entry := func(key, value string) message { return message{}.text(entryKey, key).text(entryValue, value) }
	return withTensor(message{}.int(tensorType, int64(Float)).
		bytes(tensorExternal, entry("location", location)).bytes(tensorExternal, entry("offset", offset)))
}

var beside fs.FS = fstest.MapFS{"weights": {Data: []byte{9, 0, 0, 0xc0, 0x3f}}}

func TestExternalData(t *testing.T) {
	m, err := Decode(external("./weights", "1"), beside)
	if err != nil || m.Initializers[3].Floats[0] != 1.5 {
		t.Errorf("%+v, %v", m, err)
	}
}

func TestRefusals(t *testing.T) {
	whole := sample().Encode()
	for _, c := range []struct {
		want string
		file []byte
	}{
		{"not an ONNX file", nil},
		{"not an ONNX file", []byte("PK\x03\x04 a PyTorch checkpoint")},
		{"cut short", whole[:len(whole)/2]},
		{"float16", withTensor(message{}.int(tensorType, 10))},
		{"do not fill its shape of 3", withTensor(message{}.int(tensorType, int64(Float)).int(tensorDims, 3).float(tensorFloats, 1))},
		{"the shape must hold", withTensor(message{}.int(tensorDims, 1<<20).int(tensorDims, 1<<20))},
		{"must lie beside the model", external("missing", "0")},
		{"must lie beside the model", external("../weights", "0")},
		{"does not hold 4 bytes", external("weights", "2")},
		{"more than the limit", bytes.Repeat(message{}.bytes(modelGraph, nil), maxParts)},
	} {
		if _, err := Decode(c.file, beside); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample().Encode())
	f.Add(external("weights", "1"))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Decode(data, beside)
		if err != nil {
			return
		}
		if _, err := Decode(m.Encode(), nil); err != nil {
			t.Errorf("what was read cannot be written and read again: %v", err)
		}
	})
}
