//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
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

const (
	clientAddress = "192.0.2.1"
	serverAddress = "192.0.2.2"
	patience      = 3 * time.Minute
)

// A lab is client - bump - server. Only the classifier joins the bump's ports.
type lab struct {
	out                  io.Writer
	wiresum, dir, pins   string
	client, bump, server *netns.Namespace
	undo                 []func() error
}

func (l *lab) open() (err error) {
	for _, n := range []**netns.Namespace{&l.client, &l.bump, &l.server} {
		if *n, err = netns.New(); err != nil {
			return err
		}
		l.undo = append(l.undo, (*n).Close)
	}
	if l.dir, err = os.MkdirTemp("", "wiresum-xdp-"); err != nil {
		return err
	}
	l.undo, l.pins = append(l.undo, func() error { return os.RemoveAll(l.dir) }), filepath.Join(l.dir, "pins")
	if err := errors.Join(os.Mkdir(l.pins, 0o700), unix.Mount("bpf", l.pins, "bpf", 0, "")); err != nil {
		return err
	}
	l.undo = slices.Insert(l.undo, 0, func() error { return unix.Unmount(l.pins, unix.MNT_DETACH) })
	return errors.Join(l.connect(l.client, clientAddress, "left"), l.connect(l.server, serverAddress, "right"))
}

func (l *lab) connect(host *netns.Namespace, address, port string) error {
	end := netns.End{Namespace: host, Name: "eth0", Addresses: []netip.Prefix{netip.MustParsePrefix(address + "/24")}}
	if err := netns.Veth(end, netns.End{Namespace: l.bump, Name: port}, 0); err != nil {
		return err
	}
	// A veth takes frames that XDP redirects to its peer only with GRO on.
	return host.Run("ethtool", "--offload", end.Name, "gro", "on")
}

func (l *lab) close() (err error) {
	for _, undo := range l.undo {
		err = errors.Join(err, undo())
	}
	return err
}

func (l *lab) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.dir, "LANG=C.UTF-8"}
	return cmd
}

// onDevice is a wiresum command for the bump.
func (l *lab) onDevice(ctx context.Context, args ...string) *exec.Cmd {
	return l.command(ctx, l.wiresum, append(args, "--interface", "left,right", "--pin-dir", l.pins)...)
}

// manage runs one, and shows it.
func (l *lab) manage(ctx context.Context, args ...string) error {
	cmd := l.onDevice(ctx, args...)
	output, err := l.bump.Output(cmd)
	fmt.Fprintf(l.out, "$ wiresum %s\n%s\n", strings.Join(cmd.Args[1:], " "), output)
	return err
}

// await polls until something is ready.
func await(ctx context.Context, what string, ready func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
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
