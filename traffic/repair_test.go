package traffic_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

const (
	epoch  = 1_700_000_000 * time.Second
	us, ms = time.Microsecond, time.Millisecond

	syn, ack, psh, fin = traffic.SYN, traffic.ACK, traffic.PSH, traffic.FIN
)

// sent describes a packet between a client and a server. Its payload's bytes follow from its sequence number.
type sent struct {
	at         time.Duration
	back, udp  bool
	ipv6, home bool // home is the loopback address
	port, id   uint16
	flags, ttl uint8
	seq, acked uint32
	mss        uint16
	stamped    bool // with 12 bytes of options
	payload    int
	vlans      int
	snap       int
}

func (s sent) record() traffic.Record {
	be := binary.BigEndian
	client, server := "192.0.2.9", "192.0.2.1"
	if s.ipv6 {
		client, server = "2001:db8::9", "2001:db8::1"
	} else if s.home {
		client, server = "127.0.0.1", "127.0.0.2"
	}
	f := synth.Frame{
		Source:      netip.AddrPortFrom(netip.MustParseAddr(client), 1000+s.port),
		Destination: netip.AddrPortFrom(netip.MustParseAddr(server), 80),
		Protocol:    traffic.TCP, Payload: s.payload, VLANs: s.vlans, TTL: s.ttl,
	}
	if s.back {
		f.Source, f.Destination = f.Destination, f.Source
	}
	header := be.AppendUint16(be.AppendUint16(nil, f.Source.Port()), f.Destination.Port())
	if s.udp {
		f.Protocol, header = traffic.UDP, append(be.AppendUint16(header, uint16(8+s.payload)), 0, 0)
	} else {
		header = append(be.AppendUint32(be.AppendUint32(header, s.seq), s.acked), 0, s.flags, 1, 0, 0, 0, 0, 0)
		if s.mss > 0 {
			header = be.AppendUint16(append(header, 1, 3, 3, 7, 2, 4), s.mss)
		}
		if s.stamped {
			header = append(header, 1, 1, 8, 10, 0, 0, 0, 1, 0, 0, 0, 2)
		}
		header[12] = byte(len(header)/4) << 4
	}
	frame := f.Carry(header)
	if ip := frame[14+4*s.vlans:][:20]; !s.ipv6 {
		if s.payload > 0xffff {
			be.PutUint16(ip[2:], 0)
		}
		be.PutUint16(ip[4:], s.id)
		be.PutUint16(ip[10:], 0)
		be.PutUint16(ip[10:], synth.Checksum(ip))
	}
	for i := range s.payload {
		frame = append(frame, byte((int(s.seq)+i)%251))
	}
	r := traffic.Record{Time: epoch + s.at, Link: traffic.Ethernet, Data: frame, WireLength: len(frame)}
	if s.snap > 0 {
		r.Data = frame[:min(s.snap, len(frame))]
	}
	return r
}

func captureOf(packets ...sent) []byte {
	var records []traffic.Record
	for _, s := range packets {
		records = append(records, s.record())
	}
	return modeltest.Pcap(records)
}

