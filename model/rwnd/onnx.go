package rwnd

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/model/internal/onnx"
)

// ONNX returns the actor as an ONNX file. Its inputs stage, crowd and load are
// the parts of a State, and its outputs the best window and the probabilities.
func (p *Policy) ONNX() []byte {
	b, count := onnx.NewBuilder("window_policy"), int64(len(p.Windows))
	part := func(name string, rows [][]float64) string {
		weights := b.Floats(name+"_weights", onnx.Double, slices.Concat(rows...), int64(len(rows)), count)
		return b.Op("Gather", weights, b.Input(name, onnx.Int64, onnx.Dynamic))
	}
	first := State{}.Features()
	scores := b.Op("Add", b.Op("Add", part("stage", p.Weights[:first[1]]), part("crowd", p.Weights[first[1]:first[2]])), part("load", p.Weights[first[2]:]))
	var windows []int64
	for _, window := range p.Windows {
		windows = append(windows, int64(window))
	}
	best := b.OpWith("ArgMax", []string{scores}, onnx.IntAttribute("axis", 1), onnx.IntAttribute("keepdims", 0))
	b.Output("window", b.Op("Gather", b.Ints("windows", windows, count), best), onnx.Int64, onnx.Dynamic)
	b.Output("probabilities", b.Op("Softmax", scores), onnx.Double, onnx.Dynamic, count)
	b.Metadata = map[string]string{
		"sent_edges": fmt.Sprint(SentEdges()), "young_bytes": fmt.Sprint(YoungBytes),
		"crowd_edges": fmt.Sprint(CrowdEdges()), "loads": fmt.Sprint([...]Load{Low, Medium, High, Congested}),
	}
	return b.Encode()
}
