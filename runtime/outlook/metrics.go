package outlook

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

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
