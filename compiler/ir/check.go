package ir

import (
	"fmt"
	"math"
	"regexp"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// Limits of a program, far above what the largest model needs.
const (
	maxLanes = 1 << 10
	maxRows  = 1 << 20
	maxParts = 1 << 13 // values, tables or stages
)

// Names become identifiers in emitted code, so no user's text may be one.
var namePattern = regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`)

// Check reports the first way in which the program is ill-formed. In a program
// that passes, no key leaves its table and no lane overflows, whatever the
// packets, and whatever contents pass CheckContents.
func (p *Program) Check() error {
	if max(len(p.Values), len(p.Tables), len(p.Stages)) > maxParts {
		return fmt.Errorf("more than %d values, tables or stages", maxParts)
	}
	c := &checker{program: p, bounds: map[string]int64{}, read: map[string]bool{}}
	c.require(p.Window >= 1 && p.Window <= model.MaxWindow, "a window of %d packets", p.Window)
	c.declarations()
	for i, stage := range p.Stages {
		if c.err != nil {
			return c.err
		}
		_, isVerdict := stage.(Verdict)
		c.require(isVerdict == (i == len(p.Stages)-1), "the last stage, and no other, must be a verdict")
		if stage.check(c); c.err != nil {
			return fmt.Errorf("stage %d (%s): %w", i+1, stage.Kind(), c.err)
		}
	}
	c.require(len(p.Stages) > 0, "no stages")
	reach := p.Reach()
	for _, v := range p.Values {
		c.require(c.bounds[v.Name] > 0, "%s is never set", v.Name)
		c.require(v.Width >= WidthFor(reach[v.Name]), "%s has %d bits, and its sums need %d",
			v.Name, v.Width, WidthFor(reach[v.Name]))
	}
	for _, t := range p.Tables {
		c.require(c.read[t.Name], "table %s is never read", t.Name)
	}
	return c.err
}

type checker struct {
	program *Program
	bounds  map[string]int64 // how many different numbers each value set so far can hold
	read    map[string]bool  // tables
	err     error
}

func (c *checker) require(ok bool, format string, args ...any) {
	if !ok && c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

func (c *checker) declarations() {
	declared := map[string]bool{}
	declare := func(name string, lanes, width int) {
		c.require(namePattern.MatchString(name) && !declared[name], "the name %q is invalid or taken", name)
		c.require(lanes >= 1 && lanes <= maxLanes && width >= 1 && width <= MaxWidth,
			"%s has %d lanes of %d bits", name, lanes, width)
		declared[name] = true
	}
	for _, v := range c.program.Values {
		declare(v.Name, v.Lanes, v.Width)
		c.require(v.Storage == Input || v.Storage == Temporary || v.PerFlow(),
			"%s has the storage %q", v.Name, v.Storage)
		if v.Storage == Input && c.err == nil {
			c.require(v.Lanes == 1 && v.Width == v.Field().Width(), "%s is no packet field of %d bits", v.Name, v.Width)
			c.bounds[v.Name] = int64(v.Field().Values())
		}
	}
	for _, t := range c.program.Tables {
		declare(t.Name, t.Lanes, t.Width)
		rows := 1
		for _, values := range t.Keys {
			c.require(values >= 1 && values <= maxRows/rows,
				"table %s has an empty key, or more than %d rows", t.Name, maxRows)
			if c.err != nil {
				return
			}
			rows *= values
		}
	}
}

// value returns a value that an earlier stage has set.
func (c *checker) value(name string) Value {
	c.require(c.bounds[name] > 0, "%q is read before it is set", name)
	return c.program.Value(name)
}

func (c *checker) operand(o Operand) Value {
	v := c.value(o.Value)
	c.require(o.Lane >= 0 && o.Lane < v.Lanes, "%s has no lane %d", o.Value, o.Lane)
	return v
}

// set marks a value as set, to any number that its width allows.
func (c *checker) set(name string, perFlow bool) Value {
	v := c.program.Value(name)
	c.require(v.Name != "" && c.bounds[name] == 0, "%q is not declared, or is set twice", name)
	c.require(v.PerFlow() == perFlow, "%s has the wrong storage", name)
	c.bounds[name] = 1 << v.Width
	return v
}

// setIndex marks a value as set to a number below count.
func (c *checker) setIndex(name string, count int) {
	v := c.set(name, false)
	c.require(v.Lanes == 1 && v.Width == IndexWidth(count), "%s must be one lane of %d bits", name, IndexWidth(count))
	c.bounds[name] = int64(count)
}

// table allows each table one reader, since P4 applies a table once.
func (c *checker) table(name string, kind TableKind, lanes int) Table {
	t := c.program.Table(name)
	c.require(t.Kind == kind && t.Lanes == lanes, "%q is no table of %s with %d lanes", name, kind, lanes)
	c.require(!c.read[name], "table %s is read twice", name)
	c.read[name] = true
	return t
}

func (c *checker) lookup(l Lookup, kind TableKind, lanes int) Table {
	t := c.table(l.Table, kind, lanes)
	c.require(len(l.Keys) == len(t.Keys), "table %s takes %d keys", l.Table, len(t.Keys))
	for i, key := range l.Keys[:min(len(l.Keys), len(t.Keys))] {
		c.operand(key)
		c.require(c.bounds[key.Value] == int64(t.Keys[i]), "%s does not span key %d of table %s",
			key.Value, i+1, l.Table)
	}
	return t
}

func (c *checker) scores(name string) Value {
	v := c.value(name)
	c.require(v.Lanes >= 2, "%s has fewer than two lanes", name)
	return v
}

func (s Start) check(c *checker) { c.lookup(s.Row, Weights, c.set(s.Into, true).Lanes) }

func (s Bin) check(c *checker) {
	in, t := c.operand(s.In), c.table(s.Table, Ranges, 2)
	c.require(len(t.Keys) == 1 && t.Width == in.Width, "table %s must have one key and %d bits", s.Table, in.Width)
	c.setIndex(s.Out, t.Rows())
}

func (s Accumulate) check(c *checker) {
	into := c.value(s.Into)
	c.require(into.PerFlow(), "%s is not kept per flow", s.Into)
	c.lookup(s.Row, Weights, into.Lanes)
	c.require(s.Payloads >= 0 && s.Payloads <= math.MaxUint16, "%d payloads", s.Payloads)
	if s.Payloads > 0 {
		c.require(c.value(string(traffic.Position)).Storage == Input, "%s is no input", traffic.Position)
	}
}

func (s Signs) check(c *checker) {
	in, out := c.operand(s.First), c.set(s.Out, false)
	c.require(out.Lanes == 1 && s.First.Lane+out.Width <= in.Lanes, "%s has too few lanes for %s", in.Name, out.Name)
}

func (s SumRows) check(c *checker) {
	c.require(len(s.Rows) > 0, "no rows")
	for _, row := range s.Rows {
		c.lookup(row, Weights, c.program.Value(s.Out).Lanes)
	}
	c.set(s.Out, false)
}

func (s Decide) check(c *checker) {
	scores := c.scores(s.Scores)
	margins := min(c.program.Table(s.Margin.Table).Lanes, 2)
	c.require(c.lookup(s.Margin, Constants, margins).Width == scores.Width, "the margin must be as wide as the scores")
	c.setIndex(s.Out, margins*scores.Lanes+1)
}

func (s SignedSum) check(c *checker) {
	in, out := c.value(s.In), c.set(s.Out, false)
	c.require(len(s.Weights) == in.Lanes, "%d rows for %d lanes", len(s.Weights), in.Lanes)
	for _, row := range append([]Row{s.Bias}, s.Weights...) {
		c.require(checkRow(Table{Kind: Weights, Lanes: out.Lanes, Width: out.Width}, row) == nil,
			"a row does not fit %s", s.Out)
	}
}

func (s Pairwise) check(c *checker) {
	scores := c.scores(s.Scores)
	c.require(int64(s.Margin) < 1<<scores.Width, "the margin is wider than the scores")
	c.setIndex(s.Out, scores.Lanes+1)
}

func (s Verdict) check(c *checker) {
	width := c.lookup(s.Row, Classes, 1).Width
	c.require(width == VerdictWidth || width == VerdictWidth+1, "a verdict has %d bits, or one more", VerdictWidth)
}

// A cell of a Classes table is a verdict. For a model with a settling margin it has one more bit.
const (
	VerdictWidth = 8
	Sure         = 1 << VerdictWidth // the class leads by that margin
)
