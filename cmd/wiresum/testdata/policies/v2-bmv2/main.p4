// A limiter of TCP receive windows for BMv2, compiled by wiresum. It is a bump
// in the wire: ports 0 and 1 are a pair, 2 and 3, and so on. It lowers the
// window of acknowledgements that enter by a controlled port, to a controller's
// limit or else to the one in the policy's table.

#include <core.p4>
#include <v1model.p4>

const bit<32> SLOTS = 65536;
const bit<32> PORTS = 512;
const bit<48> IDLE_EPOCHS = 32;  // after which a flow can lose its slot

const bit<8> FIN = 0x01;
const bit<8> SYN = 0x02;
const bit<8> RST = 0x04;
const bit<8> ACK = 0x10;

header ethernet_h {
    bit<96> addresses;
    bit<16> ether_type;
}

header vlan_h {
    bit<16> tag;
    bit<16> ether_type;
}

header ipv4_h {
    bit<4>  version;
    bit<4>  ihl;
    bit<43> before_offset;
    bit<13> fragment_offset;
    bit<8>  ttl;
    bit<8>  protocol;
    bit<16> checksum;
    bit<32> source;
    bit<32> destination;
}

header ipv4_options_h {
    varbit<320> options;
}

header ipv6_h {
    bit<4>   version;
    bit<44>  before_next_header;
    bit<8>   next_header;
    bit<8>   hop_limit;
    bit<128> source;
    bit<128> destination;
}

header word_h {
    bit<64> word;
}

header tcp_h {
    bit<16> source;
    bit<16> destination;
    bit<32> sequence;
    bit<32> ack;
    bit<4>  data_offset;
    bit<4>  reserved;
    bit<8>  flags;
    bit<16> window;
    bit<16> checksum;
    bit<16> urgent;
}

header byte_h {
    bit<8> value;
}

struct headers_t {
    ethernet_h     ethernet;
    vlan_h[2]      vlans;
    ipv4_h         ipv4;
    ipv4_options_h ipv4_options;
    ipv6_h         ipv6;
    word_h[16]     ipv6_extensions;
    tcp_h          tcp;
    byte_h[40]     options;  // of a SYN
}

struct metadata_t {
    bit<8>   ip_version;
    bit<128> source;
    bit<128> destination;
    bit<16>  segment;   // the MSS option
    bit<8>   scale;     // the window scale option,
    bit<1>   scales;    // if there is one
    bit<1>   readable;  // the options are well formed, and sign nothing
}

// What a flow reports once in each epoch, since registers cannot be read.
struct wiresum_flow_t {
    bit<296> flow;
    bit<9>   port;
    bit<64>  packets;
    bit<64>  bytes;
}

