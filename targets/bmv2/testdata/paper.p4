// A flow classifier for BMv2, compiled by wiresum. It looks up and adds; it
// never multiplies. The classifier comes first, as it stands in classifier.p4,
// and then a small switch around it.

#include <core.p4>
#include <v1model.p4>

#define WIRESUM_PAYLOAD
#define WIRESUM_OPENS_TUNNELS

// The wiresum flow classifier, as one control for a v1model ingress.
//
// To use it in a program of your own, include this file after v1model.p4 and:
//   1. begin your parser with WiresumProbeParser, and emit the probe header first;
//   2. describe each packet in a wiresum_packet_t, and apply WiresumClassifier;
//   3. send a probe back to the CPU port, and handle other packets as the result says.
//
// To give the model the first bytes of payloads, also:
//   4. define WIRESUM_PAYLOAD before you include this file;
//   5. end your parser with WiresumPayloadParser, and emit its headers last;
//   6. pass those headers to WiresumClassifier, after the packet.
//
// UDP to the port of a tunnel is skipped. If your parser describes the packet
// inside instead, define WIRESUM_OPENS_TUNNELS too.
//
// The table entries, class names among them, are written by `wiresum deploy`.

#ifndef WIRESUM_CPU_PORT
#define WIRESUM_CPU_PORT 255
#endif

const bit<32> WIRESUM_SLOTS = 1024;
const bit<48> WIRESUM_IDLE_MICROSECONDS = 60000000;
const bit<48> WIRESUM_BRIEF_MICROSECONDS = 2000000;  // for flows that are no TCP connection
const bit<16> WIRESUM_WINDOW = 32;  // packets of a flow that the model sees

// ---- What the classifier takes and gives ----

// Why a packet is not classified.
typedef bit<8> wiresum_skip_t;
const wiresum_skip_t WIRESUM_NOT_SKIPPED    = 0;
const wiresum_skip_t WIRESUM_NOT_IP         = 1;
const wiresum_skip_t WIRESUM_NOT_TCP_OR_UDP = 2;
const wiresum_skip_t WIRESUM_LATER_FRAGMENT = 3;
const wiresum_skip_t WIRESUM_CUT_SHORT      = 4;
const wiresum_skip_t WIRESUM_MALFORMED      = 5;
const wiresum_skip_t WIRESUM_LONG_HEADERS   = 6;
const wiresum_skip_t WIRESUM_COLLISION      = 7;
const wiresum_skip_t WIRESUM_NO_MODEL       = 8;
const wiresum_skip_t WIRESUM_TUNNEL         = 10;

// 0 is unknown. The controller names the others, and never reuses one.
typedef bit<8> wiresum_class_t;

struct wiresum_packet_t {
    wiresum_skip_t skip;           // unless WIRESUM_NOT_SKIPPED, the rest is ignored
    bit<1>         ipv6;
    bit<128>       source;         // IPv4 addresses with leading zeros
    bit<128>       destination;
    bit<16>        source_port;
    bit<16>        destination_port;
    bit<8>         protocol;       // 6 or 17
    bit<16>        ip_length;      // the whole IP packet, by its header
    bit<16>        header_length;  // IP and TCP or UDP headers, with options
    bit<8>         tcp_flags;      // 0 for UDP
    bit<8>         ttl;            // or hop limit
}

struct wiresum_result_t {
    bool            is_probe;  // send it back to the CPU port, and nowhere else
    wiresum_skip_t  skip;
    wiresum_class_t class_id;
    // What the operator asked for. All are 0 until the verdict is settled.
    bit<1>          mark;
    bit<6>          dscp;
    bit<1>          steer;
    bit<9>          port;
    bit<1>          drop;
}

header wiresum_options_h {
    varbit<320> bytes;
}

header wiresum_byte_h {
    bit<8> value;
}

// What follows the 20 bytes of a TCP header, or the 8 of a UDP header.
struct wiresum_payload_t {
    wiresum_options_h  tcp_options;
    wiresum_byte_h[24] bytes;
}

// The lengths are in bytes, and the payload's is what the IP header leaves for it.
parser WiresumPayloadParser(packet_in frame, in bit<16> options_length, in bit<16> payload_length,
                            out wiresum_payload_t payload) {
    state start {
        transition accept;  // this model reads no payload
    }
}

// ---- Probes ----

// P4Runtime cannot read BMv2's registers, so the controller asks by packet: it
// puts this header before a frame, and gets it back with the answer filled in.
const bit<32> WIRESUM_PROBE_MAGIC = 0x57535031;
const bit<8>  WIRESUM_PROBE_CLASSIFY = 0;
const bit<8>  WIRESUM_PROBE_READ     = 1;
const bit<8>  WIRESUM_PROBE_FORGET   = 2;

header wiresum_probe_h {
    bit<32>  magic;
    bit<32>  sequence;
    bit<32>  run;           // flows of other runs have no claim on a slot
    bit<48>  time;          // microseconds; stands in for the device's clock
    bit<8>   live_bank;     // the model that a new flow gets
    bit<32>  live_version;
    bit<8>   command;
    bit<32>  slot;          // to read or forget
    bit<8>   skip;          // the answer begins here
    bit<8>   fins;
    bit<304> flow_key;      // lower address and port, higher ones, protocol, and 1 for IPv6
    bit<32>  version;
    bit<16>  packets;
    bit<8>   class_id;
    bit<8>   outcome;
    bit<8>   began_high;
    bit<8>   midstream;
    bit<8>   settled;
    bit<8>   cut_off;
    bit<32> accumulators_0;
    bit<32> accumulators_1;
    bit<32> accumulators_2;
    bit<32> accumulators_3;
    bit<32> accumulators_4;
    bit<32> accumulators_5;
    bit<32> accumulators_6;
    bit<32> accumulators_7;
}

parser WiresumProbeParser(packet_in frame, in bit<9> ingress_port, out wiresum_probe_h probe) {
    state start {
        transition select(ingress_port) {
            WIRESUM_CPU_PORT: from_controller;
            default: accept;
        }
    }
    state from_controller {
        transition select(frame.lookahead<bit<32>>()) {
            WIRESUM_PROBE_MAGIC: parse_probe;
            default: accept;
        }
    }
    state parse_probe {
        frame.extract(probe);
        transition accept;
    }
}

// ---- The model ----

// What a packet is, seen from within its flow.
struct wiresum_fields_t {
    bit<16>  ip_size;       // IP length + 14
    bit<16>  payload;       // bytes above TCP or UDP
    bit<16>  position;      // among the packets with payload; 0 without
    bit<1>   direction;     // 0 from the end that began the flow
    bit<1>   transport;     // 0 for TCP, 1 for UDP
    bit<1>   midstream;     // TCP, met without its SYN
    bit<16>  number;        // among all packets, from 1
    bit<16>  headers;       // bytes of IP and TCP or UDP header
    bit<8>   ttl;           // or hop limit
    bit<8>   tcp_flags;     // 0 for UDP
    bit<16>  port;          // the lower of the two
}

// What the model keeps per flow. A sum of weights is stored plus an offset, so
// that its top bit is set when it is zero or more. No packets and no entries
// can overflow a lane.
struct wiresum_state_t {
    bit<22> accumulators_0;
    bit<22> accumulators_1;
    bit<22> accumulators_2;
    bit<22> accumulators_3;
    bit<22> accumulators_4;
    bit<22> accumulators_5;
    bit<22> accumulators_6;
    bit<22> accumulators_7;
}

