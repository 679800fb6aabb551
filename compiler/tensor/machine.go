package tensor

import "github.com/wiresum/wiresum/model/dataflow"

// Nothing in this file is a float, and a test holds it to that.

const (
	one      = 1 << valueFrac
	maxValue = 1<<(valueBits-1) - 1
	leakBits = 6
)

type block struct {
	columns int
	values  []int64
}

func (b block) rows() int         { return len(b.values) / b.columns }
func (b block) row(i int) []int64 { return b.values[i*b.columns:][:b.columns] }

type term struct {
	row, column int
	weight      int64
}

type sparse struct {
	rows  int
	terms []term
}

// machine is one evaluation.
type machine struct {
	*Network
	weights   []block
	dense     []block
	sparse    []sparse
	saturated int
}

func newMachine(n *Network) *machine {
	m := &machine{Network: n}
	for i, w := range n.Weights {
		b := block{n.Program.Parameters[i].Columns, make([]int64, len(w.Words))}
		for j, word := range w.Words {
			b.values[j] = word.number(w.Bits)
		}
		m.weights = append(m.weights, b)
	}
	return m
}

func (m *machine) run() (outputs []block) {
	values, lastUses := make([]block, len(m.Program.Ops)), m.Program.LastUses()
	for i, op := range m.Program.Ops {
		var arguments []block
		for _, argument := range op.Arguments {
			arguments = append(arguments, values[argument])
		}
		y := m.compute(op, arguments)
		for j, value := range y.values {
			y.values[j] = m.activate(op.Activation, m.saturate(value))
		}
		values[i] = y
		for _, argument := range op.Arguments {
			if lastUses[argument] == i {
				values[argument] = block{}
			}
		}
	}
	for _, output := range m.Program.Outputs {
		outputs = append(outputs, values[output])
	}
	return outputs
}

func (m *machine) compute(op dataflow.Op, x []block) block {
	switch op.Kind {
	case dataflow.Input:
		x = []block{m.dense[op.Source]}
	case dataflow.Dense:
		return m.layer(op, x)
	case dataflow.Gather:
		return gather(m.sparse[op.Source], x[0])
	}
	y := block{op.Columns, make([]int64, len(x[0].values))}
	for i, a := range x[0].values {
		switch op.Kind {
		case dataflow.Add:
			a += x[1].values[i]
		case dataflow.Mul:
			a = shrink(a*x[1].values[i], valueFrac)
		case dataflow.Blend:
			a += shrink(x[2].values[i]*(x[1].values[i]-a), valueFrac)
		}
		y.values[i] = a
	}
	return y
}

func (m *machine) layer(op dataflow.Op, arguments []block) block {
	y := block{op.Columns, make([]int64, arguments[0].rows()*op.Columns)}
	bias := op.Parameters[len(arguments)]
	for i := range y.rows() {
		sums := y.row(i)
		addScaled(sums, one, m.weights[bias].values)
		for j, x := range arguments {
			for k, value := range x.row(i) {
				addScaled(sums, value, m.weights[op.Parameters[j]].row(k))
			}
		}
		for j, sum := range sums {
			sums[j] = shrink(sum, m.Weights[bias].Frac)
		}
	}
	return y
}

// gather rounds each product, so that a row may have any number of terms.
func gather(s sparse, x block) block {
	y := block{x.columns, make([]int64, s.rows*x.columns)}
	for _, t := range s.terms {
		sums := y.row(t.row)
		for j, value := range x.row(t.column) {
			sums[j] += shrink(t.weight*value, valueFrac)
		}
	}
	return y
}

func addScaled(sums []int64, factor int64, values []int64) {
	for i, value := range values[:len(sums)] {
		sums[i] += factor * value
	}
}

// shrink drops bits from the magnitude, rounding halves up.
func shrink(n int64, bits int) int64 {
	if half := int64(1) << bits >> 1; n >= 0 {
		return (n + half) >> bits
	}
	return -shrink(-n, bits)
}

func (m *machine) saturate(n int64) int64 {
	if n < -maxValue || n > maxValue {
		m.saturated++
	}
	return max(-maxValue, min(n, maxValue))
}

func (m *machine) activate(activation dataflow.Activation, x int64) int64 {
	switch {
	case activation == dataflow.Tanh:
		return m.tanh(x)
	case activation == dataflow.Sigmoid:
		return one>>1 + shrink(m.tanh(shrink(x, 1)), 1)
	case activation == dataflow.LeakyReLU && x < 0:
		return shrink(x, leakBits)
	}
	return x
}

// tanh interpolates in the table.
func (m *machine) tanh(x int64) int64 {
	if x < 0 {
		return -m.tanh(-x)
	}
	i, rest := x>>tanhStepBits, x&(1<<tanhStepBits-1)
	if i >= tanhEntries-1 {
		return int64(m.Tanh[tanhEntries-1])
	}
	low, high := int64(m.Tanh[i]), int64(m.Tanh[i+1])
	return low + shrink((high-low)*rest, tanhStepBits)
}
