package mlp

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// addDecoys gives data a last class: flows of its first classes, with a few of their fixed bytes replaced by those
// that speak most for a class of old. An old class may resemble a new one and have no flow to show the difference.
func addDecoys(old *model.Model, data *traffic.Dataset, added int, random *rand.Rand) {
	const perClass, fewest, most = 48, 2, 8 // decoys, and bytes replaced
	flows := make([][]*traffic.Flow, added)
	for i, sample := range data.Samples {
		if sample.Class < added {
			flows[sample.Class] = append(flows[sample.Class], &data.Samples[i].Flow)
		}
	}
	for class := range old.Classes {
		evidence := byteEvidence(old, class)
		for i := range perClass {
			own := flows[i%added]
			decoy, peer := own[random.IntN(len(own))].Clone(), own[random.IntN(len(own))].FirstPayload()
			if decoy.FirstPayload() == nil || peer == nil {
				continue
			}
			head := decoy.FirstPayload().Head
			gain := func(at int) float64 { return floats.Max(evidence[at]) - evidence[at][head.Bytes[at]] }
			var offsets []int
			for offset, value := range head.Bytes[:head.Length] {
				if uint16(value) == peer.Head.Byte(offset) && gain(offset) > 0 {
					offsets = append(offsets, offset)
				}
			}
			if len(offsets) < fewest {
				continue
			}
			slices.SortStableFunc(offsets, func(a, b int) int { return cmp.Compare(gain(b), gain(a)) })
			for _, offset := range offsets[:min(len(offsets), fewest+random.IntN(most-fewest+1))] {
				for step := range decoy.Steps {
					decoy.Steps[step].Head.Bytes[offset] = byte(floats.MaxIdx(evidence[offset]))
				}
			}
			data.Samples = append(data.Samples, traffic.Sample{Flow: decoy, Class: len(data.Classes), Capture: class})
		}
	}
	if data.Samples[len(data.Samples)-1].Class == len(data.Classes) {
		data.Classes = append(data.Classes, decoys)
	}
}

// decoys is a name that no real class can have.
const decoys = ""

// byteEvidence returns how much each value of each byte speaks for a class, were the hidden layer linear.
func byteEvidence(m *model.Model, class int) (evidence [traffic.HeadSize][]float64) {
	var favours []float64
	for _, row := range m.Layers[1].Weights {
		favours = append(favours, row[class]-stat.Mean(row, nil))
	}
	for i, f := range m.Features {
		if offset, ok := f.Axes[0].Field.HeadOffset(); ok && !f.Axes[0].Field.IsExcess() {
			for _, row := range m.Layers[0].Weights[m.Features[:i].Inputs():][:traffic.Absent] {
				evidence[offset] = append(evidence[offset], floats.Dot(row, favours))
			}
		}
	}
	return evidence
}
