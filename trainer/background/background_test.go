package background

import (
	"slices"
	"testing"

	"github.com/wiresum/wiresum/examples/iot"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/traffic"
)

// The example's captures are other recordings than the background's.
func TestLookAlikesAreFoundUnderAnyName(t *testing.T) {
	corpus, err := traffic.FindFS(nil, iot.Captures(), "example")
	if err != nil {
		t.Fatal(err)
	}
	data, err := corpus.Dataset(steps)
	if err != nil {
		t.Fatal(err)
	}
	data.Classes = []string{"queues", "lamps", "sensors", "other"}
	alike, err := lookAlikes(data)
	if err != nil || alike["amqp"] == nil || alike["coap"] == nil || alike["mqtt"] == nil || alike["dns"] != nil || len(alike) > 10 {
		t.Fatalf("got %v, %v", alike, err)
	}
	taught, _ := Taught()
	foreign, _ := Foreign(taught, []string{"DNS"}, data)
	for _, sample := range taught.Samples {
		name := taught.Classes[sample.Class]
		kept := slices.ContainsFunc(foreign, func(flows []*traffic.Flow) bool {
			return slices.ContainsFunc(flows, func(f *traffic.Flow) bool { return &f.Steps[0] == &sample.Steps[0] })
		})
		if kept == (alike[name] != nil || name == "dns") {
			t.Fatalf("a flow of %s: kept %t", name, kept)
		}
	}
}

func TestOnlyAClassThatIsWhatItsNameSaysGetsKin(t *testing.T) {
	data := must.Get(must.Get(traffic.FindFS(nil, iot.Captures(), "example"))(t).Dataset(steps))(t)
	data.Classes = []string{"AMQP", "mqtt", "sensors", "other"} // of which the second is CoAP
	added := make([]int, len(data.Classes))
	for _, sample := range must.Get(WithKin(data))(t).Samples[len(data.Samples):] {
		added[sample.Class]++
	}
	if added[0] == 0 || slices.Max(added[1:]) > 0 {
		t.Errorf("the classes got %v more flows", added)
	}
}
