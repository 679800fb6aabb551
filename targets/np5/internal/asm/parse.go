package asm

import (
	"errors"
	"fmt"

	"github.com/antlr4-go/antlr/v4"

	"github.com/wiresum/wiresum/targets/np5/internal/grammar"
)

// lineParser parses lines, and keeps the first syntax error of each.
type lineParser struct {
	*antlr.DefaultErrorListener
	lexer  *grammar.NP5Lexer
	parser *grammar.NP5Parser
	err    error
}

func newLineParser() *lineParser {
	p := &lineParser{lexer: grammar.NewNP5Lexer(nil), parser: grammar.NewNP5Parser(nil)}
	p.parser.GetInterpreter().SetPredictionMode(antlr.PredictionModeSLL)
	p.parser.RemoveErrorListeners()
	p.parser.AddErrorListener(p)
	return p
}

func (p *lineParser) parse(text string) (grammar.ILineContext, error) {
	if len(text) > maxLineBytes {
		return nil, fmt.Errorf("the line is longer than %d bytes", maxLineBytes)
	}
	p.err = nil
	p.lexer.SetInputStream(antlr.NewInputStream(text))
	p.parser.SetTokenStream(antlr.NewCommonTokenStream(p.lexer, antlr.TokenDefaultChannel))
	line := p.parser.Line()
	return line, p.err
}

// SyntaxError implements antlr.ErrorListener.
func (p *lineParser) SyntaxError(_ antlr.Recognizer, offending any, _, column int, _ string, _ antlr.RecognitionException) {
	switch token := offending.(antlr.Token); {
	case p.err != nil:
	case token.GetTokenType() == antlr.TokenEOF:
		p.err = errors.New("syntax error: the line ends too soon")
	default:
		p.err = fmt.Errorf("syntax error: unexpected %.40q in column %d", token.GetText(), column+1)
	}
}
