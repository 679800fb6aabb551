//go:build linux

// Package lab is the network of the XDP examples.
package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/internal/netns"
)

// The hosts' addresses, and how long anything may take.
const (
	ClientAddress = "192.0.2.1"
	ServerAddress = "192.0.2.2"
	Patience      = 3 * time.Minute
)

// A Lab is client - bump - server. Only the classifier joins the bump's ports.
type Lab struct {
	Out                  io.Writer
	Wiresum, Dir         string
	pins                 string
	Client, Bump, Server *netns.Namespace
	undo                 []func() error
}

// Open makes the namespaces and a directory. Close must follow, even if it fails.
func (l *Lab) Open() (err error) {
	if l.Wiresum, err = exec.LookPath(l.Wiresum); err != nil {
		return err
	}
	if l.Wiresum, err = filepath.Abs(l.Wiresum); err != nil {
		return err
	}
	for _, n := range []**netns.Namespace{&l.Client, &l.Bump, &l.Server} {
		if *n, err = netns.New(); err != nil {
			return err
		}
		l.undo = append(l.undo, (*n).Close)
	}
	if l.Dir, err = os.MkdirTemp("", "wiresum-xdp-"); err != nil {
		return err
	}
	l.undo, l.pins = append(l.undo, func() error { return os.RemoveAll(l.Dir) }), filepath.Join(l.Dir, "pins")
	if err := errors.Join(os.Mkdir(l.pins, 0o700), unix.Mount("bpf", l.pins, "bpf", 0, "")); err != nil {
		return err
	}
	l.undo = slices.Insert(l.undo, 0, func() error { return unix.Unmount(l.pins, unix.MNT_DETACH) })
	return errors.Join(l.connect(l.Client, ClientAddress, "left"), l.connect(l.Server, ServerAddress, "right"))
}

func (l *Lab) connect(host *netns.Namespace, address, port string) error {
	end := netns.End{Namespace: host, Name: "eth0", Addresses: []netip.Prefix{netip.MustParsePrefix(address + "/24")}}
	if err := netns.Veth(end, netns.End{Namespace: l.Bump, Name: port}, 0); err != nil {
		return err
	}
	// A veth takes frames that XDP redirects to its peer only with GRO on.
	return host.Run("ethtool", "--offload", end.Name, "gro", "on")
}

// Close ends all that runs in the lab, and removes it.
func (l *Lab) Close() (err error) {
	for _, undo := range l.undo {
		err = errors.Join(err, undo())
	}
	return err
}

// Command returns a command that runs in the lab's directory.
func (l *Lab) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = l.Dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.Dir, "LANG=C.UTF-8"}
	return cmd
}

// onDevice is a wiresum command for the bump.
func (l *Lab) onDevice(ctx context.Context, args ...string) *exec.Cmd {
	return l.Command(ctx, l.Wiresum, append(args, "--interface", "left,right", "--pin-dir", l.pins)...)
}

// Manage runs one, and shows it.
func (l *Lab) Manage(ctx context.Context, args ...string) error {
	return l.show(l.onDevice(ctx, args...))
}

// Show runs a wiresum command that needs no device, and shows it.
func (l *Lab) Show(ctx context.Context, args ...string) error {
	return l.show(l.Command(ctx, l.Wiresum, args...))
}

func (l *Lab) show(cmd *exec.Cmd) error {
	output, err := l.Bump.Output(cmd)
	fmt.Fprintf(l.Out, "$ wiresum %s\n%s\n", strings.Join(cmd.Args[1:], " "), output)
	return err
}

// Dial opens a UDP socket of the client's.
func (l *Lab) Dial(address string) (conn net.Conn, err error) {
	err = l.Client.Do(func() error { conn, err = net.Dial("udp", address); return err })
	return conn, err
}

// Await polls until something is ready.
func Await(ctx context.Context, what string, ready func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for !ready() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}
