package lower

import (
	"strings"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
)

// translation returns what lowers a call of a built-in extern, or nil, and the
// blocks of the switch that may make the call.
func (l *lowerer) translation(name string) (func(*externCall), []stage) {
	parser, controls := []stage{parsing}, []stage{ingress, egress}
	t := map[string]struct {
		translate func(*externCall)
		stages    []stage
	}{
		"packet_in.extract":            {l.extract, parser},
		"packet_in.lookahead":          {l.lookahead, parser},
		"packet_in.advance":            {l.advance, parser},
		"verify":                       {l.verify, parser},
		"packet_out.emit":              {l.emitHeaders, []stage{deparsing}},
		"verify_checksum":              {l.checksum, []stage{verifying}},
		"verify_checksum_with_payload": {l.checksum, []stage{verifying}},
		"update_checksum":              {l.checksum, []stage{updating}},
		"update_checksum_with_payload": {l.checksum, []stage{updating}},
		"digest":                       {l.digest, []stage{ingress}},
		"register.read":                {l.readRegister, controls},
		"register.write":               {l.writeRegister, controls},
		"counter.count":                {l.count, controls},
		"direct_counter.count":         {l.count, controls},
		"hash":                         {l.hash, controls},
		"random":                       {l.random, controls},
		"clone":                        {l.clone, controls},
		"mark_to_drop":                 {l.markToDrop, controls},
		"truncate":                     {l.truncate, controls},
	}[name]
	return t.translate, t.stages
}

func (l *lowerer) extract(c *externCall) {
	h := c.args[0].target
	if h.typ.kind != headerKind {
		c.pos.Refuse("extracting %s, which is not a header", h.typ)
	}
	if (h.typ.varbits > 0) != (len(c.args) == 2) {
		c.pos.Fail("extract takes a length exactly if the header has a varbit field")
	}
	extract := &ir.Extract{Header: h.header, Stack: h.stack}
	if len(c.args) == 2 {
		extract.Length = c.args[1].value.expr
	}
	l.emit(extract)
}

func (l *lowerer) lookahead(c *externCall) {
	if len(c.types) == 0 {
		c.pos.Refuse("lookahead without a type argument")
	}
	t := c.types[0]
	if t.varbits > 0 || t.width == 0 || t.width > maxWidth || t.kind != headerKind && !t.fitsInHeader() {
		c.pos.Refuse("lookahead of %s", t)
	}
	ahead := l.temporary(bits(t.width)).field
	l.emit(&ir.Lookahead{Field: ahead})
	l.spend(t.leaves)
	c.result = carve(ahead, t.width, t)
}

// carve reads a t from the bits of f below end.
func carve(f *ir.Field, end int, t *dataType) value {
	if t.isScalar() {
		return fieldValue(t, f, end-t.width)
	}
	v := value{typ: t}
	for _, member := range t.fields {
		v.parts = append(v.parts, carve(f, end, member.typ))
		end -= member.typ.width
	}
	return v
}

func (l *lowerer) advance(c *externCall) { l.emit(&ir.Advance{Bits: c.args[0].value.expr}) }

func (l *lowerer) verify(c *externCall) {
	l.emit(&ir.Verify{Cond: c.args[0].value.expr, Error: c.args[1].value.expr})
}

func (l *lowerer) emitHeaders(c *externCall) {
	indivisible := func(v value) bool { return v.isHeader() || v.isLeaf() || v.typ.kind == stringKind }
	for _, v := range c.args[0].value.find(indivisible) {
		if !v.isHeader() {
			c.pos.Fail("only headers can be emitted, not %s", v.typ)
		} else if v.header == nil {
			c.pos.Refuse("emitting a header that is not a variable")
		}
		l.emit(&ir.Emit{Header: v.header})
	}
}

func (l *lowerer) checksum(c *externCall) {
	sum := c.args[2].fixed()
	if sum.wholeField() == nil {
		c.args[2].pos.Refuse("a checksum that is not a whole field")
	}
	calculation := l.calculation(c.args[3], c.args[1])
	calculation.Payload = strings.HasSuffix(c.name, "_with_payload")
	l.emit(&ir.Checksum{
		Cond: c.args[0].value.expr, Field: sum.wholeField(), Calculation: calculation, Update: l.stage == updating,
	})
}

func (l *lowerer) hash(c *externCall) {
	base, calculation, modulus := c.args[2].fixed(), l.calculation(c.args[1], c.args[3]), c.args[4].fixed()
	l.receive(c.args[0].fixed(), func(f *ir.Field) {
		l.call("modify_field_with_hash_based_offset", f, base.expr, calculation, modulus.expr)
	})
}

