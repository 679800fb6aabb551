package rwndlab

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rwndloop"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/window"
	"github.com/wiresum/wiresum/targets/xdp/rwndxdp"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

// hosts are a sender and a receiver, each wired to port0 or port1 of a third namespace.
type hosts struct {
	ends   [2]*netns.Namespace
	middle *netns.Namespace
}

func newHosts(t *testing.T) (h hosts) {
	h.middle = xdptest.Namespace(t)
	for i, host := range []string{"1", "2"} {
		h.ends[i] = xdptest.Namespace(t)
		must(t, h.ends[i].Sysctl("net.ipv6.conf.default.disable_ipv6", "0"))
		addresses := []netip.Prefix{netip.MustParsePrefix("10.0.0." + host + "/24"), netip.MustParsePrefix("fd00::" + host + "/64")}
		must(t, netns.Veth(netns.End{Namespace: h.ends[i], Name: "wire", Addresses: addresses}, netns.End{Namespace: h.middle, Name: []string{"port0", "port1"}[i]}, 0))
	}
	return h
}

// relay joins the middle's ports to a switch's ports 0 and 1.
func (h hosts) relay(t *testing.T, sw switchtest.Switch) {
	wire, err := dataplane.Dial(t.Context(), sw.DataplaneAddr(), 0)
	must(t, err)
	var sockets [2]*os.File
	var relays sync.WaitGroup
	var sending sync.Mutex
	for port, name := range []string{"port0", "port1"} {
		must(t, h.middle.Do(func() error {
			link, errLink := net.InterfaceByName(name)
			fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
			if err := errors.Join(errLink, err); err != nil {
				return err
			}
			sockets[port] = os.NewFile(uintptr(fd), name)
			return unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: unix.ETH_P_ALL << 8, Ifindex: link.Index})
		}))
		relays.Go(func() {
			for frame := make([]byte, 2048); ; {
				size, err := sockets[port].Read(frame)
				if err != nil {
					return
				}
				sending.Lock()
				_ = wire.Send(dataplane.Packet{Port: uint32(port), Data: bytes.Clone(frame[:size])}) // TCP mends a loss
				sending.Unlock()
			}
		})
	}
	relays.Go(func() {
		for packet, err := wire.Recv(); err == nil; packet, err = wire.Recv() {
			_, _ = sockets[packet.Port].Write(packet.Data)
		}
	})
	t.Cleanup(func() {
		must(t, errors.Join(wire.Close(), sockets[0].Close(), sockets[1].Close()))
		relays.Wait()
	})
}

// send transfers the content to the receiver's address, and returns the
// window that the sender's kernel was last shown.
func (h hosts) send(t *testing.T, address string) uint32 {
	t.Helper()
	var listener net.Listener
	var sender net.Conn
	must(t, h.ends[1].Do(func() (err error) { listener, err = net.Listen("tcp", address+":0"); return err }))
	defer listener.Close()
	must(t, h.ends[0].Do(func() (err error) {
		sender, err = net.DialTimeout("tcp", listener.Addr().String(), time.Minute)
		return err
	}))
	defer sender.Close()
	receiver, err := listener.Accept()
	must(t, err)
	defer receiver.Close()
	must(t, receiver.SetDeadline(time.Now().Add(time.Minute)))
	go func() { _, _ = sender.Write(content()[:chunk]) }() // the reader finds a failure
	got := make([]byte, chunk)
	if _, err := io.ReadFull(receiver, got); err != nil || !bytes.Equal(got, content()[:chunk]) {
		t.Fatalf("the transfer to %s was damaged, or %v", address, err)
	}
	raw, err := sender.(*net.TCPConn).SyscallConn()
	must(t, err)
	var info *unix.TCPInfo
	must(t, errors.Join(raw.Control(func(fd uintptr) { info, err = unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO) }), err))
	return info.Snd_wnd
}

func fixedPolicy(t *testing.T, window uint32) *rwnd.Policy {
	p, err := rwnd.New([]uint32{window})
	must(t, err)
	return p
}

// exercise checks what real senders see: without a policy, under a table, under
// a controller, once that has stopped, and after one that died.
func (h hosts) exercise(t *testing.T, d rwnd.Device, port string) {
	const slack = 1 << 11 // for rounding to the scale
	expect := func(least, most uint32) {
		t.Helper()
		for _, address := range []string{"10.0.0.2", "[fd00::2]"} {
			if got := h.send(t, address); got < least || got > most {
				t.Errorf("%s: the window is %d, want %d to %d", address, got, least, most)
			}
		}
	}
	expect(32<<10, rwnd.MaxWindow)
	rates, err := rwnd.Rates(d, map[string]float64{port: 10})
	must(t, err)
	_, _, err = rwnd.Update(t.Context(), d, fixedPolicy(t, 16<<10).Table(), rates, 0)
	must(t, err)
	expect(16<<10, 16<<10+slack)

	var sent, acknowledged, steps uint64
	running, seen, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	see := sync.OnceFunc(func() { close(seen) })
	controller := &rwndtrain.Controller{Policy: fixedPolicy(t, 8<<10), Rates: rates, Observe: func(d *rwndtrain.Decision) {
		if steps++; steps == 1 {
			close(running)
		}
		if sent, acknowledged = sent+d.Ports[0].TxBytes, acknowledged+d.Ports[0].ByteDiff; sent > 2*chunk && acknowledged > chunk && len(d.Flows) >= 2 {
			see()
		}
	}}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		ended <- (&rwndloop.Loop{Device: d, Controller: controller, Interval: 20 * time.Millisecond, Lease: time.Minute}).Run(ctx)
	}()
	await := func(event chan struct{}) {
		t.Helper()
		select {
		case <-event:
		case err := <-ended:
			t.Fatal("the loop ended:", err)
		case <-time.After(time.Minute):
			t.Fatal("the controller did not see the transfers")
		}
	}
	await(running)
	expect(8<<10, 8<<10+slack)
	await(seen)
	stop()
	must(t, <-ended)
	expect(16<<10, 16<<10+slack)

	const lease = 50 * time.Millisecond
	for number := range rates {
		must(t, d.SetPorts(t.Context(), map[uint32]rwnd.Port{number: {Beat: 1, Lease: uint32(lease.Microseconds()), Newcomer: 8 << 10}}))
	}
	h.send(t, "10.0.0.2")
	time.Sleep(lease)
	expect(16<<10, 16<<10+slack)
}

func TestRealTCPThroughXDP(t *testing.T) {
	h := newHosts(t)
	must(t, batch(h.middle, "ip", []string{"link add bridge0 up type bridge", "link set port0 master bridge0", "link set port1 master bridge0"}))
	object, err := window.XDP()
	must(t, err)
	var d *rwndxdp.Device
	must(t, h.middle.Do(func() (err error) { d, err = rwndxdp.Load(object, "port0", "port1"); return err }))
	defer d.Close()
	h.exercise(t, d, "port1")
}

func TestRealTCPThroughSwitches(t *testing.T) {
	switchtest.Each(t, func(t *testing.T, sw switchtest.Switch) {
		h := newHosts(t)
		b, err := window.Build(t.Context(), fixedPolicy(t, 1), bundle.BMv2, frontend.Builtin)
		must(t, err)
		client, err := p4rt.Dial(sw.Addr(), p4rt.Options{})
		must(t, err)
		defer client.Close()
		d, err := client.OpenWindows(t.Context(), b, false)
		must(t, err)
		defer d.Close()
		h.relay(t, sw)
		h.exercise(t, d, "1")
	})
}
