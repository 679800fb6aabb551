package isa

// The two figures that Pant et al. give for the NP-5.
const (
	Pipelines = 64
	ClockMHz  = 500
)

// The cost table, in cycles. The vendor publishes none, so every figure is an
// assumption. A pipeline holds one packet at a time and hides no latency.
// docs/np5.md shows this table, and a test keeps the two equal.
const (
	CostCompute      = 1 // a move, an ALU operation, or a jump that is not taken
	CostJump         = 2 // a jump that is taken
	CostPick         = 2 // a move from the register that an index names
	CostFrame        = 2 // reading or writing up to 8 bytes of the frame
	CostHash         = 2 // a CRC step over up to 8 bytes
	CostSearch       = 4 // a lookup, a learn or a report, before its words
	CostWord         = 1 // each word of a result or a learned entry, each operand of a report
	CostCounterRead  = 4 // a counter operation that returns a value
	CostCounterWrite = 2 // one that does not
	CostOrder        = 2 // taking a turn, before any waiting
	CostHandOver     = 2 // passing the packet to a later stage, or out
	CostLoopBack     = 8 // passing it from resolve back to search
)
