package rwndlab

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

// chunk is what is written and read at once, and the period of the content. It
// is prime, so that bytes in the wrong place do not pass.
const chunk = 262139

var content = sync.OnceValue(func() []byte {
	data := make([]byte, chunk)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // never fails
	return append(data, data...)
})

// transferAll starts each transfer at its time.
func (n *network) transferAll(ctx context.Context, transfers []rwndtrain.Transfer, algorithm string) (timing, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, n.scenario.Patience(transfers), errors.New("the flows did not finish"))
	defer cancel()
	group, running := errgroup.WithContext(ctx)
	spans, began := make([]span, len(transfers)), time.Now()
	for i, t := range transfers {
		select {
		case <-running.Done():
		case <-time.After(time.Until(began.Add(t.Start))):
			group.Go(func() (err error) {
				spans[i], err = transfer(running, n.nodes[t.Sender], n.nodes[t.Receiver], n.address(t.Receiver), t.Bytes, algorithm)
				return err
			})
		}
	}
	err := group.Wait()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	var result timing
	for i, s := range spans {
		result.completions = append(result.completions, s.ended.Sub(s.began))
		result.lag += (s.began.Sub(began) - transfers[i].Start) / time.Duration(len(spans))
	}
	return result, err
}

// span is from a connection's SYN until the receiving kernel had its last byte.
type span struct{ began, ended time.Time }

// transfer sends bytes over a new connection, and checks them.
func transfer(ctx context.Context, from, to *netns.Namespace, address netip.Addr, size int64, algorithm string) (s span, err error) {
	configure := func(_, _ string, raw syscall.RawConn) (err error) {
		return errors.Join(raw.Control(func(fd uintptr) {
			if err = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, algorithm); err != nil {
				err = fmt.Errorf("the congestion control %s: %w", algorithm, err)
			}
			err = errors.Join(err, unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS_NEW, 1), unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT, chunk))
		}), err)
	}
	var listener net.Listener
	if err := to.Do(func() (err error) {
		config := net.ListenConfig{Control: configure}
		config.SetMultipathTCP(false)
		listener, err = config.Listen(ctx, "tcp", netip.AddrPortFrom(address, 0).String())
		return err
	}); err != nil {
		return s, err
	}
	defer listener.Close()

	group, ctx := errgroup.WithContext(ctx)
	closeAtEnd := func(c io.Closer) { context.AfterFunc(ctx, func() { c.Close() }) }
	closeAtEnd(listener)
	group.Go(func() error {
		return from.Do(func() error {
			s.began = time.Now()
			conn, err := (&net.Dialer{Control: configure}).DialContext(ctx, "tcp", listener.Addr().String())
			if err != nil {
				return err
			}
			closeAtEnd(conn)
			for left := size; left > 0 && err == nil; left -= chunk {
				_, err = conn.Write(content()[:min(left, chunk)])
			}
			return errors.Join(err, conn.Close())
		})
	})
	group.Go(func() error {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		closeAtEnd(conn)
		s.ended, err = receive(conn.(*net.TCPConn), size)
		return err
	})
	err = group.Wait()
	return s, err
}

// receive returns the latest of the kernel's times of arrival, which a busy
// machine does not delay as it does this process.
func receive(conn *net.TCPConn, size int64) (arrived time.Time, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return arrived, err
	}
	data, control := make([]byte, min(size, chunk)), make([]byte, 64)
	for got := int64(0); got < size; {
		var count, controlSize int
		if waiting := raw.Read(func(fd uintptr) bool {
			count, controlSize, _, _, err = unix.Recvmsg(int(fd), data, control, 0)
			return !errors.Is(err, unix.EAGAIN)
		}); waiting != nil || err != nil {
			return arrived, errors.Join(waiting, err)
		}
		if count == 0 || !bytes.Equal(data[:count], content()[got%chunk:][:count]) {
			return arrived, fmt.Errorf("a transfer of %d bytes was cut short or damaged after byte %d", size, got)
		}
		got += int64(count)
		stamp := time.Now() // the kernel takes a moment to start stamping
		if controlSize > 0 {
			spec := control[unix.CmsgLen(0):]
			stamp = time.Unix(int64(binary.NativeEndian.Uint64(spec)), int64(binary.NativeEndian.Uint64(spec[8:])))
		}
		if stamp.After(arrived) {
			arrived = stamp
		}
	}
	return arrived, nil
}
