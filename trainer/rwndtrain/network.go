// Package rwndtrain learns to avoid congestion by limiting TCP's receive
// windows, after Gustavo Diel's RSCAT: a forest names each port's load, and an
// actor-critic picks each flow's window. It also holds the scenarios, and runs
// them in the built-in simulator.
package rwndtrain

import "slices"

// FirstSwitch is the lowest node number of a switch. Hosts have their own numbers.
const FirstSwitch = 1000

// neighbours returns the scenario's whole topology.
func (s *Scenario) neighbours() map[int][]int {
	graph := map[int][]int{}
	join := func(a, b int) { graph[a], graph[b] = append(graph[a], b), append(graph[b], a) }
	switch s.Topology {
	case "tree": // depth 3 and fan-out 2, numbered as a heap
		for host := range 8 {
			join(1+host, FirstSwitch+4+host/2)
		}
		for child := 2; child < 8; child++ {
			join(FirstSwitch+child, FirstSwitch+child/2)
		}
	case "fat-tree": // k = 4, with one host at each edge switch as in the thesis
		const edge, aggregation, core = FirstSwitch, FirstSwitch + 8, FirstSwitch + 16
		for i := range 8 {
			join(1+i, edge+i)
			for j := range 2 {
				join(edge+i, aggregation+i&^1+j)
				join(aggregation+i, core+i%2*2+j)
			}
		}
	default:
		for host := range maxHosts {
			join(1+host, FirstSwitch)
		}
	}
	return graph
}

// Route returns the nodes of a shortest path between two hosts. The next hop
// depends on the destination alone, so that routing tables can hold it.
func (s *Scenario) Route(from, to int) []int {
	graph := s.neighbours()
	distance := map[int]int{to: 0}
	for queue := []int{to}; len(queue) > 0; queue = queue[1:] {
		for _, next := range graph[queue[0]] {
			if _, seen := distance[next]; !seen {
				distance[next], queue = distance[queue[0]]+1, append(queue, next)
			}
		}
	}
	route := []int{from}
	for at := from; at != to; route = append(route, at) {
		closer := slices.DeleteFunc(slices.Clone(graph[at]), func(next int) bool { return distance[next] >= distance[at] })
		at = closer[(to>>(distance[at]%2))%len(closer)]
	}
	return route
}

// Links returns the links that the pairs use in either direction, each with
// its lower node first.
func (s *Scenario) Links() (links [][2]int) {
	for _, pair := range s.Pairs {
		for _, route := range [][]int{s.Route(pair[0], pair[1]), s.Route(pair[1], pair[0])} {
			for i := range len(route) - 1 {
				if link := [2]int{min(route[i], route[i+1]), max(route[i], route[i+1])}; !slices.Contains(links, link) {
					links = append(links, link)
				}
			}
		}
	}
	return links
}
