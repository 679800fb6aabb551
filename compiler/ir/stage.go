package ir

import (
	"encoding/json"
	"fmt"
)

// Stage is one step of a program: one of this package's struct types.
type Stage interface {
	// Kind is the stage's name in files and messages.
	Kind() string
	check(c *checker)
}

// Lookup selects a row of a table.
type Lookup struct {
	Table string    `json:"table"`
	Keys  []Operand `json:"keys,omitempty"`
}

// Start sets accumulators to their offset plus a row of Weights, on a flow's
// first packet only.
type Start struct {
	Row  Lookup `json:"row"`
	Into string `json:"into"`
}

// Bin sets Out to the index of the row of a Ranges table that holds In. The
// rows rise, and cover every value.
type Bin struct {
	In    Operand `json:"in"`
	Table string  `json:"table"`
	Out   string  `json:"out"`
}

// Accumulate adds a row of Weights to accumulators. With Payloads, it does so
// only on packets whose input "position" is from 1 to that.
type Accumulate struct {
	Row      Lookup `json:"row"`
	Into     string `json:"into"`
	Payloads int    `json:"payloads,omitempty"`
}

// Signs gathers the top bits of as many lanes as Out has bits, from the lane
// First on. That lane's is the lowest bit.
type Signs struct {
	First Operand `json:"first"`
	Out   string  `json:"out"`
}

// SumRows sets Out to its offset plus some rows of Weights.
type SumRows struct {
	Rows []Lookup `json:"rows"`
	Out  string   `json:"out"`
}

// Decide sets Out to one more than the index of the first greatest score, or
// to zero if that leads the next by less than a Constants cell. A second cell
// is the settling margin: a lead of as much adds the number of scores to Out.
type Decide struct {
	Scores string `json:"scores"`
	Margin Lookup `json:"margin"`
	Out    string `json:"out"`
}

// SignedSum is the paper's output layer, with its weights in the code. Out is
// its offset plus Bias, plus the row of each lane of In whose top bit is set,
// minus the rows of the others.
type SignedSum struct {
	In      string `json:"in"`
	Bias    Row    `json:"bias"`
	Weights []Row  `json:"weights"`
	Out     string `json:"out"`
}

// Pairwise is the paper's decision, with its margin in the code. It gives what
// Decide gives, by comparing every pair of scores.
type Pairwise struct {
	Scores string `json:"scores"`
	Margin uint32 `json:"margin"`
	Out    string `json:"out"`
}

// Verdict ends the program with a row of a Classes table, which may have the bit Sure.
type Verdict struct {
	Row Lookup `json:"row"`
}

// Kind implements Stage.
func (Start) Kind() string { return "start" }

// Kind implements Stage.
func (Bin) Kind() string { return "bin" }

// Kind implements Stage.
func (Accumulate) Kind() string { return "accumulate" }

// Kind implements Stage.
func (Signs) Kind() string { return "signs" }

// Kind implements Stage.
func (SumRows) Kind() string { return "sum_rows" }

// Kind implements Stage.
func (Decide) Kind() string { return "decide" }

// Kind implements Stage.
func (SignedSum) Kind() string { return "signed_sum" }

// Kind implements Stage.
func (Pairwise) Kind() string { return "pairwise" }

// Kind implements Stage.
func (Verdict) Kind() string { return "verdict" }

var stageDecoders = map[string]func([]byte) (Stage, error){
	Start{}.Kind():      decodeStage[Start],
	Bin{}.Kind():        decodeStage[Bin],
	Accumulate{}.Kind(): decodeStage[Accumulate],
	Signs{}.Kind():      decodeStage[Signs],
	SumRows{}.Kind():    decodeStage[SumRows],
	Decide{}.Kind():     decodeStage[Decide],
	SignedSum{}.Kind():  decodeStage[SignedSum],
	Pairwise{}.Kind():   decodeStage[Pairwise],
	Verdict{}.Kind():    decodeStage[Verdict],
	Track{}.Kind():      decodeStage[Track],
	Digit{}.Kind():      decodeStage[Digit],
	Walk{}.Kind():       decodeStage[Walk],
	Match{}.Kind():      decodeStage[Match],
}

func decodeStage[S Stage](data []byte) (Stage, error) {
	var stage S
	err := json.Unmarshal(data, &stage)
	return stage, err
}

// Stages is a list of stages. In JSON each is an object with its kind as the only key.
type Stages []Stage

// MarshalJSON implements json.Marshaler.
func (s Stages) MarshalJSON() ([]byte, error) {
	tagged := make([]map[string]Stage, len(s))
	for i, stage := range s {
		tagged[i] = map[string]Stage{stage.Kind(): stage}
	}
	return json.Marshal(tagged)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Stages) UnmarshalJSON(data []byte) error {
	var tagged []map[string]json.RawMessage
	if err := json.Unmarshal(data, &tagged); err != nil {
		return err
	}
	*s = make(Stages, len(tagged))
	for i, object := range tagged {
		if len(object) != 1 {
			return fmt.Errorf("stage %d has %d kinds", i+1, len(object))
		}
		for kind, body := range object {
			decode, known := stageDecoders[kind]
			if !known {
				return fmt.Errorf("stage %d: there is no kind %q", i+1, kind)
			}
			var err error
			if (*s)[i], err = decode(body); err != nil {
				return fmt.Errorf("stage %d (%s): %w", i+1, kind, err)
			}
		}
	}
	return nil
}
