package ggnn

import (
	"path/filepath"

	"github.com/wiresum/wiresum/internal/plot"
	"github.com/wiresum/wiresum/model/ggnn"
)

// SaveCharts draws the evaluation, and the ranking if there is one, into SVG files in dir.
func (r *Report) SaveCharts(dir string) error {
	v := r.evaluation
	charts := map[string]*plot.Chart{
		"rtt":          flowScatter("Round-trip time, ms", v.Points[ggnn.RTT]),
		"rate":         flowScatter("Rate, Mbit/s", v.Points[ggnn.Rate]),
		"queue-use":    queueScatter(v.Points[ggnn.Use]),
		"rtt-by-hops":  pathBoxes("Round-trip time", v.Points[ggnn.RTT]),
		"rate-by-hops": pathBoxes("Rate", v.Points[ggnn.Rate]),
	}
	if len(r.Importance) > 0 {
		charts["importance"] = importanceBars(r.Importance)
	}
	for name, chart := range charts {
		if err := chart.Save(filepath.Join(dir, name+".svg")); err != nil {
			return err
		}
	}
	return nil
}

func coordinates(points []Point) (predicted, simulated []float64) {
	for _, p := range points {
		predicted, simulated = append(predicted, p.Predicted), append(simulated, p.Simulated)
	}
	return predicted, simulated
}

func flowScatter(title string, points []Point) *plot.Chart {
	groups := map[ggnn.Algorithm][]Point{}
	for _, p := range points {
		groups[p.Algorithm] = append(groups[p.Algorithm], p)
	}
	chart := plot.New(title, "predicted", "simulated")
	for algorithm, name := range []string{ggnn.Cubic: "CUBIC", ggnn.Reno: "Reno", ggnn.NewReno: "NewReno"} {
		xs, ys := coordinates(groups[ggnn.Algorithm(algorithm)])
		chart.Scatter(name, xs, ys)
	}
	chart.Diagonal()
	return chart
}

func queueScatter(points []Point) *plot.Chart {
	chart := plot.New("Queue use", "predicted", "simulated")
	xs, ys := coordinates(points)
	chart.Scatter("", xs, ys)
	chart.Diagonal()
	return chart
}

func pathBoxes(title string, points []Point) *plot.Chart {
	errs := map[int][]float64{}
	for _, p := range points {
		errs[p.Hops] = append(errs[p.Hops], 100*p.Error)
	}
	chart := plot.New(title, "hops", "relative error, %")
	chart.Boxes(errs)
	return chart
}

func importanceBars(ranking []Importance) *plot.Chart {
	names, values := make([]string, len(ranking)), make([]float64, len(ranking))
	for i, row := range ranking {
		names[i], values[i] = row.Feature, 100*row.score()
	}
	chart := plot.New("Feature importance", "points of error added by shuffling, weighted as in training", "")
	chart.Bars(names, values)
	return chart
}
