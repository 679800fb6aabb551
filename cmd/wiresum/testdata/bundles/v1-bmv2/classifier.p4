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

const bit<32> WIRESUM_SLOTS = 16;
const bit<48> WIRESUM_IDLE_MICROSECONDS = 60000000;
const bit<16> WIRESUM_WINDOW = 2;  // packets of a flow that the model sees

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
    bit<32> magic;
    bit<32> sequence;
    bit<32> run;      // flows of other runs have no claim on a slot
    bit<48> time;     // microseconds; stands in for the switch's clock
    bit<7>  reserved;
    bit<1>  bank;
    bit<32> version;  // that the bank should hold; in the answer, that of the verdict

    wiresum_skip_t  skip;
    wiresum_class_t class_id;
    bit<16>         packets;
    bit<6>          spare;
    bit<1>          cut_off;
    bit<1>          midstream;
    bit<32>         accumulators_0;
    bit<32>         accumulators_1;
    bit<32>         accumulators_2;
    bit<32>         accumulators_3;
    bit<32>         accumulators_4;
    bit<32>         accumulators_5;
    bit<32>         accumulators_6;
    bit<32>         accumulators_7;
    bit<32>         accumulators_8;
    bit<32>         accumulators_9;
    bit<32>         accumulators_10;
    bit<32>         accumulators_11;
    bit<32>         accumulators_12;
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
    bit<16> ip_size;    // IP length + 14
    bit<16> payload;
    bit<16> position;   // among the packets with payload; 0 without
    bit<1>  direction;  // 0 from the end that began the flow
    bit<1>  transport;  // 0 for TCP, 1 for UDP
    bit<1>  midstream;  // TCP, met without its SYN
    bit<16> number;     // among all packets, from 1
    bit<16> headers;
    bit<8>  ttl;
    bit<8>  tcp_flags;
}

// What the model keeps per flow. A sum of weights is stored plus an offset, so
// that its top bit is set when it is zero or more. No packets and no entries
// can overflow a lane.
struct wiresum_state_t {
    bit<234> accumulators;  // 13 lanes of 18 bits, lane 0 lowest
}

