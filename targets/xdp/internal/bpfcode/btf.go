package bpfcode

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
)

// typeInfo collects the sections .BTF, with types, and .BTF.ext, which ties
// functions' types and comments to instructions.
type typeInfo struct {
	builder          btf.Builder
	data             map[string]*btf.Datasec
	functions, lines records
	err              error
}

// records holds the words of one kind of record, by the section that they describe.
type records struct {
	words    int // of one record
	sections map[string][]uint32
}

func newTypeInfo() *typeInfo {
	return &typeInfo{
		data: map[string]*btf.Datasec{}, functions: records{2, map[string][]uint32{}},
		lines: records{4, map[string][]uint32{}},
	}
}

func (t *typeInfo) add(typ btf.Type) uint32 {
	id, err := t.builder.Add(typ)
	t.err = errors.Join(t.err, err)
	return uint32(id)
}

// text returns the offset of a string. The builder takes strings only as the
// comment of an instruction, whose record has the offset as its third word.
func (t *typeInfo) text(s string) uint32 {
	_, record, err := btf.MarshalExtInfos(asm.Instructions{asm.Return().WithSource(asm.Comment(s))}, &t.builder)
	if t.err = errors.Join(t.err, err); err != nil {
		return 0
	}
	return binary.NativeEndian.Uint32(record[8:])
}

func (t *typeInfo) variable(section, name string, typ *btf.Struct, offset int) {
	if t.data[section] == nil {
		t.data[section] = &btf.Datasec{Name: section}
	}
	d := t.data[section]
	d.Vars = append(d.Vars, btf.VarSecinfo{
		Type: &btf.Var{Name: name, Type: typ, Linkage: btf.GlobalVar}, Offset: uint32(offset), Size: typ.Size,
	})
	d.Size = uint32(offset) + typ.Size
}

// The kernel knows a program's context by the name of its struct.
var contexts = map[string]string{XDP: "xdp_md", TC: "__sk_buff"}

func (t *typeInfo) function(f *Function, offset int) {
	name, argument := "context", NewStruct(contexts[f.Section])
	if f.Argument != nil {
		name, argument = f.Argument.name, f.Argument
	}
	prototype := &btf.FuncProto{
		Return: cInt, Params: []btf.FuncParam{{Name: name, Type: &btf.Pointer{Target: argument.btf()}}},
	}
	id := t.add(&btf.Func{Name: f.Name, Type: prototype, Linkage: btf.GlobalFunc})
	t.functions.sections[f.Section] = append(t.functions.sections[f.Section], uint32(offset), id)
}

func (t *typeInfo) line(section string, offset int, comment string) {
	const lineOne = 1 << 10 // the column takes the low bits
	t.lines.sections[section] = append(t.lines.sections[section], uint32(offset),
		t.text("wiresum"), t.text(comment), lineOne)
}

func (t *typeInfo) encode(r records) []byte {
	words := []uint32{uint32(4 * r.words)}
	for _, name := range slices.Sorted(maps.Keys(r.sections)) {
		words = append(append(words, t.text(name), uint32(len(r.sections[name])/r.words)), r.sections[name]...)
	}
	return encode(words)
}

func (t *typeInfo) marshal() (main, extension []byte, err error) {
	for _, name := range slices.Sorted(maps.Keys(t.data)) {
		t.add(t.data[name])
	}
	const magicAndVersion, headerSize = 0x01_eb9f, 32
	functions, lines := t.encode(t.functions), t.encode(t.lines)
	// An offset and a length each for functions, lines and CO-RE relocations, of which there are none.
	between, end := uint32(len(functions)), uint32(len(functions)+len(lines))
	header := encode([]uint32{magicAndVersion, headerSize, 0, between, between, end - between, end, 0})
	main, err = t.builder.Marshal(nil, &btf.MarshalOptions{Order: binary.LittleEndian})
	return main, slices.Concat(header, functions, lines), errors.Join(t.err, err)
}
