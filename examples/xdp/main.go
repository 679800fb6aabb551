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

	"github.com/wiresum/wiresum/examples/internal/lab"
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

type example struct{ *lab.Lab }

func run(ctx context.Context, out io.Writer, wiresum, data string) (err error) {
	l := example{&lab.Lab{Out: out, Wiresum: wiresum}}
	defer func() { err = errors.Join(err, l.Close()) }()
	if err := l.Open(); err != nil {
		return err
	}
	if data, err = filepath.Abs(data); err != nil {
		return err
	}
	var preparing errgroup.Group
	preparing.Go(func() error { return l.startServers(ctx) })
	preparing.Go(func() error { return l.build(ctx, data) })
	if err := preparing.Wait(); err != nil {
		return err
	}
	if err := l.Manage(ctx, "deploy", "first"); err != nil {
		return err
	}
	w, err := l.Watch(ctx)
	if err != nil {
		return err
	}
	if err := l.crossUpdate(ctx, "second"); err != nil {
		return err
	}
	if err := w.Stop(ctx); err != nil {
		return err
	}
	return errors.Join(l.Manage(ctx, "status"), l.Manage(ctx, "undeploy"), judge(out, w))
}

// build trains two models, and compiles them. So few classes need few steps.
func (l example) build(ctx context.Context, data string) error {
	for _, args := range [][]string{
		{"train", data, "--steps", "300", "--seed", "1", "-o", "first.json"},
		{"train", data, "--steps", "300", "--seed", "2", "-o", "second.json"},
		{"compile", "first.json", "--target", "xdp", "-o", "first"},
		{"compile", "second.json", "--like", "first", "-o", "second"},
	} {
		if _, err := l.Bump.Output(l.Command(ctx, l.Wiresum, args...)); err != nil {
			return err
		}
	}
	return nil
}

// crossUpdate runs the sessions before, during and after an update, under a
// stream of datagrams that must all come back.
func (l example) crossUpdate(ctx context.Context, bundle string) error {
	if err := l.runSessions(ctx); err != nil {
		return err
	}
	var work errgroup.Group
	work.Go(func() error { return l.runSessions(ctx) })
	echoes, err := l.echoDuring(func() error { return l.Manage(ctx, "update", bundle) })
	if err := errors.Join(err, work.Wait()); err != nil {
		return err
	}
	fmt.Fprintf(l.Out, "%d datagrams went there and back during the update, and none was lost.\n\n", echoes)
	return l.runSessions(ctx)
}
