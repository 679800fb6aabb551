// The assembly language of wiresum's model of the NP-5. Directives and
// instructions have one form; what their words mean is up to the assembler.
// It parses a line at a time, so that one error hides no other.
grammar NP5;

line      : label? statement? EOF ;
label     : NAME ':' ;
statement : word=(NAME | DIRECTIVE) (operand (',' operand)*)? ;

operand
    : NUMBER
    | STRING
    | NAME ('+' offset=NUMBER)? ('[' high=NUMBER (':' low=NUMBER)? ']')?
    ;

DIRECTIVE : '.' [a-z]+ ;
NAME      : [A-Za-z_] [A-Za-z0-9_.]* ;
NUMBER    : [0-9] [0-9A-Za-z_.]* ;  // the assembler explains what is wrong with 1.5
STRING    : '"' ~["\r\n]* '"' ;
COMMENT   : ';' ~[\n]* -> skip ;
SPACE     : [ \t\r]+ -> skip ;
STRAY     : . ;
