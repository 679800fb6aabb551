package protocols_test

import (
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/protocols"
	"github.com/wiresum/wiresum/traffic"
)

// The payloads are written after the protocols' specifications, and are in no training data.
func TestFirstPayloadsSettle(t *testing.T) {
	m, err := protocols.Model()
	must.Do(t, err)
	for _, test := range []struct {
		want      string
		transport traffic.Protocol
		payload   string
	}{
		{"dns", traffic.UDP, "\x5c\xa1\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x06quince\x07example\x00\x00\x1c\x00\x01"},
		{"mqtt", traffic.TCP, "\x10\x13\x00\x04MQTT\x04\x02\x00\x2d\x00\x07kitchen"},
		{"http", traffic.TCP, "GET /orchard/pears.html HTTP/1.1\r\nHost: quince.example\r\n\r\n"},
		{"ssh", traffic.TCP, "SSH-2.0-Quince_0.4\r\n"},
		{"ntp", traffic.UDP, "\x23" + strings.Repeat("\x00", 47)},
		{model.UnknownName, traffic.UDP, "\x9b\x41\xe7\x0c\x55\xd2\x38\xfa\x6e\x81\xc4\x27\xb9\x73\x1d\xa6\x4f\xee\x92\x0b\x68\xd5\x3c\xf1\x87"},
		{model.UnknownName, traffic.TCP, "the quick brown fox jumps over the lazy dog\n"},
	} {
		step := traffic.Step{Length: uint16(40 + len(test.payload)), Payload: uint16(len(test.payload))}
		step.Head.Length = uint8(copy(step.Head.Bytes[:], test.payload))
		flow := traffic.Flow{Key: traffic.Key{Protocol: test.transport}, Steps: []traffic.Step{step}}
		if test.transport == traffic.TCP {
			flow.Steps = []traffic.Step{{Flags: traffic.SYN}, {Flags: traffic.SYN | traffic.ACK, FromHigh: true}, {Flags: traffic.ACK}, step}
		}
		trace := m.Evaluate(flow.AppendObservations(nil, flow.Steps))
		if got, sure := trace.Verdict.Name(m.Classes), m.Decision.Sure(trace.Scores); got != test.want || sure != (got != model.UnknownName) {
			t.Errorf("%q is %s, sure %t; want %s", test.payload, got, sure, test.want)
		}
	}
}

func TestFlowsWithoutPayloadHaveNoName(t *testing.T) {
	m := must.Get(protocols.Model())(t)
	for _, opening := range []uint8{traffic.SYN, traffic.ACK} {
		for directions := range 1 << 7 {
			var progress traffic.Progress
			run := m.NewRun()
			for i := range 8 {
				p := traffic.Packet{Key: traffic.Key{Protocol: traffic.TCP}, Length: 52, Flags: traffic.ACK}
				if p.FromHigh = directions<<1>>i&1 == 1; i == 0 {
					p.Flags = opening
				}
				if run.Observe(new(progress.Observe(&p))); run.Trace().Verdict != model.Unknown {
					t.Fatalf("packet %d, with the directions %07b, is %s", i+1, directions, run.Trace().Verdict.Name(m.Classes))
				}
			}
		}
	}
}
