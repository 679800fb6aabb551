package ir

import (
	"errors"
	"fmt"
	"slices"
)

// CheckContents checks that contents fill the tables of a checked program, and
// fit their formats.
func (p *Program) CheckContents(contents Contents) error {
	if len(contents) != len(p.Tables) {
		return fmt.Errorf("rows for %d tables, where the program has %d", len(contents), len(p.Tables))
	}
	for _, t := range p.Tables {
		rows, sparse := contents[t.Name], t.Kind == Ranges || t.Kind == Nodes
		if len(rows) > t.Rows() || len(rows) < t.Rows() && !sparse {
			return fmt.Errorf("table %s has %d rows for %d keys", t.Name, len(rows), t.Rows())
		}
		for i, row := range rows {
			if err := checkRow(t, row); err != nil && (row != nil || !sparse) {
				return fmt.Errorf("table %s, row %d: %w", t.Name, i, err)
			}
		}
	}
	for _, stage := range p.Stages {
		switch s := stage.(type) {
		case Bin:
			if largest := p.Table(s.Table).Largest(); !covers(contents[s.Table], largest) {
				return fmt.Errorf("table %s: the ranges do not run from 0 to %d in order", s.Table, largest)
			}
		case Walk:
			if err := s.checkRows(p.Value(s.In), p.Table(s.Table), contents[s.Table]); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkRow(t Table, row Row) error {
	switch {
	case len(row) != t.Lanes:
		return fmt.Errorf("%d cells for %d lanes", len(row), t.Lanes)
	case slices.Max(row) > t.Largest() || slices.Min(row) < -t.Largest():
		return fmt.Errorf("a magnitude does not fit %d bits", t.Width)
	case t.Kind != Weights && slices.Min(row) < 0:
		return errors.New("a cell is negative")
	}
	return nil
}

func covers(ranges []Row, largest int64) bool {
	var next int64
	for _, r := range ranges {
		if r == nil || r[0] != next || r[1] < r[0] {
			return false
		}
		next = r[1] + 1
	}
	return next == largest+1
}
