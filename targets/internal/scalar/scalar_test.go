package scalar

import (
	"math/bits"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/traffic"
)

// interpreter runs code, and fails on anything that Code promises not to do.
type interpreter struct {
	t        *rapid.T
	code     *Code
	contents ir.Contents
	spaces   [Row + 1]map[int]uint64
}

func (m *interpreter) get(o Operand) uint64 {
	if o.Space == Constant {
		return o.Value
	}
	word, written := m.spaces[o.Space][o.Index]
	if !written {
		m.t.Fatalf("%+v is read before it is written", o)
	}
	return o.of(word)
}

func (m *interpreter) row(l *Lookup) []uint64 {
	table := m.code.Tables[l.Table]
	rows, index := m.contents[table.Name], 0
	if table.Kind == ir.Ranges {
		return []uint64{uint64(slices.IndexFunc(rows, func(r ir.Row) bool { return m.get(l.Keys[0]) <= uint64(r[1]) }))}
	}
	if table.Kind == ir.Nodes {
		return []uint64{m.walk(l)}
	}
	for i, key := range l.Keys {
		index = index*table.Keys[i] + int(m.get(key))
	}
	return table.encode(rows[index])
}

func (m *interpreter) walk(l *Lookup) (branch uint64) {
	table := m.code.Tables[l.Table]
	for level := 0; level < l.Depth && branch < uint64(table.Rows()); level++ {
		node, lane := m.contents[table.Name][branch], l.Keys[0]
		lane.Index += int(node[ir.NodeLane])
		if branch = uint64(node[ir.NodeAbove]); m.get(lane) <= uint64(node[ir.NodeThreshold]) {
			branch = uint64(node[ir.NodeBelow])
		}
	}
	return branch
}

func (m *interpreter) step(step Step) {
	m.spaces[Register], m.spaces[Row] = map[int]uint64{}, map[int]uint64{}
	if step.Lookup != nil {
		for i, word := range m.row(step.Lookup) {
			m.spaces[Row][i] = word
		}
	}
	skipTo := 0
	for _, op := range step.Ops {
		if skipTo == 0 && m.execute(op) {
			skipTo = op.Label
		} else if op.Code == Label && op.Label == skipTo {
			skipTo = 0
		}
	}
	if skipTo != 0 {
		m.t.Fatalf("label %d is not later in its step", skipTo)
	}
}

func (m *interpreter) execute(op Op) (jumps bool) {
	a, b := m.get(op.A), m.get(op.B)
	var carry uint64
	switch op.Code {
	case Move:
	case Add:
		a, carry = bits.Add64(a, b, 0)
	case Sub:
		a, carry = bits.Sub64(a, b, 0)
	case And:
		a &= b
	case Xor:
		a ^= b
	case Or:
		a |= b
	case ShiftLeft:
		a <<= b
	default:
		return op.Code == Jump || op.Code == JumpIfEqual && a == b || op.Code == JumpIfUnequal && a != b ||
			op.Code == JumpIfLess && a < b || op.Code == JumpIfAtMost && a <= b
	}
	if carry != 0 || op.Dst == op.B || op.Dst.Space == Scratch && bits.Len64(a) > m.code.Scratch[op.Dst.Index].Bits {
		m.t.Fatalf("%+v overflows, or writes its second operand", op)
	}
	m.spaces[op.Dst.Space][op.Dst.Index] = a
	return false
}

func (m *interpreter) packet(first bool, o *traffic.Observation) {
	m.spaces[Stored], m.spaces[Scratch], m.spaces[Input] = m.spaces[Scratch], map[int]uint64{}, map[int]uint64{}
	for i, field := range m.code.Inputs {
		m.spaces[Input][i] = uint64(o.Get(field))
	}
	for _, step := range m.code.Steps {
		covered := traffic.Feature{Payloads: step.Payloads}.Covers(o)
		if covered && (step.When == Always || first == (step.When == FirstPacket)) {
			m.step(step)
		}
	}
}

func TestMain(m *testing.M) { modeltest.Main(m) }

func TestCodeEqualsTheReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		compiled := modeltest.DrawAny(t)
		code, err := Expand(compiled.Program)
		if err != nil {
			t.Fatal(err)
		}
		m := &interpreter{t: t, code: code, contents: compiled.Contents}
		reference := ref.NewMachine(compiled.Program, compiled.Contents)
		want := make([]uint32, compiled.Program.StateLanes())
		var progress traffic.Progress
		for i := range compiled.Program.Window {
			length := rapid.Uint16Range(40, 1700).Draw(t, "length")
			captured := rapid.Uint16Range(0, traffic.HeadSize).Draw(t, "captured")
			head := traffic.Head{Length: uint8(min(length-40, captured))}
			copy(head.Bytes[:], rapid.SliceOfN(rapid.Byte(), traffic.HeadSize, traffic.HeadSize).Draw(t, "head"))
			o := progress.Observe(&traffic.Packet{
				Key: traffic.Key{LowPort: rapid.Uint16().Draw(t, "port"), HighPort: 50000}, Head: head,
				Length: length, Payload: length - 40, FromHigh: rapid.Bool().Draw(t, "from high"),
				Flags: rapid.Uint8().Draw(t, "flags"), TTL: rapid.Uint8().Draw(t, "ttl"),
			})
			m.packet(i == 0, &o)
			verdict, sure := reference.Step(want, i == 0, &o)
			if got := m.get(code.Verdict); got&^ir.Sure != uint64(verdict) || got&ir.Sure != 0 != sure {
				t.Fatalf("packet %d: verdict %#x, want %d and sure %t", i, got, verdict, sure)
			}
			for lane, at := range code.Accumulators {
				if m.get(at) != uint64(want[lane]) {
					t.Fatalf("packet %d: accumulator %d is %d, want %d", i, lane, m.get(at), want[lane])
				}
			}
		}
	})
}

// encode returns the words of a row of any table but one of ir.Ranges.
func (t Table) encode(row ir.Row) []uint64 {
	words := make([]uint64, t.Words)
	put := func(at Operand, value int64) { words[at.Index] |= uint64(value) << at.Shift }
	for lane, cell := range t.Cells {
		if row[lane] >= 0 {
			put(cell.Plus, row[lane])
			continue
		}
		put(cell.Minus, -row[lane])
		if cell.Sign.Space == Row {
			put(cell.Sign, 1)
		}
	}
	return words
}

// of returns the bits that the operand selects from its word.
func (o Operand) of(word uint64) uint64 {
	if o.Bits == 0 {
		return word
	}
	return word >> o.Shift & (1<<o.Bits - 1)
}
