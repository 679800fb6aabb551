package syntax

import (
	"slices"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
)

type macro struct {
	takesArguments bool
	parameters     map[string]int
	body           []token
	expanding      bool // a macro does not expand inside itself
}

func macroName(pos diag.Pos, args []token) string {
	if len(args) == 0 || !args[0].isWord() {
		pos.Fail("expected the name of a macro")
	}
	return args[0].text
}

// newMacro reads what follows #define.
func newMacro(line []token) *macro {
	m := &macro{body: line[1:]}
	if at(line, 1) == "(" && adjacent(line[0], line[1]) {
		parameters, rest := splitArguments(line[0], line[1:])
		m.takesArguments, m.parameters, m.body = true, map[string]int{}, rest
		for i, parameter := range parameters {
			if len(parameter) != 1 || !parameter[0].isWord() {
				line[0].pos.Refuse("a macro parameter that is not a name")
			}
			m.parameters[parameter[0].text] = i
		}
	}
	if i := slices.IndexFunc(m.body, func(t token) bool { return t.kind == grammar.P4LexerHASH }); i >= 0 {
		m.body[i].pos.Refuse("# and ## in a macro")
	}
	return m
}

// splitArguments cuts the parenthesised list that tokens begins with at its commas.
func splitArguments(name token, tokens []token) (args [][]token, rest []token) {
	depth, start := 0, 1
	for i, t := range tokens {
		switch t.text {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth == 0 && i > 1 || depth == 1 && t.text == "," {
			args, start = append(args, tokens[start:i]), i+1
		}
		if depth == 0 {
			return args, tokens[i+1:]
		}
	}
	name.pos.Fail("the arguments of macro %s have no closing parenthesis", name.text)
	return nil, nil
}

// expand appends tokens to out, with macros replaced.
func (p *preprocessor) expand(out, tokens []token, depth int) []token {
	for len(tokens) > 0 {
		t := tokens[0]
		tokens = tokens[1:]
		p.charge(t.pos, 1)
		m := p.macros[t.text]
		// The built-in files use names that p4c's do not, and that a program may define.
		protected := IsBuiltin(t.pos) && t.text != "V1MODEL_VERSION"
		if m == nil || protected || m.expanding || m.takesArguments && at(tokens, 0) != "(" {
			out = append(out, t)
			continue
		}
		if depth >= maxMacroDepth {
			t.pos.Refuse("macros nested more than %d deep", maxMacroDepth)
		}
		var body []token
		body, tokens = p.substitute(m, t, tokens, depth)
		m.expanding = true
		out = p.expand(out, body, depth+1)
		m.expanding = false
		if at(tokens, 0) == "(" && len(out) > 0 {
			if last := p.macros[out[len(out)-1].text]; last != nil && last != m && last.takesArguments {
				t.pos.Refuse("a macro that expands to the name of a macro with parameters")
			}
		}
	}
	return out
}

// substitute returns m's body for one use, and the tokens after its arguments.
func (p *preprocessor) substitute(m *macro, use token, after []token, depth int) (body, rest []token) {
	var args [][]token
	if rest = after; m.takesArguments {
		args, rest = splitArguments(use, after)
		p.charge(use.pos, len(after)-len(rest))
		if len(args) == 0 && len(m.parameters) == 1 {
			args = [][]token{nil}
		}
		if len(args) != len(m.parameters) {
			use.pos.Fail("macro %s takes %d arguments, not %d", use.text, len(m.parameters), len(args))
		}
	}
	for _, t := range m.body {
		p.charge(use.pos, 1)
		if i, ok := m.parameters[t.text]; ok {
			body = p.expandArgument(body, args[i], depth)
			continue
		}
		t.pos = use.pos
		body = append(body, t)
	}
	return body, rest
}

// expandArgument expands a macro's argument, which will be scanned again as
// part of the body. Only a macro that names itself would expand twice.
func (p *preprocessor) expandArgument(body, arg []token, depth int) []token {
	start := len(body)
	body = p.expand(body, arg, depth+1)
	for i := start; i < len(body); i++ {
		if m := p.macros[body[i].text]; m != nil && !m.expanding && (!m.takesArguments || at(body, i+1) == "(") {
			body[i].pos.Refuse("a macro that names itself, as the argument of another")
		}
	}
	return body
}

// charge counts tokens handled, kept or not: a macro can expand at great
// length to nothing.
func (p *preprocessor) charge(pos diag.Pos, tokens int) {
	if p.work += tokens; p.work > maxTokens {
		pos.Refuse("a program of more than %d tokens, counting those of macros", maxTokens)
	}
}
