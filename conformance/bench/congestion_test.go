package bench

import (
	"encoding/binary"
	"math"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/conformance/lab"
	"github.com/wiresum/wiresum/internal/rwnd"
	"github.com/wiresum/wiresum/model/policy"
	"github.com/wiresum/wiresum/trainer/congestion"
)

// BenchmarkCongestion compares a controller's whole step, from counters to
// windows, with scikit-learn's forest on inputs that it is handed. Each flow
// has a port of its own, so both classify 10,000 rows.
func BenchmarkCongestion(b *testing.B) {
	const flows = 10_000
	python := os.Getenv("WIRESUM_PYTHON")
	if python == "" {
		b.Skip("WIRESUM_PYTHON names no Python with scikit-learn")
	}
	p, err := congestion.Embedded()
	orFatal(b, err)
	runs, err := (&congestion.Options{Seed: 5, Sizes: congestion.Sizes{{0, 0}, {1e5, 0.6}, {1e7, 1}}}).Observe(b.Context(), p, 12)
	orFatal(b, err)
	busy := slices.DeleteFunc(slices.Concat(runs...), func(o congestion.Observation) bool { return o.Flows == 0 })

	// Every port repeats one simulated interval.
	controller, snapshots := &congestion.Controller{Policy: p, Rates: map[uint32]float64{}}, make([]rwnd.Snapshot, 12)
	for step := range snapshots {
		s, n := rwnd.Snapshot{Ports: map[uint32]rwnd.PortCounters{}}, uint64(step)
		for port := range uint32(flows) {
			o := busy[int(port)%len(busy)]
			controller.Rates[port] = o.Rate
			s.Ports[port] = rwnd.PortCounters{RxPackets: n * o.RxPackets, TxPackets: n * o.TxPackets, RxBytes: n * o.RxBytes, TxBytes: n * o.TxBytes, TxDropped: n * o.TxDropped}
			flow := rwnd.Flow{Sender: netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), uint16(port)), Receiver: netip.MustParseAddrPort("192.0.2.2:1")}
			s.Flows = append(s.Flows, rwnd.FlowCounters{Flow: flow, Port: port, Packets: n * o.PacketDiff, Bytes: n * o.ByteDiff})
		}
		snapshots[step] = s
	}
	var decision *congestion.Decision
	path := filepath.Join(b.TempDir(), "rows")
	times := takeTurns(b, 3, flows, func() time.Duration {
		c, step := *controller, 0
		return fastestPass(b, len(snapshots), func() { // the first, which allocates, is the slowest
			decision = c.Step(time.Duration(step)*congestion.DefaultInterval, snapshots[step])
			step++
		})
	}, func() time.Duration {
		var table []float64
		for _, port := range decision.Ports {
			inputs := port.Inputs()
			table = append(append(table, inputs[:]...), float64(port.Rule()))
		}
		rows, err := binary.Append(nil, binary.NativeEndian, table)
		orFatal(b, err)
		orFatal(b, os.WriteFile(path, rows, 0o600))
		output, err := exec.Command(python, "testdata/congestion.py", path, strconv.Itoa(policy.Inputs), strconv.Itoa(len(p.Forest))).Output()
		orFatal(b, err)
		nanoseconds, err := strconv.Atoi(strings.TrimSpace(string(output)))
		orFatal(b, err)
		return time.Duration(nanoseconds)
	})
	if len(decision.Flows) != flows {
		b.Fatalf("only %d flows got a window", len(decision.Flows))
	}
	b.ReportMetric(times[0], "ns/flow")
	b.ReportMetric(times[1]/times[0], "speedup-over-sklearn")
}

// BenchmarkCongestionPaths simulates what a kernel without netem cannot: paths
// with a delay. It reports each arm's completion times over CUBIC's, as a geometric mean.
func BenchmarkCongestionPaths(b *testing.B) {
	const path = "../../examples/congestion/deep.json"
	data, err := os.ReadFile(path)
	orFatal(b, err)
	s, err := congestion.DecodeScenario(path, data)
	orFatal(b, err)
	p, err := congestion.Embedded()
	orFatal(b, err)
	s.Topology, s.FabricRate, s.Buffer, s.Seed = "star", 10_000, 256, 500
	rates, delays, means := []float64{25, 100, 400, 1000}, []float64{0.5, 5}, map[string]float64{}
	for _, s.Rate = range rates {
		for _, s.Delay = range delays {
			r, err := (&lab.Experiment{Scenario: s, Engine: lab.Builtin, Policy: p, Runs: 5, Jobs: 2}).Run(b.Context())
			orFatal(b, err)
			for _, arm := range r.Arms[1:] {
				for size, times := range map[string]lab.Times{"small": arm.Small, "large": arm.Large, "all": arm.All} {
					means[arm.Name+"-"+size] += math.Log(times.Ratio) / float64(len(rates)*len(delays))
				}
			}
		}
	}
	for name, mean := range means {
		b.ReportMetric(math.Exp(mean), name)
	}
}
