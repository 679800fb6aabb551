package rwnd

import (
	"cmp"
	"time"
)

// Meter is what firmware keeps of a port.
type Meter struct {
	epoch            int64
	bytes, lastBytes uint64
	flows, lastFlows uint64
	claim, lastClaim uint64 // the highest Claim
	beat             uint32
	expiry           time.Duration
}

// Count adds the news that a flow has just had acknowledged, of all that it has
// sent. seen is the flow's last epoch, so that it counts once in each.
func (m *Meter) Count(now time.Duration, seen *int64, sent, news uint64, active bool) {
	if epoch := int64(now / Epoch); epoch > m.epoch {
		if epoch > m.epoch+1 {
			m.bytes, m.flows, m.claim = 0, 0, 0
		}
		m.lastBytes, m.lastFlows, m.lastClaim = m.bytes, m.flows, m.claim
		m.epoch, m.bytes, m.flows, m.claim = epoch, 0, 0, 0
	}
	if !active {
		return
	}
	m.bytes, m.claim = m.bytes+news, max(m.claim, Claim(sent))
	if *seen != m.epoch {
		*seen = m.epoch
		m.flows++
	}
}

// State returns the state of a flow on the port.
func (m *Meter) State(port Port, sent uint64) State {
	load := Low
	if m.lastBytes >= uint64(port.High) {
		load = High
	} else if m.lastBytes >= uint64(port.Medium) {
		load = Medium
	}
	return StateOf(sent, max(m.claim, m.lastClaim), max(m.flows, m.lastFlows), load)
}

// Reference is the firmware in integers, with room for every flow.
type Reference struct {
	// Choose gives the window for a state, in bytes.
	Choose func(State) uint32
	Ports  map[uint32]Port
	Limits map[Flow]uint32

	flows  map[Flow]*flowState
	meters map[uint32]*Meter
}

type flowState struct {
	bytes       uint64
	epoch       int64
	first       uint32 // the sequence number of the receiver's SYN
	acked, edge uint32 // the highest acknowledgement, and right edge, that the sender was shown
	offered     uint16 // the window of that SYN, as it went on
	segment     uint16
	scale       uint8
	agreed      bool // the handshake has settled the scale
}

// Window returns the window with which a segment leaves.
func (r *Reference) Window(now time.Duration, port uint32, s Segment) uint16 {
	if r.flows == nil {
		r.flows, r.meters = map[Flow]*flowState{}, map[uint32]*Meter{}
	}
	offer, readable := readOptions(s.Options)
	if s.Flags&RST != 0 || s.Flags&SYN != 0 && !readable {
		delete(r.flows, s.Flow)
		return s.Window
	}
	if opposite := r.flows[Flow{s.Receiver, s.Sender}]; s.Flags&(SYN|ACK) == SYN|ACK && opposite != nil && !opposite.agreed {
		opposite.agreed, opposite.acked, opposite.edge = true, s.Sequence+1, s.Sequence+1+uint32(opposite.offered)
		if !offer.scales {
			opposite.scale = 0
		}
	}
	f := r.flows[s.Flow]
	_, controlled := r.Ports[port]
	switch {
	case !controlled:
	case s.Flags&SYN != 0 && f != nil && f.first == s.Sequence:
		return min(s.Window, f.offered)
	case s.Flags&SYN != 0:
		f = &flowState{first: s.Sequence, acked: s.Acknowledged, edge: s.Acknowledged, segment: offer.segment, scale: offer.scale, agreed: s.Flags&ACK != 0}
		r.flows[s.Flow] = f
		f.offered = r.lower(now, port, s, f, 0)
		return f.offered
	case s.Flags&ACK != 0 && f != nil && f.agreed:
		return r.lower(now, port, s, f, f.scale)
	}
	return s.Window
}

func (r *Reference) lower(now time.Duration, port uint32, s Segment, f *flowState, scale uint8) uint16 {
	news := max(0, int32(s.Acknowledged-f.acked))
	f.acked += uint32(news)
	f.bytes += uint64(news)
	active := news > 0 || s.Flags&SYN != 0

	window := uint32(s.Window)
	promised := uint32(max(0, int32(f.edge-s.Acknowledged)))
	if limit := r.limit(now, port, s.Flow, f, uint64(news), active); limit != 0 {
		if !active {
			limit = 0 // a new window would keep a duplicate from counting as one
		}
		// Rounded up, the promise would grow by all that a small acknowledgement used of it (RFC 7323, 2.4).
		window = min(window, max((max(limit, uint32(f.segment))+1<<scale-1)>>scale, promised>>scale))
	}
	if window<<scale > promised {
		f.edge = s.Acknowledged + window<<scale
	}
	return uint16(window)
}

func (r *Reference) limit(now time.Duration, port uint32, flow Flow, f *flowState, news uint64, active bool) uint32 {
	settings, m := r.Ports[port], cmp.Or(r.meters[port], new(Meter))
	r.meters[port] = m
	m.Count(now, &f.epoch, f.bytes, news, active)
	if m.beat != settings.Beat {
		m.beat, m.expiry = settings.Beat, now+time.Duration(settings.Lease)*time.Microsecond
	}
	if now < m.expiry {
		return cmp.Or(r.Limits[flow], settings.Newcomer)
	}
	return Double(r.Choose(m.State(settings, f.bytes)), settings.Doublings)
}