parser WindowParser(packet_in frame, out headers_t hdr, inout metadata_t meta,
                    inout standard_metadata_t standard_metadata) {
    bit<16> ether_type;
    bit<8>  protocol;
    bit<64> extension;
    bit<8>  more;  // words of an extension header, or bytes of an option
    bit<8>  left;  // bytes of options
    bit<16> kind_and_length;

    state start {
        frame.extract(hdr.ethernet);
        ether_type = hdr.ethernet.ether_type;
        transition network;
    }
    state network {
        transition select(ether_type) {
            0x8100: vlan;
            0x88a8: vlan;
            0x0800: ipv4;
            0x86dd: ipv6;
            default: accept;
        }
    }
    state vlan {
        frame.extract(hdr.vlans.next);
        ether_type = hdr.vlans.last.ether_type;
        transition network;
    }

    state ipv4 {
        frame.extract(hdr.ipv4);
        meta.ip_version = 4;
        meta.source = (bit<128>) hdr.ipv4.source;
        meta.destination = (bit<128>) hdr.ipv4.destination;
        transition select(hdr.ipv4.version, hdr.ipv4.ihl, hdr.ipv4.fragment_offset, hdr.ipv4.protocol) {
            (4, 5, 0, 6): tcp;
            (4, 6 .. 15, 0, 6): ipv4_options;
            default: accept;
        }
    }
    state ipv4_options {
        frame.extract(hdr.ipv4_options, ((bit<32>) hdr.ipv4.ihl - 5) << 5);
        transition tcp;
    }

    state ipv6 {
        frame.extract(hdr.ipv6);
        meta.ip_version = 6;
        meta.source = hdr.ipv6.source;
        meta.destination = hdr.ipv6.destination;
        protocol = hdr.ipv6.next_header;
        transition select(hdr.ipv6.version) {
            6: next_header;
            default: accept;
        }
    }
    state next_header {
        transition select(protocol) {
            6: tcp;
            0: ipv6_options;   // hop by hop
            43: ipv6_options;  // routing
            60: ipv6_options;  // destination
            44: ipv6_fragment;
            default: accept;
        }
    }
    state ipv6_options {
        extension = frame.lookahead<bit<64>>();
        protocol = extension[63:56];
        more = extension[55:48];
        transition extension_word;
    }
    state ipv6_fragment {
        extension = frame.lookahead<bit<64>>();
        protocol = extension[63:56];
        more = 0;
        transition select(extension[47:35]) {
            0: extension_word;
            default: accept;
        }
    }
    state extension_word {
        frame.extract(hdr.ipv6_extensions.next);
        more = more - 1;
        transition select(more) {
            255: next_header;
            default: extension_word;
        }
    }

    state tcp {
        frame.extract(hdr.tcp);
        meta.segment = 1220;
        left = ((bit<8>) hdr.tcp.data_offset - 5) << 2;
        transition select(hdr.tcp.flags, hdr.tcp.data_offset) {
            (SYN &&& SYN, 5 .. 15): next_option;
            default: accept;
        }
    }
    state next_option {
        transition select(left) {
            0: options_read;
            default: option_kind;
        }
    }
    state option_kind {
        more = 1;
        transition select(frame.lookahead<bit<8>>()) {
            0: options_read;
            1: option_byte;
            19: accept;  // MD5
            29: accept;  // TCP-AO
            default: option_length;
        }
    }
    state option_length {
        kind_and_length = frame.lookahead<bit<16>>();
        more = kind_and_length[7:0];
        transition select(more |-| left, kind_and_length) {
            (1 .. 255, _): accept;
            (_, 0x0000 &&& 0x00fe): accept;
            (_, 0x0204): mss;
            (_, 0x0303): scale;
            default: option_byte;
        }
    }
    state mss {
        meta.segment = (bit<16>) frame.lookahead<bit<32>>();
        transition option_byte;
    }
    state scale {
        meta.scale = (bit<8>) frame.lookahead<bit<24>>();
        meta.scales = 1;
        transition option_byte;
    }
    state option_byte {
        frame.extract(hdr.options.next);
        left = left - 1;
        more = more - 1;
        transition select(more) {
            0: next_option;
            default: option_byte;
        }
    }
    state options_read {
        meta.readable = 1;
        transition accept;
    }
}