func repaired(t *testing.T, packets ...sent) []traffic.Record {
	t.Helper()
	records, _, err := readAll(bytes.NewReader(captureOf(packets...)))
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func summaryOf(file []byte) ([]traffic.Flow, traffic.Summary) {
	flows, summary, err := must.Be(traffic.NewReader(bytes.NewReader(file), "test")).ReadFlows(4)
	check(err)
	return flows, summary
}

func TestDuplicatesGoAndRepetitionsStay(t *testing.T) {
	data := sent{id: 7, flags: ack, seq: 1, payload: 100}
	data6, ack6 := sent{ipv6: true, flags: ack, seq: 1, payload: 100}, sent{ipv6: true, flags: ack, seq: 9}
	datagram := sent{udp: true, payload: 200}
	for name, c := range map[string]struct {
		packet sent
		change func(*sent)
		isCopy bool
	}{
		"mirrored":              {data, func(s *sent) { s.at = 4 * us }, true},
		"stored early":          {data, func(s *sent) { s.at = -4 * us }, true},
		"routed":                {data, func(s *sent) { s.at, s.ttl, s.vlans = 20*ms, 63, 1 }, true},
		"retransmitted":         {data, func(s *sent) { s.at, s.id = 4*us, 8 }, false},
		"with a constant ID":    {data, func(s *sent) { s.at = 200 * ms }, false},
		"IPv6, mirrored":        {data6, func(s *sent) { s.at = 4 * us }, true},
		"IPv6, retransmitted":   {data6, func(s *sent) { s.at = 5 * ms }, false},
		"IPv6, a duplicate ACK": {ack6, func(s *sent) { s.at = 4 * us }, false},
		"IPv6, a routed ACK":    {ack6, func(s *sent) { s.at, s.ttl = 5*ms, 63 }, true},
		"a datagram sent twice": {datagram, func(s *sent) { s.at = 4 * us }, false},
		"another datagram":      {datagram, func(s *sent) { s.vlans, s.seq = 1, 1 }, false},
		"a tagged datagram":     {datagram, func(s *sent) { s.vlans = 1 }, true},
	} {
		for _, snap := range []int{0, 96} {
			c.packet.snap = snap
			second := c.packet
			c.change(&second)
			_, s := summaryOf(captureOf(sent{port: 1}, sent{port: 2}, c.packet, sent{port: 3}, second))
			if (s.Duplicates == 1) != c.isCopy || s.Packets+s.Duplicates != 5 {
				t.Errorf("%s, cut to %d: %+v", name, snap, s)
			}
		}
	}
}

func TestAMirrorOfBareDatagramsIsRecognized(t *testing.T) {
	var packets []sent
	for i := range 300 {
		s := sent{ipv6: true, udp: true, payload: 9, at: time.Duration(i) * 2 * ms}
		packets = append(packets, s, s)
	}
	if got := len(repaired(t, packets...)); got != 300 {
		t.Errorf("got %d packets", got)
	}
}

func handshakeWith(like sent, client, server uint16) []sent {
	return []sent{
		{ipv6: like.ipv6, home: like.home, flags: syn, mss: client, stamped: true},
		{ipv6: like.ipv6, home: like.home, flags: syn | ack, mss: server, acked: 1, back: true},
	}
}

func TestMergedSegmentsAreSplit(t *testing.T) {
	for name, c := range map[string]struct {
		merged         sent
		client, server uint16 // no handshake if 0
		size           int
	}{
		"Ethernet":              {sent{payload: 3000}, 1460, 1460, 1460},
		"timestamps":            {sent{payload: 4344, stamped: true, vlans: 1}, 1460, 1460, 1448},
		"the receiver's MSS":    {sent{payload: 1072}, 1460, 536, 536},
		"the sender's MSS":      {sent{payload: 2800}, 1400, 8960, 1400},
		"a generous sender":     {sent{payload: 1460}, 536, 1460, 1460},
		"IPv6":                  {sent{payload: 5000, ipv6: true}, 1440, 1440, 1440},
		"cut":                   {sent{payload: 3000, snap: 96}, 1460, 1460, 1460},
		"BIG TCP":               {sent{payload: 80_000}, 1460, 1460, 1460},
		"jumbo frames":          {sent{payload: 20_000}, 8960, 8960, 8960},
		"loopback":              {sent{payload: 60_000, home: true}, 65495, 65495, 65495},
		"midstream":             {sent{payload: 3000}, 0, 0, 1460},
		"midstream on loopback": {sent{payload: 60_000, home: true}, 0, 0, 65495},
		"midstream and jumbo":   {sent{payload: 8960}, 0, 0, 8960},
	} {
		var before []sent
		if c.client > 0 {
			before = handshakeWith(c.merged, c.client, c.server)
		}
		c.merged.id, c.merged.seq, c.merged.flags = 100, 1, ack|psh|fin
		got := repaired(t, append(before, c.merged, c.merged)...)[len(before):] // and the copy goes
		if want := (c.merged.payload + c.size - 1) / c.size; len(got) != want {
			t.Errorf("%s: %d segments, want %d", name, len(got), want)
			continue
		}
		for i, r := range got {
			s := c.merged
			s.id, s.seq, s.payload = s.id+uint16(i), s.seq+uint32(i*c.size), min(c.size, s.payload-i*c.size)
			if i < len(got)-1 {
				s.flags = ack
			}
			if s.snap > 0 && i > 0 {
				s.snap = 54
			}
			if want := s.record(); !bytes.Equal(r.Data, want.Data) || r.WireLength != want.WireLength {
				t.Errorf("%s, segment %d: got %.80x\nwant %.80x", name, i+1, r.Data, want.Data)
			}
		}
	}
}

func TestAnAnswerStoredBeforeItsSYN(t *testing.T) {
	opening, answer := sent{flags: syn, seq: 5, id: 1}, sent{at: 3 * ms, back: true, flags: syn | ack, acked: 6, id: 2}
	last := sent{at: 6 * ms, flags: ack, seq: 6, id: 3}
	for _, packets := range [][]sent{
		{answer, opening, last}, {answer, last, opening}, {answer, answer, opening, opening, last},
	} {
		flows, s := summaryOf(captureOf(packets...))
		if len(flows) != 1 || s.Reordered != 1 || flows[0].Start != epoch || flows[0].Packets != 3 ||
			flows[0].Steps[0].Flags != syn {
			t.Errorf("got %+v", flows)
		}
	}
	opening.seq = 99
	if _, s := summaryOf(captureOf(answer, opening)); s.Reordered != 0 {
		t.Error("the SYN of another connection was moved")
	}
}

func TestAWildTimeMovesNoOther(t *testing.T) {
	const late, early = 100_000_000, -1_700_000_000
	for _, c := range []struct{ stored, want []int }{
		{[]int{late, 1, 2, 3}, []int{1, 1, 2, 3}},
		{[]int{0, 1, late, 3, 4}, []int{0, 1, 3, 3, 4}},
		{[]int{0, late, late, 3, 4}, []int{0, 3, 3, 3, 4}},
		{[]int{0, late, 2}, []int{0, 2, 2}},
		{[]int{0, early, 2}, []int{0, 0, 2}},
		{[]int{0, 500, early, 501}, []int{0, 500, 500, 501}},
		{[]int{0, 1, late, late + 1}, []int{0, 1, late, late + 1}},
	} {
		var packets []sent
		for i, at := range c.stored {
			packets = append(packets, sent{at: time.Duration(at) * time.Second, port: uint16(i)})
		}
		var got []int
		for _, r := range repaired(t, packets...) {
			got = append(got, int((r.Time-epoch)/time.Second))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%v: got %v, want %v", c.stored, got, c.want)
		}
	}
}

func TestAWrongLengthIsNoCut(t *testing.T) {
	var records []traffic.Record
	for i := range 40 {
		r := sent{port: uint16(i), payload: 46, at: time.Duration(i) * ms}.record()
		records = append(records, r)
	}
	le := binary.LittleEndian
	const tenth, size = 24 + 9*116, 116
	for _, lengths := range [][]uint32{{60_000}, {60_000, 60_000}, {90}, {110}, {0}, {300, 300}} {
		file := patched(pcap(records), tenth+8, words(le, lengths...)...)
		if got, cut, err := readAll(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), "at byte") {
			t.Errorf("lengths %v: %d records, cut %t, error %v", lengths, len(got), cut, err)
		}
	}
	for _, kind := range []uint32{6, 0x0bad} {
		for _, length := range []uint32{60_000, 1 << 24, size * 2} {
			file := patched(pcapng(records), len(pcapng(records[:9])), words(le, kind, length)...)
			if got, cut, err := readAll(bytes.NewReader(file)); err == nil {
				t.Errorf("block %d of %d bytes: %d records, cut %t", kind, length, len(got), cut)
			}
		}
	}
}

