//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

// onIsland runs the test again in a process inside a namespace, since commands
// use many threads. It returns the directory for pins there, and "" here.
func onIsland(t *testing.T) (pins string) {
	const variable = "WIRESUM_TEST_PINS"
	if pins = os.Getenv(variable); pins == "" {
		arguments := []string{"-test.run=^" + t.Name() + "$", "-test.v", fmt.Sprint("-kills=", *kills),
			fmt.Sprint("-kill-seed=", *killSeed)}
		island, again := xdptest.NewIsland(t), exec.Command(os.Args[0], arguments...)
		again.Env = append(os.Environ(), variable+"="+island.Pins)
		output, err := island.Output(again)
		if t.Logf("%s", output); err != nil {
			t.Fatal(err)
		}
	}
	return pins
}

func TestPolicyOnAnInterface(t *testing.T) {
	pins := onIsland(t)
	if pins == "" {
		return
	}
	enterPolicies(t, "xdp")
	device := " --interface " + xdptest.Interface + " --pin-dir " + pins
	rollOutPolicies(t, device, " --port "+xdptest.Interface+"=50")
	wantOutput(t, 0, "undeploy"+device, "removed")
	wantOutput(t, 0, "undeploy"+device, "nothing is deployed")
}

func TestTheLifeOfAnInterface(t *testing.T) {
	pins := onIsland(t)
	if pins == "" {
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