control WiresumModel(in bit<1> bank, in bool first, in wiresum_fields_t fields,
                     inout wiresum_state_t sums, out bit<9> verdict) {
    bit<6> size_bin;
    bit<18> scores_0;
    bit<18> scores_1;
    bit<18> scores_2;
    bit<2> winner;

    bit<16> bias_0;
    bit<16> bias_1;
    bit<16> bias_2;
    bit<16> bias_3;
    bit<16> bias_4;
    bit<16> bias_5;
    bit<16> bias_6;
    bit<16> bias_7;

    // A flow's sums start at their offset plus the bias.
    // Each weight is a sign bit, set if negative, and a magnitude.
    action load_bias(bit<16> w0, bit<16> w1, bit<16> w2, bit<16> w3, bit<16> w4, bit<16> w5,
                     bit<16> w6, bit<16> w7) {
        bias_0 = w0;
        bias_1 = w1;
        bias_2 = w2;
        bias_3 = w3;
        bias_4 = w4;
        bias_5 = w5;
        bias_6 = w6;
        bias_7 = w7;
    }
    table bias {
        key = {
            bank : exact @name("bank");
        }
        actions = { load_bias; }
        const default_action = load_bias(0, 0, 0, 0, 0, 0, 0, 0);
        size = 2;  // both banks
    }

    // The bin of the size.
    action set_size_bin(bit<6> bin) {
        size_bin = bin;
    }
    table size_bins {
        key = {
            bank : exact @name("bank");
            fields.ip_size : range @name("size");
        }
        actions = { set_size_bin; }
        const default_action = set_size_bin(0);
        size = 100;  // both banks
    }

    bit<16> weights_0_0;
    bit<16> weights_0_1;
    bit<16> weights_0_2;
    bit<16> weights_0_3;
    bit<16> weights_0_4;
    bit<16> weights_0_5;
    bit<16> weights_0_6;
    bit<16> weights_0_7;

    // A packet raises one input of this feature by one, which adds that input's weights.
    // Each weight is a sign bit, set if negative, and a magnitude.
    action load_weights_0(bit<16> w0, bit<16> w1, bit<16> w2, bit<16> w3, bit<16> w4, bit<16> w5,
                          bit<16> w6, bit<16> w7) {
        weights_0_0 = w0;
        weights_0_1 = w1;
        weights_0_2 = w2;
        weights_0_3 = w3;
        weights_0_4 = w4;
        weights_0_5 = w5;
        weights_0_6 = w6;
        weights_0_7 = w7;
    }
    table weights_0 {
        key = {
            bank : exact @name("bank");
            size_bin : exact @name("size_bin");
        }
        actions = { load_weights_0; }
        const default_action = load_weights_0(0, 0, 0, 0, 0, 0, 0, 0);
        size = 100;  // both banks
    }

    // The verdict, as the device numbers its classes. Bit 8 says that it is sure.
    action set_class(bit<8> id) {
        verdict = (bit<9>) id;
    }
    table verdicts {
        key = {
            bank : exact @name("bank");
            winner : exact @name("winner");
        }
        actions = { set_class; }
        const default_action = set_class(0);
        size = 8;  // both banks
    }

    apply {
        if (first) {
            bias.apply();
            if (bias_0[15:15] == 1) {
                sums.accumulators_0 = 0x200000 - (bit<22>) bias_0[14:0];
            } else {
                sums.accumulators_0 = 0x200000 + (bit<22>) bias_0[14:0];
            }
            if (bias_1[15:15] == 1) {
                sums.accumulators_1 = 0x200000 - (bit<22>) bias_1[14:0];
            } else {
                sums.accumulators_1 = 0x200000 + (bit<22>) bias_1[14:0];
            }
            if (bias_2[15:15] == 1) {
                sums.accumulators_2 = 0x200000 - (bit<22>) bias_2[14:0];
            } else {
                sums.accumulators_2 = 0x200000 + (bit<22>) bias_2[14:0];
            }
            if (bias_3[15:15] == 1) {
                sums.accumulators_3 = 0x200000 - (bit<22>) bias_3[14:0];
            } else {
                sums.accumulators_3 = 0x200000 + (bit<22>) bias_3[14:0];
            }
            if (bias_4[15:15] == 1) {
                sums.accumulators_4 = 0x200000 - (bit<22>) bias_4[14:0];
            } else {
                sums.accumulators_4 = 0x200000 + (bit<22>) bias_4[14:0];
            }
            if (bias_5[15:15] == 1) {
                sums.accumulators_5 = 0x200000 - (bit<22>) bias_5[14:0];
            } else {
                sums.accumulators_5 = 0x200000 + (bit<22>) bias_5[14:0];
            }
            if (bias_6[15:15] == 1) {
                sums.accumulators_6 = 0x200000 - (bit<22>) bias_6[14:0];
            } else {
                sums.accumulators_6 = 0x200000 + (bit<22>) bias_6[14:0];
            }
            if (bias_7[15:15] == 1) {
                sums.accumulators_7 = 0x200000 - (bit<22>) bias_7[14:0];
            } else {
                sums.accumulators_7 = 0x200000 + (bit<22>) bias_7[14:0];
            }
        }
        size_bins.apply();
        weights_0.apply();
        if (weights_0_0[15:15] == 1) {
            sums.accumulators_0 = sums.accumulators_0 - (bit<22>) weights_0_0[14:0];
        } else {
            sums.accumulators_0 = sums.accumulators_0 + (bit<22>) weights_0_0[14:0];
        }
        if (weights_0_1[15:15] == 1) {
            sums.accumulators_1 = sums.accumulators_1 - (bit<22>) weights_0_1[14:0];
        } else {
            sums.accumulators_1 = sums.accumulators_1 + (bit<22>) weights_0_1[14:0];
        }
        if (weights_0_2[15:15] == 1) {
            sums.accumulators_2 = sums.accumulators_2 - (bit<22>) weights_0_2[14:0];
        } else {
            sums.accumulators_2 = sums.accumulators_2 + (bit<22>) weights_0_2[14:0];
        }
        if (weights_0_3[15:15] == 1) {
            sums.accumulators_3 = sums.accumulators_3 - (bit<22>) weights_0_3[14:0];
        } else {
            sums.accumulators_3 = sums.accumulators_3 + (bit<22>) weights_0_3[14:0];
        }
        if (weights_0_4[15:15] == 1) {
            sums.accumulators_4 = sums.accumulators_4 - (bit<22>) weights_0_4[14:0];
        } else {
            sums.accumulators_4 = sums.accumulators_4 + (bit<22>) weights_0_4[14:0];
        }
        if (weights_0_5[15:15] == 1) {
            sums.accumulators_5 = sums.accumulators_5 - (bit<22>) weights_0_5[14:0];
        } else {
            sums.accumulators_5 = sums.accumulators_5 + (bit<22>) weights_0_5[14:0];
        }
        if (weights_0_6[15:15] == 1) {
            sums.accumulators_6 = sums.accumulators_6 - (bit<22>) weights_0_6[14:0];
        } else {
            sums.accumulators_6 = sums.accumulators_6 + (bit<22>) weights_0_6[14:0];
        }
        if (weights_0_7[15:15] == 1) {
            sums.accumulators_7 = sums.accumulators_7 - (bit<22>) weights_0_7[14:0];
        } else {
            sums.accumulators_7 = sums.accumulators_7 + (bit<22>) weights_0_7[14:0];
        }

        // The output layer. With the sign as activation, each hidden unit adds its
        // weights or subtracts them, starting from the offset plus the bias.
        scores_0 = 144616;
        scores_1 = 114852;
        scores_2 = 124248;
        if (sums.accumulators_0 >= 0x200000) {
            scores_0 = scores_0 - 6953;
            scores_1 = scores_1 - 13732;
            scores_2 = scores_2 + 5178;
        } else {
            scores_0 = scores_0 + 6953;
            scores_1 = scores_1 + 13732;
            scores_2 = scores_2 - 5178;
        }
        if (sums.accumulators_1 >= 0x200000) {
            scores_0 = scores_0 - 14352;
            scores_1 = scores_1 + 10271;
            scores_2 = scores_2 + 7555;
        } else {
            scores_0 = scores_0 + 14352;
            scores_1 = scores_1 - 10271;
            scores_2 = scores_2 - 7555;
        }
        if (sums.accumulators_2 >= 0x200000) {
            scores_0 = scores_0 + 1260;
            scores_1 = scores_1 - 5166;
            scores_2 = scores_2 - 1435;
        } else {
            scores_0 = scores_0 - 1260;
            scores_1 = scores_1 + 5166;
            scores_2 = scores_2 + 1435;
        }
        if (sums.accumulators_3 >= 0x200000) {
            scores_0 = scores_0 - 10688;
            scores_1 = scores_1 - 217;
            scores_2 = scores_2 + 10973;
        } else {
            scores_0 = scores_0 + 10688;
            scores_1 = scores_1 + 217;
            scores_2 = scores_2 - 10973;
        }
        if (sums.accumulators_4 >= 0x200000) {
            scores_0 = scores_0 - 3991;
            scores_1 = scores_1 - 6572;
            scores_2 = scores_2 + 12476;
        } else {
            scores_0 = scores_0 + 3991;
            scores_1 = scores_1 + 6572;
            scores_2 = scores_2 - 12476;
        }
        if (sums.accumulators_5 >= 0x200000) {
            scores_0 = scores_0 - 12720;
            scores_1 = scores_1 + 7449;
            scores_2 = scores_2 - 788;
        } else {
            scores_0 = scores_0 + 12720;
            scores_1 = scores_1 - 7449;
            scores_2 = scores_2 + 788;
        }
        if (sums.accumulators_6 >= 0x200000) {
            scores_0 = scores_0 + 6180;
            scores_1 = scores_1 + 4718;
            scores_2 = scores_2 + 9310;
        } else {
            scores_0 = scores_0 - 6180;
            scores_1 = scores_1 - 4718;
            scores_2 = scores_2 - 9310;
        }
        if (sums.accumulators_7 >= 0x200000) {
            scores_0 = scores_0 - 2628;
            scores_1 = scores_1 + 8229;
            scores_2 = scores_2 - 11675;
        } else {
            scores_0 = scores_0 + 2628;
            scores_1 = scores_1 - 8229;
            scores_2 = scores_2 + 11675;
        }

        // In place of softmax: a class wins if it leads every other by the margin.
        bit<19> bar_0 = (bit<19>) scores_0 + 18000;
        bit<19> bar_1 = (bit<19>) scores_1 + 18000;
        bit<19> bar_2 = (bit<19>) scores_2 + 18000;
        if ((bit<19>) scores_0 >= bar_1 && (bit<19>) scores_0 >= bar_2) {
            winner = 1;
        } else if ((bit<19>) scores_1 >= bar_0 && (bit<19>) scores_1 >= bar_2) {
            winner = 2;
        } else if ((bit<19>) scores_2 >= bar_0 && (bit<19>) scores_2 >= bar_1) {
            winner = 3;
        } else {
            winner = 0;
        }
        verdicts.apply();
    }
}

