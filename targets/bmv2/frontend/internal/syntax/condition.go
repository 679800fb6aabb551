package syntax

import (
	"strconv"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
)

// holds evaluates the condition of an #if, #ifdef or #ifndef.
func (p *preprocessor) holds(pos diag.Pos, directive string, args []token) bool {
	if directive != "if" {
		return (p.macros[macroName(pos, args)] != nil) == (directive == "ifdef")
	}
	c := condition{pos: pos, tokens: p.expand(nil, p.replaceDefined(pos, args), 0)}
	if len(c.tokens) > maxNesting {
		pos.Refuse("an #if of more than %d tokens", maxNesting)
	}
	value := c.binary(1)
	if len(c.tokens) > 0 {
		pos.Refuse("%.40q in an #if", c.tokens[0].text)
	}
	return value != 0
}

// replaceDefined turns each "defined X" or "defined(X)" into 0 or 1.
func (p *preprocessor) replaceDefined(pos diag.Pos, tokens []token) (out []token) {
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if t.text == "defined" {
			name := tokens[i+1:]
			if i++; at(tokens, i) == "(" && at(tokens, i+2) == ")" {
				name, i = tokens[i+1:], i+2
			}
			t.kind, t.text = grammar.P4LexerINTEGER, "0"
			if p.macros[macroName(pos, name)] != nil {
				t.text = "1"
			}
		}
		out = append(out, t)
	}
	return out
}

// condition is what remains to be read of an #if, whose operators are C's.
type condition struct {
	pos    diag.Pos
	tokens []token
}

var conditionOperators = map[string]struct {
	precedence int
	holds      func(a, b int64) bool
}{
	"||": {1, func(a, b int64) bool { return a != 0 || b != 0 }},
	"&&": {2, func(a, b int64) bool { return a != 0 && b != 0 }},
	"==": {3, func(a, b int64) bool { return a == b }},
	"!=": {3, func(a, b int64) bool { return a != b }},
	"<":  {4, func(a, b int64) bool { return a < b }},
	"<=": {4, func(a, b int64) bool { return a <= b }},
	">":  {4, func(a, b int64) bool { return a > b }},
	">=": {4, func(a, b int64) bool { return a >= b }},
}

func (c *condition) binary(minPrecedence int) int64 {
	left := c.operand()
	for {
		op := conditionOperators[at(c.tokens, 0)]
		if op.precedence < minPrecedence {
			return left
		}
		c.next()
		left = truth(op.holds(left, c.binary(op.precedence+1)))
	}
}

func (c *condition) operand() int64 {
	t := c.next()
	switch {
	case t.text == "!":
		return truth(c.operand() == 0)
	case t.text == "(":
		value := c.binary(1)
		if t = c.next(); t.text == ")" {
			return value
		}
	case t.isWord():
		return 0
	}
	value, err := strconv.ParseInt(t.text, 0, 64)
	if err != nil {
		c.pos.Refuse("%.40q in an #if", t.text)
	}
	return value
}

func (c *condition) next() token {
	if len(c.tokens) == 0 {
		c.pos.Fail("the condition is incomplete")
	}
	t := c.tokens[0]
	c.tokens = c.tokens[1:]
	return t
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
