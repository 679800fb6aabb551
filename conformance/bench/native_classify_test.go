package bench

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/modeltest"
	"github.com/wiresum/wiresum/traffic"
)

// BenchmarkNativeClassify compares the classify command with nDPI's reader, as
// whole processes, on a capture of 5 million packets.
func BenchmarkNativeClassify(b *testing.B) {
	const waves = 39 // of loadPackets
	if _, err := exec.LookPath("ndpiReader"); err != nil {
		b.Skip("the peer is ndpiReader, of Debian's libndpi-bin:", err)
	}
	dir := b.TempDir()
	wiresum, firmware := filepath.Join(dir, "wiresum"), filepath.Join(dir, "bundle")
	capture, csv := filepath.Join(dir, "load.pcap"), filepath.Join(dir, "flows.csv")
	cpuTimeOf(b, "go", "build", "-o", wiresum, "../../cmd/wiresum")
	if err := nativeBundle(b, modeltest.Rich(1, 32, 4)).Save(firmware); err != nil {
		b.Fatal(err)
	}
	if err := atomicfile.Stream(capture, func(w io.Writer) error { return writeWaves(w, waves) }); err != nil {
		b.Fatal(err)
	}
	times := takeTurns(b, 3, waves*loadPackets,
		func() time.Duration {
			took, _ := cpuTimeOf(b, wiresum, "classify", firmware, capture, "-o", csv)
			return took
		},
		func() time.Duration {
			took, report := cpuTimeOf(b, "ndpiReader", "-i", capture)
			if !regexp.MustCompile(`IP packets:\s+` + strconv.Itoa(waves*loadPackets) + `\s`).Match(report) {
				b.Fatalf("ndpiReader did not read every packet:\n%s", report)
			}
			return took
		},
	)
	rows, err := os.ReadFile(csv)
	if flows := bytes.Count(rows, []byte("\n")) - 1; err != nil || flows != waves*loadFlows {
		b.Fatalf("classify wrote %d flows, want %d: %v", flows, waves*loadFlows, err)
	}
	b.ReportMetric(times[0], "ns/packet")
	b.ReportMetric(times[1]/times[0], "speedup-over-ndpiReader")
}

// writeWaves writes the load many times, each with new flows. Frames keep 16
// bytes of payload, which spares nDPI most of its inspection.
func writeWaves(w io.Writer, waves int) error {
	load, header := shuffledLoad(), modeltest.Pcap(nil)
	if _, err := w.Write(header); err != nil {
		return err
	}
	records := make([]traffic.Record, len(load))
	for wave := range waves {
		for i, p := range load {
			p.Flow += uint32(wave * loadFlows)
			p.Size = min(p.Size, 74+16)
			frame, at := p.frame(i%2 == 1).Bytes(), time.Duration(wave*len(load)+i)*10*time.Microsecond
			records[i] = traffic.Record{Time: 1_700_000_000*time.Second + at, Link: traffic.Ethernet, Data: frame, WireLength: len(frame)}
		}
		if _, err := w.Write(modeltest.Pcap(records)[len(header):]); err != nil {
			return err
		}
	}
	return nil
}

// cpuTimeOf runs a command, and returns its user and system time and its output.
func cpuTimeOf(b *testing.B, name string, args ...string) (time.Duration, []byte) {
	cmd := exec.Command(name, args...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", name, err, out)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), out
}
