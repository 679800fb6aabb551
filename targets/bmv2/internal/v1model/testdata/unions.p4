// Header unions, a stack of them, and a stack index that depends on the packet.
#include <core.p4>
#include <v1model.p4>

header short_t { bit<8> value; }
header long_t { bit<16> value; }

header_union either_t {
    short_t short;
    long_t  long;
}

struct headers_t {
    short_t     request;
    short_t[2]  cells;
    either_t[2] items;
    either_t    copy;
}

struct metadata_t {}

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.request);
        packet.extract(hdr.cells.next);
        packet.extract(hdr.cells.next);
        packet.extract(hdr.items.next.short);
        transition select(hdr.items[0].short.value) {
            0: accept;
            default: second;
        }
    }
    state second {
        packet.extract(hdr.items.next.long);
        transition accept;
    }
}

control Forward(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (hdr.request.value < 2) {
            hdr.cells[hdr.request.value].value = hdr.cells[1 - hdr.request.value].value + 1;
        } else if (hdr.request.value == 2) {
            hdr.items[0].long.setValid();
            hdr.items[0].long.value = 0xffff;
        } else {
            hdr.copy = hdr.items[1];
            if (!hdr.copy.isValid()) {
                hdr.request.value = 0xff;
            }
        }
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) { apply {} }

control Deparse(packet_out packet, in headers_t hdr) {
    apply { packet.emit(hdr); }
}

control NoChecksum(inout headers_t hdr, inout metadata_t meta) { apply {} }

V1Switch(Parse(), NoChecksum(), Forward(), Finish(), NoChecksum(), Deparse()) main;
