// Package simpleswitch runs BMv2's simple_switch_grpc as a child process, on
// loopback and without root.
package simpleswitch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/wiresum/wiresum/runtime/device"
)

// Program is the executable that Start looks for on PATH.
const Program = "simple_switch_grpc"

// DefaultCPUPort is the CPU port if the options name none.
const DefaultCPUPort = 255

// A Switch is a running simple_switch_grpc.
type Switch struct {
	addr, dataplaneAddr string
	cmd                 *exec.Cmd
	log                 tail // read only once it has exited
	exited              chan struct{}
	killed              atomic.Bool
}

// Start runs a switch without a pipeline and waits until it listens. ctx bounds
// that wait only: the switch runs until Close.
func Start(ctx context.Context, opts device.ServerOptions) (*Switch, error) {
	path, err := exec.LookPath(Program)
	if err != nil {
		return nil, fmt.Errorf("%s is not on PATH: %w", Program, exec.ErrNotFound)
	}
	free, err := freeAddrs()
	if err != nil {
		return nil, err
	}
	s := &Switch{
		addr: cmp.Or(opts.Listen, free[0]), dataplaneAddr: cmp.Or(opts.DataplaneListen, free[1]),
		exited: make(chan struct{}),
	}
	s.cmd = exec.Command(path, s.arguments(opts)...)
	s.cmd.Stdout, s.cmd.Stderr = &s.log, &s.log
	s.cmd.SysProcAttr = dieWithParent()
	started := make(chan error)
	go func() {
		// The parent that it dies with is this thread, which others must not end.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(s.exited)
		started <- s.cmd.Start()
		_ = s.cmd.Wait() // the outcome is in ProcessState
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	for _, addr := range []string{s.dataplaneAddr, s.addr} {
		if err := s.await(ctx, addr); err != nil {
			s.Close()
			return nil, fmt.Errorf("%s did not start: %w\n%s", Program, err, s.log)
		}
	}
	return s, nil
}

func (s *Switch) arguments(opts device.ServerOptions) []string {
	args := []string{
		"--no-p4", "--device-id", strconv.FormatUint(opts.DeviceID, 10), "--log-console", "--log-level", "warn",
		"--", "--grpc-server-addr", s.addr, "--dp-grpc-server-addr", s.dataplaneAddr,
		"--cpu-port", fmt.Sprint(cmp.Or(opts.CPUPort, DefaultCPUPort)),
	}
	if opts.CertFile != "" {
		args = append(args, "--grpc-server-ssl", "--grpc-server-cert", opts.CertFile, "--grpc-server-key", opts.KeyFile)
	}
	if opts.ClientCAFile != "" {
		args = append(args, "--grpc-server-with-client-auth", "--grpc-server-cacert", opts.ClientCAFile)
	}
	return args
}

// freeAddrs returns two loopback addresses that were free a moment ago: the
// switch cannot report a port that it picked itself.
func freeAddrs() (addrs [2]string, err error) {
	for i := range addrs {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return addrs, err
		}
		defer l.Close()
		addrs[i] = l.Addr().String()
	}
	return addrs, nil
}

// await returns once addr accepts connections.
func (s *Switch) await(ctx context.Context, addr string) error {
	var dialer net.Dialer
	for {
		if conn, err := dialer.DialContext(ctx, "tcp", addr); err == nil {
			return conn.Close()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.exited:
			return errors.New(s.cmd.ProcessState.String())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Addr returns the address of the P4Runtime server.
func (s *Switch) Addr() string { return s.addr }

// DataplaneAddr returns the address of the gRPC data plane.
func (s *Switch) DataplaneAddr() string { return s.dataplaneAddr }

// PID returns the id of the process.
func (s *Switch) PID() int { return s.cmd.Process.Pid }

// Close ends the process. If it had crashed, the error has its log.
func (s *Switch) Close() error {
	if s.cmd.Process.Kill() == nil {
		s.killed.Store(true)
	}
	<-s.exited
	// A process that is already on its way out accepts the signal, but keeps its own status.
	wait, _ := s.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if s.killed.Load() && wait.Signal() == syscall.SIGKILL {
		return nil
	}
	return fmt.Errorf("%s ended by itself: %s\n%s", Program, s.cmd.ProcessState, s.log)
}

// A tail keeps the last bytes written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const keep = 8 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-keep):]
	return len(p), nil
}

func (t tail) String() string { return strings.TrimSpace(string(t)) }
