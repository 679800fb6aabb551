package livetest

import (
	"slices"
	"strings"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// Letters returns a model whose verdicts a test can choose. The first byte of a flow's first payload settles it
// as the class that begins with that letter. Any other flow is unknown, and settles at the end of the Window.
func Letters(classes ...string) *model.Model {
	feature := traffic.Feature{Name: "letter", Axes: []traffic.Axis{{Field: traffic.Byte(0)}}, Payloads: 1}
	for letter := uint16('a'); letter <= 'z'+1; letter++ {
		feature.Axes[0].Edges = append(feature.Axes[0].Edges, letter)
	}
	scores := model.Layer{Activation: model.Identity, Bias: make([]float64, len(classes))}
	for cell := range feature.Cells() {
		row := make([]float64, len(classes))
		begins := func(class string) bool { return strings.HasPrefix(class, string(rune('a'+cell-1))) }
		if class := slices.IndexFunc(classes, begins); class >= 0 {
			row[class] = 4
		}
		scores.Weights = append(scores.Weights, row)
	}
	return &model.Model{
		Kind: model.MLP, Window: Window, Classes: classes,
		Features: traffic.Features{feature}, Layers: []model.Layer{scores},
		Decision: model.Decision{Rule: model.Margin, Threshold: 1, Settle: 2},
	}
}
