// Package outlook forecasts the port counters of a live device.
package outlook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/traffic/series"
	"github.com/wiresum/wiresum/trainer/forecast"
)

// Ports returns the names of a counter's ports, which are its indices.
func Ports(counter *p4rt.Counter) ([]string, error) {
	if counter.Size < 1 || counter.Size > series.MaxPorts {
		return nil, fmt.Errorf("the counter %q has %d indices, and must have 1 to %d", counter.Name, counter.Size, series.MaxPorts)
	}
	ports := make([]string, counter.Size)
	for i := range ports {
		ports[i] = strconv.Itoa(i)
	}
	return ports, nil
}

// Port is the traffic of a port, in the counter's unit per second.
type Port struct {
	Port     string   `json:"port"`
	Rate     *float64 `json:"rate"`     // since the last poll; nil after a reset
	Forecast float64  `json:"forecast"` // for the interval that is a delay ahead
}

// Poll is one reading of the device. Nobody changes it once it is made.
type Poll struct {
	Time    time.Time     `json:"time"`
	Unit    string        `json:"unit"` // bytes or packets
	Trained bool          `json:"trained"`
	Ports   []Port        `json:"ports"`           // those that were chosen, or else those that have counted anything
	Notes   []series.Note `json:"notes,omitempty"` // of gaps and resets
	Failure string        `json:"failure,omitempty"`
}

// Loop forecasts one counter of one device. It is a prometheus.Collector.
type Loop struct {
	Device     string // its name in the metrics
	Counter    *p4rt.Counter
	Forecaster *forecast.Forecaster // of the counter's Ports
	Interval   time.Duration

	last atomic.Pointer[Poll]
}

// Run polls until ctx ends, which is no error, or each returns one. A device
// that fails is tried again for ever, and the polls that it misses are a gap.
func (l *Loop) Run(ctx context.Context, each func(*Poll) error) error {
	if l.Interval < time.Millisecond {
		return errors.New("the interval must be at least 1ms")
	}
	cursor, source := l.Forecaster.Cursor, l.unit()+" of "+l.Counter.Name
	if cursor.Source = cmp.Or(cursor.Source, source); cursor.Source != source {
		return fmt.Errorf("the saved state is of %.200s, not of %s", cursor.Source, source)
	}
	ports, err := Ports(l.Counter)
	if err == nil {
		err = l.Forecaster.Expect(ports)
	}
	for err == nil {
		next := time.After(l.Interval) // a whole one after a late poll too: a short one would be all noise
		counts, failure := l.Counter.Read(ctx)
		poll := &Poll{Time: time.Now(), Unit: l.unit(), Ports: []Port{}}
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // an interrupt is how the loop ends
		case failure != nil:
			poll.Failure = failure.Error()
		default:
			if err := l.forecast(poll, ports, counts); err != nil {
				return err
			}
		}
		poll.Trained = l.Forecaster.Trained()
		l.last.Store(poll)
		if err = each(poll); err == nil {
			select {
			case <-ctx.Done():
			case <-next:
			}
		}
	}
	return err
}

func (l *Loop) unit() string {
	if l.Counter.Packets {
		return "packets"
	}
	return "bytes"
}

func (l *Loop) forecast(poll *Poll, ports []string, counts []uint64) error {
	f := l.Forecaster
	steps, notes, err := f.Cursor.Count(poll.Time, l.Interval, ports, counts)
	if err != nil {
		return err
	}
	forecasts, err := f.ObserveSteps(steps)
	if err != nil {
		return err
	}
	for _, note := range notes {
		if note.Kind != series.Uneven { // a late poll is made up for, and too common to tell of
			poll.Notes = append(poll.Notes, note)
		}
	}
	chosen := len(f.Options().Columns) > 0
	for i, name := range f.Columns() {
		index, _ := strconv.Atoi(name)
		if math.IsNaN(forecasts[i]) || !chosen && counts[index] == 0 && forecasts[i] == 0 {
			continue
		}
		port := Port{Port: name, Forecast: forecasts[i] / l.Interval.Seconds()}
		if rate := steps[len(steps)-1].Values[index] / l.Interval.Seconds(); !math.IsNaN(rate) {
			port.Rate = &rate
		}
		poll.Ports = append(poll.Ports, port)
	}
	return nil
}

type descriptions struct{ up, trained, rate, forecast *prometheus.Desc }

func (l *Loop) descriptions() descriptions {
	fixed := prometheus.Labels{"device": strings.ToValidUTF8(l.Device, "\uFFFD"), "counter": l.Counter.Name}
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("wiresum_"+name, help, labels, fixed)
	}
	return descriptions{
		up:       describe("forecast_up", "1 if the last poll read the counter."),
		trained:  describe("forecast_trained", "1 once forecasts come from the model; until then they repeat the last value."),
		rate:     describe("port_"+l.unit()+"_per_second", "Traffic between the last two polls.", "port"),
		forecast: describe("port_forecast_"+l.unit()+"_per_second", "The traffic that is expected, a delay ahead.", "port"),
	}
}

// Describe implements prometheus.Collector.
func (l *Loop) Describe(out chan<- *prometheus.Desc) {
	d := l.descriptions()
	for _, description := range []*prometheus.Desc{d.up, d.trained, d.rate, d.forecast} {
		out <- description
	}
}

// Collect implements prometheus.Collector. It gives the last poll, so a scrape
// neither waits for the device nor loads it.
func (l *Loop) Collect(out chan<- prometheus.Metric) {
	d, poll := l.descriptions(), l.last.Load()
	put := func(description *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	one := map[bool]float64{true: 1}
	put(d.up, one[poll != nil && poll.Failure == ""])
	put(d.trained, one[poll != nil && poll.Trained])
	if poll == nil {
		return
	}
	for _, port := range poll.Ports {
		if put(d.forecast, port.Forecast, port.Port); port.Rate != nil {
			put(d.rate, *port.Rate, port.Port)
		}
	}
}
