package traffic_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/traffic"
)

var (
	oneFlow  = string(pcap(recordsOf(tcpIn4)))
	twoFlows = string(pcap(recordsOf(tcpIn4, udpIn6)))
)

// tree holds the contents of files by path. "->x" stands for a link to x.
type tree map[string]string

// write puts the tree in "data", in a new working directory.
func (files tree) write(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, contents := range files {
		path := filepath.Join("data", name)
		check(os.MkdirAll(filepath.Dir(path), 0o777))
		if target, isLink := strings.CutPrefix(contents, "->"); isLink {
			check(os.Symlink(target, path))
		} else if err := os.WriteFile(path, []byte(contents), 0o666); err != nil {
			t.Skip("the file system refuses a name:", err)
		}
	}
}

func (files tree) load(t *testing.T) (d *traffic.Dataset, warnings []string, err error) {
	files.write(t)
	corpus, err := traffic.Find(func(message string) { warnings = append(warnings, message) }, "data")
	if err == nil {
		d, err = corpus.Dataset(4)
	}
	return d, warnings, err
}

func describe(d *traffic.Dataset) (samples []string) {
	for _, s := range d.Samples {
		samples = append(samples, fmt.Sprint(d.Classes[s.Class], " ", d.Captures[s.Capture], " ", s.Key.Protocol))
	}
	return samples
}

func TestDatasetLabelsByFolder(t *testing.T) {
	d, warnings, err := tree{
		"mqtt/a.pcap": twoFlows, "mqtt/day 2/no-extension": string(gzipped([]byte(oneFlow))), "mqtt/link.pcap": "->../loose.pcap",
		"coap/cut.pcap": twoFlows[:len(twoFlows)-1], "loose.pcap": oneFlow,
		"coap/notes.txt": "notes", "coap/latest": "->gone",
		".DS_Store": "", "mqtt/._a.pcap": "", ".git/config": "", "__MACOSX/mqtt/a.pcap": "",
	}.load(t)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := describe(d), []string{
		"coap data/coap/cut.pcap tcp", "mqtt data/mqtt/a.pcap tcp", "mqtt data/mqtt/a.pcap udp",
		"mqtt data/mqtt/day 2/no-extension tcp", "mqtt data/mqtt/link.pcap tcp",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if want := []string{
		"data/coap/latest is no capture; ignored", "data/coap/notes.txt is no capture; ignored",
		"data/coap/cut.pcap is cut in the middle of a packet; using the 1 before it", "data/loose.pcap lies in no class folder; ignored",
	}; !slices.Equal(warnings, want) {
		t.Errorf("warned of %q", warnings)
	}
}

func TestFileNamesNeedNotBeUTF8(t *testing.T) {
	if d, _, err := (tree{"mqtt/caf\xe9.pcap": oneFlow}).load(t); err != nil || len(d.Samples) != 1 {
		t.Errorf("got %v (%v)", d, err)
	}
}

func TestDatasetErrorsNameTheCulprit(t *testing.T) {
	for want, files := range map[string]tree{
		"stat data: no such file":                      {},
		"data: no captures found":                      {"a/notes.txt": "notes"},
		"data: labels are needed":                      {"a.pcap": oneFlow},
		"data/b: this class folder holds no capture":   {"a/a.pcap": oneFlow, "b/.DS_Store": ""},
		`class "b" hold no TCP or UDP flow`:            {"a/a.pcap": oneFlow, "b/b.pcap": string(pcap(nil))},
		"data/a/b.PCAP.gz: not a pcap":                 {"a/a.pcap": oneFlow, "a/b.PCAP.gz": "notes"},
		"data/a/b.pcap: no such file":                  {"a/a.pcap": oneFlow, "a/b.pcap": "->gone"},
		"data/a/a.pcap: packet 2, at byte 180: a reco": {"a/a.pcap": oneFlow + strings.Repeat("\xff", 16)},
		"folders nest more than 16 deep":               {"a/a.pcap": oneFlow, "a/loop": "->."},
	} {
		if _, _, err := files.load(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFindFS(t *testing.T) {
	corpus := must.Be(traffic.FindFS(nil, fstest.MapFS{"coap/a.pcap": {Data: []byte(oneFlow)}, "README": {}}, "example"))
	if got := describe(must.Be(corpus.Dataset(1))); !slices.Equal(got, []string{"coap example/coap/a.pcap tcp"}) {
		t.Errorf("got %q", got)
	}
}

func TestRotatedFilesAreOneCapture(t *testing.T) {
	const second, day = time.Second, 24 * time.Hour
	for _, c := range []struct {
		names    string // in the order of their times
		apart    time.Duration
		captures int
	}{
		{"cap.pcap cap.pcap1 cap.pcap2 cap.pcap9 cap.pcap10", second, 1},
		{"cap.pcap2 cap.pcap0.gz cap.pcap1.gz", 10 * time.Minute, 1},
		{"cap cap1", second, 1},
		{"a_00009_20231114221320.pcapng a_00010_20231114222320.pcapng", 10 * time.Minute, 1},
		{"2023-11-14_23:59.pcap 2023-11-15_00:00.pcap 2023-11-15_00:00.pcap1", second, 1},
		{"log.pcap.1700000000 log.pcap.1700000001", second, 1},
		{"cap.pcap cap.pcap1", day, 2},
		{"cap.pcap cap.pcap1", 0, 2},
		{"cap.pcap cap.pcap1", 100 * ms, 2}, // they overlap
		{"a-20231114.pcap a-20231115.pcap", time.Hour, 2},
		{"mqtt_1.pcap mqtt_2.pcap other.pcap", second, 3},
		{"eth0-20231114.pcap eth1-20231114.pcap", second, 2},
	} {
		files := tree{}
		for i, name := range strings.Fields(c.names) {
			at := time.Duration(i) * c.apart
			files["x/"+name] = string(captureOf(sent{at: at, seq: uint32(i)}, sent{at: at + 500*ms, seq: uint32(i)}))
		}
		d, _, err := files.load(t)
		if err != nil || len(d.Captures) != c.captures || len(d.Samples) != c.captures {
			t.Errorf("%s, %v apart: got %q (%v)", c.names, c.apart, describe(d), err)
		}
	}
}

func TestFileNamesAreClassesInAFlatFolder(t *testing.T) {
	for names, want := range map[string]string{
		"mqtt.pcap coap.pcapng.gz unknown.pcap":                    "coap mqtt",
		"MQTT_1a.pcap mqtt_2.pcap ftp-data-3.cap s7comm.pcap":      "MQTT ftp-data s7comm",
		"email1a.pcap email2.pcap http.pcap http2.pcap pop3_1.cap": "email http http2 pop3",
		"a/a.pcap b/b.pcap Unknown/c.pcap UNKNOWN/.keep":           "a b",
	} {
		files := tree{}
		for name := range strings.FieldsSeq(names) {
			files[name] = oneFlow
		}
		d, warnings, err := files.load(t)
		if err != nil || strings.Join(d.Classes, " ") != want || len(warnings) == 0 {
			t.Errorf("%s: got %v and %q (%v)", names, d, warnings, err)
		}
	}
}
