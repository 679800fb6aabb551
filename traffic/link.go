package traffic

import "encoding/binary"

// Link is a capture's link type, numbered as in the pcap formats.
type Link uint16

// Ethernet is the link type of the frames that targets parse.
const Ethernet Link = 1

const (
	linkNull       Link = 0
	linkPPP        Link = 9
	linkRawBSD     Link = 12
	linkRawOpenBSD Link = 14
	linkPPPSerial  Link = 50
	linkRaw        Link = 101
	linkCiscoHDLC  Link = 104
	linkWiFi       Link = 105
	linkLoop       Link = 108
	linkSLL        Link = 113
	linkPrism      Link = 119
	linkRadiotap   Link = 127
	linkAVS        Link = 163
	linkPPI        Link = 192
	linkIPv4       Link = 228
	linkIPv6       Link = 229
	linkNFLOG      Link = 239
	linkSLL2       Link = 276
)

// EtherTypes. The decoders below name what follows them by these, whatever
// numbering their own header uses.
const (
	etherIPv4      = 0x0800
	etherIPv6      = 0x86dd
	etherVLAN      = 0x8100
	etherQinQ      = 0x88a8
	etherOldQinQ   = 0x9100
	etherMPLS      = 0x8847
	etherMPLSMulti = 0x8848
	etherPPPoE     = 0x8864
	etherMaxLength = 1500 // up to here the field is an 802.3 length

	etherOther     = 0xffff
	etherCut       = 0xfffe // the frame ends inside a header
	etherEncrypted = 0xfffd
)

// findIP walks the link layer and its tags, and returns the EtherType at
// which it stopped and the offset of that header.
func findIP(link Link, frame []byte) (etherType uint16, offset int, known bool) {
	switch link {
	case Ethernet:
		etherType, offset = field16(frame, 12), 14
	case linkSLL:
		etherType, offset = field16(frame, 14), 16
	case linkSLL2:
		etherType, offset = field16(frame, 0), 20
	case linkCiscoHDLC:
		etherType, offset = field16(frame, 2), 4
	case linkRaw, linkRawBSD, linkRawOpenBSD, linkIPv4, linkIPv6:
		etherType = byVersion(frame, 0)
	case linkNull, linkLoop:
		// The address family's value and byte order vary by system.
		etherType, offset = byVersion(frame, 4), 4
	case linkPPP, linkPPPSerial:
		etherType, offset = ppp(frame, 0)
	case linkNFLOG:
		etherType, offset = nflog(frame)
	case linkWiFi, linkRadiotap, linkPrism, linkAVS, linkPPI:
		etherType, offset = wifi(link, frame)
	default:
		return 0, 0, false
	}
	for offset <= len(frame) {
		switch etherType {
		case etherVLAN, etherQinQ, etherOldQinQ:
			etherType, offset = field16(frame, offset+2), offset+4
		case etherMPLS, etherMPLSMulti:
			etherType, offset = mpls(frame, offset)
		case etherPPPoE:
			etherType, offset = ppp(frame, offset+6)
		default:
			if etherType > etherMaxLength || !isSNAP(frame[offset:]) {
				return etherType, offset, true
			}
			etherType, offset = field16(frame, offset+6), offset+8
		}
	}
	return etherCut, 0, true
}

func field16(frame []byte, offset int) uint16 {
	if offset+2 > len(frame) {
		return etherCut
	}
	return binary.BigEndian.Uint16(frame[offset:])
}

// byVersion serves the encapsulations that do not say what they carry.
func byVersion(frame []byte, offset int) uint16 {
	if offset >= len(frame) {
		return etherCut
	}
	switch frame[offset] >> 4 {
	case 4:
		return etherIPv4
	case 6:
		return etherIPv6
	}
	return etherOther
}

func isSNAP(b []byte) bool {
	return len(b) >= 6 && string(b[:6]) == "\xaa\xaa\x03\x00\x00\x00"
}

func mpls(frame []byte, offset int) (uint16, int) {
	for ; offset+4 <= len(frame); offset += 4 {
		if bottomOfStack := frame[offset+2]&1 != 0; bottomOfStack {
			return byVersion(frame, offset+4), offset + 4
		}
	}
	return etherCut, 0
}

func ppp(frame []byte, offset int) (uint16, int) {
	if field16(frame, offset) == 0xff03 { // HDLC address and control
		offset += 2
	}
	protocol, size := field16(frame, offset), 2
	if offset+size > len(frame) {
		return etherCut, 0
	}
	if protocol&0x100 != 0 { // compressed to one byte, which is odd
		protocol, size = protocol>>8, 1
	}
	switch protocol {
	case 0x0021:
		return etherIPv4, offset + size
	case 0x0057:
		return etherIPv6, offset + size
	case 0x0281, 0x0283:
		return etherMPLS, offset + size
	}
	return etherOther, offset + size
}

// nflog finds the payload among netfilter's attributes. They are in the
// capturing host's byte order, which the small type number gives away.
func nflog(frame []byte) (uint16, int) {
	const payloadAttribute = 9
	for offset := 4; offset+4 <= len(frame); {
		length, kind := binary.LittleEndian.Uint16(frame[offset:]), frame[offset+2]
		if kind == 0 {
			length, kind = binary.BigEndian.Uint16(frame[offset:]), frame[offset+3]
		}
		if kind == payloadAttribute {
			return byVersion(frame, offset+4), offset + 4
		}
		offset += max(4, (int(length)+3)&^3)
	}
	return etherCut, 0
}
