//go:build linux

// Command loop teaches a running classifier a protocol that it has never met.
//
// It deploys the built-in model with XDP between two network namespaces. When a new
// protocol appears among five known ones, `wiresum watch` reports the drift and samples
// the unknown flows, which are labelled, learnt and put live. It fails unless 95% of
// the new protocol's flows are then named, on another port, and every other class
// loses less than a point. Run it as root, from the repository's top:
//
//	go build -o wiresum ./cmd/wiresum
//	go run ./examples/loop -wiresum ./wiresum
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/wiresum/wiresum/examples/internal/lab"
	"github.com/wiresum/wiresum/model"
)

// Each stage has ports of its own, which no model sees.
const (
	usualPorts, beforePorts, afterPorts = 41000, 42000, 43000

	sampled, measured = 60, 200 // sessions of each protocol
)

var all = append([]protocol{meters}, known...)

func main() {
	wiresum := flag.String("wiresum", "wiresum", "the wiresum `program`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, *wiresum)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "loop:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, wiresum string) (err error) {
	h := &hosts{Lab: &lab.Lab{Out: out, Wiresum: wiresum}, random: rand.New(rand.NewPCG(1, 2))}
	defer func() { err = errors.Join(err, h.Close()) }()
	rule := fmt.Sprintf("%s=tcp/%d", meters.class, usualPorts)
	for _, step := range []func() error{
		h.Open,
		func() error { return h.Show(ctx, "compile", "protocols", "--target", "xdp", "-o", "old") },
		func() error { return h.Manage(ctx, "deploy", "old") },
		func() error { return h.notice(ctx) },
		func() error { return h.sample(ctx) },
		func() error { return h.Show(ctx, "label", "unknown.pcap", "--rule", rule, "-o", "labels.csv") },
		func() error {
			return h.Show(ctx, "train", "unknown.pcap", "--labels", "labels.csv",
				"--from", "protocols", "-o", "new.json")
		},
		func() error { return h.Show(ctx, "compile", "new.json", "--like", "old", "-o", "new") },
		func() error { return h.Show(ctx, "diff", "old", "new", "unknown.pcap", "--list", "3") },
		func() error { return h.update(ctx) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// notice lets the watcher take its baseline, and then adds the new protocol until that is reported.
func (h *hosts) notice(ctx context.Context) error {
	w, err := h.Watch(ctx, "--drift-window", "1s", "--interval", "200ms")
	for start := time.Now(); err == nil && time.Since(start) < 3*time.Second; time.Sleep(20 * time.Millisecond) {
		err = h.talk(known, usualPorts+1, 2)
	}
	if err != nil {
		return err
	} else if early := w.Drifts(); len(early) > 0 {
		return fmt.Errorf("steady traffic was said to drift: %+v", early)
	}
	gaveUp := lab.Await(ctx, "the report of drift", func() bool {
		err = errors.Join(h.talk(known, usualPorts+1, 8), h.talk(all[:1], usualPorts, 40))
		for _, d := range w.Drifts() {
			if d.Class == model.UnknownName && d.Share > d.Baseline {
				fmt.Fprintf(h.Out, "$ wiresum watch\ndrift: unknown has %.0f%% of the verdicts, and had %.0f%%\n\n",
					100*d.Share, 100*d.Baseline)
				return true
			}
		}
		return err != nil
	})
	return errors.Join(err, gaveUp, w.Stop(ctx))
}

func (h *hosts) sample(ctx context.Context) error {
	fmt.Fprint(h.Out, "$ wiresum watch --sample unknown -o unknown.pcap\n\n")
	w, err := h.Watch(ctx, "--sample", "unknown", "-o", "unknown.pcap")
	if err != nil {
		return err
	}
	return errors.Join(h.talk(all, usualPorts, sampled), w.Stop(ctx))
}

// update puts the new model live, and compares what the device says of fresh sessions before and after.
func (h *hosts) update(ctx context.Context) error {
	w, err := h.Watch(ctx)
	if err != nil {
		return err
	}
	err = errors.Join(h.talk(all, beforePorts, measured), h.Manage(ctx, "update", "new"),
		h.talk(all, afterPorts, measured), w.Stop(ctx))
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(h.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "protocol\tsessions\tnamed before\tnamed after")
	for i, p := range all {
		before, after := named(w, beforePorts+i, p.class), named(w, afterPorts+i, p.class)
		fmt.Fprintf(table, "%s\t%d\t%.1f%%\t%.1f%%\n", p.class, measured, before, after)
		if p.class == meters.class && after < 95 || before-after >= 1 {
			err = errors.Join(err, fmt.Errorf("%.1f%% of %s was named, and %.1f%% is now", before, p.class, after))
		}
	}
	return errors.Join(err, table.Flush())
}

// named returns the percentage of the sessions to a port whose last verdict is a class.
func named(w *lab.Watcher, port int, class string) float64 {
	right := 0
	for _, e := range w.FlowsTo(uint16(port)) {
		if e.Class == class {
			right++
		}
	}
	return 100 * float64(right) / measured
}
