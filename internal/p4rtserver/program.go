package p4rtserver

import (
	"cmp"
	"fmt"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
)

// maxWidth bounds a key field, a parameter or a packet header, in bits.
const maxWidth = 1 << 16

// A program is a pushed pipeline, with all that the controller has written to it.
type program struct {
	config   *p4v1.ForwardingPipelineConfig
	pipeline Pipeline

	actions     map[uint32]*configv1.Action
	tables      map[uint32]*table
	counters    map[uint32]*configv1.Counter
	digests     map[uint32]*digest
	digestNames map[string]*digest

	packetIn, packetOut controllerHeader
	groups, sessions    replicaSets
}

// newProgram checks and indexes a config's P4Info.
func newProgram(config *p4v1.ForwardingPipelineConfig, d *device) (*program, error) {
	p := &program{
		config:      config,
		actions:     map[uint32]*configv1.Action{},
		tables:      map[uint32]*table{},
		counters:    map[uint32]*configv1.Counter{},
		digests:     map[uint32]*digest{},
		digestNames: map[string]*digest{},
	}
	info := config.GetP4Info()
	for _, c := range info.GetCounters() {
		p.counters[c.GetPreamble().GetId()] = c
	}
	err := cmp.Or(p.indexActions(info), p.indexTables(info), p.indexDigests(info, d), p.indexHeaders(info))
	if err != nil {
		return nil, failed("P4Info: %v", err)
	}
	return p, nil
}

// checkObject checks the type that the top byte of an id stands for, and the widths of the object's parts.
func checkObject[T sized](p *configv1.Preamble, want configv1.P4Ids_Prefix, parts []T) error {
	if configv1.P4Ids_Prefix(p.GetId()>>24) != want {
		return fmt.Errorf("%s: %#x is not an id of type %v", p.GetName(), p.GetId(), want)
	}
	return checkWidths(p, parts)
}

type sized interface {
	GetName() string
	GetBitwidth() int32
}

func checkWidths[T sized](owner *configv1.Preamble, parts []T) error {
	for _, part := range parts {
		if w := part.GetBitwidth(); w < 0 || w > maxWidth {
			return fmt.Errorf("%s: %s has %d bits; the limit is %d", owner.GetName(), part.GetName(), w, maxWidth)
		}
	}
	return nil
}

func (p *program) indexActions(info *configv1.P4Info) error {
	for _, a := range info.GetActions() {
		if err := checkObject(a.GetPreamble(), configv1.P4Ids_ACTION, a.GetParams()); err != nil {
			return err
		}
		p.actions[a.GetPreamble().GetId()] = a
	}
	return nil
}

func (p *program) indexTables(info *configv1.P4Info) error {
	for _, t := range info.GetTables() {
		if err := checkObject(t.GetPreamble(), configv1.P4Ids_TABLE, t.GetMatchFields()); err != nil {
			return err
		}
		p.tables[t.GetPreamble().GetId()] = &table{info: t, actions: p.actions, entries: map[string]*storedEntry{}}
	}
	for _, c := range info.GetDirectCounters() {
		if t := p.tables[c.GetDirectTableId()]; t != nil {
			t.counter = c
		}
	}
	return nil
}

func (p *program) indexDigests(info *configv1.P4Info, d *device) error {
	for _, spec := range info.GetDigests() {
		dg, err := newDigest(spec, info.GetTypeInfo(), func(m *p4v1.StreamMessageResponse) {
			if d.saved.Load() == p { // BMv2 is silent from a push on
				d.arbiter.toPrimary(d.id, m)
			}
		})
		if err != nil {
			return err
		}
		p.digests[dg.id], p.digestNames[spec.GetPreamble().GetName()] = dg, dg
	}
	return nil
}

func (p *program) indexHeaders(info *configv1.P4Info) error {
	for _, h := range info.GetControllerPacketMetadata() {
		if err := checkWidths(h.GetPreamble(), h.GetMetadata()); err != nil {
			return err
		}
		switch h.GetPreamble().GetName() {
		case "packet_in":
			p.packetIn = h.GetMetadata()
		case "packet_out":
			p.packetOut = h.GetMetadata()
		}
	}
	return nil
}

// attach links the P4Info's tables to the pipeline's. One that the pipeline
// lacks fails when it is used, not before: a compiler may have optimised it away.
func (p *program) attach(pipeline Pipeline) {
	p.pipeline = pipeline
	for _, t := range p.tables {
		if t.target = pipeline.Table(t.name()); t.target != nil {
			t.fallback.Action, t.constant = t.target.Builtin()
		}
	}
}

func (p *program) table(id uint32) (*table, error) {
	t := p.tables[id]
	switch {
	case t == nil:
		return nil, invalid("%d is not the id of a table", id)
	case t.target == nil:
		return nil, failed("table %s is in the P4Info, but not in the device config", t.name())
	}
	return t, nil
}

// named is any object of a P4Info.
type named interface{ GetPreamble() *configv1.Preamble }
