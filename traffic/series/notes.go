package series

import (
	"fmt"
	"maps"
	"slices"
)

// Kind is something about a series that its user should know.
type Kind string

// The kinds of notes. A live counter can have those that are exported.
const (
	textNote       Kind = "text"
	unitsNote      Kind = "units"
	longNote       Kind = "long"
	reversedNote   Kind = "reversed"
	clockNote      Kind = "clock"
	seenNote       Kind = "seen"
	untimedNote    Kind = "untimed"
	unfinishedNote Kind = "unfinished"
	repeatedNote   Kind = "repeated"
	gapNote        Kind = "gap"
	longGapNote    Kind = "long_gap"
	Uneven         Kind = "uneven"
	missingNote    Kind = "missing"
	counterNote    Kind = "counter"
	risingNote     Kind = "rising"
	wrapNote       Kind = "wrap"
	Reset          Kind = "reset"
	constantNote   Kind = "constant"
)

var meanings = map[Kind]string{
	textNote:       "columns of text, left out",
	unitsNote:      "cells with a unit, read in that unit without its prefix",
	longNote:       "tables with a row for each time and port, read as a column for each port",
	reversedNote:   "tables with the newest row first, read from the bottom",
	clockNote:      "columns that rise evenly, read as ports (one of times can be named with --time-column)",
	seenNote:       "rows that the saved state has had, passed over",
	untimedNote:    "rows without times, all taken to follow those of the saved state",
	unfinishedNote: "last rows without the end of a line, left for the next run",
	repeatedNote:   "repeated rows, passed over",
	gapNote:        "missing steps, filled with the last value and not scored",
	longGapNote:    fmt.Sprintf("gaps of over %d steps, closed up", maxFill),
	Uneven:         "uneven steps, each taken as the nearest whole number of steps",
	missingNote:    "missing values, filled with the last value and not scored",
	counterNote:    "cumulative counters, whose increase per step is forecast (see --counters)",
	risingNote:     "columns that look like cumulative counters, but are not read as such without --counters",
	wrapNote:       "wraps of a counter, undone",
	Reset:          "resets of a counter, each taken as a missing value",
	constantNote:   "constant or empty ports, left out of the mean errors",
}

// Note sums up all cases of one kind.
type Note struct {
	Kind  Kind     `json:"kind"`
	Count int      `json:"count"`
	Line  int      `json:"line,omitempty"` // of the first
	Ports []string `json:"ports,omitempty"`
}

func (n Note) String() string {
	text := fmt.Sprintf("%s: %d", meanings[n.Kind], n.Count)
	if n.Line > 0 {
		text += fmt.Sprintf(", the first at line %d", n.Line)
	}
	if len(n.Ports) > 0 {
		text += fmt.Sprintf(", in %.40q%s", n.Ports[:min(4, len(n.Ports))], andMore(len(n.Ports)-4))
	}
	return text
}

const noPort = -1

// notes take no more room however many cases there are.
type notes struct {
	found []Note
	ports []map[int]bool
}

func (n *notes) add(kind Kind, line, port int) {
	i := slices.IndexFunc(n.found, func(note Note) bool { return note.Kind == kind })
	if i < 0 {
		i, n.found, n.ports = len(n.found), append(n.found, Note{Kind: kind, Line: line}), append(n.ports, map[int]bool{})
	}
	if n.found[i].Count++; port != noPort {
		n.ports[i][port] = true
	}
}

func (n *notes) drop(kind Kind) {
	if i := slices.IndexFunc(n.found, func(note Note) bool { return note.Kind == kind }); i >= 0 {
		n.found, n.ports = without(n.found, i), without(n.ports, i)
	}
}

func (n *notes) list(names []string) []Note {
	list := append([]Note{}, n.found...)
	for i := range list {
		for _, port := range slices.Sorted(maps.Keys(n.ports[i])) {
			list[i].Ports = append(list[i].Ports, names[port])
		}
	}
	return list
}
