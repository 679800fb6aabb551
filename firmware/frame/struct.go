package frame

import "slices"

// Member is an unsigned number in a Struct.
type Member struct {
	Name string
	Bits int
	Doc  string // for the comment beside it in firmware
}

// Bytes returns the whole bytes that hold the member.
func (m Member) Bytes() int { return (m.Bits + 7) / 8 }

// Struct is members in order, without padding. A target may pack them otherwise.
type Struct []Member

// Bits returns the size.
func (s Struct) Bits() (bits int) {
	for _, m := range s {
		bits += m.Bits
	}
	return bits
}

// Index returns a member's place. Names are the program's own, so it panics on a wrong one.
func (s Struct) Index(name string) int {
	i := slices.IndexFunc(s, func(m Member) bool { return m.Name == name })
	if i < 0 {
		panic("frame: no member " + name)
	}
	return i
}

// Offset returns the bytes before a member, in a struct whose members are whole bytes.
func (s Struct) Offset(name string) int { return s[:s.Index(name)].Bits() / 8 }

// Get reads a member of such a struct, which is big-endian.
func (s Struct) Get(data []byte, name string) (n uint64) {
	for _, digit := range s.Part(data, name) {
		n = n<<8 | uint64(digit)
	}
	return n
}

// Put writes a member of such a struct.
func (s Struct) Put(data []byte, name string, n uint64) {
	part := s.Part(data, name)
	for i := range part {
		part[len(part)-1-i] = byte(n >> (8 * i))
	}
}

// Part returns the bytes of a member of such a struct.
func (s Struct) Part(data []byte, name string) []byte {
	i := s.Index(name)
	return data[s[:i].Bits()/8:][:s[i].Bytes()]
}

func (s Struct) pick(names ...string) (picked Struct) {
	for _, name := range names {
		picked = append(picked, s[s.Index(name)])
	}
	return picked
}

func (s Struct) inBytes() (widened Struct) {
	for _, m := range s {
		widened = append(widened, Member{Name: m.Name, Bits: 8 * m.Bytes()})
	}
	return widened
}
