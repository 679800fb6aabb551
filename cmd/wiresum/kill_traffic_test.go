//go:build linux

package main

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// A wire sends a frame into a device, and waits for it to leave by the other port.
type wire func(frame []byte) ([]byte, error)

const lossAfter = 20 * time.Second

func switchWire(t *testing.T, sw switchtest.Switch) wire {
	ports := must.Get(dataplane.Dial(t.Context(), sw.DataplaneAddr(), 0))(t)
	return func(frame []byte) ([]byte, error) {
		defer time.AfterFunc(lossAfter, func() { ports.Close() }).Stop()
		if err := ports.Send(dataplane.Packet{Data: frame}); err != nil {
			return nil, err
		}
		p, err := ports.Recv()
		if err == nil && p.Port != 1 {
			err = fmt.Errorf("it left by port %d", p.Port)
		}
		return p.Data, err
	}
}

// bumpWire makes the interfaces left and right, and uses their peers.
func bumpWire(t *testing.T) wire {
	const ipv4 = 0x0008 // in network order
	var ends []*os.File
	for _, name := range []string{"left", "right"} {
		for _, line := range []string{
			"ip link add %s up type veth peer name %[1]s0", "ip link set %s0 up", "ethtool -K %s0 tx off gro on",
		} {
			words := strings.Fields(fmt.Sprintf(line, name))
			must.Do(t, exec.Command(words[0], words[1:]...).Run())
		}
		fd := must.Get(unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0))(t)
		peer := must.Get(net.InterfaceByName(name + "0"))(t)
		must.Do(t, unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: ipv4, Ifindex: peer.Index}))
		ends = append(ends, os.NewFile(uintptr(fd), name))
	}
	t.Cleanup(func() { ends[0].Close(); ends[1].Close() })
	return func(frame []byte) ([]byte, error) {
		if _, err := ends[0].Write(frame); err != nil {
			return nil, err
		}
		_ = ends[1].SetReadDeadline(time.Now().Add(lossAfter)) // which a socket supports
		arrived := make([]byte, 2048)
		size, err := ends[1].Read(arrived)
		return arrived[:size], err
	}
}

// phase is what new flows meet. It only ever rises.
type phase int

const (
	unchanged phase = iota
	gap
	changed
)

const exemptPort = 9

// markedTraffic checks that each packet arrives, with the mark of one whole setup or of the other.
type markedTraffic struct {
	from, to setup
	port     uint16 // of the flows that last
	gap      bool   // for a while there may be no model

	look func() phase // sends some packets now

	mu      sync.Mutex
	phase   phase
	packets int
}

// start sends packets until stop is called, which returns their number.
func (m *markedTraffic) start(t *testing.T, pass wire) (stop func() int) {
	m.look = func() phase {
		m.mu.Lock()
		defer m.mu.Unlock()
		for letter := 0; letter < setups && !t.Failed(); letter++ {
			for _, port := range []uint16{m.port, exemptPort, 1} {
				if err := m.check(pass, letter, port); err != nil {
					t.Errorf("from %v to %v, letter %d from port %d: %v", m.from, m.to, letter, port, err)
				}
			}
		}
		return m.phase
	}
	m.look()
	var sender sync.WaitGroup
	done := make(chan struct{})
	sender.Go(func() {
		for !t.Failed() {
			select {
			case <-done:
				return
			default:
				m.look()
			}
		}
	})
	return func() int {
		close(done)
		sender.Wait()
		return m.packets
	}
}

func (m *markedTraffic) check(pass wire, letter int, port uint16) error {
	f := synth.Frame{
		Source:      netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), port),
		Destination: netip.AddrPortFrom(netip.MustParseAddr("192.0.2.2"), uint16(7000+letter)),
		Protocol:    traffic.TCP, Flags: traffic.SYN, // so each packet begins a flow, and settles it
		Payload: 1, Data: "abc"[letter:][:1],
	}
	if port == m.port {
		f.Protocol, f.Flags = traffic.UDP, 0
	}
	arrived, err := pass(f.Bytes())
	if m.packets++; err != nil {
		return fmt.Errorf("lost: %w", err)
	}
	mark := arrived[15] >> 2
	met, known := map[byte]phase{m.from.mark(letter): unchanged, 0: gap, m.to.mark(letter): changed}[mark]
	switch {
	case port == exemptPort && mark == 0:
	case port == exemptPort || !known || met == gap && !m.gap:
		return fmt.Errorf("the mark %d is that of neither setup", mark)
	case port == m.port: // which may keep its verdict
	case met < m.phase:
		return fmt.Errorf("the mark %d came after a later one", mark)
	default:
		m.phase = met
	}
	return nil
}