// ---- The flow table, the banks and the verdict ----

typedef bit<304> wiresum_key_t;

struct wiresum_flow_t {
    bit<32>  run;           // of probes; 0 for real traffic
    bit<32>  version;       // of the model that the flow began with
    bit<48>  last_seen;     // by the device's clock
    bit<16>  packets;       // 0 in an empty slot
    bit<16>  position;      // packets with payload
    bit<8>   class_id;      // 0 is unknown
    bit<3>   outcome;       // what became of its last packet
    bit<2>   fins;          // 1 from the low end, 2 from the high end; 3 is closed
    bit<1>   established;   // TCP, and a packet without SYN has followed the first
    bit<1>   bank;          // that holds the flow's model
    bit<1>   began_high;    // the key's higher end sent the first packet
    bit<1>   midstream;     // TCP, met without its SYN
    bit<1>   settled;       // the verdict is final, and is acted on
    bit<1>   cut_off;       // its bank was rewritten before its window ended
}

// The digest that tells the controller of a new, changed or settled verdict.
struct wiresum_verdict_t {
    bit<32>  sequence;      // shows gaps, and keeps equal digests apart
    bit<304> flow_key;      // lower address and port, higher ones, protocol, and 1 for IPv6
    bit<32>  version;       // of the model that the flow began with
    bit<16>  packets;       // 0 in an empty slot
    bit<8>   class_id;      // 0 is unknown
    bit<3>   outcome;       // what became of its last packet
    bit<1>   began_high;    // the key's higher end sent the first packet
    bit<1>   midstream;     // TCP, met without its SYN
    bit<1>   settled;       // the verdict is final, and is acted on
    bit<1>   cut_off;       // its bank was rewritten before its window ended
}

// Indices of the events counter.
const bit<32> WIRESUM_FLOW_STARTED = 0;
const bit<32> WIRESUM_SLOT_FILLED  = 1;
const bit<32> WIRESUM_FLOW_EVICTED = 2;
const bit<32> WIRESUM_FLOW_CUT_OFF = 3;
const bit<32> WIRESUM_DIGEST_SENT  = 4;

// What became of a flow's last packet.
const bit<3> WIRESUM_PROVISIONAL = 0;
const bit<3> WIRESUM_NO_RULE     = 1;
const bit<3> WIRESUM_MIDSTREAM   = 2;
const bit<3> WIRESUM_EXEMPT      = 3;
const bit<3> WIRESUM_OBSERVED    = 4;
const bit<3> WIRESUM_DROPPED     = 5;
const bit<3> WIRESUM_APPLIED     = 6;

// What a slot is worth to its flow: a rank, and within it, how recent the last packet is.
const bit<3> WIRESUM_EMPTY       = 0;
const bit<3> WIRESUM_ENDED       = 1;
const bit<3> WIRESUM_UNCONFIRMED = 2;
const bit<3> WIRESUM_IDLE        = 3;
const bit<3> WIRESUM_LIVE        = 4;
const bit<2> WIRESUM_CLOSED      = 3;  // of fins

