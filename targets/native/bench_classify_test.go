package native_test

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/testing/bench"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

const capturePackets = 5_000_000

// BenchmarkNativeClassify compares "classify protocols" with nDPI's reader, as whole processes,
// on the example traffic played over and over. It also compares two cores with one.
func BenchmarkNativeClassify(b *testing.B) {
	if _, err := exec.LookPath("ndpiReader"); err != nil {
		b.Skip("the peer is ndpiReader, of Debian's libndpi-bin:", err)
	}
	dir := b.TempDir()
	wiresum := filepath.Join(dir, "wiresum")
	capture, flows := filepath.Join(dir, "load.pcap"), filepath.Join(dir, "flows.csv")
	cpuTimeOf(b, "go", "build", "-o", wiresum, "../../cmd/wiresum")
	classify := func() time.Duration {
		took, _ := cpuTimeOf(b, wiresum, "classify", "protocols", capture, "-o", flows)
		return took
	}
	onCores := func(cores string) func() time.Duration {
		return func() time.Duration {
			start := time.Now()
			cpuTimeOf(b, "taskset", "-c", cores, wiresum, "classify", "protocols", capture, "-o", flows+cores)
			return time.Since(start)
		}
	}
	ndpi := func() time.Duration {
		took, report := cpuTimeOf(b, "ndpiReader", "-i", capture)
		if !regexp.MustCompile(`IP packets:\s+` + strconv.Itoa(capturePackets) + `\s`).Match(report) {
			b.Fatalf("ndpiReader did not read every packet:\n%s", report)
		}
		return took
	}
	// The same addresses are nDPI's best case: it inspects each flow only once,
	// where wiresum starts a flow at every SYN.
	for _, addresses := range []string{"new-addresses", "same-addresses"} {
		b.Run(addresses, func(b *testing.B) {
			if err := atomicfile.Stream(capture, func(w io.Writer) error {
				return replay(w, exampleWindows(b), addresses == "new-addresses")
			}); err != nil {
				b.Fatal(err)
			}
			times := bench.TakeTurns(b, 3, capturePackets, classify, ndpi, onCores("0"), onCores("0,1"))
			if packets := packetsInRows(b, flows); packets != capturePackets {
				b.Fatalf("the flows that classify wrote have %d packets", packets)
			}
			if !bytes.Equal(must.Get(os.ReadFile(flows+"0"))(b), must.Get(os.ReadFile(flows+"0,1"))(b)) {
				b.Fatal("two cores wrote other rows than one")
			}
			b.ReportMetric(times[2]/times[3], "speedup-of-two-cores")
			b.ReportMetric(times[0], "ns/packet")
			b.ReportMetric(times[1]/times[0], "speedup-over-ndpiReader")
		})
	}
}

// exampleFrame is an Ethernet frame, with the places of two bytes of each address.
type exampleFrame struct {
	traffic.Record
	source, destination int
}

// exampleWindows returns, for each example capture, the packets that lie inside
// their flows' windows.
func exampleWindows(b *testing.B) (captures [][]exampleFrame) {
	corpus, err := traffic.Find(nil, "../../examples/iot/captures")
	if err != nil {
		b.Fatal(err)
	}
	if err := corpus.Each(func(_ traffic.Capture, r *traffic.Reader) error {
		var splitter traffic.Splitter
		var frames []exampleFrame
		defer func() { captures = append(captures, frames) }()
		return r.Each(func(record *traffic.Record, p *traffic.Packet) error {
			if p.Skip != traffic.NotSkipped || record.Link != traffic.Ethernet {
				return nil
			}
			frame := exampleFrame{*record, p.IPOffset + 13, p.IPOffset + 17}
			if p.Key.IPv6 {
				frame.source, frame.destination = p.IPOffset+21, p.IPOffset+37
			}
			if splitter.Split(record.Time, p).Progress.Packets <= model.DefaultWindow {
				// nDPI discards a frame that is cut, so zeros stand in for the rest.
				frame.Data = slices.Concat(frame.Data, make([]byte, frame.WireLength-len(frame.Data)))
				frames = append(frames, frame)
			}
			return nil
		})
	}); err != nil {
		b.Fatal(err)
	}
	return captures
}

// replay writes the captures in turn, at 100,000 packets a second. Each has
// addresses of its own, which may be new on each turn too.
func replay(w io.Writer, captures [][]exampleFrame, newAddresses bool) error {
	header := modeltest.Pcap(nil)
	_, err := w.Write(header)
	for turn, written := 0, 0; written < capturePackets && err == nil; turn++ {
		frames, network := captures[turn%len(captures)], uint16(turn%len(captures))
		if newAddresses {
			network = uint16(turn)
		}
		var records []traffic.Record
		for _, f := range frames[:min(len(frames), capturePackets-written)] {
			binary.BigEndian.PutUint16(f.Data[f.source:], network)
			binary.BigEndian.PutUint16(f.Data[f.destination:], network)
			f.Time = 1_700_000_000*time.Second + time.Duration(written)*10*time.Microsecond
			records, written = append(records, f.Record), written+1
		}
		_, err = w.Write(modeltest.Pcap(records)[len(header):])
	}
	return err
}

func packetsInRows(b *testing.B, path string) (packets int) {
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		b.Fatal(err)
	}
	column := slices.Index(rows[0], "packets")
	for _, row := range rows[1:] {
		n, _ := strconv.Atoi(row[column]) // anything else spoils the total
		packets += n
	}
	return packets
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
