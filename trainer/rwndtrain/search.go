package rwndtrain

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wiresum/wiresum/model/rwnd"
)

// The flows that a search and the lab tell apart are of under MediumBytes, up to LargeBytes, and more.
const (
	MediumBytes = 1_000_000
	LargeBytes  = 10_000_000
)

// rungs are a policy in few numbers, one for each row of weights. A state's three add up to the index of its window.
type rungs []int

// firstRungs favour young flows, and open the windows of a port that is not full.
func firstRungs() rungs {
	stages := [rwnd.Stages]int{2, 2, 1, 1, 1, 0, 0, 0, rwnd.Leading: 0}
	return slices.Concat(stages[:], make([]int, rwnd.FlowBins), []int{rwnd.Low: 1, rwnd.Medium: 1, rwnd.Congested: 0})
}

// apply scores window w by 2w·sum - w², which is a sum of rows, and is highest at w = sum.
func (r rungs) apply(p *rwnd.Policy) {
	r[len(r)-1] = r[len(r)-2] // tables never see Congested, so it goes with High
	for row, weights := range p.Weights {
		for w := range weights {
			if weights[w] = float64(2 * w * r[row]); row < rwnd.Stages {
				weights[w] -= float64(w * w)
			}
		}
	}
}

// totals are the completion times of small, medium, large and all flows, summed.
type totals [4]float64

// trial is some episodes on one network, and how CUBIC alone did in them.
type trial struct {
	scenario *Scenario
	runs     [][]Transfer
	alone    totals
}

func (t *trial) run(ctx context.Context, table *rwnd.Table) (sum totals, err error) {
	for _, transfers := range t.runs {
		var times []time.Duration
		if times, err = t.scenario.Simulate(ctx, transfers, table, t.scenario.RTT()); err != nil {
			return sum, err
		}
		for i, f := range transfers {
			class := 1
			if f.Bytes < MediumBytes {
				class = 0
			} else if f.Bytes > LargeBytes {
				class = 2
			}
			sum[class], sum[3] = sum[class]+times[i].Seconds(), sum[3]+times[i].Seconds()
		}
	}
	return sum, nil
}

// cost is the logarithm of the time over all flows against CUBIC's, plus that by which each size is over its bound.
func cost(ctx context.Context, trials []*trial, table rwnd.Table) (float64, error) {
	var logs, counts totals
	for _, t := range trials {
		sum, err := t.run(ctx, &table)
		if err != nil {
			return 0, err
		}
		for class, alone := range t.alone {
			if alone > 0 {
				logs[class], counts[class] = logs[class]+math.Log(sum[class]/alone), counts[class]+1
			}
		}
	}
	total := logs[3] / counts[3]
	for class, bound := range []float64{0.6, 1.05, 1.05} {
		if counts[class] > 0 {
			total += max(0, logs[class]/counts[class]-math.Log(bound))
		}
	}
	return total, nil
}

func (o *Options) trials(ctx context.Context) (trials []*trial, err error) {
	random := rand.New(rand.NewPCG(o.Seed, 2))
	for number := range o.Episodes {
		s, transfers, err := o.episode(random, number)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(trials, func(t *trial) bool { return t.scenario == s })
		if i < 0 {
			i, trials = len(trials), append(trials, &trial{scenario: s})
		}
		trials[i].runs = append(trials[i].runs, transfers)
	}
	for _, t := range trials {
		if t.alone, err = t.run(ctx, nil); err != nil {
			return nil, err
		}
	}
	return trials, nil
}

// search moves one rung at a time, up or down, and keeps what shortens the same episodes.
func (o *Options) search(ctx context.Context, p *rwnd.Policy) error {
	const (
		sweeps    = 4
		leastGain = 0.001
	)
	trials, err := o.trials(ctx)
	if err != nil {
		return err
	}
	best, least, tried := firstRungs(), math.Inf(1), map[rwnd.Table]bool{}
	moves := 2 * (len(best) - 1)
	for move := -1; move < sweeps*moves; move++ {
		next := slices.Clone(best)
		if move >= 0 {
			next[move%moves/2] += 1 - 2*(move%2)
		}
		if next.apply(p); !tried[p.Table()] {
			tried[p.Table()] = true
			c, err := cost(ctx, trials, p.Table())
			if err != nil {
				return err
			}
			if c < least-leastGain {
				best, least = next, c
			}
		}
		o.Progress(move+1, sweeps*moves)
	}
	best.apply(p)
	return nil
}
