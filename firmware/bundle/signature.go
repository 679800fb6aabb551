package bundle

import (
	"fmt"
	"strings"

	"github.com/wiresum/wiresum/compiler/ir"
)

// Signature describes a program in one line, which the firmware carries so
// that a device can say what it runs. It is "wiresum", then name=value pairs.
// The pair "program" decides whether a bundle fits; the rest explain why not.
type Signature string

// SignaturePrefix begins every signature.
const SignaturePrefix = "wiresum "

// Signature returns the signature of the bundle's program.
func (b *Bundle) Signature() Signature {
	var s strings.Builder
	fmt.Fprintf(&s, "%sprogram=%s target=%s lowering=%s slots=%d idle=%s window=%d accumulators=%d",
		SignaturePrefix, b.ProgramHash().String()[:32], b.Target, b.Options.Lowering,
		b.Frame.Slots, strings.ReplaceAll(b.Frame.Idle().String(), "µ", "u"), b.Program.Window, b.Program.StateLanes())
	var rows, weightBits int
	for _, t := range b.Program.Tables {
		rows += t.Rows()
		if t.Kind == ir.Weights && weightBits == 0 {
			weightBits = t.Width + 1
		}
	}
	for _, stage := range b.Program.Stages {
		if decide, ok := stage.(ir.Decide); ok {
			fmt.Fprintf(&s, " classes=%d", b.Program.Value(decide.Scores).Lanes)
		}
	}
	if room := b.Options.Room; room.Trees > 0 {
		fmt.Fprintf(&s, " trees=%d leaves=%d", room.Trees, room.Leaves)
	}
	fmt.Fprintf(&s, " bits=%d tables=%d rows=%d", weightBits, len(b.Program.Tables), rows)
	return Signature(s.String())
}

// Get returns the value of one pair, or "".
func (s Signature) Get(name string) string {
	for pair := range strings.FieldsSeq(string(s)) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Differences says how the program that a bundle needs differs from s, which
// a device runs. It returns nothing if the bundle fits.
func (s Signature) Differences(needed Signature) []string {
	if s.Get("program") == needed.Get("program") {
		return nil
	}
	var differences []string
	for pair := range strings.FieldsSeq(string(needed)) {
		name, value, _ := strings.Cut(pair, "=")
		if running := s.Get(name); name != "program" && running != "" && running != value {
			differences = append(differences, fmt.Sprintf("%s would change from %s to %s", name, running, value))
		}
	}
	switch {
	case len(differences) > 0:
		return differences
	case needed.Get("lowering") == "paper":
		return []string{"the paper lowering has weights in its code"}
	}
	return []string{"the inputs, the layers or the depth differ"}
}
