package v1model

import (
	"strings"

	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// A metadatum is a field that the switch itself reads or writes. If the program
// lacks an optional one, it is always zero.
type metadatum struct {
	word *uint64
	mask uint64
}

func (d metadatum) get() uint64 { return *d.word }

func (d metadatum) set(v uint64) { *d.word = v & d.mask }

type standardMetadata struct {
	ingressPort, egressSpec, egressPort, instanceType, packetLength metadatum

	parserError, checksumError           metadatum
	multicastGroup, replicaID, priority  metadatum
	ingressTime, enqueueTime, egressTime metadatum
}

// The values of instance_type.
const (
	normalPacket = iota
	ingressClone
	egressClone
	_
	recirculatedPacket
	replicatedPacket
	resubmittedPacket
)

func (l *loader) loadStandardMetadata() {
	l.where = "standard metadata"
	aliases := map[string]field{}
	for _, alias := range l.source.FieldAliases { // p4c repeats some; the last counts
		aliases[alias.Name] = l.namedField(alias.Target)
	}
	optional := func(name string) metadatum {
		f, ok := aliases[name]
		headerName, fieldName, _ := strings.Cut(name, ".")
		if h := l.headers[headerName]; !ok && h != nil {
			f.header.like = h
			f.slot, ok = h.typ.byName[fieldName]
		}
		if !ok {
			return metadatum{word: new(uint64)}
		}
		if f.signed || f.varbit || f.width > 64 {
			l.lacks("%s as anything but bit<W> up to 64", name)
		}
		return metadatum{&f.fixed()[0], lowMask(f.width)}
	}
	required := func(name string) metadatum {
		d := optional("standard_metadata." + name)
		if d.mask == 0 {
			l.refuse("there is no field %q; is this a v1model program?", name)
		}
		return d
	}
	l.std = standardMetadata{
		ingressPort:    required("ingress_port"),
		egressSpec:     required("egress_spec"),
		egressPort:     required("egress_port"),
		instanceType:   required("instance_type"),
		packetLength:   required("packet_length"),
		parserError:    optional("standard_metadata.parser_error"),
		checksumError:  optional("standard_metadata.checksum_error"),
		multicastGroup: optional("intrinsic_metadata.mcast_grp"),
		replicaID:      optional("intrinsic_metadata.egress_rid"),
		priority:       optional("intrinsic_metadata.priority"),
		ingressTime:    optional("intrinsic_metadata.ingress_global_timestamp"),
		enqueueTime:    optional("queueing_metadata.enq_timestamp"),
		egressTime:     optional("intrinsic_metadata.egress_global_timestamp"),
	}
}

// A fieldList is a digest, or the fields that a copy of a packet keeps.
type fieldList struct {
	name   string
	fields []field
}

func (l *loader) loadFieldLists() {
	load := func(source bmjson.FieldList) (int, *fieldList) {
		l.where = "field list " + source.Name
		list, bits := &fieldList{name: source.Name}, 0
		for _, o := range source.Elements {
			f := l.plainField(&o)
			list.fields, bits = append(list.fields, f), bits+f.width
			l.checkInput(bits)
		}
		return source.ID, list
	}
	l.fieldLists = index(l, l.source.FieldLists, "field list", load)
	l.digests = index(l, l.source.LearnLists, "learn list", load)
	if l.digests[0] != nil {
		l.refuse("learn lists count from 1; BMv2 never sends list 0")
	}
}

// members returns the present values of the fields, for a digest.
func (list *fieldList) members() [][]byte {
	var w bitWriter
	members := make([][]byte, len(list.fields))
	for i, f := range list.fields {
		start := len(w.bytes)
		w.writePadded(f.fixed(), f.width)
		members[i] = w.bytes[start:len(w.bytes):len(w.bytes)]
	}
	return members
}

// save returns the present values of the fields, for restore.
func (list *fieldList) save() (saved []uint64) {
	for _, f := range list.fields {
		saved = append(saved, f.fixed()...)
	}
	return saved
}

func (list *fieldList) restore(saved []uint64) {
	for _, f := range list.fields {
		saved = saved[copy(f.fixed(), saved):]
	}
}
