// The part of P4_16 that the built-in front end reads.
//
// The grammar is looser than the language: what may be declared where is
// checked afterwards, where the message can say more than "syntax error".
grammar P4;

// P4 cannot be parsed without knowing which names are types. Package syntax
// knows, and gives these two types to the tokens where it matters.
tokens {
    CAST_NAME, // the name in "(T) x"
    TYPE_LT    // the bracket in "f<T>(x)"
}

program : (declaration | ';')* EOF ;

declaration : annotation* definition ;

definition
    : variable                                                                # VariableDef
    | typeRef arguments name ('=' '{' methods+=declaration* '}')? ';'         # InstanceDef
    | kind=('typedef' | 'type') typeRef name ';'                              # AliasDef
    | kind=('header' | 'struct') name typeParameters? '{' field* '}'          # RecordDef
    | 'enum' typeRef? name '{' member (',' member)* ','? '}'                  # EnumDef
    | kind=('error' | 'match_kind') '{' name (',' name)* ','? '}'             # NamesDef
    | 'extern' name typeParameters? '{' (annotation* prototype ';')* '}'      # ExternDef
    | 'extern' prototype ';'                                                  # ExternFunctionDef
    | typeRef name typeParameters? parameters block                           # FunctionDef
    | 'action' name parameters block                                          # ActionDef
    | 'table' name '{' (annotation* property)* '}'                            # TableDef
    | 'state' name '{' statement* transition? '}'                             # StateDef
    | kind=('parser' | 'control' | 'package') name typeParameters?
      inputs=parameters settings=parameters?
      (';' | open='{' declaration* ('apply' annotation* block)? '}')          # BlockDef
    ;

variable       : constant='const'? typeRef name ('=' expr)? ';' ;
field          : annotation* typeRef name ';' ;
member         : name ('=' expr)? ;
prototype      : typeRef? name typeParameters? parameters ;
typeParameters : ('<' | TYPE_LT) name (',' name)* '>' ;
parameters     : '(' (parameter (',' parameter)*)? ')' ;
parameter      : annotation* direction=('in' | 'out' | 'inout')? typeRef name ('=' expr)? ;

annotation : '@' name ('(' balanced* ')' | structured='[' balanced* ']')? ;
balanced   : '(' balanced* ')' | '[' balanced* ']' | ~('(' | ')' | '[' | ']') ;

typeRef       : (baseType | tuple='tuple' typeArguments | global='.'? IDENTIFIER typeArguments?) ('[' expr ']')* ;
typeArguments : ('<' | TYPE_LT) typeRef (',' typeRef)* '>' ;
baseType
    : kind=('bool' | 'error' | 'string' | 'void' | '_')
    | kind=('bit' | 'int' | 'varbit') ('<' (INTEGER | '(' expr ')' | IDENTIFIER) '>')?
    ;

property
    : 'key' '=' '{' keyElement* '}'                                           # KeyProperty
    | 'actions' '=' '{' actionRef* '}'                                        # ActionsProperty
    | constant='const'? 'entries' '=' '{' entry* '}'                          # EntriesProperty
    | constant='const'? IDENTIFIER '=' expr ';'                               # ValueProperty
    ;
keyElement : expr ':' name annotation* ';' ;
actionRef  : annotation* term ';' ;
entry      : 'const'? ('priority' '=' priority=term ':')? keyset ':' call=term annotation* ';' ;

transition : 'transition' (name ';' | 'select' arguments '{' selectCase* '}') ;
selectCase : keyset ':' name ';' ;
keyset     : pattern | '(' pattern (',' pattern)* ')' ;
pattern    : 'default' | expr (op=('&&&' | '..') expr)? ;

block : '{' statement* '}' ;

