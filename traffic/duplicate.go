package traffic

import (
	"encoding/binary"
	"time"
)

const (
	// copyDelay is the longest that a router or a mirror port is taken to hold a packet.
	copyDelay = 50 * time.Millisecond
	// echoDelay takes its place where nothing tells a copy from a packet that was sent twice.
	echoDelay = time.Millisecond
	// mirrorMemory is for how many packets one duplicate shows that the capture has them.
	mirrorMemory = 16

	recentBuckets = 1 << 10
	placeBits     = 0xffff
	oddMix        = 0x9e3779b97f4a7c15 // the golden ratio
)

// recentPackets remembers the last few hundred TCP and UDP packets, in a table that fits the cache.
type recentPackets struct {
	buckets       [recentBuckets][2]sighting // the newer comes first
	seen, trusted int                        // packets so far, and up to which the capture counts as mirrored
}

type sighting struct {
	sum uint64 // of the packet, but for the placeBits, which are of where it was seen
	at  time.Duration
}

// isDuplicate reports whether a packet was just seen, and otherwise remembers it. It ignores what changes
// on the way through a switch or a router: the link header, the TTL, the traffic class and the IP checksum.
func (t *recentPackets) isDuplicate(d *decoded, at time.Duration) bool {
	le, p, frame := binary.LittleEndian, &d.packet, d.record.Data
	ip := (*[ipv4HeaderSize]byte)(frame[p.IPOffset:])
	transport := frame[p.IPOffset+int(p.HeaderLength):]
	// IPv4's first words, without the type of service, have the length and the ID.
	id, sum := le.Uint16(ip[4:]), le.Uint64(ip[12:])^uint64(le.Uint32(ip[2:]))*oddMix
	if p.Key.IPv6 {
		id, sum = 0, sumBytes(uint64(p.Length), frame[p.IPOffset:][8:ipv6HeaderSize])
	}
	if p.Key.Protocol == TCP && len(transport) >= 16 {
		// The checksum is left out, since offload fills it in on the way.
		sum = fold(fold(sum^le.Uint64(transport), oddMix)^le.Uint64(transport[8:]), oddMix)
		if size := int(transport[12]>>4) * 4; id == 0 && size > tcpHeaderSize {
			header := commonBytes(transport, size)
			sum = sumBytes(sum, header[min(tcpHeaderSize, len(header)):])
		}
	} else {
		size := int(p.Length - p.HeaderLength)
		if id != 0 {
			size = min(size, 32) // the ID does the rest
		}
		sum = sumBytes(sum^uint64(p.Flags)<<56, commonBytes(transport, size))
	}
	now := sighting{sum &^ placeBits, at}
	if id == 0 {
		now.sum |= uint64(p.TTL)
		if link := d.record.Link; link == Ethernet || link == linkSLL2 || link == linkSLL {
			now.sum ^= (le.Uint64(frame) + 3*le.Uint64(frame[8:])) * oddMix >> 48
		}
	}
	bucket := &t.buckets[sum>>16%recentBuckets]
	t.seen++
	if (bucket[0].sum^sum <= placeBits || bucket[1].sum^sum <= placeBits) && t.isCopy(bucket, now, p, id != 0) {
		t.trusted = t.seen + mirrorMemory
		return true
	}
	bucket[0], bucket[1] = now, bucket[0]
	return false
}

// isCopy tells a second sighting from a packet that its sender repeated. A repetition has a new IPv4 ID,
// but IPv6 has none, and some senders leave it 0.
func (t *recentPackets) isCopy(bucket *[2]sighting, now sighting, p *Packet, hasID bool) bool {
	before := bucket[bit(bucket[0].sum^now.sum > placeBits)]
	delay := (now.at - before.at).Abs()
	if hasID || before.sum != now.sum {
		return delay <= copyDelay
	}
	// No stack resends data or a SYN so soon. But equal ACKs, resets and datagrams do come in bursts, so
	// those need other duplicates around them, or must open the capture, as they would behind a mirror.
	const opening = 2
	isSure := p.Key.Protocol == TCP && (p.Payload > 0 || p.Flags&SYN != 0)
	return delay < echoDelay && (isSure || t.seen <= max(t.trusted, opening))
}

// commonBytes returns those of the first size bytes that a copy has too. Under
// one snap length, a copy with a VLAN tag loses four more.
func commonBytes(b []byte, size int) []byte {
	switch {
	case size <= len(b):
		return b[:size]
	case len(b) >= 32:
		return b[:len(b)&^31]
	}
	return b[:min(len(b), 12)] // with TCP's sequence numbers
}

// sumBytes mixes b into a sum.
func sumBytes(sum uint64, b []byte) uint64 {
	le := binary.LittleEndian
	if len(b) < 8 {
		for _, c := range b {
			sum = fold(sum^uint64(c), oddMix)
		}
		return sum
	}
	for i := 0; i+8 < len(b); i += 8 {
		sum = fold(sum^le.Uint64(b[i:]), oddMix)
	}
	return fold(sum^le.Uint64(b[len(b)-8:]), oddMix) // which may overlap the word before
}
