package rwnd

import (
	"fmt"

	"github.com/wiresum/wiresum/model"
)

// Inputs is the number of measurements from which a forest names a port's load.
const Inputs = 15

// Forest is trees that each vote for one load.
type Forest []Tree

// Tree is a list of nodes, the root first, as four lists of one length. A node
// goes Below if its input is at most its threshold, and otherwise Above: to a
// later node, or for a negative number n to a vote for the load -1-n.
type Tree struct {
	Inputs     []int          `json:"inputs"`
	Thresholds []float64      `json:"thresholds"`
	Below      []model.Branch `json:"below"`
	Above      []model.Branch `json:"above"`
}

func (t *Tree) node(at model.Branch) model.NodeOf[float64] {
	return model.NodeOf[float64]{Input: t.Inputs[at], Threshold: t.Thresholds[at], Below: t.Below[at], Above: t.Above[at]}
}

// Classify returns the load with the most votes; of equals, the lowest.
func (f Forest) Classify(inputs *[Inputs]float64) (best Load) {
	var votes [Loads]int
	for i := range f {
		load := model.Walk(0, inputs[:], f[i].node)
		if votes[load]++; 2*votes[load] > len(f) {
			return Load(load) // the other trees cannot change it
		}
	}
	for load, count := range votes {
		if count > votes[best] {
			best = Load(load)
		}
	}
	return best
}

func (f Forest) check() error {
	for i, t := range f {
		n := len(t.Inputs)
		if n == 0 || len(t.Thresholds) != n || len(t.Below) != n || len(t.Above) != n {
			return fmt.Errorf("tree %d: its four lists must have one length, above 0", i)
		}
		for node, input := range t.Inputs {
			leads := func(to model.Branch) bool { return to >= -Loads && to < 0 || int(to) > node && int(to) < n }
			if input < 0 || input >= Inputs || !leads(t.Below[node]) || !leads(t.Above[node]) {
				return fmt.Errorf("tree %d, node %d: it must read one of %d inputs, and lead to later nodes or to loads", i, node, Inputs)
			}
		}
	}
	return nil
}
