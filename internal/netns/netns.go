//go:build linux

// Package netns makes private network namespaces and joins them with veth
// pairs. It needs root, and ip and ethtool on PATH.
//
// Nothing outlives the program, however it ends. A namespace has no name in
// the file system: it belongs to a keeper process that exits when its pipe from
// this program closes. The keeper is also the init of a PID namespace, so the
// kernel then kills every command that was started inside, daemons included.
package netns

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Namespace is a host of its own, with loopback up and no route out.
// Its methods may be called concurrently.
type Namespace struct {
	dir   string // the keeper's namespace files
	close func() error
}

// New makes a namespace. Without the privilege to do so, the error matches
// [os.ErrPermission].
func New() (*Namespace, error) {
	keeper := exec.Command("cat")
	keeper.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWPID}
	lifeline, err := keeper.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := keeper.Start(); err != nil {
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	n := &Namespace{
		dir:   fmt.Sprintf("/proc/%d/ns", keeper.Process.Pid),
		close: sync.OnceValue(func() error { return release(keeper, lifeline) }),
	}
	if err := n.Run("ip", "link", "set", "dev", "lo", "up"); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func release(keeper *exec.Cmd, lifeline io.Closer) error {
	return errors.Join(lifeline.Close(), keeper.Wait())
}

// Close kills the namespace's processes and waits for them. Its interfaces,
// and their veth peers, go once the last socket opened in [Namespace.Do] is
// closed. Closing twice is harmless; no other method may follow.
func (n *Namespace) Close() error { return n.close() }

// Do calls f on a thread inside the namespace. Sockets that f opens stay in
// the namespace and may be used from anywhere. Goroutines that f starts are
// outside, so dial by address and not by name.
func (n *Namespace) Do(f func() error) error {
	return n.enter(f, "net")
}

// Sysctl sets a kernel parameter of the namespace, such as "net.ipv4.tcp_sack".
func (n *Namespace) Sysctl(key, value string) error {
	if !strings.HasPrefix(key, "net.") {
		return fmt.Errorf("sysctl %s is shared with the host: only net.* is private", key)
	}
	path := filepath.Join("/proc/sys", strings.ReplaceAll(key, ".", "/"))
	return n.Do(func() error { return os.WriteFile(path, []byte(value), 0) })
}

// enter calls f on a thread that has joined the keeper's namespaces of the
// given kinds.
func (n *Namespace) enter(f func() error, kinds ...string) error {
	result := make(chan error, 1)
	go func() {
		// The thread is never unlocked, so it ends with this goroutine and
		// no other code runs in the wrong namespace.
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread cannot end, and /proc/self describes it.
			// Holding it sends the retry to another thread.
			defer runtime.UnlockOSThread()
			result <- n.enter(f, kinds...)
			return
		}
		err := errors.New("function exited its goroutine inside the namespace")
		defer func() { result <- err }()
		for _, kind := range kinds {
			if failed := join(filepath.Join(n.dir, kind)); failed != nil {
				err = fmt.Errorf("enter namespace: %w", failed)
				return
			}
		}
		err = f()
	}()
	return <-result
}

func join(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Setns(int(file.Fd()), 0)
}

// Process is a command that was started in a namespace.
type Process struct {
	done chan struct{}
	err  error
}

// Start starts cmd in the namespace, where it runs until it exits, its context
// ends or the namespace is closed. Wait on the result, never on cmd.
// Leave Pdeathsig unset: the thread that starts cmd ends at once.
func (n *Namespace) Start(cmd *exec.Cmd) (*Process, error) {
	if err := n.enter(cmd.Start, "net", "pid"); err != nil {
		return nil, err
	}
	p := &Process{done: make(chan struct{})}
	// The keeper cannot exit until every process inside has been reaped.
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// Done is closed when the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the process and returns what [exec.Cmd.Wait] did.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Output runs cmd in the namespace and returns its standard output.
// An error quotes the command and its standard error.
func (n *Namespace) Output(cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	p, err := n.Start(cmd)
	if err == nil {
		err = p.Wait()
	}
	if err != nil {
		err = fmt.Errorf("%.200s: %w: %s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.Bytes(), err
}

// Run runs a short command, such as ip or tc, for its effect.
func (n *Namespace) Run(name string, args ...string) error {
	_, err := n.Output(exec.Command(name, args...))
	return err
}

// End is one end of a veth pair.
type End struct {
	Namespace *Namespace
	Name      string         // of the interface, at most 15 bytes
	Addresses []netip.Prefix // may be empty; IPv6 needs an MTU of 1280 or more
}

// Veth joins two ends with a link of the given MTU, or 1500 if that is 0, and
// brings it up. Offloads are off, so captures and XDP programs see packets as
// a wire would carry them: within the MTU and with their checksums filled in.
func Veth(a, b End, mtu int) error {
	size := strconv.Itoa(cmp.Or(mtu, 1500))
	err := a.Namespace.Run("ip", "link", "add", "name", a.Name, "mtu", size, "type", "veth",
		"peer", "name", b.Name, "mtu", size, "netns", filepath.Join(b.Namespace.dir, "net"))
	if err != nil {
		return err
	}
	if err := a.configure(); err != nil {
		return err
	}
	return b.configure()
}

func (e End) configure() error {
	commands := [][]string{
		{"ethtool", "--offload", e.Name, "tx", "off", "rx", "off", "tso", "off", "gso", "off", "gro", "off"},
		{"ip", "link", "set", "dev", e.Name, "up"},
	}
	for _, address := range e.Addresses {
		add := []string{"ip", "address", "add", address.String(), "dev", e.Name}
		if address.Addr().Is6() {
			add = append(add, "nodad") // usable at once
		}
		commands = append(commands, add)
	}
	for _, command := range commands {
		if err := e.Namespace.Run(command[0], command[1:]...); err != nil {
			return err
		}
	}
	return nil
}
