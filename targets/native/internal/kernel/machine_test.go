package kernel

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// sketch builds programs that the IR allows and the compiler does not emit.
type sketch struct {
	ir.Program
	contents ir.Contents
	random   *rand.Rand
}

func (s *sketch) value(name string, storage ir.Storage, lanes, width int) ir.Operand {
	s.Values = append(s.Values, ir.Value{Name: name, Storage: storage, Lanes: lanes, Width: width})
	return ir.Operand{Value: name}
}

func (s *sketch) input(f traffic.Field) ir.Operand { return s.value(string(f), ir.Input, 1, f.Width()) }

func (s *sketch) then(stages ...ir.Stage) { s.Stages = append(s.Stages, stages...) }

// lookup adds a table of random rows, keyed by values that span their widths
// unless counts say otherwise.
func (s *sketch) lookup(kind ir.TableKind, lanes, width int, keys []ir.Operand, counts ...int) ir.Lookup {
	t := ir.Table{Name: "t" + strings.Repeat("x", len(s.Tables)), Kind: kind, Lanes: lanes, Width: width, Keys: counts}
	for _, key := range keys[len(counts):] {
		t.Keys = append(t.Keys, 1<<s.Value(key.Value).Width)
	}
	for range t.Rows() {
		row := make(ir.Row, lanes)
		for i := range row {
			if row[i] = s.random.Int64N(t.Largest() + 1); kind == ir.Weights && s.random.IntN(2) == 0 {
				row[i] = -row[i]
			}
		}
		s.contents[t.Name] = append(s.contents[t.Name], row)
	}
	s.Tables = append(s.Tables, t)
	return ir.Lookup{Table: t.Name, Keys: keys}
}

func (s *sketch) weights(into string, width int, keys ...ir.Operand) ir.Lookup {
	return s.lookup(ir.Weights, s.Value(into).Lanes, width, keys)
}

func (s *sketch) state(name string, lanes, width, weightWidth int, startKeys ...ir.Operand) {
	s.value(name, ir.Packed, lanes, width)
	s.then(ir.Start{Row: s.weights(name, weightWidth, startKeys...), Into: name})
}

func (s *sketch) add(into string, width int, keys ...ir.Operand) {
	s.then(ir.Accumulate{Row: s.weights(into, width, keys...), Into: into})
}

func (s *sketch) signs(name, of string, first, count int) ir.Operand {
	s.then(ir.Signs{First: ir.Operand{Value: of, Lane: first}, Out: name})
	return s.value(name, ir.Temporary, 1, count)
}

// halves bins a value at a split.
func (s *sketch) halves(name string, in ir.Operand, split int64) ir.Operand {
	t := ir.Table{Name: name + "_bins", Kind: ir.Ranges, Keys: []int{2}, Lanes: 2, Width: s.Value(in.Value).Width}
	s.Tables, s.contents[t.Name] = append(s.Tables, t), []ir.Row{{0, split - 1}, {split, t.Largest()}}
	s.then(ir.Bin{In: in, Table: t.Name, Out: name})
	return s.value(name, ir.Temporary, 1, 1)
}

func (s *sketch) verdict(keys []ir.Operand, counts ...int) {
	s.then(ir.Verdict{Row: s.lookup(ir.Classes, 1, ir.VerdictWidth, keys, counts...)})
}

func (s *sketch) decide(lanes, width, weightWidth int) {
	direction := s.input(traffic.Direction)
	s.state("a", lanes, width, weightWidth)
	s.add("a", weightWidth, s.halves("large", s.input(traffic.Size), 700))
	margin := s.lookup(ir.Constants, 1, width, []ir.Operand{direction})
	s.contents[margin.Table] = []ir.Row{{0}, {1 << (weightWidth - 1)}}
	s.then(ir.Decide{Scores: "a", Margin: margin, Out: "winner"})
	s.verdict([]ir.Operand{s.value("winner", ir.Temporary, 1, ir.IndexWidth(lanes+1))}, lanes+1)
}