control WiresumClassifier(in wiresum_packet_t packet,
#ifdef WIRESUM_PAYLOAD
                          in wiresum_payload_t payload,
#endif
                          inout wiresum_probe_h probe,
                          in standard_metadata_t standard_metadata,
                          out wiresum_result_t result) {
    WiresumModel() model;

    // The lower half of each register is for traffic, the upper for probes.
    register<wiresum_key_t>(WIRESUM_SLOTS + WIRESUM_SLOTS) flow_keys;
    register<bit<163>>(WIRESUM_SLOTS + WIRESUM_SLOTS) flows;
    register<bit<22>>(WIRESUM_SLOTS + WIRESUM_SLOTS) flow_accumulators_0;
    register<bit<22>>(WIRESUM_SLOTS + WIRESUM_SLOTS) flow_accumulators_1;
    register<bit<22>>(WIRESUM_SLOTS + WIRESUM_SLOTS) flow_accumulators_2;
    register<bit<22>>(WIRESUM_SLOTS + WIRESUM_SLOTS) flow_accumulators_3;
    register<bit<22>>(WIRESUM_SLOTS + WIRESUM_SLOTS) flow_accumulators_4;
    register<bit<22>>(WIRESUM_SLOTS + WIRESUM_SLOTS) flow_accumulators_5;
    register<bit<22>>(WIRESUM_SLOTS + WIRESUM_SLOTS) flow_accumulators_6;
    register<bit<22>>(WIRESUM_SLOTS + WIRESUM_SLOTS) flow_accumulators_7;
    register<bit<32>>(1) digest_sequence;
    register<bit<64>>(256) class_usage;  // a period, and the bytes that count against its limit

    counter(16, CounterType.packets) skipped;
    counter(5, CounterType.packets) events;
    counter(256, CounterType.packets_and_bytes) class_packets;
    counter(256, CounterType.packets) class_verdicts;  // packets on which the model ran
    // By class, and in the upper half what would have been done without the policy to observe.
    counter(512, CounterType.packets) marked;
    counter(512, CounterType.packets) steered;
    counter(512, CounterType.packets) dropped;

    // Where and when this packet is, and the model that a new flow would get.
    bit<32> first_slot;
    bit<32> run;
    bit<48> now;
    bit<1>  new_bank;
    bit<32> new_version;

    wiresum_key_t    flow_key;
    bit<1>           from_high;
    bit<32>          slot;
    wiresum_key_t    slot_key;
    wiresum_flow_t   flow;
    wiresum_fields_t fields;
    wiresum_state_t  sums;
    bit<9>           verdict;  // a class, and above it whether the model is sure
    bit<32>          bank_version;
    bit<1>           rule_bank;
    bit<16>          settle_packets;
    bit<1>           act_midstream;
    bit<1>           only_observe;
    bit<1>           exempt;
    bit<32>          class_limit;
    bit<32>          rule_since;
    bit<51>          worth;

    // Writing this table's default action is the one step that changes models and rules. The policy
    // is the earliest packet that may settle, or 0; whether to act without the SYN; whether only to count.
    action use_bank(bit<1> bank, bit<32> version, bit<1> rules, bit<16> settle, bit<1> midstream, bit<1> observe) {
        new_bank = bank;
        new_version = version;
        rule_bank = rules;
        settle_packets = settle;
        act_midstream = midstream;
        only_observe = observe;
    }
    @brief("wiresum program=2687baaceb90b8569fec2e4cf7bc226b target=bmv2 frame=2 shape=6b6a869cce8b lowering=paper slots=1024 idle=1m0s window=32 accumulators=8 early=false bits=16 tables=4 rows=105")
    table live {
        actions = { use_bank; }
        default_action = use_bank(0, 0, 0, 0, 0, 0);
    }

    // The controller changes a bank's version before it touches the bank. When
    // the bank is whole, it seals it with the model's hash as P4Runtime metadata.
    action describe_bank(bit<32> version) {
        bank_version = version;
    }
    table bank_headers {
        key = { flow.bank : exact @name("bank"); }
        actions = { describe_bank; }
        const default_action = describe_bank(0);
        size = 2;
    }

    // A rule is for the flows of the live model, and of every version from "since" on.
    @noWarn("unused")  // a program may ignore parts of the result
    action act(bit<1> mark, bit<6> dscp, bit<1> steer, bit<9> port, bit<1> drop, bit<32> limit, bit<32> since) {
        result.mark = mark;
        result.dscp = dscp;
        result.steer = steer;
        result.port = port;
        result.drop = drop;
        class_limit = limit;
        rule_since = since;
    }
    // An entry's P4Runtime metadata is the name of its class.
    table classes {
        key = {
            rule_bank     : exact @name("rules");
            flow.class_id : exact @name("class_id");
        }
        actions = { act; }
        const default_action = act(0, 0, 0, 0, 0, 0, 0);
        size = 512;
    }
    // What a class met before its rule changed together with the model.
    table earlier_rules {
        key = {
            rule_bank     : exact @name("rules");
            flow.class_id : exact @name("class_id");
        }
        actions = { act; }
        const default_action = act(0, 0, 0, 0, 0, 0, 0);
        size = 512;
    }

    // Flows that no action touches.
    action set_exempt(bit<1> value) {
        exempt = value;
    }
    table exemptions {
        key = {
            flow_key[303:240] : ternary @name("low_upper");
            flow_key[239:176] : ternary @name("low_lower");
            flow_key[159:96]  : ternary @name("high_upper");
            flow_key[95:32]   : ternary @name("high_lower");
            flow_key[175:160] ++ flow_key[31:0] : ternary @name("ports_and_protocol");
            rule_bank         : ternary @name("rules");
        }
        actions = { set_exempt; }
        const default_action = set_exempt(0);
        size = 256;
    }

    action load_flow() {
        bit<163> word;
        flow_keys.read(slot_key, slot);
        flows.read(word, slot);
        flow = { word[162:131], word[130:99], word[98:51], word[50:35], word[34:19], word[18:11],
                 word[10:8], word[7:6], word[5:5], word[4:4], word[3:3], word[2:2], word[1:1],
                 word[0:0] };
    }

    // A new flow may take a slot that has ended, or has been quiet for long enough.
    action weigh_slot() {
        bit<48> quiet = now - flow.last_seen;
        bit<3> rank = quiet > WIRESUM_IDLE_MICROSECONDS ? WIRESUM_IDLE : WIRESUM_LIVE;
        rank = flow.established == 0 && quiet > WIRESUM_BRIEF_MICROSECONDS ? WIRESUM_UNCONFIRMED : rank;
        rank = flow.fins == WIRESUM_CLOSED ? WIRESUM_ENDED : rank;
        worth = flow.packets == 0 || flow.run != run ? 0 : rank ++ ~quiet;
    }

    action store_flow() {
        flows.write(slot, flow.run ++ flow.version ++ flow.last_seen ++ flow.packets ++
                          flow.position ++ flow.class_id ++ flow.outcome ++ flow.fins ++
                          flow.established ++ flow.bank ++ flow.began_high ++ flow.midstream ++
                          flow.settled ++ flow.cut_off);
    }

    action load_sums() {
        flow_accumulators_0.read(sums.accumulators_0, slot);
        flow_accumulators_1.read(sums.accumulators_1, slot);
        flow_accumulators_2.read(sums.accumulators_2, slot);
        flow_accumulators_3.read(sums.accumulators_3, slot);
        flow_accumulators_4.read(sums.accumulators_4, slot);
        flow_accumulators_5.read(sums.accumulators_5, slot);
        flow_accumulators_6.read(sums.accumulators_6, slot);
        flow_accumulators_7.read(sums.accumulators_7, slot);
    }

    action store_sums() {
        flow_accumulators_0.write(slot, sums.accumulators_0);
        flow_accumulators_1.write(slot, sums.accumulators_1);
        flow_accumulators_2.write(slot, sums.accumulators_2);
        flow_accumulators_3.write(slot, sums.accumulators_3);
        flow_accumulators_4.write(slot, sums.accumulators_4);
        flow_accumulators_5.write(slot, sums.accumulators_5);
        flow_accumulators_6.write(slot, sums.accumulators_6);
        flow_accumulators_7.write(slot, sums.accumulators_7);
    }

    // A leaky bucket. It holds four times the class's limit, and loses that limit in each period.
    action limit_rate() {
        bit<64> usage;
        class_usage.read(usage, (bit<32>) flow.class_id);
        bit<32> period = now[47:16];
        bit<32> elapsed = period - usage[63:32];
        bit<32> used = elapsed < 8 ? usage[31:0] : 0;
        used = used |-| (elapsed[0:0] == 1 ? class_limit : 0);
        used = used |-| (elapsed[1:1] == 1 ? class_limit << 1 : 0);
        used = used |-| (elapsed[2:2] == 1 ? class_limit << 2 : 0);
        result.drop = (bit<1>) (used >= class_limit << 2);
        used = result.drop == 1 ? used : used + (bit<32>) packet.ip_length;
        class_usage.write((bit<32>) flow.class_id, period ++ used);
    }

    action answer() {
        probe.version = flow.version;
        probe.packets = flow.packets;
        probe.class_id = flow.class_id;
        probe.outcome = (bit<8>) flow.outcome;
        probe.began_high = (bit<8>) flow.began_high;
        probe.midstream = (bit<8>) flow.midstream;
        probe.settled = (bit<8>) flow.settled;
        probe.cut_off = (bit<8>) flow.cut_off;
        probe.accumulators_0 = (bit<32>) sums.accumulators_0;
        probe.accumulators_1 = (bit<32>) sums.accumulators_1;
        probe.accumulators_2 = (bit<32>) sums.accumulators_2;
        probe.accumulators_3 = (bit<32>) sums.accumulators_3;
        probe.accumulators_4 = (bit<32>) sums.accumulators_4;
        probe.accumulators_5 = (bit<32>) sums.accumulators_5;
        probe.accumulators_6 = (bit<32>) sums.accumulators_6;
        probe.accumulators_7 = (bit<32>) sums.accumulators_7;
    }

    action send_digest() {
        bit<32> sequence;
        digest_sequence.read(sequence, 0);
        digest_sequence.write(0, sequence + 1);
        events.count(WIRESUM_DIGEST_SENT);
        digest<wiresum_verdict_t>(1, { sequence, flow_key, flow.version, flow.packets,
                                                           flow.class_id, flow.outcome,
                                                           flow.began_high, flow.midstream,
                                                           flow.settled, flow.cut_off });
    }

    apply {
        result = { false, packet.skip, 0, 0, 0, 0, 0, 0 };
        bit<8> command = WIRESUM_PROBE_CLASSIFY;
        if (probe.isValid() && standard_metadata.ingress_port == WIRESUM_CPU_PORT) {
            result.is_probe = true;
            command = probe.command;
            first_slot = WIRESUM_SLOTS;
            run = probe.run;
            now = probe.time;
            use_bank((bit<1>) probe.live_bank, probe.live_version, 0, 0, 0, 0);
        } else {
            first_slot = 0;
            run = 0;
            now = standard_metadata.ingress_global_timestamp;
            live.apply();
        }
#ifdef WIRESUM_ANSWER_ALL
        // For tests: every packet leaves with the answer that a probe would get.
        probe.setValid();
#endif

#ifndef WIRESUM_OPENS_TUNNELS
        // One verdict on a tunnel's outer header would act on all the flows inside.
        if (result.skip == WIRESUM_NOT_SKIPPED && packet.protocol == 17
            && (packet.destination_port == 4789        // VXLAN
                || packet.destination_port == 8472     // VXLAN, on Linux
                || packet.destination_port == 6081     // Geneve
                || packet.destination_port == 2152)) {  // GTP-U
            result.skip = WIRESUM_TUNNEL;
        }
#endif
        if (result.skip == WIRESUM_NOT_SKIPPED && packet.ip_length < packet.header_length) {
            result.skip = WIRESUM_MALFORMED;
        } else if (result.skip == WIRESUM_NOT_SKIPPED && new_version == 0) {
            result.skip = WIRESUM_NO_MODEL;
        }

        if (command != WIRESUM_PROBE_CLASSIFY) {
            // The controller asks about a slot of real traffic.
            result.skip = WIRESUM_NOT_SKIPPED;
            slot = probe.slot & (WIRESUM_SLOTS - 1);
            load_flow();
            if (command == WIRESUM_PROBE_FORGET && flow.class_id == probe.class_id) {
                flow.fins = WIRESUM_CLOSED;
                flow_keys.write(slot, 0);
                store_flow();
            }
            probe.time = standard_metadata.ingress_global_timestamp - flow.last_seen;
            probe.fins = (bit<8>) flow.fins;
            probe.flow_key = slot_key;
            load_sums();
            answer();
        } else if (result.skip == WIRESUM_NOT_SKIPPED) {
            // Both directions of a flow have one key.
            bit<144> source = packet.source ++ packet.source_port;
            bit<144> destination = packet.destination ++ packet.destination_port;
            bit<16> kind = packet.protocol ++ (bit<8>) packet.ipv6;
            if (source > destination) {
                from_high = 1;
                flow_key = destination ++ source ++ kind;
            } else {
                from_high = 0;
                flow_key = source ++ destination ++ kind;
            }

            // A flow lies in one of 4 adjacent slots. A new one takes the one that is worth the least.
            hash(slot, HashAlgorithm.crc32, first_slot, { flow_key }, WIRESUM_SLOTS);
            bool found = false;
            bit<32> cheapest = 0;
            bit<51> least = WIRESUM_LIVE ++ 48w0;
            {
                slot[1:0] = 0;
                load_flow();
                if (slot_key == flow_key && flow.run == run) {
                    found = true;
                } else {
                    weigh_slot();
                    if (worth < least) {
                        least = worth;
                        cheapest = slot;
                    }
                }
            }
            if (!found) {
                slot[1:0] = 1;
                load_flow();
                if (slot_key == flow_key && flow.run == run) {
                    found = true;
                } else {
                    weigh_slot();
                    if (worth < least) {
                        least = worth;
                        cheapest = slot;
                    }
                }
            }
            if (!found) {
                slot[1:0] = 2;
                load_flow();
                if (slot_key == flow_key && flow.run == run) {
                    found = true;
                } else {
                    weigh_slot();
                    if (worth < least) {
                        least = worth;
                        cheapest = slot;
                    }
                }
            }
            if (!found) {
                slot[1:0] = 3;
                load_flow();
                if (slot_key == flow_key && flow.run == run) {
                    found = true;
                } else {
                    weigh_slot();
                    if (worth < least) {
                        least = worth;
                        cheapest = slot;
                    }
                }
            }

            if (!found && least[50:48] == WIRESUM_LIVE) {
                result.skip = WIRESUM_COLLISION;
            } else {
                bool is_tcp = packet.protocol == 6;
                bool opens = (packet.tcp_flags & 0x12) == 0x02;  // SYN without ACK
                if (!found) {
                    slot = cheapest;
                    flow_keys.write(slot, flow_key);
                    if (!result.is_probe && least[50:48] == WIRESUM_EMPTY) {
                        events.count(WIRESUM_SLOT_FILLED);
                    } else if (!result.is_probe && least[50:48] != WIRESUM_ENDED) {
                        events.count(WIRESUM_FLOW_EVICTED);
                    }
                }
                if (!found || opens || !is_tcp && now - flow.last_seen > WIRESUM_IDLE_MICROSECONDS) {
                    flow = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 };
                    flow.run = run;
                    flow.began_high = from_high;
                    flow.midstream = (bit<1>) (is_tcp && !opens);
                    if (!result.is_probe) {
                        events.count(WIRESUM_FLOW_STARTED);
                    }
                } else {
                    if (is_tcp && packet.tcp_flags[1:1] == 0) {
                        flow.established = 1;
                    }
                    if (flow.outcome == WIRESUM_DROPPED && flow.version != new_version) {
                        // Another model is live, and may know better.
                        flow.packets = 0;
                        flow.position = 0;
                        flow.class_id = 0;
                        flow.settled = 0;
                    }
                }
                if (flow.packets == 0) {
                    flow.version = new_version;
                    flow.bank = new_bank;
                }
                flow.packets = flow.packets |+| 1;
                flow.last_seen = now;
                if (packet.tcp_flags[2:2] == 1) {         // RST
                    flow.fins = WIRESUM_CLOSED;
                } else if (packet.tcp_flags[0:0] == 1) {  // FIN
                    flow.fins = flow.fins | (from_high ++ ~from_high);
                }

                bool news = false;
                if (flow.settled == 0 && flow.packets <= WIRESUM_WINDOW && flow.cut_off == 0) {
                    fields.ip_size = packet.ip_length |+| 14;
                    fields.payload = packet.ip_length - packet.header_length;
                    fields.position = 0;
                    fields.direction = from_high ^ flow.began_high;
                    fields.transport = (bit<1>) !is_tcp;
                    fields.midstream = flow.midstream;
                    fields.number = flow.packets;
                    fields.headers = packet.header_length;
                    fields.ttl = packet.ttl;
                    fields.tcp_flags = packet.tcp_flags;
                    fields.port = packet.source_port < packet.destination_port ? packet.source_port
                                                                               : packet.destination_port;
                    if (fields.payload != 0) {
                        flow.position = flow.position + 1;
                        fields.position = flow.position;
                    }
                    load_sums();
                    model.apply(flow.bank, flow.packets == 1, fields, sums, verdict);

                    // Only after the last lookup does the header prove that
                    // every row came from the flow's own model.
                    bank_headers.apply();
                    if (bank_version == flow.version) {
                        bool early = settle_packets != 0;  // this model has no settling margin
                        // A bare handshake settles nothing.
                        if (flow.position != 0
                            && (flow.packets == WIRESUM_WINDOW || early && flow.packets >= settle_packets)) {
                            flow.settled = 1;
                        }
                        news = flow.packets == 1 || verdict[7:0] != flow.class_id;
                        flow.class_id = verdict[7:0];
                        store_sums();
                        if (!result.is_probe) {
                            class_verdicts.count((bit<32>) flow.class_id);
                        }
                    } else {
                        flow.cut_off = 1;
                        news = true;
                        if (!result.is_probe) {
                            events.count(WIRESUM_FLOW_CUT_OFF);
                        }
                    }
                }

                result.class_id = flow.class_id;
                if (!result.is_probe) {
                    class_packets.count((bit<32>) flow.class_id);
                    bit<3> outcome = WIRESUM_PROVISIONAL;
                    if (flow.settled == 1) {
                        classes.apply();
                        if (flow.version < rule_since && flow.version != new_version) {
                            earlier_rules.apply();
                            if (flow.version < rule_since) {
                                act(0, 0, 0, 0, 0, 0, 0);
                            }
                        }
                        if (result.mark == 0 && result.steer == 0 && result.drop == 0 && class_limit == 0) {
                            outcome = WIRESUM_NO_RULE;
                        } else if (flow.midstream == 1 && act_midstream == 0) {
                            outcome = WIRESUM_MIDSTREAM;
                        } else {
                            exemptions.apply();
                            if (exempt == 1) {
                                outcome = WIRESUM_EXEMPT;
                            } else {
                                outcome = result.drop == 1 ? WIRESUM_DROPPED : WIRESUM_APPLIED;
                                // TCP could not recover without its bare ACKs.
                                if (class_limit != 0 && packet.ip_length != packet.header_length) {
                                    limit_rate();
                                }
                                bit<32> index = (bit<32>) (only_observe ++ flow.class_id);
                                if (result.drop == 1) {
                                    dropped.count(index);
                                } else {
                                    if (result.mark == 1) {
                                        marked.count(index);
                                    }
                                    if (result.steer == 1) {
                                        steered.count(index);
                                    }
                                }
                                if (only_observe == 1) {
                                    outcome = WIRESUM_OBSERVED;
                                }
                            }
                        }
                        if (outcome < WIRESUM_DROPPED) {
                            act(0, 0, 0, 0, 0, 0, 0);
                        }
                    }
                    if (news || outcome != flow.outcome) {
                        flow.outcome = outcome;
                        send_digest();
                    }
                }
                store_flow();
                if (probe.isValid()) {
                    load_sums();
                    answer();
                }
            }
        }

        if (probe.isValid()) {
            probe.skip = result.skip;
        }
        if (!result.is_probe && result.skip != WIRESUM_NOT_SKIPPED) {
            skipped.count((bit<32>) result.skip);
        }
    }
}

