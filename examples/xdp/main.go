//go:build linux

// Command xdp puts the classifier between real clients and servers.
//
// It makes three network namespaces, and deploys an xdp bundle in the middle
// one as a bump in the wire. MQTT, AMQP and CoAP programs then talk across
// it on unusual ports, while the model is updated. It fails unless `wiresum
// watch` names every session rightly and no packet is lost. Run it as root,
// from the repository's top:
//
//	go build -o wiresum ./cmd/wiresum
//	go run ./examples/xdp -wiresum ./wiresum
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

func main() {
	wiresum := flag.String("wiresum", "wiresum", "the wiresum `program`")
	data := flag.String("data", "examples/iot/captures", "labelled captures to train on")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, *wiresum, *data)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "xdp:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, wiresum, data string) (err error) {
	l := &lab{out: out, wiresum: wiresum}
	defer func() { err = errors.Join(err, l.close()) }()
	if err := l.open(); err != nil {
		return err
	}
	first, second := filepath.Join(l.dir, "first"), filepath.Join(l.dir, "second")
	var preparing errgroup.Group
	preparing.Go(func() error { return l.startServers(ctx) })
	preparing.Go(func() error { return l.build(ctx, data, "1", first) })
	preparing.Go(func() error { return l.build(ctx, data, "2", second) })
	if err := preparing.Wait(); err != nil {
		return err
	}
	if err := l.manage(ctx, "deploy", first); err != nil {
		return err
	}
	w, err := l.watch(ctx)
	if err != nil {
		return err
	}
	if err := l.crossUpdate(ctx, second); err != nil {
		return err
	}
	flows, err := w.stop(ctx)
	if err != nil {
		return err
	}
	return errors.Join(l.manage(ctx, "status"), l.manage(ctx, "undeploy"), judge(out, flows))
}

// build trains a model, and compiles it.
func (l *lab) build(ctx context.Context, data, seed, bundle string) error {
	model := bundle + ".json"
	if _, err := l.bump.Output(l.command(ctx, l.wiresum, "train", data, "--seed", seed, "-o", model)); err != nil {
		return err
	}
	_, err := l.bump.Output(l.command(ctx, l.wiresum, "compile", model, "--target", "xdp", "-o", bundle))
	return err
}

// crossUpdate runs the sessions before, during and after an update, under a
// stream of datagrams that must all come back.
func (l *lab) crossUpdate(ctx context.Context, bundle string) error {
	if err := l.runSessions(ctx); err != nil {
		return err
	}
	var work errgroup.Group
	work.Go(func() error { return l.runSessions(ctx) })
	echoes, err := l.echoDuring(func() error { return l.manage(ctx, "update", bundle) })
	if err := errors.Join(err, work.Wait()); err != nil {
		return err
	}
	fmt.Fprintf(l.out, "%d datagrams went there and back during the update, and none was lost.\n\n", echoes)
	return l.runSessions(ctx)
}
