package ir

import (
	"slices"

	"github.com/wiresum/wiresum/traffic"
)

// Track keeps statistics of packet fields, one in each lane of Into. They are
// plain numbers without an offset, and begin anew with a flow's first packet.
type Track struct {
	Lanes traffic.Statistics `json:"lanes"`
	Into  string             `json:"into"`
}

// Kind implements Stage.
func (Track) Kind() string { return "track" }

func (s Track) check(c *checker) {
	err := s.Lanes.Validate()
	c.require(err == nil, "%w", err)
	into := c.set(s.Into, true)
	c.require(into.Lanes == len(s.Lanes) && into.Storage == Packed,
		"%s must be packed, with %d lanes", s.Into, len(s.Lanes))
	for i, statistic := range s.Lanes {
		c.require(statistic.Name == "", "lane %d has a name, and no user's text may reach firmware", i)
		c.require(int64(statistic.Largest(c.program.Window)) < 1<<into.Width, "lane %d can overflow", i)
		for _, field := range statistic.Fields() {
			c.require(c.value(string(field)).Storage == Input, "%s is no input", field)
		}
	}
	c.require(!slices.ContainsFunc(c.program.Stages, func(stage Stage) bool {
		other, ok := stage.(Accumulate)
		return ok && other.Into == s.Into
	}), "%s holds statistics, and cannot take weights", s.Into)
}

// Digit takes as many bits of In as Out has, from the bit Low up. A product is
// the sum of a row for each digit of its factor. If Rectified, Out is zero
// unless the top bit of In is set, which makes the digits those of max(0, sum).
type Digit struct {
	In        Operand `json:"in"`
	Low       int     `json:"low"`
	Rectified bool    `json:"rectified,omitempty"`
	Out       string  `json:"out"`
}

// Kind implements Stage.
func (Digit) Kind() string { return "digit" }

func (s Digit) check(c *checker) {
	in, out := c.operand(s.In), c.set(s.Out, false)
	c.require(out.Lanes == 1 && s.Low >= 0 && s.Low <= in.Width-out.Width,
		"%s has too few bits for %s", in.Name, out.Name)
}
