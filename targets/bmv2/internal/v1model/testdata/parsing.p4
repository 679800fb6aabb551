// Stacks, varbits, lookahead, and the errors of a parser.
#include <core.p4>
#include <v1model.p4>

error { Odd }

header first_t {
    bit<4> layout;
    bit<4> edit;
    bit<8> argument;
    bit<8> outcome;
}

header label_t {
    bit<1> last;
    bit<7> value;
}

header options_t {
    bit<4>     before;
    varbit<96> bytes;
    bit<4>     after;
}

struct headers_t {
    first_t    first;
    label_t[3] labels;
    options_t  options;
    options_t  copy;
}

struct metadata_t {}

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.first);
        transition select(hdr.first.layout, hdr.first.argument) {
            (1, _):              label;
            (2, _):              options;
            (3, 0x80 &&& 0x80):  peek;
            (4, _):              skip;
            (5, _):              even;
            default:             accept;
        }
    }
    state label {
        packet.extract(hdr.labels.next);
        transition select(hdr.labels.last.last) {
            0: label;
            1: accept;
        }
    }
    state options {
        packet.extract(hdr.options, (bit<32>) hdr.first.argument);
        transition accept;
    }
    state peek {
        hdr.first.argument = packet.lookahead<bit<16>>()[11:4];
        transition accept;
    }
    state skip {
        packet.advance((bit<32>) hdr.first.argument);
        transition accept;
    }
    state even {
        verify(hdr.first.argument[0:0] == 0, error.Odd);
        transition accept;
    }
}

control Forward(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (std.parser_error == error.PacketTooShort) {
            hdr.first.outcome = 1;
        } else if (std.parser_error == error.StackOutOfBounds) {
            hdr.first.outcome = 2;
        } else if (std.parser_error == error.HeaderTooShort) {
            hdr.first.outcome = 3;
        } else if (std.parser_error == error.ParserInvalidArgument) {
            hdr.first.outcome = 4;
        } else if (std.parser_error == error.Odd) {
            hdr.first.outcome = 5;
        }
        if (hdr.first.edit == 1) {
            hdr.labels.push_front(1);
            hdr.labels[0].setValid();
            hdr.labels[0].value = 0x7f;
        } else if (hdr.first.edit == 2) {
            hdr.labels.pop_front(2);
        } else if (hdr.first.edit == 3) {
            hdr.labels[1].setInvalid();
        } else if (hdr.first.edit == 4) {
            hdr.copy = hdr.options;
        } else if (hdr.first.edit == 5) {
            hdr.copy.setValid();
            hdr.copy.bytes = hdr.options.bytes;
        }
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) { apply {} }

control Deparse(packet_out packet, in headers_t hdr) {
    apply { packet.emit(hdr); }
}

control NoChecksum(inout headers_t hdr, inout metadata_t meta) { apply {} }

V1Switch(Parse(), NoChecksum(), Forward(), Finish(), NoChecksum(), Deparse()) main;
