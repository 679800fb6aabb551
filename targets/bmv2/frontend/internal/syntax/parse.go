// Package syntax turns P4 source files into one parse tree.
package syntax

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/antlr4-go/antlr/v4"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
)

// Limits on a program, with all that it includes.
const (
	maxBytes        = 8 << 20
	maxTokens       = 1_000_000
	maxNameLength   = 255
	maxTokenLength  = 4096
	maxIncludes     = 1000
	maxIncludeDepth = 32
	maxMacroDepth   = 64
	maxNesting      = 200  // brackets
	maxRuleDepth    = 2000 // what nests without brackets, such as else-if
)

// Parse reads the named program. Its error is that of reading that one file;
// any other stops the compilation through package diag.
func Parse(files fs.FS, name string, includeDirs []string) (grammar.IProgramContext, error) {
	p := preprocessor{
		files:       files,
		includeDirs: append([]string{path.Dir(name)}, includeDirs...),
		macros:      map[string]*macro{},
	}
	text, err := p.read(diag.Pos{File: name}, name)
	if err != nil {
		return nil, err
	}
	p.file(name, text, 0)
	screen(p.out)
	classify(p.out)

	empty := grammar.NewP4Lexer(antlr.NewInputStream(""))
	end := token{Token: empty.NextToken(), kind: antlr.TokenEOF, text: "<EOF>", pos: endOf(name, text)}
	stream := antlr.NewCommonTokenStream(&replay{Lexer: empty, tokens: append(p.out, end)}, antlr.TokenDefaultChannel)
	parser := grammar.NewP4Parser(stream)
	// No decision in the grammar depends on the calling rule, so SLL is exact.
	parser.GetInterpreter().SetPredictionMode(antlr.PredictionModeSLL)
	parser.RemoveErrorListeners()
	parser.AddErrorListener(stopAtError{})
	parser.AddParseListener(new(depthLimit))
	return parser.Program(), nil
}

func endOf(name, text string) diag.Pos {
	text = strings.TrimRight(text, "\r\n")
	return diag.Pos{File: name, Line: strings.Count(text, "\n") + 1, Column: len(text) - strings.LastIndexByte(text, '\n')}
}

// replay is a lexer that hands out preprocessed tokens.
type replay struct {
	antlr.Lexer
	tokens []token
}

func (r *replay) NextToken() antlr.Token {
	t := &r.tokens[0]
	r.tokens = r.tokens[1:]
	return t
}

type depthLimit struct {
	antlr.BaseParseTreeListener
	depth int
}

func (d *depthLimit) ExitEveryRule(antlr.ParserRuleContext) { d.depth-- }

func (d *depthLimit) EnterEveryRule(rule antlr.ParserRuleContext) {
	if d.depth++; d.depth > maxRuleDepth {
		Pos(rule).Refuse("statements or expressions nested more than %d deep", maxRuleDepth)
	}
}

// stopAtError ends the parse at the first error, and words it for people.
type stopAtError struct{ *antlr.DefaultErrorListener }

func (stopAtError) SyntaxError(r antlr.Recognizer, offending any, _, _ int, _ string, cause antlr.RecognitionException) {
	t := offending.(*token)
	if t.kind == grammar.P4LexerUNSUPPORTED {
		t.pos.Refuse("%q", t.text)
	}
	found := fmt.Sprintf("%.40q", t.text)
	if t.kind == antlr.TokenEOF {
		found = "end of file"
	}
	if _, lookingAhead := cause.(*antlr.NoViableAltException); !lookingAhead {
		found += expected(r.(antlr.Parser))
	}
	t.pos.Fail("syntax error: unexpected %s", found)
}

// expected lists the tokens that could come next, if they are few.
func expected(parser antlr.Parser) string {
	var choices []string
	for _, interval := range parser.GetExpectedTokens().GetIntervals() {
		for kind := max(interval.Start, 1); kind < interval.Stop; kind++ {
			if literals := parser.GetLiteralNames(); kind < len(literals) && literals[kind] != "" {
				choices = append(choices, literals[kind])
			} else {
				choices = append(choices, strings.ToLower(parser.GetSymbolicNames()[kind]))
			}
		}
	}
	if len(choices) == 0 || len(choices) > 3 {
		return ""
	}
	return ", expected " + strings.Join(choices, " or ")
}
