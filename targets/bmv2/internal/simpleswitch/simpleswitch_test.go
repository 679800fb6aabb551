package simpleswitch_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/bench"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/bmv2/internal/simpleswitch"
)

func TestNotInstalled(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := simpleswitch.Start(t.Context(), device.ServerOptions{}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestFailureQuotesTheLog(t *testing.T) {
	dir := t.TempDir()
	script := "#!/bin/sh\necho cannot load a library >&2\nexit 3\n"
	if err := os.WriteFile(filepath.Join(dir, simpleswitch.Program), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	_, err := simpleswitch.Start(t.Context(), device.ServerOptions{})
	if err == nil || !strings.Contains(err.Error(), "exit status 3\ncannot load a library") {
		t.Errorf("got %v", err)
	}
}

func TestCloseEndsTheProcess(t *testing.T) {
	sw, err := simpleswitch.Start(t.Context(), device.ServerOptions{})
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	if used, err := bench.CPUTime(sw); used <= 0 && !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("CPU time: %v, %v", used, err)
	}
	if err := errors.Join(sw.Close(), sw.Close()); err != nil {
		t.Error(err)
	}
	listener, err := net.Listen("tcp", sw.Addr())
	if err != nil {
		t.Fatal("the port is still taken: ", err)
	}
	listener.Close()
}
