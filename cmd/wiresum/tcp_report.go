package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/model/ggnn"
	"github.com/wiresum/wiresum/trainer/netsim"
)

type tcpPrediction struct {
	Nodes int  `json:"nodes"` // of the file, without the hosts of --flows
	Links int  `json:"links"`
	Exact bool `json:"exact"`
	tcpCase
	WhatIf   *tcpCase `json:"what_if,omitempty"` // it lacks the flows that have no route
	Warnings []string `json:"warnings,omitempty"`
}

type tcpCase struct {
	Flows  []flowPrediction  `json:"flows"`
	Queues []queuePrediction `json:"queues"`
}

// tcpEnds are two nodes, by their ids and as they are shown.
type tcpEnds struct {
	From     int    `json:"from"`
	To       int    `json:"to"`
	FromName string `json:"from_name"`
	ToName   string `json:"to_name"`
}

type flowPrediction struct {
	ID int `json:"id"`
	tcpEnds
	Name         string    `json:"name"`
	Route        []string  `json:"route"`
	RTT          float64   `json:"rtt"`
	Rate         float64   `json:"rate"`
	RTTInterval  []float64 `json:"rtt_interval,omitempty"`
	RateInterval []float64 `json:"rate_interval,omitempty"`
}

type queuePrediction struct {
	Link int `json:"link"`
	tcpEnds
	Use         float64   `json:"use"`
	UseInterval []float64 `json:"use_interval,omitempty"`
}

func newTCPCase(t *netsim.Topology, queues []int, p ggnn.Prediction) tcpCase {
	c, names := tcpCase{[]flowPrediction{}, []queuePrediction{}}, map[int]string{}
	for _, node := range t.Nodes {
		names[node.ID] = node.Label()
	}
	ends := func(from, to int) tcpEnds { return tcpEnds{from, to, names[from], names[to]} }
	for i, f := range t.Flows {
		flow := flowPrediction{ID: f.ID, tcpEnds: ends(f.HostA, f.HostB), Name: f.Label(), RTT: p.RTT[i],
			Rate: p.Rate[i]}
		for _, node := range f.Route {
			flow.Route = append(flow.Route, names[node])
		}
		c.Flows = append(c.Flows, flow)
	}
	for _, port := range queues {
		link := t.Links[port/2]
		nodes := [2]int{link.LHS, link.RHS}
		c.Queues = append(c.Queues, queuePrediction{link.ID, ends(nodes[port%2], nodes[1-port%2]), p.Use[port], nil})
	}
	return c
}

func (c *tcpCase) bound(queues []int, low, high ggnn.Prediction) {
	for i := range c.Flows {
		c.Flows[i].RTTInterval = []float64{low.RTT[i], high.RTT[i]}
		c.Flows[i].RateInterval = []float64{low.Rate[i], high.Rate[i]}
	}
	for i, port := range queues {
		c.Queues[i].UseInterval = []float64{low.Use[port], high.Use[port]}
	}
}

func withInterval(format string, scale, value float64, interval []float64) string {
	if interval == nil {
		return fmt.Sprintf(format, scale*value)
	}
	return fmt.Sprintf(format+" ("+format+" to "+format+")", scale*value, scale*interval[0], scale*interval[1])
}

func (f flowPrediction) String() string {
	return withInterval("%.1f", 1, f.RTT, f.RTTInterval) + "\t" + withInterval("%.2f", 1, f.Rate, f.RateInterval)
}

func (r *tcpPrediction) print(w io.Writer) {
	r.printFlows(w)
	r.printQueues(w)
	fmt.Fprintf(w, "\nThe network has %d nodes and %d links.", r.Nodes, r.Links)
	if r.Flows[0].RTTInterval != nil {
		fmt.Fprint(w, " In brackets are 90% intervals.")
	}
	fmt.Fprintln(w)
}

func (r *tcpPrediction) printFlows(w io.Writer) {
	changed := map[int]flowPrediction{}
	if fmt.Fprint(w, "flow\tfrom\tto\tRTT, ms\trate, Mbit/s"); r.WhatIf != nil {
		fmt.Fprint(w, "\twhat if: RTT\trate\tnew route")
		for _, f := range r.WhatIf.Flows {
			changed[f.ID] = f
		}
	}
	for _, f := range r.Flows {
		fmt.Fprintf(w, "\n%s\t%s\t%s\t%s", f.Name, f.FromName, f.ToName, f)
		switch other, routed := changed[f.ID]; {
		case r.WhatIf == nil:
		case !routed:
			fmt.Fprint(w, "\t-\t0\tnone")
		case slices.Equal(other.Route, f.Route):
			fmt.Fprintf(w, "\t%s\t-", other)
		default:
			fmt.Fprintf(w, "\t%s\t%s", other, strings.Join(other.Route, " > "))
		}
	}
	fmt.Fprintln(w)
}

func (r *tcpPrediction) printQueues(w io.Writer) {
	cases := []*tcpCase{&r.tcpCase}
	if fmt.Fprint(w, "\nlink\tfrom\tto\tqueue use"); r.WhatIf != nil {
		fmt.Fprint(w, "\twhat if")
		cases = append(cases, r.WhatIf)
	}
	var rows []queuePrediction
	uses := map[tcpEnds][]string{}
	for i, c := range cases {
		for _, q := range c.Queues {
			if uses[q.tcpEnds] == nil {
				rows, uses[q.tcpEnds] = append(rows, q), slices.Repeat([]string{"-"}, len(cases))
			}
			uses[q.tcpEnds][i] = withInterval("%.1f%%", 100, q.Use, q.UseInterval)
		}
	}
	for _, q := range rows {
		fmt.Fprintf(w, "\n%d\t%s\t%s\t%s", q.Link, q.FromName, q.ToName, strings.Join(uses[q.tcpEnds], "\t"))
	}
	fmt.Fprintln(w)
}
