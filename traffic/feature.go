package traffic

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// Field is something that a packet is, seen from within its flow.
type Field string

// The fields. Addresses are never among them. Byte and Excess give those of the payload.
const (
	Size      Field = "size"      // IP length + 14, as on Ethernet
	Payload   Field = "payload"   // bytes above TCP or UDP
	Direction Field = "direction" // 0 from the end that began the flow, 1 towards it
	Transport Field = "transport" // 0 for TCP, 1 for UDP
	Position  Field = "position"  // among the flow's packets with payload, from 1; 0 without payload
	Midstream Field = "midstream" // 1 in a TCP flow that was met without its SYN

	Number   Field = "number"    // among all the flow's packets, from 1
	Headers  Field = "headers"   // bytes of IP and TCP or UDP header, with options
	TTL      Field = "ttl"       // or hop limit
	TCPFlags Field = "tcp_flags" // 0 for UDP
	Port     Field = "port"      // the lower of the flow's two
)

// Width returns the field's number of bits, or 0 if there is no such field.
func (f Field) Width() int { return bits.Len32(f.largest()) }

// Values returns how many values the field has, from 0.
func (f Field) Values() int { return int(f.largest()) + 1 }

func (f Field) largest() uint32 {
	switch f {
	case Size, Payload, Position, Number, Headers, Port:
		return math.MaxUint16
	case TTL, TCPFlags:
		return math.MaxUint8
	case Direction, Transport, Midstream:
		return 1
	}
	switch {
	case !f.InHead():
		return 0
	case f.IsExcess():
		return NoExcess
	}
	return Absent
}

// Observation holds the fields of one packet.
type Observation struct {
	Size, Payload, Position         uint16
	Direction, Transport, Midstream uint16
	Number, Headers, TTL, TCPFlags  uint16
	Port                            uint16
	Head                            Head
}

// Get returns one field.
func (o *Observation) Get(f Field) uint16 {
	switch f {
	case Size:
		return o.Size
	case Payload:
		return o.Payload
	case Direction:
		return o.Direction
	case Transport:
		return o.Transport
	case Position:
		return o.Position
	case Midstream:
		return o.Midstream
	case Number:
		return o.Number
	case Headers:
		return o.Headers
	case TTL:
		return o.TTL
	case TCPFlags:
		return o.TCPFlags
	case Port:
		return o.Port
	}
	switch offset, ok := f.HeadOffset(); {
	case !ok:
		return 0
	case f.IsExcess():
		return o.Head.Excess(offset, o.Payload)
	default:
		return o.Head.Byte(offset)
	}
}

// Axis cuts a field into bins. Bin 0 lies below the first edge, and each edge
// is the least value of the next bin. A Byte or an Excess may have no edges,
// and then has a bin for each value.
type Axis struct {
	Field Field    `json:"field"`
	Edges []uint16 `json:"edges,omitempty"`
}

// Bins returns the number of bins.
func (a Axis) Bins() int {
	if len(a.Edges) == 0 {
		return a.Field.Values()
	}
	return len(a.Edges) + 1
}

// Bin returns the bin that holds value.
func (a Axis) Bin(value uint16) int {
	if len(a.Edges) == 0 {
		return int(value)
	}
	bin, isEdge := slices.BinarySearch(a.Edges, value)
	return bin + int(bit(isEdge))
}

// Feature is a one-hot event: every packet that it covers lies in exactly one
// cell of the grid that its axes span. A model's input is how often each cell was hit.
type Feature struct {
	Name string `json:"name"`
	Axes []Axis `json:"axes"`
	// Payloads, if set, makes it cover only so many packets: the flow's first with payload.
	Payloads int `json:"payloads,omitempty"`
}

// Covers reports whether a packet is an event of the feature.
func (f Feature) Covers(o *Observation) bool {
	return f.Payloads == 0 || o.Position > 0 && int(o.Position) <= f.Payloads
}

// Cells returns the size of the grid.
func (f Feature) Cells() int {
	cells := 1
	for _, axis := range f.Axes {
		cells *= axis.Bins()
	}
	return cells
}

// Cell returns the cell of a packet. The last axis varies fastest.
func (f Feature) Cell(o *Observation) int {
	cell := 0
	for _, axis := range f.Axes {
		cell = cell*axis.Bins() + axis.Bin(o.Get(axis.Field))
	}
	return cell
}

// Features is the declaration of a model's inputs: the cells of each feature in turn.
type Features []Feature

// Limits of a declaration.
const (
	MaxFeatures = 64
	maxAxes     = 6
	maxCells    = 1 << 14 // of one feature
)

// PaperFeatures returns the input of Pant et al.: 50 size bins of 32 bytes,
// the last of which also takes anything larger.
func PaperFeatures() Features {
	edges := make([]uint16, 49)
	for i := range edges {
		edges[i] = uint16(32 * (i + 1))
	}
	return Features{{Name: "size", Axes: []Axis{{Field: Size, Edges: edges}}}}
}

// Inputs returns the number of cells of all features.
func (fs Features) Inputs() int {
	inputs := 0
	for _, f := range fs {
		inputs += f.Cells()
	}
	return inputs
}

// AppendEvents appends the inputs that a packet raises by one, one for each feature that covers it.
func (fs Features) AppendEvents(events []int, o *Observation) []int {
	first := 0
	for _, f := range fs {
		if f.Covers(o) {
			events = append(events, first+f.Cell(o))
		}
		first += f.Cells()
	}
	return events
}

// Validate checks that firmware can compute the features.
func (fs Features) Validate() error {
	if len(fs) == 0 || len(fs) > MaxFeatures {
		return fmt.Errorf("%d features; there must be 1 to %d", len(fs), MaxFeatures)
	}
	for i, f := range fs {
		if err := f.validate(); err != nil {
			return fmt.Errorf("feature %d (%q): %w", i+1, f.Name, err)
		}
	}
	return nil
}

func (f Feature) validate() error {
	if len(f.Axes) == 0 || len(f.Axes) > maxAxes {
		return fmt.Errorf("%d axes; there must be 1 to %d", len(f.Axes), maxAxes)
	}
	if f.Payloads < 0 || f.Payloads > math.MaxUint16 {
		return fmt.Errorf("it cannot cover %d payloads", f.Payloads)
	}
	cells := 1
	for _, axis := range f.Axes {
		if axis.Field.Width() == 0 {
			return fmt.Errorf("there is no field %q", axis.Field)
		}
		if axis.Field.InHead() && f.Payloads == 0 {
			return fmt.Errorf("it reads %s, so it must say how many payloads it covers", axis.Field)
		}
		if len(axis.Edges) == 0 && !axis.Field.InHead() {
			return fmt.Errorf("the axis %s has no edge", axis.Field)
		}
		previous, largest := uint16(0), uint16(axis.Field.largest())
		for _, edge := range axis.Edges {
			if edge <= previous || edge > largest {
				return fmt.Errorf("the edges of %s must rise from 1 to at most %d, and %d does not", axis.Field, largest, edge)
			}
			previous = edge
		}
		if cells *= axis.Bins(); cells > maxCells {
			return fmt.Errorf("more than %d cells", maxCells)
		}
	}
	return nil
}
