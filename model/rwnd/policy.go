package rwnd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/internal/onnx"
)

// Limits of a policy. TCP has no larger window.
const (
	MaxWindows = 32
	MaxWindow  = 1 << 30
)

// features is the number of rows of weights: one for each value of each part of a state.
const features = Stages + FlowBins + Loads

// Features returns the rows that a state adds up.
func (s State) Features() [3]int {
	return [3]int{int(s.Stage), Stages + int(s.Flows), Stages + FlowBins + int(s.Load)}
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

// FormatWindow writes bytes as 4K, 1M or 1500. K is 1,024.
func FormatWindow(bytes uint32) string {
	switch {
	case bytes%(1<<20) == 0:
		return fmt.Sprint(bytes>>20, "M")
	case bytes%(1<<10) == 0:
		return fmt.Sprint(bytes>>10, "K")
	}
	return fmt.Sprint(bytes)
}

// ParseWindow reads what FormatWindow writes, also with B or iB after it.
func ParseWindow(text string) (uint32, error) {
	digits, shift := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), "B"), "I"), 0
	if rest, ok := strings.CutSuffix(digits, "K"); ok {
		digits, shift = rest, 10
	} else if rest, ok := strings.CutSuffix(digits, "M"); ok {
		digits, shift = rest, 20
	}
	n, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 32)
	if err != nil || n == 0 || n<<shift > MaxWindow {
		return 0, fmt.Errorf("%q is no window; write one as 3000, 4K or 1M, up to 1024M", text)
	}
	return uint32(n << shift), nil
}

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
		"crowd_edges": fmt.Sprint(FlowEdges()), "loads": fmt.Sprint([...]Load{Low, Medium, High, Congested}),
	}
	return b.Encode()
}
