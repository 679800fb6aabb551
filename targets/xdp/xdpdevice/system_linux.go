package xdpdevice

import (
	"errors"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/model/rwnd"
)

// linkCounters reads interfaces and their queues over netlink.
type linkCounters struct{ handle *netlink.Handle }

// openLinkCounters keeps a socket, which stays in the caller's network namespace.
func openLinkCounters() (*linkCounters, error) {
	handle, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	return &linkCounters{handle}, err
}

func (l *linkCounters) close() { l.handle.Close() }

func (l *linkCounters) read(wanted map[uint32]bool) (map[uint32]rwnd.PortCounters, error) {
	links, linksErr := l.handle.LinkList()
	queues, queuesErr := l.handle.QdiscList(nil)
	for _, err := range []error{linksErr, queuesErr} {
		// Another interface that comes or goes meanwhile must not stop a controller.
		if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
			return nil, err
		}
	}
	ports := map[uint32]rwnd.PortCounters{}
	for _, each := range links {
		if index, s := uint32(each.Attrs().Index), each.Attrs().Statistics; wanted[index] && s != nil {
			ports[index] = rwnd.PortCounters{
				RxPackets: s.RxPackets, RxBytes: s.RxBytes, RxErrors: s.RxErrors, RxDropped: s.RxDropped,
				TxPackets: s.TxPackets, TxBytes: s.TxBytes, TxErrors: s.TxErrors, TxDropped: s.TxDropped,
				Collisions: s.Collisions,
			}
		}
	}
	// An interface's own counters leave out what its queue drops.
	for _, queue := range queues {
		q := queue.Attrs()
		if port, ok := ports[uint32(q.LinkIndex)]; ok && q.Parent == netlink.HANDLE_ROOT && q.Statistics != nil {
			port.TxDropped += uint64(q.Statistics.Queue.Drops)
			ports[uint32(q.LinkIndex)] = port
		}
	}
	return ports, nil
}

// sinceBoot reads the clock by which programs stamp their flows.
func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // which every Linux has
	return time.Duration(now.Nano())
}

// awaitPrograms returns once every program that is running has ended, since
// MEMBARRIER_CMD_GLOBAL waits for an RCU grace period.
func awaitPrograms() {
	const global = 1
	if _, _, errno := unix.Syscall(unix.SYS_MEMBARRIER, global, 0, 0); errno != 0 {
		time.Sleep(10 * time.Millisecond) // a kernel with nohz_full refuses, and a program takes microseconds
	}
}
