// Code generated from NP5.g4 by ANTLR 4.13.2. DO NOT EDIT.

package grammar

import (
	"fmt"
	"github.com/antlr4-go/antlr/v4"
	"sync"
	"unicode"
)

// Suppress unused import error
var _ = fmt.Printf
var _ = sync.Once{}
var _ = unicode.IsLetter

type NP5Lexer struct {
	*antlr.BaseLexer
	channelNames []string
	modeNames    []string
	// TODO: EOF string
}

var NP5LexerLexerStaticData struct {
	once                   sync.Once
	serializedATN          []int32
	ChannelNames           []string
	ModeNames              []string
	LiteralNames           []string
	SymbolicNames          []string
	RuleNames              []string
	PredictionContextCache *antlr.PredictionContextCache
	atn                    *antlr.ATN
	decisionToDFA          []*antlr.DFA
}

func np5lexerLexerInit() {
	staticData := &NP5LexerLexerStaticData
	staticData.ChannelNames = []string{
		"DEFAULT_TOKEN_CHANNEL", "HIDDEN",
	}
	staticData.ModeNames = []string{
		"DEFAULT_MODE",
	}
	staticData.LiteralNames = []string{
		"", "':'", "','", "'+'", "'['", "']'",
	}
	staticData.SymbolicNames = []string{
		"", "", "", "", "", "", "DIRECTIVE", "NAME", "NUMBER", "STRING", "COMMENT",
		"SPACE", "STRAY",
	}
	staticData.RuleNames = []string{
		"T__0", "T__1", "T__2", "T__3", "T__4", "DIRECTIVE", "NAME", "NUMBER",
		"STRING", "COMMENT", "SPACE", "STRAY",
	}
	staticData.PredictionContextCache = antlr.NewPredictionContextCache()
	staticData.serializedATN = []int32{
		4, 0, 12, 82, 6, -1, 2, 0, 7, 0, 2, 1, 7, 1, 2, 2, 7, 2, 2, 3, 7, 3, 2,
		4, 7, 4, 2, 5, 7, 5, 2, 6, 7, 6, 2, 7, 7, 7, 2, 8, 7, 8, 2, 9, 7, 9, 2,
		10, 7, 10, 2, 11, 7, 11, 1, 0, 1, 0, 1, 1, 1, 1, 1, 2, 1, 2, 1, 3, 1, 3,
		1, 4, 1, 4, 1, 5, 1, 5, 4, 5, 38, 8, 5, 11, 5, 12, 5, 39, 1, 6, 1, 6, 5,
		6, 44, 8, 6, 10, 6, 12, 6, 47, 9, 6, 1, 7, 1, 7, 5, 7, 51, 8, 7, 10, 7,
		12, 7, 54, 9, 7, 1, 8, 1, 8, 5, 8, 58, 8, 8, 10, 8, 12, 8, 61, 9, 8, 1,
		8, 1, 8, 1, 9, 1, 9, 5, 9, 67, 8, 9, 10, 9, 12, 9, 70, 9, 9, 1, 9, 1, 9,
		1, 10, 4, 10, 75, 8, 10, 11, 10, 12, 10, 76, 1, 10, 1, 10, 1, 11, 1, 11,
		0, 0, 12, 1, 1, 3, 2, 5, 3, 7, 4, 9, 5, 11, 6, 13, 7, 15, 8, 17, 9, 19,
		10, 21, 11, 23, 12, 1, 0, 7, 1, 0, 97, 122, 3, 0, 65, 90, 95, 95, 97, 122,
		5, 0, 46, 46, 48, 57, 65, 90, 95, 95, 97, 122, 1, 0, 48, 57, 3, 0, 10,
		10, 13, 13, 34, 34, 1, 0, 10, 10, 3, 0, 9, 9, 13, 13, 32, 32, 87, 0, 1,
		1, 0, 0, 0, 0, 3, 1, 0, 0, 0, 0, 5, 1, 0, 0, 0, 0, 7, 1, 0, 0, 0, 0, 9,
		1, 0, 0, 0, 0, 11, 1, 0, 0, 0, 0, 13, 1, 0, 0, 0, 0, 15, 1, 0, 0, 0, 0,
		17, 1, 0, 0, 0, 0, 19, 1, 0, 0, 0, 0, 21, 1, 0, 0, 0, 0, 23, 1, 0, 0, 0,
		1, 25, 1, 0, 0, 0, 3, 27, 1, 0, 0, 0, 5, 29, 1, 0, 0, 0, 7, 31, 1, 0, 0,
		0, 9, 33, 1, 0, 0, 0, 11, 35, 1, 0, 0, 0, 13, 41, 1, 0, 0, 0, 15, 48, 1,
		0, 0, 0, 17, 55, 1, 0, 0, 0, 19, 64, 1, 0, 0, 0, 21, 74, 1, 0, 0, 0, 23,
		80, 1, 0, 0, 0, 25, 26, 5, 58, 0, 0, 26, 2, 1, 0, 0, 0, 27, 28, 5, 44,
		0, 0, 28, 4, 1, 0, 0, 0, 29, 30, 5, 43, 0, 0, 30, 6, 1, 0, 0, 0, 31, 32,
		5, 91, 0, 0, 32, 8, 1, 0, 0, 0, 33, 34, 5, 93, 0, 0, 34, 10, 1, 0, 0, 0,
		35, 37, 5, 46, 0, 0, 36, 38, 7, 0, 0, 0, 37, 36, 1, 0, 0, 0, 38, 39, 1,
		0, 0, 0, 39, 37, 1, 0, 0, 0, 39, 40, 1, 0, 0, 0, 40, 12, 1, 0, 0, 0, 41,
		45, 7, 1, 0, 0, 42, 44, 7, 2, 0, 0, 43, 42, 1, 0, 0, 0, 44, 47, 1, 0, 0,
		0, 45, 43, 1, 0, 0, 0, 45, 46, 1, 0, 0, 0, 46, 14, 1, 0, 0, 0, 47, 45,
		1, 0, 0, 0, 48, 52, 7, 3, 0, 0, 49, 51, 7, 2, 0, 0, 50, 49, 1, 0, 0, 0,
		51, 54, 1, 0, 0, 0, 52, 50, 1, 0, 0, 0, 52, 53, 1, 0, 0, 0, 53, 16, 1,
		0, 0, 0, 54, 52, 1, 0, 0, 0, 55, 59, 5, 34, 0, 0, 56, 58, 8, 4, 0, 0, 57,
		56, 1, 0, 0, 0, 58, 61, 1, 0, 0, 0, 59, 57, 1, 0, 0, 0, 59, 60, 1, 0, 0,
		0, 60, 62, 1, 0, 0, 0, 61, 59, 1, 0, 0, 0, 62, 63, 5, 34, 0, 0, 63, 18,
		1, 0, 0, 0, 64, 68, 5, 59, 0, 0, 65, 67, 8, 5, 0, 0, 66, 65, 1, 0, 0, 0,
		67, 70, 1, 0, 0, 0, 68, 66, 1, 0, 0, 0, 68, 69, 1, 0, 0, 0, 69, 71, 1,
		0, 0, 0, 70, 68, 1, 0, 0, 0, 71, 72, 6, 9, 0, 0, 72, 20, 1, 0, 0, 0, 73,
		75, 7, 6, 0, 0, 74, 73, 1, 0, 0, 0, 75, 76, 1, 0, 0, 0, 76, 74, 1, 0, 0,
		0, 76, 77, 1, 0, 0, 0, 77, 78, 1, 0, 0, 0, 78, 79, 6, 10, 0, 0, 79, 22,
		1, 0, 0, 0, 80, 81, 9, 0, 0, 0, 81, 24, 1, 0, 0, 0, 7, 0, 39, 45, 52, 59,
		68, 76, 1, 6, 0, 0,
	}
	deserializer := antlr.NewATNDeserializer(nil)
	staticData.atn = deserializer.Deserialize(staticData.serializedATN)
	atn := staticData.atn
	staticData.decisionToDFA = make([]*antlr.DFA, len(atn.DecisionToState))
	decisionToDFA := staticData.decisionToDFA
	for index, state := range atn.DecisionToState {
		decisionToDFA[index] = antlr.NewDFA(state, index)
	}
}

