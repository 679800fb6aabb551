package emit

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/targets/internal/scalar"
	"github.com/wiresum/wiresum/targets/np5/internal/asm"
)

// maxRowRegisters bounds the rows that one round looks up. The next round uses
// the same registers, so a large layer takes several.
const maxRowRegisters = 2048

// round is one visit to search and the visit to resolve that follows it.
type round struct {
	search, resolve listing
	rowRegisters    int
}

// rounds shares the steps out between the two stages. Going back to search is
// dear, so a round begins only for a key that is not known yet, or for room.
func (e *emitter) rounds() (search, resolve, lastResolve string) {
	rounds := []*round{{}}
	known := make([]int, len(e.Scratch)) // the first round whose search can use each word
	for i, step := range e.Steps {
		number := 0
		if step.Lookup != nil {
			if number = e.roundOf(step, rounds, known); number == len(rounds) {
				rounds = append(rounds, &round{})
			}
			if !e.copiesRow(step) {
				e.placeRow(&e.Tables[step.Lookup.Table], rounds[number])
			}
			guarded(&rounds[number].search, step, fmt.Sprintf("searched_%d", i), e.lookup)
		}
		if !e.copiesRow(step) {
			guarded(&rounds[len(rounds)-1].resolve, step, fmt.Sprintf("resolved_%d", i), e.operations)
			number = len(rounds)
		}
		for _, op := range step.Ops {
			if op.Dst.Space == scalar.Scratch {
				known[op.Dst.Index] = number
			}
		}
	}
	return join(rounds)
}

// roundOf returns the round of a step's lookup, which may be the next to begin.
// A row that resolve works on lasts only for its own round.
func (e *emitter) roundOf(step scalar.Step, rounds []*round, known []int) (number int) {
	for _, key := range step.Lookup.Keys {
		if key.Space == scalar.Scratch {
			number = max(number, known[key.Index])
		}
	}
	switch last := len(rounds) - 1; {
	case e.copiesRow(step):
		return number
	case rounds[last].rowRegisters+e.Tables[step.Lookup.Table].Words > maxRowRegisters:
		return last + 1
	default:
		return max(number, last)
	}
}

func (e *emitter) placeRow(table *scalar.Table, r *round) {
	e.rowNames.line(".define %s, rows+%d", rowRegister(table), r.rowRegisters)
	r.rowRegisters += table.Words
	e.rowRegisters = max(e.rowRegisters, r.rowRegisters)
}

func join(rounds []*round) (search, resolve, lastResolve string) {
	var s, r listing
	for i, round := range rounds {
		if i > 0 {
			s.statement("next", lastResolve)
			s.line("")
		}
		lastResolve = fmt.Sprintf("resolve_round_%d", i+1)
		s.line("search_round_%d:", i+1)
		s.WriteString(round.search.String())
		r.statement("next", fmt.Sprintf("search_round_%d", i+1))
		r.line("\n%s:", lastResolve)
		r.WriteString(round.resolve.String())
	}
	return s.String(), r.String(), lastResolve
}

// copiesRow reports whether a step only looks up a row of one cell and keeps it,
// which search can do alone.
func (e *emitter) copiesRow(step scalar.Step) bool {
	return step.Lookup != nil && len(e.Tables[step.Lookup.Table].Cells) <= 1 &&
		len(step.Ops) == 1 && step.Ops[0].Code == scalar.Move && step.Ops[0].A.Space == scalar.Row
}

// guarded writes a part of a step, behind a jump if it is not for every packet.
func guarded(l *listing, step scalar.Step, after string, write func(*listing, scalar.Step)) {
	l.line("; %s", step.Comment)
	switch {
	case step.Payloads > 0:
		l.statement("jlt", asm.Number(uint64(step.Payloads-1)), "earlier_payloads", after)
	case step.When == scalar.Always:
		write(l, step)
		return
	case step.When == scalar.FirstPacket:
		l.statement("jne", "flow_packets", "1", after)
	case step.When == scalar.LaterPackets:
		l.statement("jeq", "flow_packets", "1", after)
	}
	write(l, step)
	l.line("%s:", after)
}

func (e *emitter) lookup(l *listing, step scalar.Step) {
	table := &e.Tables[step.Lookup.Table]
	if table.Kind == ir.Nodes {
		e.walk(l, step.Lookup)
		return
	}
	operands := []string{rowRegister(table), TablePrefix + table.Name, "flow_bank"}
	if e.copiesRow(step) {
		operands[0] = e.operand(step.Ops[0].Dst, nil)
	}
	for _, key := range step.Lookup.Keys {
		operands = append(operands, e.operand(key, nil))
	}
	l.statement("lookup", operands...)
}

var mnemonics = map[scalar.Opcode]string{
	scalar.Add: "add", scalar.Sub: "sub", scalar.And: "and", scalar.Or: "or",
	scalar.Xor: "xor", scalar.ShiftLeft: "shl",
	scalar.JumpIfEqual: "jeq", scalar.JumpIfUnequal: "jne", scalar.JumpIfLess: "jlt", scalar.JumpIfAtMost: "jle",
}

func (e *emitter) operations(l *listing, step scalar.Step) {
	var table *scalar.Table
	if step.Lookup != nil {
		table = &e.Tables[step.Lookup.Table]
	}
	if bits := gatheredBits(step.Ops); bits != nil {
		// An operand can be one bit, so each sign takes one move.
		word := e.operand(step.Ops[len(step.Ops)-1].Dst, nil)
		for i, bit := range bits {
			l.statement("mov", asm.Bits(word, i, 1), e.operand(bit, nil))
		}
		return
	}
	for _, op := range step.Ops {
		if text := e.operation(op, table); op.Comment == "" {
			l.line("%s", text)
		} else {
			l.line("%-55s ; %s", text, op.Comment)
		}
	}
}

func (e *emitter) operation(op scalar.Op, table *scalar.Table) string {
	dst := e.operand(op.Dst, table)
	a := e.operand(op.A, table)
	b := e.operand(op.B, table)
	label := fmt.Sprintf("model_%d", op.Label)
	switch {
	case op.Code == scalar.Label:
		return label + ":"
	case op.Code == scalar.Jump:
		return asm.Statement("jmp", label)
	case op.Code == scalar.Move && op.A.Space == scalar.Stored:
		return asm.Statement("cread", dst, e.counters(op.A.Index), "slot")
	case op.Code == scalar.Move:
		return asm.Statement("mov", dst, a)
	case op.Label != 0:
		return asm.Statement(mnemonics[op.Code], a, b, label)
	}
	return asm.Statement(mnemonics[op.Code], dst, a, b)
}

// gatheredBits recognises a step that only shifts single bits into a register
// and stores that. It returns the bits, the lowest first.
func gatheredBits(ops []scalar.Op) []scalar.Operand {
	last := len(ops) - 1
	if last < 1 || last%2 == 0 || ops[0].Code != scalar.Move || ops[0].A.Bits != 1 ||
		ops[last].Code != scalar.Move || ops[last].A != ops[0].Dst {
		return nil
	}
	r, bits := ops[0].Dst, []scalar.Operand{ops[0].A}
	for pair := range slices.Chunk(ops[1:last], 2) {
		bit := pair[1].B
		if bit.Bits != 1 || pair[0] != (scalar.Op{Code: scalar.ShiftLeft, Dst: r, A: r, B: scalar.Operand{Value: 1}}) ||
			pair[1] != (scalar.Op{Code: scalar.Or, Dst: r, A: r, B: bit}) {
			return nil
		}
		bits = append(bits, bit)
	}
	slices.Reverse(bits)
	return bits
}