statement
    : term (assignOp expr)? ';'                                               # SimpleStatement
    | annotation* variable                                                    # VariableStatement
    | annotation* block                                                       # BlockStatement
    | 'if' '(' expr ')' then=statement ('else' otherwise=statement)?          # IfStatement
    | 'switch' '(' expr ')' '{' switchCase* '}'                               # SwitchStatement
    | 'return' expr? ';'                                                      # ReturnStatement
    | 'exit' ';'                                                              # ExitStatement
    | ';'                                                                     # NullStatement
    ;
assignOp   : '=' | COMPOUND_ASSIGN | '>' '>=' ;
switchCase : ('default' | expr) ':' block? ;

// Unlike C, P4 binds &, ^ and | tighter than comparisons. A right shift is two
// tokens, so that register<bit<8>> closes.
expr
    : term                                                                    # TermExpr
    | '{' (argument (',' argument)* ','?)? '}'                                # ListExpr
    | '(' (baseType | CAST_NAME) ')' expr                                     # CastExpr
    | op=('!' | '~' | '-' | '+') expr                                         # UnaryExpr
    | left=expr op=('*' | '/' | '%') right=expr                               # BinaryExpr
    | left=expr op=('+' | '-' | '|+|' | '|-|' | '++') right=expr              # BinaryExpr
    | left=expr (op='<<' | op='>' shift='>') right=expr                       # BinaryExpr
    | left=expr op='&' right=expr                                             # BinaryExpr
    | left=expr op='^' right=expr                                             # BinaryExpr
    | left=expr op='|' right=expr                                             # BinaryExpr
    | left=expr op=('<' | '>' | '<=' | '>=') right=expr                       # BinaryExpr
    | left=expr op=('==' | '!=') right=expr                                   # BinaryExpr
    | left=expr op='&&' right=expr                                            # BinaryExpr
    | left=expr op='||' right=expr                                            # BinaryExpr
    | <assoc=right> cond=expr '?' then=expr ':' otherwise=expr                # ChoiceExpr
    ;

term
    : (INTEGER | STRING | 'true' | 'false' | '_')                             # LiteralTerm
    | (global='.'? name | 'error')                                            # NameTerm
    | '(' expr ')'                                                            # ParenTerm
    | term '.' name                                                           # MemberTerm
    | term '[' high=expr (sized='+'? ':' low=expr)? ']'                       # IndexTerm
    | term (TYPE_LT typeRef (',' typeRef)* '>')? arguments                    # CallTerm
    ;

arguments : '(' (argument (',' argument)*)? ')' ;
argument  : (name '=')? expr ;

name : IDENTIFIER | 'actions' | 'apply' | 'entries' | 'key' | 'priority' | 'state' | 'type' ;

// No rule takes these, so a program that uses one is refused by that name.
UNSUPPORTED : 'abstract' | 'for' | 'header_union' | 'this' | 'value_set' | '...' | '{#}' ;

COMPOUND_ASSIGN : ('+' | '-' | '*' | '/' | '%' | '&' | '|' | '^' | '<<' | '|+|' | '|-|') '=' ;
IDENTIFIER      : [a-zA-Z_] [a-zA-Z_0-9]* ;
INTEGER         : [0-9] [a-zA-Z_0-9]* ; // its form is checked with its value
STRING          : OPEN_STRING '"' ;

// For the preprocessor, which takes them out.
HASH    : '#' ;
NEWLINE : '\n' ;

SPACE         : ([ \t\r\f] | SPLICE)+ -> skip ;
LINE_COMMENT  : '//' (SPLICE | ~'\n')* -> skip ;
BLOCK_COMMENT : OPEN_COMMENT '*'+ '/' -> skip ;

// An error only where the preprocessor keeps it.
UNCLOSED : OPEN_STRING | OPEN_COMMENT ;
STRAY    : . ;

fragment SPLICE       : '\\' '\r'? '\n' ;
fragment OPEN_STRING  : '"' (~["\\\n] | '\\' .)* ;
fragment OPEN_COMMENT : '/*' (~'*' | '*'+ ~[*/])* ;
