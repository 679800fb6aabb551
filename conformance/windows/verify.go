// Package windows holds the firmware of a window policy to its reference, and
// its table to the float policy.
package windows

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/window"
	"github.com/wiresum/wiresum/targets/xdp/rwndxdp"
)

// Report is the result of a verification.
type Report struct {
	Engine     string `json:"engine"`
	Packets    int    `json:"packets"`
	Lowered    int    `json:"lowered"`    // packets whose window the reference lowers
	Mismatches int    `json:"mismatches"` // packets that differ from the reference's in any byte
	First      string `json:"first_mismatch,omitempty"`
	States     int    `json:"states"` // that were visited
	// FloatAgreement is the share of those in which the table has the float policy's window.
	FloatAgreement float64 `json:"float_agreement"`
}

// Err says why the verification failed, if it did.
func (r *Report) Err() error {
	switch {
	case r.Mismatches > 0:
		return fmt.Errorf("%d of %d packets differ from the reference; the first is %s", r.Mismatches, r.Packets, r.First)
	case r.FloatAgreement < 1:
		return fmt.Errorf("the table has the float policy's window in only %.1f%% of the states", 100*r.FloatAgreement)
	}
	return nil
}

// bench is a private device, and a way to pass frames through it.
type bench struct {
	rwnd.Device
	engine   string
	exchange func(frames [][]byte) ([][]byte, error)
	closers  []func() error
}

func (b *bench) close() {
	for i := range b.closers {
		_ = b.closers[len(b.closers)-1-i]() // the verdict stands
	}
}

// Verify runs a bundle's firmware on a device of its own: through every state,
// and then on random connections. A bundle for bmv2 runs on the embedded
// switch, or if switchName is "bmv2" on that.
func Verify(ctx context.Context, b *window.Bundle, switchName string) (*Report, error) {
	const connections = 300
	var device bench
	defer device.close()
	if err := device.open(ctx, b, switchName); err != nil {
		return nil, err
	}
	return device.play(ctx, b, append(tour(b.Table), wander(rand.New(rand.NewPCG(1, 1)), connections)...))
}

func (b *bench) open(ctx context.Context, firmware *window.Bundle, switchName string) error {
	if firmware.Target == bundle.BMv2 {
		return b.openSwitch(ctx, firmware, switchName)
	} else if switchName != "" {
		return errors.New("a bundle for xdp runs in the kernel, and on no switch")
	}
	d, err := rwndxdp.Load(firmware.Files[window.ObjectFile])
	if err != nil {
		return err
	}
	b.Device, b.engine, b.closers = d, "xdp", []func() error{d.Close}
	b.exchange = func(frames [][]byte) (out [][]byte, err error) {
		out = make([][]byte, len(frames))
		for i := 0; i < len(frames) && err == nil; i++ {
			out[i], err = d.Run(frames[i])
		}
		return out, err
	}
	return nil
}

func (b *bench) openSwitch(ctx context.Context, firmware *window.Bundle, name string) (err error) {
	b.engine = cmp.Or(name, "embedded")
	server, err := bmv2.Switch(name).Start(ctx, device.ServerOptions{})
	if err != nil {
		return err
	}
	b.closers = append(b.closers, server.Close)
	client, err := p4rt.Dial(server.Addr(), p4rt.Options{})
	if err != nil {
		return err
	}
	b.closers = append(b.closers, client.Close)
	if b.Device, err = client.OpenWindows(ctx, firmware, false); err != nil {
		return err
	}
	b.closers = append(b.closers, b.Close)
	wire, err := dataplane.Dial(ctx, server.DataplaneAddr(), 0)
	if err != nil {
		return err
	}
	b.closers = append(b.closers, wire.Close)
	b.exchange = func(frames [][]byte) (out [][]byte, err error) {
		var packets []dataplane.Packet
		for _, frame := range frames {
			packets = append(packets, dataplane.Packet{Port: rwndxdp.TestPort, Data: frame})
		}
		packets, err = wire.Exchange(packets)
		for _, packet := range packets {
			out = append(out, packet.Data)
		}
		return out, err
	}
	return nil
}

func (b *bench) play(ctx context.Context, firmware *window.Bundle, steps []step) (*Report, error) {
	const port = rwndxdp.TestPort
	if _, _, err := rwnd.Update(ctx, b, firmware.Table, map[uint32]float64{port: rate}, 0); err != nil {
		return nil, err
	}
	r, visited := &Report{Engine: b.engine}, map[rwnd.State]bool{}
	reference := rwnd.Reference{Table: firmware.Table, Ports: map[uint32]rwnd.Port{port: rwnd.PortOf(rate, 0)}, Visit: func(s rwnd.State) { visited[s] = true }}
	now := time.Second
	for _, s := range steps {
		now += s.after
		err := errors.Join(ctx.Err(), b.SetClock(ctx, now))
		if s.port != nil {
			reference.Ports[port], reference.Limits = *s.port, s.limits
			err = errors.Join(err, b.SetPorts(ctx, reference.Ports), b.SetLimits(ctx, s.limits))
		}
		if err != nil {
			return nil, err
		}
		var frames [][]byte
		for _, segment := range s.segments {
			frames = append(frames, segment.Frame())
		}
		if frames, err = b.exchange(frames); err != nil {
			return nil, err
		}
		frames = append(frames, make([][]byte, len(s.segments))...) // a lost frame is a mismatch
		for i, segment := range s.segments {
			r.compare(segment, reference.Window(now, port, segment), frames[i])
		}
	}
	for s := range visited {
		if r.States++; firmware.Table[s.Row()] == firmware.Policy.Windows[firmware.Policy.Choose(s)] {
			r.FloatAgreement++
		}
	}
	r.FloatAgreement /= float64(max(1, r.States))
	return r, nil
}

func (r *Report) compare(s rwnd.Segment, want uint16, got []byte) {
	if r.Packets++; want < s.Window {
		r.Lowered++
	}
	offered := s.Window
	if s.Window = want; !bytes.Equal(got, s.Frame()) {
		if r.Mismatches++; r.First == "" {
			r.First = fmt.Sprintf("packet %d, whose window of %d should become %d: want %x, got %x", r.Packets, offered, want, s.Frame(), got)
		}
	}
}
