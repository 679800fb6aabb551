package background

import (
	"slices"
	"testing"

	"github.com/wiresum/wiresum/examples/iot"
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
	if err != nil || !alike["amqp"] || !alike["coap"] || !alike["mqtt"] || alike["dns"] || len(alike) > 10 {
		t.Fatalf("got %v, %v", alike, err)
	}
	taught, _ := Taught()
	foreign, _ := Foreign(taught, []string{"DNS"}, data)
	for _, sample := range taught.Samples {
		name := taught.Classes[sample.Class]
		kept := slices.ContainsFunc(foreign, func(flows []*traffic.Flow) bool {
			return slices.ContainsFunc(flows, func(f *traffic.Flow) bool { return &f.Steps[0] == &sample.Steps[0] })
		})
		if kept == (alike[name] || name == "dns") {
			t.Fatalf("a flow of %s: kept %t", name, kept)
		}
	}
}
