package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

type annotations []grammar.IAnnotationContext

func (notes annotations) find(name string) grammar.IAnnotationContext {
	for _, note := range notes {
		if textOf(note.Name()) == name {
			return note
		}
	}
	return nil
}

func (notes annotations) has(name string) bool { return notes.find(name) != nil }

// text returns the string that is the named annotation's argument, or else fallback.
func (notes annotations) text(name, fallback string) string {
	note := notes.find(name)
	if note == nil {
		return fallback
	}
	body := note.AllBalanced()
	if len(body) != 1 || body[0].GetStart().GetTokenType() != grammar.P4LexerSTRING {
		syntax.Pos(note).Refuse("@%s with anything but one string", name)
	}
	quoted := body[0].GetText()
	if name == "name" && strings.Trim(quoted, `".`) == "" {
		syntax.Pos(note).Fail("@name is empty")
	}
	return quoted[1 : len(quoted)-1]
}

// number returns the named annotation's argument, or else fallback.
func (notes annotations) number(name string, fallback int) int {
	note := notes.find(name)
	if note == nil {
		return fallback
	}
	body := note.AllBalanced()
	if len(body) != 1 || body[0].GetStart().GetTokenType() != grammar.P4LexerINTEGER {
		syntax.Pos(note).Refuse("@%s with anything but one literal", name)
	}
	_, n, _ := parseInteger(syntax.Pos(body[0]), body[0].GetText())
	if n.BitLen() > 31 {
		syntax.Pos(note).Fail("@%s is too large", name)
	}
	return int(n.Int64())
}

// interpreted lists the annotations that have a place of their own in a P4Info.
var interpreted = []string{"name", "id", "hidden", "brief", "description"}

// object describes something to the control plane.
func (l *lowerer) object(notes annotations, name string) ir.Object {
	o := ir.Object{
		Name:        notes.text("name", name),
		ID:          uint32(notes.number("id", 0)),
		Hidden:      notes.has("hidden"),
		Brief:       notes.text("brief", ""),
		Description: notes.text("description", ""),
		Pos:         l.pos,
	}
	size := len(o.Name) + len(o.Brief) + len(o.Description)
	for _, note := range notes {
		if note.GetStructured() != nil {
			syntax.Pos(note).Refuse("a structured annotation on something that the control plane sees")
		}
		if !slices.Contains(interpreted, textOf(note.Name())) {
			o.Annotations = append(o.Annotations, spell(note))
			size += 8 * len(o.Annotations[len(o.Annotations)-1])
		}
	}
	l.spend(size / 8)
	return o
}

// spell writes an annotation as p4c does in a P4Info.
func spell(note grammar.IAnnotationContext) string {
	var words []string
	for _, part := range note.AllBalanced() {
		words = append(words, syntax.Words(part)...)
	}
	if len(words) == 0 {
		return "@" + textOf(note.Name())
	}
	return fmt.Sprintf("@%s(%s)", textOf(note.Name()), strings.Join(words, " "))
}

// qualified is object, with the name prefixed by the path of control instances
// that leads to it. A leading dot in @name turns that off.
func (l *lowerer) qualified(notes annotations, name string) ir.Object {
	o := l.object(notes, name)
	if absolute, ok := strings.CutPrefix(o.Name, "."); ok {
		o.Name = absolute
	} else if l.scope.path != "" {
		o.Name = l.scope.path + "." + o.Name
	}
	l.spend(len(o.Name) / 8)
	return o
}

type publicName struct{ kind, name string }

// publish claims a name in the control plane for a definition, and reports
// whether that definition had claimed it before.
func (l *lowerer) publish(kind string, o ir.Object, definition entity) (again bool) {
	owner, again := l.published[publicName{kind, o.Name}]
	if again && owner != definition {
		o.Pos.Refuse("two %ss with the control-plane name %s", kind, o.Name)
	}
	l.published[publicName{kind, o.Name}] = definition
	return again
}
