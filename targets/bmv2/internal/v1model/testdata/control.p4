// One of everything that P4Runtime can reach. A frame is a single probe header.
#include <core.p4>
#include <v1model.p4>

const bit<9> CPU_PORT = 255;

@controller_header("packet_out")
header packet_out_t {
    bit<9> port;
    bit<7> tag;
}

@controller_header("packet_in")
header packet_in_t {
    bit<7> tag;
    bit<9> port;
}

header probe_t {
    bit<8>  kind;
    bit<16> key;
    bit<8>  result;
}

struct headers_t {
    packet_out_t packet_out;
    packet_in_t  packet_in;
    probe_t      probe;
}

struct metadata_t {
    bit<12> short_key;
}

struct sighting_t {
    bit<16> key;
    bit<9>  port;
}

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        transition select(std.ingress_port) {
            CPU_PORT: from_controller;
            default:  probe;
        }
    }
    state from_controller {
        packet.extract(hdr.packet_out);
        transition probe;
    }
    state probe {
        packet.extract(hdr.probe);
        transition accept;
    }
}

control Forward(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    counter(4, CounterType.packets_and_bytes) kinds;
    direct_counter(CounterType.packets_and_bytes) hits;
    register<bit<8>>(1) visits;

    action set(bit<8> result) { hdr.probe.result = result; }
    action drop() { mark_to_drop(std); }
    action unused() { hdr.probe.result = 0xee; }

    table by_value {
        key = { hdr.probe.key: exact; }
        actions = { set; drop; }
        default_action = set(0xdd);
        counters = hits;
        size = 3;
    }
    table by_prefix {
        key = { hdr.probe.key: lpm; }
        actions = { set; @defaultonly drop; @tableonly unused; }
        default_action = drop();
    }
    table by_rank {
        key = { hdr.probe.key: range; meta.short_key: ternary; std.ingress_port: optional; }
        actions = { set; }
        const default_action = set(0xdd);
    }
    table fixed {
        key = { hdr.probe.key: exact; }
        actions = { set; }
        const entries = { 1: set(0x11); 2: set(0x22); }
        default_action = set(0xdd);
    }

    apply {
        std.egress_spec = 1;
        meta.short_key = hdr.probe.key[11:0];
        // A release build of BMv2 checks no index, and would write past the counter.
        if (hdr.probe.kind < 4) { kinds.count((bit<32>) hdr.probe.kind); }
        if (hdr.packet_out.isValid()) {
            std.egress_spec = hdr.packet_out.port;
            hdr.probe.result = (bit<8>) hdr.packet_out.tag;
        } else if (hdr.probe.kind == 0) {
            by_value.apply();
        } else if (hdr.probe.kind == 1) {
            by_prefix.apply();
        } else if (hdr.probe.kind == 2) {
            by_rank.apply();
        } else if (hdr.probe.kind == 3) {
            fixed.apply();
        } else if (hdr.probe.kind == 4) {
            digest<sighting_t>(1, { hdr.probe.key, std.ingress_port });
        } else if (hdr.probe.kind == 5) {
            visits.read(hdr.probe.result, 0);
            visits.write(0, hdr.probe.result + 1);
        } else {
            std.egress_spec = CPU_PORT;
        }
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (std.egress_port == CPU_PORT) {
            hdr.packet_in.setValid();
            hdr.packet_in.tag = 0x55;
            hdr.packet_in.port = std.ingress_port;
        }
    }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr.packet_in);
        packet.emit(hdr.probe);
    }
}

control NoChecksum(inout headers_t hdr, inout metadata_t meta) { apply {} }

V1Switch(Parse(), NoChecksum(), Forward(), Finish(), NoChecksum(), Deparse()) main;
