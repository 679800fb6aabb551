package rwndxdp

import (
	"encoding/binary"
	"syscall"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/model/rwnd"
)

func attach(program *ebpf.Program, index int) (detach func() error, err error) {
	l, err := link.AttachXDP(link.XDPOptions{Program: program, Interface: index})
	if err != nil {
		return nil, err
	}
	return l.Close, nil
}

// linkCounters reads interfaces and their queues over netlink.
type linkCounters struct {
	socket int
	buffer []byte
}

func openLinkCounters() (*linkCounters, error) {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	return &linkCounters{socket, make([]byte, 64<<10)}, err
}

func (l *linkCounters) close() error { return unix.Close(l.socket) }

// From linux/rtnetlink.h and linux/pkt_sched.h.
const (
	sizeofTcmsg = 20
	tcaStats    = 3
	rootQdisc   = 0xffffffff
)

var host = binary.NativeEndian

func (l *linkCounters) read(wanted map[uint32]bool) (map[uint32]rwnd.PortCounters, error) {
	ports := map[uint32]rwnd.PortCounters{}
	err := l.dump(unix.RTM_GETLINK, unix.SizeofIfInfomsg, unix.IFLA_STATS64, func(header, stats []byte) {
		if index := host.Uint32(header[4:]); wanted[index] {
			at := func(i int) uint64 { return host.Uint64(stats[8*i:]) }
			ports[index] = rwnd.PortCounters{
				RxPackets: at(0), TxPackets: at(1), RxBytes: at(2), TxBytes: at(3),
				RxErrors: at(4), TxErrors: at(5), RxDropped: at(6), TxDropped: at(7), Collisions: at(9),
			}
		}
	})
	if err != nil {
		return nil, err
	}
	// An interface's own counters leave out what its queue drops.
	return ports, l.dump(unix.RTM_GETQDISC, sizeofTcmsg, tcaStats, func(header, stats []byte) {
		index := host.Uint32(header[4:])
		if port, ok := ports[index]; ok && host.Uint32(header[12:]) == rootQdisc {
			port.TxDropped += uint64(host.Uint32(stats[12:]))
			ports[index] = port
		}
	})
}

// dump passes visit the header and one attribute of every object of a kind.
func (l *linkCounters) dump(request uint16, headerSize int, attribute uint16, visit func(header, value []byte)) error {
	message := make([]byte, unix.SizeofNlMsghdr+headerSize)
	host.PutUint32(message, uint32(len(message)))
	host.PutUint16(message[4:], request)
	host.PutUint16(message[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	if _, err := unix.Write(l.socket, message); err != nil {
		return err
	}
	for {
		size, err := unix.Read(l.socket, l.buffer)
		if err != nil {
			return err
		}
		answers, err := syscall.ParseNetlinkMessage(l.buffer[:size])
		if err != nil {
			return err
		}
		for _, answer := range answers {
			switch answer.Header.Type {
			case unix.NLMSG_DONE:
				return nil
			case unix.NLMSG_ERROR:
				return unix.Errno(-int32(host.Uint32(answer.Data)))
			}
			for rest := answer.Data[headerSize:]; len(rest) >= unix.SizeofRtAttr; {
				length := int(host.Uint16(rest))
				if host.Uint16(rest[2:]) == attribute {
					visit(answer.Data[:headerSize], rest[unix.SizeofRtAttr:length])
				}
				rest = rest[min(len(rest), (length+3)&^3):]
			}
		}
	}
}
