// Package rwndloop runs a window policy from a controller, as RSCAT does: it
// reads a device's counters, classifies its ports, and sets each flow's limit.
package rwndloop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/xdp"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

// DefaultLease is how long limits outlive their controller.
const DefaultLease = 2 * time.Second

// Loop is a controller on one device.
type Loop struct {
	Device          *Device
	Controller      *rwndtrain.Controller
	Interval, Lease time.Duration
	// Passive reads and classifies, but sets no limits.
	Passive bool
	// Learnt, if set, is the file that the controller's policy is saved to: after
	// the first step, every few seconds, and at the end.
	Learnt string
}

// saveSteps is how many steps of learning a kill can lose: 5 s at the default interval.
const saveSteps = 50

// Run steps until ctx ends, which is no error, and then withdraws its limits.
func (l *Loop) Run(ctx context.Context) error {
	return l.run(ctx, func(*rwndtrain.Decision) error { return nil })
}

// Record is Run, and writes what it saw and chose to a CSV file. That is a log:
// it replaces an older file at the first step, and is whole after each.
func (l *Loop) Record(ctx context.Context, path string) (err error) {
	var log *os.File
	var recorder rwndtrain.Recorder
	err = l.run(ctx, func(d *rwndtrain.Decision) (err error) {
		if log == nil {
			if log, err = atomicfile.CreateLog(path); err != nil {
				return err
			}
			recorder = rwndtrain.NewRecorder(log)
		}
		return recorder.Write(d)
	})
	if log != nil {
		err = errors.Join(err, log.Close())
	}
	return err
}

func (l *Loop) run(ctx context.Context, record func(*rwndtrain.Decision) error) (err error) {
	if l.Interval < time.Millisecond || l.Lease < 2*l.Interval || l.Lease > time.Hour {
		return errors.New("the interval must be at least 1ms, and the lease from two intervals to an hour")
	}
	// A call that is cut short would leave the device's entries unknown.
	calls := context.WithoutCancel(ctx)
	// Another controller may have left any beat behind.
	beat := rand.Uint32()
	if err := l.Device.SetPorts(calls, l.withoutLease(beat)); err != nil {
		return err
	}
	ticker, began := time.NewTicker(l.Interval), time.Now()
	defer ticker.Stop()
	step := 0
	defer func() {
		if step > 1 {
			err = errors.Join(err, l.save())
		}
	}()
	for ; ctx.Err() == nil; step++ {
		snapshot, err := l.Device.Snapshot(calls)
		if err != nil {
			return fmt.Errorf("%s: %w", l.Device.device.Name(), err)
		}
		decision := l.Controller.Step(time.Since(began), snapshot)
		if beat++; !l.Passive {
			err = l.enforce(calls, decision, beat)
		}
		if err == nil && step > 0 {
			err = record(decision)
		}
		if err == nil && step%saveSteps == 1 {
			err = l.save()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", l.Device.device.Name(), err)
		}
		// After a late step, a whole interval again: a short one would be all noise.
		ticker.Reset(l.Interval)
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	return errors.Join(l.Device.SetPorts(calls, l.withoutLease(beat+1)), l.Device.SetLimits(calls, nil))
}

func (l *Loop) save() error {
	if l.Learnt == "" {
		return nil
	}
	return l.Controller.Policy.Save(l.Learnt)
}

func (l *Loop) withoutLease(beat uint32) map[uint32]rwnd.Port {
	ports := map[uint32]rwnd.Port{}
	for number, rate := range l.Controller.Rates {
		port := rwnd.PortOf(rate, l.Controller.RTT)
		port.Beat = beat
		ports[number] = port
	}
	return ports
}

func (l *Loop) enforce(ctx context.Context, d *rwndtrain.Decision, beat uint32) error {
	limits := make(map[rwnd.Flow]uint32, len(d.Flows))
	for _, f := range d.Flows {
		limits[f.Flow] = f.Window
	}
	if err := l.Device.SetLimits(ctx, limits); err != nil {
		return err
	}
	ports := l.withoutLease(beat)
	for _, p := range d.Ports {
		port := ports[p.Number]
		port.Lease, port.Newcomer = uint32(l.Lease.Microseconds()), p.Newcomer
		ports[p.Number] = port
	}
	return l.Device.SetPorts(ctx, ports)
}

// Device is the firmware of a window policy, locked for one controller.
type Device struct {
	rwnd.Limiter
	// Rates are the capacities of the controlled ports in Mbit/s, by their numbers.
	Rates map[uint32]float64

	device    device.Device
	session   device.Session
	temporary bool
}

// Open locks a device until Close, to control ports with these capacities. A
// device without a program is given the policy's: a switch for good, and
// interfaces until Close. Its table is not made live.
func Open(ctx context.Context, d device.Device, p *rwnd.Policy, rates map[string]float64) (*Device, error) {
	opened := &Device{device: d, Rates: map[uint32]float64{}}
	if err := opened.open(ctx, p, rates); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", d.Name(), err), opened.Close())
	}
	return opened, nil
}

func (d *Device) open(ctx context.Context, p *rwnd.Policy, rates map[string]float64) (err error) {
	target := bundle.Linker(bmv2.Target{})
	if interfaces, ok := d.device.(*xdpdevice.Device); ok {
		if _, err := d.device.State(ctx); errors.Is(err, device.ErrNoProgram) {
			d.device, d.temporary = interfaces.Temporary(), true
		}
		target = xdp.Target{}
	}
	if d.session, err = d.device.Lock(ctx); err != nil {
		return err
	}
	if _, err = d.device.State(ctx); errors.Is(err, device.ErrNoProgram) {
		var b *bundle.Bundle
		if b, err = bundle.OfPolicy(ctx, target, p); err == nil {
			err = d.session.Install(ctx, b)
		}
	}
	if err != nil {
		return err
	}
	if d.Limiter, err = d.session.Limiter(ctx); err != nil {
		return err
	}
	for name, rate := range rates {
		number, err := d.PortNumber(name)
		if err := cmp.Or(err, rwnd.CheckRate(rate)); err != nil {
			return err
		}
		d.Rates[number] = rate
	}
	return nil
}

// Close unlocks the device.
func (d *Device) Close() (err error) {
	if d.Limiter != nil {
		err = d.Limiter.Close()
	}
	if d.session != nil {
		d.session.Unlock()
	}
	if d.temporary {
		err = errors.Join(err, d.device.Close())
	}
	return err
}
