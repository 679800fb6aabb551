package views

// Favour gives the classes from first up to end a share of the draws, however many others there are.
// It follows ReadPayloads.
func (s *Sampler) Favour(first, end int, share float64) {
	odds := append([]float64{0}, s.payloads.odds...)
	own, total := odds[end]-odds[first], 0.0
	for class := range s.payloads.odds {
		factor := (1 - share) / (odds[len(odds)-1] - own)
		if first <= class && class < end {
			factor = share / own
		}
		total += factor * (odds[class+1] - odds[class])
		s.payloads.odds[class] = total
	}
}
