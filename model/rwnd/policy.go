package rwnd

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/internal/jsonfile"
)

// Limits of a policy. TCP has no larger window.
const (
	MaxWindows = 32
	MaxWindow  = 1 << 30
)

// features is the number of rows of weights: one for each value of each part of a state.
const features = Stages + CrowdBins + Loads

// features returns the rows that a state adds up.
func (s State) Features() [3]int {
	return [3]int{int(s.Stage), Stages + int(s.Crowd), Stages + CrowdBins + int(s.Load)}
}

// Policy scores each window as a sum of three rows, and picks the best.
type Policy struct {
	Windows []uint32    `json:"windows"` // bytes, rising
	Weights [][]float64 `json:"weights"` // by feature, then by window
	// Forest names a port's load for a controller. Without one, LoadOf does.
	Forest Forest `json:"forest,omitempty"`
}

// New returns a policy that has no preference among the windows.
func New(windows []uint32) (*Policy, error) {
	p := &Policy{Windows: slices.Clone(windows)}
	for range features {
		p.Weights = append(p.Weights, make([]float64, len(windows)))
	}
	return p, p.check()
}

func (p *Policy) check() error {
	if len(p.Windows) < 1 || len(p.Windows) > MaxWindows {
		return fmt.Errorf("a policy has 1 to %d windows, not %d", MaxWindows, len(p.Windows))
	}
	for i, window := range p.Windows {
		if window < 1 || window > MaxWindow || i > 0 && window <= p.Windows[i-1] {
			return errors.New("the windows must rise, from 1 byte to at most 1 GiB")
		}
	}
	if len(p.Weights) != features || slices.ContainsFunc(p.Weights, func(row []float64) bool { return len(row) != len(p.Windows) }) {
		return fmt.Errorf("the weights must be %d rows of %d", features, len(p.Windows))
	}
	return p.Forest.check()
}

// Scores sets the score of each window. A softmax makes them probabilities.
func (p *Policy) Scores(scores []float64, s State) {
	f := s.Features()
	a, b, c := p.Weights[f[0]], p.Weights[f[1]], p.Weights[f[2]]
	for i := range p.Windows {
		scores[i] = a[i] + b[i] + c[i]
	}
}

// Choose returns the index of the best window; of equals, the smallest.
func (p *Policy) Choose(s State) int {
	var scores [MaxWindows]float64
	p.Scores(scores[:], s)
	return floats.MaxIdx(scores[:len(p.Windows)])
}

// Table returns the policy's choice in every state that firmware can be in.
func (p *Policy) Table() (t Table) {
	for row := range t {
		t[row] = p.Windows[p.Choose(StateAt(row))]
	}
	return t
}

var format = jsonfile.Format[Policy]{
	Header:   jsonfile.Header{Format: "wiresum window policy", Version: 1},
	Validate: (*Policy).check,
	File:     func(h jsonfile.Header, p *Policy) any { return &file{h, p} },
}

type file struct {
	jsonfile.Header
	*Policy
}

// IsFile reports whether path holds a policy, of whatever version.
func IsFile(path string) bool { return format.Names(path) }

// Open reads a policy's file.
func Open(path string) (*Policy, error) { return jsonfile.Load(path, Decode) }

// Decode is Open for a file in memory. The name appears in errors.
func Decode(name string, data []byte) (*Policy, error) { return format.Decode(name, data) }

// Encode returns the policy's file.
func (p *Policy) Encode() ([]byte, error) { return format.Encode(p) }

// Save writes the policy's file.
func (p *Policy) Save(path string) error { return format.Save(path, p) }
