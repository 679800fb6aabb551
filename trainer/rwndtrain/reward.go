package rwndtrain

import (
	"fmt"
	"math"

	"github.com/wiresum/wiresum/model/rwnd"
)

// Reward is a way to score a flow's window by the interval that followed.
type Reward string

// The rewards.
const (
	// Share pays for a flow's share of its port, and charges for the queue that
	// its window can put in front of the others. Young flows come first, and the
	// rest take turns, the oldest first.
	Share Reward = "share"
	// Short is Share without the turns: the least mean time over all flows, at
	// the expense of the largest.
	Short Reward = "short"
	// Paper is Algorithm 1 of the thesis.
	Paper Reward = "paper"
)

// outcome is what followed the choice of a window.
type outcome struct {
	window, lastWindow         uint32
	throughput, lastThroughput float64 // shares of the port's capacity
	stage                      uint8   // when the window was chosen
	port                       *Observation
}

func (r Reward) function() (func(outcome) float64, error) {
	switch r {
	case Share:
		return priorities{35, 35, 35, 10, 0.5, 0.5, 1, 2, rwnd.Leading: 200}.reward, nil
	case Short:
		return priorities{50, 50, 50, 30, 15, 0.5, 0.5, 0.5, rwnd.Leading: 1}.reward, nil
	case Paper:
		return paperReward, nil
	}
	return nil, fmt.Errorf("there is no reward %q; choose %s, %s or %s", r, Share, Short, Paper)
}

// priorities weigh a flow by its stage.
type priorities [rwnd.Stages]float64

// reward is highest where flows share a full port in proportion to their
// priorities, with the least queue that does so.
func (p priorities) reward(o outcome) float64 {
	const (
		newcomers  = 0.005 // the weight of flows that have yet to come
		fullShare  = 0.9   // of its capacity, from which a port has a queue
		idleFactor = 0.05
		lossFactor = 3
		leastShare = 0.01
		mostCost   = 10
	)
	unit := max(8<<10, o.port.Rate*1e6/8*0.0005) // a queue of 8 KiB, or of half a millisecond
	cost := float64(o.window) / unit * (float64(o.port.Flows-1)/p[o.stage] + newcomers)
	if o.port.Rule() == rwnd.Congested {
		cost *= lossFactor
	} else if float64(o.port.TxBytes) < fullShare*o.port.capacity() {
		cost *= idleFactor
	}
	return math.Log(max(leastShare, o.throughput/rwnd.PayloadShare)) - min(cost, mostCost)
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
