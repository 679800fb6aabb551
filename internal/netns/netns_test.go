//go:build linux

package netns_test

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/internal/testing/must"
)

const patience = 20 * time.Second

func newNamespace(t *testing.T) *netns.Namespace {
	t.Helper()
	for _, tool := range []string{"ip", "ethtool"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip(err)
		}
	}
	n, err := netns.New()
	if errors.Is(err, os.ErrPermission) {
		t.Skip("needs root:", err)
	}
	must.Do(t, err)
	t.Cleanup(func() { must.Do(t, n.Close()) })
	return n
}

func TestVethCarriesBothIPVersions(t *testing.T) {
	a, b := newNamespace(t), newNamespace(t)
	end := func(n *netns.Namespace, host string) netns.End {
		return netns.End{Namespace: n, Name: "wire", Addresses: []netip.Prefix{
			netip.MustParsePrefix("10.0.0." + host + "/24"), netip.MustParsePrefix("fd00::" + host + "/64"),
		}}
	}
	must.Do(t, netns.Veth(end(a, "1"), end(b, "2"), 1300))

	for _, address := range []string{"10.0.0.1:7000", "[fd00::1]:7000"} {
		must.Do(t, a.Do(func() error {
			listener, err := net.Listen("tcp", address)
			if err == nil {
				t.Cleanup(func() { listener.Close() })
			}
			return err
		}))
		must.Do(t, b.Do(func() error {
			conn, err := net.DialTimeout("tcp", address, patience)
			if err != nil {
				return err
			}
			return conn.Close()
		}))
	}

	var wire *net.Interface
	must.Do(t, b.Do(func() (err error) { wire, err = net.InterfaceByName("wire"); return err }))
	if wire.MTU != 1300 {
		t.Errorf("MTU is %d, want 1300", wire.MTU)
	}
	if _, err := net.InterfaceByName("wire"); err == nil {
		t.Error("the host can see the link")
	}
	features, err := b.Output(exec.Command("ethtool", "--show-offload", "wire"))
	must.Do(t, err)
	for _, feature := range []string{"tx-checksumming", "tcp-segmentation-offload", "generic-segmentation-offload"} {
		if !strings.Contains(string(features), feature+": off") {
			t.Errorf("%s is not off", feature)
		}
	}
}

func TestSysctlIsPrivate(t *testing.T) {
	a, b := newNamespace(t), newNamespace(t)
	must.Do(t, a.Sysctl("net.ipv4.ip_default_ttl", "7"))
	for n, want := range map[*netns.Namespace]string{a: "7\n", b: "64\n"} {
		got, err := n.Output(exec.Command("cat", "/proc/sys/net/ipv4/ip_default_ttl"))
		must.Do(t, err)
		if string(got) != want {
			t.Errorf("TTL is %q, want %q", got, want)
		}
	}
	if err := a.Sysctl("kernel.absent", "1"); err == nil || !strings.Contains(err.Error(), "shared with the host") {
		t.Errorf("a key outside net.* gave %v", err)
	}
}

func TestErrorQuotesTheCommand(t *testing.T) {
	err := newNamespace(t).Run("ip", "link", "show", "dev", "absent")
	if err == nil || !strings.Contains(err.Error(), "link show") || !strings.Contains(err.Error(), "does not exist") {
		t.Errorf("got %v, want the command and what it printed", err)
	}
}

// startDaemon leaves a process in a session of its own, holding out open.
func startDaemon(t *testing.T, n *netns.Namespace, out *os.File) {
	t.Helper()
	cmd := exec.Command("setsid", "--fork", "sh", "-c", "echo started; exec sleep 60")
	cmd.Stdout = out
	process, err := n.Start(cmd)
	must.Do(t, err)
	must.Do(t, process.Wait())
}

// expectDaemonDies runs start, waits for the daemon, runs stop, and expects
// every writer of the pipe to be gone.
func expectDaemonDies(t *testing.T, start func(out *os.File), stop func() error) {
	t.Helper()
	r, w, err := os.Pipe()
	must.Do(t, err)
	defer r.Close()
	start(w)
	must.Do(t, errors.Join(w.Close(), r.SetDeadline(time.Now().Add(patience))))
	if line, err := bufio.NewReader(r).ReadString('\n'); line != "started\n" {
		t.Fatalf("the daemon did not start: %q, %v", line, err)
	}
	must.Do(t, stop())
	if _, err := io.ReadAll(r); err != nil {
		t.Errorf("the daemon lives on: %v", err)
	}
}

func TestCloseKillsDaemons(t *testing.T) {
	n := newNamespace(t)
	expectDaemonDies(t, func(out *os.File) { startDaemon(t, n, out) }, n.Close)
}

func TestKilledProgramLeavesNothing(t *testing.T) {
	n := newNamespace(t)
	if os.Getenv("NETNS_TEST_CHILD") != "" {
		startDaemon(t, n, os.Stdout)
		time.Sleep(2 * patience)
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "NETNS_TEST_CHILD=1")
	expectDaemonDies(t, func(out *os.File) {
		child.Stdout = out
		must.Do(t, child.Start())
	}, func() error {
		err := child.Process.Kill()
		_ = child.Wait() // reports the kill
		return err
	})
}
