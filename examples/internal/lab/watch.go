//go:build linux

package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"

	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/runtime/telemetry"
)

// Watcher keeps what `wiresum watch` reports.
type Watcher struct {
	lab     *Lab
	cmd     *exec.Cmd
	process *netns.Process

	mutex  sync.Mutex
	flows  map[uint16][]telemetry.Event // the last verdict of each, by the server's port
	drifts []telemetry.Drift
}

// Watch starts `wiresum watch` with some more flags, and returns once it tells of flows.
func (l *Lab) Watch(ctx context.Context, flags ...string) (*Watcher, error) {
	cmd := l.onDevice(ctx, append([]string{"watch", "--json"}, flags...)...)
	w := &Watcher{lab: l, cmd: cmd, flows: map[uint16][]telemetry.Event{}}
	events, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	cmd.Stderr = os.Stderr
	if w.process, err = l.Bump.Start(cmd); err != nil {
		return nil, err
	}
	go w.read(events)
	return w, w.catchUp(ctx, 40010)
}

func (w *Watcher) read(events io.Reader) {
	for decoder := json.NewDecoder(events); ; {
		var e telemetry.Event
		if decoder.Decode(&e) != nil {
			return
		}
		w.mutex.Lock()
		if e.Kind == telemetry.KindDrift {
			w.drifts = append(w.drifts, *e.Drift)
		} else if e.Verdict != nil {
			port, same := e.Destination.Port(), func(old telemetry.Event) bool { return old.Source == e.Source }
			w.flows[port] = append(slices.DeleteFunc(w.flows[port], same), e)
		}
		w.mutex.Unlock()
	}
}

// FlowsTo returns the last verdict of each flow to a port of the server.
func (w *Watcher) FlowsTo(port uint16) []telemetry.Event {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.flows[port])
}

// Drifts returns the drifts that have been reported.
func (w *Watcher) Drifts() []telemetry.Drift {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.drifts)
}

// catchUp starts flows to an unused port until the watcher tells of one.
func (w *Watcher) catchUp(ctx context.Context, port uint16) error {
	return Await(ctx, "wiresum watch", func() bool {
		if conn, err := w.lab.Dial(fmt.Sprintf("%s:%d", ServerAddress, port)); err == nil {
			fmt.Fprint(conn, "hello")
			conn.Close()
		}
		return len(w.FlowsTo(port)) > 0
	})
}

// Stop interrupts the command, once it has told of all traffic so far.
func (w *Watcher) Stop(ctx context.Context) error {
	if err := w.catchUp(ctx, 40011); err != nil {
		return err
	}
	if err := w.cmd.Process.Signal(os.Interrupt); err != nil {
		return err
	}
	return w.process.Wait()
}
