package traffic_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/mholt/archives"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/traffic"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// recordsOf numbers raw IP packets, a millisecond apart.
func recordsOf(packets ...[]byte) (records []traffic.Record) {
	for i, data := range packets {
		at := 1_700_000_000*time.Second + time.Duration(i+1)*time.Millisecond
		records = append(records, traffic.Record{Number: i + 1, Time: at, Link: rawIP, Data: data, WireLength: len(data) + i})
	}
	return records
}

func writePackets(write func(gopacket.CaptureInfo, []byte) error, records []traffic.Record) {
	for _, r := range records {
		check(write(gopacket.CaptureInfo{Timestamp: time.Unix(0, int64(r.Time)), CaptureLength: len(r.Data), Length: r.WireLength}, r.Data))
	}
}

func pcapBy(newWriter func(io.Writer) *pcapgo.Writer) func([]traffic.Record) []byte {
	return func(records []traffic.Record) []byte {
		var file bytes.Buffer
		w := newWriter(&file)
		check(w.WriteFileHeader(1<<20, layers.LinkTypeRaw))
		writePackets(w.WritePacket, records)
		return file.Bytes()
	}
}

var pcap = pcapBy(pcapgo.NewWriter)

func bigEndianPcap(records []traffic.Record) []byte {
	file := words(binary.BigEndian, 0xa1b2c3d4, 2<<16|4, 0, 0, 1<<20, 4<<28|1<<26|uint32(rawIP)) // with a note on the frame check
	for _, r := range records {
		header := words(binary.BigEndian, uint32(r.Time/time.Second), uint32((r.Time % time.Second).Microseconds()), uint32(len(r.Data)), uint32(r.WireLength))
		file = slices.Concat(file, header, r.Data)
	}
	return file
}

func pcapng(records []traffic.Record) []byte {
	var file bytes.Buffer
	w := must.Be(pcapgo.NewNgWriter(&file, layers.LinkTypeRaw))
	writePackets(w.WritePacket, records)
	check(w.Flush())
	return file.Bytes()
}

func gzipped(data []byte) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	must.Be(w.Write(data))
	check(w.Close())
	return file.Bytes()
}

var containers = map[string]func([]traffic.Record) []byte{
	"pcap": pcap, "nanosecond pcap": pcapBy(pcapgo.NewWriterNanos), "big-endian pcap": bigEndianPcap, "pcapng": pcapng,
}

func words(order binary.ByteOrder, words ...uint32) []byte {
	return must.Be(binary.Append(nil, order, words))
}

// ngFile builds the pcapng blocks that gopacket does not write.
type ngFile struct {
	order binary.ByteOrder
	bytes []byte
}

func (f ngFile) block(kind uint32, fields ...any) ngFile {
	var body []byte
	for _, field := range fields {
		body = must.Be(binary.Append(body, f.order, field))
	}
	body = append(body, make([]byte, -len(body)&3)...)
	length := uint32(len(body) + 12)
	return ngFile{f.order, slices.Concat(f.bytes, words(f.order, kind, length), body, words(f.order, length))}
}

func (f ngFile) section(order binary.ByteOrder) ngFile {
	return ngFile{order, f.bytes}.block(0x0a0d0d0a, uint32(0x1a2b3c4d), []uint16{1, 0}, int64(-1))
}

func (f ngFile) describe(link uint16, snapLength uint32, options ...any) ngFile {
	return f.block(1, append([]any{[]uint16{link, 0}, snapLength}, options...)...)
}

func (f ngFile) packet(from, ticks uint32, data string) ngFile {
	return f.block(6, []uint32{from, 0, ticks, uint32(len(data)), uint32(len(data))}, []byte(data))
}

func readAll(in io.Reader) (records []traffic.Record, cut bool, err error) {
	r, err := traffic.NewReader(in, "test.pcap")
	if err != nil {
		return nil, false, err
	}
	err = r.Each(func(record *traffic.Record, _ *traffic.Packet) error {
		records = append(records, *record)
		records[len(records)-1].Data = slices.Clone(record.Data)
		return nil
	})
	return records, r.Cut(), err
}

