package telemetry

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

func appendWords(b []byte, words ...int64) []byte {
	for _, word := range words {
		b = binary.LittleEndian.AppendUint32(b, uint32(word))
	}
	return b
}

func pcapHeader() []byte {
	const magic, version, snapLength = 0xa1b2c3d4, 2 | 4<<16, 256
	return appendWords(nil, magic, version, 0, 0, snapLength, int64(traffic.Ethernet))
}

// pcapRecords makes frames of a flow's packets, a microsecond apart. A device reports only what a model
// can see. The rest is made up, in such a way that no reader takes a packet for a copy, or for several merged.
func pcapRecords(packets []traffic.Packet, at time.Time) (records []byte) {
	const ethernet, ipv4, ipv6, tcp, udp, largestMSS = 14, 20, 40, 20, 8, "\x02\x04\xff\xc3"
	be, sent := binary.BigEndian, map[bool]uint32{} // by whether from the high end
	for i, p := range packets {
		f, ip := synth.Frame{Protocol: p.Key.Protocol, Flags: p.Flags, TTL: p.TTL, Payload: int(p.Payload)}, ipv4
		if f.Source, f.Destination = p.Key.Ends(p.FromHigh); p.Key.IPv6 {
			ip = ipv6
		}
		headers := ethernet + ip + udp
		if p.Key.Protocol == traffic.TCP {
			f.TCPOptionWords = min(max(int(p.Length-p.Payload)-ip-tcp, 0)/4, 10)
			headers = ethernet + ip + tcp + 4*f.TCPOptionWords
		}
		frame := slices.Concat(f.Bytes()[:headers], p.Head.Bytes[:p.Head.Length])
		if transport := frame[ethernet+ip:]; p.Key.Protocol == traffic.UDP {
			be.PutUint16(transport[6:], uint16(i+1))
		} else {
			be.PutUint32(transport[4:], sent[p.FromHigh])
			be.PutUint32(transport[8:], sent[!p.FromHigh])
			if sent[p.FromHigh] += uint32(p.Payload); p.Flags&(traffic.SYN|traffic.FIN) != 0 {
				sent[p.FromHigh]++
			}
			if p.Flags&traffic.SYN != 0 {
				copy(frame[ethernet+ip+tcp:headers], largestMSS)
			}
		}
		micros := at.UnixMicro() + int64(i)
		records = appendWords(records, micros/1e6, micros%1e6, int64(len(frame)), int64(headers)+int64(p.Payload))
		records = append(records, frame...)
	}
	return records
}
