// Multicast, cloning, resubmission and recirculation, and what each copy knows.
#include <core.p4>
#include <v1model.p4>

header report_t {
    bit<8> request;
    bit<8> marks;  // 1 from ingress, 2 from egress, on this very frame
    bit<8> instance_type;
    bit<8> replica;
    bit<8> kept;
    bit<8> lost;
    bit<8> length;
}

header extra_t {
    bit<16> filler;
}

struct headers_t {
    report_t report;
    extra_t  extra;
}

struct metadata_t {
    @field_list(1)
    bit<8> kept;
    bit<8> lost;
}

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.report);
        transition accept;
    }
}

control Forward(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        std.egress_spec = 1;
        if (std.instance_type != 0) {
            meta.kept = meta.kept + (bit<8>) std.instance_type;
            exit;
        }
        meta.kept = 0xa0;
        meta.lost = 0xb0;
        hdr.report.marks = 1;
        if (hdr.report.request == 1) {
            std.mcast_grp = 7;
        } else if (hdr.report.request == 2) {
            clone_preserving_field_list(CloneType.I2E, 5, 1);
        } else if (hdr.report.request == 3) {
            resubmit_preserving_field_list(1);
        } else if (hdr.report.request == 6) {
            std.mcast_grp = 7;
            mark_to_drop(std);
        } else if (hdr.report.request == 7) {
            truncate(2);
        } else if (hdr.report.request == 8) {
            hdr.extra.setValid();
            clone(CloneType.I2E, 6);
        }
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (std.instance_type == 0 && hdr.report.marks == 1) {
            if (hdr.report.request == 4) {
                clone_preserving_field_list(CloneType.E2E, 5, 1);
            } else if (hdr.report.request == 5) {
                hdr.extra.setValid();
                recirculate_preserving_field_list(1);
            }
        }
        hdr.report.marks = hdr.report.marks | 2;
        hdr.report.instance_type = (bit<8>) std.instance_type;
        hdr.report.replica = (bit<8>) std.egress_rid;
        hdr.report.kept = meta.kept;
        hdr.report.lost = meta.lost;
        hdr.report.length = (bit<8>) std.packet_length;
        if (std.egress_port == 4) {
            mark_to_drop(std);
        }
    }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply { packet.emit(hdr); }
}

control NoChecksum(inout headers_t hdr, inout metadata_t meta) { apply {} }

V1Switch(Parse(), NoChecksum(), Forward(), Finish(), NoChecksum(), Deparse()) main;
