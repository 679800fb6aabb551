// Hashes and checksums.
#include <core.p4>
#include <v1model.p4>

header text_t {
    bit<4>  head;
    bit<68> tail;
    bit<16> checksum;
}

header absent_t {
    bit<8> value;
}

header sums_t {
    bit<32> crc32;
    bit<16> crc16;
    bit<16> xor16;
    bit<64> identity;
    bit<16> unaligned;
    bit<8>  bucket;
    bit<8>  drawn;
    bit<8>  checksum_error;
}

struct headers_t {
    text_t   text;
    absent_t absent;
    sums_t   sums;
}

struct metadata_t {}

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.text);
        transition accept;
    }
}

control Verify(inout headers_t hdr, inout metadata_t meta) {
    apply {
        verify_checksum(true, { hdr.text.head, hdr.text.tail }, hdr.text.checksum, HashAlgorithm.csum16);
    }
}

control Forward(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        hdr.sums.setValid();
        hash(hdr.sums.crc32, HashAlgorithm.crc32, 32w0, { hdr.text.head, hdr.absent.value, hdr.text.tail }, 64w0x100000000);
        hash(hdr.sums.crc16, HashAlgorithm.crc16, 16w0, { hdr.text.head, hdr.text.tail }, 32w0x10000);
        hash(hdr.sums.xor16, HashAlgorithm.xor16, 16w0, { hdr.text.head, hdr.text.tail }, 32w0x10000);
        hash(hdr.sums.identity, HashAlgorithm.identity, 64w0, { hdr.text.tail }, 64w0xffffffffffffffff);
        hash(hdr.sums.unaligned, HashAlgorithm.identity, 16w0, { hdr.text.head, 8w0xab }, 32w0x10000);
        hash(hdr.sums.bucket, HashAlgorithm.crc16, 8w0x10, { hdr.text.head, hdr.text.tail }, 8w10);
        random(hdr.sums.drawn, 8w7, 8w7);
        hdr.sums.checksum_error = (bit<8>) std.checksum_error;
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) { apply {} }

control Update(inout headers_t hdr, inout metadata_t meta) {
    apply {
        update_checksum_with_payload(true, { hdr.text.head, hdr.text.tail }, hdr.text.checksum, HashAlgorithm.csum16);
    }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply { packet.emit(hdr); }
}

V1Switch(Parse(), Verify(), Forward(), Finish(), Update(), Deparse()) main;
