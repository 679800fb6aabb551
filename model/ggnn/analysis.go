package ggnn

import (
	"math"

	"github.com/wiresum/wiresum/model/ggnn/internal/fluid"
	"github.com/wiresum/wiresum/model/opening"
)

// Analysis is what physics says of a network. It is the same for all models of one Shape.Opening.
type Analysis struct {
	Network  *Network
	Baseline Prediction // the fluid model's, uncorrected
	Queues   []int      // the ports that carry data; the others count as empty

	flows []flowFacts
	ports []portFacts
}

// flowFacts and portFacts are in segments and seconds.
type flowFacts struct {
	fluid.Flow
	fluid.FlowEstimate
	opening                     opening.Flow
	rate, baseRTT               float64
	bottleneck, firstHop, share float64 // rates; share is an equal one of the tightest port
	buffer                      float64 // at the port where it loses most
	opened, openingRate         float64 // the share of its time that lies in the opening, and its rate there
}

func (f *flowFacts) rtt() float64    { return f.baseRTT + f.Wait }
func (f *flowFacts) window() float64 { return f.rate * f.rtt() }

type portFacts struct {
	fluid.Port
	fluid.PortEstimate
	flows              float64
	carried, cubic     float64 // rates: of all flows, and of CUBIC's
	burst              float64 // the rate at which its flows can arrive
	reverseUse         float64
	opened, openingUse float64
}

func (p *portFacts) load() float64 { return min(p.carried/p.Rate, 1) }

// Analyze checks a network and runs the fluid model.
func Analyze(n *Network) (*Analysis, error) {
	if err := n.check(); err != nil {
		return nil, err
	}
	plain := n.fluid()
	estimate := plain.Estimate()
	a := &Analysis{Network: n}
	for i, port := range plain.Ports {
		a.ports = append(a.ports, portFacts{Port: port, PortEstimate: estimate.Ports[i], reverseUse: estimate.Ports[i^1].Use})
		if o := n.Opening; o.Time > 0 {
			a.ports[i].opened, a.ports[i].openingUse = o.Time/n.Duration,
				o.Backlog[i]/fluid.PacketSize/port.Limit/o.Time
		}
		a.Baseline.Use = append(a.Baseline.Use, estimate.Ports[i].Use)
	}
	for i, flow := range plain.Flows {
		a.addFlow(flowFacts{
			Flow: flow, opening: n.Opening.Flows[i], FlowEstimate: estimate.Flows[i], rate: math.Exp(estimate.Flows[i].LogRate),
			baseRTT: plain.BaseRTT(flow.Path), bottleneck: plain.Bottleneck(flow.Path), firstHop: plain.Ports[flow.Path[0]].Rate,
		})
	}
	for i := range a.flows {
		a.findLimits(&a.flows[i])
	}
	for i := range a.ports {
		if a.ports[i].flows > 0 {
			a.Queues = append(a.Queues, i)
		}
	}
	return a, nil
}

func (a *Analysis) addFlow(f flowFacts) {
	if span := min(a.Network.Opening.Time, f.Stop) - f.Start; f.opening.Finished > 0 {
		f.opened, f.openingRate = 1, f.rate
	} else if span > 0 {
		f.opened, f.openingRate = span/(f.Stop-f.Start), f.opening.Sent/span
	}
	pace := 2 * f.bottleneck // in slow start
	for _, port := range f.Path {
		p := &a.ports[port]
		p.flows++
		p.carried += f.rate
		p.cubic += f.rate * indicator(f.Cubic)
		p.burst += pace
		pace = min(pace, p.Rate)
	}
	a.flows = append(a.flows, f)
	a.Baseline.RTT = append(a.Baseline.RTT, f.rtt()*1e3)
	a.Baseline.Rate = append(a.Baseline.Rate, megabits(f.rate))
}

func (a *Analysis) findLimits(f *flowFacts) {
	f.share = f.bottleneck
	most := -1.0
	for hop, port := range f.Path {
		p := &a.ports[port]
		f.share = min(f.share, p.Rate/p.flows)
		if f.Losses[hop] > most {
			most, f.buffer = f.Losses[hop], p.Limit
		}
	}
}

// ClosedForm is the simplest estimate: each flow has its base RTT and an equal
// share of its tightest port, and the queues are empty.
func (a *Analysis) ClosedForm() Prediction {
	p := Prediction{Use: make([]float64, len(a.ports))}
	for _, f := range a.flows {
		p.RTT, p.Rate = append(p.RTT, f.baseRTT*1e3), append(p.Rate, megabits(f.share))
	}
	return p
}

func megabits(segments float64) float64 { return segments * fluid.PayloadSize * 8 / 1e6 }

func indicator(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
