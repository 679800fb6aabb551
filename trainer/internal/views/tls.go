package views

import (
	"slices"

	"github.com/wiresum/wiresum/traffic"
)

// Inside TLS, the handshake tells the client's library and not what it goes on to speak.
const (
	borrowChance = 0.6 // a flow gets the handshake of another
	openingOfTLS = 0.1 // takes the place of openingChance
)

// The content types of TLS records, and the most that sealing adds to one: TLS 1.2's header, nonce and tag.
const (
	changeCipherSpec, handshakeRecord, sealedRecord = 20, 22, 23
	sealSize                                        = 5 + 8 + 16
)

func isRecord(step *traffic.Step, kind byte) bool {
	return step.Head.Length >= 2 && step.Head.Bytes[0] == kind && step.Head.Bytes[1] == 3
}

// handshakeLength returns how many steps go before the first data that a client of TLS seals, or 0.
func handshakeLength(steps []traffic.Step) int {
	hello := slices.IndexFunc(steps, func(s traffic.Step) bool { return s.Payload > 0 })
	if hello < 0 || !isRecord(&steps[hello], handshakeRecord) {
		return 0
	}
	return max(0, slices.IndexFunc(steps, func(s traffic.Step) bool {
		return s.FromHigh == steps[hello].FromHigh && isRecord(&s, sealedRecord)
	}))
}

// findHandshakes returns the flows that open with TLS, by class, if more than one class has a tenth of such.
func findHandshakes(byClass [][]*traffic.Flow) (classes [][]*traffic.Flow) {
	for _, all := range byClass {
		flows := slices.DeleteFunc(slices.Clone(all), func(f *traffic.Flow) bool { return handshakeLength(f.Steps) == 0 })
		if len(flows) > len(all)/10 {
			classes = append(classes, flows)
		}
	}
	if len(classes) < 2 {
		return nil
	}
	return classes
}

// borrowHandshake replaces the first steps of a view with the handshake of any class.
func (s *Sampler) borrowHandshake(length int) {
	flows := s.handshakes[s.random.IntN(len(s.handshakes))]
	lender := flows[s.random.IntN(len(flows))].Steps
	lent, turned := lender[:handshakeLength(lender)], lender[0].FromHigh != s.steps[0].FromHigh
	s.steps = slices.Replace(s.steps, 0, length, lent...)
	for i := range lent {
		s.steps[i].FromHigh = lent[i].FromHigh != turned
	}
}
