// The blocks that a test program does not care about. It declares headers_t,
// meta_t, Parse and Run before it includes this.
control Nothing(inout headers_t hdr, inout meta_t meta) { apply {} }
control Leave(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) { apply {} }
control Write(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Nothing(), Run(), Leave(), Nothing(), Write()) main;
