package onnx

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Load reads a file, which may be gzipped, and the tensors that it keeps in files beside it.
func Load(path string) (*Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := readAll(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	beside, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer beside.Close()
	m, err := Decode(data, beside.FS())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// readAll stops a byte past the limit. No protocol buffer begins as gzip does.
func readAll(file io.Reader) (data []byte, err error) {
	buffered := bufio.NewReader(file)
	file = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if file, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(io.LimitReader(file, maxFileSize+1))
}

// Decode is Load for a file in memory. Without external data, beside may be nil.
func Decode(data []byte, beside fs.FS) (*Model, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("the file is over the limit of %d MiB", maxFileSize>>20)
	}
	d := &decoder{beside: beside}
	m := &Model{Opsets: map[string]int64{}, Metadata: map[string]string{}}
	for number, f := range d.fields(data) {
		switch number {
		case modelProducer:
			m.Producer = f.text()
		case modelGraph:
			d.graph(m, f.bytes)
		case modelOpset:
			domain, version := d.pair(f.bytes)
			m.Opsets[canonical(domain)] = int64(version.number)
		case modelMetadata:
			key, value := d.pair(f.bytes)
			m.Metadata[key] = value.text()
		}
	}
	if len(m.Outputs) == 0 || len(m.Opsets) == 0 {
		d.fail(errDamaged)
	}
	if d.err != nil {
		return nil, d.err
	}
	return m, nil
}

// canonical gives the default domain the first of its two names.
func canonical(domain string) string {
	if domain == "ai.onnx" {
		return ""
	}
	return domain
}

// pair decodes a key with its value, or a domain with its version.
func (d *decoder) pair(data []byte) (key string, value field) {
	for number, f := range d.fields(data) {
		switch number {
		case entryKey:
			key = f.text()
		case entryValue:
			value = f
		}
	}
	return key, value
}

func (d *decoder) graph(m *Model, data []byte) {
	for number, f := range d.fields(data) {
		switch number {
		case graphName:
			m.Name = f.text()
		case graphNode:
			m.Nodes = append(m.Nodes, d.node(f.bytes))
		case graphInitializer:
			m.Initializers = append(m.Initializers, d.tensor(f.bytes))
		case graphInput:
			m.Inputs = append(m.Inputs, d.value(f.bytes))
		case graphOutput:
			m.Outputs = append(m.Outputs, d.value(f.bytes))
		}
	}
}

func (d *decoder) node(data []byte) (n Node) {
	for number, f := range d.fields(data) {
		switch number {
		case nodeInput:
			n.Inputs = d.appendText(n.Inputs, f)
		case nodeOutput:
			n.Outputs = d.appendText(n.Outputs, f)
		case nodeName:
			n.Name = f.text()
		case nodeOp:
			n.Op = f.text()
		case nodeDomain:
			n.Domain = canonical(f.text())
		case nodeAttribute:
			n.Attributes = append(n.Attributes, d.attribute(f.bytes))
		}
	}
	return n
}

func (d *decoder) attribute(data []byte) (a Attribute) {
	for number, f := range d.fields(data) {
		switch number {
		case attributeName:
			a.Name = f.text()
		case attributeType:
			a.kind = attributeKind(f.number)
		case attributeFloat, attributeFloats:
			a.Floats = floats.append(d, a.Floats, f)
		case attributeInt, attributeInts:
			a.Ints = varints.append(d, a.Ints, f)
		case attributeString, attributeStrings:
			a.Strings = d.appendText(a.Strings, f)
		case attributeTensor:
			a.Tensor = d.tensor(f.bytes)
		}
	}
	// A writer that follows proto3 leaves out a value of zero.
	if a.kind == kindInt && a.Ints == nil {
		a.Ints = []int64{0}
	} else if a.kind == kindFloat && a.Floats == nil {
		a.Floats = []float64{0}
	}
	return a
}

func (d *decoder) value(data []byte) (v Value) {
	for number, f := range d.fields(data) {
		switch number {
		case valueName:
			v.Name = f.text()
		case valueType:
			for kind, f := range d.fields(f.bytes) {
				if kind == typeTensor {
					v.Type, v.Shape = d.tensorType(f.bytes)
				}
			}
		}
	}
	return v
}

func (d *decoder) tensorType(data []byte) (element Type, shape []int64) {
	for number, f := range d.fields(data) {
		switch number {
		case typeElement:
			element = Type(f.number)
		case typeShape:
			shape = []int64{}
			for number, dim := range d.fields(f.bytes) {
				if number == shapeDim {
					shape = append(shape, d.dimension(dim.bytes))
				}
			}
		}
	}
	return element, shape
}

func (d *decoder) dimension(data []byte) int64 {
	for number, f := range d.fields(data) {
		if number == dimValue {
			return max(Dynamic, int64(f.number))
		}
	}
	return Dynamic
}
