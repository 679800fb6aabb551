package traffic

import (
	"fmt"
	"slices"
)

// Dataset is the labelled flows of a corpus.
type Dataset struct {
	Classes  []string
	Captures []string
	Samples  []Sample
}

// Sample is a flow with its label and its origin, as indices into a Dataset.
type Sample struct {
	Flow
	Class, Capture int
}

// Dataset reads the flows of the labelled captures, with up to keep steps of
// each. Every class must have a flow.
func (c *Corpus) Dataset(keep int) (*Dataset, error) {
	if len(c.emptyClasses) > 0 {
		return nil, fmt.Errorf("%s: this class folder holds no capture", c.emptyClasses[0])
	}
	if len(c.Classes) == 0 {
		return nil, fmt.Errorf("%s: labels are needed; give a directory with one folder of captures per class", c.name)
	}
	d := &Dataset{Classes: c.Classes}
	flowsOfClass := make([]int, len(c.Classes))
	err := c.Each(func(capture Capture, r *Reader) error {
		class := slices.Index(c.Classes, capture.Class)
		if class < 0 {
			c.warnf("%s lies in no class folder; ignored", capture.Name)
			return nil
		}
		flows, _, err := r.ReadFlows(keep)
		for _, flow := range flows {
			d.Samples = append(d.Samples, Sample{flow, class, len(d.Captures)})
		}
		d.Captures = append(d.Captures, capture.Name)
		flowsOfClass[class] += len(flows)
		return err
	})
	if err != nil {
		return nil, err
	}
	if class := slices.Index(flowsOfClass, 0); class >= 0 {
		return nil, fmt.Errorf("%s: the captures of class %q hold no TCP or UDP flow", c.name, c.Classes[class])
	}
	return d, nil
}
