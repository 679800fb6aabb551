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

func TestRealSessionsCrossAnUpdate(t *testing.T) {
	xdptest.Require(t, "go", "ss", "mosquitto", "mosquitto_pub", rabbitMQ, "amqp-publish", "coap-server-notls", "coap-client-notls")
	xdptest.NewIsland(t) // skips where namespaces and mounts are forbidden
	wiresum := filepath.Join(t.TempDir(), "wiresum")
	if output, err := exec.Command("go", "build", "-o", wiresum, "../../cmd/wiresum").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var output strings.Builder
	if err := run(t.Context(), &output, wiresum, "../iot/captures"); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	for _, s := range services {
		for _, version := range []string{"1", "2"} {
			if !regexp.MustCompile(`(?m)^` + s.class + ` .* ` + version + ` +` + s.class + `$`).MatchString(output.String()) {
				t.Errorf("model %s named no %s session:\n%s", version, s.class, &output)
			}
		}
	}
}
