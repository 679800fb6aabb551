package bench_test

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

	"github.com/wiresum/wiresum/conformance/rwndlab"
	"github.com/wiresum/wiresum/internal/testing/bench"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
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
	p, err := rwndtrain.Embedded()
	must.Do(b, err)
	runs, err := (&rwndtrain.Options{Seed: 5, Sizes: rwndtrain.Sizes{{0, 0}, {1e5, 0.6}, {1e7, 1}}}).Observe(b.Context(), p, 12)
	must.Do(b, err)
	busy := slices.DeleteFunc(slices.Concat(runs...), func(o rwndtrain.Observation) bool { return o.Flows == 0 })

	// Every port repeats one simulated interval.
	controller, snapshots := &rwndtrain.Controller{Policy: p, Rates: map[uint32]float64{}}, make([]rwnd.Snapshot, 12)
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
	var decision *rwndtrain.Decision
	path := filepath.Join(b.TempDir(), "rows")
	times := bench.TakeTurns(b, 3, flows, func() time.Duration {
		c, step := *controller, 0
		return bench.FastestPass(b, len(snapshots), func() { // the first, which allocates, is the slowest
			decision = c.Step(time.Duration(step)*rwndtrain.DefaultInterval, snapshots[step])
			step++
		})
	}, func() time.Duration {
		var table []float64
		for _, port := range decision.Ports {
			inputs := port.Inputs()
			table = append(append(table, inputs[:]...), float64(port.Rule()))
		}
		rows, err := binary.Append(nil, binary.NativeEndian, table)
		must.Do(b, err)
		must.Do(b, os.WriteFile(path, rows, 0o600))
		output, err := exec.Command(python, "testdata/congestion.py", path, strconv.Itoa(rwnd.Inputs), strconv.Itoa(len(p.Forest))).Output()
		must.Do(b, err)
		nanoseconds, err := strconv.Atoi(strings.TrimSpace(string(output)))
		must.Do(b, err)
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
	must.Do(b, err)
	s, err := rwndtrain.DecodeScenario(path, data)
	must.Do(b, err)
	p, err := rwndtrain.Embedded()
	must.Do(b, err)
	s.Topology, s.FabricRate, s.Buffer, s.Seed = "star", 10_000, 256, 500
	rates, delays, means := []float64{25, 100, 400, 1000}, []float64{0.5, 5}, map[string]float64{}
	for _, s.Rate = range rates {
		for _, s.Delay = range delays {
			r, err := (&rwndlab.Experiment{Scenario: s, Engine: rwndlab.Builtin, Policy: p, Runs: 5, Jobs: 2}).Run(b.Context())
			must.Do(b, err)
			for _, arm := range r.Arms[1:] {
				for size, times := range map[string]rwndlab.Times{"small": arm.Small, "large": arm.Large, "all": arm.All} {
					means[arm.Name+"-"+size] += math.Log(times.Ratio) / float64(len(rates)*len(delays))
				}
			}
		}
	}
	for name, mean := range means {
		b.ReportMetric(math.Exp(mean), name)
	}
}
