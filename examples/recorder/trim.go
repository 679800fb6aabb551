//go:build linux

package main

import (
	"net/netip"
	"slices"
)

const (
	usualPackets = 32
	longPackets  = 96 // of a few flows, so that training can also start deep inside a session
	shortPayload = 32 // twice what a model reads
)

// A flow is the packets of a 5-tuple, in both directions.
type flow []packet

// splitFlows orders flows by their first packets, and leaves out fragments.
func splitFlows(packets []packet) []flow {
	type tuple struct {
		from, to netip.AddrPort
		tcp      bool
	}
	var flows []flow
	places := map[tuple]int{}
	for _, p := range packets {
		if !p.from.IsValid() {
			continue
		}
		i, known := places[tuple{p.from, p.to, p.tcp}]
		if !known {
			i, flows = len(flows), append(flows, nil)
			places[tuple{p.from, p.to, p.tcp}], places[tuple{p.to, p.from, p.tcp}] = i, i
		}
		flows[i] = append(flows[i], p)
	}
	return flows
}

// flowsWithPayload leaves out what a client does on the side, such as name
// lookups and data connections, and connections that say nothing.
func flowsWithPayload(packets []packet, ports portSet) []flow {
	return slices.DeleteFunc(splitFlows(packets), func(f flow) bool {
		return !f.uses(ports) || !slices.ContainsFunc(f, packet.hasPayload)
	})
}

func (f flow) uses(ports portSet) bool {
	return ports.has(f[0].to.Port()) || ports.has(f[0].from.Port())
}

func countAnswered(flows []flow) int {
	n := 0
	for _, f := range flows {
		speaks := func(end netip.AddrPort) bool {
			return slices.ContainsFunc(f, func(p packet) bool { return p.from == end && p.hasPayload() })
		}
		if speaks(f[0].from) && speaks(f[0].to) {
			n++
		}
	}
	return n
}

// A budget bounds the size of one capture.
type budget struct {
	bytes         int
	fewestPackets int // that a flow may be cut to
	payload       int // bytes that a packet keeps, within the snap length
}

// fit packs the flows, and returns those that it kept. It shortens flows before
// it drops any, since their openings matter most.
func (b budget) fit(flows []flow) ([]byte, []flow, error) {
	for limit := usualPackets; ; {
		packed, err := pack(heads(flows, limit), b.payload)
		switch {
		case err != nil || len(packed) <= b.bytes || len(flows) == 1:
			return packed, flows, err
		case limit > b.fewestPackets:
			limit -= 4
		default:
			flows = flows[:len(flows)-1-len(flows)/20]
		}
	}
}

// heads merges the first packets of each flow, and more of every sixth long one.
func heads(flows []flow, limit int) []packet {
	var packets []packet
	long := 0
	for _, f := range flows {
		n := limit
		if len(f) > usualPackets {
			if long%6 == 0 {
				n = longPackets
			}
			long++
		}
		packets = append(packets, f[:min(len(f), n)]...)
	}
	slices.SortStableFunc(packets, func(a, b packet) int { return a.info.Timestamp.Compare(b.info.Timestamp) })
	return packets
}
