package accuracy

import (
	"errors"
	"math"
	"slices"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
)

const (
	// tolerance is the share of flows that may settle on a wrong class, when waiting would have done better.
	tolerance = 0.002
	// allowance allows for flows that mislead a little more than any of the data.
	allowance = 1.1
)

// leads is what calibration needs of some flows that a model was not trained on.
type leads struct {
	misleading []float64 // of each flow, the greatest lead of a wrong class that did not last
	right      []float64 // of each flow that ends right, its last lead
}

// add follows a flow of a class, or of none, to the end of its window.
func (l *leads) add(m *model.Model, want model.Verdict, flow *traffic.Flow) {
	run, worst := m.NewRun(), map[model.Verdict]float64{}
	var last model.Verdict
	var lead float64
	for _, o := range firstWindow(flow, m.Window) {
		if run.Observe(&o); o.Payload > 0 {
			trace := run.Trace()
			_, lead = model.Lead(trace.Scores)
			last = trace.Verdict
			worst[last] = max(worst[last], lead)
		}
	}
	if last == want && want != model.Unknown {
		l.right = append(l.right, lead)
	}
	misleading := 0.0
	for verdict, lead := range worst {
		if verdict != want && verdict != last && verdict != model.Unknown {
			misleading = max(misleading, lead)
		}
	}
	l.misleading = append(l.misleading, misleading)
}

// margin returns the least settling margin within the tolerance. Few flows prove little, so it
// is never below a floor: the given one, or else half the lead that right verdicts end with.
func (l *leads) margin(floor float64) float64 {
	if len(l.right) == 0 {
		return floor
	}
	slices.Sort(l.right)
	slices.Sort(l.misleading)
	if floor == 0 {
		floor = l.right[len(l.right)/2] / 2
	}
	worst := l.misleading[len(l.misleading)-1-int(tolerance*float64(len(l.misleading)))]
	return math.Ceil(1024*max(floor, allowance*worst)) / 1024
}

// Calibrate sets a model's settling margin, on labelled flows that it should not have been trained on.
func Calibrate(m *model.Model, data *traffic.Dataset) error {
	var l leads
	for i := range data.Samples {
		sample := &data.Samples[i]
		l.add(m, model.VerdictFor(label.Class(m.Classes, data.Classes[sample.Class])), &sample.Flow)
	}
	if len(l.right) == 0 {
		return errors.New("the model gets none of these flows right, so they cannot say when it is sure")
	}
	m.Decision.Settle = l.margin(0)
	return nil
}
