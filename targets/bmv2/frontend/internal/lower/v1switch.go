package lower

import (
	"fmt"
	"strings"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

// instantiateMain lowers the six blocks of the switch.
func (l *lowerer) instantiateMain(pkg *block, name string, args grammar.IArgumentsContext) {
	if !syntax.IsBuiltin(syntax.Pos(pkg.def)) {
		l.pos.Refuse("the package %s, which is not v1model's V1Switch", pkg.name())
	}
	if name != "main" || l.hasMain {
		l.pos.Refuse("a V1Switch other than main")
	}
	l.hasMain = true
	var slots []parameter
	for _, def := range pkg.def.GetInputs().AllParameter() {
		slots = append(slots, parameter{name: textOf(def.Name()), def: def})
	}
	blocks := make([]*instance, len(slots))
	for _, arg := range match(l.pos, pkg.name(), slots, args.AllArgument()) {
		blocks[arg.index] = l.topLevel(arg.expr)
	}
	l.lowerStages(blocks)
}

// topLevel instantiates an argument of V1Switch, such as Ingress(). As in p4c,
// its type names what is in it, whatever its @name.
func (l *lowerer) topLevel(e grammar.IExprContext) *instance {
	l.pos = syntax.Pos(e)
	if call, ok := termOf(e).(*grammar.CallTermContext); ok {
		if b, ok := l.named(call.Term()).(*block); ok {
			return l.instantiateBlock(b, b.name(), call.Arguments().AllArgument())
		}
	}
	l.pos.Fail("expected a parser or control with its constructor's arguments, such as Ingress()")
	return nil
}

func (l *lowerer) lowerStages(blocks []*instance) {
	parser := blocks[0]
	l.pos = syntax.Pos(parser.block.def)
	if len(parser.parameters) != 4 {
		l.pos.Fail("the parser's parameters must be a packet_in, the headers, the metadata and standard_metadata_t")
	}
	if parser.parameters[1].typ.kind != structKind || parser.parameters[2].typ.kind != structKind {
		l.pos.Refuse("headers or metadata that are not a struct")
	}
	l.allocateStandardMetadata()
	headers, metadata := l.allocateHeaders(parser.parameters[1].typ), l.allocate(parser.parameters[2].typ, "meta")
	packet := func(name string) argument {
		t := l.fromCore(name).(*dataType)
		return argument{parameter: parameter{typ: t}, object: &extern{typ: t}}
	}
	pass := func(d direction, v value) argument {
		v.writable = d.writes()
		return argument{parameter: parameter{direction: d, typ: v.typ}, value: v}
	}
	h, m, s := pass(inOut, headers), pass(inOut, metadata), pass(inOut, l.standard)

	p := &l.program
	p.Parser = l.lowerStage(parsing, parser, packet("packet_in"), pass(out, headers), m, s)
	checksums := l.lowerStage(verifying, blocks[1], h, m)
	p.Ingress = l.lowerStage(ingress, blocks[2], h, m, s)
	p.Egress = l.lowerStage(egress, blocks[3], h, m, s)
	for _, checksum := range append(checksums, l.lowerStage(updating, blocks[4], h, m)...) {
		p.Checksums = append(p.Checksums, checksum.(*ir.Checksum))
	}
	for _, emit := range l.lowerStage(deparsing, blocks[5], packet("packet_out"), pass(in, headers)) {
		p.Deparser = append(p.Deparser, emit.(*ir.Emit).Header)
	}
	l.stage = declaring
}

// lowerStage applies a block to the switch's own storage.
func (l *lowerer) lowerStage(s stage, block *instance, args ...argument) []ir.Stmt {
	l.stage, l.pos = s, syntax.Pos(block.block.def)
	if (block.frameKind() == parserFrame) != (s == parsing) || len(block.parameters) != len(args) {
		l.pos.Fail("the %s %s, with %d parameters, cannot serve as %s", block.block.kind,
			block.block.name(), len(block.parameters), s)
	}
	return l.capture(func() {
		l.within(block.closure, func() {
			for i, p := range block.parameters {
				if want := args[i]; p.direction != want.direction || !p.typ.equals(want.typ) {
					syntax.Pos(p.def).Fail("in %s, %s must be declared %s", s, p.name,
						strings.TrimSpace(fmt.Sprint(want.direction, " ", want.typ)))
				}
				l.define(p.def.Name(), args[i].entity())
			}
			l.enter(&frame{kind: block.frameKind()}, func() { l.blockBody(block) })
		})
	})
}

func (l *lowerer) allocateStandardMetadata() {
	t := l.find("standard_metadata_t", true).(*dataType)
	l.standard = l.allocateBlock(t, "standard_metadata")
	for i, f := range t.fields {
		l.standard.parts[i].field.Alias = f.notes.text("alias", "")
	}
}

// allocateHeaders is allocate, but names each header as p4c does: by its field alone.
func (l *lowerer) allocateHeaders(t *dataType) value {
	v := value{typ: t, stored: true}
	for _, f := range t.fields {
		v.parts = append(v.parts, l.allocate(f.typ, f.name))
	}
	return v
}