func TestContainersGiveTheSameRecords(t *testing.T) {
	giant := slices.Concat(tcpIn4, make([]byte, 512<<10))
	want := recordsOf(tcpIn4, udpIn6[:45], []byte{}, giant, udpIn6)
	for name, write := range containers {
		file := write(want)
		for way, in := range map[string]io.Reader{
			"whole":            bytes.NewReader(file),
			"a byte at a time": iotest.OneByteReader(bytes.NewReader(file)),
			"gzipped":          bytes.NewReader(gzipped(file)),
			"in two gzips":     bytes.NewReader(append(gzipped(file[:99]), gzipped(file[99:])...)),
		} {
			if got, cut, err := readAll(in); err != nil || cut || !reflect.DeepEqual(got, want) {
				t.Errorf("%s, %s: %d records, cut %t, error %v", name, way, len(got), cut, err)
			}
		}
	}
}

func TestCompressedCaptures(t *testing.T) {
	want := recordsOf(tcpIn4, udpIn6)
	file := pcap(want)
	for _, format := range []archives.Compression{archives.Zstd{}, archives.Xz{}, archives.Lz4{}, archives.Bz2{}} {
		var packed bytes.Buffer
		for _, part := range [][]byte{file[:99], file[99:]} {
			w := must.Be(format.OpenWriter(&packed))
			must.Be(w.Write(part))
			check(w.Close())
		}
		got, cut, err := readAll(bytes.NewReader(packed.Bytes()))
		if err != nil || cut || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %d records, cut %t, error %v", format.Extension(), len(got), cut, err)
		}
		if got, cut, err := readAll(bytes.NewReader(packed.Bytes()[:packed.Len()-30])); err == nil && !cut {
			t.Errorf("%s: %d records of a cut file, in silence", format.Extension(), len(got))
		}
	}
}

func TestPcapngBlocks(t *testing.T) {
	resolution := func(r byte) []any { return []any{[]uint16{9, 1}, []byte{r, 0, 0, 0}} }
	file := ngFile{}.section(binary.BigEndian).
		describe(1, 3).
		describe(101, 0, append(resolution(3), []uint16{14, 8}, int64(10))...).
		block(0x0bad, make([]byte, 2*traffic.MaxRecordSize)).
		packet(0, 7, "a").
		packet(1, 7, "b").
		block(3, uint32(5), []byte("cde")).
		packet(0, 8, "f").
		section(binary.LittleEndian).
		describe(113, 0, resolution(0x80|2)...).
		block(2, []uint16{0, 99}, []uint32{0, 81, 1, 60}, []byte("g"))
	second := 10*time.Second + 7*time.Millisecond
	want := []traffic.Record{
		{Number: 1, Time: 7 * time.Microsecond, Link: 1, Data: []byte("a"), WireLength: 1},
		{Number: 2, Time: second, Link: 101, Data: []byte("b"), WireLength: 1},
		{Number: 3, Time: second, Link: 1, Data: []byte("cde"), WireLength: 5},
		{Number: 4, Time: second, Link: 1, Data: []byte("f"), WireLength: 1}, // time never runs backwards
		{Number: 5, Time: 20250 * time.Millisecond, Link: 113, Data: []byte("g"), WireLength: 60},
	}
	if got, _, err := readAll(bytes.NewReader(file.bytes)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v (%v)\nwant %v", got, err, want)
	}
}

func TestACutCaptureGivesWhatItHas(t *testing.T) {
	records := recordsOf(tcpIn4, udpIn6)
	for name, write := range containers {
		file, whole := write(records), len(write(records[:1]))
		for length := whole; length < len(file); length++ {
			if got, cut, err := readAll(bytes.NewReader(file[:length])); err != nil || len(got) != 1 || cut != (length > whole) {
				t.Fatalf("%s, %d bytes: %d records, cut %t, error %v", name, length, len(got), cut, err)
			}
		}
		zipped := gzipped(file)
		if got, cut, err := readAll(bytes.NewReader(zipped[:len(zipped)-4])); err != nil || len(got) != 2 || !cut {
			t.Errorf("%s in a cut gzip: %d records, cut %t, error %v", name, len(got), cut, err)
		}
	}
}

