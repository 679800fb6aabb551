// Package emit writes the IR as BMv2 JSON and as a P4Info.
package emit

import (
	"fmt"
	"slices"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// emitter builds one program. Each id is the item's place in its list.
type emitter struct {
	out          bmjson.Program
	names        ir.Namer // of tables, conditionals and actions
	tables       []*ir.Table
	conditionals int
}

// Program translates p. The P4Info leaves out the tables that no packet can reach.
func Program(p *ir.Program) (*bmjson.Program, *p4configv1.P4Info) {
	e := &emitter{names: ir.Namer{}}
	e.out.Meta = bmjson.Meta{Version: bmjson.Version, Compiler: "wiresum"}
	for _, name := range p.TableNames {
		e.names[name] = 0
	}
	for i, name := range p.Errors {
		e.out.Errors = append(e.out.Errors, bmjson.Constant{Name: name, Value: i})
	}
	e.storage(p)
	e.parser(p.Parser)
	e.pipeline("ingress", p.Ingress)
	e.pipeline("egress", p.Egress)
	e.checksums(p.Checksums)
	e.deparser(p.Deparser)
	reached := map[*ir.Table]bool{}
	for _, t := range e.tables {
		reached[t] = true
	}
	counters := slices.DeleteFunc(slices.Clone(p.Counters), func(c *ir.Counter) bool {
		return c.Direct && !reached[c.Table]
	})
	e.externs(p, counters)
	return &e.out, p4info(p, e.tables, counters)
}

func (e *emitter) storage(p *ir.Program) {
	ids, declared := map[*ir.Header]int{}, map[string]bool{}
	for id, h := range p.Headers {
		if !declared[h.TypeName] {
			declared[h.TypeName] = true
			e.out.HeaderTypes = append(e.out.HeaderTypes, headerType(h, len(e.out.HeaderTypes)))
		}
		ids[h] = id
		e.out.Headers = append(e.out.Headers, bmjson.Header{
			Name: h.Name, ID: id, Type: h.TypeName, Metadata: h.Valid == nil, PIOmit: true,
		})
		for _, f := range h.Fields {
			if f.Alias != "" {
				e.out.FieldAliases = append(e.out.FieldAliases, bmjson.FieldAlias{Name: f.Alias, Target: ref(f)})
			}
		}
	}
	for id, s := range p.Stacks {
		stack := bmjson.HeaderStack{Name: s.Name, ID: id, Type: s.Elements[0].TypeName, Size: len(s.Elements)}
		for _, h := range s.Elements {
			stack.HeaderIDs = append(stack.HeaderIDs, ids[h])
		}
		e.out.HeaderStacks = append(e.out.HeaderStacks, stack)
	}
}

func headerType(h *ir.Header, id int) bmjson.HeaderType {
	t := bmjson.HeaderType{Name: h.TypeName, ID: id}
	width := 0
	for _, f := range h.Fields {
		t.Fields = append(t.Fields, bmjson.Field{Name: f.Name, Width: f.Width, Varbit: f.Varbit})
		width += f.Width
	}
	if slices.ContainsFunc(h.Fields, func(f *ir.Field) bool { return f.Varbit }) {
		t.MaxLength = width / 8
	}
	if width%8 != 0 { // only in metadata
		t.Fields = append(t.Fields, bmjson.Field{Name: "$padding", Width: 8 - width%8})
	}
	return t
}

func (e *emitter) checksums(checksums []*ir.Checksum) {
	for id, c := range checksums {
		cond := condition(c.Cond)
		e.out.Checksums = append(e.out.Checksums, bmjson.Checksum{
			Name: fmt.Sprint("checksum_", id), ID: id, Type: "generic", Target: ref(c.Field),
			Calculation: e.calculation(c.Calculation), Verify: !c.Update, Update: c.Update, If: &cond,
		})
	}
}

// calculation adds c to the program and returns its name.
func (e *emitter) calculation(c *ir.Calculation) string {
	id := len(e.out.Calculations)
	out := bmjson.Calculation{Name: fmt.Sprint("calculation_", id), ID: id, Algo: c.Algorithm}
	for _, input := range c.Inputs {
		operand := number(input.Value)
		if known, ok := input.Value.(*ir.Const); ok {
			operand = bmjson.Const(known.Value, input.Width)
			operand.Width = input.Width
		}
		out.Input = append(out.Input, operand)
	}
	if c.Payload {
		out.Input = append(out.Input, bmjson.Operand{Kind: bmjson.KindPayload})
	}
	e.out.Calculations = append(e.out.Calculations, out)
	return out.Name
}

func (e *emitter) deparser(headers []*ir.Header) {
	deparser := bmjson.Deparser{Name: "deparser"}
	for _, h := range headers {
		deparser.Order = append(deparser.Order, h.Name)
	}
	e.out.Deparsers = []bmjson.Deparser{deparser}
}

func (e *emitter) externs(p *ir.Program, counters []*ir.Counter) {
	for id, r := range p.Registers {
		e.out.Registers = append(e.out.Registers, bmjson.Register{Name: r.Name, ID: id, Size: r.Size, Width: r.Width})
	}
	for id, c := range counters {
		counter := bmjson.Counter{Name: c.Name, ID: id, Size: c.Size, IsDirect: c.Direct}
		if c.Direct {
			counter.Binding = c.Table.Name
		}
		e.out.Counters = append(e.out.Counters, counter)
	}
	for _, d := range p.Digests {
		list := bmjson.FieldList{Name: d.Name, ID: d.List}
		for _, f := range d.Fields {
			list.Elements = append(list.Elements, number(f))
		}
		e.out.LearnLists = append(e.out.LearnLists, list)
	}
}
