package model

// Settling says when a verdict becomes final. It is the one definition that the
// float model, the reference, the host and all firmware follow.
type Settling struct {
	Window uint16
	// ByMargin is set for a model with a settling margin.
	ByMargin bool
	// Earliest is the first packet that may settle, if the operator has set one.
	// A model without a margin settles there.
	Earliest uint16
}

// Settling returns how the model's verdicts settle, unless an operator says otherwise.
func (m *Model) Settling() Settling {
	return Settling{Window: uint16(m.Window), ByMargin: m.Decision.Settle > 0}
}

// Course is a flow's verdict so far. The zero Course has seen no packet.
type Course struct {
	Packets uint16 // that the model has seen; if Settled, the last of them settled the verdict
	Verdict Verdict
	Settled bool

	carried bool // some payload
}

// Open reports whether the model is to see the flow's next packet.
func (s Settling) Open(c *Course) bool { return !c.Settled && c.Packets < s.Window }

// Take follows an open course by one packet, on which the model gave a verdict.
// A bare handshake settles nothing, since those of all classes look alike.
func (s Settling) Take(c *Course, hasPayload bool, v Verdict, sure bool) {
	c.Packets, c.Verdict, c.carried = c.Packets+1, v, c.carried || hasPayload
	early := s.Earliest > 0
	if s.ByMargin {
		early = sure && hasPayload
	}
	c.Settled = c.carried && (c.Packets == s.Window || early && c.Packets >= s.Earliest)
}
