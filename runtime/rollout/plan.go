package rollout

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
)

// ErrOtherProgram means that a bundle needs another program than the device runs.
var ErrOtherProgram = errors.New("the bundle needs another program")

// plan is where a bundle goes on a device, and what its entries are there.
type plan struct {
	bundle     *bundle.Bundle
	hash       bundle.Hash // of its model, which takes a while to work out
	target     device.Live
	newClasses []device.Class
	contents   ir.Contents // with the device's class ids
}

func checkFit(state *device.State, b *bundle.Bundle) error {
	if differences := state.Signature.Differences(b.Signature()); differences != nil {
		return fmt.Errorf("%w: %s", ErrOtherProgram, strings.Join(differences, "; "))
	}
	return nil
}

func newPlan(state *device.State, b *bundle.Bundle) (*plan, error) {
	if err := checkFit(state, b); err != nil {
		return nil, err
	}
	highest := max(state.Live.Version, state.Headers[0].Version, state.Headers[1].Version)
	if highest == math.MaxUint32 {
		return nil, errors.New("the device has used up its version numbers; replace its program")
	}
	p := &plan{bundle: b, hash: b.ModelHash(), target: device.Live{Bank: state.Live.Idle(), Version: highest + 1}}
	ids, err := p.numberClasses(state)
	if err != nil {
		return nil, err
	}
	p.contents = ir.Contents{}
	for _, t := range b.Program.Tables {
		rows := make([]ir.Row, t.Rows())
		for i, row := range b.Contents[t.Name] {
			if rows[i] = row; t.Kind == ir.Classes {
				rows[i] = ir.Row{int64(ids[row[0]&^ir.Sure]) | row[0]&ir.Sure}
			}
		}
		p.contents[t.Name] = rows
	}
	return p, nil
}

// numberClasses returns the device's id for each verdict of the model. A name
// keeps the id that it has, wherever it stands in the model.
func (p *plan) numberClasses(state *device.State) ([]device.ClassID, error) {
	if p.bundle.Kind != bundle.Classifier {
		return nil, nil
	}
	next := 0
	if len(state.Classes) > 0 {
		next = int(state.Classes[len(state.Classes)-1].ID) + 1
	}
	var ids []device.ClassID
	for _, name := range append([]string{model.UnknownName}, p.bundle.Model.Classes...) {
		id, known := state.ClassID(name)
		if !known {
			if name != model.UnknownName {
				if next = max(next, 1); next > math.MaxUint8 {
					return nil, fmt.Errorf("no class id is left for %q, since the device has seen %d names; "+
						"replace its program", name, math.MaxUint8)
				}
				id, next = device.ClassID(next), next+1
			}
			p.newClasses = append(p.newClasses, device.Class{ID: id, Name: name})
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// changes returns the rows in which a bank differs from the plan.
func (p *plan) changes(bank ir.Contents) []device.Change {
	var changes []device.Change
	for _, t := range p.bundle.Program.Tables {
		for i, row := range p.contents[t.Name] {
			if old := bank[t.Name][i]; !slices.Equal(old, row) {
				changes = append(changes, device.Change{Table: t.Name, Row: i, Old: old, New: row})
			}
		}
	}
	return changes
}

func (p *plan) header(sealed bool) device.Header {
	if !sealed {
		return device.Header{Version: p.target.Version}
	}
	return device.Header{Version: p.target.Version, Sealed: true, Hash: p.hash}
}

// needed reports whether there is a model to write.
func (p *plan) needed(state *device.State, options Options) bool {
	same := device.Header{Version: state.Live.Version, Sealed: true, Hash: p.hash}
	return options.Force || state.Live.Version == 0 || state.Headers[state.Live.Bank] != same
}
