// Package explain says why a flow got its class.
package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// Explanation is the course of one flow's verdict.
type Explanation struct {
	Class   string   `json:"class"`
	Best    string   `json:"best"`  // the greatest score at the end, which may not lead by enough
	Rival   string   `json:"rival"` // the second
	Margin  float64  `json:"settling_margin"`
	Packets []Packet `json:"packets"` // that the model saw
	Rows    []Row    `json:"rows"`    // those that moved the lead most, the greatest first
}

// Packet is how the verdict stands after a packet, as firmware computes it.
type Packet struct {
	Back    bool    `json:"back"` // towards the end that began the flow
	Payload uint16  `json:"payload"`
	Head    string  `json:"head"` // its first bytes, with a dot for each that is not printable
	Class   string  `json:"class"`
	Lead    float64 `json:"lead"`
	Settled bool    `json:"settled"`
}

// Row is one input of the model, and how much less the best score would lead the rival without it.
type Row struct {
	Input string  `json:"input"`
	Value float64 `json:"value"` // how often the event occurred, or the statistic
	Moved float64 `json:"moved"`
}

const rowsShown = 10

// Flow explains the verdict of a compiled model on a flow.
func Flow(c *compiler.Compiled, flow *traffic.Flow) *Explanation {
	m, machine, explainer := c.Model, ref.NewMachine(c.Program, c.Contents), c.Explainer()
	e := &Explanation{Margin: m.Decision.Settle}
	accumulators, columns := make([]uint32, c.Program.StateLanes()), m.Declaration().Inputs()
	values := columns.Initial()
	var course model.Course
	var scores []float64
	for _, o := range flow.AppendObservations(nil, flow.Steps) {
		if !m.Settling().Open(&course) {
			break
		}
		machine.Follow(m.Settling(), &course, accumulators, &o)
		columns.Observe(values, &o)
		scores = explainer.Trace(accumulators).Scores
		_, lead := model.Lead(scores)
		e.Class = course.Verdict.Name(m.Classes)
		e.Packets = append(e.Packets, Packet{o.Direction == 1, o.Payload, printable(o.Head), e.Class, lead, course.Settled})
	}
	best := floats.MaxIdx(scores)
	scores[best] = math.Inf(-1)
	rival := floats.MaxIdx(scores)
	name := func(score int) string { return append(slices.Clip(m.Classes), model.UnknownName)[score] }
	e.Best, e.Rival = name(best), name(rival)
	e.Rows = movers(m, columns, (&traffic.Sample{Values: values}).Inputs(), best, rival)
	return e
}

// movers takes each input back to what it is before any packet.
func movers(m *model.Model, columns traffic.Statistics, inputs []float64, best, rival int) (rows []Row) {
	m = softened(m, inputs)
	lead := func() float64 {
		scores := m.Apply(inputs).Scores
		return scores[best] - scores[rival]
	}
	whole := lead()
	for i, column := range columns {
		if value := inputs[i]; value != float64(column.Initial()) {
			inputs[i] = float64(column.Initial())
			rows, inputs[i] = append(rows, Row{describe(m, column), value, whole - lead()}), value
		}
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(math.Abs(b.Moved), math.Abs(a.Moved)) })
	return rows[:min(len(rows), rowsShown)]
}

// softened returns the model with a slope in place of a first layer's sign, which few single rows would flip.
func softened(m *model.Model, inputs []float64) *model.Model {
	if len(m.Layers) == 0 || m.Layers[0].Activation != model.Sign {
		return m
	}
	soft, first := *m, m.Layers[0]
	sums := first.Sums(inputs)
	scale := math.Sqrt(float64(len(sums))) / max(floats.Norm(sums, 2), 1e-9)
	scaled := func(row []float64) []float64 { return floats.ScaleTo(make([]float64, len(row)), scale, row) }
	soft.Layers = slices.Clone(m.Layers)
	soft.Layers[0] = model.Layer{Activation: model.Tanh, Bias: scaled(first.Bias)}
	for _, row := range first.Weights {
		soft.Layers[0].Weights = append(soft.Layers[0].Weights, scaled(row))
	}
	return &soft
}

// describe names a statistic, or says which packets a feature's cell counts.
func describe(m *model.Model, column traffic.Statistic) string {
	if len(m.Statistics) > 0 {
		return column.Name
	}
	var parts []string
	for _, c := range column.When {
		switch offset, inHead := c.Field.HeadOffset(); {
		case inHead && c.Field.IsExcess():
			return fmt.Sprintf("byte %d is the payload's length less %d", offset, c.Min)
		case inHead && c.Min == c.Max && c.Min < traffic.Absent:
			return fmt.Sprintf("byte %d is %#02x %s", offset, c.Min, strings.Trim(printable(traffic.Head{Bytes: [traffic.HeadSize]byte{byte(c.Min)}, Length: 1}), "."))
		case c.Min == c.Max:
			parts = append(parts, fmt.Sprintf("%s %d", c.Field, c.Min))
		case int(c.Max) == c.Field.Values()-1:
			parts = append(parts, fmt.Sprintf("%s %d or more", c.Field, c.Min))
		default:
			parts = append(parts, fmt.Sprintf("%s %d-%d", c.Field, c.Min, c.Max))
		}
	}
	return strings.Join(parts, ", ")
}

func printable(h traffic.Head) string {
	for i, b := range h.Bytes {
		if b < ' ' || b > '~' {
			h.Bytes[i] = '.'
		}
	}
	return string(h.Bytes[:h.Length])
}
