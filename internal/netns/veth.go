//go:build linux

package netns

import (
	"cmp"
	"net/netip"
	"path/filepath"
	"strconv"
)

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
