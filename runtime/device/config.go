package device

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/traffic"
)

// Config is all that the operator sets, apart from the model.
type Config struct {
	Policy     Policy
	Treatments map[string]Treatment // by class name, "unknown" included; others are only counted
	Never      []traffic.Match      // flows that no action touches
	Forwarding map[uint32]uint32    // from port to port; others go to their pair, 0 and 1, 2 and 3...
	// Ports come under a window policy's control, by name. Others stay as they are.
	Ports map[string]rwnd.Port
}

// Policy says when a verdict is acted on.
type Policy struct {
	// Settle, if set, is the earliest packet that may settle a verdict. A model
	// without a settling margin settles there, and not at the end of its window.
	Settle uint16 `json:"settle"`
	// ActOnMidstream extends actions to TCP flows met without their SYN.
	ActOnMidstream bool `json:"act_on_midstream"`
	// Observe counts what each action would do, and does nothing.
	Observe bool `json:"observe"`
}

// DefaultPolicy is what firmware starts with.
var DefaultPolicy = Policy{}

// Treatment is a class's action: what happens to the packets of a flow with a settled verdict.
// The zero Treatment only counts and reports.
type Treatment struct {
	Mark  bool   `json:"mark,omitzero"` // set DSCP
	DSCP  uint8  `json:"dscp,omitzero"`
	Steer bool   `json:"steer,omitzero"` // send to Port
	Port  uint32 `json:"port,omitzero"`
	Drop  bool   `json:"drop,omitzero"`
	Limit Limit  `json:"limit,omitzero"` // on all the class's flows together; packets over it are dropped
}

// Limit is a rate, in bytes of IP for each period of frame.PeriodBits.
type Limit uint32

const bitsPerSecond = 8e6 / float64(1<<frame.PeriodBits) // of a Limit of 1

// The rates that a Limit can be. At the least, a burst is two full packets; at the most, it fills 32 bits.
const (
	MinRate = 100e3
	MaxRate = 100e9
)

// LimitOf returns the limit of a rate in bits per second.
func LimitOf(rate float64) Limit { return Limit(math.Round(rate / bitsPerSecond)) }

func (l Limit) String() string {
	rate, prefix := float64(l)*bitsPerSecond/1e3, 0
	for ; rate >= 999.5; prefix++ {
		rate /= 1e3
	}
	return fmt.Sprintf("%.3g%cbit", rate, "kMG"[prefix])
}

// String describes an action in the words of a config file.
func (t Treatment) String() string {
	if t.Drop {
		return "drop"
	}
	var parts []string
	if t.Mark {
		parts = append(parts, fmt.Sprintf("dscp %d", t.DSCP))
	}
	if t.Steer {
		parts = append(parts, fmt.Sprintf("port %d", t.Port))
	}
	if t.Limit > 0 {
		parts = append(parts, "rate "+t.Limit.String())
	}
	if parts == nil {
		return "count"
	}
	return strings.Join(parts, " and ")
}

// Outcome is what firmware does with a packet of a flow, and why. It is the reference for every target.
func (c *Config) Outcome(key traffic.Key, class string, settled, midstream bool) frame.Outcome {
	switch t := c.Treatments[class]; {
	case !settled:
		return frame.Provisional
	case t == Treatment{}:
		return frame.NoRule
	case midstream && !c.Policy.ActOnMidstream:
		return frame.Midstream
	case slices.ContainsFunc(c.Never, func(m traffic.Match) bool { return m.Holds(key) }):
		return frame.Exempt
	case c.Policy.Observe:
		return frame.Observed
	case t.Drop:
		return frame.Dropped
	}
	return frame.Applied
}

// Describe says what an outcome means for a flow whose class has the action.
func (t Treatment) Describe(o frame.Outcome) string {
	switch o {
	case frame.Provisional, frame.NoRule:
		return Treatment{}.String()
	case frame.Midstream:
		return "none: met mid-stream"
	case frame.Exempt:
		return "none: exempt"
	case frame.Observed:
		return "none: would " + t.String()
	case frame.Dropped:
		return Treatment{Drop: true}.String()
	}
	if t.Drop || t == (Treatment{}) {
		return "a rule that has changed since"
	}
	return t.String()
}

// Patterns returns Never as firmware holds it.
func (c *Config) Patterns() (patterns []traffic.Pattern) {
	for _, m := range c.Never {
		for _, part := range m.Aligned() {
			for _, pattern := range part.Patterns() {
				if !slices.Contains(patterns, pattern) {
					patterns = append(patterns, pattern)
				}
			}
		}
	}
	return patterns
}
