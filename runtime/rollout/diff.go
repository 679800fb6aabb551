package rollout

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/traffic"
)

// Setup is what decides a flow's class and action. Without a config, every
// class is only counted.
type Setup struct {
	Bundle *bundle.Bundle
	Config *device.Config
}

// Difference is how two setups differ on some captures.
type Difference struct {
	Flows         int `json:"flows"`
	Changed       int `json:"changed"` // in class, action or both
	ClassChanged  int `json:"class_changed"`
	ActionChanged int `json:"action_changed"`
	// Cut counts the flows of which a model missed payload bytes that the capture lacks, and a device would see.
	Cut int `json:"cut,omitempty"`
	// OtherProgram says why a device cannot be updated from the one to the other.
	OtherProgram []string      `json:"other_program,omitempty"`
	Moves        []MoveCount   `json:"moves"` // the commonest first
	Listed       []ChangedFlow `json:"changed_flows"`
}

// Move is a flow's class, and the action from the packet that settles it, before and after.
type Move struct {
	OldClass  string `json:"old_class"`
	NewClass  string `json:"new_class"`
	OldAction string `json:"old_action"`
	NewAction string `json:"new_action"`
}

// MoveCount is how many flows make a move.
type MoveCount struct {
	Move
	Flows int `json:"flows"`
}

// ChangedFlow is a flow that makes a move.
type ChangedFlow struct {
	File        string         `json:"file"`
	Protocol    string         `json:"protocol"`
	Source      netip.AddrPort `json:"source"`
	Destination netip.AddrPort `json:"destination"`
	Packets     int            `json:"packets"`
	// OldFrom and NewFrom are the first packet that meets each action, or 0 if none does.
	OldFrom int `json:"old_from"`
	NewFrom int `json:"new_from"`
	Move
}

// Diff runs two setups over captures, on this host, and compares classes by
// name. It lists the first limit flows that change, or all if limit is negative.
func Diff(ctx context.Context, before, after Setup, corpus *traffic.Corpus, limit int) (*Difference, error) {
	if err := cmp.Or(before.Bundle.Classifies(), after.Bundle.Classifies()); err != nil {
		return nil, err
	}
	// One config may serve both, and name a class that only one has.
	known := slices.Concat(before.Bundle.Model.Classes, after.Bundle.Model.Classes, []string{model.UnknownName})
	if err := cmp.Or(before.checkClasses(known), after.checkClasses(known)); err != nil {
		return nil, err
	}
	classifier, err := native.NewClassifier(native.DefaultMaxFlows, before.Bundle, after.Bundle)
	if err != nil {
		return nil, err
	}
	for i, s := range []Setup{before, after} {
		if s.Config != nil {
			classifier.SettleFrom(i, s.Config.Policy.Settle)
		}
	}
	old, errOld := targets.Current(ctx, before.Bundle)
	current, errCurrent := targets.Current(ctx, after.Bundle)
	if err := cmp.Or(errOld, errCurrent); err != nil {
		return nil, err
	}
	d := &Difference{
		OtherProgram: old.Signature().Differences(current.Signature()), Moves: []MoveCount{}, Listed: []ChangedFlow{},
	}
	index := map[Move]int{}
	err = corpus.Each(func(capture traffic.Capture, r *traffic.Reader) error {
		return classifier.ClassifyCapture(ctx, r, func(f *native.Flow) error {
			if f.Cut {
				d.Cut++
			}
			var m Move
			var oldFrom, newFrom int
			m.OldClass, m.OldAction, oldFrom = before.decide(f, 0)
			m.NewClass, m.NewAction, newFrom = after.decide(f, 1)
			if d.add(m, index) && (limit < 0 || len(d.Listed) < limit) {
				d.Listed = append(d.Listed, ChangedFlow{
					capture.Name, f.Protocol.String(), f.Source, f.Destination, f.Packets, oldFrom, newFrom, m,
				})
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(d.Moves, func(a, b MoveCount) int { return cmp.Compare(b.Flows, a.Flows) })
	return d, nil
}

func (s Setup) checkClasses(known []string) error {
	if s.Config != nil {
		for name := range s.Config.Treatments {
			if !slices.Contains(known, name) {
				return fmt.Errorf("the config has an action for the class %q, which neither bundle has", name)
			}
		}
	}
	return nil
}

// decide returns what a device does with a flow. A settled verdict is final, so
// one action holds from the packet that settles it, and none before.
func (s Setup) decide(f *native.Flow, which int) (class, action string, from int) {
	class, config := f.Verdicts[which].Name(s.Bundle.Model.Classes), cmp.Or(s.Config, &device.Config{})
	if config.Outcome(f.Key, class, f.SettledAt[which] > 0, f.Midstream) < frame.Dropped {
		return class, device.Treatment{}.String(), 0
	}
	return class, config.Treatments[class].String(), f.SettledAt[which]
}

// add counts a flow, and reports whether it changes. Index finds a move in Moves.
func (d *Difference) add(m Move, index map[Move]int) bool {
	d.Flows++
	if m.OldClass == m.NewClass && m.OldAction == m.NewAction {
		return false
	}
	d.Changed++
	if m.OldClass != m.NewClass {
		d.ClassChanged++
	}
	if m.OldAction != m.NewAction {
		d.ActionChanged++
	}
	if _, seen := index[m]; !seen {
		index[m], d.Moves = len(d.Moves), append(d.Moves, MoveCount{Move: m})
	}
	d.Moves[index[m]].Flows++
	return true
}
