package views

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/traffic"
)

// Check finds what would keep a model from being trained on data.
func Check(data *traffic.Dataset) error {
	hasFlow := make([]bool, len(data.Classes))
	for i, sample := range data.Samples {
		switch {
		case sample.Class < 0 || sample.Class >= len(hasFlow):
			return fmt.Errorf("flow %d is of class %d, and there are %d classes", i+1, sample.Class, len(hasFlow))
		case len(sample.Values) != len(data.Columns):
			return fmt.Errorf("flow %d has %d values, and there are %d columns", i+1, len(sample.Values), len(data.Columns))
		case data.Columns == nil && len(sample.Steps) == 0:
			return fmt.Errorf("flow %d has no packets", i+1)
		}
		hasFlow[sample.Class] = true
	}
	if class := slices.Index(hasFlow, false); class >= 0 {
		return fmt.Errorf("class %q has no flow", data.Classes[class])
	}
	return nil
}
