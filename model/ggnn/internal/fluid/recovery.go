package fluid

const (
	minTimeout = 1
	// ns-3 3.37 multiplies two byte counts in 32 bits while it reduces its rate.
	// Past this product of segments, it falls silent instead.
	reductionLimit = 1 << 32 / (1.0 * PayloadSize * PayloadSize)
)

// recovery is the repair of the losses of one window.
type recovery struct {
	end, repairedAt float64 // the places of the window's end, and of the last retransmission
	outstanding     float64 // when it began
	allowance       float64 // what may still be sent above the threshold
	owed, resent    float64
	doomed          float64 // lost retransmissions, which only a timeout repairs
	deadline        float64 // of that timeout, or 0
}

func (s *sender) beginRecovery(inFlight float64) {
	s.reduce(s.window)
	outstanding := max(inFlight, 1)
	s.recovering = true
	s.recovery = recovery{end: s.sent, outstanding: outstanding, allowance: reductionLimit / outstanding, owed: negligible}
	s.drawLuck()
}

// recover is proportional rate reduction.
func (s *sender) recover(now float64, news parcel, inFlight float64) (send float64) {
	r := &s.recovery
	s.placeLosses(news)
	if r.deadline == 0 && s.resolved > r.end { // the timer starts anew with the first repair
		r.deadline = now + max(minTimeout, 1.2*(s.baseRTT+s.waiting()))
	}
	switch {
	case r.deadline > 0 && now > r.deadline:
		s.timeOut()
		return 0
	case r.owed < 0.5 && r.doomed < s.luck/4 && s.resolved >= max(r.end, r.repairedAt-0.5)-0.5:
		s.recovering, s.window = false, s.threshold
		return s.window - inFlight
	case inFlight > s.threshold:
		send = min(news.data*s.threshold/r.outstanding, r.allowance)
		r.allowance -= send
	default:
		send = min(news.data, s.threshold-inFlight)
	}
	if resent := min(send, r.owed); resent > 0 {
		r.owed -= resent
		r.resent += resent
		if resent > 0.05 {
			r.repairedAt = s.sent + resent
		}
	}
	return send
}

// placeLosses tells losses of the window under repair from those of its repairs, and of what followed.
func (s *sender) placeLosses(news parcel) {
	r := &s.recovery
	switch place := s.resolved - news.data - news.lost; {
	case place < r.end:
		r.owed += news.lost
	case place < r.repairedAt:
		share := min(1, r.resent/(r.repairedAt-r.end))
		r.doomed += news.lost * share
		s.unnoticed += news.lost * (1 - share)
	default:
		s.unnoticed += news.lost
	}
}

func (s *sender) timeOut() {
	s.reduce(s.threshold)
	s.timeouts++
	s.recovering, s.forgiven = false, s.sent
	s.window, s.lastMax, s.plateau = 1, 0, 0
	s.drawLuck()
}
