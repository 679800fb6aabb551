package traffic

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/traffic/label"
)

// Dataset is the labelled flows of a corpus, or the rows of a table of features.
type Dataset struct {
	Classes  []string
	Captures []string
	Samples  []Sample
	// Foreign has flows of no class, by protocol. A model that can reject learns to do so from them.
	Foreign [][]*Flow
	// Columns is set for a table. Its samples have Values, and no packets.
	Columns Statistics
}

// Sample is a flow with its label and its origin, as indices into a Dataset.
type Sample struct {
	Flow
	Class, Capture int
	Values         []uint32 // of the Dataset's Columns
}

// Inputs returns the Values as a model takes them.
func (s *Sample) Inputs() []float64 {
	inputs := make([]float64, len(s.Values))
	for i, value := range s.Values {
		inputs[i] = float64(value)
	}
	return inputs
}

// Visitor takes a flow and its class. It must not keep the flow or its steps.
type Visitor func(capture Capture, flow *Flow, class string) error

// EachFlow passes on each flow as it ends, with up to keep steps. If the corpus has
// labels, it leaves out the flows that have none.
func (c *Corpus) EachFlow(keep int, visit Visitor) error {
	return c.EachLabelled(func(r *Reader, emit func(*Flow) error) error {
		_, err := r.EachFlow(keep, emit)
		return err
	}, visit)
}

// EachLabelled is EachFlow with the caller's own way to get the flows of a capture.
func (c *Corpus) EachLabelled(split func(r *Reader, emit func(*Flow) error) error, visit Visitor) error {
	labelled, unlabelled := 0, 0
	if c.flat {
		c.warnf("%s has no class folders, so the names of its files are the classes: %s",
			c.name, strings.Join(c.Classes, ", "))
	}
	err := c.Each(func(capture Capture, r *Reader) error {
		if label.IsUnknown(capture.Class) {
			c.warnf("%s is ignored, since %q is no class", capture.Name, capture.Class)
			return nil
		}
		if capture.Class == "" && c.labelFile == "" && len(c.Classes) > 0 {
			c.warnf("%s lies in no class folder; ignored", capture.Name)
			return nil
		}
		return split(r, func(flow *Flow) error {
			class := capture.ClassOf(flow)
			if class == "" && c.labelFile != "" {
				unlabelled++
				return nil
			}
			labelled++
			return visit(capture, flow, class)
		})
	})
	switch {
	case err != nil || unlabelled == 0:
		return err
	case labelled == 0:
		return fmt.Errorf("%s labels none of the %d flows in %s", c.labelFile, unlabelled, c.name)
	}
	c.warnf("%s has no label for %d of %d flows; they are ignored", c.labelFile, unlabelled, labelled+unlabelled)
	return nil
}

// NeedLabels fails for a corpus without classes, or with a class folder that has no capture.
func (c *Corpus) NeedLabels() error {
	if len(c.emptyClasses) > 0 {
		return fmt.Errorf("%s: this class folder holds no capture", c.emptyClasses[0])
	}
	if len(c.Classes) == 0 {
		return fmt.Errorf("%s: labels are needed; give a directory with a folder of captures per class, "+
			"or with files named by class, or a file of labels", c.name)
	}
	return nil
}

// Dataset reads the labelled flows, with up to keep steps of each. Of more than MaxSamples, it
// draws that many, evenly over classes and captures. Every class folder must have a flow.
func (c *Corpus) Dataset(keep int) (*Dataset, error) {
	if err := c.NeedLabels(); err != nil {
		return nil, err
	}
	d, sample, flows := &Dataset{Classes: c.Classes}, newEvenSample(len(c.Classes), MaxSamples), 0
	err := c.EachFlow(keep, func(capture Capture, flow *Flow, class string) error {
		if len(d.Captures) == 0 || capture.Name != d.Captures[len(d.Captures)-1] {
			d.Captures = append(d.Captures, capture.Name)
		}
		flows++
		sample.offer(flow, slices.Index(c.Classes, class), len(d.Captures)-1)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if d.Samples = sample.samples(); len(d.Samples) < flows {
		c.warnf("%s: using %d of %d flows, drawn evenly over classes and captures", c.name, len(d.Samples), flows)
	}
	// A table of labels may cover more captures than these.
	if absent := d.dropEmptyClasses(); len(absent) > 0 && c.labelFile == "" {
		return nil, fmt.Errorf("%s: the captures of class %q hold no TCP or UDP flow", c.name, absent[0])
	} else if len(d.Samples) == 0 {
		return nil, fmt.Errorf("%s: the captures hold no TCP or UDP flow", c.name)
	}
	return d, nil
}

func (d *Dataset) dropEmptyClasses() (dropped []string) {
	flows := make([]int, len(d.Classes))
	for _, sample := range d.Samples {
		flows[sample.Class]++
	}
	var kept []string
	index := make([]int, len(d.Classes))
	for class, name := range d.Classes {
		if index[class] = len(kept); flows[class] > 0 {
			kept = append(kept, name)
		} else {
			dropped = append(dropped, name)
		}
	}
	for i := range d.Samples {
		d.Samples[i].Class = index[d.Samples[i].Class]
	}
	d.Classes = kept
	return dropped
}
