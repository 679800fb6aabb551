//go:build linux

// Recorder makes the example captures by running real clients against real
// servers in private network namespaces. See docs/example-data.md.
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
)

// options are the recorder's flags.
type options struct {
	out         string
	seed        uint64
	only        *regexp.Regexp
	nodeModules string
}

func main() {
	opts := options{only: regexp.MustCompile("")}
	flag.StringVar(&opts.out, "o", "examples/iot/captures", "write CLASS/RUN.pcap.gz under this `directory`")
	flag.Uint64Var(&opts.seed, "seed", 1, "seed of every choice of link, name and payload")
	flag.TextVar(opts.only, "only", regexp.MustCompile(""), "record the runs whose CLASS/RUN matches this `pattern`")
	flag.StringVar(&opts.nodeModules, "node-modules", "examples/iot/recorder/node_modules", "`directory` of the npm packages")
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

	var failures []error
	matched := false
	for _, s := range sites {
		runs := s.runs(opts)
		if len(runs) == 0 {
			continue
		}
		matched = true
		log.Printf("%s/%s: %d runs", s.class, s.name, len(runs))
		failures = append(failures, s.record(ctx, opts, runs))
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	if !matched {
		return fmt.Errorf("no run matches %q", opts.only)
	}
	return errors.Join(failures...)
}
