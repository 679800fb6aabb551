package traffic_test

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// labelled returns the classes that a table gives to three flows, and the warnings or the error.
func labelled(t *testing.T, table string) (classes, messages string) {
	t.Helper()
	var records []traffic.Record
	for _, f := range []struct {
		protocol traffic.Protocol
		from, to string
	}{
		{traffic.TCP, "192.0.2.9:1000", "192.0.2.1:80"},
		{traffic.UDP, "192.0.2.1:53", "192.0.2.1:7"},
		{traffic.UDP, "[2001:db8::1]:5", "[2001:db8::2]:6"},
	} {
		frame := synth.Frame{Source: netip.MustParseAddrPort(f.from), Destination: netip.MustParseAddrPort(f.to), Protocol: f.protocol, Payload: 1}.Bytes()
		records = append(records, traffic.Record{Link: traffic.Ethernet, Data: frame, WireLength: len(frame)})
	}
	capture, labels := filepath.Join(t.TempDir(), "mixed.pcap"), filepath.Join(t.TempDir(), "labels.csv")
	if os.WriteFile(capture, modeltest.Pcap(records), 0o644) != nil || os.WriteFile(labels, []byte(table), 0o644) != nil {
		t.Fatal("cannot write the files")
	}
	corpus, err := traffic.Find(func(message string) { messages += message }, capture)
	if err != nil {
		t.Fatal(err)
	}
	if err := corpus.ReadLabels(labels); err != nil {
		return "", err.Error()
	}
	data, err := corpus.Dataset(1)
	if err != nil {
		return "", err.Error()
	}
	for _, sample := range data.Samples {
		classes += data.Classes[sample.Class]
	}
	return classes + " of " + strings.Join(data.Classes, ""), messages
}

func TestReadLabels(t *testing.T) {
	const (
		header = "source,source_port,destination,destination_port,protocol,class\n"
		web    = "192.0.2.9,1000,192.0.2.1,80,tcp,w\n"
		rest   = "192.0.2.1,7,192.0.2.1,0x35,UDP,d\n2001:db8::2,6,2001:db8::1,5.0,17,s\n"
	)
	for _, c := range []struct{ table, classes, message string }{
		{header + web + rest, "wds of dsw", ""},
		{" Source IP, Source Port, Destination IP, Destination Port, Protocol, Label\n" + web + rest, "wds of dsw", ""},
		{"srcip,sport,dstip,dsport,proto,label\n" + web + rest + "192.0.2.1,-,192.0.2.2,-,icmp,p\n192.0.2.7,1,192.0.2.8,2,6,x\n", "wds of dsw", ""},
		{strings.ReplaceAll("id.orig_h,id.orig_p,id.resp_h,id.resp_p,proto,label\n"+web+rest, ",", "\t"), "wds of dsw", ""},
		{header + rest, "ds of ds", "no label for 1 of 3 flows"},
		{header + web + rest + "192.0.2.1,80,192.0.2.9,1000,6,x\n" + web, "ds of ds", "1 5-tuples have more than one class, first on line 5"},
		{"file," + header + `C:\data\mixed.pcap,` + web + "other.pcap,192.0.2.1,7,192.0.2.1,53,udp,d\n", "w of w", "no label for 2"},
		{header + "192.0.2.9,1000,192.0.2.1,80,udp,w\n", "", "labels none of the 3 flows"},
		{header + "host,1,192.0.2.1,80,tcp,w\n", "", `labels.csv:2: column "source": "host" is not an IP address`},
		{header + "192.0.2.9,70000,192.0.2.1,80,tcp,w\n", "", "not a whole number from 0 to 65535"},
		{"a,b\n" + "c,d\n", "", `there is no column "source"`},
	} {
		if classes, messages := labelled(t, c.table); classes != c.classes || !strings.Contains(messages, c.message) || c.message == "" && messages != "" {
			t.Errorf("%q: got %q and %q, want %q and %q", c.table, classes, messages, c.classes, c.message)
		}
	}
}
