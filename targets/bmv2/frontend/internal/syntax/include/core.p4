// The names that the P4_16 specification puts in every program's reach.
#ifndef _CORE_P4_
#define _CORE_P4_

// Numbered in this order, as p4c numbers them.
error { NoError, PacketTooShort, NoMatch, StackOutOfBounds, HeaderTooShort, ParserTimeout, ParserInvalidArgument }

match_kind { exact, lpm, ternary }

action NoAction() {}

extern packet_in {
    void    advance(in bit<32> sizeInBits);
    void    extract<H>(out H hdr);
    void    extract<H>(out H variableSizeHeader, in bit<32> variableFieldSizeInBits);
    bit<32> length();
    V       lookahead<V>();
}

extern packet_out {
    void emit<H>(in H hdr);
}

extern bool static_assert(bool check);
extern bool static_assert(bool check, string message);
extern void verify(in bool check, in error toSignal);

#endif
