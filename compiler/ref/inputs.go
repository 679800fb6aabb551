package ref

import (
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
)

// EvaluateInputs is Evaluate for a flow of which only the model's inputs are
// known: its statistics, or its count in each cell of the features.
func (m *Machine) EvaluateInputs(inputs []uint32) (model.Verdict, []uint32) {
	accumulators := make([]uint32, m.program.StateLanes())
	verdict, _ := m.run(accumulators, func(stage ir.Stage) {
		switch s := stage.(type) {
		case ir.Start:
			m.zero(s.Into)
			m.add(s.Into, m.row(s.Row), 1)
		case ir.Accumulate:
			rows := m.contents[s.Row.Table]
			for cell, row := range rows {
				m.add(s.Into, row, int64(inputs[cell]))
			}
			inputs = inputs[len(rows):]
		case ir.Track:
			copy(m.lanes[s.Into], inputs)
		}
	})
	return verdict, accumulators
}
