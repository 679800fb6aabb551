package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets"
)

// Preview is what an update would do.
type Preview struct {
	Result
	// Overwrites is the version in the idle bank, which would be lost.
	Overwrites uint32         `json:"overwrites,omitzero"`
	NewClasses []string       `json:"new_classes,omitempty"`
	Tables     []TableChanges `json:"tables,omitempty"`
	Config     []string       `json:"config,omitempty"` // a line for each setting that would change
}

// TableChanges counts the rows of a table that differ from a bundle's.
type TableChanges struct {
	Table    string `json:"table"`
	Rows     int    `json:"rows"`
	Missing  int    `json:"missing"`
	Changed  int    `json:"changed"`
	Unwanted int    `json:"unwanted"`
}

// DryRun returns what Update would do. It only reads, and takes no lock.
func DryRun(ctx context.Context, d device.Device, b *bundle.Bundle, options Options) (*Preview, error) {
	return Emit(ctx, d, nil, b, options)
}

// Emit is DryRun, and also gives w the writes of the update, in order, for
// another controller to send. Nothing is read back or probed.
func Emit(ctx context.Context, d device.Device, w device.Writer, b *bundle.Bundle,
	options Options) (_ *Preview, err error) {
	defer nameDevice(d, &err)
	state, p, err := readPlan(ctx, d, b, options)
	if err != nil {
		return nil, err
	}
	preview := &Preview{Result: resultAt(d, state.Live), Config: configChanges(state, options.Config)}
	preview.SettingsChanged = len(preview.Config)
	live := state.Live
	if p.needed(state, options) {
		held, err := d.ReadBank(ctx, p.bundle.Program, p.target.Bank)
		if err != nil {
			return nil, err
		}
		changes := p.changes(held)
		preview.Version, preview.Bank, preview.Written = p.target.Version, uint8(p.target.Bank), len(changes)
		preview.Overwrites, preview.Tables = state.Headers[p.target.Bank].Version, p.count(changes)
		for _, class := range p.newClasses {
			preview.NewClasses = append(preview.NewClasses, class.Name)
		}
		if w != nil {
			if err := p.writeBlind(ctx, w, changes); err != nil {
				return nil, err
			}
		}
		state.Classes, live = slices.Concat(state.Classes, p.newClasses), p.target
	}
	if w != nil {
		_, err = apply(ctx, w, state, live, options.Config)
	}
	return preview, err
}

// readPlan makes every check that needs no write.
func readPlan(ctx context.Context, d device.Device, b *bundle.Bundle, options Options) (*device.State, *plan, error) {
	b, err := targets.Current(ctx, b)
	if err != nil {
		return nil, nil, err
	}
	state, err := d.State(ctx)
	if err != nil {
		return nil, nil, err
	}
	p, err := newPlan(state, b)
	if err != nil {
		return nil, nil, err
	}
	return state, p, checkConfig(ctx, d, options.Config, state, p.bundle)
}

// resultAt is the result of leaving a device as it is.
func resultAt(d device.Device, live device.Live) Result {
	return Result{Device: d.Name(), Version: live.Version, Previous: live.Version, Bank: uint8(live.Bank)}
}

func nameDevice(d device.Device, err *error) {
	if *err != nil {
		*err = fmt.Errorf("%s: %w", d.Name(), *err)
	}
}

// writeBlind is the writes of stage, without the checks between them.
func (p *plan) writeBlind(ctx context.Context, w device.Writer, changes []device.Change) error {
	bank := p.target.Bank
	for _, step := range []func() error{
		func() error { return w.WriteHeader(ctx, bank, p.header(false)) },
		func() error { return w.AddClasses(ctx, p.newClasses) },
		func() error { return w.WriteBank(ctx, p.bundle.Program, bank, changes) },
		func() error { return w.WriteHeader(ctx, bank, p.header(true)) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// count sums up changes, which come table by table.
func (p *plan) count(changes []device.Change) []TableChanges {
	var tables []TableChanges
	for _, change := range changes {
		if len(tables) == 0 || tables[len(tables)-1].Table != change.Table {
			tables = append(tables, TableChanges{Table: change.Table, Rows: len(p.contents[change.Table])})
		}
		switch t := &tables[len(tables)-1]; {
		case change.Old == nil:
			t.Missing++
		case change.New == nil:
			t.Unwanted++
		default:
			t.Changed++
		}
	}
	return tables
}

// configChanges lists the settings in which a device differs from a config.
func configChanges(state *device.State, to *device.Config) []string {
	if to == nil {
		return nil
	}
	from := state.Config()
	var lines []string
	note := func(setting, old, wanted string) {
		if old != wanted {
			lines = append(lines, fmt.Sprintf("%s: %s on the device, %s in the config", setting, old, wanted))
		}
	}
	note("settle", fmt.Sprint(from.Policy.Settle), fmt.Sprint(to.Policy.Settle))
	note("act_on_midstream", fmt.Sprint(from.Policy.ActOnMidstream), fmt.Sprint(to.Policy.ActOnMidstream))
	note("observe", fmt.Sprint(from.Policy.Observe), fmt.Sprint(to.Policy.Observe))
	note("never", exemptions(from), exemptions(*to))
	for _, name := range keysOfBoth(from.Treatments, to.Treatments) {
		note(fmt.Sprintf("class %q", name), from.Treatments[name].String(), to.Treatments[name].String())
	}
	for _, port := range keysOfBoth(from.Forwarding, to.Forwarding) {
		note(fmt.Sprintf("from port %d", port), route(from.Forwarding, port), route(to.Forwarding, port))
	}
	for _, name := range slices.Sorted(maps.Keys(to.Ports)) {
		note("port "+name, from.Ports[name].String(), to.Ports[name].String())
	}
	return lines
}

// exemptions lists a config's as a device holds them, so that equal ones read the same.
func exemptions(c device.Config) string {
	var texts []string
	for _, pattern := range c.Patterns() {
		texts = append(texts, pattern.Match().String())
	}
	slices.Sort(texts)
	return "[" + strings.Join(slices.Compact(texts), ", ") + "]"
}

func route(forwarding map[uint32]uint32, from uint32) string {
	if to, ok := forwarding[from]; ok {
		return fmt.Sprintf("to port %d", to)
	}
	return "to its pair"
}

func keysOfBoth[K string | uint32, V any](a, b map[K]V) []K {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
