// A flow classifier for BMv2, compiled by wiresum. It looks up and adds; it
// never multiplies. The classifier comes first, as it stands in classifier.p4,
// and then a small switch around it.

#include <core.p4>
#include <v1model.p4>

// The wiresum flow classifier, as one control for a v1model ingress.
//
// To use it in a program of your own, include this file after v1model.p4 and:
//   1. begin your parser with WiresumProbeParser, and emit the probe header first;
//   2. describe each packet in a wiresum_packet_t, and apply WiresumClassifier;
//   3. send a probe back to the CPU port, and treat other packets as the result says.
//
// The table entries, class names among them, are written by `wiresum deploy`.

#ifndef WIRESUM_CPU_PORT
#define WIRESUM_CPU_PORT 255
#endif

const bit<32> WIRESUM_SLOTS = 1024;
const bit<48> WIRESUM_IDLE_MICROSECONDS = 60000000;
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

// ---- Probes ----

// P4Runtime cannot read BMv2's registers, so the controller asks by packet: it
// puts this header before a frame, and gets it back with the answer filled in.
const bit<32> WIRESUM_PROBE_MAGIC = 0x57535031;

header wiresum_probe_h {
    bit<32>  magic;
    bit<32>  sequence;
    bit<32>  run;           // flows of other runs have no claim on a slot
    bit<48>  time;          // microseconds; stands in for the device's clock
    bit<8>   live_bank;     // the model that a new flow gets
    bit<32>  live_version;
    bit<8>   skip;          // the answer begins here
    bit<32>  version;
    bit<16>  packets;
    bit<8>   class_id;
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
    bit<32> accumulators_8;
    bit<32> accumulators_9;
    bit<32> accumulators_10;
    bit<32> accumulators_11;
    bit<32> accumulators_12;
    bit<32> accumulators_13;
    bit<32> accumulators_14;
    bit<32> accumulators_15;
    bit<32> accumulators_16;
    bit<32> accumulators_17;
    bit<32> accumulators_18;
    bit<32> accumulators_19;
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
}

// What the model keeps per flow. A sum of weights is stored plus an offset, so
// that its top bit is set when it is zero or more. No packets and no entries
// can overflow a lane.
struct wiresum_state_t {
    bit<460> accumulators;  // 20 lanes of 23 bits, lane 0 lowest
}