// ---- The switch ----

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

header ipv4_options_h {
    varbit<320> options;
}

header ipv6_h {
    bit<4>   version;
    bit<6>   dscp;
    bit<2>   ecn;
    bit<20>  flow_label;
    bit<16>  payload_length;
    bit<8>   next_header;
    bit<8>   hop_limit;
    bit<128> source;
    bit<128> destination;
}

// Extension headers come in multiples of eight bytes, and are kept as such.
header ipv6_extension_h {
    bit<64> word;
}

// VLAN tags, MPLS labels, PPPoE and the headers of tunnels come in multiples of four.
header word_h {
    bit<32> word;
}

// A transport header is in parts, since a capture may end after any of them.
header ports_h {
    bit<16> source;
    bit<16> destination;
}

header tcp_h {
    bit<32> sequence;
    bit<32> acknowledgment;
    bit<4>  data_offset;
    bit<4>  reserved;
    bit<8>  flags;
}

header tcp_rest_h {
    bit<16> window;
    bit<16> checksum;
    bit<16> urgent_pointer;
}

header udp_rest_h {
    bit<16> length;
    bit<16> checksum;
}

// Ethernet and IP: once for the frame, and once more for what a tunnel carries.
struct network_t {
    ethernet_h           ethernet;
    word_h[2]            vlans;
    word_h[4]            labels;  // or PPPoE
    ipv4_h               ipv4;
    ipv4_options_h       ipv4_options;
    ipv6_h               ipv6;
    ipv6_extension_h[16] ipv6_extensions;
}

