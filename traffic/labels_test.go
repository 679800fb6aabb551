package traffic_test

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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
	if err := corpus.ReadLabels(labels, traffic.LabelOptions{}); err != nil {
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
		{header + web + "192.0.2.1,7,192.0.2.1,53,udp,UNKNOWN\n", "w of w", "no label for 2"},
		{header + web + "192.0.2.1,7,192.0.2.1,53,udq,d\n", "", `labels.csv:3: column "protocol": "udq" is no IP`},
		{header + web + "192.0.2.1,7,192.0.2.1,53,,d\n", "", `labels.csv:3: column "protocol": "" is no IP protocol`},
		{header + web + rest + "192.0.2.1,0,192.0.2.2,0,47,x\n192.0.2.1,0,192.0.2.2,0,OSPF,x\n", "wds of dsw", ""},
		{"a,b\n" + "c,d\n", "", `there is no column "source"`},
	} {
		if classes, messages := labelled(t, c.table); classes != c.classes || !strings.Contains(messages, c.message) || c.message == "" && messages != "" {
			t.Errorf("%q: got %q and %q, want %q and %q", c.table, classes, messages, c.classes, c.message)
		}
	}
}

// classesOf returns the classes of the flows in a folder, and the warnings or the error.
func classesOf(t *testing.T, files tree, table string, options traffic.LabelOptions) (classes, messages string) {
	t.Helper()
	files.write(t)
	check(os.WriteFile("labels", []byte(table), 0o644))
	corpus, err := traffic.Find(func(message string) { messages += message }, "data")
	check(err)
	if err = corpus.ReadLabels("labels", options); err == nil {
		var data *traffic.Dataset
		if data, err = corpus.Dataset(1); err == nil {
			for _, sample := range data.Samples {
				classes += data.Classes[sample.Class] + " "
			}
		}
	}
	if err != nil {
		messages = err.Error()
	}
	return strings.TrimSpace(classes), messages
}

// reused has three connections at 22:13:20 on 14 November 2023, and the first one's 5-tuple again ten minutes later.
var reused = tree{"a.pcap": string(captureOf(
	sent{flags: syn}, sent{flags: ack, payload: 1}, sent{port: 1, flags: syn}, sent{port: 2, flags: syn},
	sent{at: 10 * time.Minute, flags: syn, seq: 9},
))}

var toolTables = func() map[string]string {
	rows := func(format string) (table string) {
		for i, class := range []string{"a", "b", "c", "d"} {
			table += fmt.Sprintf(format+"\n", 1_700_000_000+i/3*600, 1000+i%3, class)
		}
		return table
	}
	const zeek = "#separator \\x09\n#unset_field\t-\n#fields\tts\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\t"
	const zeekRow = "%d.000000\t192.0.2.9\t%d\t192.0.2.1\t80\ttcp\t"
	return map[string]string{
		"Zeek":    zeek + "service\n#types\ttime\n" + rows(zeekRow+"%s") + "1\t::1\t1\t::1\t2\tudp\t-\n#close\tnow\n",
		"gzipped": string(gzipped([]byte(zeek + "service\n" + rows(zeekRow+"%s")))),
		"IoT-23":  zeek + "service\ttunnel_parents   label   detailed-label\n" + rows(zeekRow+"x\t(empty)   %s   -"),
		"Zeek's JSON": `{"ts":1,"proto":"icmp"}` + "\n" + rows(`{"ts":%d.0,"id.orig_h":"192.0.2.9","id.orig_p":%d,`+
			`"id.resp_h":"192.0.2.1","id.resp_p":80,"proto":"tcp","service":%q}`),
		"nDPI": "#flow_id|protocol|first_seen|src_ip|src_port|dst_ip|dst_port|ndpi_proto\n" +
			rows("0|6|%d000|192.0.2.9|%d|192.0.2.1|80|%s"),
		"tshark": "frame.time_epoch\tip.src\tip.dst\tudp.srcport\ttcp.srcport\tudp.dstport\ttcp.dstport\tlabel\n" +
			"1\t\t\t\t\t\t\tarp\n" + rows("%d\t192.0.2.9\t192.0.2.1\t\t%d\t\t80\t%s"),
		"UNSW-NB15": rows("192.0.2.9,%[2]d,192.0.2.1,80,tcp" + strings.Repeat(",0", 23) + ",%[1]d,%[1]d" +
			strings.Repeat(",0", 17) + ",,%[3]s"),
	}
}()

func TestLabelsOfOtherTools(t *testing.T) {
	for tool, table := range toolTables {
		classes, messages := classesOf(t, reused, table, traffic.LabelOptions{})
		if classes != "a b c d" || messages != "" {
			t.Errorf("%s: got %q and %q", tool, classes, messages)
		}
	}
}

