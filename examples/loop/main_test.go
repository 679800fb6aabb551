//go:build linux

package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

func TestANewProtocolIsNoticedSampledAndLearnt(t *testing.T) {
	xdptest.Require(t, "go")
	xdptest.NewIsland(t) // skips where namespaces and mounts are forbidden
	wiresum := filepath.Join(t.TempDir(), "wiresum")
	if output, err := exec.Command("go", "build", "-o", wiresum, "../../cmd/wiresum").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var output strings.Builder
	if err := run(t.Context(), &output, wiresum); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	// A class that was never named could lose nothing.
	for _, p := range known {
		if !regexp.MustCompile(`(?m)^` + p.class + ` +\d+ +(100|9\d)\.\d%`).MatchString(output.String()) {
			t.Errorf("the built-in model named too little %s:\n%s", p.class, &output)
		}
	}
}
