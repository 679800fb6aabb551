package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/targets/bmv2"
)

// enterSeries copies the example's first 260 rows to ports.csv, and returns its lines.
func enterSeries(t *testing.T) []string {
	lines := strings.SplitAfter(textOf(t, "../../examples/forecast/ports.csv"), "\n")[:261]
	t.Chdir(t.TempDir())
	saveFile(t, "ports.csv", strings.Join(lines, ""))
	return lines
}

func TestForecastWritesAndResumes(t *testing.T) {
	lines := enterSeries(t)
	r := trainJSON[map[string]any](t, strings.Fields("forecast ports.csv --columns spine,leaf2 --delay 2 -o all.csv --plots plots")...)
	if mse, _ := r["mean_mse"].(float64); mse <= 0 || mse > 0.1 || r["steps"] != 60.0 {
		t.Errorf("got %v", r)
	}
	all := textOf(t, "all.csv")
	if !strings.HasPrefix(all, "time,spine,leaf2\n2026-01-05 09:03:20,") || strings.Count(all, "\n") != 61 {
		t.Errorf("all.csv is\n%s", all)
	}
	trainExpect(t, textOf(t, "plots/errors.svg"), "leaf2", "last value")
	trainExpect(t, textOf(t, "plots/ports/spine.svg"), "actual", "forecast")

	const early = "forecast ports.csv --columns spine,leaf2 --delay 2 --rows 100 --state s.json"
	wantOutput(t, exitBadInput, early, "which columns are counters")
	wantOutput(t, 0, early+" --counters none --json", `"mean_mse": null`)
	saveFile(t, "growing.csv", strings.Join(lines[:231], "")+lines[231][:len(lines[231])-3])
	wantOutput(t, 0, "forecast growing.csv --state s.json -o parts.csv", "left for the next run: 1")
	wantOutput(t, exitBadInput, "forecast ports.csv --delay 1 --state s.json", "saved with --delay 2")
	saveFile(t, "other.csv", strings.Replace(strings.Join(lines, ""), "storage", "disk", 1))
	wantOutput(t, exitBadInput, "forecast other.csv --state s.json", `port 4 is "disk"`)
	wantOutput(t, 0, "forecast ports.csv --state s.json -o parts.csv", "passed over: 230")
	wantOutput(t, 0, "forecast ports.csv --state s.json -o parts.csv", "passed over: 260")
	if textOf(t, "parts.csv") != all {
		t.Error("four runs forecast otherwise than one")
	}
	wantOutput(t, exitBadInput, "forecast ports.csv --state s.json -o other.csv", "cannot be continued")

	saveFile(t, "bare.csv", strings.Join(lines[1:], ""))
	wantOutput(t, exitBadInput, "forecast bare.csv", "add a header")
	const untimed = "forecast ports.csv --time-column none --ignore time --state untimed.json"
	wantExit(t, 0, untimed)
	wantOutput(t, 0, untimed, "rows without times")
}

func TestForecastKeepsNamesText(t *testing.T) {
	t.Chdir(t.TempDir())
	saveFile(t, "odd.csv", "=1+1,../<b>\n"+strings.Repeat("1,2\n3,1\n2,5\n", 5))
	wantExit(t, 0, "forecast odd.csv --train 8 -o out.csv --plots plots")
	trainExpect(t, textOf(t, "out.csv"), "'=1+1,../<b>\n")
	trainExpect(t, textOf(t, "plots/ports/__b_.svg"), "../&lt;b&gt;")
}

// startCommand runs a command until it ends or is stopped, with both its outputs in one.
func startCommand(t *testing.T, line string, input io.Reader) (output *bufio.Reader, stop func() error) {
	reader, writer := io.Pipe()
	root, done := rootCommand(&console{out: writer, log: writer}), make(chan error)
	root.SetArgs(strings.Fields(line))
	root.SetIn(input)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		err := root.ExecuteContext(ctx)
		writer.CloseWithError(err)
		done <- err
	}()
	return bufio.NewReader(reader), func() error {
		cancel()
		_, _ = io.Copy(io.Discard, reader)
		return <-done
	}
}

func nextLine(t *testing.T, output *bufio.Reader) string {
	t.Helper()
	line, err := output.ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return line
}

func TestForecastStreamAnswersEachRow(t *testing.T) {
	lines := enterSeries(t)
	wantExit(t, 0, "forecast ports.csv -o all.csv")
	want := strings.SplitAfter(textOf(t, "all.csv"), "\n")
	for _, rows := range [][2]int{{1, 220}, {220, 260}} { // each is interrupted while it waits
		input, feed := io.Pipe()
		output, stop := startCommand(t, "forecast --stream --state s.json", input)
		fmt.Fprint(feed, lines[0])
		for row := rows[0]; row < rows[1]; row++ {
			if fmt.Fprint(feed, lines[row]); row == rows[0] {
				trainExpect(t, nextLine(t, output), "leaf1,spine,leaf2,storage\n")
			}
			if got := nextLine(t, output); row >= 200 && !strings.HasSuffix(want[row-199], ","+got) {
				t.Fatalf("row %d is answered by %s, want %s", row, got, want[row-199])
			}
		}
		if err := stop(); err != nil {
			t.Fatal(err)
		}
		feed.Close()
	}
}

