package modeltest

import (
	"encoding/binary"
	"time"

	"github.com/wiresum/wiresum/traffic"
)

// Pcap returns records of one link type as a pcap file, with nanosecond times.
func Pcap(records []traffic.Record) []byte {
	link := traffic.Ethernet
	if len(records) > 0 {
		link = records[0].Link
	}
	var file []byte
	words := func(words ...uint32) {
		for _, word := range words {
			file = binary.LittleEndian.AppendUint32(file, word)
		}
	}
	words(0xa1b23c4d, 4<<16|2, 0, 0, 1<<18, uint32(link))
	for _, r := range records {
		words(uint32(r.Time/time.Second), uint32(r.Time%time.Second), uint32(len(r.Data)), uint32(r.WireLength))
		file = append(file, r.Data...)
	}
	return file
}

// AsOnWire changes the records of synth.Traffic so that a Reader has nothing
// to repair: TCP packets differ in their sequence numbers, and giants are loopback's.
func AsOnWire(records []traffic.Record) []traffic.Record {
	var p traffic.Packet
	for i, r := range records {
		if p.Decode(r.Link, r.Data, r.WireLength); p.Skip == traffic.NotSkipped && p.Key.Protocol == traffic.TCP {
			binary.BigEndian.PutUint32(r.Data[p.IPOffset+int(p.HeaderLength)+4:], uint32(i))
			if p.Length > 1500 {
				clear(r.Data[:12])
			}
		}
	}
	return records
}
