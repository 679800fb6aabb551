package rwndtrain

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model/rwnd"
)

const (
	discount    = 0.6
	criticRate  = 0.02
	actorRate   = 0.01
	entropyPull = 0.05 // keeps every window in play
	maxError    = 5
)

// Learner is a one-step actor-critic. The actor is a policy's softmax; the
// critic is a sum of a value for the state and one for the window in force,
// whose promise the next choice cannot take back. Every flow teaches both.
type Learner struct {
	reward func(outcome) float64
	random *rand.Rand
	pace   float64 // scales the actor's rate

	stateValues  [rwnd.Stages][rwnd.FlowBins][rwnd.Loads]float64
	windowValues [rwnd.FlowBins][rwnd.MaxWindows + 1]float64
}

// NewLearner returns a learner whose critic knows nothing yet.
func NewLearner(reward Reward, seed uint64) (*Learner, error) {
	function, err := reward.function()
	return &Learner{reward: function, random: rand.New(rand.NewPCG(seed, 1)), pace: 1}, err
}

// situation is what the critic values.
type situation struct {
	rwnd.State
	held int // one more than the index of the window in force, or 0
}

type transition struct {
	from, to situation
	reward   float64
}

// trail is what a learner remembers of a flow.
type trail struct {
	at         situation
	held       int
	throughput float64
	// silence is what the port could have sent since the flow was last active. A
	// window that stalls a flow must answer for it.
	silence float64
	// pending waits a step: if the flow does not go on, its last interval was cut
	// short by its end and says nothing about the window.
	pending *transition
}

// step learns from a flow's past, and draws the index of its next window.
func (l *Learner) step(p *rwnd.Policy, f *FlowDecision, state rwnd.State) int {
	t := &f.trail
	if t.pending != nil {
		l.learn(p, *t.pending)
	}
	here, throughput := situation{state, t.held}, float64(f.ByteDiff)/(f.port.capacity()+t.silence)
	if t.held > 0 {
		o := outcome{window: f.Window, lastWindow: f.Window, throughput: throughput, lastThroughput: t.throughput, stage: t.at.Stage, port: &f.port.Observation}
		if t.at.held > 0 {
			o.lastWindow = rwnd.Double(p.Windows[t.at.held-1], f.port.doublings)
		}
		t.pending = &transition{t.at, here, l.reward(o)}
	}
	action, draw := 0, l.random.Float64()
	for _, chance := range chances(p, state)[:len(p.Windows)-1] {
		if draw -= chance; draw >= 0 {
			action++
		}
	}
	t.at, t.held, t.throughput, t.silence = here, action+1, throughput, 0
	return action
}

func chances(p *rwnd.Policy, state rwnd.State) []float64 {
	scores := make([]float64, len(p.Windows))
	p.Scores(scores, state)
	total := floats.LogSumExp(scores)
	for i := range scores {
		scores[i] = math.Exp(scores[i] - total)
	}
	return scores
}

func (l *Learner) values(s situation) (state, window *float64) {
	return &l.stateValues[s.Stage][s.Flows][s.Load], &l.windowValues[s.Flows][s.held]
}

func (l *Learner) learn(p *rwnd.Policy, t transition) {
	state, window := l.values(t.from)
	nextState, nextWindow := l.values(t.to)
	surprise := t.reward + discount*(*nextState+*nextWindow) - (*state + *window)
	*state += criticRate * surprise
	*window += criticRate * surprise

	surprise = min(max(surprise, -maxError), maxError)
	gradient, action := chances(p, t.from.State), t.to.held-1
	surprise -= entropyPull * math.Log(max(gradient[action], 1e-9)*float64(len(gradient)))
	gradient[action]--
	for _, feature := range t.from.Features() {
		floats.AddScaled(p.Weights[feature], -l.pace*actorRate*surprise, gradient)
	}
}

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
	// Time scores no interval, and a Learner cannot use it: Train searches for the
	// windows under which whole runs finish soonest.
	Time Reward = "time"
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
	return nil, fmt.Errorf("there is no reward %q; choose %s, %s or %s, or in training %s",
		r, Share, Short, Paper, Time)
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
