package traffic

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/wiresum/wiresum/internal/unpack"
)

// MaxRecordSize bounds a pcap record or a pcapng block that holds a packet.
// The largest frames that Linux offloads are 512 KiB.
const MaxRecordSize = 1 << 20

// ErrNotCapture marks a file that is neither pcap nor pcapng.
var ErrNotCapture = errors.New("not a pcap or pcapng capture")

var errDamaged = errors.New("the file is probably damaged")

// captureFile parses one pcap or pcapng file, and gives its records as they are stored.
type captureFile struct {
	name      string
	closers   []io.Closer
	in        *bufio.Reader
	unread    []byte // the end of what in has buffered; taking from it costs no call
	offset    int64  // of the end of unread, after decompression
	swapped   bool   // the capture is big-endian
	pcapng    bool
	usualTick time.Duration // the unit of times, in a file for readUsual

	records        int
	last, previous time.Duration // of the last two records

	interfaces []captureInterface // a pcap file has one
}

type captureInterface struct {
	link           Link
	snapLength     uint32
	ticksPerSecond uint64
	timeOffset     time.Duration
}

// newCaptureFile reads a file's header. It owns the closers, even if it fails.
func newCaptureFile(in io.Reader, name string, isPipe bool, closers ...io.Closer) (*captureFile, error) {
	r := &captureFile{name: name, closers: closers}
	err := r.start(in, isPipe)
	if err == nil {
		return r, nil
	} else if isEnd(err) {
		err = fmt.Errorf("%w: it ends before the end of a file header", ErrNotCapture)
	}
	_ = r.close() // a decompressor only repeats its error
	return nil, fmt.Errorf("%s: %w", name, err)
}

func (r *captureFile) start(in io.Reader, isPipe bool) error {
	plain, err := unpack.Reader(bufio.NewReader(in))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotCapture, err)
	}
	if isPipe {
		p := newPipe(plain)
		defer func() { p.ticks = time.Tick(tickEvery) }()
		plain = p
	}
	r.in, r.closers = bufio.NewReaderSize(plain, smallBuffer), append(r.closers, plain)
	magic, err := r.peek(4)
	if err != nil {
		return err
	}
	if r.pcapng = binary.LittleEndian.Uint32(magic) == sectionBlock; r.pcapng {
		_, err := r.readBlock(nil)
		return err
	}
	return r.readPcapHeader()
}

// close leaves out the errors of reading, which a decompressor reports again.
func (r *captureFile) close() (err error) {
	for len(r.closers) > 0 {
		last := len(r.closers) - 1
		err, r.closers = r.closers[last].Close(), r.closers[:last]
	}
	if isEnd(err) {
		return nil
	}
	return err
}

// read fills in all of a record but its number. A file that is cut ends with io.ErrUnexpectedEOF.
func (r *captureFile) read(into *Record) (err error) {
	start := r.offset - int64(len(r.unread))
	if r.pcapng {
		err = r.readPcapngPacket(into)
	} else {
		err = r.readPcapRecord(into)
	}
	if err != nil && !isEnd(err) {
		return fmt.Errorf("%s: packet %d, at byte %d: %w", r.name, r.records+1, start, err)
	}
	return err
}

func (r *captureFile) setRecord(into *Record, link Link, at time.Duration, data []byte, wireLength uint32) {
	r.records, r.last, r.previous = r.records+1, at, r.last
	into.Link, into.Time, into.Data, into.WireLength = link, at, data, max(recordSize(uint64(wireLength)), len(data))
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// smallBuffer stays in the cache and holds all but offloaded frames.
const smallBuffer = 128 << 10

// peek returns the next n bytes in place. It gives io.EOF only if no byte is left.
func (r *captureFile) peek(n int) ([]byte, error) {
	if n > len(r.unread) {
		return r.refill(n)
	}
	return r.unread[:n], nil
}

// take is peek, and moves past the bytes.
func (r *captureFile) take(n int) ([]byte, error) {
	b, err := r.peek(n)
	r.unread = r.unread[len(b):]
	return b, err
}

// skip moves past more bytes than the buffer may hold.
func (r *captureFile) skip(n int) error {
	for n > 0 {
		b, err := r.take(min(n, smallBuffer))
		if n -= len(b); errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil && !errors.Is(err, errTick) {
			return err
		}
	}
	return nil
}

func (r *captureFile) refill(n int) ([]byte, error) {
	if n > MaxRecordSize {
		return nil, fmt.Errorf("a record of %d bytes is over the limit of %d; %w", n, MaxRecordSize, errDamaged)
	}
	_, _ = r.in.Discard(r.in.Buffered() - len(r.unread)) // buffered bytes cannot fail
	if n > r.in.Size() {
		r.in = bufio.NewReaderSize(r.in, MaxRecordSize)
	}
	b, err := r.in.Peek(n)
	r.offset += int64(r.in.Buffered() - len(r.unread))
	r.unread, _ = r.in.Peek(r.in.Buffered())
	switch {
	case err == nil:
		return b, nil
	case len(b) > 0 && errors.Is(err, io.EOF):
		return nil, io.ErrUnexpectedEOF
	}
	return nil, err
}

func (r *captureFile) uint16(b []byte) uint16 {
	if r.swapped {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

func (r *captureFile) uint32(b []byte) uint32 {
	if r.swapped {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}
