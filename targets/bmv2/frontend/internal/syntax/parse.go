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
	maxAnnotations  = 250
	maxNesting      = 200  // brackets
	maxLookahead    = 3e9  // see lookaheadLimit; one decision reaches it after 2,000 tokens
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
	parser := grammar.NewP4Parser(&lookaheadLimit{TokenStream: stream})
	// With the type names marked, no decision needs the slower full-context search.
	parser.GetInterpreter().SetPredictionMode(antlr.PredictionModeSLL)
	parser.RemoveErrorListeners()
	parser.AddErrorListener(stopAtError{})
	parser.AddParseListener(new(ruleLimits))
	return parser.Program(), nil
}

func endOf(name, text string) diag.Pos {
	text = strings.TrimRight(text, "\r\n")
	return diag.Pos{
		File: name, Line: strings.Count(text, "\n") + 1, Column: len(text) - strings.LastIndexByte(text, '\n'),
	}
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

// lookaheadLimit stops a parse that looks far ahead too often. ANTLR marks the
// stream for each decision, and each token costs it more than the one before.
type lookaheadLimit struct {
	antlr.TokenStream
	deciding bool
	start    int
	cost     int64 // the sum of the squares of the distances
}

func (s *lookaheadLimit) Mark() int {
	s.deciding, s.start = true, s.Index()
	return 0
}

func (s *lookaheadLimit) Release(int) { s.deciding = false }

func (s *lookaheadLimit) Consume() {
	if s.deciding {
		distance := int64(s.Index() - s.start)
		if s.cost += distance * distance; s.cost > maxLookahead {
			TokenPos(s.Get(s.start)).Refuse("code that takes thousands of tokens to tell from something else")
		}
	}
	s.TokenStream.Consume()
}

// ruleLimits stops a parse whose tree would be too deep to walk, or too wide to search.
type ruleLimits struct {
	antlr.BaseParseTreeListener
	depth int
}

func (d *ruleLimits) ExitEveryRule(antlr.ParserRuleContext) { d.depth-- }

func (d *ruleLimits) EnterEveryRule(rule antlr.ParserRuleContext) {
	if d.depth++; d.depth > maxRuleDepth {
		Pos(rule).Refuse("statements or expressions nested more than %d deep", maxRuleDepth)
	}
	if _, ok := rule.(*grammar.AnnotationContext); ok && rule.GetParent().GetChildCount() > maxAnnotations {
		Pos(rule).Refuse("more than %d annotations in one place", maxAnnotations)
	}
}

// stopAtError ends the parse at the first error, and words it for people.
type stopAtError struct{ *antlr.DefaultErrorListener }

func (stopAtError) SyntaxError(r antlr.Recognizer, offending any, _, _ int, _ string,
	cause antlr.RecognitionException) {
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
