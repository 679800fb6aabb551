package p4rt

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/model/rwnd"
)

const (
	// egressQueue is how many packets may be between BMv2's ingress and egress.
	egressQueue = 64 + 1
	// forgetFlow is how long a flow is listed after its last report.
	forgetFlow = time.Minute
)

// rwndTelemetry is what a limiter remembers between snapshots.
type rwndTelemetry struct {
	dropped map[uint32]uint64 // nil before the first

	reporting sync.Mutex
	reports   map[rwnd.Flow]flowReport
}

type flowReport struct {
	rwnd.FlowCounters
	at time.Time
}

// flowKey is the IP version, the receiver's and the sender's address, and their ports.
func flowKey(f rwnd.Flow) []byte {
	version, padding := byte(6), []byte(nil)
	if f.Sender.Addr().Is4() {
		version, padding = 4, make([]byte, 12)
	}
	key := slices.Concat([]byte{version}, padding, f.Receiver.Addr().AsSlice(), padding, f.Sender.Addr().AsSlice())
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(key, f.Receiver.Port()), f.Sender.Port())
}

func flowOfKey(key []byte) (f rwnd.Flow, ok bool) {
	if len(key) != 37 {
		return f, false
	}
	end := func(address, port []byte) netip.AddrPort {
		if key[0] == 4 {
			address = address[12:]
		}
		a, _ := netip.AddrFromSlice(address)
		return netip.AddrPortFrom(a, binary.BigEndian.Uint16(port))
	}
	return rwnd.Flow{Receiver: end(key[1:17], key[33:]), Sender: end(key[17:33], key[35:])}, true
}

func (t *rwndTelemetry) note(list *p4v1.DigestList) {
	t.reporting.Lock()
	defer t.reporting.Unlock()
	for _, data := range list.GetData() {
		if members := data.GetStruct().GetMembers(); len(members) == 4 {
			member := func(i int) uint64 { return number(members[i].GetBitstring()) }
			if flow, ok := flowOfKey(members[0].GetBitstring()); ok && (len(t.reports) < 2*rwnd.Flows || !t.reports[flow].at.IsZero()) {
				t.reports[flow] = flowReport{rwnd.FlowCounters{Flow: flow, Port: uint32(member(1)), Packets: member(2), Bytes: member(3)}, time.Now()}
			}
		}
	}
}

// Snapshot asks for the flows' reports on its first call. Each lags by at most an epoch.
func (d *limiter) Snapshot(ctx context.Context) (s rwnd.Snapshot, err error) {
	if d.dropped == nil {
		d.dropped, d.reports = map[uint32]uint64{}, map[rwnd.Flow]flowReport{}
		d.digests.Store(new(d.note))
		digest := d.tables.info.GetDigests()[0].GetPreamble().GetId()
		if err := d.client.enableDigest(ctx, d.tables, digest, d.primary); err != nil {
			return s, err
		}
	}
	if s.Ports, err = d.portCounters(ctx); err != nil {
		return s, err
	}
	d.reporting.Lock()
	defer d.reporting.Unlock()
	for flow, report := range d.reports {
		if s.Flows = append(s.Flows, report.FlowCounters); time.Since(report.at) > forgetFlow {
			delete(d.reports, flow)
		}
	}
	return s, nil
}

func (d *limiter) portCounters(ctx context.Context) (map[uint32]rwnd.PortCounters, error) {
	// What was queued is read before what was sent, so that no drop is imagined.
	before, err := d.readPortCounters(ctx, "received", "damaged", "queued")
	if err != nil {
		return nil, err
	}
	after, err := d.readPortCounters(ctx, "sent")
	ports := map[uint32]rwnd.PortCounters{}
	for port, counts := range before {
		received, sent := counts["received"], after[port]["sent"]
		d.dropped[port] = max(d.dropped[port], uint64(max(0, counts["queued"].GetPacketCount()-sent.GetPacketCount()-egressQueue)))
		ports[port] = rwnd.PortCounters{
			RxPackets: uint64(received.GetPacketCount()), RxBytes: uint64(received.GetByteCount()), RxErrors: uint64(counts["damaged"].GetPacketCount()),
			TxPackets: uint64(sent.GetPacketCount()), TxBytes: uint64(sent.GetByteCount()), TxDropped: d.dropped[port],
		}
	}
	return ports, err
}

// readPortCounters returns some counters of every controlled port, by port and name.
func (d *limiter) readPortCounters(ctx context.Context, names ...string) (map[uint32]map[string]*p4v1.CounterData, error) {
	counts, nameOf := map[uint32]map[string]*p4v1.CounterData{}, map[uint32]string{}
	for _, counter := range d.tables.info.GetCounters() {
		if _, name, _ := strings.Cut(counter.GetPreamble().GetName(), "."); slices.Contains(names, name) {
			nameOf[counter.GetPreamble().GetId()] = name
		}
	}
	if len(nameOf) != len(names) {
		return nil, fmt.Errorf("the program lacks one of the counters %s", strings.Join(names, ", "))
	}
	var wanted []*p4v1.Entity
	for _, entry := range d.held[d.tables.ports] {
		port := d.tables.ports.key(entry, 0)
		counts[uint32(port)] = map[string]*p4v1.CounterData{}
		for id := range nameOf {
			wanted = append(wanted, &p4v1.Entity{Entity: &p4v1.Entity_CounterEntry{CounterEntry: &p4v1.CounterEntry{CounterId: id, Index: &p4v1.Index{Index: int64(port)}}}})
		}
	}
	entities, err := d.client.read(ctx, "the ports' counters", wanted...)
	for _, entity := range entities {
		entry := entity.GetCounterEntry()
		if port := counts[uint32(entry.GetIndex().GetIndex())]; port != nil {
			port[nameOf[entry.GetCounterId()]] = entry.GetData()
		}
	}
	return counts, err
}
