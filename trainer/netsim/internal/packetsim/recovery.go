package packetsim

// news is what one acknowledgement tells, in bytes.
type news struct {
	delivered, inFlight int64
	repaired            bool // a resent segment got through
}

// rateReduction paces one recovery: proportional rate reduction, RFC 6937.
type rateReduction struct {
	outstanding     int64 // bytes, when it began
	delivered, sent int64 // bytes since
	progressed      bool  // a partial acknowledgement has come
}

func (r *rateReduction) update(w *window, n news) {
	r.delivered += n.delivered
	allowed := n.delivered
	switch {
	case n.inFlight > w.threshold:
		// ns-3 3.37 multiplies in 32 bits. With a large window the product wraps, and
		// the sender falls silent until what is in flight is down to the threshold.
		product := int64(uint32(r.delivered * w.threshold))
		allowed = (product+r.outstanding-1)/r.outstanding - r.sent
	case n.repaired && r.delivered < r.sent: // unsigned in ns-3, so the debt wins the max below
		allowed = r.delivered - r.sent + mss
	case n.repaired:
		allowed = max(r.delivered-r.sent, n.delivered) + mss
	}
	if n.inFlight <= w.threshold {
		allowed = min(allowed, w.threshold-n.inFlight)
	}
	w.size = n.inFlight + max(allowed, mss*count(r.sent == 0))
}
