package bundle

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/frame"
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
	fmt.Fprintf(&s, "%s target=%s frame=%d", b.signatureHead(), b.Target, b.frameVersion)
	if b.Kind == Rwnd {
		return Signature(s.String() + " kind=rwnd")
	}
	fmt.Fprintf(&s, " shape=%s lowering=%s slots=%d idle=%s window=%d accumulators=%d",
		b.shapeHash().Short(), b.Options.Lowering,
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
	fmt.Fprintf(&s, " early=%t", b.Program.Settling().ByMargin)
	if headroom := b.Options.Headroom; headroom.Trees > 0 {
		fmt.Fprintf(&s, " trees=%d leaves=%d", headroom.Trees, headroom.Leaves)
	}
	fmt.Fprintf(&s, " bits=%d tables=%d rows=%d", weightBits, len(b.Program.Tables), rows)
	return Signature(s.String())
}

func (b *Bundle) signatureHead() string {
	return SignaturePrefix + "program=" + b.programHash.String()[:32]
}

// Kind returns what the program runs.
func (s Signature) Kind() Kind {
	if s.Get("kind") == "rwnd" {
		return Rwnd
	}
	return Classifier
}

// Drives reports whether the program is today's firmware of a kind. Of any
// other, a controller knows only the banks' headers and which is live.
func (s Signature) Drives(kind Kind) bool {
	return s.Kind() == kind && s.Get("frame") == strconv.Itoa(frame.Version)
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
	if s.Kind() != needed.Kind() {
		return []string{fmt.Sprintf("it is the firmware of %s, and the bundle holds %s", s.Kind(), needed.Kind())}
	} else if !s.Drives(s.Kind()) {
		return []string{"the firmware is that of another release of wiresum"}
	}
	var differences []string
	for pair := range strings.FieldsSeq(string(needed)) {
		name, value, _ := strings.Cut(pair, "=")
		if running := s.Get(name); name != "program" && name != "shape" && running != "" && running != value {
			differences = append(differences, fmt.Sprintf("%s would change from %s to %s", name, running, value))
		}
	}
	switch {
	case len(differences) > 0:
		return differences
	case s.Get("shape") == needed.Get("shape"):
		return []string{"the firmware's code differs, as after an edit or with another release or P4 compiler"}
	case needed.Get("lowering") == "paper":
		return []string{"the paper lowering has weights in its code"}
	}
	return []string{"the inputs, the layers or the depth differ"}
}

// Number returns the value of one pair, or 0.
func (s Signature) Number(name string) int {
	n, _ := strconv.Atoi(s.Get(name))
	return n
}
