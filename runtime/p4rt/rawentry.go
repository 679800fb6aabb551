package p4rt

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// rawEntry is a table entry, seen in place in the bytes of a ReadResponse. An
// update reads several entries for each that it writes, and building their
// messages was a third of its time.
type rawEntry struct {
	table      uint32
	keys       []rawField
	parameters []rawField
	malformed  bool
}

// rawField is a key or a parameter. Only a range has a high.
type rawField struct {
	id          uint32
	value, high []byte
}

// Field numbers of p4runtime.proto.
const (
	responseEntities, entityTableEntry    = 1, 2
	entryTableID, entryMatch, entryAction = 1, 2, 3
	matchID, matchExact, matchRange       = 1, 2, 6
	boundLow, boundHigh                   = 1, 2 // an exact value is numbered as the low bound
	directAction, actionParameter         = 1, 4
	parameterID, parameterValue           = 2, 3
)

// eachEntry shows visit the entries of a response, each valid until the next.
func eachEntry(response []byte, visit func(*rawEntry) error) (err error) {
	var e rawEntry
	e.within(response, responseEntities, func(entity []byte) {
		e.within(entity, entityTableEntry, func(entry []byte) {
			if e.decode(entry); err == nil && !e.malformed {
				err = visit(&e)
			}
		})
	})
	if e.malformed {
		return errors.New("the device's answer is no protobuf")
	}
	return err
}

func (e *rawEntry) decode(entry []byte) {
	e.table, e.keys, e.parameters = 0, e.keys[:0], e.parameters[:0]
	e.fields(entry, func(field protowire.Number, n uint64, data []byte) {
		switch field {
		case entryTableID:
			e.table = uint32(n)
		case entryMatch:
			e.keys = append(e.keys, e.decodeKey(data))
		case entryAction:
			e.within(data, directAction, func(action []byte) {
				e.within(action, actionParameter, func(parameter []byte) { e.parameters = append(e.parameters, e.decodeParameter(parameter)) })
			})
		}
	})
}

func (e *rawEntry) decodeKey(match []byte) (key rawField) {
	e.fields(match, func(field protowire.Number, n uint64, data []byte) {
		switch field {
		case matchID:
			key.id = uint32(n)
		case matchExact, matchRange:
			e.within(data, boundLow, func(value []byte) { key.value = value })
			e.within(data, boundHigh, func(value []byte) { key.high = value })
		}
	})
	return key
}

func (e *rawEntry) decodeParameter(message []byte) (parameter rawField) {
	e.fields(message, func(field protowire.Number, n uint64, data []byte) {
		switch field {
		case parameterID:
			parameter.id = uint32(n)
		case parameterValue:
			parameter.value = data
		}
	})
	return parameter
}

// within visits the bytes of each field that has one number.
func (e *rawEntry) within(message []byte, wanted protowire.Number, visit func([]byte)) {
	e.fields(message, func(field protowire.Number, _ uint64, data []byte) {
		if field == wanted {
			visit(data)
		}
	})
}

// fields visits the integer and the length-delimited fields of a message.
func (e *rawEntry) fields(message []byte, visit func(field protowire.Number, n uint64, data []byte)) {
	for len(message) > 0 && !e.malformed {
		field, kind, size := protowire.ConsumeTag(message)
		var n uint64
		var data []byte
		switch message = message[max(size, 0):]; {
		case size < 0:
		case kind == protowire.VarintType:
			n, size = protowire.ConsumeVarint(message)
		case kind == protowire.BytesType:
			data, size = protowire.ConsumeBytes(message)
		default:
			size = protowire.ConsumeFieldValue(field, kind, message)
		}
		if e.malformed = size < 0; !e.malformed {
			message = message[size:]
			visit(field, n, data)
		}
	}
}

// find returns the field with an id, which is usually at its position.
func find(fields []rawField, position int, id uint32) (rawField, bool) {
	if position < len(fields) && fields[position].id == id {
		return fields[position], true
	}
	for _, field := range fields {
		if field.id == id {
			return field, true
		}
	}
	return rawField{}, false
}
