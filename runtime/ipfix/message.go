package ipfix

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"time"
)

// IANA's information elements.
const (
	octetDeltaCount          = 1
	packetDeltaCount         = 2
	protocolIdentifier       = 4
	sourceTransportPort      = 7
	sourceIPv4Address        = 8
	destinationTransportPort = 11
	destinationIPv4Address   = 12
	sourceIPv6Address        = 27
	destinationIPv6Address   = 28
	applicationDescription   = 94
	applicationID            = 95
	applicationName          = 96
	flowStartMilliseconds    = 152
	flowEndMilliseconds      = 153
)

const (
	version                    = 10
	headerSize, setHeaderSize  = 16, 4
	templateSet, optionsSet    = 2, 3
	classTemplate, firstOfFlow = 256, 260 // a flow's template adds a bit for each choice of fields
	variableLength             = 0xffff
	userDefinedEngine          = 6  // of RFC 6759's classification engines
	nameSize                   = 64 // in a class's record, where collectors want a fixed length
)

var be = binary.BigEndian

// A record builds its template along with its data, so the two cannot differ.
type record struct {
	template     uint16
	scopes       uint16 // its first fields that are the scope of an options record
	fields, data []byte
}

func (r *record) put(element uint16, value []byte) {
	r.fields = be.AppendUint16(be.AppendUint16(r.fields, element), uint16(len(value)))
	r.data = append(r.data, value...)
}

func (r *record) putNumber(element uint16, n uint64, size int) {
	r.put(element, be.AppendUint64(nil, n)[8-size:])
}

// putApplication derives the id from the name, so that all devices and models agree on it.
func (r *record) putApplication(class string) {
	r.putNumber(applicationID, userDefinedEngine<<24|uint64(crc32.ChecksumIEEE([]byte(class))&0xffffff), 4)
}

func shorten(text string, size int) string {
	return strings.ToValidUTF8(text[:min(len(text), size)], "")
}

// size is the most that the record adds to a message, its template included.
func (r *record) size() int { return 2*setHeaderSize + 6 + len(r.fields) + len(r.data) }

func flowRecord(f Flow) *record {
	r, source, destination := &record{template: firstOfFlow}, uint16(sourceIPv4Address), uint16(destinationIPv4Address)
	if !f.Source.Addr().Is4() {
		r.template, source, destination = r.template+1, sourceIPv6Address, destinationIPv6Address
	}
	r.put(source, f.Source.Addr().AsSlice())
	r.put(destination, f.Destination.Addr().AsSlice())
	r.putNumber(sourceTransportPort, uint64(f.Source.Port()), 2)
	r.putNumber(destinationTransportPort, uint64(f.Destination.Port()), 2)
	r.putNumber(protocolIdentifier, uint64(f.Protocol), 1)
	r.putNumber(packetDeltaCount, f.Packets, 8)
	if f.Bytes > 0 {
		r.template += 2
		r.putNumber(octetDeltaCount, f.Bytes, 8)
	}
	r.putNumber(flowStartMilliseconds, uint64(f.Start.UnixMilli()), 8)
	r.putNumber(flowEndMilliseconds, uint64(f.End.UnixMilli()), 8)
	r.putApplication(f.Class)
	name := shorten(f.Class, 254) // so that its length takes one byte
	r.fields = be.AppendUint16(be.AppendUint16(r.fields, applicationName), variableLength)
	r.data = append(append(r.data, byte(len(name))), name...)
	return r
}

// classRecord names an application id, as section 4.3 of RFC 6759 does.
func classRecord(class string) *record {
	r, name := &record{template: classTemplate, scopes: 1}, make([]byte, nameSize)
	copy(name, shorten(class, nameSize-1))
	r.putApplication(class)
	r.put(applicationName, name)
	r.put(applicationDescription, name)
	return r
}

// message is the next message of an observation domain.
type message struct {
	domain, sequence, records uint32
	sets                      []byte
	lastSet                   int // where it begins
}

func (m *message) size() int { return headerSize + len(m.sets) }

func (m *message) add(r *record, withTemplate bool) {
	if withTemplate {
		set, header := uint16(templateSet), be.AppendUint16(be.AppendUint16(nil, r.template), uint16(len(r.fields)/4))
		if r.scopes > 0 {
			set, header = optionsSet, be.AppendUint16(header, r.scopes)
		}
		m.extend(set, slices.Concat(header, r.fields))
	}
	m.extend(r.template, r.data)
	m.records++
}

func (m *message) extend(set uint16, content []byte) {
	if len(m.sets) == 0 || be.Uint16(m.sets[m.lastSet:]) != set {
		m.lastSet, m.sets = len(m.sets), be.AppendUint32(m.sets, uint32(set)<<16)
	}
	m.sets = append(m.sets, content...)
	be.PutUint16(m.sets[m.lastSet+2:], uint16(len(m.sets)-m.lastSet))
}

// take returns the message, and begins the next.
func (m *message) take(now time.Time) []byte {
	b := be.AppendUint16(be.AppendUint16(nil, version), uint16(m.size()))
	b = be.AppendUint32(be.AppendUint32(be.AppendUint32(b, uint32(now.Unix())), m.sequence), m.domain)
	b = append(b, m.sets...)
	m.sequence, m.records, m.sets = m.sequence+m.records, 0, m.sets[:0]
	return b
}
