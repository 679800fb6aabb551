// An IPv4 router with the wiresum classifier inside. The lines that the
// classifier needs are marked "wiresum"; the rest is an ordinary router.
//
//   wiresum verify BUNDLE DATA --program router.p4
//   wiresum deploy BUNDLE --program router.p4 --device HOST:PORT
//
// Your own controller fills the table `routes`, which wiresum leaves alone.

#include <core.p4>
#include <v1model.p4>
#include "classifier.p4"  // wiresum: from the bundle

header ethernet_h {
    bit<48> destination;
    bit<48> source;
    bit<16> ether_type;
}

header ipv4_h {
    bit<4>  version;
    bit<4>  ihl;
    bit<6>  dscp;
    bit<2>  ecn;
    bit<16> total_length;
    bit<16> identification;
    bit<3>  flags;
    bit<13> fragment_offset;
    bit<8>  ttl;
    bit<8>  protocol;
    bit<16> checksum;
    bit<32> source;
    bit<32> destination;
}

header tcp_h {
    bit<16> source_port;
    bit<16> destination_port;
    bit<32> sequence;
    bit<32> acknowledgment;
    bit<4>  data_offset;
    bit<4>  reserved;
    bit<8>  flags;
    bit<16> window;
    bit<16> checksum;
    bit<16> urgent_pointer;
}

header udp_h {
    bit<16> source_port;
    bit<16> destination_port;
    bit<16> length;
    bit<16> checksum;
}

struct headers_t {
    wiresum_probe_h probe;  // wiresum: first, so that it is emitted first
    ethernet_h      ethernet;
    ipv4_h          ipv4;
    tcp_h           tcp;
    udp_h           udp;
}

struct metadata_t { }

parser RouterParser(packet_in frame, out headers_t hdr, inout metadata_t meta,
                    inout standard_metadata_t standard_metadata) {
    WiresumProbeParser() probe_parser;  // wiresum

    state start {
        probe_parser.apply(frame, standard_metadata.ingress_port, hdr.probe);  // wiresum
        frame.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            0x0800: parse_ipv4;
            default: accept;
        }
    }
    state parse_ipv4 {
        frame.extract(hdr.ipv4);
        transition select(hdr.ipv4.version, hdr.ipv4.ihl, hdr.ipv4.fragment_offset, hdr.ipv4.protocol) {
            (4, 5, 0, 6): parse_tcp;
            (4, 5, 0, 17): parse_udp;
            default: accept;
        }
    }
    state parse_tcp {
        frame.extract(hdr.tcp);
        transition accept;
    }
    state parse_udp {
        frame.extract(hdr.udp);
        transition accept;
    }
}

control RouterVerifyChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply {
        verify_checksum(hdr.ipv4.isValid(),
            { hdr.ipv4.version, hdr.ipv4.ihl, hdr.ipv4.dscp, hdr.ipv4.ecn, hdr.ipv4.total_length,
              hdr.ipv4.identification, hdr.ipv4.flags, hdr.ipv4.fragment_offset, hdr.ipv4.ttl,
              hdr.ipv4.protocol, hdr.ipv4.source, hdr.ipv4.destination },
            hdr.ipv4.checksum, HashAlgorithm.csum16);
    }
}

// wiresum: say what the packet is, in the classifier's terms.
control Describe(in headers_t hdr, out wiresum_packet_t packet) {
    apply {
        packet = { WIRESUM_NOT_TCP_OR_UDP, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 };
        if (!hdr.ipv4.isValid()) {
            packet.skip = WIRESUM_NOT_IP;
        } else {
            packet.source = (bit<128>) hdr.ipv4.source;
            packet.destination = (bit<128>) hdr.ipv4.destination;
            packet.protocol = hdr.ipv4.protocol;
            packet.ttl = hdr.ipv4.ttl;
            packet.ip_length = hdr.ipv4.total_length;
            if (hdr.tcp.isValid() && hdr.tcp.data_offset >= 5) {
                packet.skip = WIRESUM_NOT_SKIPPED;
                packet.source_port = hdr.tcp.source_port;
                packet.destination_port = hdr.tcp.destination_port;
                packet.header_length = 20 + ((bit<16>) hdr.tcp.data_offset << 2);
                packet.tcp_flags = hdr.tcp.flags;
            } else if (hdr.udp.isValid()) {
                packet.skip = WIRESUM_NOT_SKIPPED;
                packet.source_port = hdr.udp.source_port;
                packet.destination_port = hdr.udp.destination_port;
                packet.header_length = 20 + 8;
            }
        }
    }
}

control RouterIngress(inout headers_t hdr, inout metadata_t meta,
                      inout standard_metadata_t standard_metadata) {
    Describe() describe;             // wiresum
    WiresumClassifier() classifier;  // wiresum

    action drop() {
        mark_to_drop(standard_metadata);
    }
    action route(bit<48> next_hop, bit<9> port) {
        hdr.ethernet.source = hdr.ethernet.destination;
        hdr.ethernet.destination = next_hop;
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
        standard_metadata.egress_spec = port;
    }
    table routes {
        key = { hdr.ipv4.destination : lpm; }
        actions = { route; drop; }
        default_action = drop();
        size = 1024;
    }

    apply {
        wiresum_packet_t packet;                                         // wiresum
        wiresum_result_t result;                                         // wiresum
        describe.apply(hdr, packet);                                     // wiresum
        classifier.apply(packet, hdr.probe, standard_metadata, result);  // wiresum
        if (result.is_probe) {                                           // wiresum
            standard_metadata.egress_spec = WIRESUM_CPU_PORT;            // wiresum
        } else if (!hdr.ipv4.isValid() || hdr.ipv4.ihl != 5 || hdr.ipv4.ttl <= 1
                   || standard_metadata.checksum_error == 1 || result.drop == 1) {
            drop();
        } else {
            // A router picks its own ports, so it ignores result.steer.
            routes.apply();
            if (result.mark == 1) {
                hdr.ipv4.dscp = result.dscp;
            }
        }
    }
}

control RouterEgress(inout headers_t hdr, inout metadata_t meta,
                     inout standard_metadata_t standard_metadata) {
    apply { }
}

control RouterUpdateChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply {
        update_checksum(hdr.ipv4.isValid(),
            { hdr.ipv4.version, hdr.ipv4.ihl, hdr.ipv4.dscp, hdr.ipv4.ecn, hdr.ipv4.total_length,
              hdr.ipv4.identification, hdr.ipv4.flags, hdr.ipv4.fragment_offset, hdr.ipv4.ttl,
              hdr.ipv4.protocol, hdr.ipv4.source, hdr.ipv4.destination },
            hdr.ipv4.checksum, HashAlgorithm.csum16);
    }
}

control RouterDeparser(packet_out frame, in headers_t hdr) {
    apply {
        frame.emit(hdr);
    }
}

V1Switch(RouterParser(), RouterVerifyChecksum(), RouterIngress(), RouterEgress(),
         RouterUpdateChecksum(), RouterDeparser()) main;
