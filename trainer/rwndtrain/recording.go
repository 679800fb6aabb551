package rwndtrain

import (
	"io"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/wiresum/wiresum/internal/csvin"
	"github.com/wiresum/wiresum/internal/csvout"
)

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
