package rwndlab

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

// The arms that others are compared with, or that need something special.
const (
	cubic  = "cubic"
	dctcp  = "dctcp"
	fixed  = "fixed"
	loop   = "loop"
	tables = "tables"
)

// arm is one way to carry flows: a congestion control, under a table, a controller or neither.
type arm struct {
	name, algorithm string
	table, loop     *rwnd.Policy
	rtt             time.Duration // by which windows are doubled; 0 keeps a fixed one fixed
	interval        time.Duration // of the loop
	recording       string        // if set, the stem of the files for the loop's telemetry
}

// arms returns those that the experiment asks for, CUBIC alone first.
func (e *Experiment) arms() (arms []arm, err error) {
	algorithms := []string{cubic}
	if e.Engine == Linux {
		if algorithms, err = linuxAlgorithms(e.Scenario); err != nil {
			return nil, err
		}
	} else if e.Engine != Builtin {
		return nil, fmt.Errorf("there is no engine %q; choose %s or %s", e.Engine, Builtin, Linux)
	}
	all := slices.Concat(algorithms, []string{fixed, loop, tables})
	names := e.Arms
	if len(names) == 0 {
		names = all
	}
	add := func(a arm) {
		if !slices.ContainsFunc(arms, func(b arm) bool { return a.name == b.name }) {
			arms = append(arms, a)
		}
	}
	for _, name := range append([]string{cubic}, names...) {
		switch size, isFixed := strings.CutPrefix(name, fixed+"-"); {
		case isFixed:
			window, err := rwnd.ParseWindow(size)
			if err != nil {
				return nil, fmt.Errorf("the arm %s: %w", name, err)
			}
			add(fixedArm(window))
		case name == fixed:
			for _, window := range e.Policy.Windows {
				add(fixedArm(window))
			}
		case name == loop:
			add(arm{name: loop, algorithm: cubic, loop: e.Policy, rtt: e.Scenario.RTT(), interval: cmp.Or(e.Interval, rwndtrain.DefaultInterval)})
		case name == tables:
			add(arm{name: tables, algorithm: cubic, table: e.Policy, rtt: e.Scenario.RTT()})
		case slices.Contains(algorithms, name):
			add(arm{name: name, algorithm: name})
		default:
			return nil, fmt.Errorf("there is no arm %q here; choose among %s, or a window as in fixed-4K", name, strings.Join(all, ", "))
		}
	}
	return arms, nil
}

func fixedArm(window uint32) arm {
	only, _ := rwnd.New([]uint32{window}) // which was parsed, or is a policy's
	return arm{name: fixed + "-" + rwnd.FormatWindow(window), algorithm: cubic, table: only}
}

// windows returns the table that the simulator is to apply, if any.
func (a arm) windows() *rwnd.Table {
	if a.table == nil {
		return nil
	}
	return new(a.table.Table())
}
