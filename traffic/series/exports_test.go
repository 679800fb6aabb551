package series

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/internal/testing/must"
)

const (
	cacti = "\ufeff\"Title\",\"sw1\"\n\"Vertical Label\",\"bits per second\"\n\"Start Date\",\"2023-11-15 00:00:00\"\n"
	// Each of these has 1000, 2000 and 1500000 on its first port.
	prometheus = `{"status":"success","data":{"resultType":"matrix","result":[
{"metric":{"job":"j","ifIndex":"7"},"values":[[1700006400,"1000"],[1700006700,"2e3"],[1700007000,"1500000"]]},
{"metric":{"job":"j","ifIndex":"8"},"values":[[1700006700,"+Inf"],[1700007000,"5"]]}]}}`
	xport = `<?xml version="1.0" encoding="ISO-8859-1"?><xport><meta><start>1700006400</start><step>300</step>
<legend><entry>in</entry></legend></meta><data><row><v>1e3</v></row><row><v>2e3</v></row><row><v>1.5e6</v></row></data>
</xport>`
)

var exported = map[string]struct{ text, ports string }{
	"Prometheus": {prometheus, "7 8"},
	"xport":      {xport, "in"},
	"fetch": {"   in   out\n\n1700006400: 1,0e+03 -nan\n1700006700: 2,0e+03 1\n" +
		"1700007000: 1,5e+06 2\n1700007300: nan nan\n",
		"in out"},
	"Cacti, one series": {cacti + "\"\"\n\"Date\",\"in\"\n\"2023-11-15 00:00:00\",\"1000.0\"\n" +
		"\"2023-11-15 00:05:00\",\"2000.0\"\n\"2023-11-15 00:10:00\",\"1500000.0\"\n", "in"},
	"Cacti, a percentile": {cacti + "Nth Percentile,1.9,|95:bits|\n\nDate,in,out\n1,1000,1\n2,2000,2\n3,1500000,3\n",
		"in out"},
	"units":        {"Time,a,b\n00:00,1000 b/s,1 KiB\n00:05,2 kb/s,undefined\n00:10,1.5 Mbps,9 B\n", "a b"},
	"newest first": {"time,a\n3,1500000\n2,2000\n1,1000\n", "a"},
	"by port":      {"Series;Time;Value\na;1;1000\na;2;2000\na;3;1500000\nb;3;5\nb;2;6\n", "a b"},
	"by time": {"time,what,in,out\n1,a,1000,0\n1,b,1,0\n2,a,2000,0\n2,b,1,0\n3,a,1500000,0\n",
		"a/in a/out b/in b/out"},
	"polled in turn":     {"time,port,in\n10,1/1,1000\n11,1/2,1\n20,1/1,2000\n22,1/2,1\n30,1/1,1500000\n", "1/1 1/2"},
	"numbered ports":     {"time,ifIndex,in\n1,7,1000\n1,8,1\n2,7,2000\n2,8,1\n3,7,1500000\n3,8,1\n", "7 8"},
	"a state is no port": {"time,state,in\n1,up,1000\n2,down,2000\n3,up,1500000\n", "in"},
	"CODES": {"# Format <LP ID> <Group ID> <Router ID> <Window ID> <Link Traffic>\n\n" +
		" 4 0 0 3.0 1000 1\n 4 0 0 6.0 2000 1\n" +
		" 4 0 0 9.0 1500000 1\n 9 0 1 3.0 1 1\n 9 0 1 6.0 1 1\n 9 0 1 9.0 1 1\n", "R0P0 R0P1 R1P0 R1P1"},
}

func readText(text string) (*Series, error) {
	return Read(strings.NewReader(text), "f", Options{}, new(Cursor))
}

func TestExportsOfOtherTools(t *testing.T) {
	for name, c := range exported {
		for _, text := range []string{c.text, strings.ReplaceAll(c.text, "\n", "\r")} {
			if s, err := readText(text); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if got := s.Column(0); !slices.Equal(got, []float64{1000, 2000, 1.5e6}) ||
				strings.Join(s.Ports, " ") != c.ports {
				t.Errorf("%s: the ports are %q, and the first has %v", name, s.Ports, got)
			}
		}
	}
}