struct headers_t {
    wiresum_probe_h   probe;
    network_t         outer;
    word_h[24]        tunnel;
    network_t         inner;
    ports_h           ports;
    tcp_h             tcp;
    tcp_rest_h        tcp_rest;
    udp_rest_h        udp_rest;
    wiresum_payload_t payload;
}

struct metadata_t {
    wiresum_packet_t packet;
    bit<1>           headers_whole;  // the parser got as far as the payload
}

const bit<16> ETHER_TYPE_IPV4      = 0x0800;
const bit<16> ETHER_TYPE_IPV6      = 0x86dd;
const bit<16> ETHER_TYPE_VLAN      = 0x8100;
const bit<16> ETHER_TYPE_QINQ      = 0x88a8;
const bit<16> ETHER_TYPE_MPLS      = 0x8847;
const bit<16> ETHER_TYPE_MPLS_MANY = 0x8848;
const bit<16> ETHER_TYPE_PPPOE     = 0x8864;
const bit<16> ETHER_TYPE_BRIDGED   = 0x6558;
const bit<16> ETHER_TYPE_ERSPAN    = 0x88be;
const bit<16> ETHER_TYPE_ERSPAN_3  = 0x22eb;

const bit<16> PORT_GTP         = 2152;
const bit<16> PORT_VXLAN       = 4789;
const bit<16> PORT_GENEVE      = 6081;
const bit<16> PORT_LINUX_VXLAN = 8472;

// Where the parser goes on, once it has taken some words of a tunnel's header.
const bit<3> CARRIED         = 0;
const bit<3> GTP_EXTENSION   = 1;
const bit<3> GTP_LENGTH      = 2;
const bit<3> GTP_DONE        = 3;
const bit<3> ERSPAN_PLATFORM = 4;

