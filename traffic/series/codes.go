package series

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/internal/csvin"
)

// CODES's dragonfly-router-traffic-sample has a row for each router and window.
const (
	routerColumn = "RouterID"
	windowColumn = "WindowID"
)

var codesPort = regexp.MustCompile(`(?i)^(local|global|terminal|port)[ _]?(\d+)$`)

func isCODES(rows *csvin.Reader) bool { return rows.Has(routerColumn) && rows.Has(windowColumn) }

// readCODES names the ports as Xu et al. do: Global1 of router 18 is R18G1.
// Where the header does not tell the kinds apart, the fifth port is R18P4.
func readCODES(rows *csvin.Reader, name string, options Options) (*table, []reading, error) {
	t, err := emptyTable(rows, name, options)
	if err != nil {
		return nil, nil, err
	}
	var kinds []string
	for column, name := range rows.Columns {
		if parts := codesPort.FindStringSubmatch(name); parts != nil {
			kinds, t.columns = append(kinds, strings.ToUpper(parts[1][:1])+parts[2]), append(t.columns, column)
		}
	}
	if len(kinds) == 0 || len(slices.Compact(slices.Sorted(slices.Values(kinds)))) < len(kinds) {
		return nil, nil, fmt.Errorf("%s: the header must name each port once, as in Local0, Global0 and Terminal0", name)
	}
	samples, err := t.readSamples()
	if err != nil {
		return nil, nil, err
	}
	places, windows := map[uint32]int{}, map[float64]bool{}
	for key := range samples {
		places[key.router], windows[key.window] = 0, true
	}
	if ports := len(places) * len(kinds); ports > MaxPorts {
		return nil, nil, fmt.Errorf("%s: there are %d ports, over the limit of %d", name, ports, MaxPorts)
	}
	if len(places)*len(windows) > 2*len(samples) {
		return nil, nil, fmt.Errorf("%s: most routers lack most windows; were they sampled at different times?", name)
	}
	for _, router := range slices.Sorted(maps.Keys(places)) {
		places[router] = len(t.ports)
		for _, kind := range kinds {
			t.ports = append(t.ports, fmt.Sprintf("R%d%s", router, kind))
		}
	}
	times := slices.Sorted(maps.Keys(windows))
	readings := make([]reading, min(len(times), cmp.Or(options.Rows, len(times))))
	for i := range readings {
		r := &readings[i]
		r.values = slices.Repeat([]float64{math.NaN()}, len(t.ports))
		for router, place := range places {
			if sample, ok := samples[sampleKey{router, times[i]}]; ok {
				copy(r.values[place:], sample.values)
				r.time, r.line = sample.time, min(cmp.Or(r.line, sample.line), sample.line)
			}
		}
	}
	return t, readings, nil
}

type sampleKey struct {
	router uint32
	window float64
}

func (t *table) readSamples() (map[sampleKey]reading, error) {
	routers, errRouters := t.rows.Column(routerColumn)
	windows, errWindows := t.rows.Column(windowColumn)
	if err := cmp.Or(errRouters, errWindows); err != nil {
		return nil, err
	}
	t.timeName, t.timeColumns = windowColumn, []int{windows}
	samples := map[sampleKey]reading{}
	for more := true; more; more = t.rows.Next() {
		router, errRouter := t.rows.Whole(routers, math.MaxUint32)
		_, errWindow := t.rows.Number(windows)
		sample, errValues := t.readValues()
		time, errTime := t.readTime()
		if err := cmp.Or(errRouter, errWindow, errValues, errTime); err != nil {
			return nil, err
		}
		sample.time = time
		key := sampleKey{router, time.at}
		if earlier, ok := samples[key]; ok {
			return nil, t.rows.Errorf("router %d has the window %s on line %d already", router, time.text, earlier.line)
		}
		samples[key] = sample
	}
	return samples, t.rows.Err()
}
