package telemetry_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/runtime/telemetry"
)

// watch is a running watcher.
type watch struct {
	*telemetry.Watcher
	t      *testing.T
	events chan telemetry.Event
}

func startWatch(t *testing.T, sw switchtest.Switch, options telemetry.Options) *watch {
	watcher, err := telemetry.NewWatcher([]device.Device{livetest.Dial(t, sw.Addr(), p4rt.Options{})}, options)
	must.Do(t, err)
	w := &watch{watcher, t, make(chan telemetry.Event, 1<<14)}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { watcher.Run(ctx, func(e telemetry.Event) { w.events <- e }) })
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	return w
}

// await returns the next event of a kind, and prods the switch while it waits.
func (w *watch) await(kind telemetry.Kind, prod func()) telemetry.Event {
	w.t.Helper()
	for giveUp := time.After(30 * time.Second); ; {
		select {
		case e := <-w.events:
			if e.Kind == kind {
				return e
			}
			w.t.Logf("passing over %+v", e)
		case <-time.After(20 * time.Millisecond):
			if prod != nil {
				prod()
			}
		case <-giveUp:
			w.t.Fatalf("no %s event", kind)
		}
	}
}

func (w *watch) awaitMetric(line string) string {
	w.t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(w)
	for giveUp := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		page := httptest.NewRecorder()
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
		if text := page.Body.String(); strings.Contains(text, line+"\n") {
			return text
		} else if time.Now().After(giveUp) {
			w.t.Fatalf("no %s in:\n%s", line, text)
		}
	}
}

func TestAWatchGoesOnThroughAnUpdate(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		client, wire := livetest.Deploy(t, sw), livetest.NewWire(t, sw)
		w := startWatch(t, sw, telemetry.Options{Interval: time.Hour})
		prod := func() { wire.Begin(7, 1) }
		if e := w.await(telemetry.KindVerdict, prod); e.Version != 1 || e.Source.String() != "192.0.2.1:7" || e.Destination.Port() != 1883 || e.Packets != 1 {
			t.Errorf("got %+v %+v", e, e.Verdict)
		}

		// Without roles, digests go to whoever writes.
		session, err := client.Lock(t.Context())
		must.Do(t, err)
		for range 3 {
			prod()
		}
		time.Sleep(300 * time.Millisecond) // BMv2 sends digests a moment after their packets
		session.Unlock()
		if sw.Kind == switchtest.Spec {
			w.awaitMetric(fmt.Sprintf("wiresum_watch_gaps_total{device=%q} 0", sw.Addr()))
		} else if e := w.await(telemetry.KindGap, prod); e.Missed < 3 {
			t.Errorf("got %+v", e)
		}

		_, err = rollout.Update(t.Context(), client, livetest.Model(2, "x", "y", "z"), rollout.Options{})
		must.Do(t, err)
		w.await(telemetry.KindModel, prod)
		state, err := client.State(t.Context())
		must.Do(t, err)
		if e, want := w.await(telemetry.KindVerdict, prod), state.ClassName(wire.Begin(7, 1).Packets[0].Class); e.Version != 2 || e.Class != want {
			t.Errorf("got %+v %+v, want the class %s", e, e.Verdict, want)
		}
	})
}

func TestMetricsNeedNoPrimaryRoleAndFeedTheDashboard(t *testing.T) {
	dashboard, err := os.ReadFile("../../examples/grafana/dashboard.json")
	must.Do(t, err)
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		livetest.Deploy(t, sw)
		livetest.Controller(t, sw, &p4v1.Uint128{Low: 1})
		w, wire := startWatch(t, sw, telemetry.Options{Interval: 50 * time.Millisecond}), livetest.NewWire(t, sw)
		if sw.Kind == switchtest.Spec {
			w.await(telemetry.KindModel, nil)
		} else if e := w.await(telemetry.KindNoDigests, nil); !strings.Contains(e.Reason, "another controller is primary") {
			t.Errorf("got %+v", e)
		}
		wire.Begin(1, 2)
		wire.Begin(2, 2)
		text := w.awaitMetric(fmt.Sprintf("wiresum_flows_started_total{device=%q} 2", sw.Addr()))
		for _, name := range regexp.MustCompile(`wiresum_\w+`).FindAll(dashboard, -1) {
			if !strings.Contains(text, string(name)+"{") {
				t.Errorf("the dashboard uses %s, which is not served", name)
			}
		}
	})
}

func TestARestartedDeviceIsRestored(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		client, second := livetest.Deploy(t, sw), livetest.Model(2, "c", "new", "a")
		w := startWatch(t, sw, telemetry.Options{Interval: 50 * time.Millisecond, Restore: true})
		w.await(telemetry.KindModel, nil)
		config := &device.Config{Policy: device.Policy{Settle: 3}, Treatments: map[string]device.Treatment{"new": {Steer: true, Port: 1}}, Forwarding: map[uint32]uint32{4: 7}}
		for _, options := range []rollout.Options{{Config: config}, {Force: true}} {
			_, err := rollout.Update(t.Context(), client, second, options)
			must.Do(t, err)
		}
		before, err := client.State(t.Context())
		must.Do(t, err)
		for w.await(telemetry.KindModel, nil).Version != before.Live.Version {
			continue
		}

		must.Do(t, sw.Close())
		w.await(telemetry.KindDown, nil)
		w.awaitMetric(fmt.Sprintf("wiresum_up{device=%q} 0", sw.Addr()))
		sw = switchtest.Start(t, sw.Kind, switchtest.Options{Listen: sw.Addr()})
		w.await(telemetry.KindRestored, nil)

		client = livetest.Dial(t, sw.Addr(), p4rt.Options{})
		status, err := rollout.Inspect(t.Context(), client, second, config)
		if must.Do(t, err); status.Drift != nil || !reflect.DeepEqual(status.State, before) {
			t.Errorf("restored %+v with the drift %q, from %+v", status.State, status.Drift, before)
		}
		wire := livetest.NewWire(t, sw)
		w.await(telemetry.KindVerdict, func() { wire.Begin(1, 1) })
		_, err = rollout.Rollback(t.Context(), client)
		must.Do(t, err)
		if status, err = rollout.Inspect(t.Context(), client, second, nil); err != nil || status.Drift != nil {
			t.Errorf("the idle bank was restored as %+v, %v", status, err)
		}
	})
}

func TestAWatcherOfCountersLeavesTheVerdictsToAnother(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		livetest.Deploy(t, sw)
		first := startWatch(t, sw, telemetry.Options{Interval: 20 * time.Millisecond, CountersOnly: true})
		wire := livetest.NewWire(t, sw)
		first.await(telemetry.KindModel, nil)
		wire.Begin(1, 1)
		first.awaitMetric(fmt.Sprintf("wiresum_flows_started_total{device=%q} 1", sw.Addr()))
		startWatch(t, sw, telemetry.Options{}).await(telemetry.KindVerdict, func() { wire.Begin(1, 1) })
	})
}
