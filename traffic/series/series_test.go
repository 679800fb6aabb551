package series

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// describe returns all that was read, as one line.
func describe(s *Series) string {
	text := fmt.Sprint(s.Ports)
	for _, step := range s.Steps {
		text += fmt.Sprintf(" %s%v", step.Time, step.Values)
	}
	for _, note := range s.Notes {
		text += fmt.Sprintf(" %s=%d", note.Kind, note.Count)
	}
	return text
}

func read(text string, options Options) string {
	s, err := Read(strings.NewReader(text), "f", options, new(Cursor))
	if err != nil {
		return err.Error()
	}
	return describe(s)
}

func expect(t *testing.T, text string, options Options, want string) {
	t.Helper()
	if got := read(text, options); got != want {
		t.Errorf("%q:\n got %s\nwant %s", text, got, want)
	}
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	const want = "[a b] 2024-01-31 13:00:00[1.5 2000] 2024-01-31 13:05:00[2.25 3]"
	for _, text := range []string{
		"time,a,b\n2024-01-31 13:00:00,1.5,2000\n2024-01-31 13:05:00,2.25,3\n",
		"\ufeffTraffic\r\n\r\nZeit;a;b\r\n31.01.2024 13:00;1,5;2.000\r\n;;\r\n31.01.2024 13:05;2,25;3\r\n",
		"a\tTimestamp\tb\n1.5\t1/31/2024 1:00 PM\t2e3\n2.25\t1/31/2024 1:05\u202fpm\t3",
		",when,a,b\n0,31/01/24 13:00,1.5,2000\n1,31/01/24 13:05,2.25,3\n",
		"Date,Time,a,b\n31-Jan-2024,13:00,1.5,2000\n31-Jan-2024,13:05,2.25,3\n",
		`t,a,b,` + "\n" + `"Wednesday, January 31st, 2024, 13:00",1.5,"2,000",` + "\n" + `Wed Jan 31 13:05:00 2024,2.25,3,`,
		",a,b\n20240131T130000,1.5,2000\n2024/01/31T13:05:00.000,2.25,3\n",
	} {
		expect(t, text, Options{}, want)
	}
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n1,2\n3,5\n":              "[a b] [1 2] [3 5]",
		"1,2\n3,5\n":                   "[1 2] [1 2] [3 5]",
		"T0,T1\n1,2\n3,5\n":            "[T0 T1] [1 2] [3 5]",
		"time,1,2\n0,1,2\n1,3,5\n":     "[1 2] 0[1 2] 1[3 5]",
		"time   a\n 0.5  1\n 1.0  2\n": "[a] 0.5[1] 1[2]",
		"t,a\n0.1,1\n0.2,2\n0.4,3\n":   "[a] 0.1[1] 0.2[2] 0.3[NaN] 0.4[3] gap=1",
		"time,a\n23:59,1\n00:00,2\n":   "[a] 23:59:00[1] 00:00:00[2]",
		"time_ns,a\n1700000000123456789,1\n1700000001123456789,2\n":   "[a] 1700000000123456789[1] 1700000001123456789[2]",
		"time,a\n2024-10-27T02:30+02:00,1\n2024-10-27T02:00+0100,2\n": "[a] 2024-10-27T00:30:00Z[1] 2024-10-27T01:00:00Z[2]",
		"time,a\n2024-01-01 00:00 -03:30,1\n2024-01-01 04:30Z,2\n":    "[a] 2024-01-01T03:30:00Z[1] 2024-01-01T04:30:00Z[2]",
		"day,a\n12/01/2024,1\n13/01/2024,2\n":                         "[a] 2024-01-12 00:00:00[1] 2024-01-13 00:00:00[2]",
		"day,a\n01/12/2024 12:00 AM,1\n01/13/2024 12:00 AM,2\n":       "[a] 2024-01-12 00:00:00[1] 2024-01-13 00:00:00[2]",
	} {
		expect(t, text, Options{}, want)
	}
	expect(t, "host,a,Window End (ns)\nx,1,5\ny,2,6\n", Options{}, "[a] 5[1] 6[2] text=1")
	expect(t, "d,a\n01/02/2024,1\n", Options{DateOrder: "dmy"}, "[a] 2024-02-01 00:00:00[1]")
	expect(t, "time,host,a\n5,x,1\n4,y,2\nbroken", Options{TimeColumn: None, Ignore: []string{"Host"}, Rows: 2}, "[time a] [5 1] [4 2]")
}

func TestGapsAreFilledAndNoted(t *testing.T) {
	expect(t, "t,a,b\n0,1,7\n10,,7\n20,NaN,7\n20,NaN,7\n50,4,7\n63,5,7\n73,6,7\n9000,7,7\n", Options{},
		"[a b] 0[1 7] 10[NaN 7] 20[NaN 7] 30[NaN NaN] 40[NaN NaN] 50[4 7] 63[5 7] 73[6 7] 9000[7 7] missing=2 repeated=1 gap=2 uneven=1 long_gap=1 constant=1")
}

