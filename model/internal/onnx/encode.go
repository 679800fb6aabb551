package onnx

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// irVersion is that of ONNX 1.12, which brought the Builder's operator sets.
const irVersion = 8

// Encode returns the file. The same model gives the same bytes.
func (m *Model) Encode() []byte {
	graph := repeat(nil, graphNode, m.Nodes, message.node).text(graphName, m.Name)
	graph = repeat(graph, graphInitializer, m.Initializers, message.tensor)
	graph = repeat(graph, graphInput, m.Inputs, message.value)
	graph = repeat(graph, graphOutput, m.Outputs, message.value)

	file := message{}.int(modelIRVersion, irVersion).text(modelProducer, m.Producer).bytes(modelGraph, graph)
	for _, domain := range slices.Sorted(maps.Keys(m.Opsets)) {
		file = file.bytes(modelOpset, message{}.text(opsetDomain, domain).int(opsetVersion, m.Opsets[domain]))
	}
	for _, key := range slices.Sorted(maps.Keys(m.Metadata)) {
		file = file.bytes(modelMetadata, message{}.text(entryKey, key).text(entryValue, m.Metadata[key]))
	}
	return file
}

func (m message) node(field protowire.Number, n Node) message {
	node := repeat(nil, nodeInput, n.Inputs, message.text)
	node = repeat(node, nodeOutput, n.Outputs, message.text).text(nodeName, n.Name).text(nodeOp, n.Op)
	node = repeat(node, nodeAttribute, n.Attributes, message.attribute)
	return m.bytes(field, node.text(nodeDomain, n.Domain))
}

func (m message) attribute(field protowire.Number, a Attribute) message {
	attribute := message{}.text(attributeName, a.Name)
	switch a.kind {
	case kindFloat:
		attribute = repeat(attribute, attributeFloat, a.Floats, message.float)
	case kindInt:
		attribute = repeat(attribute, attributeInt, a.Ints, message.int)
	case kindString:
		attribute = repeat(attribute, attributeString, a.Strings, message.text)
	case kindFloats:
		attribute = repeat(attribute, attributeFloats, a.Floats, message.float)
	case kindInts:
		attribute = repeat(attribute, attributeInts, a.Ints, message.int)
	case kindStrings:
		attribute = repeat(attribute, attributeStrings, a.Strings, message.text)
	}
	if a.Tensor != nil {
		attribute = attribute.tensor(attributeTensor, a.Tensor)
	}
	return m.bytes(field, attribute.int(attributeType, int64(a.kind)))
}

func (m message) tensor(field protowire.Number, t *Tensor) message {
	tensor := repeat(nil, tensorDims, t.Shape, message.int).int(tensorType, int64(t.Type)).text(tensorName, t.Name)
	if t.Type == String {
		return m.bytes(field, repeat(tensor, tensorStrings, t.Strings, message.text))
	}
	var raw []byte
	add := func(bits uint64) { raw = binary.LittleEndian.AppendUint64(raw, bits)[:len(raw)+rawSizes[t.Type]] }
	for _, n := range t.Ints {
		add(uint64(n))
	}
	for _, x := range t.Floats {
		if t.Type == Float {
			add(uint64(math.Float32bits(float32(x))))
		} else {
			add(math.Float64bits(x))
		}
	}
	return m.bytes(field, tensor.bytes(tensorRaw, raw))
}

func (m message) value(field protowire.Number, v Value) message {
	shape := repeat(nil, shapeDim, v.Shape, func(m message, field protowire.Number, length int64) message {
		if length == Dynamic {
			return m.bytes(field, nil)
		}
		return m.bytes(field, message{}.int(dimValue, length))
	})
	tensor := message{}.int(typeElement, int64(v.Type)).bytes(typeShape, shape)
	return m.bytes(field, message{}.text(valueName, v.Name).bytes(valueType, message{}.bytes(typeTensor, tensor)))
}
