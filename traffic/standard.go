package traffic

import (
	"fmt"
	"math"
	"slices"
)

// StandardStatistics returns the inputs that a model has unless it declares
// others. A name that ends in "fwd" covers the packets from the end that began
// the flow, and one that ends in "back" those towards it.
func StandardStatistics() Statistics {
	ss := Statistics{
		{Name: "udp", Op: Last, Field: Transport},
		{Name: "midstream", Op: Last, Field: Midstream},
		{Name: "second_headers", Op: Last, Field: Headers, When: []Condition{equal(Number, 2)}},
		{Name: "syn", Op: Count, When: flagged(SYN)},
		{Name: "fin", Op: Count, When: flagged(FIN)},
		{Name: "rst", Op: Count, When: flagged(RST)},
		{Name: "ack", Op: Count, When: flagged(ACK)},
	}
	for _, s := range directedStatistics() {
		for direction, suffix := range []string{"_fwd", "_back"} {
			when := append(slices.Clone(s.When), equal(Direction, uint16(direction)))
			ss = append(ss, Statistic{Name: s.Name + suffix, Op: s.Op, Field: s.Field, When: when})
		}
	}
	return ss
}

// PayloadStatistics returns the standard statistics, and the first bytes of the flow's first payload.
func PayloadStatistics() Statistics {
	const bytes = 16
	ss := StandardStatistics()
	for offset := range bytes {
		field := Byte(offset)
		ss = append(ss, Statistic{Name: string(field), Op: Last, Field: field, When: []Condition{equal(Position, 1)}})
	}
	return ss
}

// directedStatistics returns those that are kept once for each direction.
func directedStatistics() Statistics {
	const firstPayloads, openingPayloads = 4, 6
	payload := func(least, most uint16) []Condition { return []Condition{{Field: Payload, Min: least, Max: most}} }
	ss := Statistics{
		{Name: "packets", Op: Count},
		{Name: "psh", Op: Count, When: flagged(PSH)},
		{Name: "small_payloads", Op: Count, When: payload(1, 127)},
		{Name: "medium_payloads", Op: Count, When: payload(128, 1023)},
		{Name: "large_payloads", Op: Count, When: payload(1024, math.MaxUint16)},
		{Name: "payload_sum", Op: Sum, Field: Payload},
		{Name: "payload_min", Op: Min, Field: Payload, When: payload(1, math.MaxUint16)},
		{Name: "payload_max", Op: Max, Field: Payload},
		{Name: "small_payload_max", Op: Max, Field: Payload, When: payload(1, 127)},
		{Name: "large_payload_min", Op: Min, Field: Payload, When: payload(1024, math.MaxUint16)},
		{Name: "opening_sum", Op: Sum, Field: Payload, When: []Condition{{Field: Position, Min: 1, Max: openingPayloads}}},
		{Name: "headers_min", Op: Min, Field: Headers},
		{Name: "headers_max", Op: Max, Field: Headers},
		{Name: "ttl_max", Op: Max, Field: TTL},
	}
	for position := uint16(1); position <= firstPayloads; position++ {
		ss = append(ss, Statistic{Name: fmt.Sprint("payload_", position), Op: Last, Field: Payload, When: []Condition{equal(Position, position)}})
	}
	return ss
}

func equal(f Field, value uint16) Condition { return Condition{Field: f, Min: value, Max: value} }

func flagged(flag uint16) []Condition {
	return []Condition{{Field: TCPFlags, Mask: flag, Min: flag, Max: flag}}
}