control WiresumModel(in bit<1> bank, in bool first, in wiresum_fields_t fields,
                     inout wiresum_state_t sums, out wiresum_class_t class_id) {
    bit<4> payload_bin;
    bit<3> position_bin;
    bit<2> size_bin;
    bit<88> scores;  // 4 lanes of 22 bits, lane 0 lowest
    bit<8> signs_0;
    bit<8> signs_1;
    bit<4> signs_2;
    bit<3> winner;

    const bit<460> accumulators_zero = 0x8000010000020000040000080000100000200000400000800001000002000004000008000010000020000040000080000100000200000400000;

    // A flow's sums start at their offset plus the bias.
    // A row is two words of magnitudes: those of its positive and of its negative lanes.
    action add_bias(bit<460> plus, bit<460> minus) {
        sums.accumulators = accumulators_zero + plus - minus;
    }
    table bias {
        key = {
            bank : exact @name("bank");
        }
        actions = { add_bias; }
        const default_action = add_bias(0, 0);
        size = 2;  // both banks
    }

    // The bin of the payload.
    action set_payload_bin(bit<4> bin) {
        payload_bin = bin;
    }
    table payload_bins {
        key = {
            bank : exact @name("bank");
            fields.payload : range @name("payload");
        }
        actions = { set_payload_bin; }
        const default_action = set_payload_bin(0);
        size = 18;  // both banks
    }

    // A packet raises one input of this feature by one, which adds that input's weights.
    action add_weights_0(bit<460> plus, bit<460> minus) {
        sums.accumulators = sums.accumulators + plus - minus;
    }
    table weights_0 {
        key = {
            bank : exact @name("bank");
            payload_bin : exact @name("payload_bin");
            fields.direction : exact @name("direction");
            fields.transport : exact @name("transport");
        }
        actions = { add_weights_0; }
        const default_action = add_weights_0(0, 0);
        size = 72;  // both banks
    }

    // The bin of the position.
    action set_position_bin(bit<3> bin) {
        position_bin = bin;
    }
    table position_bins {
        key = {
            bank : exact @name("bank");
            fields.position : range @name("position");
        }
        actions = { set_position_bin; }
        const default_action = set_position_bin(0);
        size = 10;  // both banks
    }

    // A packet raises one input of this feature by one, which adds that input's weights.
    action add_weights_1(bit<460> plus, bit<460> minus) {
        sums.accumulators = sums.accumulators + plus - minus;
    }
    table weights_1 {
        key = {
            bank : exact @name("bank");
            position_bin : exact @name("position_bin");
            payload_bin : exact @name("payload_bin");
            fields.midstream : exact @name("midstream");
        }
        actions = { add_weights_1; }
        const default_action = add_weights_1(0, 0);
        size = 180;  // both banks
    }

    // The bin of the size.
    action set_size_bin(bit<2> bin) {
        size_bin = bin;
    }
    table size_bins {
        key = {
            bank : exact @name("bank");
            fields.ip_size : range @name("size");
        }
        actions = { set_size_bin; }
        const default_action = set_size_bin(0);
        size = 8;  // both banks
    }

    // A packet raises one input of this feature by one, which adds that input's weights.
    action add_weights_2(bit<460> plus, bit<460> minus) {
        sums.accumulators = sums.accumulators + plus - minus;
    }
    table weights_2 {
        key = {
            bank : exact @name("bank");
            size_bin : exact @name("size_bin");
        }
        actions = { add_weights_2; }
        const default_action = add_weights_2(0, 0);
        size = 8;  // both banks
    }

    const bit<88> scores_zero = 0x8000020000080000200000;

    // What this part adds to the scores, worked out in advance.
    // A row is two words of magnitudes: those of its positive and of its negative lanes.
    action add_partial_sums_0(bit<88> plus, bit<88> minus) {
        scores = scores_zero + plus - minus;
    }
    table partial_sums_0 {
        key = {
            bank : exact @name("bank");
            signs_0 : exact @name("signs_0");
        }
        actions = { add_partial_sums_0; }
        const default_action = add_partial_sums_0(0, 0);
        size = 512;  // both banks
    }

    // What this part adds to the scores, worked out in advance.
    action add_partial_sums_1(bit<88> plus, bit<88> minus) {
        scores = scores + plus - minus;
    }
    table partial_sums_1 {
        key = {
            bank : exact @name("bank");
            signs_1 : exact @name("signs_1");
        }
        actions = { add_partial_sums_1; }
        const default_action = add_partial_sums_1(0, 0);
        size = 512;  // both banks
    }

    // What this part adds to the scores, worked out in advance.
    action add_partial_sums_2(bit<88> plus, bit<88> minus) {
        scores = scores + plus - minus;
    }
    table partial_sums_2 {
        key = {
            bank : exact @name("bank");
            signs_2 : exact @name("signs_2");
        }
        actions = { add_partial_sums_2; }
        const default_action = add_partial_sums_2(0, 0);
        size = 32;  // both banks
    }

    bit<22> best;
    bit<22> second;
    bit<22> lead;

    // How far the best score must lead the second.
    action set_lead(bit<22> least) {
        lead = least;
    }
    table margin {
        key = {
            bank : exact @name("bank");
        }
        actions = { set_lead; }
        const default_action = set_lead(0);
        size = 2;  // both banks
    }

    // The verdict, as the device numbers its classes.
    action set_class(bit<8> id) {
        class_id = id;
    }
    table verdicts {
        key = {
            bank : exact @name("bank");
            winner : exact @name("winner");
        }
        actions = { set_class; }
        const default_action = set_class(0);
        size = 10;  // both banks
    }

    apply {
        if (first) {
            bias.apply();
        }
        payload_bins.apply();
        weights_0.apply();
        position_bins.apply();
        weights_1.apply();
        size_bins.apply();
        weights_2.apply();
        signs_0 = sums.accumulators[183:183] ++ sums.accumulators[160:160] ++
                  sums.accumulators[137:137] ++ sums.accumulators[114:114] ++
                  sums.accumulators[91:91] ++ sums.accumulators[68:68] ++
                  sums.accumulators[45:45] ++ sums.accumulators[22:22];
        signs_1 = sums.accumulators[367:367] ++ sums.accumulators[344:344] ++
                  sums.accumulators[321:321] ++ sums.accumulators[298:298] ++
                  sums.accumulators[275:275] ++ sums.accumulators[252:252] ++
                  sums.accumulators[229:229] ++ sums.accumulators[206:206];
        signs_2 = sums.accumulators[459:459] ++ sums.accumulators[436:436] ++
                  sums.accumulators[413:413] ++ sums.accumulators[390:390];
        partial_sums_0.apply();
        partial_sums_1.apply();
        partial_sums_2.apply();

        // Find the best and the second score. Of equal ones, the first wins.
        winner = 1;
        best = scores[21:0];
        second = 0;
        if (scores[43:22] > best) {
            winner = 2;
            second = best;
            best = scores[43:22];
        } else if (scores[43:22] > second) {
            second = scores[43:22];
        }
        if (scores[65:44] > best) {
            winner = 3;
            second = best;
            best = scores[65:44];
        } else if (scores[65:44] > second) {
            second = scores[65:44];
        }
        if (scores[87:66] > best) {
            winner = 4;
            second = best;
            best = scores[87:66];
        } else if (scores[87:66] > second) {
            second = scores[87:66];
        }
        margin.apply();
        if (best - second < lead) {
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
    bit<1>   bank;          // that holds the flow's model
    bit<1>   began_high;    // the key's higher end sent the first packet
    bit<1>   midstream;     // TCP, met without its SYN
    bit<1>   settled;       // the verdict is acted on
    bit<1>   cut_off;       // its bank was rewritten before its window ended
}

// The digest that tells the controller of a new, changed or settled verdict.
struct wiresum_verdict_t {
    bit<32>  sequence;      // shows gaps, and keeps equal digests apart
    bit<304> flow_key;      // lower address and port, higher ones, protocol, and 1 for IPv6
    bit<32>  version;       // of the model that the flow began with
    bit<16>  packets;       // 0 in an empty slot
    bit<8>   class_id;      // 0 is unknown
    bit<1>   began_high;    // the key's higher end sent the first packet
    bit<1>   midstream;     // TCP, met without its SYN
    bit<1>   settled;       // the verdict is acted on
    bit<1>   cut_off;       // its bank was rewritten before its window ended
}

// Indices of the events counter.
const bit<32> WIRESUM_FLOW_STARTED = 0;
const bit<32> WIRESUM_SLOT_FILLED  = 1;
const bit<32> WIRESUM_FLOW_EVICTED = 2;
const bit<32> WIRESUM_FLOW_CUT_OFF = 3;
const bit<32> WIRESUM_DIGEST_SENT  = 4;

control WiresumClassifier(in wiresum_packet_t packet,
                          inout wiresum_probe_h probe,
                          in standard_metadata_t standard_metadata,
                          out wiresum_result_t result) {
    WiresumModel() model;

    // The lower half of each register is for traffic, the upper for probes.
    register<wiresum_key_t>(WIRESUM_SLOTS + WIRESUM_SLOTS) flow_keys;
    register<bit<157>>(WIRESUM_SLOTS + WIRESUM_SLOTS) flows;
    register<bit<460>>(WIRESUM_SLOTS + WIRESUM_SLOTS) flow_accumulators;
    register<bit<32>>(1) digest_sequence;

    counter(16, CounterType.packets) skipped;
    counter(5, CounterType.packets) events;
    counter(256, CounterType.packets_and_bytes) class_packets;
    counter(256, CounterType.packets) class_verdicts;  // packets inside their flow's window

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
    wiresum_class_t  new_class;
    bit<32>          bank_version;
    bit<16>          settle_packets;
    bit<1>           act_midstream;

    // Writing this table's default action is the one step that changes models.
    action use_bank(bit<1> bank, bit<32> version) {
        new_bank = bank;
        new_version = version;
    }
    @brief("wiresum program=8aaac63dc73c162cd4d064363ad6632d target=bmv2 frame=2 shape=3a59e63f9bb5 lowering=fused slots=1024 idle=1m0s window=32 accumulators=20 classes=4 bits=16 tables=12 rows=683")
    table live {
        actions = { use_bank; }
        default_action = use_bank(0, 0);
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

    // Early verdicts are often wrong, and so are those made without the SYN.
    action set_policy(bit<16> settle, bit<1> midstream) {
        settle_packets = settle;
        act_midstream = midstream;
    }
    table policy {
        actions = { set_policy; }
        default_action = set_policy(8, 0);
    }

    // An entry's P4Runtime metadata is the name of its class.
    @noWarn("unused")  // a program may ignore parts of the result
    action treat(bit<1> mark, bit<6> dscp, bit<1> steer, bit<9> port, bit<1> drop) {
        result.mark = mark;
        result.dscp = dscp;
        result.steer = steer;
        result.port = port;
        result.drop = drop;
    }
    table classes {
        key = { flow.class_id : exact @name("class_id"); }
        actions = { treat; }
        const default_action = treat(0, 0, 0, 0, 0);
        size = 256;
    }

    action load_flow() {
        bit<157> word;
        hash(slot, HashAlgorithm.crc32, first_slot, { flow_key }, WIRESUM_SLOTS);
        flow_keys.read(slot_key, slot);
        flows.read(word, slot);
        flow = { word[156:125], word[124:93], word[92:45], word[44:29], word[28:13], word[12:5],
                 word[4:4], word[3:3], word[2:2], word[1:1], word[0:0] };
    }

    action store_flow() {
        flow.last_seen = now;
        flows.write(slot, flow.run ++ flow.version ++ flow.last_seen ++ flow.packets ++
                          flow.position ++ flow.class_id ++ flow.bank ++ flow.began_high ++
                          flow.midstream ++ flow.settled ++ flow.cut_off);
    }

    action load_sums() {
        flow_accumulators.read(sums.accumulators, slot);
    }

    action store_sums() {
        flow_accumulators.write(slot, sums.accumulators);
    }

    action answer() {
        probe.version = flow.version;
        probe.packets = flow.packets;
        probe.class_id = flow.class_id;
        probe.began_high = (bit<8>) flow.began_high;
        probe.midstream = (bit<8>) flow.midstream;
        probe.settled = (bit<8>) flow.settled;
        probe.cut_off = (bit<8>) flow.cut_off;
        probe.accumulators_0 = (bit<32>) sums.accumulators[22:0];
        probe.accumulators_1 = (bit<32>) sums.accumulators[45:23];
        probe.accumulators_2 = (bit<32>) sums.accumulators[68:46];
        probe.accumulators_3 = (bit<32>) sums.accumulators[91:69];
        probe.accumulators_4 = (bit<32>) sums.accumulators[114:92];
        probe.accumulators_5 = (bit<32>) sums.accumulators[137:115];
        probe.accumulators_6 = (bit<32>) sums.accumulators[160:138];
        probe.accumulators_7 = (bit<32>) sums.accumulators[183:161];
        probe.accumulators_8 = (bit<32>) sums.accumulators[206:184];
        probe.accumulators_9 = (bit<32>) sums.accumulators[229:207];
        probe.accumulators_10 = (bit<32>) sums.accumulators[252:230];
        probe.accumulators_11 = (bit<32>) sums.accumulators[275:253];
        probe.accumulators_12 = (bit<32>) sums.accumulators[298:276];
        probe.accumulators_13 = (bit<32>) sums.accumulators[321:299];
        probe.accumulators_14 = (bit<32>) sums.accumulators[344:322];
        probe.accumulators_15 = (bit<32>) sums.accumulators[367:345];
        probe.accumulators_16 = (bit<32>) sums.accumulators[390:368];
        probe.accumulators_17 = (bit<32>) sums.accumulators[413:391];
        probe.accumulators_18 = (bit<32>) sums.accumulators[436:414];
        probe.accumulators_19 = (bit<32>) sums.accumulators[459:437];
    }

    action announce() {
        bit<32> sequence;
        digest_sequence.read(sequence, 0);
        digest_sequence.write(0, sequence + 1);
        events.count(WIRESUM_DIGEST_SENT);
        digest<wiresum_verdict_t>(1, { sequence, flow_key, flow.version, flow.packets,
                                                           flow.class_id, flow.began_high,
                                                           flow.midstream, flow.settled,
                                                           flow.cut_off });
    }

    apply {
        result = { false, packet.skip, 0, 0, 0, 0, 0, 0 };
        if (probe.isValid() && standard_metadata.ingress_port == WIRESUM_CPU_PORT) {
            result.is_probe = true;
            first_slot = WIRESUM_SLOTS;
            run = probe.run;
            now = probe.time;
            use_bank((bit<1>) probe.live_bank, probe.live_version);
            set_policy(WIRESUM_WINDOW, 0);
        } else {
            first_slot = 0;
            run = 0;
            now = standard_metadata.ingress_global_timestamp;
            live.apply();
            policy.apply();
        }
#ifdef WIRESUM_ANSWER_ALL
        // For tests: every packet leaves with the answer that a probe would get.
        probe.setValid();
#endif

        if (result.skip == WIRESUM_NOT_SKIPPED && packet.ip_length < packet.header_length) {
            result.skip = WIRESUM_MALFORMED;
        } else if (result.skip == WIRESUM_NOT_SKIPPED && new_version == 0) {
            result.skip = WIRESUM_NO_MODEL;
        }

        if (result.skip == WIRESUM_NOT_SKIPPED) {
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
            load_flow();

            bool empty = flow.packets == 0 || flow.run != run;
            bool foreign = !empty && slot_key != flow_key;
            bool opens = (packet.tcp_flags & 0x12) == 0x02;  // SYN without ACK
            if (foreign && now - flow.last_seen <= WIRESUM_IDLE_MICROSECONDS) {
                result.skip = WIRESUM_COLLISION;
            } else {
                if (empty || foreign || opens) {
                    flow = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 };
                    flow.run = run;
                    flow.version = new_version;
                    flow.bank = new_bank;
                    flow.began_high = from_high;
                    flow.midstream = (bit<1>) (packet.protocol == 6 && !opens);
                    flow_keys.write(slot, flow_key);
                    if (!result.is_probe) {
                        events.count(WIRESUM_FLOW_STARTED);
                        if (empty) {
                            events.count(WIRESUM_SLOT_FILLED);
                        } else if (foreign) {
                            events.count(WIRESUM_FLOW_EVICTED);
                        }
                    }
                }
                flow.packets = flow.packets |+| 1;

                if (flow.packets <= WIRESUM_WINDOW && flow.cut_off == 0) {
                    fields = { packet.ip_length |+| 14, packet.ip_length - packet.header_length, 0,
                               from_high ^ flow.began_high, (bit<1>) (packet.protocol == 17), flow.midstream,
                               flow.packets, packet.header_length, packet.ttl, packet.tcp_flags };
                    if (fields.payload != 0) {
                        flow.position = flow.position + 1;
                        fields.position = flow.position;
                    }
                    load_sums();
                    model.apply(flow.bank, flow.packets == 1, fields, sums, new_class);

                    // Only after the last lookup does the header prove that
                    // every row came from the flow's own model.
                    bank_headers.apply();
                    bool news = true;
                    if (bank_version == flow.version) {
                        bit<1> settled = (bit<1>) (flow.packets >= settle_packets || flow.packets == WIRESUM_WINDOW);
                        news = flow.packets == 1 || new_class != flow.class_id || settled != flow.settled;
                        flow.class_id = new_class;
                        flow.settled = settled;
                        store_sums();
                    } else {
                        flow.cut_off = 1;
                    }
                    if (!result.is_probe) {
                        if (flow.cut_off == 1) {
                            events.count(WIRESUM_FLOW_CUT_OFF);
                        } else {
                            class_verdicts.count((bit<32>) flow.class_id);
                        }
                        if (news) {
                            announce();
                        }
                    }
                }
                store_flow();

                result.class_id = flow.class_id;
                if (!result.is_probe) {
                    class_packets.count((bit<32>) flow.class_id);
                    if (flow.settled == 1 && (flow.midstream == 0 || act_midstream == 1)) {
                        classes.apply();
                    }
                }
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

header vlan_h {
    bit<16> tag;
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

header ports_h {
    bit<16> source;
    bit<16> destination;
}

// What follows the ports, as far as the classifier needs it.
header tcp_h {
    bit<32> sequence;
    bit<32> acknowledgment;
    bit<4>  data_offset;
    bit<4>  reserved;
    bit<8>  flags;
}

struct headers_t {
    wiresum_probe_h      probe;
    ethernet_h           ethernet;
    vlan_h               outer_vlan;
    vlan_h               inner_vlan;
    ipv4_h               ipv4;
    ipv4_options_h       ipv4_options;
    ipv6_h               ipv6;
    ipv6_extension_h[16] ipv6_extensions;
    ports_h              ports;
    tcp_h                tcp;
}

struct metadata_t {
    wiresum_packet_t packet;
}

const bit<16> ETHER_TYPE_IPV4 = 0x0800;
const bit<16> ETHER_TYPE_IPV6 = 0x86dd;
const bit<16> ETHER_TYPE_VLAN = 0x8100;
const bit<16> ETHER_TYPE_QINQ = 0x88a8;

parser SwitchParser(packet_in frame, out headers_t hdr, inout metadata_t meta,
                    inout standard_metadata_t standard_metadata) {
    WiresumProbeParser() probe_parser;
    bit<16> ether_type;
    bit<64> extension;   // the first word of an IPv6 extension header
    bit<8>  more_words;  // of that header

    state start {
        probe_parser.apply(frame, standard_metadata.ingress_port, hdr.probe);
        frame.extract(hdr.ethernet);
        ether_type = hdr.ethernet.ether_type;
        transition select(ether_type) {
            ETHER_TYPE_VLAN: parse_outer_vlan;
            ETHER_TYPE_QINQ: parse_outer_vlan;
            default: parse_network;
        }
    }
    state parse_outer_vlan {
        frame.extract(hdr.outer_vlan);
        ether_type = hdr.outer_vlan.ether_type;
        transition select(ether_type) {
            ETHER_TYPE_VLAN: parse_inner_vlan;
            ETHER_TYPE_QINQ: parse_inner_vlan;
            default: parse_network;
        }
    }
    state parse_inner_vlan {
        frame.extract(hdr.inner_vlan);
        ether_type = hdr.inner_vlan.ether_type;
        transition parse_network;
    }
    state parse_network {
        transition select(ether_type) {
            ETHER_TYPE_IPV4: parse_ipv4;
            ETHER_TYPE_IPV6: parse_ipv6;
            default: not_ip;
        }
    }

    state parse_ipv4 {
        frame.extract(hdr.ipv4);
        meta.packet.source = (bit<128>) hdr.ipv4.source;
        meta.packet.destination = (bit<128>) hdr.ipv4.destination;
        meta.packet.protocol = hdr.ipv4.protocol;
        meta.packet.ttl = hdr.ipv4.ttl;
        meta.packet.ip_length = hdr.ipv4.total_length;
        meta.packet.header_length = (bit<16>) hdr.ipv4.ihl << 2;
        transition select(hdr.ipv4.version, hdr.ipv4.ihl, hdr.ipv4.fragment_offset) {
            (4, 5, 0): parse_transport;
            (4, 6 .. 15, 0): before_ipv4_options;
            (4, 5 .. 15, _): later_fragment;
            default: malformed;
        }
    }
    state before_ipv4_options {
        transition select(meta.packet.protocol) {
            6: parse_ipv4_options;
            17: parse_ipv4_options;
            default: not_tcp_or_udp;
        }
    }
    state parse_ipv4_options {
        frame.extract(hdr.ipv4_options, ((bit<32>) hdr.ipv4.ihl - 5) << 5);
        transition parse_transport;
    }

    state parse_ipv6 {
        frame.extract(hdr.ipv6);
        meta.packet.ipv6 = 1;
        meta.packet.source = hdr.ipv6.source;
        meta.packet.destination = hdr.ipv6.destination;
        meta.packet.protocol = hdr.ipv6.next_header;
        meta.packet.ttl = hdr.ipv6.hop_limit;
        meta.packet.ip_length = hdr.ipv6.payload_length |+| 40;
        meta.packet.header_length = 40;
        transition select(hdr.ipv6.version) {
            6: next_header;
            default: malformed;
        }
    }
    state next_header {
        transition select(meta.packet.protocol) {
            0: ipv6_options;   // hop by hop
            43: ipv6_options;  // routing
            44: ipv6_fragment;
            60: ipv6_options;  // destination
            default: parse_transport;
        }
    }
    state ipv6_options {
        extension = frame.lookahead<bit<64>>();
        more_words = extension[55:48];
        transition measure_extension;
    }
    state ipv6_fragment {
        extension = frame.lookahead<bit<64>>();
        more_words = 0;
        transition measure_extension;
    }
    state measure_extension {
        meta.packet.header_length = meta.packet.header_length + 8 + ((bit<16>) more_words << 3);
        transition select(meta.packet.header_length) {
            0 .. 168: parse_extension;  // 40 bytes and 16 words
            default: long_headers;
        }
    }
    state parse_extension {
        frame.extract(hdr.ipv6_extensions.next);
        transition select(more_words, meta.packet.protocol, extension[47:35]) {
            (0, 44, 0): extension_done;
            (0, 44, _): later_fragment;
            (0, _, _): extension_done;
            default: extension_continues;
        }
    }
    state extension_continues {
        more_words = more_words - 1;
        transition parse_extension;
    }
    state extension_done {
        meta.packet.protocol = extension[63:56];
        transition next_header;
    }

    state parse_transport {
        transition select(meta.packet.protocol) {
            6: parse_tcp;
            17: parse_udp;
            default: not_tcp_or_udp;
        }
    }
    state parse_tcp {
        frame.extract(hdr.ports);
        frame.extract(hdr.tcp);
        meta.packet.tcp_flags = hdr.tcp.flags;
        meta.packet.header_length = meta.packet.header_length + ((bit<16>) hdr.tcp.data_offset << 2);
        transition select(hdr.tcp.data_offset) {
            5 .. 15: classifiable;
            default: malformed;
        }
    }
    state parse_udp {
        frame.extract(hdr.ports);
        meta.packet.header_length = meta.packet.header_length + 8;
        transition classifiable;
    }
    state classifiable {
        meta.packet.source_port = hdr.ports.source;
        meta.packet.destination_port = hdr.ports.destination;
        meta.packet.skip = WIRESUM_NOT_SKIPPED;
        transition accept;
    }

    state not_ip         { meta.packet.skip = WIRESUM_NOT_IP;         transition accept; }
    state not_tcp_or_udp { meta.packet.skip = WIRESUM_NOT_TCP_OR_UDP; transition accept; }
    state later_fragment { meta.packet.skip = WIRESUM_LATER_FRAGMENT; transition accept; }
    state malformed      { meta.packet.skip = WIRESUM_MALFORMED;      transition accept; }
    state long_headers   { meta.packet.skip = WIRESUM_LONG_HEADERS;   transition accept; }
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

    // RFC 1624: take the old word out of the checksum and put the new one in.
    // Unlike summing the header afresh, this does not hide earlier damage.
    action mark_ipv4() {
        bit<18> sum = (bit<18>) ~hdr.ipv4.checksum
                    + (bit<18>) ~((bit<16>) hdr.ipv4.dscp << 2)
                    + ((bit<18>) result.dscp << 2);
        sum = (sum & 0xffff) + (sum >> 16);
        hdr.ipv4.checksum = ~(bit<16>) (sum + (sum >> 16));
        hdr.ipv4.dscp = result.dscp;
    }

    apply {
        if (standard_metadata.parser_error != error.NoError) {
            meta.packet.skip = WIRESUM_CUT_SHORT;
        }
        classifier.apply(meta.packet, hdr.probe, standard_metadata, result);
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
            if (result.mark == 1 && hdr.ipv4.isValid()) {
                mark_ipv4();
            } else if (result.mark == 1 && hdr.ipv6.isValid()) {
                hdr.ipv6.dscp = result.dscp;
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
