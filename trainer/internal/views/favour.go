package views

// Favour gives the first classes a share of the draws, however many others there are. It follows ReadPayloads.
func (s *Sampler) Favour(classes int, share float64) {
	odds := s.payloads.odds
	first, all := odds[classes-1], odds[len(odds)-1]
	for class, sum := range odds {
		if odds[class] = share * sum / first; class >= classes {
			odds[class] = share + (1-share)*(sum-first)/(all-first)
		}
	}
}
