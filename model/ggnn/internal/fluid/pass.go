package fluid

import (
	"math"
	"math/rand/v2"
)

// pass is one run of the fluid, from the end of the opening to the end.
type pass struct {
	*Network
	step, began float64
	steps       int
	stretch     float64 // how much longer the run is than the pass
	queues      []queue
	active      []*queue
	senders     []sender
}

// newPass begins a round trip before the opening ends, to fill the links. It
// shrinks a long run, flows and all, to take no more than maxSteps.
func newPass(n *Network, mayQueue []bool, step, longestTrip float64, random *rand.Rand) *pass {
	from := n.Opening.Time
	p := &pass{
		Network: n, step: step, began: from - longestTrip, stretch: max(1, (n.Duration-from)/(maxSteps*step)),
		queues: make([]queue, len(n.Ports)), senders: make([]sender, len(n.Flows)),
	}
	shrunk := func(time float64) float64 { return min(time, from+(time-from)/p.stretch) }
	p.steps = int(math.Ceil((shrunk(n.Duration) - p.began) / step))
	for i, port := range n.Ports {
		port.Limit -= min(1, port.Limit/2) // packets come in pairs, and so overflow sooner
		if p.queues[i] = (queue{Port: port, capacity: port.Rate * step}); mayQueue[i] {
			p.active = append(p.active, &p.queues[i])
		}
	}
	for i, flow := range n.Flows {
		flow.Start, flow.Stop, flow.Size = shrunk(flow.Start), shrunk(flow.Stop), (flow.Size-n.opened(i))/p.stretch
		s := &p.senders[i]
		*s = newSender(flow, n.BaseRTT(flow.Path), random)
		s.resume(n.Opening.Flows[i], from)
		s.stages = p.roundTrip(mayQueue, flow.Path, s.baseRTT)
	}
	for _, q := range p.active {
		q.admitted, q.front = newHistory[float64](p.longestWait(q)), newHistory[moment](q.longestDelay)
	}
	return p
}

func (p *pass) longestWait(q *queue) int { return int(min(q.Limit/q.capacity, float64(p.steps))) + 4 }

// roundTrip has a stage for each port that may queue, there and back.
func (p *pass) roundTrip(mayQueue []bool, path []int, baseRTT float64) (stages []stage) {
	var due []float64 // when a round trip through empty queues leaves each stage behind
	elapsed := 0.0
	for i := range 2 * len(path) {
		s, port := stage{weight: 1, hop: i}, 0
		if i < len(path) {
			port = path[i]
		} else {
			s.weight, s.hop, port = ackSize, -1, path[2*len(path)-1-i]^1
		}
		if s.queue = &p.queues[port]; mayQueue[port] { // as a first port always may
			stages, due = append(stages, s), append(due, 0)
		}
		elapsed += s.queue.Delay
		due[len(due)-1] = elapsed
	}
	due[len(due)-1] = baseRTT
	laid := 0 // so that the errors of rounding cancel
	for i := range stages {
		s := &stages[i]
		s.delay = max(1, int(math.Round(due[i]/p.step))-laid)
		laid += s.delay
		s.admitted = newHistory[parcel](s.delay + p.longestWait(s.queue))
		s.queue.longestDelay = max(s.queue.longestDelay, s.delay)
		if s.hop >= 0 { // a later acknowledgement makes up for a lost one
			s.queue.stages = append(s.queue.stages, s)
		}
	}
	return stages
}

func (p *pass) run() {
	for t := 1; t <= p.steps; t++ {
		now := p.began + float64(t)*p.step
		for i := range p.senders {
			s := &p.senders[i]
			s.advance(now, s.stages[len(s.stages)-1].delivered(t))
			s.stages[0].offer(t, parcel{data: s.sent})
			for j := 1; j < len(s.stages); j++ {
				s.stages[j].offer(t, s.stages[j-1].delivered(t))
			}
		}
		for _, q := range p.active {
			q.serve(t)
		}
	}
}

// addTo adds a share of the whole run, opening and pass, to an estimate.
func (p *pass) addTo(e *Estimate, share float64) {
	for i := range p.senders {
		p.addFlow(&e.Flows[i], i, share)
	}
	for i, q := range p.queues {
		share := share * p.step * p.stretch / p.Duration
		e.Ports[i].Use += share * q.levels / q.Limit
		e.Ports[i].Busy += share * q.busy
		e.Ports[i].Full += share * q.full
	}
}

func (p *pass) addFlow(f *FlowEstimate, flow int, share float64) {
	s, before := &p.senders[flow], p.Opening.Flows[flow]
	opened, passed := p.opened(flow), s.heard.data*p.stretch
	active := max(s.Stop, p.Opening.Time+(s.Stop-p.Opening.Time)*p.stretch) - p.Flows[flow].Start - s.baseRTT/2
	if before.Finished > 0 {
		active = before.Finished - p.Flows[flow].Start
	}
	logRate := math.Log(max(opened+passed, min(1, p.Flows[flow].Size)) / max(active, s.baseRTT))
	f.LogRate += share * logRate
	f.LogSquare += share * logRate * logRate
	f.Reductions += share * s.reductions
	f.Timeouts += share * s.timeouts
	wait := 0.0
	for _, st := range s.stages {
		wait += st.waited / st.queue.Rate / max(st.offered, 1)
		if st.hop >= 0 {
			f.Losses[st.hop] += share * max(st.losses, 0)
		}
	}
	f.Wait += share * (passed*wait + opened*max(before.MeanRTT-s.baseRTT, 0)) / max(opened+passed, 1)
}
