package conformance

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
)

//go:embed templates
var templates embed.FS

var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("report.html").Funcs(template.FuncMap{
		"percent": percent,
		"number":  func(x float64) string { return fmt.Sprintf("%.3g", x) },
		"count":   grouped,
		"kib":     func(bits int) string { return fmt.Sprintf("%.1f", float64(bits)/8/1024) },
		"share":   share,
		"over":    func(part, whole float64) float64 { return min(1, part/max(whole, math.SmallestNonzeroFloat64)) },
		"minus":   func(a, b int) int { return a - b },
		"join":    strings.Join,
		"heat":    heat,
		"bars":    bars,
		"course":  newCourseChart,
	}).ParseFS(templates, "templates/*"))
})

// WriteHTML writes the report as one page, which needs no script and no other file.
func (r *Report) WriteHTML(w io.Writer) error { return page().Execute(w, r) }

// percent never rounds a share to none or to all.
func percent(share float64) string {
	switch {
	case share == 0 || share == 1:
		return fmt.Sprintf("%.0f%%", 100*share)
	case share < 1e-7:
		return "<0.00001%"
	case share < 0.001:
		return fmt.Sprintf("%.*f%%", int(-math.Floor(math.Log10(share)))-1, 100*share)
	case share < 1:
		share = min(share, 0.9999)
	}
	return fmt.Sprintf("%.2f%%", 100*share)
}

// grouped writes a count with commas between the thousands.
func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

// heat shades a relative error by its decade, from 0 at 0.01% to 1 at 100%.
func heat(err float64) string { return fmt.Sprintf("%.2f", min(1, max(0, 1+math.Log10(err)/4))) }

// bar is a column of a histogram that is 100 high, with 0 at the top.
type bar struct {
	Count       int
	Top, Height float64
}

func bars(counts []int) []bar {
	columns, tallest := make([]bar, len(counts)), slices.Max(counts)
	for i, count := range counts {
		height := math.Ceil(100 * share(count, tallest)) // so that one outlier shows
		columns[i] = bar{count, 100 - height, height}
	}
	return columns
}

// courseChart draws packet scores in a box of 100 by 100.
type courseChart struct {
	Agreement, Accuracy, FloatAccuracy string        // the points of each line
	Marked                             []PacketScore // powers of two, and the last
	Ticks                              []tick
}

type tick struct {
	Packet int
	X      string
}

func newCourseChart(scores []PacketScore) courseChart {
	// The first packets matter most, so the axis is logarithmic.
	x := func(packet int) float64 {
		return 100 * math.Log2(float64(packet)) / math.Log2(float64(max(2, len(scores))))
	}
	line := func(value func(PacketScore) float64) string {
		var points strings.Builder
		for _, score := range scores {
			fmt.Fprintf(&points, "%.2f,%.2f ", x(score.Packet), 100-100*value(score))
		}
		fmt.Fprintf(&points, "100,%.2f", 100-100*value(scores[len(scores)-1])) // a line even of one packet
		return points.String()
	}
	chart := courseChart{
		Agreement:     line(func(s PacketScore) float64 { return s.Agreement }),
		Accuracy:      line(func(s PacketScore) float64 { return s.Accuracy }),
		FloatAccuracy: line(func(s PacketScore) float64 { return s.FloatAccuracy }),
	}
	mark := func(packet int) {
		chart.Marked, chart.Ticks = append(chart.Marked, scores[packet-1]), append(chart.Ticks, tick{packet, fmt.Sprintf("%.2f", x(packet))})
	}
	for packet := 1; 3*packet <= 2*len(scores); packet *= 2 {
		mark(packet)
	}
	mark(len(scores))
	return chart
}