func TestWhatIsWrongWithAnExport(t *testing.T) {
	for text, want := range map[string]string{
		`{"status":"error","error":"bad step"}`:    "bad step",
		`{"data":{"resultType":"vector"}}`:         "query_range",
		"{\n\"data\":,}":                           "f:2:",
		"<rrd></rrd>":                              "rrdtool xport",
		"time,a\n1,1 kb/s\n2,1 kB/s\n":             "f:3: column \"a\": \"1 kB/s\" is in another unit",
		"time;a\n1;1,500 kb/s\n":                   "thousands",
		"time,port,in\n1,a,1\n1,b,1\n1,a,2\n":      "f:4: \"a\" has other values for 1 on line 2",
		cacti + "\nDate,in\n1,1\n2,2\n3,1x\n4,1\n": "f:8:",
	} {
		if _, err := readText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestCountersThatWrapOften(t *testing.T) {
	random, text, count := rand.New(rand.NewPCG(1, 1)), "time,counter,noise,wave\n", uint32(0)
	rises := []float64{math.NaN()}
	for step := range 200 {
		text += fmt.Sprintln(step, ",", count, ",", random.Uint32(), ",", uint32(2e9+1.9e9*math.Sin(float64(step)/9)))
		rise := 2e9 + random.Uint32N(5e8)
		count, rises = count+rise, append(rises, float64(rise))
	}
	var cursor Cursor
	s := must.Get(Read(strings.NewReader(text), "f", Options{}, &cursor))(t)
	if !floats.Same(s.Column(0), rises[:200]) || cursor.IsCounter(1) || cursor.IsCounter(2) {
		t.Errorf("the notes are %v", s.Notes)
	}
}

func TestTheDayComesFromTheTimes(t *testing.T) {
	for text, want := range map[string]float64{
		"time,a\n2024-01-01 00:00,1\n2024-01-01 00:05,2\n": 288,
		"time,a\n1700006400,1\n1700006701,2\n":             288,
		"time,a\n1700006400000,1\n1700006415000,2\n":       5760,
		"time,a\n300,1\n600,2\n":                           0,
	} {
		var cursor Cursor
		if must.Get(Read(strings.NewReader(text), "f", Options{}, &cursor))(t); cursor.Day() != want {
			t.Errorf("%q has %v steps a day, want %v", text, cursor.Day(), want)
		}
	}
}

func TestSharedExportsAreThePlainSeries(t *testing.T) {
	const cases = "../../../shared/cases/"
	if _, err := os.Stat(cases); err != nil {
		t.Skip(err)
	}
	read := func(file string) *Series { return must.Get(ReadFile(cases+file, Options{}, new(Cursor)))(t) }
	plain := read("series_plain/a.csv")
	for file, tolerance := range map[string]float64{
		"prometheus_json/a.json": 0, "grafana_units/a.csv": 0.005, "series_long/a.csv": 0, "newest_first/a.csv": 0,
		"rrdtool_fetch/a.txt": 0, "cacti/a.csv": 0, "rrdtool_xport/a.xml": 0,
	} {
		s := read(file)
		if len(s.Ports) != 2 || !floats.EqualApprox(s.Column(0), plain.Column(0), tolerance) ||
			!floats.EqualApprox(s.Column(1), plain.Column(1), tolerance) {
			t.Errorf("%s differs", file)
		}
	}
	if s := read("codes/dragonfly-router-traffic-sample"); len(s.Ports) != 14 || len(s.Steps) != 240 {
		t.Errorf("CODES has %d ports and %d steps", len(s.Ports), len(s.Steps))
	}
}

func FuzzExports(f *testing.F) {
	for _, c := range exported {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := readText(text)
		if err == nil && slices.ContainsFunc(s.Steps,
			func(step Step) bool { return len(step.Values) != len(s.Ports) }) {
			t.Errorf("got %+v", s)
		}
	})
}
