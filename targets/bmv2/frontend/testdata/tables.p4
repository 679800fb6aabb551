// Tables, externs and every name that the control plane sees.
#define V1MODEL_VERSION 20200408
#include <v1model.p4>

#define SLOTS 16
#define LOW_NIBBLE(x) x[3:0]

enum bit<8> Test { Route = 1, Rank = 2, Count = 3, Hash = 4, Signed = 5, Stored = 6 }
const bit<8> FLAGS = 0xA5;

@controller_header("packet_in")
header up_t { bit<9> port; @id(7) bit<7> reason; }
header probe_t { Test test; bit<16> key; bit<8> result; }
struct headers_t { up_t up; probe_t probe; }
struct meta_t { @name("renamed") bit<8> flags; }
struct sighting_t { bit<16> key; bit<8> count; }

parser Parse(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    state start { packet.extract(hdr.probe); transition accept; }
}

register<bit<8>, bit<4>>(SLOTS) visits;
register<int<8>, bit<4>>(SLOTS) balances;

control Ranking(in bit<16> word, inout bit<8> result) {
    action set(bit<8> to) { result = to; }
    @brief("Constant entries, in order")
    table ranks {
        key = { word[15:8] : ternary; word[7:0] : range @name("low"); result : optional; }
        actions = { set; @defaultonly NoAction; }
        const entries = {
            (0x10 &&& 0xf0, 5 .. 9, _): set(1);
            (0x12, _, 0):               set(2);
        }
    }
    apply { if (ranks.apply().miss) { result = 0xdd; } }
}

@name("ignored")
control Run(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    @name("order") Ranking() ranking;
    direct_counter(CounterType.packets_and_bytes) hits;
    @name(".tests") counter<bit<8>>(256, CounterType.packets) tests;

    @id(0x42) action forward(bit<9> port) { hits.count(); sm.egress_spec = port; }
    action set(inout bit<8> field, bit<8> to) { hits.count(); field = to; }
    action halve(int<8> n) { hdr.probe.result = (bit<8>)(n >> 1); }

    @owner("tests", 2)
    table routes {
        key = { hdr.probe.key : lpm; hdr.probe.isValid() : exact; meta.flags & FLAGS : exact; }
        actions = { forward; set(hdr.probe.result); }
        default_action = set(hdr.probe.result, 0xdd);
        counters = hits;
        size = SLOTS;
    }
    @hidden table signs {
        actions = { halve; }
        const default_action = halve(6);
    }

    apply {
        sm.egress_spec = 1;
        tests.count((bit<8>)hdr.probe.test);
        if (hdr.probe.test == Test.Route) {
            switch (routes.apply().action_run) { forward: { hdr.probe.result = 0x0f; } }
        } else if (hdr.probe.test == Test.Rank) {
            ranking.apply(hdr.probe.key, hdr.probe.result);
        } else if (hdr.probe.test == Test.Count) {
            visits.read(hdr.probe.result, LOW_NIBBLE(hdr.probe.key));
            visits.write(LOW_NIBBLE(hdr.probe.key), hdr.probe.result |+| 0x70);
            digest<sighting_t>(1, { hdr.probe.key, hdr.probe.result });
        } else if (hdr.probe.test == Test.Hash) {
            hash(hdr.probe.key, HashAlgorithm.crc16, 16w0, { 64w0x3132333435363738, hdr.probe.result + 1 }, 32w65536);
        } else if (hdr.probe.test == Test.Signed) {
            signs.apply();
        } else {
            int<8> balance;
            balances.write(0, (int<8>)hdr.probe.result);
            balances.read(balance, 0);
            halve(balance);
        }
    }
}

#include "frame.p4"