func TestWhatIsNoCapture(t *testing.T) {
	for _, file := range []string{
		"", "\xd4\xc3", "some notes, long enough for a header", "\n\r\r\n and then some text", "\x1f\x8b and no gzip at all",
		string(gzipped([]byte("notes"))), string(pcap(nil)[:23]), string(pcapng(nil)[:20]),
	} {
		if _, _, err := readAll(strings.NewReader(file)); !errors.Is(err, traffic.ErrNotCapture) || !strings.HasPrefix(err.Error(), "test.pcap: ") {
			t.Errorf("%q: got %v", file, err)
		}
	}
}

func damagedCaptures() map[string][]byte {
	le := binary.LittleEndian
	ng := ngFile{}.section(le).describe(1, 0).packet(0, 0, "a")
	whole, zipped := ng.packet(0, 0, "b").bytes, gzipped(pcap(recordsOf(tcpIn4)))
	return map[string][]byte{
		"packet 2, at byte 180: a record of 2147483647 bytes is over": append(pcap(recordsOf(tcpIn4)), words(le, 0, 0, 1<<31, 0)...),
		"packet 2, at byte 84: a pcapng block cannot be 0 bytes long": append(slices.Clone(ng.bytes), words(le, 6, 0, 0)...),
		"cannot be 34 bytes long":                                     append(slices.Clone(ng.bytes), words(le, 6, 34, 0)...),
		"the two lengths of a pcapng block differ":                    patched(whole, len(whole)-4, 0),
		"interface 1 is not described":                                ng.packet(1, 0, "b").bytes,
		"interface 0 is not described":                                ng.section(le).block(3, uint32(0)).bytes,
		"84: a pcapng block is shorter than its contents":             ng.block(6, []uint32{0, 0, 0, 9, 9, 0}).bytes,
		"block is shorter than its contents":                          ng.describe(1, 0, []uint16{2, 9}).bytes,
		"time resolution 0x14":                                        ng.describe(1, 0, []uint16{9, 1}, byte(20)).bytes,
		"invalid checksum":                                            patched(zipped, len(zipped)-8, 0, 0, 0, 0),
	}
}

func TestDamageIsAnErrorWithAPosition(t *testing.T) {
	for want, file := range damagedCaptures() {
		got, _, err := readAll(bytes.NewReader(file))
		if len(got) != 1 || err == nil || !strings.HasPrefix(err.Error(), "test.pcap: packet 2") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %d records and %v, want %q", len(got), err, want)
		}
	}
}

func TestOpenTakesStandardInput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "piped")
	check(os.WriteFile(path, pcap(recordsOf(tcpIn4)), 0o666))
	defer func(was *os.File) { os.Stdin = was }(os.Stdin)
	os.Stdin = must.Be(os.Open(path))
	defer os.Stdin.Close()
	if data := must.Be(traffic.Find(nil, "-")).Captures; len(data) != 1 || !bytes.Equal(must.Be(must.Be(data[0].Open()).Next()).Data, tcpIn4) {
		t.Error("the packet did not arrive")
	}
}

func TestReadingDoesNotAllocatePerPacket(t *testing.T) {
	for name, write := range containers {
		var frames [][]byte
		for id := range byte(200) {
			frames = append(frames, patched(tcpIn4, 4, 1, id))
		}
		r := must.Be(traffic.NewReader(bytes.NewReader(write(recordsOf(frames...))), name))
		var p traffic.Packet
		if allocations := testing.AllocsPerRun(100, func() {
			record := must.Be(r.Next())
			p.Decode(record.Link, record.Data, record.WireLength)
		}); allocations > 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, write := range containers {
		f.Add(write(recordsOf(tcpIn4, udpIn6)))
	}
	for _, file := range damagedCaptures() {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		records, cut, err := readAll(bytes.NewReader(file))
		var last time.Duration
		for i, r := range records {
			if r.Number < 1 || r.Time < last || r.WireLength < len(r.Data) {
				t.Fatalf("record %d is %+v", i+1, r)
			}
			last = r.Time
		}
		trickled, trickledCut, trickledErr := readAll(iotest.HalfReader(bytes.NewReader(file)))
		if !reflect.DeepEqual(trickled, records) || trickledCut != cut || (trickledErr == nil) != (err == nil) {
			t.Errorf("short reads change the result: %v, then %v", err, trickledErr)
		}
	})
}