func TestWiFi(t *testing.T) {
	carried := func(port uint16) []byte {
		return append([]byte("\xaa\xaa\x03\x00\x00\x00"), sent{port: port, udp: true, payload: 5}.record().Data[12:]...)
	}
	header := func(control string, more ...byte) []byte {
		return slices.Concat([]byte(control), make([]byte, 22), more)
	}
	subframe := func(port uint16) []byte { return slices.Concat(make([]byte, 13), []byte{41}, carried(port), []byte{0}) }
	radiotap := func(flags byte) []byte { // with a second bitmap and a timer
		return slices.Concat([]byte{0, 0, 25, 0, 3, 0, 0, 0x80}, make([]byte, 16), []byte{flags})
	}
	const data, qos = "\x08\x01", "\x88\x01"
	for name, c := range map[string]struct {
		link  traffic.Link
		parts [][]byte
		want  string
	}{
		"bare":      {105, [][]byte{header(data), carried(1)}, "1 map[]"},
		"relayed":   {105, [][]byte{header("\x88\x83", make([]byte, 6+2+4)...), carried(1)}, "1 map[]"},
		"mesh":      {105, [][]byte{header(qos, 0, 1), make([]byte, 6), carried(1)}, "1 map[]"},
		"padded":    {127, [][]byte{radiotap(0x30), header(qos, 0, 0, 0, 0), carried(1), []byte("FCS!")}, "1 map[]"},
		"PPI":       {192, [][]byte{{0, 0, 8, 0, 105, 0, 0, 0}, header(data), carried(1)}, "1 map[]"},
		"Prism":     {119, [][]byte{make([]byte, 144), header(data), carried(1)}, "1 map[]"},
		"AVS":       {163, [][]byte{{0x80, 0x21, 0x10, 1, 0, 0, 0, 8}, header(data), carried(1)}, "1 map[]"},
		"aggregate": {127, [][]byte{radiotap(0), header(qos, 0x80, 0), subframe(1), subframe(2)}, "2 map[]"},
		"encrypted": {127, [][]byte{radiotap(0), header("\x08\x41"), make([]byte, 60)}, "0 map[encrypted:1]"},
		"garbled":   {127, [][]byte{radiotap(0x40), header(data), carried(1)}, "0 map[not_ip:1]"},
		"beacon":    {105, [][]byte{header("\x80\x00"), carried(1)}, "0 map[not_ip:1]"},
	} {
		frame := slices.Concat(c.parts...)
		for length := range len(frame) + 1 {
			record := traffic.Record{Link: c.link, Data: frame[:length], WireLength: len(frame)}
			_, s := summaryOf(modeltest.Pcap([]traffic.Record{record}))
			if got := fmt.Sprint(s.Flows, s.Skipped); length == len(frame) && got != c.want {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
		}
	}
}

// FuzzRepairs spares the fuzzer the container, so that it gets to the frames.
func FuzzRepairs(f *testing.F) {
	for _, ipv6 := range []bool{false, true} {
		f.Add(uint16(1), sent{ipv6: ipv6, flags: syn, mss: 300}.record().Data,
			sent{ipv6: ipv6, back: true, flags: ack, payload: 4000, snap: 90}.record().Data, uint16(4000))
	}
	aggregate := "\x88\x01" + string(make([]byte, 22)) + "\x80\x00" + string(make([]byte, 14)) + "\xaa\xaa\x03"
	f.Add(uint16(105), []byte{}, append([]byte(aggregate), make([]byte, 40)...), uint16(0))
	f.Fuzz(func(t *testing.T, link uint16, a, b []byte, uncaptured uint16) {
		var records []traffic.Record
		for _, data := range [][]byte{a, b, b, a} {
			wireLength := len(data) + 2*int(uncaptured)
			records = append(records, traffic.Record{Link: traffic.Link(link), Data: data, WireLength: wireLength})
		}
		got, _, _ := readAll(bytes.NewReader(modeltest.Pcap(records)))
		for _, r := range got {
			if r.WireLength < len(r.Data) {
				t.Fatalf("record %d has %d of %d bytes", r.Number, len(r.Data), r.WireLength)
			}
		}
	})
}