var unusualPrograms = map[string]func(s *sketch){
	"no state": func(s *sketch) { s.verdict([]ir.Operand{s.input(traffic.Payload), s.input(traffic.Direction)}) },
	"no keys":  func(s *sketch) { s.verdict(nil) },
	"a keyed start, and state that is never read": func(s *sketch) {
		direction := s.input(traffic.Direction)
		s.state("a", 5, 12, 6, direction)
		s.state("b", 20, 12, 6)
		s.add("b", 6, direction)
		s.verdict([]ir.Operand{s.signs("signs", "a", 0, 5)})
	},
	"feedback": func(s *sketch) {
		s.state("a", 6, 14, 8)
		s.add("a", 8, s.input(traffic.Direction))
		s.add("a", 8, s.signs("before", "a", 0, 6))
		s.verdict([]ir.Operand{s.signs("after", "a", 0, 6)})
	},
	"signs across blocks, and of a field": func(s *sketch) {
		s.state("a", 30, 14, 8)
		s.add("a", 8, s.signs("giant", s.input(traffic.Size).Value, 0, 1))
		s.verdict([]ir.Operand{s.signs("across", "a", 7, 10), s.signs("within", "a", 16, 3)})
	},
	"a lane as a key, and binned at full width": func(s *sketch) {
		direction := s.input(traffic.Direction)
		s.state("narrow", 3, 7, 2)
		s.state("wide", 9, 32, 27)
		s.add("narrow", 2, direction)
		s.add("wide", 27, direction)
		s.verdict([]ir.Operand{
			{Value: "narrow", Lane: 2}, s.halves("half", ir.Operand{Value: "wide", Lane: 8}, 1<<31+5),
		})
	},
	"tied scores":            func(s *sketch) { s.decide(11, 6, 1) },
	"scores at full width":   func(s *sketch) { s.decide(64, 32, 27) },
	"more lanes than vector": func(s *sketch) { s.decide(100, 14, 8) },
}

func TestUnusualProgramsEqualTheInterpreter(t *testing.T) {
	for name, build := range unusualPrograms {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(5) {
				s := &sketch{
					Program: ir.Program{Window: 12}, contents: ir.Contents{}, random: rand.New(rand.NewPCG(seed, 1)),
				}
				build(s)
				compare(t, &s.Program, s.contents, Portable, s.random)
				compare(t, &s.Program, s.contents, Best(), s.random)
			}
		})
	}
}

// Random models seldom have the shape that is fused.
func TestDirectEqualsTheInterpreter(t *testing.T) {
	for seed := range uint64(8) {
		m := modeltest.Rich(seed, 1+int(seed), 3)
		m.Features, m.Layers[0].Weights = m.Features[2:], m.Layers[0].Weights[:m.Features[2].Cells()]
		for _, m := range []*model.Model{m, modeltest.Paper(seed)} {
			c, err := compiler.Compile(m, compiler.Options{})
			if err != nil {
				t.Fatal(err)
			}
			machine := compare(t, c.Program, c.Contents, Best(), rand.New(rand.NewPCG(seed, 2)))
			if Best().direct != nil && len(machine.steps) != 1 {
				t.Errorf("%d steps, want one", len(machine.steps))
			}
		}
	}
}

// compare runs a few flows, so that each is in a batch many times. It traces
// every other batch.
func compare(t *testing.T, program *ir.Program, contents ir.Contents, set *Set, random *rand.Rand) *Machine {
	t.Helper()
	const flows = 7
	m, err := New(program, contents, set, flows)
	if err != nil {
		t.Fatal(err)
	}
	interpreter := ref.NewMachine(program, contents)
	var seen [flows]int
	var state [flows][]uint32
	for batch := range 40 {
		var verdicts []uint32
		var accumulators [][]uint32
		for i := range 1 + random.IntN(m.Capacity) {
			flow := random.IntN(flows)
			size, first := uint16(random.Uint32())>>random.IntN(8), seen[flow]%program.Window == 0
			o := traffic.Observation{Size: size, Payload: size / 2, Direction: uint16(random.IntN(2))}
			seen[flow]++
			state[flow] = append(make([]uint32, 0, program.StateLanes()), state[flow]...)[:program.StateLanes()]
			verdict, sure := interpreter.Step(state[flow], first, &o)
			if verdicts, accumulators = append(verdicts, uint32(verdict)), append(accumulators, state[flow]); sure {
				verdicts[i] |= ir.Sure
			}
			m.Set(i, Flow(uint32(flow), first), &o)
		}
		if batch%2 == 0 {
			m.Run(len(verdicts))
		} else if got := m.Trace(len(verdicts)); !slices.EqualFunc(got, accumulators, slices.Equal) {
			t.Fatalf("%s, batch %d: accumulators %v, want %v", set.Name, batch, got, accumulators)
		}
		if got := m.Verdicts[:len(verdicts)]; !slices.Equal(got, verdicts) {
			t.Fatalf("%s, batch %d: verdicts %v, want %v", set.Name, batch, got, verdicts)
		}
	}
	return m
}

func TestNewRefuses(t *testing.T) {
	c, err := compiler.Compile(modeltest.Paper(1), compiler.Options{})
	if err != nil {
		t.Fatal(err)
	}
	refused := func(want string, program *ir.Program, contents ir.Contents, flows int) {
		if _, err := New(program, contents, Best(), flows); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused("no stages", &ir.Program{Window: 1}, nil, 1)
	refused("rows for 0 tables", c.Program, nil, 1)
	refused("over the limit of 2 GiB", c.Program, c.Contents, 1<<27)
}
