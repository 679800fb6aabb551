package p4rtserver

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// linkBuffer is the bytes that may wait in the kernel for the pipeline.
	linkBuffer = 4 << 20
	// largestRead is more than any buffer that awaits segmentation.
	largestRead = 1 << 19
)

// A link is a Linux interface that serves as a port.
type link struct {
	file   *os.File
	socket syscall.RawConn
}

func openLink(name string) (*link, error) {
	found, err := net.InterfaceByName(name)
	if err != nil || len(found.HardwareAddr) != 6 {
		return nil, fmt.Errorf("there is no Ethernet interface %q in this network namespace", name)
	}
	// Protocol 0 receives nothing until the socket is bound to its interface.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("opening %s, which needs CAP_NET_RAW: %w", name, err)
	}
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, linkBuffer) != nil {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, linkBuffer) // as much as is allowed
	}
	for _, option := range []int{unix.PACKET_IGNORE_OUTGOING, unix.PACKET_VNET_HDR, unix.PACKET_AUXDATA} {
		err = errors.Join(err, unix.SetsockoptInt(fd, unix.SOL_PACKET, option, 1))
	}
	promiscuous := &unix.PacketMreq{Ifindex: int32(found.Index), Type: unix.PACKET_MR_PROMISC} // ends with the socket
	all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	l := &link{file: os.NewFile(uintptr(fd), name)}
	if err = errors.Join(err, unix.SetsockoptPacketMreq(fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, promiscuous),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: all, Ifindex: found.Index})); err == nil {
		l.socket, err = l.file.SyscallConn()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", name, err), l.file.Close())
	}
	return l, nil
}

// listen passes on frames, as a wire would carry them, until the link is closed.
func (l *link) listen(receive func(frame []byte)) {
	buffer, control := make([]byte, largestRead), make([]byte, 64)
	for {
		var n, controlSize int
		var failure error
		if l.socket.Read(func(fd uintptr) bool {
			n, controlSize, _, _, failure = unix.Recvmsg(int(fd), buffer, control, 0)
			return !errors.Is(failure, unix.EAGAIN)
		}) != nil {
			return
		}
		if failure != nil { // an interface that is down may come up again
			continue
		}
		tag := strippedTag(control[:controlSize])
		for _, frame := range finish(buffer[:n]) {
			receive(slices.Insert(frame, macsSize, tag...))
		}
	}
}

// strippedTag returns the VLAN tag that Linux took off a frame, from a struct tpacket_auxdata.
func strippedTag(control []byte) []byte {
	messages, _ := unix.ParseSocketControlMessage(control) // without any, there is no tag
	for _, m := range messages {
		host, wire := binary.NativeEndian, binary.BigEndian
		if m.Header.Type == unix.PACKET_AUXDATA && len(m.Data) >= 20 &&
			host.Uint32(m.Data)&unix.TP_STATUS_VLAN_VALID != 0 {
			return wire.AppendUint16(wire.AppendUint16(nil, host.Uint16(m.Data[18:])), host.Uint16(m.Data[16:]))
		}
	}
	return nil
}

// send drops a frame that the interface does not take at once, as a port does.
func (l *link) send(frame []byte) {
	_ = l.socket.Write(func(fd uintptr) bool {
		_, _ = unix.Writev(int(fd), [][]byte{make([]byte, offloadSize), frame})
		return true
	})
}

func (l *link) close() { l.file.Close() }
