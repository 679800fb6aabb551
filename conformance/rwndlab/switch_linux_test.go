package rwndlab

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/runtime/rwndloop"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/xdp"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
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
		must.Do(t, h.ends[i].Sysctl("net.ipv6.conf.default.disable_ipv6", "0"))
		addresses := []netip.Prefix{netip.MustParsePrefix("10.0.0." + host + "/24"), netip.MustParsePrefix("fd00::" + host + "/64")}
		must.Do(t, netns.Veth(netns.End{Namespace: h.ends[i], Name: "wire", Addresses: addresses}, netns.End{Namespace: h.middle, Name: []string{"port0", "port1"}[i]}, 0))
	}
	return h
}

// relay joins the middle's ports to a switch's ports 0 and 1.
func (h hosts) relay(t *testing.T, sw switchtest.Switch) {
	wire, err := dataplane.Dial(t.Context(), sw.DataplaneAddr(), 0)
	must.Do(t, err)
	var sockets [2]*os.File
	var relays sync.WaitGroup
	var sending sync.Mutex
	for port, name := range []string{"port0", "port1"} {
		must.Do(t, h.middle.Do(func() error {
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
		must.Do(t, errors.Join(wire.Close(), sockets[0].Close(), sockets[1].Close()))
		relays.Wait()
	})
}

// send transfers the content to the receiver's address, and returns the
// window that the sender's kernel was last shown.
func (h hosts) send(t *testing.T, address string) uint32 {
	t.Helper()
	var listener net.Listener
	var sender net.Conn
	must.Do(t, h.ends[1].Do(func() (err error) { listener, err = net.Listen("tcp", address+":0"); return err }))
	defer listener.Close()
	must.Do(t, h.ends[0].Do(func() (err error) {
		sender, err = net.DialTimeout("tcp", listener.Addr().String(), time.Minute)
		return err
	}))
	defer sender.Close()
	receiver, err := listener.Accept()
	must.Do(t, err)
	defer receiver.Close()
	must.Do(t, receiver.SetDeadline(time.Now().Add(time.Minute)))
	go func() { _, _ = sender.Write(content()[:chunk]) }() // the reader finds a failure
	got := make([]byte, chunk)
	if _, err := io.ReadFull(receiver, got); err != nil || !bytes.Equal(got, content()[:chunk]) {
		t.Fatalf("the transfer to %s was damaged, or %v", address, err)
	}
	raw, err := sender.(*net.TCPConn).SyscallConn()
	must.Do(t, err)
	var info *unix.TCPInfo
	must.Do(t, errors.Join(raw.Control(func(fd uintptr) { info, err = unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO) }), err))
	return info.Snd_wnd
}

func fixedPolicy(t *testing.T, window uint32) *rwnd.Policy {
	p, err := rwnd.New([]uint32{window})
	must.Do(t, err)
	return p
}

// exercise checks what real senders see: without a policy, under a table, under
// a controller, once that has stopped, and after one that died.
func (h hosts) exercise(t *testing.T, on device.Device, target bundle.Linker, port string) {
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
	var d *rwndloop.Device
	must.Do(t, h.middle.Do(func() (err error) {
		b := must.Be(bundle.OfPolicy(t.Context(), target, fixedPolicy(t, 16<<10)))
		config := &device.Config{Ports: map[string]rwnd.Port{port: rwnd.PortOf(10, 0)}}
		if _, err = rollout.Deploy(t.Context(), on, b, rollout.Options{Config: config, Replace: true}); err == nil {
			d, err = rwndloop.Open(t.Context(), on, b.Policy, map[string]float64{port: 10})
		}
		return err
	}))
	defer d.Close()
	expect(16<<10, 16<<10+slack)

	var sent, acknowledged, steps uint64
	running, seen, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	see := sync.OnceFunc(func() { close(seen) })
	controller := &rwndtrain.Controller{Policy: fixedPolicy(t, 8<<10), Rates: d.Rates, Observe: func(d *rwndtrain.Decision) {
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
	must.Do(t, <-ended)
	expect(16<<10, 16<<10+slack)

	const lease = 50 * time.Millisecond
	for number := range d.Rates {
		must.Do(t, d.SetPorts(t.Context(), map[uint32]rwnd.Port{number: {Beat: 1, Lease: uint32(lease.Microseconds()), Newcomer: 8 << 10}}))
	}
	h.send(t, "10.0.0.2")
	time.Sleep(lease)
	expect(16<<10, 16<<10+slack)
}

func (h hosts) bridge(t *testing.T) {
	must.Do(t, batch(h.middle, "ip", []string{
		"link add bridge0 up type bridge", "link set port0 master bridge0", "link set port1 master bridge0",
	}))
}

func onPorts(t *testing.T) *xdpdevice.Device {
	d := must.Get(xdpdevice.Open(xdpdevice.Options{Interfaces: []string{"port0", "port1"}}))(t).Temporary()
	t.Cleanup(func() { must.Do(t, d.Close()) })
	return d
}

func TestRealTCPThroughXDP(t *testing.T) {
	for _, offload := range []string{"off", "on"} {
		t.Run("offloads "+offload, func(t *testing.T) {
			h := newHosts(t)
			h.bridge(t)
			// The middle has none, so it completes the checksums, and the hosts check them.
			for _, end := range h.ends {
				must.Do(t, end.Run("ethtool", "--offload", "wire", "tx", offload, "tso", offload, "gso", offload))
			}
			h.exercise(t, onPorts(t), xdp.Target{}, "port1")
		})
	}
}

func (h hosts) control(t *testing.T, p *rwnd.Policy) (d *rwndloop.Device) {
	must.Do(t, h.middle.Do(func() (err error) {
		d, err = rwndloop.Open(t.Context(), onPorts(t), p, map[string]float64{"port1": 10})
		return err
	}))
	t.Cleanup(func() { must.Do(t, d.Close()) })
	return d
}

func TestXDPLeavesForwardingToTheKernel(t *testing.T) {
	h := newHosts(t)
	h.control(t, fixedPolicy(t, 8<<10))
	var timeout net.Error
	if err := h.ends[0].Do(func() error {
		_, err := net.DialTimeout("tcp", "10.0.0.2:1", 200*time.Millisecond)
		return err
	}); !errors.As(err, &timeout) || !timeout.Timeout() {
		t.Errorf("without a bridge, got %v", err)
	}
	h.bridge(t)
	h.send(t, "[fd00::2]")
}

func TestWhatIsLearntIsSavedWhileTheLoopRuns(t *testing.T) {
	h, p := newHosts(t), must.Be(rwnd.New([]uint32{8 << 10, 16 << 10}))
	h.bridge(t)
	d, path, ended := h.control(t, p), filepath.Join(t.TempDir(), "learnt.json"), make(chan error)
	loop := rwndloop.Loop{Device: d, Interval: time.Millisecond, Lease: time.Minute, Learnt: path}
	loop.Controller = &rwndtrain.Controller{
		Policy: p, Rates: d.Rates, Learner: must.Be(rwndtrain.NewLearner(rwndtrain.Share, 1)),
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	go func() { ended <- loop.Run(ctx) }()
	for learnt := false; !learnt && ctx.Err() == nil; {
		h.send(t, "10.0.0.2")
		saved, err := rwnd.Open(path)
		learnt = err == nil && slices.Max(slices.Concat(saved.Weights...)) > 0
	}
	must.Do(t, ctx.Err())
	stop()
	must.Do(t, <-ended)
}

func TestRealTCPThroughSwitches(t *testing.T) {
	switchtest.Each(t, func(t *testing.T, sw switchtest.Switch) {
		h := newHosts(t)
		client := must.Get(p4rt.Dial(sw.Addr(), p4rt.Options{}))(t)
		defer client.Close()
		must.Get(rollout.Deploy(t.Context(), client, must.Be(bundle.OfPolicy(t.Context(), bmv2.Target{}, fixedPolicy(t, 1))), rollout.Options{}))(t)
		h.relay(t, sw)
		h.exercise(t, client, bmv2.Target{}, "1")
	})
}