// NP5LexerInit initializes any static state used to implement NP5Lexer. By default the
// static state used to implement the lexer is lazily initialized during the first call to
// NewNP5Lexer(). You can call this function if you wish to initialize the static state ahead
// of time.
func NP5LexerInit() {
	staticData := &NP5LexerLexerStaticData
	staticData.once.Do(np5lexerLexerInit)
}

// NewNP5Lexer produces a new lexer instance for the optional input antlr.CharStream.
func NewNP5Lexer(input antlr.CharStream) *NP5Lexer {
	NP5LexerInit()
	l := new(NP5Lexer)
	l.BaseLexer = antlr.NewBaseLexer(input)
	staticData := &NP5LexerLexerStaticData
	l.Interpreter = antlr.NewLexerATNSimulator(l, staticData.atn, staticData.decisionToDFA, staticData.PredictionContextCache)
	l.channelNames = staticData.ChannelNames
	l.modeNames = staticData.ModeNames
	l.RuleNames = staticData.RuleNames
	l.LiteralNames = staticData.LiteralNames
	l.SymbolicNames = staticData.SymbolicNames
	l.GrammarFileName = "NP5.g4"
	// TODO: l.EOF = antlr.TokenEOF

	return l
}

// NP5Lexer tokens.
const (
	NP5LexerT__0      = 1
	NP5LexerT__1      = 2
	NP5LexerT__2      = 3
	NP5LexerT__3      = 4
	NP5LexerT__4      = 5
	NP5LexerDIRECTIVE = 6
	NP5LexerNAME      = 7
	NP5LexerNUMBER    = 8
	NP5LexerSTRING    = 9
	NP5LexerCOMMENT   = 10
	NP5LexerSPACE     = 11
	NP5LexerSTRAY     = 12
)
