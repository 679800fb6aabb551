package rwndtrain

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wiresum/wiresum/model/rwnd"
)

//go:embed policy.json
var embedded []byte

// Embedded returns the policy that comes with wiresum.
func Embedded() (*rwnd.Policy, error) { return rwnd.Decode("the embedded policy", embedded) }

// Options say how to train a policy.
type Options struct {
	Windows  []uint32
	Reward   Reward
	Episodes int
	Seed     uint64
	// Scenarios, if set, take turns. Otherwise each episode draws a network of its own.
	Scenarios []*Scenario
	// Sizes is the distribution of flow sizes in drawn networks.
	Sizes    Sizes
	Progress func(done, total int)
}

// episode returns a scenario and its flows. Their seeds have the top bit set,
// which keeps them apart from those of experiments.
func (o *Options) episode(random *rand.Rand, number int) (*Scenario, []Transfer, error) {
	between := func(least, most float64) float64 { return least * math.Pow(most/least, random.Float64()) }
	s := &Scenario{
		Topology: "star", Rate: between(20, 500), FabricRate: 10_000, Delay: between(0.02, 10), Buffer: between(48, 1500),
		Load: 0.2 + 0.7*random.Float64(), Flows: 48, Burst: []int{1, 1, 2, 8}[random.IntN(4)], Sizes: o.Sizes,
	}
	for sender := range 2 + random.IntN(15) {
		s.Pairs = append(s.Pairs, [2]int{2 + sender, 1})
	}
	if len(o.Scenarios) > 0 {
		s = o.Scenarios[number%len(o.Scenarios)]
	}
	if err := s.Check(); err != nil {
		return nil, nil, err
	}
	return s, s.Transfers(random.Uint64() | 1<<63), nil
}

// rtt is what the controller of an episode is told. In drawn networks that is
// nothing, so the policy also learns to cope with a path that is longer than stated.
func (o *Options) rtt(s *Scenario) time.Duration {
	if len(o.Scenarios) == 0 {
		return 0
	}
	return s.RTT()
}

// Train learns a policy, and the forest of its controller, in the built-in
// simulator. The same options give the same policy.
func Train(ctx context.Context, o Options) (*rwnd.Policy, error) {
	const forestRuns = 24
	if o.Episodes < 1 {
		return nil, fmt.Errorf("training needs at least one episode, not %d", o.Episodes)
	}
	p, err := rwnd.New(o.Windows)
	if err != nil {
		return nil, err
	}
	if o.Progress == nil {
		o.Progress = func(int, int) {}
	}
	learn := o.learn
	if o.Reward == Time {
		learn = o.search
	}
	if err := learn(ctx, p); err != nil {
		return nil, err
	}
	runs, err := o.Observe(ctx, p, min(forestRuns, o.Episodes))
	if err != nil {
		return nil, err
	}
	p.Forest, err = trainForest(ctx, examplesOf(runs, 0), o.Seed)
	return p, err
}

// learn runs the actor-critic.
func (o *Options) learn(ctx context.Context, p *rwnd.Policy) error {
	const interval = rwnd.Epoch / 2 // short enough to see the small flows
	learner, err := NewLearner(o.Reward, o.Seed)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(o.Seed, 2))
	for number := range o.Episodes {
		s, transfers, err := o.episode(random, number)
		if err != nil {
			return err
		}
		learner.pace = 1 - float64(number)/float64(o.Episodes)
		c := &Controller{Policy: p, RTT: o.rtt(s), Learner: learner}
		if _, err := s.SimulateLoop(ctx, transfers, c, interval); err != nil {
			return fmt.Errorf("episode %d: %w", number+1, err)
		}
		o.Progress(number+1, o.Episodes)
	}
	return nil
}

// Observe simulates runs, and returns what a controller saw of each port. Every
// other pair of runs leaves CUBIC alone, so that there are drops to see.
func (o *Options) Observe(ctx context.Context, p *rwnd.Policy, count int) (runs [][]Observation, err error) {
	unlimited, err := rwnd.New([]uint32{rwnd.MaxWindow})
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(o.Seed, 3))
	for number := range count {
		s, transfers, err := o.episode(random, number)
		if err != nil {
			return nil, err
		}
		ports := make([][]Observation, len(s.Receivers()))
		c := &Controller{Policy: []*rwnd.Policy{unlimited, p}[number/2%2], RTT: o.rtt(s), Observe: func(d *Decision) {
			for i, port := range d.Ports {
				ports[i] = append(ports[i], port.Observation)
			}
		}}
		if _, err := s.SimulateLoop(ctx, transfers, c, DefaultInterval); err != nil {
			return nil, err
		}
		runs = slices.Concat(runs, ports)
	}
	return runs, nil
}
