package rwndtrain

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/trainer/netsim"
)

// simulation is a run in the built-in simulator. Its ports are the receivers'.
type simulation struct {
	*netsim.Simulator
	scenario  *Scenario
	transfers []Transfer
	ports     map[int]int // by receiver: the simulator's port that sends to it
	open      []int       // the flows that start before the next step, and have not finished
}

func (s *Scenario) newSimulation(transfers []Transfer) (*simulation, error) {
	const (
		hopDelay   = 0.005 // ms
		hostBuffer = 16_000
	)
	t := &netsim.Topology{Duration: s.Patience(transfers).Seconds()}
	sim := &simulation{scenario: s, transfers: transfers, ports: map[int]int{}}
	added := map[int]bool{}
	for i, link := range s.Links() {
		l := netsim.Link{ID: i, LHS: link[0], RHS: link[1], Bandwidth: s.FabricRate, Delay: hopDelay}
		if link[0] < FirstSwitch {
			l.Delay += s.Delay / 4
		}
		if slices.Contains(s.Receivers(), link[0]) {
			l.Bandwidth, sim.ports[link[0]] = s.Rate, 2*i+1
		}
		t.Links = append(t.Links, l)
		for _, id := range link {
			node := netsim.Node{ID: id, QueueSize: s.Buffer}
			if id < FirstSwitch {
				node.Algorithm, node.QueueSize = netsim.Cubic, hostBuffer
			}
			if !added[id] {
				added[id], t.Nodes = true, append(t.Nodes, node)
			}
		}
	}
	routes := map[[2]int][]int{}
	for _, pair := range s.Pairs {
		routes[pair] = s.Route(pair[0], pair[1])
	}
	for i, f := range transfers {
		t.Flows = append(t.Flows, netsim.Flow{ID: i, HostA: f.Sender, HostB: f.Receiver, Start: f.Start.Seconds(), DataLimit: &f.Bytes, Route: routes[[2]int{f.Sender, f.Receiver}]})
	}
	var err error
	sim.Simulator, err = netsim.NewSimulator(t, netsim.SimulatorOptions{LinuxTimers: true})
	return sim, err
}

// run calls act before every step, and returns the completion times.
func (sim *simulation) run(ctx context.Context, step time.Duration, act func(now time.Duration)) ([]time.Duration, error) {
	times, patience := make([]time.Duration, len(sim.transfers)), sim.scenario.Patience(sim.transfers)
	for now, next := time.Duration(0), 0; next < len(times) || len(sim.open) > 0; now += step {
		if now > patience {
			return nil, fmt.Errorf("the flows did not finish in %s; a window under two segments waits for every delayed acknowledgement", patience.Round(time.Second))
		}
		for ; next < len(times) && sim.transfers[next].Start <= now+step; next++ {
			sim.open = append(sim.open, next)
		}
		act(now)
		sim.open = slices.DeleteFunc(sim.open, func(flow int) bool {
			finished := sim.Flow(flow).Finished
			times[flow] = finished - sim.transfers[flow].Start
			return finished > 0
		})
		if err := sim.RunUntil(ctx, now+step); err != nil {
			return nil, err
		}
	}
	return times, nil
}

// Simulate returns the completion times of CUBIC, under a table as firmware
// applies it, though every millisecond and not on every packet; or alone, if
// table is nil. The rtt is as a Controller's.
func (s *Scenario) Simulate(ctx context.Context, transfers []Transfer, table *rwnd.Table, rtt time.Duration) ([]time.Duration, error) {
	sim, err := s.newSimulation(transfers)
	if err != nil {
		return nil, err
	}
	if table == nil {
		return sim.run(ctx, time.Second, func(time.Duration) {})
	}
	type flowState struct {
		epoch, delivered int64
		begun            bool
	}
	flows, meters, port := make([]flowState, len(transfers)), make([]rwnd.Meter, maxHosts+1), rwnd.PortOf(s.Rate, rtt)
	return sim.run(ctx, time.Millisecond, func(now time.Duration) {
		for _, i := range sim.open {
			f, meter, delivered := &flows[i], &meters[transfers[i].Receiver], sim.Flow(i).Delivered
			// An epoch of 0 would look as if the flow had been counted.
			meter.Count(now+rwnd.Epoch, &f.epoch, uint64(delivered), uint64(delivered-f.delivered), delivered > f.delivered || !f.begun)
			f.delivered, f.begun = delivered, true
			sim.SetWindow(i, int64(rwnd.Double(table[meter.State(port, uint64(delivered)).Row()], port.Doublings)))
		}
	})
}

// SimulateLoop returns the completion times of CUBIC under a new controller,
// whose Rates it sets.
func (s *Scenario) SimulateLoop(ctx context.Context, transfers []Transfer, c *Controller, interval time.Duration) ([]time.Duration, error) {
	sim, err := s.newSimulation(transfers)
	if err != nil {
		return nil, err
	}
	c.Rates = map[uint32]float64{}
	for receiver := range sim.ports {
		c.Rates[uint32(receiver)] = s.Rate
	}
	return sim.run(ctx, interval, func(now time.Duration) {
		c.Step(now, sim.snapshot())
		for _, i := range sim.open {
			window := c.flows[simulatedFlow(i)].Window
			if window == 0 {
				window = c.ports[uint32(transfers[i].Receiver)].Newcomer
			}
			sim.SetWindow(i, int64(window))
		}
	})
}

func simulatedFlow(index int) rwnd.Flow {
	return rwnd.Flow{Sender: netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte(index >> 16), byte(index >> 8), byte(index)}), 1)}
}

func (sim *simulation) snapshot() rwnd.Snapshot {
	const segmentsPerACK = 2
	s := rwnd.Snapshot{Ports: map[uint32]rwnd.PortCounters{}}
	for receiver, port := range sim.ports {
		tx, rx := sim.Port(port), sim.Port(port^1)
		s.Ports[uint32(receiver)] = rwnd.PortCounters{
			RxPackets: uint64(rx.Packets), TxPackets: uint64(tx.Packets), RxBytes: uint64(rx.Bytes), TxBytes: uint64(tx.Bytes), TxDropped: uint64(tx.Drops),
		}
	}
	for _, i := range sim.open {
		f := sim.Flow(i)
		s.Flows = append(s.Flows, rwnd.FlowCounters{
			Flow: simulatedFlow(i), Port: uint32(sim.transfers[i].Receiver), Packets: uint64(f.Packets / segmentsPerACK), Bytes: uint64(f.Delivered),
		})
	}
	return s
}
