package main

import (
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/trainer/background"
	"github.com/wiresum/wiresum/trainer/mlp"
)

const (
	folds        = 4
	leastSources = 3 // of a class that is in the macro-F1
)

// scores pools the folds. Each holds out some sources, and some protocols of no class.
type scores struct {
	sync.Mutex
	sources map[string]map[string]bool // by protocol
	named   *accuracy.Tally            // on the classes with enough sources
	rare    *accuracy.Tally            // on the others

	known, settled, right, dns, dnsOnQuery int
	// Foreign flows are of protocols that training never met, or met in other sources as foreign.
	foreign, accepted [2]int
	as                map[string]int
}

// sourceFolds deals the sources, the largest first, each to the fold with the fewest flows.
func sourceFolds(all []flow) map[string]int {
	flows := map[string]int{}
	for _, f := range all {
		if f.source != "" {
			flows[f.source]++
		}
	}
	foldOf, sizes := map[string]int{"": -1}, make([]int, folds)
	for _, source := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(flows))), func(a, b string) int { return flows[b] - flows[a] }) {
		foldOf[source] = slices.Index(sizes, slices.Min(sizes))
		sizes[foldOf[source]] += flows[source]
	}
	return foldOf
}

func score(w io.Writer, all []flow, corpusAlone bool) error {
	s := &scores{sources: map[string]map[string]bool{}, named: accuracy.NewTally(classes), rare: accuracy.NewTally(classes), as: map[string]int{}}
	for _, f := range all {
		if s.sources[f.protocol] == nil {
			s.sources[f.protocol] = map[string]bool{}
		}
		if f.source != "" {
			s.sources[f.protocol][f.source] = true
		}
	}
	recorded, err := background.Taught()
	if err != nil {
		return err
	}
	var group errgroup.Group
	foldOf := sourceFolds(all)
	for fold := range folds {
		neverMet := func(f flow) bool {
			return !slices.Contains(classes, f.protocol) && !slices.Contains(recorded.Classes, f.protocol) &&
				(corpusAlone && fold == 0 || !corpusAlone && int(crc32.ChecksumIEEE([]byte(f.protocol))%folds) == fold)
		}
		group.Go(func() error {
			chosen := options
			if corpusAlone {
				chosen = mlp.Options{}
			}
			data, err := dataset(all, func(f flow) bool {
				own := f.source != "" && slices.Contains(classes, f.protocol) && len(s.sources[f.protocol]) >= leastSources
				return foldOf[f.source] != fold && !neverMet(f) && (own || !corpusAlone)
			})
			if err != nil {
				return err
			}
			m, err := train(data, chosen)
			if err != nil {
				return err
			}
			return s.add(m, all, neverMet, func(f flow) bool { return foldOf[f.source] == fold })
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s.print(w)
	return nil
}

func (s *scores) add(m *model.Model, all []flow, neverMet, heldOut func(flow) bool) error {
	c, err := compiler.Compile(m, compiler.Options{})
	if err != nil {
		return err
	}
	machine := ref.NewMachine(c.Program, c.Contents)
	s.Lock()
	defer s.Unlock()
	for _, f := range all {
		if !neverMet(f) && !heldOut(f) {
			continue
		}
		packets := f.AppendObservations(nil, f.Steps)
		course, _ := machine.Evaluate(packets)
		name := course.Verdict.Name(m.Classes)
		class, verdict := slices.Index(classes, f.protocol), model.VerdictFor(slices.Index(classes, name))
		if name != f.protocol && verdict != model.Unknown || class >= 0 && name != f.protocol {
			s.as[f.protocol+">"+name]++
		}
		switch settled := course.Settled && verdict != model.Unknown; {
		case class < 0:
			kind := count(!neverMet(f))
			s.foreign[kind], s.accepted[kind] = s.foreign[kind]+1, s.accepted[kind]+count(verdict != model.Unknown)
		case len(s.sources[f.protocol]) < leastSources:
			s.rare.Add(class, verdict)
		default:
			s.named.Add(class, verdict)
			s.known, s.settled, s.right = s.known+1, s.settled+count(settled), s.right+count(settled && name == f.protocol)
			s.dns += count(f.protocol == "dns")
			s.dnsOnQuery += count(f.protocol == name && name == "dns" && settled && packets[course.Packets-1].Position == 1)
		}
	}
	return nil
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (s *scores) print(w io.Writer) {
	fmt.Fprintln(w, "| Class | Public sources | Flows | Recall | F1 |\n|---|--:|--:|--:|--:|")
	scored := 0
	for i, c := range s.named.Classes() {
		if scored += count(c.Flows > 0); c.Flows == 0 {
			c = s.rare.Classes()[i]
		}
		fmt.Fprintf(w, "| %s | %d | %d | %.2f | %.2f |\n", c.Name, len(s.sources[c.Name]), c.Flows, c.Recall, c.F1)
	}
	percent := func(part, whole int) string {
		return fmt.Sprintf("%.2f%% of %d", 100*float64(part)/float64(whole), whole)
	}
	fmt.Fprintf(w, "\nmacro-F1 %.3f on the %d classes with %d sources or more\n", s.named.Score().MacroF1, scored, leastSources)
	fmt.Fprintf(w, "settled %s, and rightly %s; DNS on its first packet %s\n", percent(s.settled, s.known), percent(s.right, s.settled), percent(s.dnsOnQuery, s.dns))
	fmt.Fprintf(w, "named, of protocols never met %s, and of other sources of foreign protocols %s\n", percent(s.accepted[0], s.foreign[0]), percent(s.accepted[1], s.foreign[1]))
	fmt.Fprint(w, "commonest errors:")
	for _, pair := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(s.as))), func(a, b string) int { return s.as[b] - s.as[a] })[:min(len(s.as), 30)] {
		fmt.Fprintf(w, " %s %d", pair, s.as[pair])
	}
	fmt.Fprintln(w)
}
