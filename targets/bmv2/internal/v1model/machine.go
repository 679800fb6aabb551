package v1model

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wiresum/wiresum/internal/p4rtserver"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

const dropPort = 511

// Limits on what one packet causes. Past them, it fails with an error.
const (
	maxSteps  = 1 << 20 // in parser states and in loops within actions
	maxCopies = 1 << 12 // made by cloning, multicast, resubmission and recirculation
	maxGrowth = 512     // bytes that a frame gains; BMv2 has room for no more
)

// epoch is the zero of timestamps, which count microseconds.
var epoch = time.Now()

// A machine is a loaded program, and the one packet that it is working on.
type machine struct {
	start           *parseState
	ingress, egress *node
	verifiers       []func() bool
	updaters        []func()
	emitted         []*header
	noError         uint64

	tables              map[string]*table
	counters            map[string][]p4rtserver.Counter
	fieldLists, digests map[int]*fieldList

	state         []uint64 // all headers
	metadataWords int      // at the start of state
	std           standardMetadata

	packet
	args        []uint64 // of the running action
	exited      bool
	parserError uint64

	sw           p4rtserver.Switch
	now          uint64
	waiting      []func() // copies of the packet, in order
	steps, limit int      // left to spend; of a frame's length
	err          error

	key, hashed bitWriter
	masked      []byte
}

// packet is what a machine knows of a packet besides its headers.
type packet struct {
	port      uint32
	frame     []byte // as it arrived
	payload   []byte // what the parser left
	length    int    // of frame, with the headers added and removed since
	truncated int
	requests  requests
}

// requests take effect at the end of a control. The last of each kind wins.
type requests struct {
	digest, clone, resubmit, recirculate *fieldList
	session                              uint32
}

// Table implements p4rtserver.Pipeline.
func (m *machine) Table(name string) p4rtserver.Table {
	if t := m.tables[name]; t != nil {
		return t
	}
	return nil
}

// Counters implements p4rtserver.Pipeline.
func (m *machine) Counters(name string) []p4rtserver.Counter { return m.counters[name] }

// Process implements p4rtserver.Pipeline. It fails where BMv2 would crash or
// never finish.
func (m *machine) Process(port uint32, frame []byte, sw p4rtserver.Switch) error {
	m.sw, m.now, m.err = sw, uint64(time.Since(epoch).Microseconds()), nil
	m.steps, m.limit = maxSteps, len(frame)+maxGrowth
	m.arrive(port, frame)
	m.std.ingressPort.set(uint64(port))
	m.std.ingressTime.set(m.now)
	m.std.packetLength.set(uint64(len(frame)))
	m.runIngress()
	for i := 0; i < len(m.waiting) && m.err == nil; i++ {
		resume := m.waiting[i]
		m.waiting[i] = nil
		resume()
	}
	m.waiting = nil
	return m.err
}

// fail ends the packet and all its copies. The first cause is reported.
func (m *machine) fail(where, cause string) {
	if m.exited = true; m.err == nil {
		m.err = fmt.Errorf("%s: %s", where, cause)
	}
}

// spend reports whether the packet may take n more steps.
func (m *machine) spend(where string, n int) bool {
	if m.steps -= n; m.steps < 0 {
		m.fail(where, fmt.Sprintf("still looping after %d steps", maxSteps))
	}
	return m.err == nil
}

// later queues the work on a copy of the packet.
func (m *machine) later(resume func()) {
	if len(m.waiting) >= maxCopies {
		m.fail("replication", fmt.Sprintf("more than %d copies or passes of one packet", maxCopies))
		return
	}
	m.waiting = append(m.waiting, resume)
}

func (m *machine) arrive(port uint32, frame []byte) {
	clear(m.state)
	m.packet = packet{port: port, frame: frame, length: len(frame), truncated: math.MaxInt}
}

