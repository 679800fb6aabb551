// Package grammar is the lexer and parser that ANTLR 4.13.2 generates from NP5.g4.
package grammar

// ANTLR ends each rule with an unreachable goto, to keep its label in use. The
// sed command moves it to where go vet accepts it.

//go:generate antlr4 -Dlanguage=Go -package grammar -no-listener -Werror NP5.g4
//go:generate sed -i -e "/goto errorExit .. Trick/d" -e "s/^errorExit:/if false { goto errorExit }\\n&/" np5_parser.go
//go:generate gofmt -w np5_lexer.go np5_parser.go
//go:generate rm NP5.interp NP5.tokens NP5Lexer.interp NP5Lexer.tokens
