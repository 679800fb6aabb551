package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// classifyFixture moves to a directory with "bundle", which calls everything
// "=always", and some captures.
func classifyFixture(t *testing.T) {
	t.Chdir(t.TempDir())
	m := modeltest.Rich(1, 1, 2)
	m.Classes[0], m.Layers[1].Bias, m.Layers[1].Weights = "=always", []float64{1, 0}, [][]float64{{0, 0}}
	compiled, err := compiler.Compile(m, compiler.Options{})
	if err != nil {
		t.Fatal(err)
	}
	b, err := native.Build(compiled, bundle.Frame{Slots: 1})
	if err == nil {
		err = b.Save("bundle")
	}
	if err != nil {
		t.Fatal(err)
	}
	end := netip.MustParseAddrPort
	var records []traffic.Record
	for i, f := range []synth.Frame{
		{Source: end("192.0.2.9:40000"), Destination: end("192.0.2.1:1883"), Protocol: traffic.TCP, Flags: traffic.ACK},
		{Source: end("[2001:db8::1]:5683"), Destination: end("[2001:db8::2]:5683"), Protocol: traffic.UDP, Payload: 4},
		{Source: end("192.0.2.1:1883"), Destination: end("192.0.2.9:40000"), Protocol: traffic.TCP, Flags: traffic.ACK, Payload: 2},
	} {
		records = append(records, traffic.Record{Time: time.Duration(i) * time.Millisecond, Link: traffic.Ethernet, Data: f.Bytes()})
	}
	capture := modeltest.Pcap(records)
	for name, data := range map[string][]byte{
		"a,b.pcap": capture, "empty.pcap": modeltest.Pcap(nil), "damaged.pcap": []byte(string(capture) + strings.Repeat("\xff", 16)),
	} {
		if err := os.WriteFile(name, data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func runClassify(t *testing.T, wantCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, log strings.Builder
	if code := run(t.Context(), append([]string{"classify", "bundle"}, args...), &out, &log); code != wantCode {
		t.Fatalf("exit code %d, want %d: %s", code, wantCode, &log)
	}
	return out.String(), log.String()
}

const classifiedCSV = `file,protocol,source,source_port,destination,destination_port,start,packets,bytes,midstream,class,settled,settled_at
"a,b.pcap",tcp,192.0.2.9,40000,192.0.2.1,1883,1970-01-01T00:00:00Z,2,82,true,'=always,false,
"a,b.pcap",udp,2001:db8::1,5683,2001:db8::2,5683,1970-01-01T00:00:00.001Z,1,52,false,'=always,false,
`

func TestClassifyWritesARowPerFlow(t *testing.T) {
	classifyFixture(t)
	if out, log := runClassify(t, 0, "a,b.pcap", "empty.pcap"); out != classifiedCSV || !strings.Contains(log, "empty.pcap has no TCP or UDP flow") {
		t.Errorf("got\n%s%s", out, log)
	}
	if out, log := runClassify(t, 0, "a,b.pcap", "--max-flows=1"); strings.Count(out, "\n") != 4 || strings.Count(log, "--max-flows") != 1 {
		t.Errorf("with room for one flow, got\n%s%s", out, log)
	}
}

func TestClassifyWritesJSON(t *testing.T) {
	classifyFixture(t)
	for capture, want := range map[string]int{"a,b.pcap": 2, "empty.pcap": 0} {
		out, _ := runClassify(t, 0, capture, "--json")
		var rows []flowRow
		if err := json.Unmarshal([]byte(out), &rows); err != nil || len(rows) != want || want > 0 && rows[1].Class != "=always" {
			t.Errorf("%s gave %s (%v)", capture, out, err)
		}
	}
}

func TestClassifyKeepsTheOldOutputOnAFailure(t *testing.T) {
	classifyFixture(t)
	runClassify(t, 0, "a,b.pcap", "-o", "flows.csv")
	if _, log := runClassify(t, exitBadInput, "a,b.pcap", "a,b.pcap", "damaged.pcap", "-o", "flows.csv"); !strings.Contains(log, "damaged.pcap: packet 4") {
		t.Errorf("got %s", log)
	}
	if written, err := os.ReadFile("flows.csv"); string(written) != classifiedCSV {
		t.Errorf("the file holds %s (%v)", written, err)
	}
}

func TestRowsComeWhileThePipeIsOpen(t *testing.T) {
	classifyFixture(t)
	var records []traffic.Record
	for i, flags := range []uint8{traffic.SYN, traffic.ACK, traffic.RST} {
		f := synth.Frame{Source: netip.MustParseAddrPort("192.0.2.9:40000"), Destination: netip.MustParseAddrPort("192.0.2.1:80")}
		f.Protocol, f.Flags = traffic.TCP, flags
		records = append(records, traffic.Record{Time: time.Hour + time.Duration(i)*time.Millisecond, Link: traffic.Ethernet, Data: f.Bytes()})
	}
	closed, lookups := modeltest.Pcap(records), must.Be(os.ReadFile(mixedCapture(t)))
	for _, test := range []struct {
		capture []byte
		args    []string
		want    string
	}{
		{closed, []string{"bundle"}, ",3,120,false,"},
		{slices.Concat(closed, closed[24:30]), []string{"bundle"}, ",3,120,false,"}, // half a record, as without tcpdump -U
		{lookups, []string{"protocols", "--early"}, ",dns,true,1"},
	} {
		pipe, feed, err := os.Pipe()
		must.Do(t, err)
		must.Get(feed.Write(test.capture))(t)
		rows, out := io.Pipe()
		go func() {
			run(t.Context(), slices.Concat([]string{"classify"}, test.args, []string{fmt.Sprint("/dev/fd/", pipe.Fd())}), out, io.Discard)
			out.Close()
		}()
		lines := bufio.NewScanner(rows)
		if lines.Scan(); !lines.Scan() || !strings.Contains(lines.Text(), test.want) {
			t.Errorf("%v: got %q", test.args, lines.Text())
		}
		must.Do(t, feed.Close())
		if rest := must.Be(io.ReadAll(rows)); bytes.Contains(rest, []byte(test.want)) {
			t.Errorf("%v: then came %s", test.args, rest)
		}
		must.Do(t, pipe.Close())
	}
}