func (m *machine) runIngress() {
	m.parse()
	if m.run(m.ingress); m.err != nil {
		return
	}
	if m.requests.clone != nil {
		m.clone(ingressClone)
	}
	if d := m.requests.digest; d != nil {
		m.sw.Digest(d.name, d.members())
	}
	switch group, port := m.std.multicastGroup.get(), m.std.egressSpec.get(); {
	case m.requests.resubmit != nil:
		m.again(m.frame, m.requests.resubmit, resubmittedPacket)
	case group != 0:
		m.std.instanceType.set(replicatedPacket)
		m.replicate(m.sw.MulticastGroup(uint32(group)))
	case port != dropPort:
		m.std.instanceType.set(normalPacket)
		m.runEgress(uint32(port))
	}
}

func (m *machine) runEgress(port uint32) {
	if m.std.priority.get() != 0 {
		return // a port has one queue, and BMv2 drops what asks for another
	}
	m.std.enqueueTime.set(m.now)
	m.std.egressTime.set(m.now)
	m.std.egressPort.set(uint64(port))
	m.std.egressSpec.set(dropPort + 1)
	m.std.packetLength.set(uint64(m.length))
	m.run(m.egress)
	if m.requests.clone != nil {
		m.clone(egressClone)
	}
	if m.std.egressSpec.get() == dropPort {
		return
	}
	switch frame := m.deparse(); {
	case m.err != nil:
	case m.requests.recirculate != nil:
		m.again(frame, m.requests.recirculate, recirculatedPacket)
	default:
		m.sw.Transmit(port, frame)
	}
}

// again queues a frame for another pass through ingress.
func (m *machine) again(frame []byte, keep *fieldList, instanceType uint64) {
	port, kept := m.port, keep.save()
	m.later(func() {
		m.arrive(port, frame)
		keep.restore(kept)
		m.std.instanceType.set(instanceType)
		m.std.packetLength.set(uint64(len(frame)))
		m.runIngress()
	})
}

// clone copies the packet as it arrived, or at egress as it is now.
func (m *machine) clone(instanceType uint64) {
	keep, replicas := m.requests.clone, m.sw.CloneSession(m.requests.session)
	if m.requests.clone = nil; len(replicas) == 0 {
		return
	}
	original, state, kept := m.packet, slices.Clone(m.state), keep.save()
	if instanceType == ingressClone {
		m.arrive(m.port, m.frame)
		m.std.ingressPort.set(uint64(m.port))
		m.parse()
	}
	clear(m.state[:m.metadataWords])
	keep.restore(kept)
	m.std.instanceType.set(instanceType)
	m.replicate(replicas)
	m.packet = original
	copy(m.state, state)
}

// replicate queues the packet for egress, once for each replica.
func (m *machine) replicate(replicas []p4rtserver.Replica) {
	p, state := m.packet, slices.Clone(m.state)
	p.requests = requests{}
	for _, r := range replicas {
		m.later(func() {
			m.packet = p
			copy(m.state, state)
			m.std.replicaID.set(uint64(r.Instance))
			m.runEgress(r.Port)
		})
	}
}

func (m *machine) deparse() []byte {
	for _, update := range m.updaters {
		update()
	}
	size := len(m.payload)
	for _, h := range m.emitted {
		if h.valid() {
			size += h.size()
		}
	}
	if size > m.limit {
		m.fail("deparser", fmt.Sprintf("the frame has grown by more than %d bytes", maxGrowth))
		return nil
	}
	w := bitWriter{bytes: make([]byte, 0, size+8)} // the writer stores whole words
	for _, h := range m.emitted {
		if h.valid() {
			h.emit(&w)
		}
	}
	return append(w.bytes, m.payload...)[:min(size, m.truncated)]
}

func (l *loader) loadDeparser() {
	l.where = "deparser"
	deparsers := index(l, l.source.Deparsers, "deparser",
		func(d bmjson.Deparser) (string, bmjson.Deparser) { return d.Name, d })
	deparser := find(l, deparsers, "deparser", "deparser")
	if len(deparser.Primitives) > 0 {
		l.lacks("primitive %q in a deparser", deparser.Primitives[0].Op)
	}
	for _, name := range deparser.Order {
		l.emitted = append(l.emitted, find(l, l.headers, "header", name))
	}
}