func TestForecastServesMetrics(t *testing.T) {
	t.Chdir(t.TempDir())
	device := " --device " + switchtest.Start(t, bmv2.Embedded, switchtest.Options{}).Addr()
	wantOutput(t, exitBadInput, "forecast"+device, "no program")
	wantExit(t, 0, "compile congestion --target bmv2 -o b")
	wantExit(t, 0, "deploy b --port 1=50"+device)
	const live = "forecast --interval 5ms --columns 1 --train 4 --state s.json"
	wantOutput(t, 0, live+" --rows 5"+device, "bytes/s")
	wantOutput(t, exitBadInput, live+" --interval 1s"+device, "that of the saved state")
	wantOutput(t, exitBadInput, live+" --packets"+device, "is of bytes of WindowEgress.sent")

	output, stop := startCommand(t, live+" --json --metrics 127.0.0.1:0"+device, nil)
	address := regexp.MustCompile(`http\S+`).FindString(nextLine(t, output))
	for !strings.Contains(nextLine(t, output), `"trained":true,"ports":[{"port":"1","rate":0,"forecast":0}]`) {
		continue
	}
	response, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	trainExpect(t, string(page), `wiresum_port_forecast_bytes_per_second{counter="WindowEgress.sent",device="127.0.0.1:`, `port="1"} 0`)
	if err := stop(); err != nil {
		t.Error(err)
	}
}

func TestAnLSTMFromASeriesToABundle(t *testing.T) {
	stored, _ := filepath.Abs("testdata/lstm/v1-fixed")
	enterSeries(t)
	wantOutput(t, 0, "forecast ports.csv --model adp-lstm --hidden-size 16 --epochs 10 --learning-rate 0.01 --save-models m", "Frozen models: 4")
	wantOutput(t, 0, "export m/spine.json -o m.onnx", `13 values of "spine"`)
	wantOutput(t, exitBadInput, "compile m/spine.json --target xdp -o b", "choose --target fixed")
	wantOutput(t, 0, "compile m/storage.json --target fixed --bits 8 -o wrong", "of 8 bits")
	wantExit(t, 0, "compile m/spine.json --target fixed -o b")
	wantOutput(t, 0, "verify b ports.csv --junit j.xml", `PASS: 247 forecasts of "spine"`)
	saveFile(t, "other.csv", "a,b\n1,2\n")
	wantOutput(t, exitBadInput, "verify b other.csv", `no port "spine"`)
	saveFile(t, "b/network.json", textOf(t, "wrong/network.json"))
	for _, failure := range []string{"network.json changed", "from float's"} {
		wantOutput(t, exitFailedCheck, "verify b ports.csv", failure)
	}

	var output strings.Builder
	if code := run(t.Context(), []string{"verify", stored, "ports.csv"}, &output, &output); code != 0 {
		t.Errorf("the stored bundle: %s", &output)
	}
}

func TestForecastRefusesBadInput(t *testing.T) {
	enterSeries(t)
	saveFile(t, "kept.csv", "kept")
	for flags, want := range map[string]string{
		"--model prophet":                  `no model "prophet"`,
		"--columns leaf9":                  `no port "leaf9"`,
		"--train 260":                      "lower --train",
		"--train 3":                        "must train on 4",
		"--delay 0":                        "from 1 to 256",
		"--rows -1":                        "negative",
		"--order 1,1,1":                    "needs --model arima",
		"--model arima --order 1,1":        "not three numbers",
		"--model arima --window 9":         "window must be from 23",
		"--save-models m":                  "needs --model adp-lstm",
		"--model adp-lstm --hidden-size 0": "from 1 to 512",
		"--metrics 127.0.0.1:0":            "needs --device",
		"--stream":                         "usage",
		"--date-order ymd":                 "dmy or mdy",
		"--state ports.csv":                "which is an input",
	} {
		wantOutput(t, exitBadInput, "forecast ports.csv -o kept.csv "+flags, want)
	}
	if text, _ := os.ReadFile("kept.csv"); string(text) != "kept" {
		t.Error("a failure replaced the output")
	}
}

func TestForecastCurve(t *testing.T) {
	t.Chdir(t.TempDir())
	text := "time,up link\n"
	for hour := range 24 * 21 {
		text += fmt.Sprint(1700006400+3600*hour, ",", 100+10*(hour%24)+hour*hour%5, "\n")
	}
	saveFile(t, "a.csv", text)
	wantOutput(t, 0, "forecast a.csv --delay 288 --horizon 1w --curve c.csv -o o.csv --intervals", "yesterday's MAE")
	if curve := textOf(t, "c.csv"); strings.Count(curve, "\n") != 1+7*24 ||
		!strings.HasPrefix(curve, "time,up link,up link_low,up link_high\n1701820800,10") {
		t.Errorf("the curve is %.200s", curve)
	}
	trainExpect(t, textOf(t, "o.csv"), "link_high")
	wantOutput(t, exitBadInput, "forecast a.csv --horizon soon", "neither a number of steps")
	wantOutput(t, exitBadInput, "forecast a.csv --curve c.csv", "--curve needs --horizon")
}

func TestForecastOfSharedCountersThatWrapOften(t *testing.T) {
	const path = "../../../shared/cases/counter32/a.csv"
	if _, err := os.Stat(path); err != nil {
		t.Skip(err)
	}
	wantOutput(t, 0, "forecast "+path, "1818893194")
}
