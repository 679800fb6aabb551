package bpfpin

import (
	"fmt"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/safchain/ethtool"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// From linux/netdev.h.
const (
	netdevGet, netdevIndex, netdevXDPFeatures = 1, 1, 3
	canRedirect, takesRedirects               = 1 << 1, 1 << 2
)

// driverMode reports whether the interface's driver runs its program, and if
// so, whether it both redirects frames and sends those of other ports. Many
// drivers say that only once they have a program.
func driverMode(name string) (native, forwards bool, err error) {
	l, err := netlink.LinkByName(name)
	if err != nil || l.Attrs().Xdp == nil || l.Attrs().Xdp.AttachMode != nl.XDP_ATTACHED_DRV {
		return false, false, err
	}
	family, err := netlink.GenlFamilyGet("netdev")
	if err != nil {
		return true, false, err
	}
	request := nl.NewNetlinkRequest(int(family.ID), 0)
	// The header is written out, since nl.Genlmsg leaves its reserved bytes to chance.
	request.AddRawData([]byte{netdevGet, 1, 0, 0})
	request.AddRawData(nl.NewRtAttr(netdevIndex, nl.Uint32Attr(uint32(l.Attrs().Index))).Serialize())
	replies, err := request.Execute(unix.NETLINK_GENERIC, 0)
	if err != nil || len(replies) == 0 {
		return true, false, err
	}
	attributes, err := nl.ParseRouteAttrAsMap(replies[0][nl.SizeofGenlmsg:])
	features := attributes[netdevXDPFeatures].Value
	const both = canRedirect | takesRedirects
	return true, len(features) == 8 && nl.NativeEndian().Uint64(features)&both == both, err
}

// checkPeer refuses a veth whose peer leaves checksums and segmentation to a
// NIC. XDP forwards such frames unfinished or not at all, in either mode. A
// peer that this process cannot look at passes.
func checkPeer(name string) error {
	l, err := netlink.LinkByName(name)
	if err != nil || l.Type() != "veth" {
		return nil //nolint:nilerr // attaching names a missing interface
	}
	peer, mend := "", "ethtool"
	if id := l.Attrs().NetNsID; id < 0 {
		peer = offloading(l.Attrs().ParentIndex)
	} else if path := findNamespace(id); path != "" {
		within(path, func() { peer = offloading(l.Attrs().ParentIndex) })
		mend = fmt.Sprintf("nsenter --net=%s ethtool", path)
	}
	if peer != "" {
		return fmt.Errorf("the peer of the veth %s sends frames without checksums, which XDP cannot forward; "+
			"run `%s -K %s tx off txvlan off`", name, mend, peer)
	}
	return nil
}

// keepTags stops a NIC from taking VLAN tags off, which XDP would then forward without.
// It stays so after undeploying: the kernel then does the same in software.
func keepTags(name string) {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return
	}
	defer tool.Close()
	for _, feature := range []string{"rx-vlan-hw-parse", "rx-vlan-stag-hw-parse"} {
		_ = tool.Change(name, map[string]bool{feature: false}) // not every driver has it, or can do without
	}
}

// findNamespace returns a file of the network namespace that the caller's knows by an id.
func findNamespace(id int) string {
	named, _ := filepath.Glob("/run/netns/*") // the patterns are well formed
	running, _ := filepath.Glob("/proc/[0-9]*/ns/net")
	for _, path := range append(named, running...) {
		if handle, err := netns.GetFromPath(path); err == nil {
			found, err := netlink.GetNetNsIdByFd(int(handle))
			if handle.Close(); err == nil && found == id {
				return path
			}
		}
	}
	return ""
}

// within runs work in a network namespace, if this process may enter it.
func within(path string, work func()) {
	var thread sync.WaitGroup
	thread.Go(func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		if handle, err := netns.GetFromPath(path); err == nil {
			defer handle.Close()
			if netns.Set(handle) == nil {
				work()
			}
		}
	})
	thread.Wait()
}

// offloading returns the name of an interface if it has checksum offload on.
func offloading(index int) string {
	l, err := netlink.LinkByIndex(index)
	if err != nil {
		return ""
	}
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return ""
	}
	defer tool.Close()
	if features, _ := tool.Features(l.Attrs().Name); features["tx-checksum-ip-generic"] { // unread, it passes
		return l.Attrs().Name
	}
	return ""
}
