//go:build linux

package xdpdevice_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

// wired returns two hosts, and the empty device on the ports m0 and m1 between them.
func wired(t *testing.T) (left, right netns.End, r rig, pins string) {
	left, right, pins = host(t, "192.0.2.1"), host(t, "192.0.2.2"), xdptest.PinDirectory(t)
	bump := xdptest.Namespace(t)
	must.Do(t, netns.Veth(left, netns.End{Namespace: bump, Name: "m0"}, 0))
	must.Do(t, netns.Veth(right, netns.End{Namespace: bump, Name: "m1"}, 0))
	return left, right, newRig(t, bump, pins, "m0", "m1"), pins
}

func TestABumpForwardsWhateverItsDriversCanDo(t *testing.T) {
	for name, c := range map[string]struct {
		gro     [2]string
		bridge  bool // has no XDP of its own
		generic int
	}{
		"both take redirects": {gro: [2]string{"on", "on"}},
		"one does not":        {gro: [2]string{"on", "off"}, generic: 2},
		"one has no XDP":      {gro: [2]string{"on", "on"}, bridge: true, generic: 2},
	} {
		t.Run(name, func(t *testing.T) {
			left, right, r, pins := wired(t)
			must.Do(t, left.Namespace.Run("ethtool", "-K", left.Name, "gro", c.gro[0]))
			must.Do(t, right.Namespace.Run("ethtool", "-K", right.Name, "gro", c.gro[1]))
			if c.bridge {
				must.Do(t, r.namespace.Run("sh", "-ec", "ip link add b0 up type bridge; ip link set m1 master b0"))
				r = newRig(t, r.namespace, pins, "m0", "b0")
			}
			client, server := connect(t, left, right)
			for _, slots := range []int{64, 128} {
				must.Do(t, r.deploy(smallBundle(t, slots), rollout.Options{Replace: true}))
				must.Do(t, exchange(client, server, 10*time.Second))
				if got := links(t, r.namespace); strings.Count(got, "xdpgeneric") != c.generic {
					t.Errorf("want %d generic ports in\n%s", c.generic, got)
				}
			}
		})
	}
}

func TestABumpRefusesUnfinishedFramesWithTheRemedy(t *testing.T) {
	xdptest.Require(t, "nsenter")
	left, _, r, _ := wired(t)
	must.Do(t, left.Namespace.Run("ethtool", "-K", left.Name, "tx", "on"))
	err := r.deploy(smallBundle(t, 64), rollout.Options{})
	wantError(t, err, "m0 sends frames without checksums")
	if t.Failed() || strings.Contains(links(t, r.namespace), "xdp") {
		t.Fatal("something was attached")
	}
	remedy := strings.Fields(regexp.MustCompile("`(.*)`").FindStringSubmatch(err.Error())[1])
	must.Do(t, r.namespace.Run(remedy[0], remedy[1:]...))
	must.Do(t, r.deploy(smallBundle(t, 64), rollout.Options{}))
}

func TestUndeployTakesTheInterfacesInAnyOrder(t *testing.T) {
	_, _, r, pins := wired(t)
	must.Do(t, r.deploy(smallBundle(t, 64), rollout.Options{}))
	must.Do(t, r.namespace.Run("sh", "-c", "ethtool -k m1 | grep -q 'rx-vlan-offload: off'"))
	wantError(t, newRig(t, r.namespace, pins, "m1").undeploy(), "--interface m0,m1")
	must.Do(t, newRig(t, r.namespace, pins, "m1", "m0").undeploy())
	if err := r.undeploy(); !errors.Is(err, device.ErrNoProgram) || strings.Contains(links(t, r.namespace), "xdp") {
		t.Errorf("it is still there: %v", err)
	}
}