control WindowIngress(inout headers_t hdr, inout metadata_t meta,
                      inout standard_metadata_t standard_metadata) {
    register<bit<608>>(SLOTS) flows;
    register<bit<448>>(PORTS) meters;
    counter(PORTS, CounterType.packets_and_bytes) received;
    counter(PORTS, CounterType.packets_and_bytes) queued;
    counter(PORTS, CounterType.packets_and_bytes) damaged;

    bit<48>  now = 0;
    bit<296> flow_key = 0;
    bit<32>  slot = 0;
    bit<32>  limit = 0;  // 0 for none
    bit<16>  window = 0;

    // A slot of flows: one direction of a connection.
    bit<296> holder = 0;
    bit<64>  bytes = 0;
    bit<64>  packets = 0;
    bit<48>  seen = 0;     // the last epoch in which it was active
    bit<32>  first = 0;    // the sequence number of the receiver's SYN
    bit<32>  acked = 0;    // the highest acknowledgement,
    bit<32>  edge = 0;     // and right edge, that the sender was shown
    bit<16>  offered = 0;  // the window of that SYN, as it went on
    bit<16>  segment = 0;
    bit<7>   scale = 0;
    bit<1>   agreed = 0;   // the handshake has settled the scale

    action load_flow() {
        bit<608> cell;
        hash(slot, HashAlgorithm.crc32, 32w0, { flow_key }, SLOTS);
        flows.read(cell, slot);
        holder = cell[607:312];
        bytes = cell[311:248];
        packets = cell[247:184];
        seen = cell[183:136];
        first = cell[135:104];
        acked = cell[103:72];
        edge = cell[71:40];
        offered = cell[39:24];
        segment = cell[23:8];
        scale = cell[7:1];
        agreed = cell[0:0];
    }
    action store_flow() {
        flows.write(slot, holder ++ bytes ++ packets ++ seen ++ first ++
            acked ++ edge ++ offered ++ segment ++ scale ++ agreed);
    }

    // A port's meter: its flows, bytes and highest claim to the lead in this
    // epoch and the last, and the lease.
    bit<64> claim = 0;
    bit<64> last_claim = 0;
    bit<48> epoch = 0;
    bit<64> port_bytes = 0;
    bit<64> last_bytes = 0;
    bit<32> port_flows = 0;
    bit<32> last_flows = 0;
    bit<32> last_beat = 0;
    bit<48> expiry = 0;

    action load_meter() {
        bit<448> cell;
        meters.read(cell, (bit<32>) standard_metadata.ingress_port);
        claim = cell[447:384];
        last_claim = cell[383:320];
        epoch = cell[319:272];
        port_bytes = cell[271:208];
        last_bytes = cell[207:144];
        port_flows = cell[143:112];
        last_flows = cell[111:80];
        last_beat = cell[79:48];
        expiry = cell[47:0];
    }
    action store_meter() {
        meters.write((bit<32>) standard_metadata.ingress_port,
                     claim ++ last_claim ++ epoch ++ port_bytes ++ last_bytes
                     ++ port_flows ++ last_flows ++ last_beat ++ expiry);
    }

    // If not zero, the time in microseconds. Only verification sets it.
    action set_clock(bit<48> time) { now = time; }
    table clock {
        actions = { set_clock; }
        default_action = set_clock(0);
    }

    bit<1>  controlled = 0;
    bit<32> medium = 0;
    bit<32> high = 0;
    bit<8>  doublings = 0;
    bit<32> beat = 0;
    bit<32> lease = 0;
    action control_port(bit<32> medium_bytes, bit<32> high_bytes, bit<8> window_doublings,
                        bit<32> new_beat, bit<32> lease_microseconds, bit<32> newcomer_limit) {
        controlled = 1;
        medium = medium_bytes;
        high = high_bytes;
        doublings = window_doublings;
        beat = new_beat;
        lease = lease_microseconds;
        limit = newcomer_limit;
    }
    table ports {
        key = { standard_metadata.ingress_port : exact; }
        actions = { control_port; }
        size = PORTS;
    }

    action set_flow_limit(bit<32> limit_bytes) { limit = limit_bytes; }
    table limits {
        key = { flow_key : exact; }
        actions = { set_flow_limit; }
        size = SLOTS;
    }

    // Writing live is the one step that changes policies.
    bit<1>  bank = 0;
    bit<32> version = 0;
    action use_bank(bit<1> live_bank, bit<32> live_version) {
        bank = live_bank;
        version = live_version;
    }
    @brief("wiresum program=c8e1b66d97a522f572beaeccc662fd1d target=bmv2 frame=2 kind=rwnd")
    table live {
        actions = { use_bank; }
        default_action = use_bank(0, 0);
    }

    // The version that each bank holds. The controller changes it before it touches the bank.
    bit<32> bank_version = 0;
    action describe_bank(bit<32> held) { bank_version = held; }
    table bank_headers {
        key = { bank : exact; }
        actions = { describe_bank; }
        size = 2;
    }

    bit<8> row = 0;
    action set_limit(bit<32> limit_bytes) { limit = limit_bytes; }
    @name("model.windows")
    table windows {
        key = { bank : exact; row : exact; }
        actions = { set_limit; }
        size = 270;
    }

    apply {
        standard_metadata.egress_spec = standard_metadata.ingress_port ^ 1;
        received.count((bit<32>) standard_metadata.ingress_port);
        queued.count((bit<32>) standard_metadata.egress_spec);
        if (standard_metadata.parser_error == error.PacketTooShort) {
            damaged.count((bit<32>) standard_metadata.ingress_port);
        }
        if (!hdr.tcp.isValid() || hdr.tcp.data_offset < 5) {
            return;
        }
        bool syn = (hdr.tcp.flags & SYN) != 0;
        bool ack = (hdr.tcp.flags & ACK) != 0;
        bool forget = (hdr.tcp.flags & RST) != 0 || (syn && meta.readable == 0);

        // A SYN-ACK settles the scale of the end that sent the SYN, and shows
        // where its window begins.
        if (syn && ack && !forget) {
            flow_key = meta.ip_version ++ meta.destination ++ meta.source ++ hdr.tcp.destination ++ hdr.tcp.source;
            load_flow();
            if (holder == flow_key && agreed == 0) {
                agreed = 1;
                acked = hdr.tcp.sequence + 1;
                edge = acked + (bit<32>) offered;
                if (meta.scales == 0) { scale = 0; }
                store_flow();
            }
        }

        flow_key = meta.ip_version ++ meta.source ++ meta.destination ++ hdr.tcp.source ++ hdr.tcp.destination;
        load_flow();
        if (forget) {
            if (holder == flow_key) { flows.write(slot, 0); }
            return;
        }
        ports.apply();
        if (controlled == 0) {
            return;
        }
        clock.apply();
        if (now == 0) { now = standard_metadata.ingress_global_timestamp; }
        bit<48> this_epoch = now >> 15;

        window = hdr.tcp.window;
        if (syn && holder == flow_key && first == hdr.tcp.sequence) {
            window = offered;  // a repeated SYN offers what the first did
        } else {
            if (syn && (holder == flow_key || holder == 0 || this_epoch > seen + IDLE_EPOCHS)) {
                holder = flow_key;
                bytes = 0;
                packets = 0;
                seen = 0;
                first = hdr.tcp.sequence;
                acked = hdr.tcp.ack;
                edge = hdr.tcp.ack;
                segment = meta.segment;
                if (segment == 0) { segment = 1; }
                scale = (bit<7>) meta.scale;
                if (meta.scale > 14) { scale = 14; }
                agreed = hdr.tcp.flags[4:4];
            } else if (!ack || holder != flow_key || agreed == 0) {
                return;  // without its handshake, a flow's scale is unknown
            }

            // In a new epoch, the port's counts become the last epoch's, or zero after a gap.
            load_meter();
            if (this_epoch > epoch) {
                last_bytes = 0;
                last_flows = 0;
                last_claim = 0;
                if (this_epoch == epoch + 1) {
                    last_bytes = port_bytes;
                    last_flows = port_flows;
                    last_claim = claim;
                }
                epoch = this_epoch;
                port_bytes = 0;
                port_flows = 0;
                claim = 0;
            }

            // Count what is newly acknowledged, and the flow once in each epoch.
            bit<32> news = hdr.tcp.ack - acked;
            if (news[31:31] == 1) { news = 0; }
            bool active = syn || news != 0;
            acked = acked + news;
            bytes = bytes + (bit<64>) news;
            packets = packets + 1;
            port_bytes = port_bytes + (bit<64>) news;
            if ((active && seen != epoch) || (hdr.tcp.flags & FIN) != 0) {
                digest<wiresum_flow_t>(1, { flow_key, standard_metadata.ingress_port, packets, bytes });
            }
            if (active && seen != epoch) {
                seen = epoch;
                port_flows = port_flows + 1;
            }

            // A flow claims the lead with its bytes, and a young one denies it to all.
            if (active && bytes > claim) { claim = bytes; }
            if (active && bytes < 524288) { claim = 0x7fffffffffffffff; }

            // A new beat renews the controller's lease.
            if (beat != last_beat) {
                last_beat = beat;
                expiry = now + (bit<48>) lease;
            }
            store_meter();
            if (now < expiry) {
                limits.apply();
            } else {
                // Without a controller, the state picks a row of the live bank.
                limit = 0;
                if (bytes >= 32768) { row = row + 1; }
                if (bytes >= 131072) { row = row + 1; }
                if (bytes >= 524288) { row = row + 1; }
                if (bytes >= 1048576) { row = row + 1; }
                if (bytes >= 2097152) { row = row + 1; }
                if (bytes >= 4194304) { row = row + 1; }
                if (bytes >= 8388608) { row = row + 1; }
                if (bytes >= claim && bytes >= last_claim) { row = 8; }
                if (port_flows >= 2 || last_flows >= 2) { row = row + 9; }
                if (port_flows >= 3 || last_flows >= 3) { row = row + 9; }
                if (port_flows >= 5 || last_flows >= 5) { row = row + 9; }
                if (port_flows >= 9 || last_flows >= 9) { row = row + 9; }
                if (last_bytes >= (bit<64>) medium) { row = row + 45; }
                if (last_bytes >= (bit<64>) high) { row = row + 45; }
                live.apply();
                windows.apply();
                bank_headers.apply();
                if (version == 0 || bank_version != version) { limit = 0; }
                // A faster or longer path needs larger windows.
                bit<64> doubled = (bit<64>) limit << doublings;
                if (doubled > 1073741824) { doubled = 1073741824; }
                limit = (bit<32>) doubled;
            }

            bit<8> shift = (bit<8>) scale;
            if (syn) { shift = 0; }
            bit<32> promised = edge - hdr.tcp.ack;
            if (promised[31:31] == 1) { promised = 0; }
            if (limit != 0) {
                // A duplicate keeps its window, or it would not count as one.
                if (!active) { limit = 0; }
                // Allow a segment, rounded up to the scale, and what was
                // promised, rounded down (RFC 7323, section 2.4).
                if (limit < (bit<32>) segment) { limit = (bit<32>) segment; }
                limit = ((limit - 1) >> shift) + 1;
                if (limit < (promised >> shift)) { limit = promised >> shift; }
                if (limit < (bit<32>) window) { window = (bit<16>) limit; }
            }
            bit<32> granted = (bit<32>) window << shift;
            if (granted > promised) { edge = hdr.tcp.ack + granted; }
            if (syn) { offered = window; }
            store_flow();
        }

        // The checksum rises by as much as the window falls, with the carry
        // added back (RFC 1624).
        if (window < hdr.tcp.window) {
            bit<32> sum = (bit<32>) hdr.tcp.checksum + (bit<32>) (hdr.tcp.window - window);
            if (sum >= 0xffff) { sum = sum - 0xffff; }
            hdr.tcp.checksum = (bit<16>) sum;
            hdr.tcp.window = window;
        }
    }
}

control WindowEgress(inout headers_t hdr, inout metadata_t meta,
                     inout standard_metadata_t standard_metadata) {
    counter(PORTS, CounterType.packets_and_bytes) sent;
    apply {
        sent.count((bit<32>) standard_metadata.egress_port);
    }
}

control NoChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply { }
}

control WindowDeparser(packet_out frame, in headers_t hdr) {
    apply {
        frame.emit(hdr);
    }
}

V1Switch(WindowParser(), NoChecksum(), WindowIngress(), WindowEgress(), NoChecksum(), WindowDeparser()) main;
