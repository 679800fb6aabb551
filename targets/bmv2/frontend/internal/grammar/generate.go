// Package grammar is the lexer and parser that ANTLR 4.13.2 generates from P4.g4.
package grammar

// ANTLR ends each rule with an unreachable goto, to keep its label in use. The
// sed command moves it to where go vet accepts it.

//go:generate antlr4 -Dlanguage=Go -package grammar -no-listener -Werror P4.g4
//go:generate sed -i -e "/goto errorExit .. Trick/d" -e "s/^errorExit:/if false { goto errorExit }\\n&/" p4_parser.go
//go:generate gofmt -w p4_lexer.go p4_parser.go
//go:generate rm P4.interp P4.tokens P4Lexer.interp P4Lexer.tokens
