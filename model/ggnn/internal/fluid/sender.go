package fluid

import (
	"math"
	"math/rand/v2"

	"github.com/wiresum/wiresum/model/opening"
)

const (
	initialWindow = 10
	cubicScale    = 0.4
	cubicBeta     = 0.7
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
	quietUntil float64 // the end of the handshake, or of the opening
	primed     float64 // what is sent evenly in the round trip before that
	forgiven   float64 // losses before this place belong to the last timeout

	lastMax, plateau, origin float64 // CUBIC's curve; a plateau of 0 is yet to be set

	reductions, timeouts float64
}

func newSender(flow Flow, baseRTT float64, random *rand.Rand) sender {
	s := sender{Flow: flow, baseRTT: baseRTT, random: random, window: initialWindow, threshold: math.Inf(1)}
	s.quietUntil = flow.Start + baseRTT // the handshake
	s.drawLuck()
	return s
}

// resume goes on from the opening, if the flow was under way then.
func (s *sender) resume(before opening.Flow, now float64) {
	if before.Sent == 0 || s.Stop <= now {
		s.quietUntil = max(s.quietUntil, now)
		return
	}
	s.quietUntil, s.primed = now, min(before.Window, s.Size)
	s.window, s.threshold = before.Window, before.Threshold
	s.lastMax, s.plateau, s.origin = before.LastMax, before.Plateau, before.Origin
	if before.Timeout > 0 {
		s.recovering, s.recovery = true, recovery{outstanding: s.window, doomed: math.Inf(1), deadline: before.Timeout}
	}
}

// drawLuck decides how much fluid must be lost before it counts as a packet. A
// whole one would be too much, since real packets arrive less evenly.
func (s *sender) drawLuck() {
	s.unnoticed, s.luck = 0, (1+s.random.ExpFloat64())/3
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
		s.sent = s.primed * max(0, 1-(s.quietUntil-now)/s.baseRTT)
		return
	}
	inFlight := s.sent - s.resolved
	if news.lost > 0 && !s.recovering && s.resolved-news.data-news.lost > s.forgiven {
		if s.unnoticed += news.lost; s.unnoticed > s.luck {
			s.beginRecovery(inFlight)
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
		if s.window = min(s.window+acked, s.threshold); s.Cubic && s.lastMax == 0 && s.waiting() > s.baseRTT {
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
	s.reductions++
}
