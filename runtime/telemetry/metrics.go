package telemetry

import (
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
)

// A metric is a series per device, and per value of its label if it has one.
type metric struct {
	*prometheus.Desc
	kind prometheus.ValueType
}

var metrics []metric

func newMetric(name, help string, labels ...string) metric {
	m := metric{prometheus.NewDesc("wiresum_"+name, help, append([]string{"device"}, labels...), nil), prometheus.GaugeValue}
	if strings.HasSuffix(name, "_total") {
		m.kind = prometheus.CounterValue
	}
	metrics = append(metrics, m)
	return m
}

// All but the watcher's own come from the device's counters, so an update,
// which costs digests, costs them nothing.
var (
	up            = newMetric("up", "1 if the last poll found a classifier.")
	modelVersion  = newMetric("model_version", "The live version, labelled with the start of its model's hash.", "model")
	packets       = newMetric("packets_total", "Packets, by their flow's verdict.", "class")
	bytes         = newMetric("bytes_total", "Bytes, by their flow's verdict.", "class")
	verdicts      = newMetric("verdicts_total", "Packets on which a model ran, by its verdict.", "class")
	acted         = newMetric("acted_packets_total", "Packets that a rule marked, steered or dropped.", "class", "action")
	observed      = newMetric("observed_packets_total", "Packets that a rule would have acted on, had the device not been observing.", "class", "action")
	skipped       = newMetric("skipped_packets_total", "Packets forwarded unclassified. A collision is one whose flow found no slot.", "reason")
	flowsStarted  = newMetric("flows_started_total", "Flows that got a slot.")
	flowsEvicted  = newMetric("flows_evicted_total", "Quiet flows that lost their slot to another.")
	flowsCutOff   = newMetric("flows_cut_off_total", "Flows whose bank was rewritten before their window ended.")
	slots         = newMetric("flow_table_slots", "The size of the flow table.")
	slotsFilled   = newMetric("flow_table_slots_filled", "Slots that have held a flow.")
	classShare    = newMetric("class_share", "A class's share of the verdicts in the last drift window.", "class")
	classBaseline = newMetric("class_baseline_share", "That share in the earlier windows without drift.", "class")
	classDrifting = newMetric("class_drifting", "1 if the two differ by more than the limit and chance allow.", "class")
	watchReceived = newMetric("watch_received_total", "Verdicts that reached the watcher.")
	watchMissed   = newMetric("watch_missed_total", "Verdicts that were lost on their way to the watcher.")
	watchGaps     = newMetric("watch_gaps_total", "Runs of lost verdicts.")
	watchRestores = newMetric("watch_restores_total", "Times that the watcher restored the device.")
)

// Describe implements prometheus.Collector.
func (w *Watcher) Describe(out chan<- *prometheus.Desc) {
	for _, m := range metrics {
		out <- m.Desc
	}
}

// Collect implements prometheus.Collector. It gives the last poll, so a scrape
// neither waits for a device nor loads it.
func (w *Watcher) Collect(out chan<- prometheus.Metric) {
	for _, f := range w.followers {
		put := func(m metric, value uint64, labels ...string) {
			out <- prometheus.MustNewConstMetric(m.Desc, m.kind, float64(value), append([]string{label(f.device.Name())}, labels...)...)
		}
		put(watchReceived, f.received.Load())
		put(watchMissed, f.missed.Load())
		put(watchGaps, f.gaps.Load())
		put(watchRestores, f.restores.Load())
		if sample := f.sample.Load(); sample == nil {
			put(up, 0)
		} else {
			put(up, 1)
			sample.collect(put)
			f.trend.Load().collect(out, label(f.device.Name()), sample.State.Classes)
		}
	}
}

// collect gives zeros too: rate() misses the first rise of a series that was absent.
func (s *Sample) collect(put func(metric, uint64, ...string)) {
	state, counters := s.State, s.Counters
	put(modelVersion, uint64(state.Live.Version), state.Headers[state.Live.Bank].Hash.Short())
	// Only a hand-written entry repeats a name, but that must not fail the scrape.
	byName := map[string]device.ClassCounters{}
	for _, class := range state.Classes {
		name, more := label(class.Name), counters.Classes[class.ID]
		sum := byName[name]
		sum.Packets, sum.Bytes, sum.Verdicts = sum.Packets+more.Packets, sum.Bytes+more.Bytes, sum.Verdicts+more.Verdicts
		for action := range frame.Actions {
			*sum.Action(action, false) += *more.Action(action, false)
			*sum.Action(action, true) += *more.Action(action, true)
		}
		byName[name] = sum
	}
	for name, class := range byName {
		put(packets, class.Packets, name)
		put(bytes, class.Bytes, name)
		put(verdicts, class.Verdicts, name)
		for action, actionName := range frame.Actions {
			put(acted, *class.Action(action, false), name, actionName)
			put(observed, *class.Action(action, true), name, actionName)
		}
	}
	for _, reason := range frame.Skips {
		put(skipped, counters.Skipped[reason], reason.String())
	}
	put(flowsStarted, counters.FlowsStarted)
	put(flowsEvicted, counters.FlowsEvicted)
	put(flowsCutOff, counters.FlowsCutOff)
	put(slotsFilled, counters.SlotsFilled)
	if size, err := strconv.ParseUint(state.Signature.Get("slots"), 10, 64); err == nil {
		put(slots, size)
	}
}

// collect gives nothing until a window has ended.
func (t *trend) collect(out chan<- prometheus.Metric, deviceName string, classes []device.Class) {
	done := map[string]bool{}
	for _, class := range classes {
		name, drifting := label(class.Name), 0.0
		if t.last.Total() == 0 || done[name] {
			continue
		}
		if done[name] = true; t.drifting[class.Name] {
			drifting = 1
		}
		for m, value := range map[metric]float64{
			classShare: t.last.Share(class.Name), classBaseline: t.baseline.Share(class.Name), classDrifting: drifting,
		} {
			out <- prometheus.MustNewConstMetric(m.Desc, m.kind, value, deviceName, name)
		}
	}
}

func label(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
