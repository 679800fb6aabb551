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

// IsCut reports whether the capture lacks some of the head of the flow's first payload.
func (f *Flow) IsCut() bool {
	s := f.FirstPayload()
	return s != nil && s.Head.Cut(s.Payload)
}

// CutFlows counts the flows that are cut.
func (d *Dataset) CutFlows() (cut int) {
	for i := range d.Samples {
		if d.Samples[i].IsCut() {
			cut++
		}
	}
	return cut
}
