package netsim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// Change gives a link another bandwidth in Mbit/s. With 0 the link fails.
type Change struct {
	Link      string // its two nodes, with a comma between them, or its id
	Bandwidth float64
}

// WhatIf returns a changed copy of a complete topology. Flows that crossed a
// failed link take the shortest route that is left, and are left out if there is none.
func (t *Topology) WhatIf(changes []Change) (*Topology, error) {
	changed := &Topology{Nodes: t.Nodes, Links: slices.Clone(t.Links), Duration: t.Duration}
	failed := map[[2]int]bool{}
	for _, c := range changes {
		i, err := t.findLink(c.Link)
		if err != nil {
			return nil, err
		}
		if l := &changed.Links[i]; c.Bandwidth == 0 {
			failed[[2]int{l.LHS, l.RHS}], failed[[2]int{l.RHS, l.LHS}] = true, true
		} else {
			l.Bandwidth = c.Bandwidth
		}
	}
	changed.Links = slices.DeleteFunc(changed.Links, func(l Link) bool { return failed[[2]int{l.LHS, l.RHS}] })
	paths := newRoutes(changed.Links)
	for _, f := range t.Flows {
		for hop := 1; hop < len(f.Route); hop++ {
			if failed[[2]int{f.Route[hop-1], f.Route[hop]}] {
				f.Route = paths.between(f.HostA, f.HostB)
				break
			}
		}
		if f.Route != nil {
			changed.Flows = append(changed.Flows, f)
		}
	}
	return changed, nil
}

// findLink tries each comma, since a name may have one too.
func (t *Topology) findLink(name string) (int, error) {
	nodes, err := t.directory(), fmt.Errorf("there is no link %.60q; name its two nodes, as in Oslo,Berlin, or its id",
		name)
	if i := slices.IndexFunc(t.Links, func(l Link) bool { return strconv.Itoa(l.ID) == name }); i >= 0 {
		return i, nil
	}
	for at, c := range name {
		if c != ',' {
			continue
		}
		a, errA := nodes.find(name[:at])
		b, errB := nodes.find(name[at+1:])
		if err = cmp.Or(errA, errB); err != nil {
			continue
		}
		joins := func(l Link) bool { return l.LHS == a.ID && l.RHS == b.ID || l.LHS == b.ID && l.RHS == a.ID }
		if i := slices.IndexFunc(t.Links, joins); i >= 0 {
			return i, nil
		}
		return 0, fmt.Errorf("no link joins %s and %s", a.Label(), b.Label())
	}
	return 0, err
}
