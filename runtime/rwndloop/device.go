package rwndloop

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/xdp"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
)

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

// Name returns the device's.
func (d *Device) Name() string { return d.device.Name() }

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
