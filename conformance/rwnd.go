package conformance

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/targets"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
)

// RwndReport compares the firmware of a window policy with its two references.
type RwndReport struct {
	Outcome
	Packets    int    `json:"packets"`
	Lowered    int    `json:"lowered"`    // packets whose window the reference lowers
	Mismatches int    `json:"mismatches"` // packets that differ in any byte from the reference with the bundle's table
	First      string `json:"first_mismatch,omitempty"`
	States     int    `json:"states"` // that were visited
	// FloatAgreement is the share of those in which every packet left the
	// device with the window that the float policy gives it.
	FloatAgreement float64 `json:"float_agreement"`
}

// scriptPort is where the scripts' frames enter.
const scriptPort = 1

// VerifyRwnd runs a window policy's firmware on a device of its own: through
// every state, and then on random connections.
func VerifyRwnd(ctx context.Context, b *bundle.Bundle, options Options) (_ *RwndReport, err error) {
	const connections = 300
	if options.Device != nil {
		return nil, errors.New("verifying a window policy stops the firmware's clock, so it takes no running device")
	}
	if b, err = targets.Current(ctx, b); err != nil {
		return nil, err
	}
	e, err := startEngine(ctx, b, options)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, e.close()) }()
	v := &rwndVerifier{report: RwndReport{Outcome: newOutcome(e.Name, e.Detail, options.Changed)}}
	if v.limiter, err = e.session.Limiter(ctx); err != nil {
		return nil, err
	}
	e.owned = append(e.owned, v.limiter)
	if v.pass, err = e.wire(ctx); err != nil {
		return nil, err
	}
	steps := append(tour(b.Policy.Table()), wander(rand.New(rand.NewPCG(1, 1)), connections)...)
	return &v.report, v.play(ctx, b, steps)
}

// passFrames sends frames into scriptPort, and returns those that come out.
type passFrames func(ctx context.Context, frames [][]byte) ([][]byte, error)

func (e *engine) wire(ctx context.Context) (passFrames, error) {
	if kernel, ok := e.Device.(*xdpdevice.Device); ok {
		return kernel.Pass, nil
	}
	ports, err := dataplane.Dial(ctx, e.Server.DataplaneAddr(), 0)
	if err != nil {
		return nil, err
	}
	e.owned = append(e.owned, ports)
	return func(_ context.Context, frames [][]byte) (out [][]byte, err error) {
		var packets []dataplane.Packet
		for _, data := range frames {
			packets = append(packets, dataplane.Packet{Port: scriptPort, Data: data})
		}
		packets, err = ports.Exchange(packets)
		for _, packet := range packets {
			out = append(out, packet.Data)
		}
		return out, err
	}, nil
}

type rwndVerifier struct {
	limiter rwnd.Limiter
	pass    passFrames
	report  RwndReport
}

func (v *rwndVerifier) play(ctx context.Context, b *bundle.Bundle, steps []step) error {
	ports := map[uint32]rwnd.Port{scriptPort: rwnd.PortOf(scriptRate, 0)}
	var state *rwnd.State // that the last packet was in, if it reached the policy
	fixed := rwnd.Reference{Ports: ports, Choose: b.Windows().Window}
	float := rwnd.Reference{Ports: ports, Choose: func(s rwnd.State) uint32 {
		state = &s
		return b.Policy.Windows[b.Policy.Choose(s)]
	}}
	departs, now := map[rwnd.State]bool{}, time.Second
	if err := v.limiter.SetPorts(ctx, ports); err != nil {
		return err
	}
	for _, s := range steps {
		now += s.after
		err := errors.Join(ctx.Err(), v.limiter.SetClock(ctx, now))
		if s.port != nil {
			ports[scriptPort], fixed.Limits, float.Limits = *s.port, s.limits, s.limits
			err = errors.Join(err, v.limiter.SetPorts(ctx, ports), v.limiter.SetLimits(ctx, s.limits))
		}
		var frames [][]byte
		for _, segment := range s.segments {
			frames = append(frames, segment.Frame())
		}
		frames, errPassing := v.pass(ctx, frames)
		if err := cmp.Or(err, errPassing); err != nil {
			return err
		}
		frames = append(frames, make([][]byte, len(s.segments))...) // a lost frame is a mismatch
		for i, segment := range s.segments {
			v.report.compare(segment, fixed.Window(now, scriptPort, segment), frames[i])
			state = nil
			if segment.Window = float.Window(now, scriptPort, segment); state != nil {
				departs[*state] = departs[*state] || !bytes.Equal(frames[i], segment.Frame())
			}
		}
	}
	v.report.judge(departs)
	return nil
}

func (r *RwndReport) compare(s rwnd.Segment, want uint16, got []byte) {
	if r.Packets++; want < s.Window {
		r.Lowered++
	}
	offered := s.Window
	if s.Window = want; !bytes.Equal(got, s.Frame()) {
		if r.Mismatches++; r.First == "" {
			r.First = fmt.Sprintf("packet %d, whose window of %d should become %d: want %x, got %x",
				r.Packets, offered, want, s.Frame(), got)
		}
	}
}

func (r *RwndReport) judge(departs map[rwnd.State]bool) {
	r.States, r.evidence = len(departs), r.First
	maps.DeleteFunc(departs, func(_ rwnd.State, departed bool) bool { return !departed })
	r.FloatAgreement = share(r.States-len(departs), r.States)
	r.check("target equals fixed point", r.Mismatches == 0,
		"%d mismatches in %d packets on %s", r.Mismatches, r.Packets, r.EngineDetail)
	r.check("agreement with float", len(departs) == 0,
		"in %d of %d states a packet left without the float policy's window", len(departs), r.States)
}
