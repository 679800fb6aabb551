package p4rtserver

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/gopacket/gopacket"
	"golang.org/x/sys/unix"
)

const (
	offloadSize = 10 // of a struct virtio_net_hdr, which precedes each frame
	macsSize    = 12
)

// finish does what a sender left to its NIC, or undoes GRO: it cuts a buffer
// into segments, and fills in their checksums. The classifier then sees the
// packets of a wire, and the receiver accepts them. What it cannot cut is dropped.
func finish(read []byte) [][]byte {
	if len(read) < offloadSize+macsSize+2 {
		return nil
	}
	field := func(at int) int { return int(binary.NativeEndian.Uint16(read[at:])) }
	frame, kind := slices.Clone(read[offloadSize:]), read[1]&^unix.VIRTIO_NET_HDR_GSO_ECN
	size, transport, checksum := field(4), field(6), field(6)+field(8)
	switch {
	case read[0]&unix.VIRTIO_NET_HDR_F_NEEDS_CSUM == 0:
		return [][]byte{frame}
	case checksum+2 > len(frame):
		return nil
	case kind == unix.VIRTIO_NET_HDR_GSO_NONE:
		seal(frame[checksum:], frame[transport:])
		return [][]byte{frame}
	}
	return segment(frame, transport, checksum, size, kind != unix.VIRTIO_NET_HDR_GSO_UDP_L4)
}

// seal completes a checksum whose field holds the sum of the pseudo-header.
func seal(field, covered []byte) {
	sum := gopacket.FoldChecksum(gopacket.ComputeChecksum(covered, 0))
	binary.BigEndian.PutUint16(field, cmp.Or(sum, 0xffff)) // to UDP, 0 means none
}

func segment(frame []byte, transport, checksum, size int, tcp bool) (segments [][]byte) {
	const fin, push, cwr = 0x01, 0x08, 0x80
	be, ip, payload := binary.BigEndian, macsSize+2, transport+8
	for ip+4 < transport && slices.Contains([]uint16{unix.ETH_P_8021Q, unix.ETH_P_8021AD}, be.Uint16(frame[ip-2:])) {
		ip += 4
	}
	if size == 0 || ip+20 > transport || transport+20 > len(frame) && tcp {
		return nil
	} else if tcp {
		payload = transport + 4*int(frame[transport+12]>>4)
	}
	v4 := frame[ip]>>4 == 4
	if payload > len(frame) || payload < checksum+2 || v4 && ip+4*int(frame[ip]&15) != transport { // as in a tunnel
		return nil
	}
	for at := payload; at < len(frame); at += size {
		s := slices.Concat(frame[:payload], frame[at:min(at+size, len(frame))])
		if v4 {
			be.PutUint16(s[ip+2:], uint16(len(s)-ip))
			be.PutUint16(s[ip+4:], be.Uint16(s[ip+4:])+uint16(len(segments)))
			be.PutUint16(s[ip+10:], 0)
			be.PutUint16(s[ip+10:], gopacket.FoldChecksum(gopacket.ComputeChecksum(s[ip:transport], 0)))
		} else {
			be.PutUint16(s[ip+4:], uint16(len(s)-ip-40))
		}
		if tcp {
			be.PutUint32(s[transport+4:], be.Uint32(s[transport+4:])+uint32(at-payload))
			if at > payload {
				s[transport+13] &^= cwr
			}
			if at+size < len(frame) {
				s[transport+13] &^= fin | push
			}
		} else {
			be.PutUint16(s[transport+4:], uint16(len(s)-transport))
		}
		// The pseudo-header's sum has the whole buffer's length in it.
		pseudo := uint32(be.Uint16(s[checksum:])) + uint32(gopacket.FoldChecksum(uint32(len(frame)-transport)))
		be.PutUint16(s[checksum:], ^gopacket.FoldChecksum(pseudo+uint32(len(s)-transport)))
		seal(s[checksum:], s[transport:])
		segments = append(segments, s)
	}
	return segments
}
