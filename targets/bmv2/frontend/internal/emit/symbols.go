package emit

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
)

// symbols gives everything in a P4Info the id and alias that p4c would, so that
// a client that remembers ids works with either compiler's output.
type symbols map[symbol]declaration

type symbol struct {
	prefix p4configv1.P4Ids_Prefix
	name   string
}

type declaration struct {
	pos      diag.Pos
	preamble *p4configv1.Preamble
}

const idBits = 24 // below the prefix

// declare returns a preamble that settle will complete.
func (s symbols) declare(prefix p4configv1.P4Ids_Prefix, o ir.Object) *p4configv1.Preamble {
	preamble := &p4configv1.Preamble{Name: o.Name, Annotations: o.Annotations, Doc: documentation(o)}
	if o.ID != 0 {
		if given := o.ID >> idBits; given != 0 && given != uint32(prefix) {
			o.Pos.Fail("the top byte of this @id must be 0 or %#02x", uint32(prefix))
		}
		preamble.Id = withPrefix(prefix, o.ID)
	}
	s[symbol{prefix, o.Name}] = declaration{o.Pos, preamble}
	return preamble
}

func (s symbols) preamble(prefix p4configv1.P4Ids_Prefix, name string) *p4configv1.Preamble {
	return s[symbol{prefix, name}].preamble
}

func withPrefix(prefix p4configv1.P4Ids_Prefix, id uint32) uint32 {
	return uint32(prefix)<<idBits | id&(1<<idBits-1)
}

// settle gives out the ids that the program did not choose, and the aliases.
func (s symbols) settle() {
	order := slices.SortedFunc(maps.Keys(s), func(a, b symbol) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.prefix, b.prefix))
	})
	taken, sharing := map[uint32]bool{}, map[string]int{}
	for i, sym := range order {
		d := s[sym]
		if d.preamble.Id != 0 && taken[d.preamble.Id] {
			d.pos.Fail("the @id of %s is already taken", sym.name)
		}
		taken[d.preamble.Id] = true
		if i == 0 || order[i-1].name != sym.name {
			for suffix := range suffixes(sym.name) {
				sharing[suffix]++
			}
		}
	}
	for _, sym := range order {
		p := s[sym].preamble
		for probe := hashName(sym.name); p.Id == 0; probe++ {
			if id := withPrefix(sym.prefix, probe); !taken[id] {
				p.Id, taken[id] = id, true
			}
		}
		for p.Alias = range suffixes(sym.name) {
			if sharing[p.Alias] == 1 {
				break
			}
		}
	}
}

// suffixes yields "c", "b.c" and "a.b.c" for "a.b.c".
func suffixes(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(name); end >= 0; {
			end = strings.LastIndexByte(name[:end], '.')
			if !yield(name[end+1:]) {
				return
			}
		}
	}
}

// hashName is Jenkins's one-at-a-time hash.
func hashName(name string) (h uint32) {
	for _, c := range []byte(name) {
		h += uint32(c)
		h += h << 10
		h ^= h >> 6
	}
	h += h << 3
	h ^= h >> 11
	return h + h<<15
}

// numbered yields members with their ids: their own, or the lowest still free.
func numbered(members []ir.Member) iter.Seq2[uint32, ir.Member] {
	taken := map[uint32]bool{0: true}
	for _, m := range members {
		if m.ID != 0 && taken[m.ID] {
			m.Pos.Fail("the @id of %s is already taken", m.Name)
		}
		taken[m.ID] = true
	}
	return func(yield func(uint32, ir.Member) bool) {
		var free uint32
		for _, m := range members {
			for taken[free] {
				free++
			}
			id := cmp.Or(m.ID, free)
			if taken[id] = true; !yield(id, m) {
				return
			}
		}
	}
}

func documentation(o ir.Object) *p4configv1.Documentation {
	if o.Brief == "" && o.Description == "" {
		return nil
	}
	return &p4configv1.Documentation{Brief: o.Brief, Description: o.Description}
}
