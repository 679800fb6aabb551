package traffic

import (
	"errors"
	"io"
	"os"
	"time"
)

// Record is one captured frame.
type Record struct {
	Number     int           // from 1, as Wireshark counts; the parts of a frame that was split share it
	Time       time.Duration // since the Unix epoch; never before the previous record's
	Link       Link
	Data       []byte // valid until the next call of Next
	WireLength int    // before the snap length cut it
}

// Reader streams the records of a pcap or pcapng capture, compressed or not.
// It gives what was on the wire, and so undoes what capturing did to it: see Repairs.
type Reader struct {
	file *captureFile
	// successor, if set, returns the file that continues one that has ended, or nil.
	successor func(ended *captureFile) (*captureFile, error)
	stored    int   // records read from the files
	end       error // what the last file ended with
	cuts      []*captureFile

	decoded               // the current record
	stamp   time.Duration // its time in the file
	clock   time.Duration // the latest time handed on

	aggregate  aggregate
	ahead      lookahead
	handshakes handshakes
	merged     merged
	recent     recentPackets
	repairs    Repairs

	counts packetCounts // of what EachBatch has read
	live   liveClock
}

type decoded struct {
	record Record
	packet Packet
}

func (d *decoded) decode() { d.packet.Decode(d.record.Link, d.record.Data, d.record.WireLength) }

// headers returns the captured bytes from the IP header on, and from the TCP or UDP header on.
func (d *decoded) headers() (ip, transport []byte) {
	ip = d.record.Data[d.packet.IPOffset:]
	return ip, ip[d.packet.HeaderLength:]
}

// Open opens a capture file, or standard input if path is "-".
func Open(path string) (*Reader, error) { return Capture{Name: path}.Open() }

// NewReader reads a capture from in. The name appears in errors.
func NewReader(in io.Reader, name string) (*Reader, error) {
	return newReader(newCaptureFile(in, name, false))
}

func newReader(file *captureFile, err error) (*Reader, error) {
	if err != nil {
		return nil, err
	}
	return &Reader{file: file}, nil
}

// Open opens the capture's file.
func (c Capture) Open() (*Reader, error) { return newReader(c.openFile()) }

func (c Capture) openFile() (*captureFile, error) {
	var file io.ReadCloser
	var err error
	switch {
	case c.fsys != nil:
		file, err = c.fsys.Open(c.path)
	case c.Name == "-":
		return newCaptureFile(os.Stdin, "standard input", true)
	default:
		file, err = os.Open(c.Name)
	}
	if err != nil {
		return nil, err
	}
	var in io.Reader = file
	if c.progress != nil {
		in = io.TeeReader(file, c.progress)
	}
	return newCaptureFile(in, c.Name, !c.rereadable(), file)
}

// Next returns the next record, which it overwrites on the following call, or
// io.EOF. A capture that stops in the middle of a record also ends with
// io.EOF; Cut tells the two apart.
func (r *Reader) Next() (*Record, error) {
	if err := r.advance(); err != nil {
		return nil, err
	}
	return &r.record, nil
}

// Each decodes every remaining record and passes it to visit, which must not
// keep either argument. It stops at the first error.
func (r *Reader) Each(visit func(*Record, *Packet) error) error {
	for {
		if err := r.advance(); err != nil {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if err := visit(&r.record, &r.packet); err != nil {
			return err
		}
	}
}

// read takes the next frame as it is stored, from whichever file has it.
func (r *Reader) read(into *decoded) error {
	for r.end == nil {
		if r.aggregate.rest != nil && r.aggregate.next(into) {
			return nil
		}
		if err := r.file.read(&into.record); errors.Is(err, errTick) {
			return err
		} else if err != nil {
			r.end = r.nextFile(err)
			continue
		}
		r.stored++
		into.record.Number = r.stored
		if into.decode(); into.packet.Skip == NotIP {
			r.aggregate.open(into)
		}
		return nil
	}
	return r.end
}

// nextFile returns nil if the capture goes on after a file that failed with err.
func (r *Reader) nextFile(err error) error {
	if !isEnd(err) {
		return err
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		r.cuts = append(r.cuts, r.file)
	}
	if r.successor == nil {
		return io.EOF
	}
	next, err := r.successor(r.file)
	if err != nil {
		return err
	} else if next == nil {
		return io.EOF
	}
	err, r.file = r.file.close(), next
	return err
}

// Cut reports whether the capture ended in the middle of a record.
func (r *Reader) Cut() bool { return len(r.cuts) > 0 }

// Close closes the file that Open opened.
func (r *Reader) Close() error { return r.file.close() }
