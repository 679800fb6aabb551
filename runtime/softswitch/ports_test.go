//go:build linux

package softswitch_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"

	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/runtime/softswitch"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

func TestHostsWithOffloadsTalkThroughTheSwitch(t *testing.T) {
	middle, hosts := xdptest.Namespace(t), [2]*netns.Namespace{}
	for i, c := range [][3]string{{"p0", "192.0.2.1/24", "2001:db8::1/64"}, {"p1", "192.0.2.2/24", "2001:db8::2/64"}} {
		hosts[i] = xdptest.Namespace(t)
		must.Do(t, hosts[i].Sysctl("net.ipv6.conf.default.disable_ipv6", "0"))
		end := netns.End{Namespace: hosts[i], Name: "eth0"}
		end.Addresses = []netip.Prefix{netip.MustParsePrefix(c[1]), netip.MustParsePrefix(c[2])}
		must.Do(t, netns.Veth(end, netns.End{Namespace: middle, Name: c[0]}, 0))
		// As a new veth has them.
		must.Do(t, hosts[i].Run("ethtool", "-K", "eth0", "tx", "on", "sg", "on", "tso", "on", "gso", "on"))
	}
	var sw *softswitch.Switch
	must.Do(t, middle.Do(func() (err error) {
		sw, err = softswitch.Start(softswitch.Options{Ports: map[uint32]string{0: "p0", 1: "p1"}})
		return err
	}))
	defer sw.Close()
	dial := func(from *netns.Namespace, network, address string) (conn net.Conn, err error) {
		err = from.Do(func() error { conn, err = net.DialTimeout(network, address, time.Minute); return err })
		return conn, err
	}
	client := livetest.Dial(t, sw.Addr(), p4rt.Options{DialOptions: []grpc.DialOption{grpc.WithContextDialer(
		func(_ context.Context, address string) (net.Conn, error) { return dial(middle, "tcp", address) })}})
	b, _, err := bmv2.Program{Frontend: frontend.Builtin}.Host(t.Context(), livetest.Model(1, "a", "b"))
	must.Do(t, err)
	must.Be(rollout.Deploy(t.Context(), client, b, rollout.Options{}))

	sent, deadline := bytes.Repeat([]byte("wiresum"), 30_001), time.Now().Add(time.Minute)
	for _, address := range []string{"192.0.2.2:7", "[2001:db8::2]:7"} {
		var listener net.Listener
		var datagrams net.PacketConn
		must.Do(t, hosts[1].Do(func() error {
			var errs [2]error
			listener, errs[0] = net.Listen("tcp", address)
			datagrams, errs[1] = net.ListenPacket("udp", address)
			return errors.Join(errs[:]...)
		}))
		from, to := must.Be(dial(hosts[0], "tcp", address)), must.Be(listener.Accept())
		must.Do(t, errors.Join(to.SetDeadline(deadline), datagrams.SetDeadline(deadline)))
		go func() {
			defer from.Close()
			_, _ = from.Write(sent) // the reader sees a failure
		}()
		if got, err := io.ReadAll(to); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("%s got %d of %d bytes: %v", address, len(got), len(sent), err)
		}

		udp := must.Be(dial(hosts[0], "udp", address)).(*net.UDPConn)
		must.Do(t, must.Be(udp.SyscallConn()).Control(func(fd uintptr) {
			must.Do(t, unix.SetsockoptInt(int(fd), unix.SOL_UDP, unix.UDP_SEGMENT, 1000))
		}))
		must.Be(udp.Write(sent[:2501]))
		for _, want := range []int{1000, 1000, 501} {
			if n, _, err := datagrams.ReadFrom(make([]byte, 4096)); n != want {
				t.Errorf("%s got a datagram of %d bytes, want %d: %v", address, n, want, err)
			}
		}
		must.Do(t, errors.Join(to.Close(), udp.Close(), listener.Close(), datagrams.Close()))
	}
	counters, packets := must.Be(client.Counters(t.Context())), uint64(0)
	for _, class := range counters.Classes {
		packets += class.Packets
	}
	if counters.FlowsStarted != 4 || packets < 2*uint64(len(sent))/1500 {
		t.Errorf("the switch counted %+v", counters)
	}
}

func TestPortsThatCannotBeAreRefused(t *testing.T) {
	for _, ports := range []map[uint32]string{{0: "no such"}, {255: "p0"}, {0: "p0", 1: "p0"}} {
		if sw, err := softswitch.Start(softswitch.Options{Ports: ports}); err == nil {
			t.Errorf("%v was accepted", ports)
			sw.Close()
		}
	}
}
