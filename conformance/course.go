package conformance

import "github.com/wiresum/wiresum/model"

// PacketScore is how verdicts stand after some packets of each flow. A shorter
// flow counts with its last verdict, so every packet number has the same flows.
type PacketScore struct {
	Packet    int     `json:"packet"`    // from 1
	Agreement float64 `json:"agreement"` // of the target with float
	// The shares of the labelled flows that are right; zero without labels.
	Accuracy      float64 `json:"accuracy"`
	FloatAccuracy float64 `json:"float_accuracy"`
}

// courseStudy counts by how much each packet changes the totals, so that a
// short flow costs little in a long window.
type courseStudy struct {
	flows, labelled             int
	agreeing, right, floatRight []int
}

func newCourseStudy(window int) courseStudy {
	return courseStudy{agreeing: make([]int, window), right: make([]int, window), floatRight: make([]int, window)}
}

// add takes a flow's verdicts, and its class or -1.
func (s *courseStudy) add(label int, verdicts []verdictPair) {
	s.flows++
	countChanges(s.agreeing, verdicts, func(v verdictPair) bool { return v.target == v.float })
	if label >= 0 {
		s.labelled++
		countChanges(s.right, verdicts, func(v verdictPair) bool { return v.target == model.VerdictFor(label) })
		countChanges(s.floatRight, verdicts, func(v verdictPair) bool { return v.float == model.VerdictFor(label) })
	}
}

func countChanges(changes []int, verdicts []verdictPair, holds func(verdictPair) bool) {
	held := false
	for packet, v := range verdicts {
		switch now := holds(v); {
		case now && !held:
			changes[packet]++
		case held && !now:
			changes[packet]--
		}
		held = holds(v)
	}
}

func (s *courseStudy) table() []PacketScore {
	scores := make([]PacketScore, len(s.agreeing))
	var agreeing, right, floatRight int
	for i := range scores {
		agreeing, right, floatRight = agreeing+s.agreeing[i], right+s.right[i], floatRight+s.floatRight[i]
		scores[i] = PacketScore{i + 1, share(agreeing, s.flows), share(right, s.labelled), share(floatRight, s.labelled)}
	}
	return scores
}
