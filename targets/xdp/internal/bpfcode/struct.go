package bpfcode

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"

	"github.com/wiresum/wiresum/firmware/frame"
)

// Struct is the layout of memory that programs and Go both use. It is declared
// once, and gives each its offsets and the kernel its BTF.
type Struct struct {
	name   string
	fields []Field
	end    int
}

// Field is an unsigned integer in a struct, or an array of them.
type Field struct {
	Name         string // as struct.field
	Offset, Size int    // in bytes; Size is that of one element
	Length       int    // of an array; otherwise 0
	lock         bool
}

// NewStruct returns a struct without fields.
func NewStruct(name string) *Struct { return &Struct{name: name} }

// Extend returns a new struct that begins with the fields of s.
func (s *Struct) Extend(name string) *Struct {
	return &Struct{name, append([]Field(nil), s.fields...), s.end}
}

// Add appends an integer of 1, 2, 4 or 8 bytes, aligned to its size.
func (s *Struct) Add(name string, size int) Field { return s.Array(name, size, 0) }

// Array appends an array of integers.
func (s *Struct) Array(name string, size, length int) Field {
	f := Field{Name: s.name + "." + name, Offset: roundUp(s.end, size), Size: size, Length: length}
	s.fields, s.end = append(s.fields, f), f.End()
	return f
}

// Embed appends the fields of another struct.
func (s *Struct) Embed(name string, other *Struct) {
	offset := s.Size()
	for _, f := range other.fields {
		_, own, _ := strings.Cut(f.Name, ".")
		f.Name, f.Offset = s.name+"."+name+"_"+own, offset+f.Offset
		s.fields = append(s.fields, f)
	}
	s.end = offset + other.Size()
}

// Lock appends a struct bpf_spin_lock.
func (s *Struct) Lock() Field {
	f := s.Add("lock", 4)
	s.fields[len(s.fields)-1].lock = true
	return f
}

// Size returns the size in bytes, a multiple of 8.
func (s *Struct) Size() int { return roundUp(s.end, 8) }

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// End returns the offset after the field.
func (f Field) End() int { return f.Offset + f.Size*max(1, f.Length) }

// At returns one element of an array.
func (f Field) At(i int) Field {
	return Field{Name: fmt.Sprintf("%s[%d]", f.Name, i), Offset: f.Offset + i*f.Size, Size: f.Size}
}

// In returns the field of the struct that a register points to.
func (f Field) In(base asm.Register) Place { return Place{base, f} }

// OnStack returns the field of a struct at the top of the stack.
func (s *Struct) OnStack(f Field) Place {
	f.Offset -= s.Size()
	return f.In(asm.RFP)
}

// Bytes returns the field's part of a struct.
func (f Field) Bytes(value []byte) []byte { return value[f.Offset:f.End()] }

// Get reads the field of a struct.
func (f Field) Get(value []byte) uint64 {
	var word [8]byte
	copy(word[:], f.Bytes(value))
	return binary.LittleEndian.Uint64(word[:])
}

// Put writes the field of a struct.
func (f Field) Put(value []byte, n uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], n)
	copy(f.Bytes(value), word[:])
}

func (f Field) offset() int16 {
	if f.Offset < math.MinInt16 || f.Offset > math.MaxInt16 {
		panic(fmt.Sprintf("bpfcode: %s lies beyond an instruction's reach", f.Name))
	}
	return int16(f.Offset)
}

var sizes = map[int]asm.Size{1: asm.Byte, 2: asm.Half, 4: asm.Word, 8: asm.DWord}

func (f Field) size() asm.Size { return sizes[f.Size] }

var (
	cInt     = &btf.Int{Name: "int", Size: 4, Encoding: btf.Signed}
	unsigned = map[int]*btf.Int{
		1: {Name: "u8", Size: 1}, 2: {Name: "u16", Size: 2}, 4: {Name: "u32", Size: 4}, 8: {Name: "u64", Size: 8},
	}
	spinLock = &btf.Struct{Name: "bpf_spin_lock", Size: 4, Members: []btf.Member{{Name: "val", Type: unsigned[4]}}}
)

func arrayOf(element btf.Type, length int) *btf.Array {
	return &btf.Array{Index: cInt, Type: element, Nelems: uint32(length)}
}

func (s *Struct) btf() *btf.Struct {
	t := &btf.Struct{Name: s.name, Size: uint32(s.Size())}
	for _, f := range s.fields {
		_, name, _ := strings.Cut(f.Name, ".")
		member := btf.Member{Name: name, Type: unsigned[f.Size], Offset: btf.Bits(8 * f.Offset)}
		if f.lock {
			member.Type = spinLock
		} else if f.Length > 0 {
			member.Type = arrayOf(member.Type, f.Length)
		}
		t.Members = append(t.Members, member)
	}
	return t
}

// Members are the fields that a struct has of one in package frame, by name.
type Members map[string]Field

// Declare appends an integer for each member, the widest first so that none needs padding.
func (s *Struct) Declare(members frame.Struct) Members {
	fields := Members{}
	for _, size := range []int{8, 4, 2, 1} {
		for _, m := range members {
			if m.Bytes() <= size && m.Bytes() > size/2 {
				fields[m.Name] = s.Add(m.Name, size)
			}
		}
	}
	return fields
}