func (l *lowerer) calculation(algorithm, data argument) *ir.Calculation {
	calculation := &ir.Calculation{Algorithm: memberName(algorithm.pos, algorithm.value)}
	if calculation.Algorithm == "random" {
		algorithm.pos.Refuse("HashAlgorithm.random")
	}
	for _, leaf := range data.value.find(value.isLeaf) {
		l.spend(4)
		input := ir.Input{Value: leaf.unsigned(), Width: leaf.typ.width}
		if leaf.typ.kind == integerKind {
			data.pos.Fail("every number that is hashed needs a width")
		}
		if !leaf.isConstant() {
			input.Value = l.inField(leaf)
		}
		calculation.Inputs = append(calculation.Inputs, input)
	}
	return calculation
}

// fixed returns an argument of a generic parameter that has to be a number with a width.
func (a argument) fixed() value {
	v := a.value
	if a.direction.writes() {
		v = a.target
	}
	if !v.typ.decayed().isFixed() {
		a.pos.Fail("%s must be a number with a width, not %s", a.name, v.typ)
	}
	return v
}

// digest copies its data, because BMv2 reads the fields only at the end of ingress.
func (l *lowerer) digest(c *externCall) {
	data := c.args[1].value
	if data.typ.kind != structKind || data.typ.isTuple {
		c.pos.Refuse("a digest that is not of a struct type")
	}
	digest := l.digests[data.typ]
	if digest == nil {
		digest = l.newDigest(c.pos, data.typ)
	}
	for i, f := range digest.Fields {
		l.copy(fieldValue(data.parts[i].typ, f, 0), data.parts[i])
	}
	l.call("generate_digest", c.args[0].value.expr, digest)
}

func (l *lowerer) newDigest(pos diag.Pos, t *dataType) *ir.Digest {
	digest := &ir.Digest{Record: l.record(t), List: len(l.program.Digests) + 1}
	digest.Name = strings.TrimPrefix(digest.Name, ".")
	l.publish("digest", digest.Object, t)
	for _, f := range t.fields {
		if f.typ.kind != unsignedKind {
			pos.Refuse("a digest with the field %s, of type %s rather than bit<W>", f.name, f.typ)
		}
		digest.Fields = append(digest.Fields, l.allocate(f.typ, t.name+"."+f.name).field)
	}
	l.digests[t], l.program.Digests = digest, append(l.program.Digests, digest)
	return digest
}

func (l *lowerer) readRegister(c *externCall) {
	l.receive(c.args[0].target, func(f *ir.Field) {
		l.call("register_read", f, c.receiver.register, c.args[1].fixed().unsigned())
	})
}

func (l *lowerer) writeRegister(c *externCall) {
	l.call("register_write", c.receiver.register, c.args[0].fixed().unsigned(), c.args[1].value.unsigned())
}

// count does nothing for a direct counter, which BMv2 advances on every hit.
func (l *lowerer) count(c *externCall) {
	if counter := c.receiver.counter; !counter.Direct {
		l.call("count", counter, c.args[0].fixed().unsigned())
	}
}

func (l *lowerer) random(c *externCall) {
	result := c.args[0].fixed()
	if result.typ.isSigned() {
		c.pos.Refuse("a random number that is signed")
	}
	low := l.convert(c.args[1].pos, c.args[1].value, result.typ)
	high := l.convert(c.args[2].pos, c.args[2].value, result.typ)
	l.receive(result, func(f *ir.Field) { l.call("modify_field_rng_uniform", f, low.expr, high.expr) })
}

func (l *lowerer) clone(c *externCall) {
	primitive, from := "clone_ingress_pkt_to_egress", ingress
	if memberName(c.args[0].pos, c.args[0].value) == "E2E" {
		primitive, from = "clone_egress_pkt_to_egress", egress
	}
	if l.stage != from {
		c.pos.Refuse("this type of clone outside %s", from)
	}
	l.call(primitive, c.args[1].value.expr, ir.NoFields{})
}

// markToDrop leaves it to the switch, which alone knows the drop port. A copy
// of standard_metadata is marked by way of the original.
func (l *lowerer) markToDrop(c *externCall) {
	metadata := c.args[0].target
	if metadata.header == l.standard.header {
		l.call("mark_to_drop", l.standard.header)
		return
	}
	indexes := []int{metadata.typ.fieldIndex["egress_spec"], metadata.typ.fieldIndex["mcast_grp"]}
	saved := []value{l.copyOf(l.standard.parts[indexes[0]]), l.copyOf(l.standard.parts[indexes[1]])}
	l.call("mark_to_drop", l.standard.header)
	for n, i := range indexes {
		l.copy(metadata.parts[i], l.standard.parts[i])
		l.copy(l.standard.parts[i], saved[n])
	}
}

func (l *lowerer) truncate(c *externCall) { l.call("truncate", c.args[0].value.expr) }
