// Copy-in and copy-out, the order of side effects, return and exit.
#include <v1model.p4>

header bytes_t { bit<8> test; bit<8> a; bit<8> b; bit<8> c; }
struct headers_t { bytes_t h; bytes_t extra; }
struct pair_t { bit<8> x; bit<8> y; }
struct meta_t { pair_t pair; }

parser Parse(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    state start { packet.extract(hdr.h); transition accept; }
}

bit<8> bump(inout bit<8> n) { n = n + 1; return n; }

bit<8> least(in bit<8> x, in bit<8> y) {
    if (x < y) { return x; }
    return y;
}

void overwrite(inout bit<8> first, in bit<8> original, out bit<8> seen) {
    first = 0xff;
    seen = original;
}

void fill(out bytes_t fresh, out bit<8> wasValid) {
    wasValid = (bit<8>)(bit<1>)fresh.isValid();
    fresh = { 1, 2, 3, 4 };
}

control Stop(inout bit<8> result, in bit<8> original) {
    apply {
        result = original + 0x10;
        if (original == 1) { exit; }
        if (original == 2) { return; }
        result = result + 0x10;
    }
}

control Run(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    Stop() stop;

    action shadow(inout bit<8> n) {
        n = 7;
        hdr.h.b = hdr.h.a; // still the old value: n is a copy
    }
    action drop(inout standard_metadata_t copy) { mark_to_drop(copy); }

    apply {
        sm.egress_spec = 1;
        switch (hdr.h.test) {
            1: { hdr.h.c = hdr.h.a + bump(hdr.h.a) + hdr.h.a; }
            2: { overwrite(hdr.h.a, hdr.h.a, hdr.h.b); }
            3: { shadow(hdr.h.a); }
            4: { hdr.h = { hdr.h.test, hdr.h.b, hdr.h.a, least(hdr.h.a, hdr.h.b) }; }
            5: { if (hdr.h.a == 0 || bump(hdr.h.b) == 1) { hdr.h.c = 0xcc; } }
            6: { hdr.h.c = hdr.h.a == 0 ? bump(hdr.h.a) : bump(hdr.h.b); }
            7: { stop.apply(hdr.h.a, hdr.h.a); hdr.h.c = 0xee; }
            8: { hdr.extra = hdr.h; fill(hdr.extra, hdr.h.c); }
            9:
            10: {
                meta.pair = { y = hdr.h.a, x = hdr.h.b };
                pair_t other = meta.pair;
                other.x[3:0] = other.y[7:4];
                hdr.h.c = other == meta.pair ? 8w0 : other.x;
            }
            default: { drop(sm); }
        }
    }
}

#include "frame.p4"
