package v1model

import (
	"math"
	"math/rand/v2"

	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

type operands = []*bmjson.Operand

// primitives are those that P4_16 compilers use, with their number of parameters.
var primitives = map[string]struct {
	arity int
	load  func(*loader, operands) func()
}{
	"assign":       {2, (*loader).assignNumber},
	"modify_field": {2, (*loader).assignNumber},
	"assign_VL": {2, func(l *loader, a operands) func() {
		return l.assignVarbit(l.field(a[0]), l.field(a[1]))
	}},
	"assign_header":       {2, (*loader).assignHeader},
	"assign_union":        {2, (*loader).assignUnion},
	"assign_header_stack": {2, (*loader).assignStack},
	"assign_union_stack":  {2, (*loader).assignStack},
	"add_header":          {1, (*loader).addHeader},
	"remove_header":       {1, (*loader).removeHeader},
	"push": {2, func(l *loader, a operands) func() {
		return l.withCount(a[1], l.stack(a[0]).push)
	}},
	"pop": {2, func(l *loader, a operands) func() {
		return l.withCount(a[1], l.stack(a[0]).pop)
	}},
	"register_read":                       {3, (*loader).readRegister},
	"register_write":                      {3, (*loader).writeRegister},
	"count":                               {2, (*loader).countPacket},
	"modify_field_with_hash_based_offset": {4, (*loader).hash},
	"modify_field_rng_uniform":            {3, (*loader).random},
	"mark_to_drop": {1, func(l *loader, a operands) func() {
		return l.markToDrop(l.header(a[0]))
	}},
	"generate_digest":             {2, (*loader).requestDigest},
	"clone_ingress_pkt_to_egress": {2, (*loader).requestClone},
	"clone_egress_pkt_to_egress":  {2, (*loader).requestClone},
	"resubmit": {1, func(l *loader, a operands) func() {
		return l.request(&l.requests.resubmit, a[0])
	}},
	"recirculate": {1, func(l *loader, a operands) func() {
		return l.request(&l.requests.recirculate, a[0])
	}},
	"truncate": {1, (*loader).truncate},
	"exit":     {0, (*loader).exit},
	"assert":   {1, (*loader).assert},
	"assume":   {1, (*loader).assert},
	"log_msg":  {2, (*loader).nothing}, // there is no log
	"no_op":    {0, (*loader).nothing},
}

func (l *loader) primitive(p bmjson.Primitive) func() {
	known, ok := primitives[p.Op]
	if !ok {
		l.lacks("primitive %q", p.Op)
	}
	return known.load(l, l.operands(p, known.arity))
}

func (l *loader) withCount(o *bmjson.Operand, do func(uint64)) func() {
	n := l.count(l.number(o))
	return func() { do(n()) }
}

func (*loader) nothing(operands) func() { return func() {} }

func (l *loader) assignNumber(a operands) func() { return l.assign(l.field(a[0]), l.number(a[1])) }

func (l *loader) assignHeader(a operands) func() {
	dst, src := l.headerPair(a[0], a[1])
	return func() { dst.get().assign(src.get()) }
}

func (l *loader) assignUnion(a operands) func() {
	dst, src := l.unionPair(a[0], a[1])
	return func() { dst.get().assign(src.get()) }
}

func (l *loader) assignStack(a operands) func() {
	dst, src := l.stack(a[0]), l.stack(a[1])
	if len(dst.elements) != len(src.elements) || !dst.elements[0].sameType(src.elements[0]) {
		l.refuse("two stacks differ in type")
	}
	return func() {
		*dst.next = *src.next
		for i, e := range dst.elements {
			e.assign(src.elements[i])
		}
	}
}

func (l *loader) addHeader(a operands) func() {
	m, target := l.machine, l.header(a[0])
	return func() {
		if h := target.get(); !h.valid() {
			clear(h.words[firstFieldWord:])
			h.setValid()
			m.length += h.size()
		}
	}
}

func (l *loader) removeHeader(a operands) func() {
	m, target := l.machine, l.header(a[0])
	return func() {
		if h := target.get(); h.valid() {
			h.words[validWord] = 0
			m.length -= h.size()
		}
	}
}

func (l *loader) hash(a operands) func() {
	base, size := l.low(l.number(a[1])), l.low(l.number(a[3]))
	sum := find(l, l.calculations, "calculation", l.name(a[2], bmjson.KindCalculation))
	return l.assign(l.field(a[0]), computed(bound{bits: 64}, func() uint64 { return base() + sum()%max(size(), 1) }))
}

func (l *loader) random(a operands) func() {
	low, high := l.low(l.number(a[1])), l.low(l.number(a[2]))
	var drawn uint64
	store := l.assign(l.field(a[0]), computed(bound{bits: 64}, func() uint64 { return drawn }))
	return func() {
		switch from, to := low(), high(); {
		case from > to:
			return
		case to-from == math.MaxUint64:
			drawn = rand.Uint64()
		default:
			drawn = from + rand.Uint64N(to-from+1)
		}
		store()
	}
}

func (l *loader) markToDrop(metadata ref[header]) func() {
	drop := l.assign(l.fieldOf(metadata, "egress_spec"), computed(bound{bits: 9}, func() uint64 { return dropPort }))
	if _, ok := metadata.like.typ.byName["mcast_grp"]; !ok {
		return drop
	}
	unicast := l.assign(l.fieldOf(metadata, "mcast_grp"), computed(bound{}, func() uint64 { return 0 }))
	return func() { drop(); unicast() }
}

func (l *loader) requestDigest(a operands) func() {
	m, d := l.machine, find(l, l.digests, "learn list", l.small(a[1]))
	return func() { m.requests.digest = d }
}

// request returns code that asks for a copy which keeps the given field list.
func (l *loader) request(kept **fieldList, id *bmjson.Operand) func() {
	list := find(l, l.fieldLists, "field list", l.small(id))
	return func() { *kept = list }
}

func (l *loader) requestClone(a operands) func() {
	const sessionMask = 1<<15 - 1
	m, session, request := l.machine, l.low(l.number(a[0])), l.request(&l.requests.clone, a[1])
	return func() {
		m.requests.session = uint32(session() & sessionMask)
		request()
	}
}

func (l *loader) truncate(a operands) func() {
	m := l.machine
	return l.withCount(a[0], func(n uint64) { m.truncated = int(min(n, uint64(m.truncated))) })
}

func (l *loader) exit(operands) func() {
	m := l.machine
	return func() { m.exited = true }
}

func (l *loader) assert(a operands) func() {
	m, where, holds := l.machine, l.where, l.nonzero(l.number(a[0]))
	return func() {
		if !holds() {
			m.fail(where, "an assertion failed")
		}
	}
}
