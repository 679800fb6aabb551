package packetsim

import "time"

// event is an arrival, a timer or a node's turn. Round rates and delays make
// ties common; as in ns-3, the event that was caused first wins them.
type event struct {
	at, caused time.Duration
	source     int32 // a port, the complement of a timer's number, or a node
}

func (e event) before(other event) bool {
	if e.at != other.at {
		return e.at < other.at
	}
	return e.caused < other.caused || e.caused == other.caused && e.source < other.source
}

// eventHeap is a binary heap with the earliest event first. container/heap
// would make an indirect call for each comparison.
type eventHeap []event

func (h *eventHeap) push(e event) {
	*h = append(*h, e)
	events, i := *h, len(*h)-1
	for ; i > 0 && e.before(events[(i-1)/2]); i = (i - 1) / 2 {
		events[i] = events[(i-1)/2]
	}
	events[i] = e
}

func (h *eventHeap) pop() {
	last := (*h)[len(*h)-1]
	if *h = (*h)[:len(*h)-1]; len(*h) > 0 {
		h.replaceFirst(last)
	}
}

func (h *eventHeap) replaceFirst(e event) {
	events, i := *h, 0
	for child := 1; child < len(events); child = 2*i + 1 {
		if child+1 < len(events) && events[child+1].before(events[child]) {
			child++
		}
		if !events[child].before(e) {
			break
		}
		events[i], i = events[child], child
	}
	events[i] = e
}

// endpoint is one end of a connection, with a route out and one timer. TCP moves
// its timers on nearly every packet, so a later deadline leaves the heap alone.
type endpoint struct {
	sim      *Simulator
	node     *node
	route    int32
	id       int32         // its timer's source
	deadline time.Duration // never if the timer is off
	queued   time.Duration // its earliest event in the heap; the others are stale
}

func (e *endpoint) send(p packet) {
	p.hop, p.departs = e.route, e.sim.caused
	e.sim.send(e.sim.hops[e.route].port, &p)
}

func (e *endpoint) setTimer(deadline time.Duration) {
	if e.deadline = deadline; deadline < e.queued {
		e.queued = deadline
		e.sim.schedule(e.node, event{at: deadline, source: e.id})
	}
}

// timerExpired reports whether the timer's event is for the deadline that now holds.
func (e *endpoint) timerExpired() bool {
	if e.queued != e.sim.now {
		return false
	}
	e.queued = never
	if e.deadline > e.sim.now {
		e.setTimer(e.deadline)
		return false
	}
	e.deadline = never
	return true
}
