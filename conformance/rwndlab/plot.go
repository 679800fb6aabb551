package rwndlab

import (
	"path/filepath"
	"slices"

	"github.com/wiresum/wiresum/internal/plot"
)

// Plot draws the distributions of the completion times into a directory, as
// small.svg, medium.svg and large.svg, where there are such flows.
func (r *Report) Plot(dir string) error {
	for _, size := range []struct {
		file, title string
		of          func(Arm) Times
	}{
		{"small.svg", "Flows under 1 MB", func(a Arm) Times { return a.Small }},
		{"medium.svg", "Flows of 1 to 10 MB", func(a Arm) Times { return a.Medium }},
		{"large.svg", "Flows over 10 MB", func(a Arm) Times { return a.Large }},
	} {
		if !slices.ContainsFunc(r.Arms, func(a Arm) bool { return size.of(a).Flows > 0 }) {
			continue
		}
		chart := plot.New(size.title, "completion time, seconds", "share of flows")
		for _, a := range r.Arms {
			chart.CDF(a.Name, size.of(a).seconds)
		}
		if err := chart.Save(filepath.Join(dir, size.file)); err != nil {
			return err
		}
	}
	return nil
}
