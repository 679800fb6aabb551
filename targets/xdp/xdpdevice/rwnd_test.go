//go:build linux

package xdpdevice_test

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/xdp"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// limiting returns a device whose clock stands still.
func limiting(t *testing.T, p *rwnd.Policy, port rwnd.Port) (*xdpdevice.Device, rwnd.Limiter) {
	xdptest.Require(t)
	d := must.Get(xdpdevice.Unattached())(t)
	must.Get(rollout.Deploy(t.Context(), d, must.Be(bundle.OfPolicy(t.Context(), xdp.Target{}, p)),
		rollout.Options{}))(t)
	session := must.Get(d.Lock(t.Context()))(t)
	l := must.Get(session.Limiter(t.Context()))(t)
	t.Cleanup(func() { l.Close(); session.Unlock(); d.Close() })
	must.Do(t, l.SetPorts(t.Context(), map[uint32]rwnd.Port{1: port}))
	must.Do(t, l.SetClock(t.Context(), time.Second))
	return d, l
}

func between(sender, receiver string) rwnd.Flow {
	return rwnd.Flow{Sender: netip.MustParseAddrPort(sender), Receiver: netip.MustParseAddrPort(receiver)}
}

func TestOffloadedChecksumsAreLeftAndFinalOnesPatched(t *testing.T) {
	const limit = 4096
	d, _ := limiting(t, must.Be(rwnd.New([]uint32{limit})), rwnd.PortOf(100, 0))
	be := binary.BigEndian
	for _, flow := range []rwnd.Flow{
		between("192.0.2.1:9", "198.51.100.255:80"), between("[2001:db8:ffff::1]:9", "[2001:db8::fffe:2]:80"),
	} {
		for _, size := range []int{0, 1, 44, 45, 1400, 3000} {
			s := rwnd.Segment{Flow: flow, Flags: rwnd.SYN | rwnd.ACK, Payload: bytes.Repeat([]byte{0xa5}, size),
				VLANs: size % 2}
			addresses := slices.Concat(flow.Sender.Addr().AsSlice(), flow.Receiver.Addr().AsSlice())
			partial := ^synth.Checksum(be.AppendUint16(append(addresses, 0, byte(traffic.TCP)), uint16(20+size)))
			field := func(frame []byte) []byte { return frame[len(frame)-size-4:] }
			for _, offloaded := range []bool{true, false} {
				// This sequence number makes the final checksum look like an offloaded one.
				s.Sequence, s.Window = 0, 0xffff
				s.Sequence = uint32(be.Uint16(field(s.Frame()))) + 0xffff - uint32(partial)
				if offloaded {
					s.Sequence++
				}
				in := s.Frame()
				s.Window = limit
				want := s.Frame()
				if be.PutUint16(field(in), partial); offloaded {
					be.PutUint16(field(want), partial)
				}
				if got := must.Get(d.Pass(t.Context(), [][]byte{in}))(t); !bytes.Equal(got[0], want) {
					t.Errorf("%d bytes, offloaded %t:\n got %x\nwant %x", size, offloaded, got[0], want)
				}
			}
		}
	}
}

// The load turns High on the last byte, so a single lost update shows.
func TestTheMeterCountsOnEveryCPU(t *testing.T) {
	const flows, acks = 4, 40_000
	p := must.Be(rwnd.New([]uint32{2000, 3000}))
	p.Weights[rwnd.State{Load: rwnd.High}.Features()[2]][1] = 1
	d, l := limiting(t, p, rwnd.Port{Medium: 1, High: flows * acks})
	syn := rwnd.Segment{Flow: between("192.0.2.1:9", "192.0.2.2:80"), Flags: rwnd.SYN | rwnd.ACK, Window: 0xffff}
	frames := make([][][]byte, flows)
	for i := range frames {
		s := syn
		s.Sender = netip.AddrPortFrom(s.Sender.Addr(), uint16(100+i))
		for ; s.Acknowledged <= acks; s.Acknowledged++ {
			frames[i], s.Flags = append(frames[i], s.Frame()), rwnd.ACK
		}
	}
	var passing sync.WaitGroup
	for _, own := range frames {
		passing.Go(func() { must.Be(d.Pass(t.Context(), own)) })
	}
	passing.Wait()
	must.Do(t, l.SetClock(t.Context(), time.Second+rwnd.Epoch))
	got := must.Get(d.Pass(t.Context(), [][]byte{syn.Frame()}))(t)
	if syn.Window = 3000; !bytes.Equal(got[0], syn.Frame()) {
		t.Error("the port's load is not High, so bytes went uncounted")
	}
}
