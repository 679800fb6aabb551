package p4rtserver

import (
	"slices"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
)

// A controllerHeader precedes the frames on the CPU port, and is their
// metadata in P4Runtime.
type controllerHeader []*configv1.ControllerPacketMetadata_Metadata

// offset returns the position of the i-th field, in bits.
func (h controllerHeader) offset(i int) int {
	offset := 0
	for _, field := range h[:i] {
		offset += int(field.GetBitwidth())
	}
	return offset
}

func (h controllerHeader) size() int { return (h.offset(len(h)) + 7) / 8 }

// encode returns the frame for a packet-out. Fields left out are zero.
func (h controllerHeader) encode(p *p4v1.PacketOut) (frame []byte, ok bool) {
	frame = make([]byte, h.size(), h.size()+len(p.GetPayload()))
	for _, m := range p.GetMetadata() {
		i := slices.IndexFunc(h, func(f *configv1.ControllerPacketMetadata_Metadata) bool { return f.GetId() == m.GetMetadataId() })
		if i < 0 {
			return nil, false
		}
		value, err := pad(m.GetValue(), h[i].GetBitwidth())
		if err != nil {
			return nil, false
		}
		width := int(h[i].GetBitwidth())
		copyBits(frame, h.offset(i), value, 8*len(value)-width, width)
	}
	return append(frame, p.GetPayload()...), true
}

// decode returns the packet-in for a frame, or nil if that is too short.
func (h controllerHeader) decode(frame []byte) *p4v1.PacketIn {
	if len(frame) < h.size() {
		return nil
	}
	p := &p4v1.PacketIn{Payload: frame[h.size():], Metadata: make([]*p4v1.PacketMetadata, len(h))}
	offset := 0
	for i, field := range h {
		value, width := make([]byte, byteWidth(field.GetBitwidth())), int(field.GetBitwidth())
		copyBits(value, 8*len(value)-width, frame, offset, width)
		p.Metadata[i] = &p4v1.PacketMetadata{MetadataId: field.GetId(), Value: shortest(value)}
		offset += width
	}
	return p
}

// copyBits copies n bits. Offsets count from the top bit of the first byte.
func copyBits(dst []byte, to int, src []byte, from, n int) {
	for n > 0 {
		take := min(n, 8-to%8, 8-from%8)
		mask := ^(byte(0xff) >> take) >> (to % 8)
		dst[to/8] = dst[to/8]&^mask | src[from/8]<<(from%8)>>(to%8)&mask
		to, from, n = to+take, from+take, n-take
	}
}
