package traffic

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/traffic/label"
)

// Keep makes these the only classes. The flows of all others become foreign.
func (d *Dataset) Keep(classes []string) error {
	for _, name := range classes {
		if label.Class(d.Classes, name) < 0 {
			return fmt.Errorf("the data has no class %q", name)
		}
	}
	foreign := make([][]*Flow, len(d.Classes))
	var kept []Sample
	for _, sample := range d.Samples {
		if label.Class(classes, d.Classes[sample.Class]) >= 0 {
			kept = append(kept, sample)
		} else {
			foreign[sample.Class] = append(foreign[sample.Class], &sample.Flow)
		}
	}
	d.Samples = kept
	d.Foreign = append(d.Foreign, slices.DeleteFunc(foreign, func(flows []*Flow) bool { return flows == nil })...)
	d.dropEmptyClasses()
	return nil
}

// FirstPayload returns the flow's first step with payload, or nil.
func (f *Flow) FirstPayload() *Step {
	if i := slices.IndexFunc(f.Steps, func(s Step) bool { return s.Payload > 0 }); i >= 0 {
		return &f.Steps[i]
	}
	return nil
}

// CutFlows counts the flows whose capture lacks some of the head of their first payload.
func (d *Dataset) CutFlows() (cut int) {
	for i := range d.Samples {
		if s := d.Samples[i].FirstPayload(); s != nil && s.Head.Cut(s.Payload) {
			cut++
		}
	}
	return cut
}