control WiresumModel(in bit<1> bank, in bool first, in wiresum_fields_t fields,
                     inout wiresum_state_t sums, out wiresum_class_t class_id) {
    bit<1> payload_bin;
    bit<42> scores;  // 2 lanes of 21 bits, lane 0 lowest
    bit<8> signs_0;
    bit<5> signs_1;
    bit<2> winner;

    const bit<234> accumulators_zero = 0x20000800020000800020000800020000800020000800020000800020000;

    // A flow's sums start at their offset plus the bias.
    // A row is two words of magnitudes: those of its positive and of its negative lanes.
    action add_bias(bit<234> plus, bit<234> minus) {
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
    action set_payload_bin(bit<1> bin) {
        payload_bin = bin;
    }
    table payload_bins {
        key = {
            bank : exact @name("bank");
            fields.payload : range @name("payload");
        }
        actions = { set_payload_bin; }
        const default_action = set_payload_bin(0);
        size = 4;  // both banks
    }

    // A packet raises one input of this feature by one, which adds that input's weights.
    action add_weights_0(bit<234> plus, bit<234> minus) {
        sums.accumulators = sums.accumulators + plus - minus;
    }
    table weights_0 {
        key = {
            bank : exact @name("bank");
            payload_bin : exact @name("payload_bin");
            fields.direction : exact @name("direction");
        }
        actions = { add_weights_0; }
        const default_action = add_weights_0(0, 0);
        size = 8;  // both banks
    }

    const bit<42> scores_zero = 0x20000100000;

    // What this part adds to the scores, worked out in advance.
    // A row is two words of magnitudes: those of its positive and of its negative lanes.
    action add_partial_sums_0(bit<42> plus, bit<42> minus) {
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
    action add_partial_sums_1(bit<42> plus, bit<42> minus) {
        scores = scores + plus - minus;
    }
    table partial_sums_1 {
        key = {
            bank : exact @name("bank");
            signs_1 : exact @name("signs_1");
        }
        actions = { add_partial_sums_1; }
        const default_action = add_partial_sums_1(0, 0);
        size = 64;  // both banks
    }

    bit<21> best;
    bit<21> second;
    bit<21> lead;

    // How far the best score must lead the second.
    action set_lead(bit<21> least) {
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
        size = 6;  // both banks
    }

    apply {
        if (first) {
            bias.apply();
        }
        payload_bins.apply();
        weights_0.apply();
        signs_0 = sums.accumulators[143:143] ++ sums.accumulators[125:125] ++
                  sums.accumulators[107:107] ++ sums.accumulators[89:89] ++
                  sums.accumulators[71:71] ++ sums.accumulators[53:53] ++
                  sums.accumulators[35:35] ++ sums.accumulators[17:17];
        signs_1 = sums.accumulators[233:233] ++ sums.accumulators[215:215] ++
                  sums.accumulators[197:197] ++ sums.accumulators[179:179] ++
                  sums.accumulators[161:161];
        partial_sums_0.apply();
        partial_sums_1.apply();

        // Find the best and the second score. Of equal ones, the first wins.
        winner = 1;
        best = scores[20:0];
        second = 0;
        if (scores[41:21] > best) {
            winner = 2;
            second = best;
            best = scores[41:21];
        } else if (scores[41:21] > second) {
            second = scores[41:21];
        }
        margin.apply();
        if (best - second < lead) {
            winner = 0;
        }
        verdicts.apply();
    }
}

// ---- The flow table, the banks and the verdict ----

// Lower address and port, higher address and port, protocol, and 1 for IPv6.
typedef bit<304> wiresum_key_t;

struct wiresum_flow_t {
    bit<32>         run;         // 0 for real traffic
    bit<48>         last_seen;
    bit<32>         version;     // of the model that the flow began with
    bit<16>         packets;     // 0 in an empty slot
    bit<16>         position;
    wiresum_class_t class_id;
    bit<1>          bank;
    bit<1>          began_high;  // the key's higher end sent the first packet
    bit<1>          midstream;
    bit<1>          settled;
    bit<1>          cut_off;     // its bank was rewritten before its window ended
}

// The digest that tells the controller of a new, changed or settled verdict.
struct wiresum_verdict_t {
    bit<32>         sequence;  // shows gaps, and keeps equal digests apart
    wiresum_key_t   flow_key;
    bit<32>         version;
    bit<16>         packets;
    wiresum_class_t class_id;
    bit<1>          began_high;
    bit<1>          midstream;
    bit<1>          settled;
    bit<1>          cut_off;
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
    register<bit<234>>(WIRESUM_SLOTS + WIRESUM_SLOTS) flow_accumulators;
    register<bit<32>>(1) digest_sequence;

    counter(16, CounterType.packets) skipped;
    counter(8, CounterType.packets) events;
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
    @brief("wiresum program=45da3cfdd6eb309471774ca9ba481c4b target=bmv2 lowering=fused slots=16 idle=1m0s window=2 accumulators=13 classes=2 bits=16 tables=7 rows=299")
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
        flow = { word[156:125], word[124:77], word[76:45], word[44:29], word[28:13],
                 word[12:5], word[4:4], word[3:3], word[2:2], word[1:1], word[0:0] };
    }

    action store_flow() {
        flows.write(slot, run ++ now ++ flow.version ++ flow.packets ++ flow.position
                          ++ flow.class_id ++ flow.bank ++ flow.began_high
                          ++ flow.midstream ++ flow.settled ++ flow.cut_off);
    }

    action load_sums() {
        flow_accumulators.read(sums.accumulators, slot);
    }

    action store_sums() {
        flow_accumulators.write(slot, sums.accumulators);
    }

    action answer() {
        probe.version = flow.version;
        probe.class_id = flow.class_id;
        probe.packets = flow.packets;
        probe.cut_off = flow.cut_off;
        probe.midstream = flow.midstream;
        probe.accumulators_0 = (bit<32>) sums.accumulators[17:0];
        probe.accumulators_1 = (bit<32>) sums.accumulators[35:18];
        probe.accumulators_2 = (bit<32>) sums.accumulators[53:36];
        probe.accumulators_3 = (bit<32>) sums.accumulators[71:54];
        probe.accumulators_4 = (bit<32>) sums.accumulators[89:72];
        probe.accumulators_5 = (bit<32>) sums.accumulators[107:90];
        probe.accumulators_6 = (bit<32>) sums.accumulators[125:108];
        probe.accumulators_7 = (bit<32>) sums.accumulators[143:126];
        probe.accumulators_8 = (bit<32>) sums.accumulators[161:144];
        probe.accumulators_9 = (bit<32>) sums.accumulators[179:162];
        probe.accumulators_10 = (bit<32>) sums.accumulators[197:180];
        probe.accumulators_11 = (bit<32>) sums.accumulators[215:198];
        probe.accumulators_12 = (bit<32>) sums.accumulators[233:216];
    }

    action announce() {
        bit<32> sequence;
        digest_sequence.read(sequence, 0);
        digest_sequence.write(0, sequence + 1);
        events.count(WIRESUM_DIGEST_SENT);
        digest<wiresum_verdict_t>(1, { sequence, flow_key, flow.version, flow.packets, flow.class_id,
                                       flow.began_high, flow.midstream, flow.settled, flow.cut_off });
    }

    apply {
        result = { false, packet.skip, 0, 0, 0, 0, 0, 0 };
        if (probe.isValid() && standard_metadata.ingress_port == WIRESUM_CPU_PORT) {
            result.is_probe = true;
            first_slot = WIRESUM_SLOTS;
            run = probe.run;
            now = probe.time;
            use_bank(probe.bank, probe.version);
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
                    flow = { run, now, new_version, 0, 0, 0, new_bank, from_high,
                             (bit<1>) (packet.protocol == 6 && !opens), 0, 0 };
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
