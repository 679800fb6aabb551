package bpfcode

import (
	"bytes"
	"debug/elf"
	"encoding/binary"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
)

// Object is what one ELF file holds.
type Object struct {
	Doc       string
	Maps      []Map
	Variables []Variable
	Functions []*Function
}

// Map is a map that loaders create from its BTF.
type Map struct {
	Name, Doc string
	Type      ebpf.MapType
	Entries   int
	// Key and Value are nil for a 32-bit number, and in a ring buffer.
	Key, Value *Struct
}

// Variable is a global, which code reaches without a lookup. It has a section,
// and so a map, of its own, but those without Initial share ".bss".
type Variable struct {
	Name, Doc string
	Type      *Struct
	Initial   []byte // nil for zeros, which take no room in the file
}

// Section returns the name of the variable's section and map.
func (v Variable) Section() string {
	if v.Initial == nil {
		return ".bss"
	}
	return ".data." + v.Name
}

// No program here calls a helper that is reserved for GPL code.
const license = "Apache-2.0\x00"

// Relocations of the BPF machine.
const (
	relocateLoad = 1  // R_BPF_64_64
	relocateCall = 10 // R_BPF_64_32
)

// ELF returns the object as a relocatable file with BTF, as libbpf and
// cilium/ebpf load it. The same object gives the same bytes.
func (o *Object) ELF() ([]byte, error) {
	file, types := newELFFile(), newTypeInfo()
	file.section("license", elf.SHT_PROGBITS, elf.SHF_ALLOC|elf.SHF_WRITE).write([]byte(license))
	for _, m := range o.Maps {
		definition := m.definition()
		s := file.section(".maps", elf.SHT_PROGBITS, elf.SHF_ALLOC|elf.SHF_WRITE)
		types.variable(s.name, m.Name, definition, s.size)
		file.define(m.Name, elf.STT_OBJECT, s, make([]byte, definition.Size))
	}
	for _, v := range o.Variables {
		s := file.section(v.Section(), elf.SHT_PROGBITS, elf.SHF_ALLOC|elf.SHF_WRITE)
		types.variable(s.name, v.Name, v.Type.btf(), s.size)
		if v.Initial == nil {
			file.reserve(v.Name, s, v.Type.Size())
		} else {
			file.define(v.Name, elf.STT_OBJECT, s, v.Initial)
		}
	}
	for _, f := range o.Functions {
		if err := f.writeTo(file, types); err != nil {
			return nil, err
		}
	}
	main, extension, err := types.marshal()
	if err != nil {
		return nil, err
	}
	file.section(".BTF", elf.SHT_PROGBITS, 0).write(main)
	file.section(".BTF.ext", elf.SHT_PROGBITS, 0).write(extension)
	return file.marshal()
}

// definition is the struct in which libbpf's convention spells a map: a number
// is a pointer to an array of that length.
func (m Map) definition() *btf.Struct {
	t := &btf.Struct{}
	add := func(name string, target btf.Type) {
		t.Members = append(t.Members, btf.Member{
			Name: name, Type: &btf.Pointer{Target: target}, Offset: btf.Bits(8 * t.Size),
		})
		t.Size += 8
	}
	add("type", arrayOf(cInt, int(m.Type)))
	add("max_entries", arrayOf(cInt, m.Entries))
	if m.Type == ebpf.RingBuf {
		return t
	}
	add("key", typeOf(m.Key))
	add("value", typeOf(m.Value))
	return t
}

func typeOf(s *Struct) btf.Type {
	if s == nil {
		return unsigned[4]
	}
	return s.btf()
}

func (f *Function) writeTo(file *elfFile, types *typeInfo) error {
	lines, err := f.resolve()
	if err != nil {
		return err
	}
	s := file.section(f.Section, elf.SHT_PROGBITS, elf.SHF_ALLOC|elf.SHF_EXECINSTR)
	types.function(f, s.size)
	var code bytes.Buffer
	for i, l := range lines {
		at := s.size + code.Len()
		if l.comment != "" || i == 0 { // the kernel wants a line where a function begins
			types.line(f.Section, at, l.comment)
		}
		if l.IsFunctionCall() {
			s.relocations = append(s.relocations, relocation{at, relocateCall, l.Reference()})
		} else if l.Reference() != "" && !l.jumps() {
			s.relocations = append(s.relocations, relocation{at, relocateLoad, l.Reference()})
		}
		if _, err := l.Marshal(&code, binary.LittleEndian); err != nil {
			return err
		}
	}
	file.define(f.Name, elf.STT_FUNC, s, code.Bytes())
	return nil
}
