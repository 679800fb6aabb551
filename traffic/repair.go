package traffic

import (
	"errors"
	"fmt"
	"strings"
)

// Repairs counts where a Reader's records differ from those in the file.
type Repairs struct {
	Duplicates int `json:"duplicates,omitempty"` // second sightings of a packet, which are left out
	Merged     int `json:"merged,omitempty"`     // frames that offload had merged
	Segments   int `json:"segments,omitempty"`   // into which those are split
	Reordered  int `json:"reordered,omitempty"`  // SYNs that were stored after their answers
	Retimed    int `json:"retimed,omitempty"`    // times that are moved by more than a second

	guessed int // merged frames of connections with no known MSS
}

// advance makes the next repaired record the current one.
func (r *Reader) advance() error {
	for {
		if err := r.step(); err == nil || !errors.Is(err, errTick) {
			return err
		}
	}
}

// step is advance, but gives up at a pipe's next tick. Most records pass
// straight through: each repair has a cheap test for whether it is needed.
func (r *Reader) step() error {
	for p := &r.packet; ; {
		switch {
		case r.merged.left > 0:
			// Another interface may have seen the segments before they were merged.
			if r.merged.next(&r.decoded); r.recent.isDuplicate(&r.decoded, r.stamp) {
				r.repairs.Duplicates++
				continue
			}
			r.merged.count(&r.repairs)
			return nil
		case r.ahead.count > 0:
			r.decoded = *r.ahead.pop()
		case r.aggregate.rest == nil && r.end == nil && r.file.readUsual(&r.record): // as read does, in fewer calls
			r.stored++
			r.record.Number = r.stored
			if p.Decode(r.record.Link, r.record.Data, r.record.WireLength); p.Skip == NotIP {
				r.aggregate.open(&r.decoded)
			}
		default:
			if err := r.read(&r.decoded); err != nil {
				return err
			}
		}
		if r.stamp = r.record.Time; p.Flags&SYN != 0 || r.stamp < r.clock || r.stamp-r.clock > jump {
			r.putInOrder()
		}
		switch r.clock = r.record.Time; {
		case p.Skip != NotSkipped:
			return nil
		case r.recent.isDuplicate(&r.decoded, r.stamp):
			r.repairs.Duplicates++
		case !r.handshakes.mayBeMerged(p) || p.Key.Protocol != TCP || !r.merged.open(&r.decoded, &r.handshakes):
			return nil
		}
	}
}

func (r *Repairs) add(other Repairs) {
	r.Duplicates += other.Duplicates
	r.Merged += other.Merged
	r.Segments += other.Segments
	r.Reordered += other.Reordered
	r.Retimed += other.Retimed
	r.guessed += other.guessed
}

// setRepairs also counts a merged frame once, so that the totals compare with those of other tools.
func (s *Summary) setRepairs(r Repairs) {
	s.Repairs = r
	s.Packets -= r.Segments - r.Merged
	s.TCP -= r.Segments - r.Merged
}

// describe returns "" if nothing was repaired.
func (r Repairs) describe() string {
	var parts []string
	say := func(n int, format string, more ...any) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf(format, append([]any{n}, more...)...))
		}
	}
	say(r.Duplicates, "left out %d duplicate packets")
	say(r.Merged, "split %d frames that offload had merged into %d segments", r.Segments)
	say(r.guessed, "assumed the MTU for %d of them, whose MSS was not captured")
	say(r.Reordered, "put %d SYNs before their answers")
	say(r.Retimed, "gave %d packets the time of a neighbour, since theirs was over a second out of order")
	return strings.Join(parts, "; ")
}
