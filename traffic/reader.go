package traffic

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// MaxRecordSize bounds a pcap record or a pcapng block that holds a packet.
// The largest frames that Linux offloads are 512 KiB.
const MaxRecordSize = 1 << 20

// ErrNotCapture marks a file that is neither pcap nor pcapng.
var ErrNotCapture = errors.New("not a pcap or pcapng capture")

// Record is one captured frame.
type Record struct {
	Number     int           // from 1, as Wireshark counts
	Time       time.Duration // since the Unix epoch; never before the previous record's
	Link       Link
	Data       []byte // valid until the next call of Next
	WireLength int    // before the snap length cut it
}

// Reader streams the records of a pcap or pcapng capture, gzipped or not.
type Reader struct {
	name    string
	file    io.Closer
	in      *bufio.Reader
	unread  []byte // the end of what in has buffered; taking from it costs no call
	offset  int64  // of the next unread byte, after decompression
	swapped bool   // the capture is big-endian
	read    func() error
	record  Record
	cut     bool

	interfaces []captureInterface // a pcap file has one
}

type captureInterface struct {
	link           Link
	snapLength     uint32
	ticksPerSecond uint64
	timeOffset     time.Duration
}

// Open opens a capture file, or standard input if path is "-".
func Open(path string) (*Reader, error) {
	if path == "-" {
		return NewReader(os.Stdin, "standard input")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return newClosingReader(file, path)
}

func newClosingReader(file io.ReadCloser, name string) (*Reader, error) {
	r, err := NewReader(file, name)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.file = file
	return r, nil
}

// NewReader reads a capture from in. The name appears in errors.
func NewReader(in io.Reader, name string) (*Reader, error) {
	r := &Reader{name: name, in: bufio.NewReaderSize(in, smallBuffer)}
	if err := r.start(); err != nil {
		if isEnd(err) {
			err = fmt.Errorf("%w: it ends before the end of a file header", ErrNotCapture)
		} else if errors.Is(err, gzip.ErrHeader) {
			err = ErrNotCapture
		}
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

func (r *Reader) start() error {
	magic, err := r.in.Peek(4)
	if err == nil && magic[0] == 0x1f && magic[1] == 0x8b {
		var unzipped *gzip.Reader
		if unzipped, err = gzip.NewReader(r.in); err == nil {
			r.in = bufio.NewReaderSize(unzipped, smallBuffer)
			magic, err = r.in.Peek(4)
		}
	}
	if err != nil {
		return err
	}
	if r.holdBuffered(); binary.LittleEndian.Uint32(magic) == sectionBlock {
		r.read = r.readPcapngPacket
		_, err := r.readBlock()
		return err
	}
	r.read = r.readPcapRecord
	return r.readPcapHeader()
}

// Next returns the next record, which it overwrites on the following call, or
// io.EOF. A capture that stops in the middle of a record also ends with
// io.EOF; Cut tells the two apart.
func (r *Reader) Next() (*Record, error) {
	start := r.offset
	switch err := r.read(); {
	case err == nil:
		r.record.Number++
		return &r.record, nil
	case isEnd(err):
		r.cut = r.cut || errors.Is(err, io.ErrUnexpectedEOF)
		return nil, io.EOF
	default:
		return nil, fmt.Errorf("%s: packet %d, at byte %d: %w", r.name, r.record.Number+1, start, err)
	}
}

// Each decodes every remaining record and passes it to visit, which must not
// keep either argument. It stops at the first error.
func (r *Reader) Each(visit func(*Record, *Packet) error) error {
	var packet Packet
	for {
		record, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		packet.Decode(record.Link, record.Data, record.WireLength)
		if err := visit(record, &packet); err != nil {
			return err
		}
	}
}

// Cut reports whether the capture ended in the middle of a record.
func (r *Reader) Cut() bool { return r.cut }

// Close closes the file that Open opened.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// smallBuffer stays in the cache and holds all but offloaded frames.
const smallBuffer = 128 << 10

// peek returns the next n bytes in place. It gives io.EOF only if no byte is left.
func (r *Reader) peek(n int) ([]byte, error) {
	if n > len(r.unread) {
		return r.refill(n)
	}
	return r.unread[:n], nil
}

// take is peek, and moves past the bytes.
func (r *Reader) take(n int) ([]byte, error) {
	b, err := r.peek(n)
	r.unread, r.offset = r.unread[len(b):], r.offset+int64(len(b))
	return b, err
}

// skip moves past more bytes than the buffer may hold.
func (r *Reader) skip(n int) error {
	for ; n > 0; n -= smallBuffer {
		if _, err := r.take(min(n, smallBuffer)); errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) refill(n int) ([]byte, error) {
	if n > MaxRecordSize {
		return nil, fmt.Errorf("a record of %d bytes is over the limit of %d; the file is probably damaged", n, MaxRecordSize)
	}
	_, _ = r.in.Discard(r.in.Buffered() - len(r.unread)) // buffered bytes cannot fail
	if n > r.in.Size() {
		r.in = bufio.NewReaderSize(r.in, MaxRecordSize)
	}
	b, err := r.in.Peek(n)
	r.holdBuffered()
	switch {
	case err == nil:
		return b, nil
	case len(b) > 0 && errors.Is(err, io.EOF):
		return nil, io.ErrUnexpectedEOF
	}
	return nil, err
}

func (r *Reader) holdBuffered() { r.unread, _ = r.in.Peek(r.in.Buffered()) }

func (r *Reader) uint16(b []byte) uint16 {
	if r.swapped {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

func (r *Reader) uint32(b []byte) uint32 {
	if r.swapped {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

func (r *Reader) setRecord(link Link, at time.Duration, data []byte, wireLength uint32) {
	r.record.Link, r.record.Time = link, max(at, r.record.Time)
	r.record.Data, r.record.WireLength = data, max(int(wireLength), len(data))
}
