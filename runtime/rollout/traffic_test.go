package rollout_test

import (
	"os"
	"testing"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
)

func TestAThousandFlipsUnderTraffic(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		flips := 1000
		if sw.Kind == bmv2.Real && os.Getenv("WIRESUM_LONG") == "" {
			flips = 100 // it is several times slower
		}
		client, wire := livetest.Deploy(t, sw), livetest.NewWire(t, sw)
		models := []*bundle.Bundle{livetest.First(t), second, livetest.Model(4, "b", "c", "a")}
		versions, live := map[uint32]*bundle.Bundle{1: models[0]}, uint32(1)
		var early []*livetest.Flow
		for port := range uint16(16) {
			early = append(early, wire.Begin(1000+port, livetest.Window))
		}
		stop := wire.Background()

		next := 0
		for flip := range flips {
			if flip == flips/2 {
				models = append(models, third) // which adds a class
			}
			spanning := wire.Begin(200, livetest.Window/2)
			var result *rollout.Result
			if flip%5 == 2 || flip%5 == 4 {
				var err error
				result, err = rollout.Rollback(t.Context(), client)
				must.Do(t, err)
			} else {
				for next++; models[next%len(models)] == versions[live]; {
					next++
				}
				result = update(t, client, models[next%len(models)])
				versions[result.Version] = models[next%len(models)]
			}
			if last := wire.Continue(spanning, livetest.Window/2); last.CutOff ||
				last.Version != live || result.Version == live {
				t.Fatalf("flip %d, from version %d to %d: the flow across it ended as %+v",
					flip, live, result.Version, last.Answer)
			}
			live = result.Version
		}
		stop()

		for _, flow := range early {
			if before, now := flow.Packets[livetest.Window-1], wire.Continue(flow, 1); now.Class != before.Class ||
				now.Version != 1 || now.CutOff {
				t.Errorf("a flow from before the first update went from %+v to %+v", before.Answer, now.Answer)
			}
		}
		state := stateOf(t, client)
		packets, cutOff := wire.Check(state, versions)
		counters, err := client.Counters(t.Context())
		must.Do(t, err)
		counted := 0
		for _, class := range state.Classes {
			counted += int(counters.Classes[class.ID].Packets)
		}
		if added, _ := state.ClassID("new"); added != 4 || counters.Classes[added].Verdicts == 0 || counted != packets {
			t.Errorf("after %d packets, the classes are %v and the counters %+v", packets, state.Classes, counters)
		}
		t.Logf("%d flips, %d versions, %d packets, %d of them in flows that were cut off",
			flips, len(versions), packets, cutOff)
	})
}

func TestAFlowThatOutlivesItsBankKeepsItsVerdict(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		client, wire := livetest.Deploy(t, sw), livetest.NewWire(t, sw)
		flow := wire.Begin(1, 3)
		update(t, client, second)
		update(t, client, third)
		wire.Continue(flow, 2)
		if _, cutOff := wire.Check(stateOf(t, client), map[uint32]*bundle.Bundle{1: livetest.First(t)}); cutOff != 2 {
			t.Errorf("%d packets were cut off, want 2", cutOff)
		}
	})
}