func TestTsharkNamesAFlowByMostOfItsPackets(t *testing.T) {
	for column, cells := range map[string]string{
		"_ws.col.Protocol": "TCP TCP TCP X tls/json tls",
		"frame.protocols":  "ip:tcp ip:tcp ip:tcp ip:tcp:x ip:tcp:tls:x509 ip:tcp:tls",
	} {
		table := "ip.src\tip.dst\tip.proto\ttcp.srcport\ttcp.dstport\t" + column + "\n"
		for cell := range strings.FieldsSeq(cells) {
			table += "192.0.2.1\t192.0.2.9\t6\t80\t1001\t" + cell + "\n"
		}
		if classes, messages := classesOf(t, reused, table, traffic.LabelOptions{}); classes != "tls" {
			t.Errorf("%s: got %q and %q", column, classes, messages)
		}
	}
}

func TestRowsMatchByTime(t *testing.T) {
	table := func(first, later string) string {
		const row = "192.0.2.9,%d,192.0.2.1,80,6,%s,%s,x\n"
		return "src,sport,dst,dport,proto,Timestamp,kind,label\n" + fmt.Sprintf(row+row+row+row,
			1000, later, "dos", 1000, first, "ok", 1001, first, "ok", 1002, first, "ok")
	}
	for _, c := range []struct{ table, rest, classes, message string }{
		{table("14/11/2023 22:13:20", "14/11/2023 22:23:20"), "", "ok ok ok dos", ""},
		{table("2023-11-14T23:13:20+01:00", "2023-11-14T23:23:20+01:00"), "", "ok ok ok dos", ""},
		{table("11/15/2023 03:58:20", "11/15/2023 04:08:20"), "", "ok ok ok dos", "5h45m0s ahead of"},
		{table("14/11/2023 19:13", "14/11/2023 19:23"), "", "ok ok ok dos", "3h0m0s behind"},
		{table("14/11/2023 4:13", "14/11/2023 4:23"), "", "ok ok ok dos", "12 hours"},
		{table("14/11/2023 22:13:40", "14/11/2023 22:23:40"), "", "ok ok ok dos", "20s ahead of"},
		{table("16/11/2023 22:13:20", "16/11/2023 22:23:20"), "", "", "48h0m0s ahead of those of the same 5-tuples"},
		{table("14/11/2023 22:13:20", "soon"), "", "ok ok", "rows match at any time"},
		{table("soon", "14/11/2023 22:23:20"), "", "", `labels:3: column "Timestamp": "soon" is no date`},
		{strings.ReplaceAll(table("1700000000", "1700000600"), "ok", ""), "fine", "fine fine fine dos", ""},
		{strings.ReplaceAll(table("1", "1700003000"), "ok", ""), "fine", "", "50m0s ahead of"},
		{table("1700000000", "1700000600"), "Unknown", "", "is no class"},
	} {
		classes, messages := classesOf(t, reused, c.table, traffic.LabelOptions{LabelColumn: "kind", Rest: c.rest})
		if classes != c.classes || !strings.Contains(messages, c.message) || c.message == "" && messages != "" {
			t.Errorf("%q: got %q and %q, want %q and %q", c.table, classes, messages, c.classes, c.message)
		}
	}
}

func TestCapturesWithOneBaseName(t *testing.T) {
	one := string(captureOf(sent{}))
	for files, want := range map[string]string{
		"data/mon/a.pcap data/tue/a.pcap":      "c0 c1",
		`D:\x\tue\a.pcap /home/x/mon/a.pcap`:   "c1 c0",
		"wed/a.pcap tue/a.pcap ./mon/a.pcap":   "c2 c1",
		"a.pcap":                               "c0 c0",
		"tue/a.pcap":                           "c0",
		"data/mon/a.pcap data/mon/absent.pcap": "c0",
	} {
		table := "file,src,sport,dst,dport,proto,class\n"
		for i, file := range strings.Fields(files) {
			table += fmt.Sprintf("%s,192.0.2.9,1000,192.0.2.1,80,tcp,c%d\n", file, i)
		}
		classes, messages := classesOf(t, tree{"mon/a.pcap": one, "tue/a.pcap": one}, table, traffic.LabelOptions{})
		if classes != want {
			t.Errorf("%s: got %q and %q, want %q", files, classes, messages, want)
		}
	}
}

func FuzzLabels(f *testing.F) {
	for _, table := range toolTables {
		f.Add(table)
	}
	f.Fuzz(func(t *testing.T, table string) { classesOf(t, reused, table, traffic.LabelOptions{}) })
}
