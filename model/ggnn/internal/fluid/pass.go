package fluid

import (
	"math"
	"math/rand/v2"
)

// pass is one run of the fluid from start to end.
type pass struct {
	step     float64
	steps    int // taken so far
	duration float64
	queues   []queue
	active   []*queue
	senders  []sender
}

// newPass shrinks a long run, flows and all, to last no longer than a horizon.
func newPass(n *Network, mayQueue []bool, horizon float64, random *rand.Rand) *pass {
	shrink := min(1, horizon/n.Duration)
	p := &pass{duration: shrink * n.Duration, queues: make([]queue, len(n.Ports)), senders: make([]sender, len(n.Flows))}
	for i, port := range n.Ports {
		port.Limit -= min(Knob[8], port.Limit/2) // packets come in pairs, and so overflow sooner
		if p.queues[i] = (queue{Port: port, admitted: newHistory[float64](0), front: newHistory[moment](0)}); mayQueue[i] {
			p.active = append(p.active, &p.queues[i])
		}
	}
	for i, flow := range n.Flows {
		flow.Start, flow.Stop, flow.Size = shrink*flow.Start, shrink*flow.Stop, shrink*flow.Size
		s := &p.senders[i]
		*s = newSender(flow, n.BaseRTT(flow.Path), random)
		s.stages = p.roundTrip(mayQueue, flow.Path, s.baseRTT)
	}
	return p
}

func (p *pass) roundTrip(mayQueue []bool, path []int, baseRTT float64) (stages []stage) {
	for i := range 2 * len(path) {
		s, port := stage{weight: 1, hop: i, admitted: newHistory[parcel](0)}, 0
		if i < len(path) {
			port = path[i]
		} else {
			s.weight, s.hop, port = ackSize, -1, path[2*len(path)-1-i]^1
		}
		if s.queue = &p.queues[port]; mayQueue[port] { // as a first port always may
			if i > 0 {
				s.due = stages[len(stages)-1].due
			}
			stages = append(stages, s)
		}
		stages[len(stages)-1].due += s.queue.Delay
	}
	stages[len(stages)-1].due = baseRTT
	for i := range stages {
		if s := &stages[i]; s.hop >= 0 { // a later acknowledgement makes up for a lost one
			s.queue.stages = append(s.queue.stages, s)
		}
	}
	return stages
}

// setStep begins with a step, or goes on with one that is n times the last.
func (p *pass) setStep(step float64, n int) {
	last, all := p.steps, p.duration/step
	longestWait := func(q *queue) int { return int(min(q.Limit/(q.Rate*step), all)) + 4 }
	longestDelay := map[*queue]int{}
	for i := range p.senders {
		laid := 0 // so that the errors of rounding cancel
		for j := range p.senders[i].stages {
			s := &p.senders[i].stages[j]
			s.delay = max(1, int(math.Round(min(s.due/step, all)))-laid)
			laid += s.delay
			s.admitted = s.admitted.thin(last, n, s.delay+longestWait(s.queue))
			longestDelay[s.queue] = max(longestDelay[s.queue], s.delay)
		}
	}
	for _, q := range p.active {
		q.capacity = q.Rate * step
		q.admitted, q.front = q.admitted.thin(last, n, longestWait(q)), q.front.thin(last, n, longestDelay[q])
		for i, m := range q.front {
			step := (m.step + n - 1) / n
			q.front[i] = moment{step, (float64(step*n-m.step) + m.rest) / float64(n)}
		}
	}
	p.step, p.steps = step, last/n
}

// run takes steps until there have been so many.
func (p *pass) run(steps int) {
	for t := p.steps + 1; t <= steps; t++ {
		now := float64(t) * p.step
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
	p.steps = steps
}

func (p *pass) addTo(e *Estimate, share float64) {
	for i := range p.senders {
		s, f := &p.senders[i], &e.Flows[i]
		logRate := math.Log(max(s.heard.data, 1) / max(s.Stop-s.Start-s.baseRTT/2, s.baseRTT))
		f.LogRate += share * logRate
		f.LogSquare += share * logRate * logRate
		f.Reductions += share * s.reductions
		f.Timeouts += share * s.timeouts
		f.Settled += share * s.settled
		for _, st := range s.stages {
			f.Wait += share * st.waited / st.queue.Rate / max(st.offered, 1)
			if st.hop >= 0 {
				f.Losses[st.hop] += share * max(st.losses, 0)
			}
		}
	}
	for i, q := range p.queues {
		share := share / (q.Rate * p.step * float64(p.steps))
		e.Ports[i].Use += share * q.levels / q.Limit
		e.Ports[i].Busy += share * q.busy
		e.Ports[i].Full += share * q.full
	}
}
