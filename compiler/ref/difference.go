package ref

import (
	"fmt"

	"github.com/wiresum/wiresum/traffic"
)

// Difference is where a target first departs from the reference on a packet.
type Difference struct {
	Stage  string `json:"stage"` // parse, flow table, accumulate or decide
	Detail string `json:"detail"`
}

func (d *Difference) String() string { return d.Stage + ": " + d.Detail }

// Compare returns nil if a target's result equals the reference's. Classes
// names the verdicts.
func Compare(want, got Result, classes []string) *Difference {
	differ := func(stage, what string, want, got any) *Difference {
		return &Difference{stage, fmt.Sprintf("%s is %v, and the reference has %v", what, got, want)}
	}
	switch {
	case want.Skip != got.Skip && (want.Skip == traffic.Collision || got.Skip == traffic.Collision):
		return differ("flow table", "the reason to skip", want.Skip, got.Skip)
	case want.Skip != got.Skip:
		return differ("parse", "the reason to skip", want.Skip, got.Skip)
	case want.Packets != got.Packets:
		return differ("flow table", "the packet count", want.Packets, got.Packets)
	case want.Midstream != got.Midstream:
		return differ("flow table", "the mid-stream flag", want.Midstream, got.Midstream)
	case len(want.Accumulators) != len(got.Accumulators):
		return differ("accumulate", "the number of accumulators", len(want.Accumulators), len(got.Accumulators))
	}
	for lane := range want.Accumulators {
		if want.Accumulators[lane] != got.Accumulators[lane] {
			return differ("accumulate", fmt.Sprintf("accumulator %d", lane),
				want.Accumulators[lane], got.Accumulators[lane])
		}
	}
	if want.Verdict != got.Verdict {
		return differ("decide", "the verdict", want.Verdict.Name(classes), got.Verdict.Name(classes))
	}
	if want.Settled != got.Settled {
		return differ("decide", "the settled flag", want.Settled, got.Settled)
	}
	return nil
}
