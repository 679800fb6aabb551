//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"text/tabwriter"

	"github.com/wiresum/wiresum/runtime/telemetry"
)

// watcher keeps the last verdict that `wiresum watch` gave each flow.
type watcher struct {
	lab   *lab
	mutex sync.Mutex
	flows []telemetry.Event
}

func (l *lab) watch(ctx context.Context) (*watcher, error) {
	w, cmd := &watcher{lab: l}, l.onDevice(ctx, "watch", "--json")
	events, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if _, err := l.bump.Start(cmd); err != nil { // it ends with its namespace
		return nil, err
	}
	go w.read(events)
	return w, w.catchUp(ctx, 40010)
}

func (w *watcher) read(events io.Reader) {
	for decoder := json.NewDecoder(events); ; {
		var e telemetry.Event
		if decoder.Decode(&e) != nil {
			return
		}
		if e.Verdict == nil {
			continue
		}
		w.mutex.Lock()
		w.flows = append(slices.DeleteFunc(w.flows, func(old telemetry.Event) bool { return old.Source == e.Source && old.Destination == e.Destination }), e)
		w.mutex.Unlock()
	}
}

func (w *watcher) flowsTo(port uint16) []telemetry.Event {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(w.flows), func(e telemetry.Event) bool { return e.Destination.Port() != port })
}

// catchUp starts flows to an unused port until the watcher tells of one.
func (w *watcher) catchUp(ctx context.Context, port uint16) error {
	return await(ctx, "wiresum watch", func() bool {
		if conn, err := w.lab.dial(fmt.Sprintf("%s:%d", serverAddress, port)); err == nil {
			fmt.Fprint(conn, "hello")
			conn.Close()
		}
		return len(w.flowsTo(port)) > 0
	})
}

// stop returns each service's flows, by its class.
func (w *watcher) stop(ctx context.Context) (map[string][]telemetry.Event, error) {
	err, flows := w.catchUp(ctx, 40011), map[string][]telemetry.Event{}
	for _, s := range services {
		flows[s.class] = w.flowsTo(s.port)
	}
	return flows, err
}

func judge(out io.Writer, flows map[string][]telemetry.Event) (err error) {
	const rounds = 3
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "session\tsource\tdestination\tmodel\twatch said")
	for _, s := range services {
		if want := rounds * len(s.sessions); len(flows[s.class]) != want {
			err = errors.Join(err, fmt.Errorf("watch told of %d of the %d %s sessions", len(flows[s.class]), want, s.class))
		}
		for _, e := range flows[s.class] {
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\n", s.class, e.Source, e.Destination, e.Version, e.Class)
			if e.Class != s.class {
				err = errors.Join(err, fmt.Errorf("watch called the %s session from %s %s", s.class, e.Source, e.Class))
			}
		}
	}
	return errors.Join(err, table.Flush())
}
