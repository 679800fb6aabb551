package traffic

import (
	"errors"
	"io"
	"time"
)

// tickEvery is how often reading from a pipe is interrupted.
const tickEvery = 250 * time.Millisecond

// errTick interrupts a read from a pipe, which can then be tried again.
var errTick = errors.New("tick")

// pipe reads on a goroutine of its own, so that time passes for its reader even while no bytes come.
type pipe struct {
	chunks chan []byte
	err    error // set before chunks is closed
	rest   []byte
	ticks  <-chan time.Time // nil until the file's header is read
	closed chan struct{}
}

// newPipe takes over in, and closes it once its last read has returned.
func newPipe(in io.ReadCloser) *pipe {
	p := &pipe{chunks: make(chan []byte), closed: make(chan struct{})}
	go func() {
		defer in.Close()
		defer close(p.chunks)
		// A buffer is free again once its reader has asked for the next.
		buffer, other := make([]byte, smallBuffer), make([]byte, smallBuffer)
		for p.err == nil {
			var n int
			n, p.err = in.Read(buffer)
			select {
			case p.chunks <- buffer[:n]:
				buffer, other = other, buffer
			case <-p.closed:
				return
			}
		}
	}()
	return p
}

func (p *pipe) Read(b []byte) (int, error) {
	for len(p.rest) == 0 {
		var open bool
		select {
		case <-p.ticks:
			return 0, errTick
		case p.rest, open = <-p.chunks:
			if !open {
				return 0, p.err
			}
		}
	}
	n := copy(b, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

func (p *pipe) Close() error {
	close(p.closed)
	return nil
}

// liveClock tells a pipe that brings packets as they happen from one that brings a stored capture.
type liveClock struct {
	ticked  time.Time
	capture time.Duration // the time of the last packet, at that tick
	waited  time.Duration // since that packet
}

// tick returns the time now, by the capture's clock, or 0 if that runs faster than the real one.
func (c *liveClock) tick(capture time.Duration) time.Duration {
	now, before := time.Now(), *c
	elapsed := now.Sub(before.ticked)
	switch *c = (liveClock{ticked: now, capture: capture}); {
	case before.ticked.IsZero() || capture-before.capture > 2*elapsed+before.waited:
		return 0
	case capture == before.capture:
		c.waited = before.waited + elapsed
	}
	return capture + c.waited
}
