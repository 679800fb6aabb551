package rwndtrain

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/rwnd"
)

// Limits of a scenario.
const (
	maxHosts    = 128
	maxFlows    = 100_000
	maxFlowSize = 1e11
	maxRate     = 100_000
	maxDuration = 6 * time.Hour
)

// Scenario is a network and the traffic to offer it.
type Scenario struct {
	Format  string `json:"format"`
	Version int    `json:"version"`

	Topology string   `json:"topology"` // tree, fat-tree or star
	Pairs    [][2]int `json:"pairs"`    // a sender and a receiver; hosts count from 1
	// Rate is that of a switch's port to a host, and FabricRate that of all others, in Mbit/s.
	Rate       float64 `json:"rate"`
	FabricRate float64 `json:"fabric_rate"`
	Delay      float64 `json:"delay,omitzero"` // ms, added to each round trip
	Buffer     float64 `json:"buffer"`         // kB, at each port of a switch
	Load       float64 `json:"load"`           // offered, as a share of the receivers' ports
	Flows      int     `json:"flows"`
	Burst      int     `json:"burst"` // flows that start together
	Seed       uint64  `json:"seed"`  // of the first run
	Sizes      Sizes   `json:"sizes"`
}

var scenarioHeader = jsonfile.Header{Format: "wiresum congestion scenario", Version: 1}

// DecodeScenario reads a scenario's file. The name appears in errors.
func DecodeScenario(name string, data []byte) (*Scenario, error) {
	// The pairs are read as lists, since decoding into an array drops what does not fit.
	var file struct {
		Scenario
		Pairs [][]int     `json:"pairs"`
		Sizes [][]float64 `json:"sizes"`
	}
	if err := scenarioHeader.Decode(name, data, &file); err != nil {
		return nil, err
	}
	s := &file.Scenario
	if err := cmp.Or(appendPairs(&s.Pairs, file.Pairs), appendPairs(&s.Sizes, file.Sizes), s.Check()); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}

func appendPairs[S ~[][2]T, T any](pairs *S, lists [][]T) error {
	for _, list := range lists {
		if len(list) != 2 {
			return fmt.Errorf("each of the pairs and sizes is two numbers, and %v is not", list)
		}
		*pairs = append(*pairs, [2]T(list))
	}
	return nil
}

// Check says what is wrong with a scenario. The other methods need one that passes.
func (s *Scenario) Check() error {
	hosts, known := map[string]int{"tree": 8, "fat-tree": 8, "star": maxHosts}[s.Topology]
	if !known {
		return fmt.Errorf("there is no topology %q; choose tree, fat-tree or star", s.Topology)
	}
	for _, pair := range s.Pairs {
		if min(pair[0], pair[1]) < 1 || max(pair[0], pair[1]) > hosts || pair[0] == pair[1] {
			return fmt.Errorf("the pair %v must be two hosts from 1 to %d", pair, hosts)
		}
	}
	for _, limit := range []struct {
		name               string
		value, least, most float64
	}{
		{"the number of pairs", float64(len(s.Pairs)), 1, maxHosts * maxHosts}, {"rate", s.Rate, 0.1, maxRate}, {"fabric_rate", s.FabricRate, 0.1, maxRate},
		{"delay", s.Delay, 0, 1000}, {"buffer", s.Buffer, 4, 1e6}, {"load", s.Load, 0.001, 10},
		{"flows", float64(s.Flows), 1, maxFlows}, {"burst", float64(s.Burst), 1, float64(s.Flows)},
	} {
		if !(limit.value >= limit.least && limit.value <= limit.most) {
			return fmt.Errorf("%s must be from %g to %g, not %g", limit.name, limit.least, limit.most, limit.value)
		}
	}
	if err := s.Sizes.check(); err != nil {
		return err
	}
	if s.seconds(s.Sizes.mean()*float64(s.Flows))/min(1, s.Load) > maxDuration.Seconds() {
		return fmt.Errorf("a run would last over %s; use fewer or smaller flows", maxDuration)
	}
	return nil
}

// seconds returns how long the receivers' ports take together for some bytes.
func (s *Scenario) seconds(bytes float64) float64 {
	return 8 * bytes / (s.Rate * 1e6 * float64(len(s.Receivers())))
}

// RTT returns the round trip that a policy is told of.
func (s *Scenario) RTT() time.Duration {
	return max(rwnd.DefaultRTT, time.Duration(s.Delay*float64(time.Millisecond)))
}

// Receivers returns the hosts that receive, in order.
func (s *Scenario) Receivers() (hosts []int) {
	for _, pair := range s.Pairs {
		hosts = append(hosts, pair[1])
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// Transfer is one flow of a run.
type Transfer struct {
	Sender, Receiver int
	Start            time.Duration
	Bytes            int64
}

// Transfers draws a run, in order of start. Bursts arrive as a Poisson process
// does, given their number. Sizes are one from each of as many equally likely
// strata as there are flows, so even a short run has its share of large ones.
func (s *Scenario) Transfers(seed uint64) []Transfer {
	random := rand.New(rand.NewPCG(seed, 0))
	transfers := make([]Transfer, s.Flows)
	var total float64
	for i, stratum := range random.Perm(s.Flows) {
		transfers[i].Bytes = max(1, int64(s.Sizes.quantile((float64(stratum)+random.Float64())/float64(s.Flows))))
		total += float64(transfers[i].Bytes)
	}
	for burst := range slices.Chunk(transfers, s.Burst) {
		start := time.Duration(random.Float64() * s.seconds(total) / s.Load * float64(time.Second))
		first := random.IntN(len(s.Pairs))
		for i := range burst {
			pair := s.Pairs[(first+i)%len(s.Pairs)]
			burst[i].Sender, burst[i].Receiver, burst[i].Start = pair[0], pair[1], start
		}
	}
	slices.SortStableFunc(transfers, func(a, b Transfer) int { return cmp.Compare(a.Start, b.Start) })
	return transfers
}

// Patience returns the time after which a run that has not finished has failed.
func (s *Scenario) Patience(transfers []Transfer) time.Duration {
	var total float64
	for _, t := range transfers {
		total += float64(t.Bytes)
	}
	alone := 8 * total / (min(s.Rate, s.FabricRate) * 1e6)
	return transfers[len(transfers)-1].Start + time.Duration(min(10*alone+120, 2*maxDuration.Seconds())*float64(time.Second))
}
