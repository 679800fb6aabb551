package traffic

import (
	"math"
	"slices"
	"time"
)

const ethernetHeaderSize = 14

// Progress is what a flow remembers in order to observe its next packet. The
// zero Progress is a flow that has seen nothing.
type Progress struct {
	Packets   uint16 // saturates
	Position  uint16 // packets with payload; saturates
	BeganHigh bool   // the key's high end sent the first packet
	Midstream bool   // TCP, and the first packet was no SYN

	Established bool  // TCP, and a packet without SYN has followed the first
	Fins        uint8 // 1 once the low end has sent a FIN, 2 for the high end, and Closed after a RST
}

// Closed is the Fins of a connection that has ended.
const Closed = 3

// Observe counts a packet of the flow and returns its fields.
func (f *Progress) Observe(p *Packet) Observation {
	f.Count(p)
	return f.Fields(p)
}

// Fields returns the fields of the packet that was counted last.
func (f *Progress) Fields(p *Packet) (o Observation) {
	f.Describe(&o, p)
	f.DescribeMore(&o, p)
	o.Head = p.Head
	return o
}

// Count is the first half of Observe, and all that a packet past the window needs.
func (f *Progress) Count(p *Packet) {
	if f.Packets == 0 {
		f.BeganHigh, f.Midstream = p.FromHigh, p.Key.Protocol == TCP && !p.Opens()
	} else if p.Key.Protocol == TCP && p.Flags&SYN == 0 {
		f.Established = true
	}
	if f.Fins |= p.Flags & FIN << bit(p.FromHigh); p.Flags&RST != 0 {
		f.Fins = Closed
	}
	if f.Packets < math.MaxUint16 {
		f.Packets++
	}
	if f.Position < math.MaxUint16 {
		f.Position += bit(p.Payload > 0)
	}
}

// Describe sets the fields that most models read.
func (f *Progress) Describe(o *Observation, p *Packet) {
	o.Size = min(p.Length, math.MaxUint16-ethernetHeaderSize) + ethernetHeaderSize
	o.Payload, o.Position = p.Payload, f.Position&-min(p.Payload, 1)
	o.Direction, o.Transport, o.Midstream = bit(p.FromHigh != f.BeganHigh), bit(p.Key.Protocol == UDP), bit(f.Midstream)
}

// DescribeMore sets the fields from Number on, which few models read.
func (f *Progress) DescribeMore(o *Observation, p *Packet) {
	o.Number, o.Headers, o.TTL, o.TCPFlags = f.Packets, p.Length-p.Payload, uint16(p.TTL), uint16(p.Flags)
	o.Port = min(p.Key.LowPort, p.Key.HighPort)
}

// superseded reports whether a restart makes this flow not worth a record of
// its own: it began with a SYN and carried nothing, so the new SYN is a retry.
func (f *Progress) superseded() bool { return f.Position == 0 && !f.Midstream }

// Step is one packet of a recorded flow.
type Step struct {
	Length, Payload uint16
	Flags, TTL      uint8
	FromHigh        bool
	Head            Head
}

// Flow is both directions of a TCP or UDP 5-tuple within one capture.
type Flow struct {
	Key        Key
	Start, End time.Duration // of the first packet and the last
	Packets    int
	Bytes      int64  // of the IP packets
	Number     int    // in its capture, from 1, in the order of first packets
	Steps      []Step // the first packets
}

// Clone returns a copy with steps of its own.
func (f *Flow) Clone() Flow {
	clone := *f
	clone.Steps = slices.Clone(f.Steps)
	return clone
}

// AppendObservations appends what a device sees of the flow if these steps are
// all that reach it: the flow's own, or any selection of them.
func (f *Flow) AppendObservations(observations []Observation, steps []Step) []Observation {
	var progress Progress
	for _, s := range steps {
		packet := Packet{Key: f.Key, FromHigh: s.FromHigh, Flags: s.Flags, TTL: s.TTL, Length: s.Length, Payload: s.Payload}
		packet.Head = s.Head
		if packet.Opens() {
			observations, progress = observations[:len(observations)-int(progress.Packets)], Progress{}
		}
		observations = append(observations, progress.Observe(&packet))
	}
	return observations
}

// Summary counts what the reader saw. TCP and UDP count by the IP header, so
// they include packets that were cut short, but no later fragments.
type Summary struct {
	Packets int          `json:"packets"`
	TCP     int          `json:"tcp"`
	UDP     int          `json:"udp"`
	Flows   int          `json:"flows"`
	Skipped map[Skip]int `json:"skipped"`
	Repairs
}

// Add adds the counts of another capture.
func (s *Summary) Add(other Summary) {
	s.Packets += other.Packets
	s.TCP += other.TCP
	s.UDP += other.UDP
	s.Flows += other.Flows
	s.add(other.Repairs)
	if s.Skipped == nil {
		s.Skipped = map[Skip]int{}
	}
	for reason, packets := range other.Skipped {
		s.Skipped[reason] += packets
	}
}

// ReadFlows returns all flows of the rest of a capture, in the order of their first packets, with up to keep steps of each.
func (r *Reader) ReadFlows(keep int) (flows []Flow, _ Summary, _ error) {
	summary, err := r.EachFlow(keep, func(f *Flow) error {
		flows = append(flows, f.Clone())
		return nil
	})
	slices.SortFunc(flows, func(a, b Flow) int { return a.Number - b.Number })
	return flows, summary, err
}
