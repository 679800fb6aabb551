package fluid

import "math/bits"

// parcel is an amount of one flow. What was dropped travels on without weight,
// since that is how the news of it reaches the sender.
type parcel struct{ data, lost float64 }

// history holds the values of the last steps. Before step 0 they are zero.
type history[T any] []T

func newHistory[T any](steps int) history[T] { return make([]T, 1<<bits.Len(uint(steps))) }

func (h history[T]) at(step int) *T { return &h[step&(len(h)-1)] }

// queue is a port's, first in and first out.
type queue struct {
	Port
	capacity      float64 // of one step
	stages        []*stage
	longestDelay  int // of any stage that leaves it
	level, inflow float64
	admitted      history[float64] // in total
	front         history[moment]  // when the fluid that is leaving had come

	levels, busy, full float64 // summed over the steps
}

// moment is a time inside a step.
type moment struct {
	step int
	rest float64 // the share of the step that comes after it
}

// stage is a flow's part of a queue, and the way from there to the next one.
type stage struct {
	queue    *queue
	weight   float64 // 1 for data, ackSize for acknowledgements
	hop      int     // in the flow's path, or -1 for acknowledgements
	delay    int     // steps to the next stage, at least 1
	admitted history[parcel]

	offered, arriving, dropped float64 // data in total, in this step, and in total
	waited, losses             float64
}

// delivered returns all that has reached the next stage by step t.
func (s *stage) delivered(t int) parcel {
	front := s.queue.front.at(t - s.delay)
	before, after := s.admitted.at(front.step-1), s.admitted.at(front.step)
	return parcel{after.data - front.rest*(after.data-before.data), after.lost - front.rest*(after.lost-before.lost)}
}

// offer takes all that has reached the stage by step t.
func (s *stage) offer(t int, total parcel) {
	s.arriving, s.offered = total.data-s.offered, total.data
	s.queue.inflow += s.arriving * s.weight
	s.waited += s.arriving * s.queue.level
	*s.admitted.at(t) = parcel{total.data - s.dropped, total.lost + s.dropped}
}

func (q *queue) serve(t int) {
	dropped := q.inflow * q.Loss
	level := q.level + q.inflow - dropped - q.capacity
	if level > q.Limit {
		dropped, level = dropped+level-q.Limit, q.Limit
		q.full++
	}
	if dropped > 0 {
		q.drop(t, dropped/q.inflow)
	}
	admitted := *q.admitted.at(t - 1) + q.inflow - dropped
	*q.admitted.at(t), q.inflow = admitted, 0
	if level <= negligible {
		q.level, *q.front.at(t) = 0, moment{step: t}
		return
	}
	q.level = level
	q.levels += level
	q.busy++
	served, step := admitted-level, q.front.at(t-1).step
	for *q.admitted.at(step) <= served {
		step++
	}
	before, after := *q.admitted.at(step - 1), *q.admitted.at(step)
	*q.front.at(t) = moment{step, (after - served) / (after - before)}
}

func (q *queue) drop(t int, share float64) {
	for _, s := range q.stages {
		lost, admitted := s.arriving*share, s.admitted.at(t)
		*admitted = parcel{admitted.data - lost, admitted.lost + lost}
		s.dropped += lost
		s.losses += min(lost, 1)
	}
}

const negligible = 1e-3
