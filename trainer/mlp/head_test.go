package mlp

import (
	"slices"
	"testing"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/background"
)

// greeted gives the flows of exchanges one size, and a greeting for each class, of which some bytes were captured.
func greeted(seed uint64, captured int) *traffic.Dataset {
	data := exchanges(seed, 20)
	for _, sample := range data.Samples {
		for i := range sample.Steps {
			step := &sample.Steps[i]
			step.Length, step.Payload = 128, 100
			copy(step.Head.Bytes[:], []string{"\xf1ping", "\xf2down", "\xf3upld"}[sample.Class])
			step.Head.Bytes[9], step.Head.Length = byte(seed*31)+byte(i), uint8(captured)
		}
	}
	return data
}

func shareNamed(m *model.Model, data *traffic.Dataset, counts func(class int, v model.Verdict) bool) (share float64) {
	for _, s := range data.Samples {
		if counts(s.Class, m.Evaluate(s.AppendObservations(nil, s.Steps)).Verdict) {
			share += 1 / float64(len(data.Samples))
		}
	}
	return share
}

func TestDefaultReadsBytesAndRejectsForeignTraffic(t *testing.T) {
	unseen, err := background.Unseen()
	if err != nil {
		t.Fatal(err)
	}
	// A model that was trained on short captures must hold on whole packets.
	for _, captured := range []int{traffic.HeadSize, 6} {
		m, err := Train(t.Context(), greeted(1, captured), Options{Steps: 200})
		if err != nil {
			t.Fatal(err)
		}
		right := shareNamed(m, greeted(2, traffic.HeadSize), func(class int, v model.Verdict) bool { return v.Class() == class })
		accepted := shareNamed(m, unseen, func(_ int, v model.Verdict) bool { return v != model.Unknown })
		if right < 0.98 || accepted > 0.03 {
			t.Errorf("trained on %d bytes: %.2f of its own flows are right, and %.2f of foreign ones named", captured, right, accepted)
		}
	}
}

func TestPortsAreInputsOnlyOnRequest(t *testing.T) {
	data := greeted(1, 0)
	for i := range data.Samples {
		data.Samples[i].Key.LowPort, data.Samples[i].Key.HighPort = 50000, uint16(7000+data.Samples[i].Class)
	}
	for _, ports := range []bool{false, true} {
		m, err := Train(t.Context(), data, Options{Preset: Sizes, Ports: ports, Steps: 100})
		if err != nil {
			t.Fatal(err)
		}
		reads := slices.ContainsFunc(m.Declaration().Inputs(), func(s traffic.Statistic) bool { return slices.Contains(s.Fields(), traffic.Port) })
		right := shareNamed(m, data, func(class int, v model.Verdict) bool { return v.Class() == class })
		if reads != ports || right > 0.98 != ports || m.ReadsPayload() {
			t.Errorf("ports %t: reads them %t, and %.2f of flows are right", ports, reads, right)
		}
	}
}