parser SwitchParser(packet_in frame, out headers_t hdr, inout metadata_t meta,
                    inout standard_metadata_t standard_metadata) {
    WiresumProbeParser() probe_parser;
    WiresumPayloadParser() payload_parser;
    bit<16> ether_type;
    bit<8>  count;           // of tags or labels so far, or of words to come
    bit<32> word;            // the last that was extracted
    bit<64> peek;            // what comes next
    bit<1>  in_tunnel;
    bit<16> tunnel_words;    // with those to come
    bit<3>  step;            // what follows those
    bit<16> options_length;  // of TCP

    state start {
        in_tunnel = 0;
        step = CARRIED;
        peek = 0;
        probe_parser.apply(frame, standard_metadata.ingress_port, hdr.probe);
        transition outer_ethernet;
    }

    state outer_ethernet {
        frame.extract(hdr.outer.ethernet);
        ether_type = hdr.outer.ethernet.ether_type;
        count = 0;
        transition outer_tags;
    }
    state outer_tags {
        transition select(ether_type, count) {
            (ETHER_TYPE_IPV4, _): outer_ipv4;
            (ETHER_TYPE_IPV6, _): outer_ipv6;
            (ETHER_TYPE_VLAN, 0 .. 1): outer_vlan;
            (ETHER_TYPE_QINQ, 0 .. 1): outer_vlan;
            (ETHER_TYPE_MPLS, _): outer_mpls;
            (ETHER_TYPE_MPLS_MANY, _): outer_mpls;
            (ETHER_TYPE_PPPOE, _): outer_pppoe;
            default: not_ip;
        }
    }
    state outer_vlan {
        frame.extract(hdr.outer.vlans.next);
        ether_type = hdr.outer.vlans.last.word[15:0];
        count = count + 1;
        transition outer_tags;
    }
    state outer_mpls {
        count = 0;
        transition outer_label;
    }
    state outer_label {
        frame.extract(hdr.outer.labels.next);
        word = hdr.outer.labels.last.word;
        count = count + 1;
        transition select(word[8:8], count) {
            (1, _): outer_by_version;  // the bottom of the stack
            (0, 4): not_ip;
            default: outer_label;
        }
    }
    state outer_by_version {
        peek = (bit<64>) frame.lookahead<bit<8>>();
        transition select(peek[7:4]) {
            4: outer_ipv4;
            6: outer_ipv6;
            default: not_ip;
        }
    }
    state outer_pppoe {
        frame.extract(hdr.outer.labels.next);
        frame.extract(hdr.outer.labels.next);
        word = hdr.outer.labels.last.word;
        transition select(word[15:0]) {
            0x0021: outer_ipv4;
            0x0057: outer_ipv6;
            default: not_ip;
        }
    }

    state outer_ipv4 {
        frame.extract(hdr.outer.ipv4);
        meta.packet.ipv6 = 0;
        meta.packet.source = (bit<128>) hdr.outer.ipv4.source;
        meta.packet.destination = (bit<128>) hdr.outer.ipv4.destination;
        meta.packet.protocol = hdr.outer.ipv4.protocol;
        meta.packet.ttl = hdr.outer.ipv4.ttl;
        meta.packet.ip_length = hdr.outer.ipv4.total_length;
        meta.packet.header_length = (bit<16>) hdr.outer.ipv4.ihl << 2;
        transition select(hdr.outer.ipv4.version, hdr.outer.ipv4.ihl, hdr.outer.ipv4.fragment_offset) {
            (4, 5, 0): outer_transport;
            (4, 6 .. 15, 0): outer_before_options;
            (4, 5 .. 15, _): later_fragment;
            default: malformed;
        }
    }
    state outer_before_options {
        transition select(meta.packet.protocol) {
            6: outer_options;
            17: outer_options;
            4: outer_options;
            41: outer_options;
            47: outer_options;
            default: not_tcp_or_udp;
        }
    }
    state outer_options {
        frame.extract(hdr.outer.ipv4_options, ((bit<32>) hdr.outer.ipv4.ihl - 5) << 5);
        transition outer_transport;
    }

    state outer_ipv6 {
        frame.extract(hdr.outer.ipv6);
        meta.packet.ipv6 = 1;
        meta.packet.source = hdr.outer.ipv6.source;
        meta.packet.destination = hdr.outer.ipv6.destination;
        meta.packet.protocol = hdr.outer.ipv6.next_header;
        meta.packet.ttl = hdr.outer.ipv6.hop_limit;
        meta.packet.ip_length = hdr.outer.ipv6.payload_length |+| 40;
        meta.packet.header_length = 40;
        transition select(hdr.outer.ipv6.version) {
            6: outer_next_header;
            default: malformed;
        }
    }
    state outer_next_header {
        transition select(meta.packet.protocol) {
            0: outer_ipv6_options;   // hop by hop
            43: outer_ipv6_options;  // routing
            44: outer_ipv6_fragment;
            60: outer_ipv6_options;  // destination
            default: outer_transport;
        }
    }
    state outer_ipv6_options {
        peek = frame.lookahead<bit<64>>();
        count = peek[55:48];
        transition outer_measure_extension;
    }
    state outer_ipv6_fragment {
        peek = frame.lookahead<bit<64>>();
        count = 0;
        transition outer_measure_extension;
    }
    state outer_measure_extension {
        meta.packet.header_length = meta.packet.header_length + 8 + ((bit<16>) count << 3);
        transition select(meta.packet.header_length) {
            0 .. 168: outer_extension;  // 40 bytes and 16 words
            default: long_headers;
        }
    }
    state outer_extension {
        frame.extract(hdr.outer.ipv6_extensions.next);
        transition select(count, meta.packet.protocol, peek[47:35]) {
            (0, 44, 0): outer_extension_done;
            (0, 44, _): later_fragment;
            (0, _, _): outer_extension_done;
            default: outer_extension_continues;
        }
    }
    state outer_extension_continues {
        count = count - 1;
        transition outer_extension;
    }
    state outer_extension_done {
        meta.packet.protocol = peek[63:56];
        transition outer_next_header;
    }
    state outer_transport {
        transition select(meta.packet.protocol) {
            6: parse_tcp;
            17: peek_udp;
            4: ipv4_in_ip;
            41: ipv6_in_ip;
            47: parse_gre;
            default: not_tcp_or_udp;
        }
    }

    // ---- Tunnels ----

    // The port alone does not make a tunnel: a client may have drawn it for its own.
    state peek_udp {
        word = frame.lookahead<bit<32>>();
        transition select(word[15:0]) {
            PORT_VXLAN: peek_tunnel;
            PORT_LINUX_VXLAN: peek_tunnel;
            PORT_GENEVE: peek_tunnel;
            PORT_GTP: peek_tunnel;
            default: parse_udp;
        }
    }
    state peek_tunnel {
        peek = (bit<64>) frame.lookahead<bit<128>>();
        transition select(word[15:0], peek[63:48], peek[7:0]) {
            (PORT_VXLAN, 0x0800 &&& 0x7f00, 0): udp_tunnel;
            (PORT_LINUX_VXLAN, 0x0800 &&& 0x7f00, 0): udp_tunnel;
            (PORT_GENEVE, 0x0000 &&& 0xc03f, 0): udp_tunnel;
            (PORT_GTP, 0x30ff &&& 0xf8ff, _): udp_tunnel;
            default: parse_udp;
        }
    }
    state udp_tunnel {
        tunnel_words = 0;
        count = 4;
        ether_type = ETHER_TYPE_BRIDGED;
        transition select(in_tunnel, word[15:0], peek[58:56]) {
            (1, _, _): closed_tunnel;
            (0, PORT_GENEVE, _): parse_geneve;
            (0, PORT_GTP, 0): parse_gtp;
            (0, PORT_GTP, _): parse_gtp_options;
            default: take_words;
        }
    }
    state parse_geneve {
        count = 4 + peek[63:56];
        ether_type = peek[47:32];
        transition take_words;
    }
    state parse_gtp {
        step = GTP_DONE;
        transition take_words;
    }
    state parse_gtp_options {
        count = 5;
        step = GTP_EXTENSION;
        transition take_words;
    }
    // An extension begins with its length in words, and ends with the type of the next.
    state gtp_extension {
        count = 1;
        step = GTP_LENGTH;
        transition select(peek[58:58], word[7:0]) {
            (0, _): gtp_done;
            (1, 0): gtp_done;
            default: take_words;
        }
    }
    state gtp_length {
        count = word[31:24] - 1;
        step = GTP_EXTENSION;
        transition select(word[31:24]) {
            0: closed_tunnel;
            default: take_words;
        }
    }
    state gtp_done {
        in_tunnel = 1;
        peek = (bit<64>) frame.lookahead<bit<8>>();
        transition select(peek[7:4]) {
            4: inner_ipv4;
            6: inner_ipv6;
            default: closed_tunnel;
        }
    }
    state parse_gre {
        frame.extract(hdr.tunnel.next);
        word = hdr.tunnel.last.word;
        tunnel_words = 1;
        count = (bit<8>) word[31:31] + (bit<8>) word[29:29] + (bit<8>) word[28:28];  // checksum, key, sequence
        ether_type = word[15:0];
        transition select(word[30:30], word[18:16], ether_type) {
            (0, 0, ETHER_TYPE_ERSPAN): parse_erspan;
            (0, 0, ETHER_TYPE_ERSPAN_3): parse_erspan_3;
            (0, 0, _): take_words;
            default: closed_tunnel;
        }
    }
    state parse_erspan {
        count = count + ((bit<8>) word[28:28] << 1);  // type I has neither a sequence number nor a header
        ether_type = ETHER_TYPE_BRIDGED;
        transition take_words;
    }
    state parse_erspan_3 {
        count = count + 3;
        step = ERSPAN_PLATFORM;
        transition take_words;
    }
    state erspan_platform {
        count = (bit<8>) word[0:0] << 1;
        ether_type = ETHER_TYPE_BRIDGED;
        step = CARRIED;
        transition take_words;
    }
    // Extracts count words of a tunnel's header, and goes on as step says.
    state take_words {
        tunnel_words = tunnel_words + (bit<16>) count;
        transition select(tunnel_words) {
            0 .. 24: next_word;  // 96 bytes
            default: closed_tunnel;
        }
    }
    state next_word {
        transition select(count, step) {
            (0, CARRIED): carried;
            (0, GTP_EXTENSION): gtp_extension;
            (0, GTP_LENGTH): gtp_length;
            (0, GTP_DONE): gtp_done;
            (0, ERSPAN_PLATFORM): erspan_platform;
            default: take_word;
        }
    }
    state take_word {
        frame.extract(hdr.tunnel.next);
        word = hdr.tunnel.last.word;
        count = count - 1;
        transition next_word;
    }
    state ipv4_in_ip {
        ether_type = ETHER_TYPE_IPV4;
        transition carried;
    }
    state ipv6_in_ip {
        ether_type = ETHER_TYPE_IPV6;
        transition carried;
    }
    state carried {
        in_tunnel = 1;
        transition select(ether_type) {
            ETHER_TYPE_BRIDGED: inner_ethernet;
            ETHER_TYPE_IPV4: inner_ipv4;
            ETHER_TYPE_IPV6: inner_ipv6;
            default: closed_tunnel;
        }
    }

    state inner_ethernet {
        frame.extract(hdr.inner.ethernet);
        ether_type = hdr.inner.ethernet.ether_type;
        count = 0;
        transition inner_tags;
    }
    state inner_tags {
        transition select(ether_type, count) {
            (ETHER_TYPE_IPV4, _): inner_ipv4;
            (ETHER_TYPE_IPV6, _): inner_ipv6;
            (ETHER_TYPE_VLAN, 0 .. 1): inner_vlan;
            (ETHER_TYPE_QINQ, 0 .. 1): inner_vlan;
            (ETHER_TYPE_MPLS, _): inner_mpls;
            (ETHER_TYPE_MPLS_MANY, _): inner_mpls;
            (ETHER_TYPE_PPPOE, _): inner_pppoe;
            default: not_ip;
        }
    }
    state inner_vlan {
        frame.extract(hdr.inner.vlans.next);
        ether_type = hdr.inner.vlans.last.word[15:0];
        count = count + 1;
        transition inner_tags;
    }
    state inner_mpls {
        count = 0;
        transition inner_label;
    }
    state inner_label {
        frame.extract(hdr.inner.labels.next);
        word = hdr.inner.labels.last.word;
        count = count + 1;
        transition select(word[8:8], count) {
            (1, _): inner_by_version;  // the bottom of the stack
            (0, 4): not_ip;
            default: inner_label;
        }
    }
    state inner_by_version {
        peek = (bit<64>) frame.lookahead<bit<8>>();
        transition select(peek[7:4]) {
            4: inner_ipv4;
            6: inner_ipv6;
            default: not_ip;
        }
    }
    state inner_pppoe {
        frame.extract(hdr.inner.labels.next);
        frame.extract(hdr.inner.labels.next);
        word = hdr.inner.labels.last.word;
        transition select(word[15:0]) {
            0x0021: inner_ipv4;
            0x0057: inner_ipv6;
            default: not_ip;
        }
    }

    state inner_ipv4 {
        frame.extract(hdr.inner.ipv4);
        meta.packet.ipv6 = 0;
        meta.packet.source = (bit<128>) hdr.inner.ipv4.source;
        meta.packet.destination = (bit<128>) hdr.inner.ipv4.destination;
        meta.packet.protocol = hdr.inner.ipv4.protocol;
        meta.packet.ttl = hdr.inner.ipv4.ttl;
        meta.packet.ip_length = hdr.inner.ipv4.total_length;
        meta.packet.header_length = (bit<16>) hdr.inner.ipv4.ihl << 2;
        transition select(hdr.inner.ipv4.version, hdr.inner.ipv4.ihl, hdr.inner.ipv4.fragment_offset) {
            (4, 5, 0): inner_transport;
            (4, 6 .. 15, 0): inner_before_options;
            (4, 5 .. 15, _): later_fragment;
            default: malformed;
        }
    }
    state inner_before_options {
        transition select(meta.packet.protocol) {
            6: inner_options;
            17: inner_options;
            4: closed_tunnel;
            41: closed_tunnel;
            47: closed_tunnel;
            default: not_tcp_or_udp;
        }
    }
    state inner_options {
        frame.extract(hdr.inner.ipv4_options, ((bit<32>) hdr.inner.ipv4.ihl - 5) << 5);
        transition inner_transport;
    }

    state inner_ipv6 {
        frame.extract(hdr.inner.ipv6);
        meta.packet.ipv6 = 1;
        meta.packet.source = hdr.inner.ipv6.source;
        meta.packet.destination = hdr.inner.ipv6.destination;
        meta.packet.protocol = hdr.inner.ipv6.next_header;
        meta.packet.ttl = hdr.inner.ipv6.hop_limit;
        meta.packet.ip_length = hdr.inner.ipv6.payload_length |+| 40;
        meta.packet.header_length = 40;
        transition select(hdr.inner.ipv6.version) {
            6: inner_next_header;
            default: malformed;
        }
    }
    state inner_next_header {
        transition select(meta.packet.protocol) {
            0: inner_ipv6_options;   // hop by hop
            43: inner_ipv6_options;  // routing
            44: inner_ipv6_fragment;
            60: inner_ipv6_options;  // destination
            default: inner_transport;
        }
    }
    state inner_ipv6_options {
        peek = frame.lookahead<bit<64>>();
        count = peek[55:48];
        transition inner_measure_extension;
    }
    state inner_ipv6_fragment {
        peek = frame.lookahead<bit<64>>();
        count = 0;
        transition inner_measure_extension;
    }
    state inner_measure_extension {
        meta.packet.header_length = meta.packet.header_length + 8 + ((bit<16>) count << 3);
        transition select(meta.packet.header_length) {
            0 .. 168: inner_extension;  // 40 bytes and 16 words
            default: long_headers;
        }
    }
    state inner_extension {
        frame.extract(hdr.inner.ipv6_extensions.next);
        transition select(count, meta.packet.protocol, peek[47:35]) {
            (0, 44, 0): inner_extension_done;
            (0, 44, _): later_fragment;
            (0, _, _): inner_extension_done;
            default: inner_extension_continues;
        }
    }
    state inner_extension_continues {
        count = count - 1;
        transition inner_extension;
    }
    state inner_extension_done {
        meta.packet.protocol = peek[63:56];
        transition inner_next_header;
    }
    state inner_transport {
        transition select(meta.packet.protocol) {
            6: parse_tcp;
            17: peek_udp;
            4: closed_tunnel;
            41: closed_tunnel;
            47: closed_tunnel;
            default: not_tcp_or_udp;
        }
    }

    // ---- The flow ----

    state parse_tcp {
        frame.extract(hdr.ports);
        frame.extract(hdr.tcp);
        meta.packet.tcp_flags = hdr.tcp.flags;
        meta.packet.header_length = meta.packet.header_length + ((bit<16>) hdr.tcp.data_offset << 2);
        options_length = ((bit<16>) hdr.tcp.data_offset << 2) - 20;
        transition select(hdr.tcp.data_offset) {
            5 .. 15: classifiable;
            default: malformed;
        }
    }
    state parse_udp {
        frame.extract(hdr.ports);
        meta.packet.header_length = meta.packet.header_length + 8;
        options_length = 0;
        transition classifiable;
    }
    // From here on, a frame that ends early only leaves bytes of its payload absent.
    state classifiable {
        meta.packet.source_port = hdr.ports.source;
        meta.packet.destination_port = hdr.ports.destination;
        meta.headers_whole = 1;
        payload_parser.apply(frame, options_length, meta.packet.ip_length - meta.packet.header_length, hdr.payload);
        transition accept;
    }

    state not_ip         { meta.packet.skip = WIRESUM_NOT_IP;         transition accept; }
    state not_tcp_or_udp { meta.packet.skip = WIRESUM_NOT_TCP_OR_UDP; transition accept; }
    state later_fragment { meta.packet.skip = WIRESUM_LATER_FRAGMENT; transition accept; }
    state malformed      { meta.packet.skip = WIRESUM_MALFORMED;      transition accept; }
    state long_headers   { meta.packet.skip = WIRESUM_LONG_HEADERS;   transition accept; }
    state closed_tunnel  { meta.packet.skip = WIRESUM_TUNNEL;         transition accept; }
}

