// The interface of BMv2's simple_switch. Parameters have their usual names,
// because a call may give its arguments by name. An extern that is declared
// here but has no translation in package lower is refused where it is used.
#ifndef _V1_MODEL_P4_
#define _V1_MODEL_P4_

#include <core.p4>

#ifndef V1MODEL_VERSION
#define V1MODEL_VERSION 20180101
#endif
const bit<32> __v1model_version = V1MODEL_VERSION;

match_kind { optional, range, selector }

enum CloneType     { I2E, E2E }
enum CounterType   { packets, bytes, packets_and_bytes }
enum HashAlgorithm { crc32, crc32_custom, crc16, crc16_custom, random, identity, csum16, xor16 }
enum MeterType     { packets, bytes }

// An alias is the name under which the switch looks for the field.
struct standard_metadata_t {
    bit<9>  ingress_port;
    bit<9>  egress_spec;
    bit<9>  egress_port;
    bit<32> instance_type;
    bit<32> packet_length;
    @alias("queueing_metadata.enq_timestamp")             bit<32> enq_timestamp;
    @alias("queueing_metadata.enq_qdepth")                bit<19> enq_qdepth;
    @alias("queueing_metadata.deq_timedelta")             bit<32> deq_timedelta;
    @alias("queueing_metadata.deq_qdepth")                bit<19> deq_qdepth;
    @alias("intrinsic_metadata.ingress_global_timestamp") bit<48> ingress_global_timestamp;
    @alias("intrinsic_metadata.egress_global_timestamp")  bit<48> egress_global_timestamp;
    @alias("intrinsic_metadata.mcast_grp")                bit<16> mcast_grp;
    @alias("intrinsic_metadata.egress_rid")               bit<16> egress_rid;
    bit<1>  checksum_error;
    error   parser_error;
    @alias("intrinsic_metadata.priority")                 bit<3>  priority;
}

// State. Later versions let the program choose the type of an index.
#if V1MODEL_VERSION >= 20200408
typedef bit<9> PortId_t;

extern counter<Index> {
    counter(bit<32> size, CounterType type);
    void count(in Index index);
}
extern register<Cell, Index> {
    register(bit<32> size);
    void read(out Cell result, in Index index);
    void write(in Index index, in Cell value);
}
#else
extern counter {
    counter(bit<32> size, CounterType type);
    void count(in bit<32> index);
}
extern register<Cell> {
    register(bit<32> size);
    void read(out Cell result, in bit<32> index);
    void write(in bit<32> index, in Cell value);
}
#endif
extern direct_counter {
    direct_counter(CounterType type);
    void count();
}

// What becomes of the packet.
extern void clone(in CloneType type, in bit<32> session);
extern void digest<Data>(in bit<32> receiver, in Data data);
extern void mark_to_drop(inout standard_metadata_t standard_metadata);
extern void truncate(in bit<32> length);

// Numbers.
extern void hash<Result, Base, Data, Max>(out Result result, in HashAlgorithm algo, in Base base, in Data data, in Max max);
extern void random<N>(out N result, in N lo, in N hi);
extern void update_checksum<Data, Sum>(in bool condition, in Data data, inout Sum checksum, HashAlgorithm algo);
extern void update_checksum_with_payload<Data, Sum>(in bool condition, in Data data, inout Sum checksum, HashAlgorithm algo);
extern void verify_checksum<Data, Sum>(in bool condition, in Data data, in Sum checksum, HashAlgorithm algo);
extern void verify_checksum_with_payload<Data, Sum>(in bool condition, in Data data, in Sum checksum, HashAlgorithm algo);

// Known only by name.
#define V1MODEL_METER_COLOR_GREEN  0
#define V1MODEL_METER_COLOR_YELLOW 1
#define V1MODEL_METER_COLOR_RED    2
extern Checksum16 {}
extern action_profile {}
extern action_selector {}
extern direct_meter {}
extern meter {}
extern void assert();
extern void assume();
extern void clone3();
extern void clone_preserving_field_list();
extern void log_msg();
extern void recirculate();
extern void recirculate_preserving_field_list();
extern void resubmit();
extern void resubmit_preserving_field_list();

// The six blocks of a program, in the order that a packet meets them.
parser  Parser<H, M>(packet_in b, out H parsedHdr, inout M meta, inout standard_metadata_t standard_metadata);
control VerifyChecksum<H, M>(inout H hdr, inout M meta);
control Ingress<H, M>(inout H hdr, inout M meta, inout standard_metadata_t standard_metadata);
control Egress<H, M>(inout H hdr, inout M meta, inout standard_metadata_t standard_metadata);
control ComputeChecksum<H, M>(inout H hdr, inout M meta);
control Deparser<H>(packet_out b, in H hdr);
package V1Switch<H, M>(Parser<H, M> p, VerifyChecksum<H, M> vr, Ingress<H, M> ig,
                       Egress<H, M> eg, ComputeChecksum<H, M> ck, Deparser<H> dep);

#endif
