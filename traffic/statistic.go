package traffic

import (
	"fmt"
	"slices"
)

// Op is how a statistic sums up the packets that it applies to.
type Op string

// The ops. Until a packet applies, Min is the field's greatest value and the others are 0.
const (
	Count Op = "count" // needs no field
	Sum   Op = "sum"
	Min   Op = "min"
	Max   Op = "max"
	Last  Op = "last"
)

// Apply returns a statistic's value after one more packet.
func (op Op) Apply(value, field uint32) uint32 {
	switch op {
	case Count:
		return value + 1
	case Sum:
		return value + field
	case Min:
		return min(value, field)
	case Max:
		return max(value, field)
	}
	return field
}

// Condition holds if a field, under a mask, lies between Min and Max inclusive.
type Condition struct {
	Field Field  `json:"field"`
	Mask  uint16 `json:"mask,omitempty"` // 0 keeps all bits
	Min   uint16 `json:"min"`
	Max   uint16 `json:"max"`
}

// Holds tests the condition on a value of its field.
func (c Condition) Holds(value uint16) bool {
	if c.Mask != 0 {
		value &= c.Mask
	}
	return c.Min <= value && value <= c.Max
}

func (c Condition) needsPayload() bool { return c.Field == Position && c.Min > 0 }

// Statistic is a number that a flow keeps up to date over its window.
type Statistic struct {
	Name  string      `json:"name"`
	Op    Op          `json:"op"`
	Field Field       `json:"field,omitempty"`
	When  []Condition `json:"when,omitempty"` // all must hold for a packet to apply
}

// Initial returns the value before any packet.
func (s Statistic) Initial() uint32 {
	if s.Op == Min {
		return s.Field.largest()
	}
	return 0
}

// Largest returns the greatest value that a window can give.
func (s Statistic) Largest(window int) uint32 {
	switch s.Op {
	case Count:
		return uint32(window)
	case Sum:
		return uint32(window) * s.Field.largest()
	}
	return s.Field.largest()
}

// Statistics is the declaration of a model's inputs, one each.
type Statistics []Statistic

// MaxStatistics is what one word of P4 holds.
const MaxStatistics = 64

// Initial returns the values before any packet.
func (ss Statistics) Initial() []uint32 {
	values := make([]uint32, len(ss))
	for i, s := range ss {
		values[i] = s.Initial()
	}
	return values
}

// Observe updates the values by a packet.
func (ss Statistics) Observe(values []uint32, o *Observation) {
	for i, s := range ss {
		if !slices.ContainsFunc(s.When, func(c Condition) bool { return !c.Holds(o.Get(c.Field)) }) {
			values[i] = s.Op.Apply(values[i], uint32(o.Get(s.Field)))
		}
	}
}

// Validate checks that firmware can compute the statistics.
func (ss Statistics) Validate() error {
	if len(ss) == 0 || len(ss) > MaxStatistics {
		return fmt.Errorf("%d statistics; there must be 1 to %d", len(ss), MaxStatistics)
	}
	for i, s := range ss {
		if err := s.Validate(); err != nil {
			return fmt.Errorf("statistic %d (%q): %w", i+1, s.Name, err)
		}
	}
	return nil
}

// Validate checks one statistic.
func (s Statistic) Validate() error {
	switch {
	case !slices.Contains([]Op{Count, Sum, Min, Max, Last}, s.Op):
		return fmt.Errorf("there is no op %q", s.Op)
	case s.Op == Count && s.Field != "":
		return fmt.Errorf("%s takes no field", Count)
	case s.Op != Count && s.Field.Width() == 0:
		return fmt.Errorf("there is no field %q", s.Field)
	case len(s.When) > maxAxes+1:
		return fmt.Errorf("more than %d conditions", maxAxes+1)
	case slices.ContainsFunc(s.Fields(), Field.InHead) && !slices.ContainsFunc(s.When, Condition.needsPayload):
		return fmt.Errorf("it reads the payload, so it needs a condition on %s with a min of at least 1", Position)
	}
	for _, c := range s.When {
		if c.Field.Width() == 0 {
			return fmt.Errorf("there is no field %q", c.Field)
		}
		if c.Min > c.Max || uint32(max(c.Max, c.Mask)) > c.Field.largest() {
			return fmt.Errorf("a condition on %s needs min ≤ max, and max and mask of at most %d", c.Field, c.Field.largest())
		}
	}
	return nil
}

// Fields returns the fields that the statistic reads.
func (s Statistic) Fields() []Field {
	var fields []Field
	if s.Op != Count {
		fields = append(fields, s.Field)
	}
	for _, c := range s.When {
		fields = append(fields, c.Field)
	}
	return fields
}
