package bpfcode

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
)

// elfFile is a relocatable ELF64 file whose symbols are all global.
type elfFile struct {
	sections []*section
	symbols  []elf.Sym64
	numbers  map[string]int // of the symbols
	names    *section       // of sections and symbols alike
}

type section struct {
	name        string
	index       int
	header      elf.Section64
	data        []byte
	size        int // more than len(data) in a section of zeros
	relocations []relocation
}

type relocation struct {
	offset int
	kind   uint32
	symbol string
}

const elfAlignment = 8

func newELFFile() *elfFile {
	f := &elfFile{sections: []*section{{}}, symbols: []elf.Sym64{{}}, numbers: map[string]int{}}
	f.names = f.section(".strtab", elf.SHT_STRTAB, 0)
	f.names.write([]byte{0})
	return f
}

// section returns the section of this name, which it adds if need be.
func (f *elfFile) section(name string, kind elf.SectionType, flags elf.SectionFlag) *section {
	if i := slices.IndexFunc(f.sections, func(s *section) bool { return s.name == name }); i >= 0 {
		return f.sections[i]
	}
	s := &section{
		name: name, index: len(f.sections), header: elf.Section64{
			Type: uint32(kind), Flags: uint64(flags), Addralign: elfAlignment,
		},
	}
	f.sections = append(f.sections, s)
	return s
}

func (s *section) write(data []byte) { s.data, s.size = append(s.data, data...), s.size+len(data) }

func (f *elfFile) name(text string) uint32 {
	at := f.names.size
	f.names.write([]byte(text + "\x00"))
	return uint32(at)
}

// define appends data to a section, under a symbol.
func (f *elfFile) define(name string, kind elf.SymType, s *section, data []byte) {
	f.symbol(name, kind, s, len(data))
	s.write(data)
}

// reserve is define for a section of zeros.
func (f *elfFile) reserve(name string, s *section, size int) {
	f.symbol(name, elf.STT_OBJECT, s, size)
	s.header.Type, s.size = uint32(elf.SHT_NOBITS), s.size+size
}

func (f *elfFile) symbol(name string, kind elf.SymType, s *section, size int) {
	f.numbers[name] = len(f.symbols)
	f.symbols = append(f.symbols, elf.Sym64{
		Name: f.name(name), Info: elf.ST_INFO(elf.STB_GLOBAL, kind), Shndx: uint16(s.index),
		Value: uint64(s.size), Size: uint64(size),
	})
}

// writeTables adds the symbol table and the sections of relocations.
func (f *elfFile) writeTables() error {
	symbols := f.section(".symtab", elf.SHT_SYMTAB, 0)
	symbols.header.Link, symbols.header.Entsize = uint32(f.names.index), elf.Sym64Size
	symbols.header.Info = 1 // the first global symbol
	symbols.write(encode(f.symbols))
	for _, s := range f.sections {
		for _, r := range s.relocations {
			number, defined := f.numbers[r.symbol]
			if !defined {
				return fmt.Errorf("section %s refers to %s, which the object lacks", s.name, r.symbol)
			}
			entry := encode(elf.Rel64{Off: uint64(r.offset), Info: elf.R_INFO(uint32(number), r.kind)})
			table := f.section(".rel"+s.name, elf.SHT_REL, elf.SHF_INFO_LINK)
			table.header.Link = uint32(symbols.index)
			table.header.Info = uint32(s.index)
			table.header.Entsize = uint64(len(entry))
			table.write(entry)
		}
	}
	return nil
}

func (f *elfFile) marshal() ([]byte, error) {
	if err := f.writeTables(); err != nil {
		return nil, err
	}
	for _, s := range f.sections[1:] {
		s.header.Name = f.name(s.name)
	}
	header := elf.Header64{
		Type: uint16(elf.ET_REL), Machine: uint16(elf.EM_BPF), Version: uint32(elf.EV_CURRENT),
		Ehsize: uint16(binary.Size(elf.Header64{})), Shentsize: uint16(binary.Size(elf.Section64{})),
		Shnum: uint16(len(f.sections)), Shstrndx: uint16(f.names.index),
	}
	copy(header.Ident[:], elf.ELFMAG)
	header.Ident[elf.EI_CLASS] = byte(elf.ELFCLASS64)
	header.Ident[elf.EI_DATA] = byte(elf.ELFDATA2LSB)
	header.Ident[elf.EI_VERSION] = byte(elf.EV_CURRENT)
	file, headers := make([]byte, header.Ehsize), []elf.Section64{{}}
	for _, s := range f.sections[1:] {
		s.header.Off, s.header.Size = uint64(len(file)), uint64(s.size)
		file = append(append(file, s.data...), make([]byte, roundUp(len(s.data), elfAlignment)-len(s.data))...)
		headers = append(headers, s.header)
	}
	header.Shoff = uint64(len(file))
	copy(file, encode(header))
	return append(file, encode(headers)...), nil
}

func encode[T any](value T) []byte {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		panic(err) // only types of a fixed size come here
	}
	return data
}
