package livetest

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// Wire sends TCP flows into port 0 of a switch that runs First's firmware, and
// keeps the answer on each packet that leaves port 1. A lost packet fails the test.
type Wire struct {
	t        testing.TB
	client   *dataplane.Client
	inFlight chan *Packet // fewer than BMv2's egress queue holds

	mu     sync.Mutex
	random *rand.Rand
	flows  []*Flow
}

// Flow is the packets of one connection, from its SYN.
type Flow struct {
	port    uint16
	Packets []*Packet
}

// Packet is a frame and, once it is back, what the switch made of it.
type Packet struct {
	frame []byte
	back  chan struct{}
	device.Answer
}

// NewWire connects to the switch's data plane for as long as the test lasts.
func NewWire(t testing.TB, sw switchtest.Switch) *Wire {
	client, err := dataplane.Dial(context.WithoutCancel(t.Context()), sw.DataplaneAddr(), 0)
	must.Do(t, err)
	w := &Wire{t: t, client: client, inFlight: make(chan *Packet, 32), random: rand.New(rand.NewPCG(1, 1))}
	lanes := First(t).Program.StateLanes()
	var receiver sync.WaitGroup
	receiver.Go(func() { w.receive(lanes) })
	t.Cleanup(func() {
		close(w.inFlight)
		receiver.Wait()
		client.Close()
	})
	return w
}

func (w *Wire) receive(lanes int) {
	for p := range w.inFlight {
		giveUp := time.AfterFunc(30*time.Second, func() { w.client.Close() })
		out, err := w.client.Recv()
		giveUp.Stop()
		if err == nil && out.Port == 1 && len(out.Data) == frame.Probe.Bits()/8+4*lanes+len(p.frame) && bytes.HasSuffix(out.Data, p.frame) {
			_, p.Answer, _ = device.ProbeRun{Accumulators: lanes}.Decode(out.Data)
		} else if !w.t.Failed() {
			w.t.Errorf("a packet was lost or changed: sent %x, and got %x on port %d (%v)", p.frame, out.Data, out.Port, err)
		}
		close(p.back)
	}
}

// Begin starts a flow, which takes the slot of any earlier one from that port.
func (w *Wire) Begin(port uint16, packets int) *Flow {
	f := &Flow{port: port}
	w.mu.Lock()
	w.flows = append(w.flows, f)
	w.mu.Unlock()
	w.Continue(f, packets)
	return f
}

// Continue sends more of a flow, and returns the last packet once it is back.
func (w *Wire) Continue(f *Flow, packets int) *Packet {
	w.mu.Lock()
	for range packets {
		frame := synth.Frame{
			Source: netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), f.port), Destination: netip.MustParseAddrPort("192.0.2.2:1883"),
			Protocol: traffic.TCP, Flags: traffic.SYN,
		}
		if len(f.Packets) > 0 {
			if frame.Flags, frame.Payload = traffic.ACK, w.random.IntN(400); w.random.IntN(2) == 0 {
				frame.Source, frame.Destination = frame.Destination, frame.Source
			}
		}
		p := &Packet{frame: frame.Bytes(), back: make(chan struct{})}
		f.Packets = append(f.Packets, p)
		w.inFlight <- p
		_ = w.client.Send(dataplane.Packet{Data: p.frame}) // the receiver reports the loss
	}
	w.mu.Unlock()
	last := f.Packets[len(f.Packets)-1]
	<-last.back
	return last
}

// Background keeps flows of every length going, on ports 1 to 3, until stop.
func (w *Wire) Background() (stop func()) {
	done := make(chan struct{})
	var sender sync.WaitGroup
	sender.Go(func() {
		random := rand.New(rand.NewPCG(2, 2))
		var flows [3]*Flow
		for !w.t.Failed() {
			i := random.IntN(1 + random.IntN(len(flows))) // the last is slow, and outlives its bank
			if flows[i] == nil || len(flows[i].Packets) > random.IntN(8*Window) {
				flows[i] = w.Begin(uint16(1+i), 1)
			} else {
				w.Continue(flows[i], 1)
			}
			select {
			case <-done:
				return
			case <-time.After(200 * time.Microsecond): // leaves the controller some of the CPU
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		sender.Wait()
	})
	w.t.Cleanup(stop)
	return stop
}

// Check holds every packet since the last Check to the reference of the version
// that its flow names, accumulators included. A flow that was cut off must keep
// what it had. It returns the number of packets, and of those cut off.
func (w *Wire) Check(state *device.State, versions map[uint32]*bundle.Bundle) (packets, cutOff int) {
	w.t.Helper()
	for _, f := range w.flows {
		version := f.Packets[0].Version
		b, known := versions[version]
		if !known {
			w.t.Fatalf("a flow names version %d, which was never live: %+v", version, f.Packets[0].Answer)
		}
		table := ref.NewTable(ref.NewMachine(b.Program, b.Contents), func(traffic.Key) uint32 { return 0 }, time.Hour)
		want := ref.Result{Verdict: model.Unknown}
		for i, p := range f.Packets {
			if packets++; p.CutOff {
				cutOff++
			} else {
				var decoded traffic.Packet
				decoded.Decode(traffic.Ethernet, p.frame, 2000)
				want = table.Process(0, &decoded)
			}
			class, wantClass := state.ClassName(p.Class), want.Verdict.Name(b.Model.Classes)
			if p.Version != version || int(p.Packets) != i+1 || class != wantClass || want.Packets > 0 && !slices.Equal(p.Accumulators, want.Accumulators) {
				w.t.Fatalf("packet %d of a flow on version %d is %s %+v, and the reference has %s %v", i+1, version, class, p.Answer, wantClass, want.Accumulators)
			}
		}
	}
	w.flows = nil
	return packets, cutOff
}
