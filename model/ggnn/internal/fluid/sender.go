package fluid

import (
	"math"
	"math/rand/v2"
)

const (
	initialWindow = 10
	minTimeout    = 1
	cubicScale    = 0.4
	cubicBeta     = 0.7
	// ns-3 3.37 multiplies two byte counts in 32 bits while it reduces its rate.
	// Past this product of segments, it falls silent instead.
	reductionLimit = 1 << 32 / (1448.0 * 1448)
)

// sender is TCP with selective acknowledgements, as far as a fluid can be. It
// places things by how much had been sent before them.
type sender struct {
	Flow
	stages  []stage
	baseRTT float64
	random  *rand.Rand

	window, threshold float64
	sent, resolved    float64 // resolved is what is known to have arrived or been lost
	heard             parcel
	unnoticed, luck   float64 // lost fluid becomes a lost packet when it exceeds luck

	recovery   recovery
	recovering bool
	quietUntil float64 // the time of a timeout that is sure to come
	forgiven   float64 // losses before this place belong to the last timeout

	lastMax, plateau, origin float64 // CUBIC's curve; a plateau of 0 is yet to be set
	trainStart               float64

	reductions, timeouts, settled float64
}

// recovery is the repair of the losses of one window.
type recovery struct {
	began, end     float64 // a time, and a place
	outstanding    float64
	allowance      float64 // what may still be sent above the threshold
	banked         float64 // what was delivered, less what was sent
	owed, resent   float64
	repairedAt     float64 // the place of the last retransmission
	resentResolved float64
	doomed         float64 // lost retransmissions
}

func newSender(flow Flow, baseRTT float64, random *rand.Rand) sender {
	s := sender{Flow: flow, baseRTT: baseRTT, random: random, window: initialWindow, threshold: math.Inf(1)}
	s.quietUntil = flow.Start + baseRTT // the handshake
	s.drawLuck()
	return s
}

func (s *sender) drawLuck() {
	s.unnoticed, s.luck = 0, Knob[0]*(0.5*Knob[1]*s.random.ExpFloat64()+1-0.5*Knob[1])
}

// advance takes all that has come back by now, and sends what the window allows.
func (s *sender) advance(now float64, heard parcel) {
	if now >= s.Stop {
		return
	}
	news := parcel{heard.data - s.heard.data, heard.lost - s.heard.lost}
	s.heard, s.resolved = heard, heard.data+heard.lost
	if heard.data >= s.Size-0.5 {
		s.Stop = now
	}
	if now < s.quietUntil {
		return
	}
	inFlight := s.sent - s.resolved
	if news.lost > 0 && !s.recovering && s.resolved-news.data-news.lost > s.forgiven {
		if s.unnoticed += news.lost; s.unnoticed > s.luck {
			s.beginRecovery(inFlight, now)
		}
	}
	var send float64
	if s.recovering {
		send = s.recover(now, news, inFlight)
	} else {
		if news.data > 0 {
			s.grow(now, news.data)
		}
		send = s.window - inFlight
	}
	if left := s.Size - heard.data - inFlight; send > left {
		send = left
	}
	if send > negligible {
		s.sent += send
	}
}

func (s *sender) grow(now, acked float64) {
	switch {
	case s.window < s.threshold:
		if s.window = min(s.window+acked, s.threshold); s.Cubic && s.reductions == 0 && s.waiting() > s.baseRTT {
			s.threshold = s.window // HyStart
		}
	case s.Cubic:
		s.window += acked * s.cubicSlope(now)
	default:
		s.window += acked * s.Growth / s.window
	}
}

// waiting returns how long a round trip would now spend in queues.
func (s *sender) waiting() (wait float64) {
	for i := range s.stages {
		q := s.stages[i].queue
		wait += q.level / q.Rate
	}
	return wait
}

func (s *sender) cubicSlope(now float64) float64 {
	if s.plateau == 0 {
		s.plateau = max(s.lastMax, s.window)
		s.origin = now + math.Cbrt((s.plateau-s.window)/cubicScale) - s.baseRTT
	}
	t := now - s.origin
	slope := (s.plateau + cubicScale*t*t*t - s.window) / s.window
	switch {
	case slope > 0.5:
		return 0.5
	case slope < 0.05 && s.lastMax == 0:
		return 0.05
	case slope < 0:
		return 0
	}
	return slope
}

func (s *sender) reduce(window float64) {
	s.threshold = max(2, window/2)
	if s.Cubic {
		if window < s.lastMax {
			s.lastMax = window * (1 + cubicBeta) / 2
		} else {
			s.lastMax = window
		}
		s.threshold, s.plateau = max(2, window*cubicBeta), 0
	}
	if s.reductions++; s.reductions <= 3 {
		s.settled = s.threshold
	}
}

func (s *sender) beginRecovery(inFlight, now float64) {
	s.reduce(s.window)
	outstanding := max(inFlight, 1)
	s.recovering = true
	s.recovery = recovery{began: now, end: s.sent, outstanding: outstanding, allowance: reductionLimit / outstanding, owed: negligible}
	s.drawLuck()
}

// recover is proportional rate reduction.
func (s *sender) recover(now float64, news parcel, inFlight float64) (send float64) {
	r := &s.recovery
	switch {
	case s.resolved-news.data-news.lost < r.end:
		r.owed += news.lost
	case s.resolved-news.data-news.lost < r.repairedAt:
		share := min(1, r.resent/(r.repairedAt-r.end))
		r.doomed += news.lost * share
		s.unnoticed += news.lost * (1 - share)
	default:
		s.unnoticed += news.lost
	}
	roundTrip := s.baseRTT + s.waiting()
	deadline := r.began + Knob[6]*roundTrip + max(minTimeout, roundTrip*1.2)
	if r.doomed > s.luck*Knob[2] || now > deadline {
		s.timeOut(deadline)
		return 0
	}
	if r.owed < 0.5 && s.resolved >= max(r.end, r.repairedAt-0.5)-Knob[3]*0.5 {
		s.recovering, s.window = false, s.threshold
		return s.window - inFlight
	}
	r.banked += news.data
	if inFlight > s.threshold {
		send = min(news.data*s.threshold/r.outstanding, r.allowance)
		r.allowance -= send
	} else if send = news.data; s.resolved > r.end {
		send = min(max(Knob[7]*r.banked, send)+send*Knob[4], s.threshold-inFlight)
	} else {
		send = min(send, s.threshold-inFlight)
	}
	r.banked -= send
	if resent := min(send, r.owed); resent > 0 {
		r.owed -= resent
		r.resent += resent
		if resent > 0.05 {
			r.repairedAt = s.sent + resent
		}
	}
	return send
}

func (s *sender) timeOut(when float64) {
	s.reduce(s.threshold * Knob[5])
	s.timeouts++
	s.recovering, s.quietUntil, s.forgiven = false, when, s.sent
	s.window, s.lastMax, s.plateau = 1, 0, 0
	s.drawLuck()
}
