package ir

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/wiresum/wiresum/traffic"
)

// String returns the program as text for people: its values, its tables' shapes,
// and a line for each stage. "8 x u12" is 8 lanes of 12 bits. Nothing parses it.
func (p *Program) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "window %d\nvalues\n", p.Window)
	for _, v := range p.Values {
		fmt.Fprintf(w, "  %s\t%s\t%d x u%d\n", v.Name, v.Storage, v.Lanes, v.Width)
	}
	fmt.Fprintln(w, "tables")
	for _, t := range p.Tables {
		sign := "u"
		if t.Kind == Weights {
			sign = "±"
		}
		fmt.Fprintf(w, "  %s\t%s\t%v\t%d x %s%d\n", t.Name, t.Kind, t.Keys, t.Lanes, sign, t.Width)
	}
	fmt.Fprintln(w, "stages")
	for i, stage := range p.Stages {
		fmt.Fprintf(w, "  %d\t%s\t%s\n", i+1, stage.Kind(), p.stageText(stage))
	}
	_ = w.Flush() // a Builder cannot fail
	return text.String()
}

func (p *Program) stageText(stage Stage) string {
	switch s := stage.(type) {
	case Start:
		return s.Into + " = " + p.rowText(s.Row) + " on the first packet"
	case Accumulate:
		if s.Payloads > 0 {
			return fmt.Sprintf("%s += %s on the first %d payloads", s.Into, p.rowText(s.Row), s.Payloads)
		}
		return s.Into + " += " + p.rowText(s.Row)
	case Bin:
		return fmt.Sprintf("%s = row of %s that holds %s", s.Out, s.Table, p.laneText(s.In))
	case Match:
		return fmt.Sprintf("%s = row of %s that holds %s", s.Out, s.Table, s.In)
	case Walk:
		return fmt.Sprintf("%s = leaf of %s for %s, depth %d", s.Out, s.Table, s.In, s.Depth)
	case Signs:
		end := s.First.Lane + p.Value(s.Out).Width
		return fmt.Sprintf("%s = top bits of %s[%d:%d]", s.Out, s.First.Value, s.First.Lane, end)
	case Digit:
		in := p.laneText(s.In)
		if s.Rectified {
			in = "max(0, " + in + ")"
		}
		return fmt.Sprintf("%s = bits %d:%d of %s", s.Out, s.Low, s.Low+p.Value(s.Out).Width, in)
	case SumRows:
		return s.Out + " = " + join(s.Rows, " + ", p.rowText)
	case SignedSum:
		return fmt.Sprintf("%s = bias ± %d rows by the top bits of %s", s.Out, len(s.Weights), s.In)
	case Decide:
		return fmt.Sprintf("%s = best of %s, margin %s", s.Out, s.Scores, p.rowText(s.Margin))
	case Pairwise:
		return fmt.Sprintf("%s = best of %s, margin %d", s.Out, s.Scores, s.Margin)
	case Track:
		return s.Into + " = " + join(s.Lanes, ", ", statisticText)
	case Verdict:
		return p.rowText(s.Row)
	}
	return fmt.Sprintf("%+v", stage)
}

// laneText leaves out the lane of a value that has only one.
func (p *Program) laneText(o Operand) string {
	if p.Value(o.Value).Lanes == 1 {
		return o.Value
	}
	return fmt.Sprintf("%s[%d]", o.Value, o.Lane)
}

func (p *Program) rowText(l Lookup) string {
	return l.Table + "[" + join(l.Keys, ", ", p.laneText) + "]"
}

func statisticText(s traffic.Statistic) string {
	text := fmt.Sprintf("%s(%s)", s.Op, s.Field)
	for _, c := range s.When {
		field := string(c.Field)
		if c.Mask != 0 {
			field += fmt.Sprintf("&%#x", c.Mask)
		}
		text += fmt.Sprintf(" if %s in %d..%d", field, c.Min, c.Max)
	}
	return text
}

func join[T any](items []T, separator string, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, separator)
}
