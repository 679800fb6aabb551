package rwndtrain

import (
	"io"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/wiresum/wiresum/internal/csvin"
	"github.com/wiresum/wiresum/internal/csvout"
	"github.com/wiresum/wiresum/model/rwnd"
)

// Observation is a port over one interval: the thesis's Table 2, with every
// counter as its rise.
type Observation struct {
	Seconds float64 // the interval's length
	Rate    float64 // the port's capacity, in Mbit/s
	rwnd.PortCounters
	// ByteDiff and PacketDiff add up the bytes acknowledged, and the
	// acknowledgements, of the flows that were active.
	ByteDiff, PacketDiff, Flows uint64
	Oldest, Youngest            uint64  // the most and the fewest bytes that one of them has sent
	RelativeDiff                float64 // of RxBytes from the interval before, from -1 to 1
}

// capacity returns the bytes that the port could have sent.
func (o *Observation) capacity() float64 { return o.Rate * 1e6 / 8 * o.Seconds }

// Rule returns the load that the thesis's thresholds give.
func (o *Observation) Rule() rwnd.Load {
	lost := o.RxDropped|o.TxDropped|o.RxErrors|o.TxErrors|o.Collisions != 0
	return rwnd.LoadOf(float64(o.TxBytes)/o.capacity(), lost)
}

// Inputs returns what classifiers read. Traffic is a share of the capacity, so
// one forest serves any rate and interval.
func (o *Observation) Inputs() [rwnd.Inputs]float64 {
	const frame = 1514
	perByte := 1 / o.capacity()
	bytes := func(n uint64) float64 { return float64(n) * perByte }
	packets := func(n uint64) float64 { return float64(n) * frame * perByte }
	return [...]float64{
		bytes(o.ByteDiff), packets(o.PacketDiff), packets(o.RxPackets), packets(o.TxPackets), bytes(o.RxBytes), bytes(o.TxBytes),
		float64(o.RxDropped), float64(o.TxDropped), float64(o.RxErrors), float64(o.TxErrors), float64(o.Collisions),
		o.RelativeDiff, float64(o.Flows), bytes(o.Oldest), bytes(o.Youngest),
	}
}

// rise returns by how much a counter has grown. One that fell has wrapped if
// it went from the top quarter of 32 or 64 bits to the bottom one, and was
// otherwise reset.
func rise(last, now uint64) uint64 {
	switch {
	case now >= last, last >= 3<<62 && now < 1<<62:
		return now - last
	case last >= 3<<30 && last <= math.MaxUint32 && now < 1<<30:
		return now + 1<<32 - last
	}
	return now
}

// columns lists a port's counters in the order of Table 2.
func columns(c *rwnd.PortCounters) [9]*uint64 {
	return [...]*uint64{&c.RxPackets, &c.TxPackets, &c.RxBytes, &c.TxBytes, &c.RxDropped, &c.TxDropped, &c.RxErrors, &c.TxErrors, &c.Collisions}
}

func rises(last, now rwnd.PortCounters) rwnd.PortCounters {
	before := columns(&last)
	for i, counter := range columns(&now) {
		*counter = rise(*before[i], *counter)
	}
	return now
}

// recordingVersion stands in each row, since CSV has no other place for it.
const recordingVersion = 1

// The columns of a recording, from which an Observation is read back.
var (
	realColumns  = []string{"seconds", "rate", "relative_diff"}
	wholeColumns = []string{
		"byte_diff", "packet_diff", "flows", "oldest", "youngest",
		"rx_packets", "tx_packets", "rx_bytes", "tx_bytes", "rx_dropped", "tx_dropped", "rx_errors", "tx_errors", "collisions",
	}
)

func (o *Observation) cells() (reals []*float64, wholes []*uint64) {
	counters := columns(&o.PortCounters)
	return []*float64{&o.Seconds, &o.Rate, &o.RelativeDiff}, append([]*uint64{&o.ByteDiff, &o.PacketDiff, &o.Flows, &o.Oldest, &o.Youngest}, counters[:]...)
}

// Recorder writes decisions as CSV: a row for each port, and one for each flow
// with a limit, which repeats its port's but for byte_diff, packet_diff and window.
type Recorder struct{ w *csvout.Writer }

// NewRecorder writes the header.
func NewRecorder(w io.Writer) Recorder {
	return Recorder{csvout.New(w, slices.Concat([]string{"time", "port", "sender", "receiver"}, realColumns, wholeColumns, []string{"state", "window", "version"})...)}
}

// Write writes a decision, and flushes it.
func (r Recorder) Write(d *Decision) error {
	row := func(p *PortDecision, sender, receiver string, o Observation, window uint32) {
		r.w.Text(strconv.FormatFloat(d.Time.Seconds(), 'f', 6, 64)).Int(int64(p.Number)).Text(sender, receiver)
		reals, wholes := o.cells()
		for _, x := range reals {
			r.w.Float(*x)
		}
		for _, n := range wholes {
			r.w.Int(int64(*n))
		}
		_ = r.w.Text(p.Load.String()).Int(int64(window)).Int(recordingVersion).EndRow() // Flush has the error
	}
	for _, p := range d.Ports {
		row(p, "", "", p.Observation, p.Newcomer)
	}
	for _, f := range d.Flows {
		o := f.port.Observation
		o.ByteDiff, o.PacketDiff = f.ByteDiff, f.PacketDiff
		row(f.port, f.Sender.String(), f.Receiver.String(), o, f.Window)
	}
	return r.w.Flush()
}

// ReadRecording returns the observations of each port in a Recorder's file.
func ReadRecording(path string) (runs [][]Observation, err error) {
	r, err := csvin.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var at []int
	for _, name := range slices.Concat([]string{"port", "sender", "version"}, realColumns, wholeColumns) {
		column, err := r.Column(name)
		if err != nil {
			return nil, err
		}
		at = append(at, column)
	}
	ports := map[string][]Observation{}
	for r.Next() {
		if version, err := r.Number(at[2]); err != nil {
			return nil, err
		} else if version != recordingVersion {
			return nil, r.CellError(at[2], "is a version that this wiresum does not read")
		}
		if r.Text(at[1]) == "" {
			o, err := readObservation(r, at[3:])
			if err != nil {
				return nil, err
			}
			ports[r.Text(at[0])] = append(ports[r.Text(at[0])], o)
		}
	}
	for _, port := range slices.Sorted(maps.Keys(ports)) {
		runs = append(runs, ports[port])
	}
	return runs, r.Err()
}

func readObservation(r *csvin.Reader, at []int) (o Observation, err error) {
	reals, wholes := o.cells()
	for i, column := range at {
		x, err := r.Number(column)
		switch {
		case err != nil:
			return o, err
		case i < len(reals):
			*reals[i] = x
		case x < 0 || x >= math.MaxInt64:
			return o, r.CellError(column, "is no count")
		default:
			*wholes[i-len(reals)] = uint64(x)
		}
	}
	if !(o.Seconds > 0 && o.capacity() >= 1) {
		return o, r.Errorf("seconds and rate must be positive")
	}
	return o, nil
}
