package syntax

import (
	"slices"
	"strings"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
)

// screen refuses tokens that no program may hold, and brackets nested so deep
// that looking ahead through them would be slow.
func screen(tokens []token) {
	depth := 0
	for i, t := range tokens {
		switch t.text {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth = max(depth-1, 0)
		}
		switch {
		case depth > maxNesting:
			t.pos.Refuse("brackets nested more than %d deep", maxNesting)
		case t.kind == grammar.P4LexerUNCLOSED && strings.HasPrefix(t.text, "/*"):
			t.pos.Fail("this comment does not end")
		case t.kind == grammar.P4LexerUNCLOSED:
			t.pos.Refuse("a string that does not end on its line")
		case len(t.text) > maxTokenLength || t.kind == grammar.P4LexerIDENTIFIER && len(t.text) > maxNameLength:
			t.pos.Refuse("a name over %d characters long, or a literal over %d", maxNameLength, maxTokenLength)
		case t.text == "pragma" && at(tokens, i-1) == "@":
			t.pos.Refuse("@pragma")
		}
	}
}

// classify marks the two kinds of token whose meaning depends on whether a
// name is that of a type. Scopes are ignored: if a variable hides a type and is
// mistaken for it, looking the name up later fails.
func classify(tokens []token) {
	types := map[string]bool{"bit": true, "bool": true, "error": true, "int": true, "tuple": true, "varbit": true, "_": true}
	inAlias := false
	for i := range tokens {
		t := &tokens[i]
		before, after := at(tokens, i-1), at(tokens, i+1)
		switch {
		case t.text == "typedef" || t.text == "type" && slices.Contains([]string{"", ";", "}", ")"}, before) && types[after]:
			inAlias = true
		case t.text == ";" && inAlias:
			types[before], inAlias = true, false
		case t.text == "<" && i > 0 && tokens[i-1].kind == grammar.P4LexerIDENTIFIER:
			if types[after] && at(tokens, i+2) != "." {
				t.kind = grammar.P4ParserTYPE_LT
			}
		case t.kind != grammar.P4LexerIDENTIFIER:
		case before == "header" || before == "struct" || before == "enum" && after == "{" || endsEnumHead(tokens, i):
			types[t.text] = true
		case before == "(" && after == ")" && types[t.text] && startsCast(tokens, i-1):
			t.kind = grammar.P4ParserCAST_NAME
		}
	}
}

// endsEnumHead reports whether token i is the E of "enum bit<8> E {" or "enum T E {".
func endsEnumHead(tokens []token, i int) bool {
	return at(tokens, i+1) == "{" && (at(tokens, i-1) == ">" || at(tokens, i-2) == "enum")
}

// startsCast reports whether the three tokens "(T)" from i on can be a cast,
// rather than a list of one argument.
func startsCast(tokens []token, i int) bool {
	if i > 0 && tokens[i-1].isWord() && tokens[i-1].text != "return" {
		return false
	}
	return !slices.Contains([]string{";", ",", ")", "."}, at(tokens, i+3))
}
