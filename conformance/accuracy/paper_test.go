package accuracy_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/examples/iot"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/mlp"
)

// Pant et al. train on 13 whole flows of one testbed, and get all of 16 others right. Here the
// testbed is one server and one client for each protocol, and the flows are the longest that those have.
func TestThePapersPresetInThePapersSetting(t *testing.T) {
	const window = 256
	all := must.Get(must.Get(traffic.FindFS(nil, iot.Captures(), "example"))(t).Dataset(window))(t)
	slices.SortStableFunc(all.Samples, func(a, b traffic.Sample) int { return b.Packets - a.Packets })
	taught, tested := &traffic.Dataset{Classes: all.Classes[:3]}, &traffic.Dataset{Classes: all.Classes[:3]}
	for class, testbed := range []struct {
		programs       string
		taught, tested int
	}{{"rabbitmq_pika", 4, 5}, {"libcoap_libcoap_", 4, 5}, {"mosquitto_mosquitto-clients", 5, 6}} {
		flows := slices.DeleteFunc(slices.Clone(all.Samples), func(s traffic.Sample) bool {
			return s.Class != class || !strings.Contains(all.Captures[s.Capture], testbed.programs)
		})
		for i, flow := range flows[:testbed.taught+testbed.tested] {
			to := []*traffic.Dataset{tested, taught}[i%2]
			to.Samples = append(to.Samples, flow)
		}
	}
	right := map[mlp.Preset]int{}
	for _, preset := range []mlp.Preset{mlp.Paper, mlp.Sizes} {
		m := must.Get(mlp.Train(t.Context(), taught, mlp.Options{Preset: preset, Window: window}))(t)
		r := must.Get(accuracy.Evaluate(m, tested))(t)
		right[preset] = int(math.Round(r.Accuracy * float64(r.Flows)))
	}
	t.Logf("trained on %d flows, and right on %v of %d", len(taught.Samples), right, len(tested.Samples))
	if chance := len(tested.Samples) / 3; right[mlp.Paper] <= chance+1 || right[mlp.Sizes] < 15 {
		t.Error("that is too few")
	}
}