control SwitchIngress(inout headers_t hdr, inout metadata_t meta,
                      inout standard_metadata_t standard_metadata) {
    WiresumClassifier() classifier;
    wiresum_result_t result;

    action forward_to(bit<9> port) {
        standard_metadata.egress_spec = port;
    }
    // Without an entry the switch is a wire from port 0 to 1, 2 to 3, and so on.
    action forward_to_pair() {
        standard_metadata.egress_spec = standard_metadata.ingress_port ^ 1;
    }
    table wiresum_forwarding {
        key = { standard_metadata.ingress_port : exact @name("ingress_port"); }
        actions = { forward_to; @defaultonly forward_to_pair; }
        const default_action = forward_to_pair();
        size = 512;
    }

    // The mark goes in the outer header, which no checksum but its own covers.
    // RFC 1624: take the old word out of the checksum and put the new one in.
    // Unlike summing the header afresh, this does not hide earlier damage.
    action mark_ipv4() {
        bit<18> sum = (bit<18>) ~hdr.outer.ipv4.checksum
                    + (bit<18>) ~((bit<16>) hdr.outer.ipv4.dscp << 2)
                    + ((bit<18>) result.dscp << 2);
        sum = (sum & 0xffff) + (sum >> 16);
        hdr.outer.ipv4.checksum = ~(bit<16>) (sum + (sum >> 16));
        hdr.outer.ipv4.dscp = result.dscp;
    }

    apply {
        if (standard_metadata.parser_error != error.NoError && meta.headers_whole == 0) {
            meta.packet.skip = WIRESUM_CUT_SHORT;
        }
        classifier.apply(meta.packet, hdr.payload, hdr.probe, standard_metadata, result);
        if (result.is_probe) {
            standard_metadata.egress_spec = WIRESUM_CPU_PORT;
        } else if (result.drop == 1 || standard_metadata.ingress_port == WIRESUM_CPU_PORT) {
            mark_to_drop(standard_metadata);
        } else {
            if (result.steer == 1) {
                standard_metadata.egress_spec = result.port;
            } else {
                wiresum_forwarding.apply();
            }
            if (result.mark == 1 && hdr.outer.ipv4.isValid()) {
                mark_ipv4();
            } else if (result.mark == 1 && hdr.outer.ipv6.isValid()) {
                hdr.outer.ipv6.dscp = result.dscp;
            }
        }
    }
}

control SwitchEgress(inout headers_t hdr, inout metadata_t meta,
                     inout standard_metadata_t standard_metadata) {
    apply { }
}

control NoChecksums(inout headers_t hdr, inout metadata_t meta) {
    apply { }
}

control SwitchDeparser(packet_out frame, in headers_t hdr) {
    apply {
        frame.emit(hdr);
    }
}

V1Switch(SwitchParser(), NoChecksums(), SwitchIngress(), SwitchEgress(), NoChecksums(), SwitchDeparser()) main;
