//go:build linux

package targets_test

import (
	"cmp"
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
	"github.com/wiresum/wiresum/traffic"
)

// A lab is client - bump - server. Only a device joins the bump's ports. Each host has
// a plain address, and one inside VXLAN.
type lab struct {
	client, bump, server *netns.Namespace

	mu             sync.Mutex
	sent, received []traffic.Record // by either host
}

var bumpPorts = []string{"left", "right"}

const (
	plainServer    = "192.0.2.2"
	tunneledServer = "198.51.100.2"
	labMTU         = 3000 // holds any message whole, so that no receiver merges segments
)

func newLab(t *testing.T) *lab {
	l := &lab{client: xdptest.Namespace(t), bump: xdptest.Namespace(t), server: xdptest.Namespace(t)}
	for i, host := range []*netns.Namespace{l.client, l.server} {
		address := netip.PrefixFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(1 + i)}), 24)
		end := netns.End{Namespace: host, Name: "eth0", Addresses: []netip.Prefix{address}}
		must.Do(t, netns.Veth(end, netns.End{Namespace: l.bump, Name: bumpPorts[i]}, labMTU))
		tap(t, host, end.Name, func(r traffic.Record, outgoing bool) {
			l.mu.Lock()
			defer l.mu.Unlock()
			if outgoing {
				l.sent = append(l.sent, r)
			} else {
				l.received = append(l.received, r)
			}
		})
	}
	return l
}

func (l *lab) addVXLAN(t *testing.T) {
	for host, ends := range map[*netns.Namespace][2]string{
		l.client: {"198.51.100.1", plainServer}, l.server: {tunneledServer, "192.0.2.1"},
	} {
		add := "link add vx0 up type vxlan id 7 dev eth0 dstport 4789 remote " + ends[1]
		if err := host.Run("ip", strings.Fields(add)...); err != nil {
			t.Skipf("this kernel has no VXLAN: %v", err)
		}
		must.Do(t, host.Run("ip", "address", "add", ends[0]+"/24", "dev", "vx0"))
	}
}

// labDevices put a model between the bump's ports.
var labDevices = map[string]func(*testing.T, *lab, *model.Model, device.Config) *bundle.Bundle{
	"xdp": func(t *testing.T, l *lab, m *model.Model, config device.Config) *bundle.Bundle {
		for _, host := range []*netns.Namespace{l.client, l.server} {
			must.Do(t, host.Run("ethtool", "--offload", "eth0", "gro", "on")) // or a veth takes nothing from XDP
		}
		options := xdpdevice.Options{Interfaces: bumpPorts, PinDirectory: xdptest.PinDirectory(t)}
		d := must.Get(xdpdevice.Open(options))(t)
		r := rig{T: t, Device: watchable{d, l.bump}, target: bundle.XDP}.within(t)
		b := r.build(m, 1<<14)
		r.deploy(b, config)
		return b
	},
	"bmv2": func(t *testing.T, l *lab, m *model.Model, config device.Config) *bundle.Bundle {
		sw := switchtest.Start(t, bmv2.Real, switchtest.Options{})
		r := onServer(t, sw, bundle.BMv2)
		b := r.build(m, 1<<14)
		r.deploy(b, config)
		l.plug(t, must.Get(dataplane.Dial(t.Context(), sw.DataplaneAddr(), 0))(t))
		return b
	},
}

// plug carries frames between the bump's ports and a switch's, until the test ends.
func (l *lab) plug(t *testing.T, ports *dataplane.Client) {
	var sending sync.Mutex
	var sockets []*os.File
	for port, name := range bumpPorts {
		sockets = append(sockets, tap(t, l.bump, name, func(r traffic.Record, outgoing bool) {
			sending.Lock()
			defer sending.Unlock()
			if !outgoing {
				_ = ports.Send(dataplane.Packet{Port: uint32(port), Data: r.Data}) // the hosts notice a loss
			}
		}))
	}
	var receiver sync.WaitGroup
	receiver.Go(func() {
		for p, err := ports.Recv(); err == nil; p, err = ports.Recv() {
			_, _ = sockets[p.Port].Write(p.Data)
		}
	})
	t.Cleanup(func() {
		ports.Close()
		receiver.Wait()
	})
}

// tap passes on each frame of an interface, with the kernel's time. What is written to the result is sent there.
func tap(t *testing.T, n *netns.Namespace, name string, see func(r traffic.Record, outgoing bool)) (socket *os.File) {
	const everything = unix.ETH_P_ALL << 8 // in network order
	must.Do(t, n.Do(func() error {
		link, errLink := net.InterfaceByName(name)
		fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		if err := cmp.Or(errLink, err); err != nil {
			return err
		}
		socket = os.NewFile(uintptr(fd), name)
		return cmp.Or(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS_NEW, 1),
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 16<<20),
			unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: everything, Ifindex: link.Index}))
	}))
	order := binary.NativeEndian
	raw := must.Get(socket.SyscallConn())(t)
	var reader sync.WaitGroup
	reader.Go(func() {
		data, control := make([]byte, 1<<16), make([]byte, unix.CmsgSpace(16))
		_ = raw.Read(func(fd uintptr) bool { // until the socket is closed
			for {
				size, _, _, source, err := unix.Recvmsg(int(fd), data, control, 0)
				if err != nil {
					return false
				}
				stamp := control[unix.CmsgLen(0):]
				record := traffic.Record{Link: traffic.Ethernet, Data: slices.Clone(data[:size]), WireLength: size}
				record.Time = time.Duration(1e9*order.Uint64(stamp) + order.Uint64(stamp[8:]))
				see(record, source.(*unix.SockaddrLinklayer).Pkttype == unix.PACKET_OUTGOING)
			}
		})
	})
	t.Cleanup(func() {
		socket.Close()
		reader.Wait()
	})
	return socket
}

// A fate is what the device did to each packet of a flow, in the letters of rig.want.
type fate struct {
	letters      string
	port         uint16 // the server's
	firstPayload int
}

// fates compares what the hosts sent between two times with what they received, and returns the former too.
func (l *lab) fates(from, to time.Time) (map[traffic.Key]*fate, []traffic.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	arrived := map[string]bool{}
	for _, r := range l.received {
		arrived[string(r.Data)] = true
	}
	sent := slices.DeleteFunc(slices.Clone(l.sent), func(r traffic.Record) bool {
		return int64(r.Time) < from.UnixNano() || int64(r.Time) > to.UnixNano()
	})
	slices.SortStableFunc(sent, func(a, b traffic.Record) int { return cmp.Compare(a.Time, b.Time) })
	fates := map[traffic.Key]*fate{}
	for _, r := range sent {
		var p traffic.Packet
		if p.Decode(r.Link, r.Data, r.WireLength); p.Skip != traffic.NotSkipped {
			continue
		}
		f := cmp.Or(fates[p.Key], &fate{port: p.Key.HighPort, firstPayload: -1})
		if fates[p.Key] = f; p.Payload > 0 && f.firstPayload < 0 {
			f.firstPayload = len(f.letters)
		}
		switch {
		case arrived[string(r.Data)]:
			f.letters += "."
		case arrived[string(marked(r.Data))]:
			f.letters += "m"
		default:
			f.letters += "x"
		}
	}
	return fates, sent
}
