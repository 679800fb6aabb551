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

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/traffic/series"
	"github.com/wiresum/wiresum/trainer/forecast"
)

// deploy loads the window firmware, which joins ports 0 and 1.
func deploy(t *testing.T, sw switchtest.Switch) {
	client := must.Get(p4rt.Dial(sw.Addr(), p4rt.Options{}))(t)
	defer client.Close()
	b := must.Get(bundle.OfPolicy(t.Context(), bmv2.Target{}, must.Get(rwnd.New([]uint32{1 << 16}))(t)))(t)
	must.Get(rollout.Deploy(t.Context(), client, b, rollout.Options{}))(t)
}

// send puts packets of 100 bytes into port 0.
func send(t testing.TB, wire *dataplane.Client, packets int) {
	must.Get(wire.Exchange(slices.Repeat([]dataplane.Packet{{Port: 0, Data: make([]byte, 100)}}, packets)))(t)
}

func gauges(t testing.TB, l *Loop) map[string]float64 {
	registry, values := prometheus.NewPedanticRegistry(), map[string]float64{}
	registry.MustRegister(l)
	for _, family := range must.Get(registry.Gather())(t) {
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
		wire := must.Get(dataplane.Dial(t.Context(), sw.DataplaneAddr(), 0))(t)
		defer wire.Close()
		client := must.Get(p4rt.Dial(sw.Addr(), p4rt.Options{}))(t)
		defer client.Close()
		options := forecast.DefaultOptions()
		options.Train = 50
		l := &Loop{Device: "s1", Counter: must.Get(client.FindCounter(t.Context(), "", false))(t), Interval: 2 * time.Second}
		ports := must.Get(Ports(l.Counter))(t)
		l.Forecaster = must.Get(forecast.New(ports, options))(t)
		pattern := []int{1, 8, 3}
		for step := range 70 {
			send(t, wire, pattern[step%3])
			poll := &Poll{Time: time.Unix(int64(2*step+2), 0)}
			if err := l.forecast(poll, ports, must.Get(l.Counter.Read(t.Context()))(t)); err != nil {
				t.Fatal(err)
			}
			l.last.Store(poll)
		}
		got := gauges(t, l)
		if len(got) != 4 || got["forecast_up"] != 1 || got["port_bytes_per_second 1"] != 50 || math.Abs(got["port_forecast_bytes_per_second 1"]-400) > 20 {
			t.Errorf("port 1 sent 50 bytes a second, and will send 400; got %v", got)
		}
		if counts := must.Get(must.Get(client.FindCounter(t.Context(), "received",
			true))(t).Read(t.Context()))(t); counts[0] != 23*12+1 {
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
		wire := must.Get(dataplane.Dial(t.Context(), sw.DataplaneAddr(), 0))(t)
		send(t, wire, 5)
		_ = wire.Close() // its switch is about to go
		client := must.Get(p4rt.Dial(sw.Addr(), p4rt.Options{}))(t)
		defer client.Close()
		l := &Loop{Counter: must.Get(client.FindCounter(t.Context(), "sent", false))(t), Interval: 10 * time.Millisecond}
		l.Forecaster = must.Get(forecast.New(must.Get(Ports(l.Counter))(t), forecast.DefaultOptions()))(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		polls, restarted, errReset := 0, false, errors.New("reset")
		err := l.Run(ctx, func(poll *Poll) error {
			switch polls++; {
			case polls == 3:
				return sw.Close()
			case poll.Failure != "" && !restarted:
				if up := gauges(t, l)["forecast_up"]; up != 0 {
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
