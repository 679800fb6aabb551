//go:build linux

// Package xdptest gives tests interfaces and a BPF file system of their own.
package xdptest

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfpin"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
)

// Require skips a test without the privileges of eBPF, or without some tools.
func Require(t testing.TB, tools ...string) {
	t.Helper()
	if err := bpfpin.Check(); err != nil {
		t.Skip(err)
	}
	must.Tools(t, tools...)
}

func mustUnlessForbidden(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, fs.ErrPermission) {
		t.Skipf("this needs root: %v", err)
	}
	must.Do(t, err)
}

// PinDirectory mounts a BPF file system for the length of a test.
func PinDirectory(t testing.TB) string {
	t.Helper()
	Require(t)
	dir := t.TempDir()
	mustUnlessForbidden(t, unix.Mount("bpf", dir, "bpf", 0, ""))
	t.Cleanup(func() { must.Do(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

// Namespace returns a network namespace that sends nothing of its own accord.
func Namespace(t testing.TB) *netns.Namespace {
	t.Helper()
	Require(t, "ip", "ethtool")
	n, err := netns.New()
	mustUnlessForbidden(t, err)
	t.Cleanup(func() { must.Do(t, n.Close()) })
	must.Do(t, n.Sysctl("net.ipv6.conf.default.disable_ipv6", "1"))
	return n
}

// Interface is the name of an Island's interface.
const Interface = "wire0"

// Island is an interface that carries nothing, with a place for pins. Frames
// reach what is deployed there by BPF_PROG_TEST_RUN, as real traffic.
type Island struct {
	*netns.Namespace
	Pins string
}

// NewIsland returns an island for the length of a test.
func NewIsland(t testing.TB) Island {
	t.Helper()
	i := Island{Namespace(t), PinDirectory(t)}
	must.Do(t, i.Run("ip", "link", "add", Interface, "type", "veth", "peer", "name", "wire1"))
	return i
}

// Program returns a program that is deployed on the island.
func (i Island) Program(t testing.TB, name string) *ebpf.Program {
	t.Helper()
	program, err := bpfpin.NewSite(i.Pins, Interface, nil).Program(name)
	must.Do(t, err)
	t.Cleanup(func() { program.Close() })
	return program
}

// Map returns a map that is deployed on the island.
func (i Island) Map(t testing.TB, name string) *ebpf.Map {
	t.Helper()
	m, err := bpfpin.NewSite(i.Pins, Interface, nil).Map(name)
	must.Do(t, err)
	t.Cleanup(func() { m.Close() })
	return m
}

// Receive runs frames through the island's ingress program, and returns those that it lets pass.
func (i Island) Receive(t testing.TB, frames ...[]byte) (passed [][]byte) {
	program := must.Be(bpfpin.NewSite(i.Pins, Interface, nil).Program(xdpabi.IngressProgram))
	defer program.Close()
	for _, frame := range frames {
		action, out, err := program.Test(frame)
		if err != nil {
			t.Error(err)
		} else if int32(action) == bpfcode.XDPPass {
			passed = append(passed, out)
		}
	}
	return passed
}

// Enter moves the test's own goroutine into a namespace, until the test ends.
func Enter(t testing.TB, n *netns.Namespace) {
	t.Helper()
	const own = "/proc/thread-self/ns/net"
	runtime.LockOSThread()
	var inside *os.File
	outside := must.Get(os.Open(own))(t)
	must.Do(t, n.Do(func() (err error) { inside, err = os.Open(own); return err }))
	defer inside.Close()
	must.Do(t, unix.Setns(int(inside.Fd()), unix.CLONE_NEWNET))
	t.Cleanup(func() {
		must.Do(t, errors.Join(unix.Setns(int(outside.Fd()), unix.CLONE_NEWNET), outside.Close()))
		runtime.UnlockOSThread()
	})
}

// AwaitWatcher returns once the island's programs send digests.
func (i Island) AwaitWatcher(t testing.TB) {
	t.Helper()
	m, control := i.Map(t, ".data."+xdpabi.ControlVariable), make([]byte, xdpabi.Control.Size())
	for start := time.Now(); xdpabi.ControlWatched.Get(control) == 0; time.Sleep(time.Millisecond) {
		if must.Do(t, m.Lookup(uint32(0), control)); time.Since(start) > time.Minute {
			t.Fatal("nobody is watching")
		}
	}
}
