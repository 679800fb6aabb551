//go:build linux

package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/wiresum/wiresum/internal/xdptest"
)

func TestTheLifeOfAnInterface(t *testing.T) {
	// Commands use many threads, so the whole process must be in the namespace.
	const variable = "WIRESUM_TEST_PINS"
	pins := os.Getenv(variable)
	if pins == "" {
		island, again := xdptest.NewIsland(t), exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), variable+"="+island.Pins)
		if output, err := island.Output(again); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	enterWorkspace(t)
	wantOutput(t, 0, "compile large.json --target xdp --slots 64 -o large", "classifier.o")
	wantExit(t, 0, "compile small.json --like large -o small")
	wantExit(t, 0, "compile small.json --target native -o native")
	wantOutput(t, 0, "verify large data", "on the Linux kernel")
	for _, step := range []struct {
		line string
		code int
		want string
	}{
		{"update large", exitBadInput, "runs no program"},
		{"deploy native", exitBadInput, "--target xdp"},
		{"deploy large", 0, "version 1 is live; program loaded"},
		{"update small", 0, "version 2 is live"},
		{"rollback", 0, "version 1 is live in place of 2"},
		{"status --json", 0, `"version": 1`},
		{"undeploy", 0, "removed"},
		{"undeploy", 0, "nothing is deployed"},
	} {
		wantOutput(t, step.code, step.line+" --interface "+xdptest.Interface+" --pin-dir "+pins, step.want)
	}
}