func TestCounters(t *testing.T) {
	all := Options{Counters: []string{All}}
	expect(t, "a\n4294967000\n4294967200\n4\n104\n7\n17\n", all, "[a] [NaN] [200] [100] [100] [NaN] [10] wrap=1 reset=1 counter=1")
	expect(t, "a\n18446744073709551600\n18446744073709551609\n3\n", all, "[a] [NaN] [9] [10] wrap=1 counter=1")
	expect(t, "a\n3000000000\n3000000100\n50\n", all, "[a] [NaN] [100] [NaN] reset=1 counter=1 constant=1")
	// The increase is of one step, however long it took.
	expect(t, "t,a\n0,0\n10,10\n20,-\n30,50\n50,110\n62,170\n", all, "[a] 0[NaN] 10[10] 20[NaN] 30[20] 40[NaN] 50[30] 62[50] missing=1 gap=1 uneven=1 counter=1")
}

func TestCountersAreToldFromTraffic(t *testing.T) {
	text := "counter,wrapping,reset,ramp,sawtooth,noise,trend\n"
	for i := range 100 {
		count := i*50 + i*i%7
		text += fmt.Sprintf("%d,%d,%d,%d,%d,%d,%g\n", count, uint32(count*1e7), count%3000, 3*i, count%1000, uint32(i*i*i*2654435761), float64(count)+0.5)
	}
	for options, want := range map[*Options][]string{
		{}:                           {"counter", "wrapping", "reset"},
		{Counters: []string{None}}:   nil,
		{Counters: []string{"RAMP"}}: {"ramp"},
	} {
		s, err := Read(strings.NewReader(text), "f", *options, new(Cursor))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		if i := slices.IndexFunc(s.Notes, func(n Note) bool { return n.Kind == counterNote }); i >= 0 {
			got = s.Notes[i].Ports
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v: counters %q, want %q", options.Counters, got, want)
		}
	}
}

func TestWhatTheSurveyCannotTellIsNoted(t *testing.T) {
	quiet, late := "busy,idle\n", "cycle,late\n"
	for i := range 60 {
		quiet += fmt.Sprintf("%d,%d\n", i*i, max(0, i-30))
		late += fmt.Sprintf("%d,%d\n", 5*i, max(0, i*i-900))
	}
	for text, want := range map[string]string{quiet: " [117 1] counter=2", late: " [295 2581] clock=1 rising=1"} {
		if got := read(text, Options{Survey: 20}); !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want it to end in %s", got, want)
		}
	}
}

const codes = `LPID GroupID RouterID WindowID Local0 Global0 Terminal1
 9 0 10 300.000000 1 2 3
 9 0 10 600.000000 4 5 6
 4 0 2 300.000000 7 8 9
 4 0 2 600.000000 10 11 12
 4 0 2 900.000000 13 14 15`

func TestCODES(t *testing.T) {
	const want = "[R2L0 R2G0 R2T1 R10L0 R10G0 R10T1] 300[7 8 9 1 2 3] 600[10 11 12 4 5 6]"
	expect(t, codes, Options{}, want+" 900[13 14 15 NaN NaN NaN] missing=3")
	expect(t, "Run 5\n\n"+strings.ReplaceAll(codes, "\n", " \r\n"), Options{Rows: 2}, want)
	expect(t, strings.NewReplacer("\n ", "\n", " ", ";", ".", ",").Replace(codes), Options{Rows: 2}, want)
}

