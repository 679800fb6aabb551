package outlook

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/window"
	"github.com/wiresum/wiresum/traffic/series"
	"github.com/wiresum/wiresum/trainer/forecast"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// deploy loads the window firmware, which joins ports 0 and 1.
func deploy(t *testing.T, sw switchtest.Switch) {
	client := must(p4rt.Dial(sw.Addr(), p4rt.Options{}))
	defer client.Close()
	b := must(window.Build(t.Context(), must(rwnd.New([]uint32{1 << 16})), "bmv2", frontend.Builtin))
	if err := must(client.OpenWindows(t.Context(), b, false)).Close(); err != nil {
		t.Fatal(err)
	}
}

// send puts packets of 100 bytes into port 0.
func send(wire *dataplane.Client, packets int) {
	must(wire.Exchange(slices.Repeat([]dataplane.Packet{{Port: 0, Data: make([]byte, 100)}}, packets)))
}

func gauges(l *Loop) map[string]float64 {
	registry, values := prometheus.NewPedanticRegistry(), map[string]float64{}
	registry.MustRegister(l)
	for _, family := range must(registry.Gather()) {
		for _, metric := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), "wiresum_")
			if labels := metric.GetLabel(); len(labels) == 3 {
				name += " " + labels[2].GetValue()
			}
			values[name] = metric.GetGauge().GetValue()
		}
	}
	return values
}

// The clock is the test's, so that a busy machine changes nothing.
func TestForecastsASwitch(t *testing.T) {
	switchtest.Each(t, func(t *testing.T, sw switchtest.Switch) {
		deploy(t, sw)
		wire := must(dataplane.Dial(t.Context(), sw.DataplaneAddr(), 0))
		defer wire.Close()
		client := must(p4rt.Dial(sw.Addr(), p4rt.Options{}))
		defer client.Close()
		options := forecast.DefaultOptions()
		options.Train = 50
		l := &Loop{Device: "s1", Counter: must(client.FindCounter(t.Context(), "", false)), Interval: 2 * time.Second}
		ports := must(Ports(l.Counter))
		l.Forecaster = must(forecast.New(ports, options))
		pattern := []int{1, 8, 3}
		for step := range 70 {
			send(wire, pattern[step%3])
			poll := &Poll{Time: time.Unix(int64(2*step+2), 0)}
			if err := l.forecast(poll, ports, must(l.Counter.Read(t.Context()))); err != nil {
				t.Fatal(err)
			}
			l.last.Store(poll)
		}
		got := gauges(l)
		if len(got) != 4 || got["forecast_up"] != 1 || got["port_bytes_per_second 1"] != 50 || math.Abs(got["port_forecast_bytes_per_second 1"]-400) > 20 {
			t.Errorf("port 1 sent 50 bytes a second, and will send 400; got %v", got)
		}
		if counts := must(must(client.FindCounter(t.Context(), "received", true)).Read(t.Context())); counts[0] != 23*12+1 {
			t.Errorf("port 0 received %d packets", counts[0])
		}
		if _, err := client.FindCounter(t.Context(), "ent", false); err == nil || !strings.Contains(err.Error(), "WindowEgress.sent") {
			t.Errorf("got %v, want the names of the counters", err)
		}
	})
}

func TestOutlivesARestart(t *testing.T) {
	switchtest.Each(t, func(t *testing.T, sw switchtest.Switch) {
		deploy(t, sw)
		wire := must(dataplane.Dial(t.Context(), sw.DataplaneAddr(), 0))
		send(wire, 5)
		_ = wire.Close() // its switch is about to go
		client := must(p4rt.Dial(sw.Addr(), p4rt.Options{}))
		defer client.Close()
		l := &Loop{Counter: must(client.FindCounter(t.Context(), "sent", false)), Interval: 10 * time.Millisecond}
		l.Forecaster = must(forecast.New(must(Ports(l.Counter)), forecast.DefaultOptions()))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		polls, restarted, errReset := 0, false, errors.New("reset")
		err := l.Run(ctx, func(poll *Poll) error {
			switch polls++; {
			case polls == 3:
				return sw.Close()
			case poll.Failure != "" && !restarted:
				if up := gauges(l)["forecast_up"]; up != 0 {
					t.Errorf("up is %g", up)
				}
				restarted = true
				deploy(t, switchtest.Start(t, sw.Kind, switchtest.Options{Listen: sw.Addr()}))
			case slices.ContainsFunc(poll.Notes, func(n series.Note) bool { return n.Kind == series.Reset }):
				return errReset
			}
			return nil
		})
		if !errors.Is(err, errReset) || !restarted {
			t.Errorf("after %d polls: %v", polls, err)
		}
	})
}
