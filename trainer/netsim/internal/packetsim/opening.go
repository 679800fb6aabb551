package packetsim

import (
	"context"
	"time"

	"github.com/wiresum/wiresum/model/opening"
	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

// Stored TCP models were trained on openings of these bounds.
const (
	openingTime    = 6 * time.Second
	openingPackets = 5000 // for each flow, on average
)

// Open simulates the first seconds of a run: at most half of it, and less if the
// flows are fast. It goes on past the usual bounds until so many packets are sent in all.
func Open(n *network.Network, packets int) *opening.State {
	s := New(n, NS3Timers)
	runUntil := func(end time.Duration, packets int64) {
		for s.now < end && s.packetsSent() < packets {
			_ = s.RunUntil(context.Background(), min(end, s.now+s.now/16+time.Millisecond)) // only a context fails it
		}
	}
	runUntil(min(openingTime, n.Duration/2), openingPackets*int64(len(s.flows)))
	runUntil(n.Duration/2, int64(packets))
	state := &opening.State{Time: s.now.Seconds()}
	for i := range s.flows {
		flow := s.flows[i].sender.standing()
		flow.Finished = s.flows[i].receiver.finished.Seconds()
		state.Flows = append(state.Flows, flow)
	}
	for i := range s.ports {
		state.Backlog = append(state.Backlog, s.ports[i].waited/float64(time.Second))
	}
	return state
}

func (s *Simulator) packetsSent() (total int64) {
	for i := range s.flows {
		total += s.flows[i].sender.counters.Packets
	}
	return total
}

func (s *sender) standing() opening.Flow {
	if s.board.end == 0 {
		return opening.Flow{}
	}
	f := opening.Flow{
		Sent: float64(s.board.end), MeanRTT: s.rtt.mean().Seconds(),
		Window: float64(s.window.size) / mss, Threshold: float64(s.window.threshold) / mss,
	}
	if s.state == recovering {
		f.Window = f.Threshold
		if s.sim.now-s.advanced > s.rtt.smoothed*4/3 { // so a retransmission was lost
			f.Timeout = s.deadline.Seconds()
		}
	}
	if c, ok := s.control.(*cubic); ok {
		if f.LastMax = float64(c.lastMax); c.epoch != 0 {
			f.Plateau, f.Origin = float64(c.plateau), (c.epoch-c.minRTT).Seconds()+c.reach
		}
	}
	return f
}
