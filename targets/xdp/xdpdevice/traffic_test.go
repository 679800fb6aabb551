//go:build linux

package xdpdevice_test

import (
	"bytes"
	"net/netip"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

func referenceOf(b *bundle.Bundle) *ref.Table {
	return ref.NewTable(ref.NewMachine(b.Program, b.Contents),
		func(key traffic.Key) uint32 { return xdpabi.Slot(key, b.Frame.Slots) }, b.Frame.Idle())
}

// expectation is the counters and digests that the reference implies.
type expectation struct {
	counters device.Counters
	digests  []device.Digest
	last     map[traffic.Key]device.Digest
	window   uint16
}

func (e *expectation) add(p *traffic.Packet, r ref.Result, size int) {
	if r.Skip != traffic.NotSkipped {
		e.counters.Skipped[r.Skip]++
		return
	}
	id := device.ClassID(r.Verdict)
	class := e.counters.Classes[id]
	class.Packets, class.Bytes = class.Packets+1, class.Bytes+uint64(size)
	last, known := e.last[p.Key]
	if r.Packets == 1 {
		e.counters.FlowsStarted++
		last.BeganHigh = p.FromHigh
	}
	if !known {
		e.counters.SlotsFilled++
	}
	if r.Packets == 1 || r.Packets <= e.window && !last.Settled {
		class.Verdicts++
		now := device.Digest{Sequence: uint32(len(e.digests)), Key: p.Key}
		now.Verdict = device.Verdict{
			BeganHigh: last.BeganHigh, Class: id, Version: 1, Packets: r.Packets,
			Midstream: r.Midstream, Settled: r.Settled,
			Outcome: new(device.Config).Outcome(p.Key, "", r.Settled, r.Midstream),
		}
		if e.last[p.Key] = now; r.Packets == 1 || now.Class != last.Class || now.Settled != last.Settled {
			e.digests = append(e.digests, now)
			e.counters.Digests++
		}
	}
	e.counters.Classes[id] = class
}

// overfill returns one connection more than a bucket holds. They are established, so no clock takes their slots.
func overfill(slots int) (records []traffic.Record) {
	for port := uint16(1); len(records) < 2*(traffic.Ways+1); port++ {
		f := datagram(port)
		f.Protocol, f.Flags = traffic.TCP, traffic.ACK
		if xdpabi.Slot(decode(f.Bytes()).Key, slots) < traffic.Ways {
			records = append(records, slices.Repeat([]traffic.Record{{Link: traffic.Ethernet, Data: f.Bytes()}}, 2)...)
		}
	}
	return records
}

func TestTrafficInBothProgramsEqualsTheReference(t *testing.T) {
	b := build(t, modeltest.Bytes(1, 16, 3), bundle.Frame{Slots: 4096, IdleMicroseconds: time.Hour.Microseconds()})
	r, island := deployed(t, b)
	heard, _ := r.watch(island)
	programs := []*ebpf.Program{island.Program(t, trafficPrograms[0]), island.Program(t, trafficPrograms[1])}
	reference := referenceOf(b)
	want := expectation{last: map[traffic.Key]device.Digest{}, window: uint16(b.Model.Window)}
	want.counters.Classes, want.counters.Skipped = map[device.ClassID]device.ClassCounters{}, map[traffic.Skip]uint64{}
	arp := append(make([]byte, 12), 0x08, 0x06, 0, 0, 0, 0)
	records := append(overfill(b.Frame.Slots), traffic.Record{Link: traffic.Ethernet, Data: arp})
	for i, record := range append(records, synth.Mixed(1, 100, 1500)...) {
		p := decode(record.Data)
		frame.Ethernet(&record, p)
		want.add(p, reference.Process(0, p), len(record.Data))
		if action, out := send(t, programs[i%2], record.Data); action != []int32{bpfcode.XDPPass,
			bpfcode.TCNext}[i%2] || !bytes.Equal(out, record.Data) {
			t.Fatalf("packet %d: action %d, and % x", i, action, out)
		}
	}
	if diff := cmp.Diff(&want.counters, r.counters()); diff != "" || want.counters.Skipped[traffic.Collision] == 0 {
		t.Fatalf("counters (-want +got):\n%s", diff)
	}
	for _, want := range want.digests {
		if got := <-heard; got != want {
			t.Fatalf("heard %+v, want %+v", got, want)
		}
	}
}

// Without the slot's lock, CPUs lose each other's packets and sums.
func TestOneFlowOnSeveralCPUs(t *testing.T) {
	const cpus, packetsEach = 2, 30000
	var allowed unix.CPUSet
	if must.Do(t, unix.SchedGetaffinity(0, &allowed)); allowed.Count() < cpus {
		t.Skip("there is one CPU")
	}
	m := modeltest.Rich(1, 64, 3)
	m.Window = model.MaxWindow
	b := build(t, m, bundle.Frame{Slots: 1})
	r, island := deployed(t, b)
	frame := datagram(1).Bytes() // equal packets, so that their order cannot matter

	var group errgroup.Group
	for cpu, started := 0, 0; started < cpus; cpu++ {
		if !allowed.IsSet(cpu) {
			continue
		}
		program := island.Program(t, trafficPrograms[started])
		started++
		group.Go(func() error {
			runtime.LockOSThread() // for good, so that the thread ends with its affinity
			var only unix.CPUSet
			only.Set(cpu)
			err := unix.SchedSetaffinity(0, &only)
			for i := 0; i < packetsEach && err == nil; i++ {
				_, err = program.Run(&ebpf.RunOptions{Data: frame})
			}
			return err
		})
	}
	must.Do(t, group.Wait())

	var want ref.Result
	for reference := referenceOf(b); want.Packets < model.MaxWindow; {
		want = reference.Process(0, decode(frame))
	}
	slot := xdpabi.SlotIn(must.Get(island.Map(t, xdpabi.FlowsMap).LookupBytes(uint32(0)))(t), 0)
	text, err := island.Map(t, ".data.about").LookupBytes(uint32(0))
	must.Do(t, err)
	about, err := xdpabi.DecodeAbout(text)
	must.Do(t, err)
	for i, lane := range about.Accumulators {
		if got := lane.Of(slot); got != want.Accumulators[i] {
			t.Errorf("accumulator %d is %d, want %d", i, got, want.Accumulators[i])
		}
	}
	counters := r.counters()
	if sum, packets := total(counters), xdpabi.InFlow("packets").Get(slot); packets != cpus*packetsEach ||
		sum.Packets != packets || sum.Verdicts != model.MaxWindow || counters.FlowsStarted != 1 {
		t.Errorf("the slot counts %d packets, and the CPUs %+v", packets, counters)
	}
}

func TestFlowsKeepTheirModelUntilItsBankIsRewritten(t *testing.T) {
	version := func(seed uint64) *bundle.Bundle {
		return build(t, modeltest.Rich(seed, 8, 3), bundle.Frame{Slots: 256})
	}
	r, island := deployed(t, version(1))
	heard, _ := r.watch(island)
	ingress := island.Program(t, xdpabi.IngressProgram)
	// last sends a flow's next packets, and returns the last digest of them.
	last := func(port uint16, packets int) (a device.Digest) {
		for range packets {
			send(t, ingress, datagram(port).Bytes())
		}
		for count := r.counters().Digests; uint64(a.Sequence)+1 < count || a.Version == 0; {
			a = <-heard
		}
		return a
	}
	last(1, 1)
	slow := last(4, 1)
	must.Do(t, r.deploy(version(2), rollout.Options{}))
	if a := last(1, model.DefaultWindow-1); a.Version != 1 || !a.Settled || a.CutOff {
		t.Errorf("the old flow: %+v", a)
	}
	if a := last(2, 1); a.Version != 2 {
		t.Errorf("a new flow: %+v", a)
	}
	must.Do(t, r.namespace.Do(func() error { _, err := rollout.Rollback(t.Context(), r.Device); return err }))
	if a := last(3, 1); a.Version != 1 {
		t.Errorf("a flow after the rollback: %+v", a)
	}
	must.Do(t, r.deploy(version(3), rollout.Options{}))
	must.Do(t, r.deploy(version(4), rollout.Options{}))
	send(t, ingress, datagram(1).Bytes()) // which has settled, and needs no bank
	if a := last(4, 3); !a.CutOff || a.Packets != 2 || a.Class != slow.Class || r.counters().FlowsCutOff != 1 {
		t.Errorf("the flow whose bank was rewritten: %+v", a)
	}
}

func TestIdleFlowsAreEvicted(t *testing.T) {
	r, island := deployed(t, build(t, modeltest.Paper(1), bundle.Frame{Slots: 1, IdleMicroseconds: 1}))
	ingress := island.Program(t, xdpabi.IngressProgram)
	for port := range uint16(traffic.Ways) {
		send(t, ingress, datagram(10+port).Bytes())
	}
	time.Sleep(50 * time.Millisecond) // the clock moves by the kernel's ticks
	if send(t, ingress, datagram(2).Bytes()); r.counters().FlowsEvicted != 1 {
		t.Errorf("%+v", r.counters())
	}
}

func actOnAll(b *bundle.Bundle, policy device.Policy, action device.Treatment) rollout.Options {
	config := &device.Config{Policy: policy, Treatments: map[string]device.Treatment{}}
	for _, class := range append([]string{model.UnknownName}, b.Model.Classes...) {
		config.Treatments[class] = action
	}
	return rollout.Options{Config: config}
}

func TestActionsWaitForASettledVerdict(t *testing.T) {
	b := build(t, modeltest.Paper(1), bundle.Frame{Slots: 4096})
	r, island := deployed(t, b)
	port := uint16(0)
	for i, name := range trafficPrograms {
		program := island.Program(t, name)
		// second returns what becomes of a new flow's second packet. Nothing may happen to its first.
		second := func(f synth.Frame) (int32, []byte, []byte) {
			port++
			f.Source = netip.AddrPortFrom(f.Source.Addr(), port)
			frame := f.Bytes()
			if action, out := send(t, program, frame); action != []int32{bpfcode.XDPPass, bpfcode.TCNext}[i] ||
				!bytes.Equal(out, frame) {
				t.Errorf("%s acted on a first packet", name)
			}
			action, out := send(t, program, frame)
			return action, frame, out
		}
		ipv4, ipv6, midstream := datagram(0), datagram(0), datagram(0)
		ipv4.VLANs, midstream.Protocol, midstream.Flags = 1, traffic.TCP, traffic.ACK
		ipv6.Source = netip.MustParseAddrPort("[2001:db8::1]:1")
		ipv6.Destination = netip.MustParseAddrPort("[2001:db8::2]:1")

		must.Do(t, r.deploy(b, actOnAll(b, device.Policy{Settle: 2}, device.Treatment{Mark: true, DSCP: 46})))
		if _, in, out := second(ipv4); out[19] != 46<<2 || synth.Checksum(out[18:38]) != 0 ||
			!bytes.Equal(out[30:], in[30:]) {
			t.Errorf("%s marked IPv4 as % x", name, out)
		}
		if _, in, out := second(ipv6); !bytes.Equal(out, slices.Concat(in[:14], []byte{0x6b, 0x80}, in[16:])) {
			t.Errorf("%s marked IPv6 as % x", name, out)
		}
		for _, act := range []bool{false, true} {
			must.Do(t, r.deploy(b, actOnAll(b, device.Policy{Settle: 2, ActOnMidstream: act},
				device.Treatment{Drop: true})))
			if action, _, _ := second(midstream); act != (action == []int32{bpfcode.XDPDrop, bpfcode.TCDrop}[i]) {
				t.Errorf("%s, acting mid-stream %t: the action is %d", name, act, action)
			}
		}
	}
	wantError(t, r.deploy(b, actOnAll(b, device.DefaultPolicy, device.Treatment{Steer: true})), "a host has no ports")
}

func TestAFullRingShowsAsAGap(t *testing.T) {
	r, island := deployed(t, build(t, modeltest.Paper(1), bundle.Frame{Slots: 1}))
	syn, ingress := datagram(1), island.Program(t, xdpabi.IngressProgram)
	syn.Protocol, syn.Flags = traffic.TCP, traffic.SYN
	const flood = 50000
	sequences, resume := make(chan uint32, flood+1), make(chan struct{})
	go r.namespace.Do(func() error { //nolint:errcheck // it ends with the test
		return r.Watch(t.Context(), func(a device.Digest) { <-resume; sequences <- a.Sequence })
	})
	island.AwaitWatcher(t)
	_, err := ingress.Run(&ebpf.RunOptions{Data: syn.Bytes(), Repeat: flood})
	must.Do(t, err)
	sent := uint32(r.counters().Digests) // more than the flood, if a signal restarted it
	close(resume)
	received := uint32(0)
	for ; <-sequences != sent; received++ {
		if received == 100 { // the ring has room again
			send(t, ingress, syn.Bytes())
		}
	}
	if received >= sent {
		t.Errorf("all %d digests fitted the ring", sent)
	}
}
