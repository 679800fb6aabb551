package main

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// mixedCapture has six lookups on an odd port, six readings of a sensor, and six flows of noise.
func mixedCapture(t *testing.T) string {
	t.Helper()
	var records []traffic.Record
	for i := range byte(18) {
		payload := []string{
			string([]byte{i, 0xa1}) + "\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x06quince\x07example\x00\x00\x01\x00\x01",
			"\xfeT=21." + string('0'+i%10),
			"\x9b\x41\xe7\x0c\x55\xd2\x38\xfa\x6e\x81\xc4\x27\xb9\x73\x1d\xa6\x4f\xee\x92\x0b\x68\xd5\x3c\xf1\x87",
		}[i%3]
		f := synth.Frame{Source: netip.MustParseAddrPort("192.0.2.1:0"), Destination: netip.MustParseAddrPort("192.0.2.2:0"), Protocol: traffic.UDP}
		frame := f.Carry(append([]byte{0xc0, i, 0x1f, 0x40 + i%3, 0, byte(8 + len(payload)), 0, 0}, payload...))
		records = append(records, traffic.Record{Link: traffic.Ethernet, Data: frame, WireLength: len(frame)})
	}
	path := filepath.Join(t.TempDir(), "mixed.pcap")
	if err := os.WriteFile(path, modeltest.Pcap(records), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLabelThenTrain(t *testing.T) {
	capture, second, labels := mixedCapture(t), mixedCapture(t), filepath.Join(t.TempDir(), "labels.csv")
	out, _ := trainRun(t, 0, "label", capture, second, "-o", labels, "--rule", "sensor=udp/8001")
	trainExpect(t, out, "12 labelled by rule, 12 by the model, and 12 left unknown", "dns 12, sensor 12")
	table, _ := os.ReadFile(labels)
	trainExpect(t, string(table), ",dns,model protocols\n", ",sensor,rule udp port 8001\n", ",unknown,\n")

	out, _ = trainRun(t, 0, "train", capture, second, "--labels", labels, "--steps", "60", "-o", labels+".json")
	trainExpect(t, out, "of 2 classes, from 2 captures", "19 times in 20", "settle on a class", "Foreign traffic: ")
	_, log := trainRun(t, 2, "label", capture, "-o", labels, "--rule", "sensor=icmp")
	trainExpect(t, log, `--rule "sensor=icmp": "icmp" is not tcp, udp`)
}

func TestTheBuiltInModelClassifiesAndExplains(t *testing.T) {
	capture := mixedCapture(t)
	out, _ := trainRun(t, 0, "classify", "protocols", capture)
	trainExpect(t, out, ",class,settled,settled_at\n", ",dns,true,1\n", ",unknown,false,\n")
	out, _ = trainRun(t, 0, "explain", "protocols", capture, "--match", "192.0.2.1:49155")
	trainExpect(t, out, "Flow 4, udp 192.0.2.1:49155 -> 192.0.2.2:8000, is dns.", ".quince.exam", "settled", "What moved the lead of dns", " is 0x")
}

func TestVerifyFailsATableThatIsTooSmall(t *testing.T) {
	capture, dir := mixedCapture(t), t.TempDir()
	path, bundle := filepath.Join(dir, "model.json"), filepath.Join(dir, "bundle")
	if err := modeltest.Paper(1).Save(path); err != nil {
		t.Fatal(err)
	}
	trainRun(t, 0, "compile", path, "--target", "native", "--slots", "4", "-o", bundle)
	_, log := trainRun(t, 1, "verify", bundle, capture)
	trainExpect(t, log, "22.22% of 18 flows held a slot", "--slots")
	if r := trainJSON[struct{ Coverage float64 }](t, "verify", bundle, capture, "--min-coverage", "0.2"); r.Coverage != 4.0/18 {
		t.Errorf("the coverage is %g", r.Coverage)
	}
}

func TestEveryCommandTellsOfCutPayloads(t *testing.T) {
	t.Chdir(t.TempDir())
	end := netip.MustParseAddrPort
	frame := synth.Frame{Source: end("192.0.2.1:5"), Destination: end("192.0.2.2:6"), Protocol: traffic.UDP, Payload: 40}.Bytes()
	record := traffic.Record{Link: traffic.Ethernet, Data: frame[:50], WireLength: len(frame)}
	saveFile(t, "cut.pcap", string(modeltest.Pcap([]traffic.Record{record})))
	wantExit(t, 0, "compile protocols --target native -o b")
	for _, line := range []string{"classify b", "verify b", "diff b b", "explain b"} {
		wantOutput(t, 0, line+" cut.pcap", "a snap length of 192")
	}
	wantOutput(t, 0, "label cut.pcap -o labels.csv --rule x=203.0.113.9", "labels no flow")
}
