package np5

import (
	"errors"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
	"github.com/wiresum/wiresum/targets/np5/internal/sim"
	"github.com/wiresum/wiresum/traffic"
)

// CycleReport is what frames cost on the model of the NP-5. Every cost is an
// assumption, so every rate is an estimate.
type CycleReport struct {
	Packets int `json:"packets"`
	// InWindow counts the packets that ran the model. The means are of those,
	// since they are the dearest.
	InWindow int           `json:"packets_in_window"`
	Stages   []StageCycles `json:"stages"`
	// Cycles is the mean of a whole packet, Model the model's part of that, and
	// Arithmetic the model's without its lookups and hand-overs between stages.
	Cycles     float64 `json:"cycles"`
	Model      float64 `json:"model_cycles"`
	Arithmetic float64 `json:"arithmetic_cycles"`
	// Mpps is the rate if every packet ran the model and none waited for another.
	Mpps float64 `json:"estimated_mpps"`
	// ReplayMpps is the rate of these very frames, offered back to back. The
	// packets of one flow take turns, so it falls when few flows are active.
	ReplayMpps float64 `json:"estimated_replay_mpps"`
}

// StageCycles is the mean cycles in one stage.
type StageCycles struct {
	Stage string  `json:"stage"`
	Frame float64 `json:"frame"`
	Model float64 `json:"model"`
}

// meter runs frames through a bundle's image on all the pipelines, as ordinary
// traffic on port 0, and adds up their cycles.
type meter struct {
	machine           *sim.Machine
	pending           []sim.Packet
	packets, inWindow int
	total             sim.Cycles // of the packets in a window
	elapsed           int
}

// meterBatch is large enough that draining the pipelines after it costs little.
const meterBatch = 1 << 14

// CountCycles runs captures through a bundle's image.
func CountCycles(b *bundle.Bundle, corpus *traffic.Corpus) (*CycleReport, error) {
	machine, err := boot(b)
	if err != nil {
		return nil, err
	}
	m := &meter{machine: machine}
	if err := corpus.Each(func(_ traffic.Capture, r *traffic.Reader) error { return r.Each(m.offer) }); err != nil {
		return nil, err
	}
	return m.report()
}

func (m *meter) offer(record *traffic.Record, p *traffic.Packet) error {
	if data := frame.Ethernet(record, p); data != nil {
		m.pending = append(m.pending, sim.Packet{Clock: uint64(record.Time.Microseconds()), Frame: data})
	}
	if len(m.pending) < meterBatch {
		return nil
	}
	return m.flush()
}

func (m *meter) flush() error {
	results, elapsed, err := m.machine.Run(m.pending)
	m.pending, m.packets, m.elapsed = m.pending[:0], m.packets+len(results), m.elapsed+elapsed
	for _, r := range results {
		if r.Cycles.Arithmetic == 0 {
			continue
		}
		m.inWindow++
		m.total.Arithmetic += r.Cycles.Arithmetic
		for stage := range isa.Stages {
			m.total.Frame[stage] += r.Cycles.Frame[stage]
			m.total.Model[stage] += r.Cycles.Model[stage]
		}
	}
	return err
}

// report returns the costs so far. It fails if no frame has run the model.
func (m *meter) report() (*CycleReport, error) {
	if err := m.flush(); err != nil {
		return nil, err
	} else if m.inWindow == 0 {
		return nil, errors.New("no packet belongs to a TCP or UDP flow, so the model never ran")
	}
	mean := func(cycles int) float64 { return float64(cycles) / float64(m.inWindow) }
	r := &CycleReport{Packets: m.packets, InWindow: m.inWindow, Arithmetic: mean(m.total.Arithmetic)}
	for stage, name := range isa.StageNames {
		s := StageCycles{name, mean(m.total.Frame[stage]), mean(m.total.Model[stage])}
		r.Stages, r.Cycles, r.Model = append(r.Stages, s), r.Cycles+s.Frame+s.Model, r.Model+s.Model
	}
	r.Mpps, r.ReplayMpps = isa.Pipelines*isa.ClockMHz/r.Cycles, isa.ClockMHz*float64(m.packets)/float64(m.elapsed)
	return r, nil
}
