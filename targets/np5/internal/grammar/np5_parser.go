// Code generated from NP5.g4 by ANTLR 4.13.2. DO NOT EDIT.

package grammar // NP5
import (
	"fmt"
	"strconv"
	"sync"

	"github.com/antlr4-go/antlr/v4"
)

// Suppress unused import errors
var _ = fmt.Printf
var _ = strconv.Itoa
var _ = sync.Once{}

type NP5Parser struct {
	*antlr.BaseParser
}

var NP5ParserStaticData struct {
	once                   sync.Once
	serializedATN          []int32
	LiteralNames           []string
	SymbolicNames          []string
	RuleNames              []string
	PredictionContextCache *antlr.PredictionContextCache
	atn                    *antlr.ATN
	decisionToDFA          []*antlr.DFA
}

func np5ParserInit() {
	staticData := &NP5ParserStaticData
	staticData.LiteralNames = []string{
		"", "':'", "','", "'+'", "'['", "']'",
	}
	staticData.SymbolicNames = []string{
		"", "", "", "", "", "", "DIRECTIVE", "NAME", "NUMBER", "STRING", "COMMENT",
		"SPACE", "STRAY",
	}
	staticData.RuleNames = []string{
		"line", "label", "statement", "operand",
	}
	staticData.PredictionContextCache = antlr.NewPredictionContextCache()
	staticData.serializedATN = []int32{
		4, 1, 12, 49, 2, 0, 7, 0, 2, 1, 7, 1, 2, 2, 7, 2, 2, 3, 7, 3, 1, 0, 3,
		0, 10, 8, 0, 1, 0, 3, 0, 13, 8, 0, 1, 0, 1, 0, 1, 1, 1, 1, 1, 1, 1, 2,
		1, 2, 1, 2, 1, 2, 5, 2, 24, 8, 2, 10, 2, 12, 2, 27, 9, 2, 3, 2, 29, 8,
		2, 1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 3, 3, 36, 8, 3, 1, 3, 1, 3, 1, 3, 1, 3,
		3, 3, 42, 8, 3, 1, 3, 3, 3, 45, 8, 3, 3, 3, 47, 8, 3, 1, 3, 0, 0, 4, 0,
		2, 4, 6, 0, 1, 1, 0, 6, 7, 53, 0, 9, 1, 0, 0, 0, 2, 16, 1, 0, 0, 0, 4,
		19, 1, 0, 0, 0, 6, 46, 1, 0, 0, 0, 8, 10, 3, 2, 1, 0, 9, 8, 1, 0, 0, 0,
		9, 10, 1, 0, 0, 0, 10, 12, 1, 0, 0, 0, 11, 13, 3, 4, 2, 0, 12, 11, 1, 0,
		0, 0, 12, 13, 1, 0, 0, 0, 13, 14, 1, 0, 0, 0, 14, 15, 5, 0, 0, 1, 15, 1,
		1, 0, 0, 0, 16, 17, 5, 7, 0, 0, 17, 18, 5, 1, 0, 0, 18, 3, 1, 0, 0, 0,
		19, 28, 7, 0, 0, 0, 20, 25, 3, 6, 3, 0, 21, 22, 5, 2, 0, 0, 22, 24, 3,
		6, 3, 0, 23, 21, 1, 0, 0, 0, 24, 27, 1, 0, 0, 0, 25, 23, 1, 0, 0, 0, 25,
		26, 1, 0, 0, 0, 26, 29, 1, 0, 0, 0, 27, 25, 1, 0, 0, 0, 28, 20, 1, 0, 0,
		0, 28, 29, 1, 0, 0, 0, 29, 5, 1, 0, 0, 0, 30, 47, 5, 8, 0, 0, 31, 47, 5,
		9, 0, 0, 32, 35, 5, 7, 0, 0, 33, 34, 5, 3, 0, 0, 34, 36, 5, 8, 0, 0, 35,
		33, 1, 0, 0, 0, 35, 36, 1, 0, 0, 0, 36, 44, 1, 0, 0, 0, 37, 38, 5, 4, 0,
		0, 38, 41, 5, 8, 0, 0, 39, 40, 5, 1, 0, 0, 40, 42, 5, 8, 0, 0, 41, 39,
		1, 0, 0, 0, 41, 42, 1, 0, 0, 0, 42, 43, 1, 0, 0, 0, 43, 45, 5, 5, 0, 0,
		44, 37, 1, 0, 0, 0, 44, 45, 1, 0, 0, 0, 45, 47, 1, 0, 0, 0, 46, 30, 1,
		0, 0, 0, 46, 31, 1, 0, 0, 0, 46, 32, 1, 0, 0, 0, 47, 7, 1, 0, 0, 0, 8,
		9, 12, 25, 28, 35, 41, 44, 46,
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

// NP5ParserInit initializes any static state used to implement NP5Parser. By default the
// static state used to implement the parser is lazily initialized during the first call to
// NewNP5Parser(). You can call this function if you wish to initialize the static state ahead
// of time.
func NP5ParserInit() {
	staticData := &NP5ParserStaticData
	staticData.once.Do(np5ParserInit)
}

// NewNP5Parser produces a new parser instance for the optional input antlr.TokenStream.
func NewNP5Parser(input antlr.TokenStream) *NP5Parser {
	NP5ParserInit()
	this := new(NP5Parser)
	this.BaseParser = antlr.NewBaseParser(input)
	staticData := &NP5ParserStaticData
	this.Interpreter = antlr.NewParserATNSimulator(this, staticData.atn, staticData.decisionToDFA, staticData.PredictionContextCache)
	this.RuleNames = staticData.RuleNames
	this.LiteralNames = staticData.LiteralNames
	this.SymbolicNames = staticData.SymbolicNames
	this.GrammarFileName = "NP5.g4"

	return this
}

// NP5Parser tokens.
const (
	NP5ParserEOF       = antlr.TokenEOF
	NP5ParserT__0      = 1
	NP5ParserT__1      = 2
	NP5ParserT__2      = 3
	NP5ParserT__3      = 4
	NP5ParserT__4      = 5
	NP5ParserDIRECTIVE = 6
	NP5ParserNAME      = 7
	NP5ParserNUMBER    = 8
	NP5ParserSTRING    = 9
	NP5ParserCOMMENT   = 10
	NP5ParserSPACE     = 11
	NP5ParserSTRAY     = 12
)

// NP5Parser rules.
const (
	NP5ParserRULE_line      = 0
	NP5ParserRULE_label     = 1
	NP5ParserRULE_statement = 2
	NP5ParserRULE_operand   = 3
)

// ILineContext is an interface to support dynamic dispatch.
type ILineContext interface {
	antlr.ParserRuleContext

	// GetParser returns the parser.
	GetParser() antlr.Parser

	// Getter signatures
	EOF() antlr.TerminalNode
	Label() ILabelContext
	Statement() IStatementContext

	// IsLineContext differentiates from other interfaces.
	IsLineContext()
}

type LineContext struct {
	antlr.BaseParserRuleContext
	parser antlr.Parser
}

func NewEmptyLineContext() *LineContext {
	var p = new(LineContext)
	antlr.InitBaseParserRuleContext(&p.BaseParserRuleContext, nil, -1)
	p.RuleIndex = NP5ParserRULE_line
	return p
}

func InitEmptyLineContext(p *LineContext) {
	antlr.InitBaseParserRuleContext(&p.BaseParserRuleContext, nil, -1)
	p.RuleIndex = NP5ParserRULE_line
}

func (*LineContext) IsLineContext() {}

func NewLineContext(parser antlr.Parser, parent antlr.ParserRuleContext, invokingState int) *LineContext {
	var p = new(LineContext)

	antlr.InitBaseParserRuleContext(&p.BaseParserRuleContext, parent, invokingState)

	p.parser = parser
	p.RuleIndex = NP5ParserRULE_line

	return p
}

func (s *LineContext) GetParser() antlr.Parser { return s.parser }

func (s *LineContext) EOF() antlr.TerminalNode {
	return s.GetToken(NP5ParserEOF, 0)
}

func (s *LineContext) Label() ILabelContext {
	var t antlr.RuleContext
	for _, ctx := range s.GetChildren() {
		if _, ok := ctx.(ILabelContext); ok {
			t = ctx.(antlr.RuleContext)
			break
		}
	}

	if t == nil {
		return nil
	}

	return t.(ILabelContext)
}

func (s *LineContext) Statement() IStatementContext {
	var t antlr.RuleContext
	for _, ctx := range s.GetChildren() {
		if _, ok := ctx.(IStatementContext); ok {
			t = ctx.(antlr.RuleContext)
			break
		}
	}

	if t == nil {
		return nil
	}

	return t.(IStatementContext)
}

func (s *LineContext) GetRuleContext() antlr.RuleContext {
	return s
}

func (s *LineContext) ToStringTree(ruleNames []string, recog antlr.Recognizer) string {
	return antlr.TreesStringTree(s, ruleNames, recog)
}

func (p *NP5Parser) Line() (localctx ILineContext) {
	localctx = NewLineContext(p, p.GetParserRuleContext(), p.GetState())
	p.EnterRule(localctx, 0, NP5ParserRULE_line)
	var _la int

	p.EnterOuterAlt(localctx, 1)
	p.SetState(9)
	p.GetErrorHandler().Sync(p)

	if p.GetInterpreter().AdaptivePredict(p.BaseParser, p.GetTokenStream(), 0, p.GetParserRuleContext()) == 1 {
		{
			p.SetState(8)
			p.Label()
		}

	} else if p.HasError() { // JIM
		goto errorExit
	}
	p.SetState(12)
	p.GetErrorHandler().Sync(p)
	if p.HasError() {
		goto errorExit
	}
	_la = p.GetTokenStream().LA(1)

	if _la == NP5ParserDIRECTIVE || _la == NP5ParserNAME {
		{
			p.SetState(11)
			p.Statement()
		}

	}
	{
		p.SetState(14)
		p.Match(NP5ParserEOF)
		if p.HasError() {
			// Recognition error - abort rule
			goto errorExit
		}
	}

	if false {
		goto errorExit
	}
errorExit:
	if p.HasError() {
		v := p.GetError()
		localctx.SetException(v)
		p.GetErrorHandler().ReportError(p, v)
		p.GetErrorHandler().Recover(p, v)
		p.SetError(nil)
	}
	p.ExitRule()
	return localctx
}

// ILabelContext is an interface to support dynamic dispatch.
type ILabelContext interface {
	antlr.ParserRuleContext

	// GetParser returns the parser.
	GetParser() antlr.Parser

	// Getter signatures
	NAME() antlr.TerminalNode

	// IsLabelContext differentiates from other interfaces.
	IsLabelContext()
}

type LabelContext struct {
	antlr.BaseParserRuleContext
	parser antlr.Parser
}

func NewEmptyLabelContext() *LabelContext {
	var p = new(LabelContext)
	antlr.InitBaseParserRuleContext(&p.BaseParserRuleContext, nil, -1)
	p.RuleIndex = NP5ParserRULE_label
	return p
}

func InitEmptyLabelContext(p *LabelContext) {
	antlr.InitBaseParserRuleContext(&p.BaseParserRuleContext, nil, -1)
	p.RuleIndex = NP5ParserRULE_label
}

func (*LabelContext) IsLabelContext() {}

func NewLabelContext(parser antlr.Parser, parent antlr.ParserRuleContext, invokingState int) *LabelContext {
	var p = new(LabelContext)

	antlr.InitBaseParserRuleContext(&p.BaseParserRuleContext, parent, invokingState)

	p.parser = parser
	p.RuleIndex = NP5ParserRULE_label

	return p
}

func (s *LabelContext) GetParser() antlr.Parser { return s.parser }

func (s *LabelContext) NAME() antlr.TerminalNode {
	return s.GetToken(NP5ParserNAME, 0)
}

func (s *LabelContext) GetRuleContext() antlr.RuleContext {
	return s
}

func (s *LabelContext) ToStringTree(ruleNames []string, recog antlr.Recognizer) string {
	return antlr.TreesStringTree(s, ruleNames, recog)
}

func (p *NP5Parser) Label() (localctx ILabelContext) {
	localctx = NewLabelContext(p, p.GetParserRuleContext(), p.GetState())
	p.EnterRule(localctx, 2, NP5ParserRULE_label)
	p.EnterOuterAlt(localctx, 1)
	{
		p.SetState(16)
		p.Match(NP5ParserNAME)
		if p.HasError() {
			// Recognition error - abort rule
			goto errorExit
		}
	}
	{
		p.SetState(17)
		p.Match(NP5ParserT__0)
		if p.HasError() {
			// Recognition error - abort rule
			goto errorExit
		}
	}

	if false {
		goto errorExit
	}
errorExit:
	if p.HasError() {
		v := p.GetError()
		localctx.SetException(v)
		p.GetErrorHandler().ReportError(p, v)
		p.GetErrorHandler().Recover(p, v)
		p.SetError(nil)
	}
	p.ExitRule()
	return localctx
}

// IStatementContext is an interface to support dynamic dispatch.
type IStatementContext interface {
	antlr.ParserRuleContext

	// GetParser returns the parser.
	GetParser() antlr.Parser

	// GetWord returns the word token.
	GetWord() antlr.Token

	// SetWord sets the word token.
	SetWord(antlr.Token)

	// Getter signatures
	NAME() antlr.TerminalNode
	DIRECTIVE() antlr.TerminalNode
	AllOperand() []IOperandContext
	Operand(i int) IOperandContext

	// IsStatementContext differentiates from other interfaces.
	IsStatementContext()
}

type StatementContext struct {
	antlr.BaseParserRuleContext
	parser antlr.Parser
	word   antlr.Token
}

func NewEmptyStatementContext() *StatementContext {
	var p = new(StatementContext)
	antlr.InitBaseParserRuleContext(&p.BaseParserRuleContext, nil, -1)
	p.RuleIndex = NP5ParserRULE_statement
	return p
}

func InitEmptyStatementContext(p *StatementContext) {
	antlr.InitBaseParserRuleContext(&p.BaseParserRuleContext, nil, -1)
	p.RuleIndex = NP5ParserRULE_statement
}

func (*StatementContext) IsStatementContext() {}

func NewStatementContext(parser antlr.Parser, parent antlr.ParserRuleContext, invokingState int) *StatementContext {
	var p = new(StatementContext)

	antlr.InitBaseParserRuleContext(&p.BaseParserRuleContext, parent, invokingState)

	p.parser = parser
	p.RuleIndex = NP5ParserRULE_statement

	return p
}

func (s *StatementContext) GetParser() antlr.Parser { return s.parser }

func (s *StatementContext) GetWord() antlr.Token { return s.word }

func (s *StatementContext) SetWord(v antlr.Token) { s.word = v }

func (s *StatementContext) NAME() antlr.TerminalNode {
	return s.GetToken(NP5ParserNAME, 0)
}

func (s *StatementContext) DIRECTIVE() antlr.TerminalNode {
	return s.GetToken(NP5ParserDIRECTIVE, 0)
}

func (s *StatementContext) AllOperand() []IOperandContext {
	children := s.GetChildren()
	len := 0
	for _, ctx := range children {
		if _, ok := ctx.(IOperandContext); ok {
			len++
		}
	}

	tst := make([]IOperandContext, len)
	i := 0
	for _, ctx := range children {
		if t, ok := ctx.(IOperandContext); ok {
			tst[i] = t.(IOperandContext)
			i++
		}
	}

	return tst
}

func (s *StatementContext) Operand(i int) IOperandContext {
	var t antlr.RuleContext
	j := 0
	for _, ctx := range s.GetChildren() {
		if _, ok := ctx.(IOperandContext); ok {
			if j == i {
				t = ctx.(antlr.RuleContext)
				break
			}
			j++
		}
	}

	if t == nil {
		return nil
	}

	return t.(IOperandContext)
}

func (s *StatementContext) GetRuleContext() antlr.RuleContext {
	return s
}

func (s *StatementContext) ToStringTree(ruleNames []string, recog antlr.Recognizer) string {
	return antlr.TreesStringTree(s, ruleNames, recog)
}

func (p *NP5Parser) Statement() (localctx IStatementContext) {
	localctx = NewStatementContext(p, p.GetParserRuleContext(), p.GetState())
	p.EnterRule(localctx, 4, NP5ParserRULE_statement)
	var _la int

	p.EnterOuterAlt(localctx, 1)
	{
		p.SetState(19)

		var _lt = p.GetTokenStream().LT(1)

		localctx.(*StatementContext).word = _lt

		_la = p.GetTokenStream().LA(1)

		if !(_la == NP5ParserDIRECTIVE || _la == NP5ParserNAME) {
			var _ri = p.GetErrorHandler().RecoverInline(p)

			localctx.(*StatementContext).word = _ri
		} else {
			p.GetErrorHandler().ReportMatch(p)
			p.Consume()
		}
	}
	p.SetState(28)
	p.GetErrorHandler().Sync(p)
	if p.HasError() {
		goto errorExit
	}
	_la = p.GetTokenStream().LA(1)

	if (int64(_la) & ^0x3f) == 0 && ((int64(1)<<_la)&896) != 0 {
		{
			p.SetState(20)
			p.Operand()
		}
		p.SetState(25)
		p.GetErrorHandler().Sync(p)
		if p.HasError() {
			goto errorExit
		}
		_la = p.GetTokenStream().LA(1)

		for _la == NP5ParserT__1 {
			{
				p.SetState(21)
				p.Match(NP5ParserT__1)
				if p.HasError() {
					// Recognition error - abort rule
					goto errorExit
				}
			}
			{
				p.SetState(22)
				p.Operand()
			}

			p.SetState(27)
			p.GetErrorHandler().Sync(p)
			if p.HasError() {
				goto errorExit
			}
			_la = p.GetTokenStream().LA(1)
		}

	}

	if false {
		goto errorExit
	}
errorExit:
	if p.HasError() {
		v := p.GetError()
		localctx.SetException(v)
		p.GetErrorHandler().ReportError(p, v)
		p.GetErrorHandler().Recover(p, v)
		p.SetError(nil)
	}
	p.ExitRule()
	return localctx
}

// IOperandContext is an interface to support dynamic dispatch.
type IOperandContext interface {
	antlr.ParserRuleContext

	// GetParser returns the parser.
	GetParser() antlr.Parser

	// GetOffset returns the offset token.
	GetOffset() antlr.Token

	// GetHigh returns the high token.
	GetHigh() antlr.Token

	// GetLow returns the low token.
	GetLow() antlr.Token

	// SetOffset sets the offset token.
	SetOffset(antlr.Token)

	// SetHigh sets the high token.
	SetHigh(antlr.Token)

	// SetLow sets the low token.
	SetLow(antlr.Token)

	// Getter signatures
	AllNUMBER() []antlr.TerminalNode
	NUMBER(i int) antlr.TerminalNode
	STRING() antlr.TerminalNode
	NAME() antlr.TerminalNode

	// IsOperandContext differentiates from other interfaces.
	IsOperandContext()
}

type OperandContext struct {
	antlr.BaseParserRuleContext
	parser antlr.Parser
	offset antlr.Token
	high   antlr.Token
	low    antlr.Token
}

func NewEmptyOperandContext() *OperandContext {
	var p = new(OperandContext)
	antlr.InitBaseParserRuleContext(&p.BaseParserRuleContext, nil, -1)
	p.RuleIndex = NP5ParserRULE_operand
	return p
}

func InitEmptyOperandContext(p *OperandContext) {
	antlr.InitBaseParserRuleContext(&p.BaseParserRuleContext, nil, -1)
	p.RuleIndex = NP5ParserRULE_operand
}

func (*OperandContext) IsOperandContext() {}

func NewOperandContext(parser antlr.Parser, parent antlr.ParserRuleContext, invokingState int) *OperandContext {
	var p = new(OperandContext)

	antlr.InitBaseParserRuleContext(&p.BaseParserRuleContext, parent, invokingState)

	p.parser = parser
	p.RuleIndex = NP5ParserRULE_operand

	return p
}

func (s *OperandContext) GetParser() antlr.Parser { return s.parser }

func (s *OperandContext) GetOffset() antlr.Token { return s.offset }

func (s *OperandContext) GetHigh() antlr.Token { return s.high }

func (s *OperandContext) GetLow() antlr.Token { return s.low }

func (s *OperandContext) SetOffset(v antlr.Token) { s.offset = v }

func (s *OperandContext) SetHigh(v antlr.Token) { s.high = v }

func (s *OperandContext) SetLow(v antlr.Token) { s.low = v }

func (s *OperandContext) AllNUMBER() []antlr.TerminalNode {
	return s.GetTokens(NP5ParserNUMBER)
}

func (s *OperandContext) NUMBER(i int) antlr.TerminalNode {
	return s.GetToken(NP5ParserNUMBER, i)
}

func (s *OperandContext) STRING() antlr.TerminalNode {
	return s.GetToken(NP5ParserSTRING, 0)
}

func (s *OperandContext) NAME() antlr.TerminalNode {
	return s.GetToken(NP5ParserNAME, 0)
}

func (s *OperandContext) GetRuleContext() antlr.RuleContext {
	return s
}

func (s *OperandContext) ToStringTree(ruleNames []string, recog antlr.Recognizer) string {
	return antlr.TreesStringTree(s, ruleNames, recog)
}

func (p *NP5Parser) Operand() (localctx IOperandContext) {
	localctx = NewOperandContext(p, p.GetParserRuleContext(), p.GetState())
	p.EnterRule(localctx, 6, NP5ParserRULE_operand)
	var _la int

	p.SetState(46)
	p.GetErrorHandler().Sync(p)
	if p.HasError() {
		goto errorExit
	}

	switch p.GetTokenStream().LA(1) {
	case NP5ParserNUMBER:
		p.EnterOuterAlt(localctx, 1)
		{
			p.SetState(30)
			p.Match(NP5ParserNUMBER)
			if p.HasError() {
				// Recognition error - abort rule
				goto errorExit
			}
		}

	case NP5ParserSTRING:
		p.EnterOuterAlt(localctx, 2)
		{
			p.SetState(31)
			p.Match(NP5ParserSTRING)
			if p.HasError() {
				// Recognition error - abort rule
				goto errorExit
			}
		}

	case NP5ParserNAME:
		p.EnterOuterAlt(localctx, 3)
		{
			p.SetState(32)
			p.Match(NP5ParserNAME)
			if p.HasError() {
				// Recognition error - abort rule
				goto errorExit
			}
		}
		p.SetState(35)
		p.GetErrorHandler().Sync(p)
		if p.HasError() {
			goto errorExit
		}
		_la = p.GetTokenStream().LA(1)

		if _la == NP5ParserT__2 {
			{
				p.SetState(33)
				p.Match(NP5ParserT__2)
				if p.HasError() {
					// Recognition error - abort rule
					goto errorExit
				}
			}
			{
				p.SetState(34)

				var _m = p.Match(NP5ParserNUMBER)

				localctx.(*OperandContext).offset = _m
				if p.HasError() {
					// Recognition error - abort rule
					goto errorExit
				}
			}

		}
		p.SetState(44)
		p.GetErrorHandler().Sync(p)
		if p.HasError() {
			goto errorExit
		}
		_la = p.GetTokenStream().LA(1)

		if _la == NP5ParserT__3 {
			{
				p.SetState(37)
				p.Match(NP5ParserT__3)
				if p.HasError() {
					// Recognition error - abort rule
					goto errorExit
				}
			}
			{
				p.SetState(38)

				var _m = p.Match(NP5ParserNUMBER)

				localctx.(*OperandContext).high = _m
				if p.HasError() {
					// Recognition error - abort rule
					goto errorExit
				}
			}
			p.SetState(41)
			p.GetErrorHandler().Sync(p)
			if p.HasError() {
				goto errorExit
			}
			_la = p.GetTokenStream().LA(1)

			if _la == NP5ParserT__0 {
				{
					p.SetState(39)
					p.Match(NP5ParserT__0)
					if p.HasError() {
						// Recognition error - abort rule
						goto errorExit
					}
				}
				{
					p.SetState(40)

					var _m = p.Match(NP5ParserNUMBER)

					localctx.(*OperandContext).low = _m
					if p.HasError() {
						// Recognition error - abort rule
						goto errorExit
					}
				}

			}
			{
				p.SetState(43)
				p.Match(NP5ParserT__4)
				if p.HasError() {
					// Recognition error - abort rule
					goto errorExit
				}
			}

		}

	default:
		p.SetError(antlr.NewNoViableAltException(p, nil, nil, nil, nil, nil))
		goto errorExit
	}

	if false {
		goto errorExit
	}
errorExit:
	if p.HasError() {
		v := p.GetError()
		localctx.SetException(v)
		p.GetErrorHandler().ReportError(p, v)
		p.GetErrorHandler().Recover(p, v)
		p.SetError(nil)
	}
	p.ExitRule()
	return localctx
}
