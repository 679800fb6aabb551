package traffic

import (
	"fmt"
	"math"
	"slices"
)

// Field is something that a packet is, seen from within its flow.
type Field string

// The fields. Addresses and ports are never among them.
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
)

// Width returns the field's number of bits, or 0 if there is no such field.
func (f Field) Width() int {
	switch f {
	case Size, Payload, Position, Number, Headers:
		return 16
	case TTL, TCPFlags:
		return 8
	case Direction, Transport, Midstream:
		return 1
	}
	return 0
}

// Observation holds the fields of one packet.
type Observation struct {
	Size, Payload, Position         uint16
	Direction, Transport, Midstream uint16
	Number, Headers, TTL, TCPFlags  uint16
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
	}
	return 0
}

// Axis cuts a field into bins. Bin 0 lies below the first edge, and each edge
// is the least value of the next bin.
type Axis struct {
	Field Field    `json:"field"`
	Edges []uint16 `json:"edges"`
}

// Bins returns the number of bins.
func (a Axis) Bins() int { return len(a.Edges) + 1 }

// Bin returns the bin that holds value.
func (a Axis) Bin(value uint16) int {
	bin, isEdge := slices.BinarySearch(a.Edges, value)
	return bin + int(bit(isEdge))
}

// Feature is a one-hot event: every packet lies in exactly one cell of the
// grid that its axes span. A model's input is how often each cell was hit.
type Feature struct {
	Name string `json:"name"`
	Axes []Axis `json:"axes"`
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
	MaxFeatures = 16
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

// AppendEvents appends the inputs that a packet raises by one, one per feature.
func (fs Features) AppendEvents(events []int, o *Observation) []int {
	first := 0
	for _, f := range fs {
		events = append(events, first+f.Cell(o))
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
	cells := 1
	for _, axis := range f.Axes {
		width := axis.Field.Width()
		if width == 0 {
			return fmt.Errorf("there is no field %q", axis.Field)
		}
		if len(axis.Edges) == 0 {
			return fmt.Errorf("the axis %s has no edge", axis.Field)
		}
		previous, largest := uint16(0), uint16(math.MaxUint16)>>(16-width)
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
