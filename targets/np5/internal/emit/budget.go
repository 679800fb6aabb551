package emit

import (
	"fmt"
	"strings"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/targets/internal/scalar"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

// What is set aside for the frame. A test holds the frame to it.
const (
	FrameInstructions = 1024
	FrameRegisters    = 128
	FrameStructures   = 24
)

// The search memory that we assume for a bank. Both banks then fit the one
// message of a Read.
const (
	maxEntries = 1 << 20
	maxCells   = 1 << 23
)

// Budget says why the machine cannot hold a program, whatever its tables' rows.
func Budget(program *ir.Program) error {
	code, err := scalar.Expand(program)
	if err != nil {
		return err
	}
	e := &emitter{Code: code}
	text := e.model()
	for _, need := range []struct {
		what           string
		amount, budget int
	}{
		{
			"instructions", countInstructions(text.Search, text.Resolve, text.Commit, text.Answer),
			isa.MaxInstructions - FrameInstructions,
		},
		{"registers", len(code.Scratch) + e.rowRegisters, isa.MaxRegisters - FrameRegisters},
		{"structures", len(code.Tables) + code.StateWords, isa.MaxStructures - FrameStructures},
		{"entries", program.Entries(), maxEntries},
		{"numbers in its entries", program.Cells(), maxCells},
	} {
		if need.amount > need.budget {
			return fmt.Errorf("the model needs %d %s, and the NP-5's budget is %d", need.amount, need.what, need.budget)
		}
	}
	return nil
}

// countInstructions counts the indented lines: labels and comments are not.
func countInstructions(listings ...string) (count int) {
	for _, text := range listings {
		count += strings.Count("\n"+text, "\n ")
	}
	return count
}
