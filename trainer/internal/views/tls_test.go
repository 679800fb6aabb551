package views

import (
	"math/rand/v2"
	"testing"

	"github.com/wiresum/wiresum/traffic"
)

func TestHandshakesAreSharedAndSmallRecordsKept(t *testing.T) {
	record := func(kind byte, payload uint16, fromHigh bool) traffic.Step {
		head := traffic.Head{Bytes: [traffic.HeadSize]byte{kind, 3}, Length: 2}
		return traffic.Step{Length: 40 + payload, Payload: payload, FromHigh: fromHigh, Head: head}
	}
	data := &traffic.Dataset{Classes: []string{"a", "b"}}
	for class, hello := range []uint16{100, 30_000} {
		client := class == 1
		steps := []traffic.Step{record(handshakeRecord, hello, client), record(sealedRecord, 26+uint16(class), client)}
		data.Samples = append(data.Samples, traffic.Sample{Class: class, Flow: traffic.Flow{Steps: steps}})
	}
	s, borrowed := NewSampler(data, 8, rand.New(rand.NewPCG(1, 1))), 0
	for range 1000 {
		class, view := s.Next()
		if len(view) < 2 {
			continue
		}
		if view[1].Payload != 26+uint16(class) || view[1].Direction != 0 {
			t.Fatalf("the record of class %d became %+v", class, view[1])
		}
		if (view[0].Payload > 1700) != (class == 1) {
			borrowed++
		}
	}
	if borrowed < 200 || borrowed > 350 {
		t.Errorf("%d views had the other class's handshake", borrowed)
	}
}
