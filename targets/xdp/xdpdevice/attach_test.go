//go:build linux

package xdpdevice_test

import (
	"errors"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

func smallBundle(t *testing.T, slots int) *bundle.Bundle {
	return build(t, modeltest.Paper(1), bundle.Frame{Slots: slots})
}

func host(t *testing.T, address string) netns.End {
	return netns.End{
		Namespace: xdptest.Namespace(t), Name: "eth0.1",
		Addresses: []netip.Prefix{netip.MustParsePrefix(address + "/24")},
	}
}

func links(t *testing.T, n *netns.Namespace) string {
	output, err := n.Output(exec.Command("ip", "link"))
	must.Do(t, err)
	return string(output)
}

const firstPort = 40000

func connect(t *testing.T, from, to netns.End) (client, server *net.UDPConn) {
	address := net.UDPAddrFromAddrPort(netip.AddrPortFrom(to.Addresses[0].Addr(), 7))
	must.Do(t, to.Namespace.Do(func() (err error) { server, err = net.ListenUDP("udp", address); return err }))
	t.Cleanup(func() { server.Close() })
	return dial(t, from, firstPort, server), server
}

// exchange sends a datagram there and back.
func exchange(client, server *net.UDPConn, patience time.Duration) error {
	deadline, buffer := time.Now().Add(patience), make([]byte, 8)
	_, err := client.Write(buffer)
	if err := errors.Join(err, client.SetDeadline(deadline.Add(time.Minute)),
		server.SetReadDeadline(deadline)); err != nil {
		return err
	}
	_, from, err := server.ReadFrom(buffer)
	if err == nil {
		_, err = server.WriteTo(buffer, from)
	}
	if err == nil {
		_, err = io.ReadFull(client, buffer)
	}
	return err
}

func TestAHostSeesBothDirectionsAndEverySegment(t *testing.T) {
	here, there := host(t, "192.0.2.1"), host(t, "192.0.2.2")
	must.Do(t, netns.Veth(here, there, 9000))
	r := newRig(t, here.Namespace, xdptest.PinDirectory(t), here.Name)
	must.Do(t, r.deploy(smallBundle(t, 64), rollout.Options{}))
	client, server := connect(t, here, there)
	must.Do(t, exchange(client, server, time.Minute))

	raw, err := client.SyscallConn()
	must.Do(t, err)
	must.Do(t, raw.Control(func(fd uintptr) {
		must.Do(t, unix.SetsockoptInt(int(fd), unix.SOL_UDP, unix.UDP_SEGMENT, 1000))
	}))
	_, err = client.Write(make([]byte, 3500))
	must.Do(t, err)
	const packets, headers = 2 + 4, 14 + 20 + 8
	counters := r.counters()
	if got := total(counters); counters.FlowsStarted != 1 ||
		got != (device.ClassCounters{Packets: packets, Bytes: 2*8 + 3500 + packets*headers, Verdicts: packets}) {
		t.Errorf("%+v", counters)
	}
}

func TestABumpInTheWire(t *testing.T) {
	left, right, bump, pins := host(t, "192.0.2.1"), host(t, "192.0.2.2"), xdptest.Namespace(t), xdptest.PinDirectory(t)
	for name, end := range map[string]netns.End{"left": left, "right": right} {
		must.Do(t, netns.Veth(end, netns.End{Namespace: bump, Name: name}, 0))
		must.Do(t, end.Namespace.Run("ethtool", "--offload", end.Name, "gro", "on"))
	}
	r, b := newRig(t, bump, pins, "left", "right"), smallBundle(t, 64)
	must.Do(t, r.deploy(b, rollout.Options{}))
	client, server := connect(t, left, right)
	must.Do(t, exchange(client, server, time.Minute))
	if c := r.counters(); c.FlowsStarted != 1 || total(c).Packets != 2 ||
		strings.Count(links(t, bump), "PROMISC") != 2 {
		t.Errorf("%+v on\n%s", c, links(t, bump))
	}

	replaced := make(chan error, 1)
	other := smallBundle(t, 128)
	go func() { replaced <- r.deploy(other, rollout.Options{Replace: true}) }()
	for len(replaced) == 0 {
		must.Do(t, exchange(client, server, time.Minute))
	}
	must.Do(t, <-replaced)

	for i, options := range []rollout.Options{
		actOnAll(b, device.Policy{Settle: 1}, device.Treatment{Steer: true, Port: 0}),
		{Config: &device.Config{Forwarding: map[uint32]uint32{0: 0}}},
	} {
		must.Do(t, r.deploy(other, options))
		if err := exchange(dial(t, left, firstPort+1+i, server), server,
			100*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a datagram that was %s back: %v", []string{"steered", "routed"}[i], err)
		}
	}
	must.Do(t, r.deploy(other, rollout.Options{Config: &device.Config{}}))
	must.Do(t, exchange(client, server, time.Minute))
	wantError(t, r.deploy(other, rollout.Options{Config: &device.Config{Forwarding: map[uint32]uint32{0: 2}}}),
		"port 2")

	must.Do(t, r.undeploy())
	if entries, _ := filepath.Glob(filepath.Join(pins, "left*")); len(entries) > 0 ||
		strings.Contains(links(t, bump), "xdp") || strings.Contains(links(t, bump), "PROMISC") {
		t.Errorf("undeploying left %v and\n%s", entries, links(t, bump))
	}
	if err := r.undeploy(); !errors.Is(err, device.ErrNoProgram) {
		t.Errorf("undeploying again: %v", err)
	}
}

// dial begins a flow from a chosen port. A random one would now and then find
// its slot taken, and pass unclassified.
func dial(t *testing.T, from netns.End, port int, server *net.UDPConn) (client *net.UDPConn) {
	must.Do(t, from.Namespace.Do(func() (err error) {
		client, err = net.DialUDP("udp", &net.UDPAddr{Port: port}, server.LocalAddr().(*net.UDPAddr))
		return err
	}))
	t.Cleanup(func() { client.Close() })
	return client
}

func TestOneWriterAndOneWatcher(t *testing.T) {
	b := smallBundle(t, 1)
	r, island := deployed(t, b)
	second := newRig(t, island.Namespace, island.Pins, xdptest.Interface)
	session, err := r.Lock(t.Context())
	must.Do(t, err)
	wantError(t, second.deploy(b, rollout.Options{}), "another wiresum is writing")
	session.Unlock()
	if err := session.WriteLive(t.Context(), device.Live{}, device.Rules{}); !errors.Is(err, device.ErrLostLock) {
		t.Errorf("writing without the lock: %v", err)
	}
	_, ended := r.watch(island)
	_, refused := second.watch(island)
	wantError(t, <-refused, "another wiresum is watching")
	must.Do(t, second.deploy(smallBundle(t, 8), rollout.Options{Replace: true}))
	if err := <-ended; !errors.Is(err, device.ErrNoProgram) { // it may look in the middle
		wantError(t, err, "replaced")
	}
}

func TestDeployingAgainMendsAnInstallation(t *testing.T) {
	b := smallBundle(t, 1)
	r, island := deployed(t, b)
	for name, damage := range map[string]func() error{
		"a missing link": func() error {
			return os.Remove(filepath.Join(island.Pins, xdptest.Interface, "link_egress_"+xdptest.Interface))
		},
		"missing maps": func() error { return os.RemoveAll(filepath.Join(island.Pins, xdptest.Interface, "current")) },
		"a new interface": func() error {
			return errors.Join(island.Run("ip", "link", "delete", xdptest.Interface),
				island.Run("ip", "link", "add", xdptest.Interface, "type", "veth"))
		},
	} {
		must.Do(t, damage())
		if _, err := r.state(); !errors.Is(err, device.ErrNoProgram) {
			t.Errorf("with %s: %v", name, err)
		}
		must.Do(t, r.deploy(b, rollout.Options{}))
		if state, err := r.state(); err != nil || !state.Holds(b) || state.Policy != device.DefaultPolicy {
			t.Errorf("after %s: %+v, %v", name, state, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	b := smallBundle(t, 1)
	_, island := deployed(t, b)
	for _, name := range []string{"wire1", xdptest.Interface} {
		must.Do(t, island.Run("ethtool", "-K", name, "tx", "off"))
	}
	for text, r := range map[string]rig{
		`no interface "absent"`:      newRig(t, island.Namespace, island.Pins, "absent"),
		"no Ethernet interface":      newRig(t, island.Namespace, island.Pins, "lo"),
		"has an XDP program already": newRig(t, island.Namespace, island.Pins, "wire1", xdptest.Interface),
		"not in a BPF file system":   newRig(t, island.Namespace, t.TempDir(), "wire1"),
		"another network namespace":  newRig(t, xdptest.Namespace(t), island.Pins, xdptest.Interface),
	} {
		wantError(t, r.deploy(b, rollout.Options{}), text)
	}
	if shown := links(t, island.Namespace); strings.Count(shown, "prog/xdp") != 1 ||
		strings.Contains(shown, "PROMISC") {
		t.Errorf("a refused deployment left traces:\n%s", shown)
	}
	_, err := xdpdevice.Open(xdpdevice.Options{Interfaces: []string{"a", "b", "a"}})
	wantError(t, err, "one interface for a host")
}

func TestTheMissingPrivilegeIsNamed(t *testing.T) {
	xdptest.Require(t)
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, since capabilities belong to the thread
		header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
		err := unix.Capget(&header, &sets[0])
		sets[0].Effective &^= 1 << unix.CAP_SYS_ADMIN
		sets[1].Effective &^= 1 << (unix.CAP_BPF - 32)
		if err = errors.Join(err, unix.Capset(&header, &sets[0])); err == nil {
			_, err = xdpdevice.Unattached()
		}
		result <- err
	}()
	err := <-result
	if wantError(t, err, "lacks: CAP_BPF;"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("%v is no fs.ErrPermission", err)
	}
}

func TestLibbpfLoadsTheObject(t *testing.T) {
	xdptest.Require(t, "bpftool")
	island, b, dir := xdptest.NewIsland(t), smallBundle(t, 64), filepath.Join(t.TempDir(), "bundle")
	must.Do(t, b.Save(dir))
	object, current := filepath.Join(dir, "classifier.o"), filepath.Join(island.Pins, "own", "current")
	must.Do(t, island.Run("ip", "link", "set", xdptest.Interface, "xdp", "object", object, "section", "xdp.frags"))
	if shown := links(t, island.Namespace); !strings.Contains(shown, "name wiresum_xdp") {
		t.Errorf("ip loaded:\n%s", shown)
	}

	must.Do(t, os.MkdirAll(current, 0o700))
	must.Do(t, island.Run("bpftool", "prog", "loadall", object, current, "pinmaps", current))
	result, err := rollout.Update(t.Context(), newRig(t, island.Namespace, island.Pins, "own").Device,
		b, rollout.Options{})
	if err != nil || result.Version != 1 {
		t.Errorf("giving a model to what bpftool loaded: %+v, %v", result, err)
	}
}
