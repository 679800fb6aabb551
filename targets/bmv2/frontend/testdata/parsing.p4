// select, lookahead, stacks, varbits, sub-parsers and parser errors.
#include <v1model.p4>

error { Refused }

header lead_t { bit<4> test; bit<4> low; bit<8> result; }
header tag_t { bit<1> last; bit<7> label; }
header blob_t { varbit<32> data; }
header peek_t { bit<4> high; bit<4> low; }
struct headers_t { lead_t lead; tag_t[2] tags; blob_t blob; }
struct meta_t {}

parser Tags(packet_in packet, inout tag_t[2] tags, inout bit<8> sum) {
    state start {
        packet.extract(tags.next);
        sum = sum + (bit<8>)tags.last.label;
        transition select(tags.last.last) { 1: accept; 0: start; }
    }
}

parser Parse(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    Tags() tags;
    bit<8> mark = 0x40;

    state start {
        packet.extract(hdr.lead);
        transition select(hdr.lead.test, hdr.lead.low) {
            (1, 3 .. 9):      marked;
            (1, 1 &&& 1):     odd;
            (2, _):           stack;
            (3, _):           blob;
            (4 .. 5, 0):      peek;
            (6, default):     skip;
        }
    }
    state marked { hdr.lead.result = mark; transition accept; }
    state odd { hdr.lead.result = 1; transition accept; }
    state stack {
        tags.apply(packet, hdr.tags, hdr.lead.result);
        hdr.lead.result = hdr.lead.result | mark;
        transition accept;
    }
    state blob {
        packet.extract(hdr.blob, (bit<32>)hdr.lead.low * 8);
        transition accept;
    }
    state peek {
        peek_t next = packet.lookahead<peek_t>();
        verify(next.high != 0xf, error.Refused);
        if (next.low == 0) { hdr.lead.result = 0xaa; } else { hdr.lead.result = next.low ++ next.high; }
        transition accept;
    }
    state skip { packet.advance((bit<32>)hdr.lead.low << 3); transition accept; }
}

control Run(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    apply {
        hdr.blob.setInvalid();
        if (sm.parser_error == error.NoError)               { sm.egress_spec = 1; }
        else if (sm.parser_error == error.Refused)          { sm.egress_spec = 3; }
        else if (sm.parser_error == error.StackOutOfBounds) { sm.egress_spec = 4; }
        else if (sm.parser_error == error.PacketTooShort)   { sm.egress_spec = 5; }
    }
}

#include "frame.p4"
