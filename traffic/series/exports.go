package series

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// exports are the files of other tools, each known by its start, and what makes a table of it.
// Those that are lines of text keep their lines, so that errors name the right one.
var exports = []struct {
	start *regexp.Regexp
	table func(name, text string) (string, error)
}{
	{regexp.MustCompile(`^\s*\{`), fromPrometheus},
	{regexp.MustCompile(`^\s*<[?a-z]`), fromXport},
	{regexp.MustCompile(`(?m)^#\s*Format\s*<LP ID>.*<Link Traffic>`), fromCODES},
	{regexp.MustCompile(`(?im)^\W?Vertical Label\W`), fromCacti},
	{regexp.MustCompile(`(?m)^ *\d{9,}: `), fromFetch},
}

func asTable(name, text string) (string, error) {
	const start = 4096
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n")
	for _, export := range exports {
		if export.start.MatchString(lines.Replace(text[:min(start, len(text))])) {
			return export.table(name, lines.Replace(text))
		}
	}
	return text, nil
}

// fromCODES names the columns, which CODES's own header does not.
func fromCODES(_, text string) (string, error) {
	lines, header, width := strings.Split(text, "\n"), -1, 0
	for i, line := range lines {
		if strings.HasPrefix(line, "#") || header < 0 {
			if lines[i] = ""; header < 0 && strings.HasPrefix(line, "#") {
				header = i
			}
		} else if width == 0 {
			width = len(strings.Fields(line))
		}
	}
	names := []string{"LPID", "GroupID", routerColumn, windowColumn}
	for port := range width - len(names) {
		names = append(names, fmt.Sprint("Port", port))
	}
	lines[max(header, 0)] = strings.Join(names, " ")
	return strings.Join(lines, "\n"), nil
}

var cactiHeader = regexp.MustCompile(`(?im)^\W?Date\W`)

// fromCacti drops the graph's description, whose rows can be as wide as the table's.
func fromCacti(_, text string) (string, error) {
	header := append(cactiHeader.FindStringIndex(text), 0)[0]
	return strings.Repeat("\n", strings.Count(text[:header], "\n")) + text[header:], nil
}

// fromFetch reads what rrdtool fetch prints. Its last rows lie in the future, and are empty.
func fromFetch(_, text string) (string, error) {
	lines, last := strings.Split(text, "\n"), 0
	for i, line := range lines {
		cells := strings.Fields(line)
		if len(cells) == 0 {
			continue
		}
		if at, isRow := strings.CutSuffix(cells[0], ":"); isRow {
			cells[0] = at
		} else {
			cells = append([]string{"time"}, cells...)
		}
		if slices.ContainsFunc(cells[1:], func(cell string) bool { return !isMissing(cell) }) {
			last = i
		}
		lines[i] = strings.Join(cells, "\t")
	}
	return strings.Join(lines[:last+1], "\n") + "\n", nil
}

func tableOf(rows [][]string) (string, error) {
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll(rows)
	return text.String(), err
}

// fromXport reads the XML of rrdtool xport.
func fromXport(name, text string) (string, error) {
	var export struct {
		XMLName xml.Name `xml:"xport"`
		Start   int64    `xml:"meta>start"`
		Step    int64    `xml:"meta>step"`
		Legend  []string `xml:"meta>legend>entry"`
		Rows    []struct {
			Time   string   `xml:"t"`
			Values []string `xml:"v"`
		} `xml:"data>row"`
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	// RRDtool says ISO-8859-1 whatever the bytes of its legends are.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	if err := decoder.Decode(&export); err != nil {
		return "", fmt.Errorf("%s: the only XML that is read is that of rrdtool xport: %w", name, err)
	}
	rows := [][]string{{"time"}}
	for i, entry := range export.Legend {
		rows[0] = append(rows[0], cmp.Or(strings.TrimSpace(entry), strconv.Itoa(i+1)))
	}
	for i, row := range export.Rows {
		at := cmp.Or(row.Time, strconv.FormatInt(export.Start+int64(i)*export.Step, 10))
		rows = append(rows, append([]string{at}, row.Values...))
	}
	return tableOf(rows)
}

type prometheusSeries struct {
	Metric map[string]string
	Values [][2]json.RawMessage
}

// fromPrometheus reads a reply to query_range.
func fromPrometheus(name, text string) (string, error) {
	var reply struct {
		Error string
		Data  struct {
			ResultType string
			Result     []prometheusSeries
		}
	}
	err := json.Unmarshal([]byte(text), &reply)
	switch syntax, broken := errors.AsType[*json.SyntaxError](err); {
	case broken:
		return "", fmt.Errorf("%s:%d: %w", name, 1+strings.Count(text[:syntax.Offset], "\n"), err)
	case reply.Error != "":
		return "", fmt.Errorf("%s: Prometheus answered with an error: %.200q", name, reply.Error)
	case err != nil || reply.Data.ResultType != "matrix":
		return "", fmt.Errorf("%s: the only JSON that is read is Prometheus's reply to /api/v1/query_range", name)
	case len(reply.Data.Result) == 0 || len(reply.Data.Result) > MaxPorts:
		return "", fmt.Errorf("%s: the query found %d series, and must find 1 to %d", name, len(reply.Data.Result),
			MaxPorts)
	}
	// A row for each sample, which is then read as any such table.
	rows := [][]string{{"time", "series", "value"}}
	for i, port := range prometheusNames(reply.Data.Result) {
		for _, sample := range reply.Data.Result[i].Values {
			value := strings.Trim(string(sample[1]), `"`)
			if strings.HasSuffix(value, "Inf") { // a rate that was divided by zero
				value = ""
			}
			rows = append(rows, []string{string(sample[0]), port, value})
		}
	}
	return tableOf(rows)
}

// prometheusNames calls each series by the labels that tell it from the others.
func prometheusNames(all []prometheusSeries) (names []string) {
	differs := map[string]bool{}
	for _, s := range all {
		for _, labels := range []map[string]string{s.Metric, all[0].Metric} {
			for label := range labels {
				differs[label] = differs[label] || s.Metric[label] != all[0].Metric[label]
			}
		}
	}
	maps.DeleteFunc(differs, func(_ string, differs bool) bool { return !differs })
	labels := slices.Sorted(maps.Keys(differs))
	for _, s := range all {
		var parts []string
		for _, label := range labels {
			parts = append(parts, s.Metric[label])
		}
		m := s.Metric
		names = append(names, cmp.Or(strings.Join(parts, "/"), m["device"], m["ifName"], m["__name__"], "value"))
	}
	return names
}
