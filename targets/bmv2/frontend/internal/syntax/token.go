package syntax

import (
	"slices"
	"strings"

	"github.com/antlr4-go/antlr/v4"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
)

// token is a lexer's token that has been through the preprocessor.
type token struct {
	antlr.Token
	kind  int
	index int
	text  string
	pos   diag.Pos // of the macro's use, if the token came from one
}

func (t *token) GetTokenType() int   { return t.kind }
func (t *token) GetText() string     { return t.text }
func (t *token) GetTokenIndex() int  { return t.index }
func (t *token) SetTokenIndex(i int) { t.index = i }

// isWord reports whether t is an identifier or a keyword, which are all the
// same to the preprocessor.
func (t *token) isWord() bool {
	c := t.text[0]
	return c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// Pos returns where a node of the parse tree begins.
func Pos(node antlr.ParserRuleContext) diag.Pos { return TokenPos(node.GetStart()) }

// TokenPos returns where a token of the parse tree begins.
func TokenPos(t antlr.Token) diag.Pos { return t.(*token).pos }

// Words returns the text of each token of a node.
func Words(node antlr.Tree) (words []string) {
	for pending := []antlr.Tree{node}; len(pending) > 0; {
		node, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if leaf, ok := node.(antlr.TerminalNode); ok {
			words = append(words, leaf.GetText())
		}
		for _, child := range slices.Backward(node.GetChildren()) {
			pending = append(pending, child)
		}
	}
	return words
}

// lines lexes a file and hands over each logical line that has tokens.
func lines(file, text string, each func(line []token)) {
	lexer := grammar.NewP4Lexer(antlr.NewInputStream(strings.TrimPrefix(text, "\ufeff")))
	var line []token
	for count := 0; ; count++ {
		raw := lexer.NextToken()
		pos := diag.Pos{File: file, Line: raw.GetLine(), Column: raw.GetColumn() + 1}
		if count > maxTokens {
			pos.Refuse("a program of more than %d tokens", maxTokens)
		}
		kind := raw.GetTokenType()
		if kind != grammar.P4LexerNEWLINE && kind != antlr.TokenEOF {
			line = append(line, token{Token: raw, kind: kind, text: raw.GetText(), pos: pos})
			continue
		}
		if len(line) > 0 {
			each(line)
			line = nil
		}
		if kind == antlr.TokenEOF {
			return
		}
	}
}

// at returns the text of the i-th token, or nothing if there is none.
func at(tokens []token, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i].text
}

// spell joins tokens, with a space wherever the source had any.
func spell(tokens []token) string {
	var text strings.Builder
	for i, t := range tokens {
		if i > 0 && !adjacent(tokens[i-1], t) {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	return text.String()
}

func adjacent(a, b token) bool { return a.GetStop()+1 == b.GetStart() }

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
	types := map[string]bool{
		"bit": true, "bool": true, "error": true, "int": true, "tuple": true, "varbit": true, "_": true,
	}
	inAlias := false
	for i := range tokens {
		t := &tokens[i]
		before, after := at(tokens, i-1), at(tokens, i+1)
		switch {
		case t.text == "typedef" ||
			t.text == "type" && slices.Contains([]string{"", ";", "}", ")"}, before) && types[after]:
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
