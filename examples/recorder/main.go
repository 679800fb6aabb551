//go:build linux

// Recorder makes the example captures by running real clients against real
// servers in private network namespaces. See examples/README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// options are the recorder's flags.
type options struct {
	out         string
	seed        uint64
	only        *regexp.Regexp
	parallel    int
	nodeModules string
	extras      string
}

func main() {
	opts := options{only: regexp.MustCompile("")}
	flag.StringVar(&opts.out, "o", ".", "write the captures under this `directory`, as they lie in the repository")
	flag.Uint64Var(&opts.seed, "seed", 1, "seed of every choice of link, name and payload")
	flag.TextVar(opts.only, "only", regexp.MustCompile(""), "record the captures whose path matches this `pattern`")
	flag.IntVar(&opts.parallel, "parallel", 2, "how many servers are recorded at once")
	flag.StringVar(&opts.nodeModules, "node-modules", "examples/recorder/node_modules",
		"`directory` of the npm packages")
	flag.StringVar(&opts.extras, "extras", "examples/recorder/extras", "`directory` that holds debs/ and conda/")
	flag.Parse()

	if err := recordAll(opts); err != nil {
		fmt.Fprintln(os.Stderr, "recorder:", err)
		os.Exit(1)
	}
}

// recordAll goes on after a failed run, so that one pass names all that need
// another try.
func recordAll(opts options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	stages, err := loadStages()
	if err != nil {
		return err
	}
	var tasks []func() error
	for _, s := range sites {
		if runs := s.runs(opts); len(runs) > 0 {
			tasks = append(tasks, func() error { return s.record(ctx, opts, runs) })
		}
	}
	for _, s := range stages {
		if visits := s.selected(opts); len(visits) > 0 {
			tasks = append(tasks, func() error { return s.record(ctx, opts, visits) })
		}
	}
	if len(tasks) == 0 {
		return fmt.Errorf("no capture matches %q", opts.only)
	}
	log.Printf("recording at %d servers", len(tasks))

	failures := make([]error, len(tasks))
	var group errgroup.Group
	group.SetLimit(max(opts.parallel, 1))
	for i, task := range tasks {
		group.Go(func() error {
			if ctx.Err() == nil {
				failures[i] = task()
			}
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return errors.Join(failures...)
}
