package netsim

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
)

func TestPresetsDrawTreesThatFlowsCover(t *testing.T) {
	for _, preset := range []string{"D1", "D2", "D3", "D4", "D5", "D6"} {
		g := must.Get(Preset(preset))(t)
		flows, bandwidths := map[float64]bool{}, map[float64]bool{}
		for i := range 100 {
			topology := must.Get(g.Generate(fmt.Sprint(preset, i)))(t)
			used := map[int]bool{}
			for _, path := range must.Get(topology.Paths())(t) {
				if len(path) < 3 {
					t.Fatalf("%s %d: a flow's hosts share a router", preset, i)
				}
				for _, port := range path {
					used[port/2] = true
					bandwidths[topology.Links[port/2].Bandwidth] = true
				}
			}
			if len(used) != len(topology.Links) || len(topology.Links) >= len(topology.Nodes) {
				t.Fatalf("%s %d: %d nodes, %d links, %d of them used", preset, i, len(topology.Nodes), len(topology.Links), len(used))
			}
			flows[float64(len(topology.Flows))] = true
		}
		if got := slices.Sorted(maps.Keys(bandwidths)); !slices.Equal(got, []float64{10, 20, 30, 40, 50, 60, 70, 80, 90, 100}) {
			t.Errorf("%s: bandwidths %v", preset, got)
		}
		if got := slices.Sorted(maps.Keys(flows)); got[0] != g.Flows.Min || got[len(got)-1] != g.Flows.Max {
			t.Errorf("%s: flow counts %v, want %v", preset, got, g.Flows)
		}
	}
}

func TestEveryTreeIsEquallyLikely(t *testing.T) {
	const trees, each = 125, 200 // Cayley: 5 nodes have 5^3 trees
	random, seen := rand.New(rand.NewPCG(1, 1)), map[[4]int]int{}
	for range trees * each {
		seen[[4]int(randomTree(random, 5))]++
	}
	counts := slices.Sorted(maps.Values(seen))
	if len(counts) != trees || counts[0] < each*3/4 || counts[len(counts)-1] > each*5/4 {
		t.Errorf("%d trees, seen from %d to %d times", len(counts), counts[0], counts[len(counts)-1])
	}
}

func TestStoredRunsAreWhatTheirNamesGenerate(t *testing.T) {
	for _, run := range must.Get(ReadRuns("../../examples/tcp/ns3"))(t) {
		preset, _, _ := strings.Cut(run.Name, "-")
		if drawn := must.Get(must.Get(Preset(preset))(t).Generate(run.Name))(t); run.Engine != NS3 ||
			!reflect.DeepEqual(drawn.essence(), run.Topology) {
			t.Errorf("%s, by %s, is not what its name generates", run.Name, run.Engine)
		}
	}
}

func TestDecimalStepsStayDecimal(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(1, 1)), map[float64]bool{}
	for range 100 {
		seen[Range{0.1, 0.7, 0.2}.draw(random)] = true
	}
	if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, []float64{0.1, 0.3, 0.5, 0.7}) {
		t.Errorf("got %v", got)
	}
}
