package congestion

import (
	"fmt"
	"math"

	"github.com/wiresum/wiresum/internal/rwnd"
	"github.com/wiresum/wiresum/model/policy"
)

// Reward is a way to score a flow's window by the interval that followed.
type Reward string

// The rewards.
const (
	// Share pays for a flow's share of its port, and charges for the queue that
	// its window can put in front of the others.
	Share Reward = "share"
	// Paper is Algorithm 1 of the thesis.
	Paper Reward = "paper"
)

// outcome is what followed the choice of a window.
type outcome struct {
	window, lastWindow         uint32
	throughput, lastThroughput float64 // shares of the port's capacity
	sent                       uint64
	port                       *Observation
}

func (r Reward) function() (func(outcome) float64, error) {
	switch r {
	case Share:
		return shareReward, nil
	case Paper:
		return paperReward, nil
	}
	return nil, fmt.Errorf("there is no reward %q; choose %s or %s", r, Share, Paper)
}

// shareReward is highest where flows share a full port in proportion to their
// priorities, with the least queue that does so.
func shareReward(o outcome) float64 {
	const (
		alone      = 0.02 // the weight of flows that have yet to come
		lossFactor = 3
		leastShare = 0.01
		mostCost   = 10
	)
	unit := max(8<<10, o.port.Rate*1e6/8*0.0005) // a queue of 8 KiB, or of half a millisecond
	cost := float64(o.window) / unit * (float64(o.port.Flows-1) + alone) / priority(o.sent)
	if o.port.Rule() == policy.Congested {
		cost *= lossFactor
	}
	return math.Log(max(leastShare, o.throughput/rwnd.PayloadShare)) - min(cost, mostCost)
}

// priority favours young flows, most of which are small. The oldest get back
// what they gave up, from those in between.
func priority(sent uint64) float64 {
	switch {
	case sent < 1<<20:
		return 20
	case sent < 4<<20:
		return 1
	}
	return 12
}

// paperReward has the values as printed. It reads the first test as "within 5%
// either way", without which the second could never hold, and gives nothing for
// an unchanged window, which the algorithm leaves out.
func paperReward(o outcome) float64 {
	const equalThreshold = 0.05
	lowered, raised := -5.0, 5.0
	if change := o.throughput - o.lastThroughput; math.Abs(change) < equalThreshold*o.lastThroughput {
		lowered, raised = 5, -2
	} else if change < 0 {
		lowered, raised = -10, 10
	}
	switch {
	case o.window < o.lastWindow:
		return lowered
	case o.window > o.lastWindow:
		return raised
	}
	return 0
}