func TestTheAuthorsSamplesEqualTheirTable(t *testing.T) {
	const stem = "../../../shared/data/series/dragonfly/cont_jacobi_milc"
	table, errTable := ReadFile(stem+".csv", Options{}, new(Cursor))
	samples, errSamples := ReadFile(stem+".raw.txt", Options{}, new(Cursor))
	if err := errors.Join(errTable, errSamples); errors.Is(err, os.ErrNotExist) {
		t.Skip("needs ../shared/data/series")
	} else if err != nil {
		t.Fatal(err)
	}
	alike := func(a, b Step) bool { return a.Time == b.Time && slices.Equal(a.Values, b.Values) }
	if len(table.Ports) != 252 || len(table.Steps) != 1800 || !slices.Equal(table.Ports, samples.Ports) || !slices.EqualFunc(table.Steps, samples.Steps, alike) {
		t.Error("they differ")
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "holds no table",
		"time,a\n":                             "no rows below the header",
		"time\n1\n":                            "0 columns of ports",
		"a,a\n1,2\n":                           `both called "a"`,
		"a,b\x1b\n1,2\n":                       "control character",
		"a,,b\n1,2,3\n":                        "f:2: column 2 has a value, but no name",
		"a,b\n1,oops\n2,3\n":                   `f:3: column "b": "3" is a number, but "oops" on line 2 is not`,
		"a,note\n1,\n2,x\n":                    "--ignore",
		"a,b\n1,2\n3,4 kB\n":                   `f:3: column "b": "4 kB" is in another unit`,
		"a,b\n1,2\n3,1e31\n":                   "beyond",
		"a;b\n1;1,234\n":                       "may be 1.234 or 1234",
		"t,a\n2,1\n1,1\n3,1\n":                 `f:3: column "t": 1 is before the row above`,
		"t,b,a\n1,1,5\n1,2,6\n":                "a column for each port",
		"t,a\n1,1\nsoon,1\n":                   "neither a number nor a date",
		"t,a\n1,1\n2024-01-01,1\n":             "is a date, and the time before it a number",
		"t,a\n2024-02-30,1\n":                  "is no date",
		"t,a\n13/01/2024,1\n01/14/2024,1\n":    `f:3: column "t": "01/14/2024" is no date`,
		"t,a\n01/02/2024,1\n01/03/2024,1\n":    "--date-order",
		codes + "\n 4 0 2 900 0 0 0":           "f:7: router 2 has the window 900 on line 6 already",
		"RouterID WindowID Bytes\n 1 100 3 \n": "Local0",
	} {
		if got := read(text, Options{}); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestACursorContinuesASeries(t *testing.T) {
	var cursor Cursor
	for _, c := range [][2]string{
		{"t,a\n0,0\n10,5\n20,20\n", "[a] 0[NaN] 10[5] 20[15] counter=1"},
		{"t,a\n10,5\n20,20\n30,21\n50,41\n", "[a] 30[1] 40[NaN] 50[10] seen=2 gap=1 counter=1"},
	} {
		if s, err := Read(strings.NewReader(c[0]), "f", Options{Counters: []string{"a"}}, &cursor); err != nil || describe(s) != c[1] {
			t.Fatalf("got %v, %v, want %s", s, err, c[1])
		}
	}
	if _, err := Read(strings.NewReader("t,a\n60,1\n"), "f", Options{Counters: []string{None}}, &cursor); err == nil {
		t.Error("a counter became traffic")
	}
}

func TestCountSurvivesTheClock(t *testing.T) {
	var cursor Cursor
	var got []float64
	for i, second := range []int64{100, 101, 103, 50, 51} {
		steps, _, err := cursor.Count(time.Unix(second, 0), time.Second, []string{"0"}, []uint64{uint64(10 * i)})
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, (&Series{Steps: steps}).Column(0)...)
	}
	if fmt.Sprint(got) != "[NaN 10 NaN 5 10 10]" {
		t.Error(got)
	}
}

func TestAStreamNeverReadsAhead(t *testing.T) {
	const text = "\ufeffRun 5\n\ntime;a\n0;1,5\n1;2\n3;4\n"
	for rows, want := range []string{"[{0 [1.5] 0}]", "[{1 [2] 0}]", "[{2 [NaN] 0} {3 [4] 0}]"} {
		written := strings.Join(strings.SplitAfter(text, "\n")[:4+rows], "")
		source := io.MultiReader(iotest.OneByteReader(strings.NewReader(written)), failOnRead{t})
		stream, err := NewStream(source, "f", Options{Survey: 2}, new(Cursor))
		var steps []Step
		for row := 0; row <= rows && err == nil; row++ {
			steps, err = stream.Next()
		}
		if fmt.Sprint(steps) != want {
			t.Errorf("got %v, %v, want %s", steps, err, want)
		}
	}
}

type failOnRead struct{ *testing.T }

func (f failOnRead) Read([]byte) (int, error) {
	f.Error("it waits for a row that is not yet written")
	return 0, io.EOF
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		codes, "t,a,b\n0,1,7\n10,,7\n50,4294967295,7\n63,5,7\n", "Date;Time;a\n31.01.24;1:00 PM;1,5\n1.2.24;13:00;2\n",
		"time,a\n2024-10-27T02:30:00.5+02:00,1\n\"Sun, 27 Oct 2024 03:00 GMT\",18446744073709551600\n",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, counters bool) {
		var options Options
		if counters {
			options.Counters = []string{All}
		}
		check := func(steps []Step, ports int) {
			for _, step := range steps {
				if len(step.Values) != ports || slices.ContainsFunc(step.Values, func(x float64) bool { return math.Abs(x) > MaxValue }) {
					t.Errorf("a step of %v, for %d ports", step.Values, ports)
				}
			}
		}
		if s, err := Read(strings.NewReader(text), "f", options, new(Cursor)); err == nil {
			check(s.Steps, len(s.Ports))
		}
		options.Survey = 2
		for stream, err := NewStream(strings.NewReader(text), "f", options, new(Cursor)); err == nil; {
			var steps []Step
			steps, err = stream.Next()
			check(steps, len(stream.Ports()))
		}
	})
}
