package xdpdevice

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfpin"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
)

// session implements device.Session.
type session struct {
	device  *Device
	release func() // nil once unlocked
}

func (s *session) Unlock() {
	if s.release != nil {
		s.release()
		s.release = nil
	}
}

func (s *session) held() error {
	if s.release == nil {
		return fmt.Errorf("%w: the session has ended", device.ErrLostLock)
	}
	return nil
}

func (s *session) with(ctx context.Context, work func(*firmware) error) error {
	if err := s.held(); err != nil {
		return err
	}
	return s.device.with(ctx, work)
}

func (s *session) Install(ctx context.Context, b *bundle.Bundle) error {
	return s.Prepare(ctx, b, func(device.Device, device.Session) error { return nil })
}

// Prepare implements device.Preparer.
func (s *session) Prepare(ctx context.Context, b *bundle.Bundle, fill func(device.Device, device.Session) error) error {
	object, err := objectOf(b)
	if err = errors.Join(err, s.held(), ctx.Err()); err != nil {
		return err
	}
	if b.Kind == bundle.Classifier && len(s.device.interfaces) > xdpabi.Ports {
		return errInterfaces
	}
	return s.device.install(object, func(d *Device) error { return fill(d, &session{d, func() {}}) })
}

// install loads an object, lets prepare write to it, and only then attaches it. The caller holds the lock.
func (d *Device) install(object []byte, prepare func(unattached *Device) error) error {
	loaded, err := bpfpin.Load(object)
	if err != nil {
		return fmt.Errorf("loading the programs: %w", err)
	}
	unattached := &Device{name: d.name, ports: d.ports}
	unattached.unpinned.Store(loaded)
	if err = withObjects(bpfpin.Unpinned{Collection: loaded}, func(f *firmware) error {
		sum := sha256.Sum256(object)
		copy(xdpabi.ControlObject.Bytes(f.control), sum[:])
		return f.control.setPorts(d.ports)
	}); err == nil {
		err = prepare(unattached)
	}
	if err == nil && d.site == nil {
		return d.installUnpinned(loaded)
	}
	defer loaded.Close()
	if err == nil {
		err = keepObject(loaded, object)
	}
	if err != nil {
		return err
	}
	return d.site.Install(loaded)
}

func (c control) runs(object []byte) bool {
	return sha256.Sum256(object) == [sha256.Size]byte(xdpabi.ControlObject.Bytes(c))
}

func (c control) setPorts(names []string) error {
	for port, name := range names {
		index, err := bpfpin.Index(name)
		if err != nil {
			return err
		}
		c.put(xdpabi.ControlInterfaces.At(port), uint64(index))
	}
	return nil
}

func (s *session) WriteHeader(ctx context.Context, bank device.Bank, header device.Header) error {
	return s.with(ctx, func(f *firmware) error {
		if header.Sealed { // the hash means nothing until the word below says so
			copy(f.control.hash(bank&1), header.Hash[:])
		}
		f.control.put(xdpabi.ControlHeaders.At(int(bank&1)),
			flag(header.Sealed, 1<<xdpabi.UpperBit)|uint64(header.Version))
		return nil
	})
}

func (s *session) WriteLive(ctx context.Context, live device.Live, rules device.Rules) error {
	return s.with(ctx, func(f *firmware) error {
		p := rules.Policy
		f.control.put(xdpabi.ControlLive, encodeLive(live)|uint64(rules.RuleBank)<<xdpabi.RuleBankBit|
			flag(p.ActOnMidstream, 1<<xdpabi.MidstreamBit)|flag(p.Observe, 1<<xdpabi.ObserveBit)|
			uint64(p.Settle)<<xdpabi.SettleBit)
		return nil
	})
}

func (s *session) AddClasses(ctx context.Context, classes []device.Class) error {
	if len(classes) == 0 {
		return s.held()
	}
	return s.with(ctx, func(f *firmware) error {
		names, err := f.open(xdpabi.ClassNamesMap)
		if err != nil {
			return err
		}
		for _, class := range classes {
			name := make([]byte, xdpabi.ClassName.Size())
			copy(xdpabi.ClassNameText.Bytes(name), class.Name)
			if err := names.Update(uint32(class.ID), name, ebpf.UpdateNoExist); err != nil {
				return fmt.Errorf("naming class %d: %w", class.ID, err)
			}
		}
		return nil
	})
}

func (s *session) WriteBank(ctx context.Context, program *ir.Program, bank device.Bank, changes []device.Change) error {
	if err := s.held(); err != nil {
		return err
	}
	byTable := map[string][]device.Change{}
	for _, change := range changes {
		byTable[change.Table] = append(byTable[change.Table], change)
	}
	return s.device.eachTable(ctx, program, bank, func(t xdpabi.Table, memory []byte) {
		if byTable[t.Name] == nil {
			return
		}
		rows := t.Read(memory)
		for _, change := range byTable[t.Name] {
			rows[change.Row] = change.New
		}
		t.Write(memory, rows)
	})
}

func (s *session) WritePorts(ctx context.Context, from *device.State, config device.Config) error {
	if from.Signature.Kind() == bundle.Rwnd {
		return s.controlPorts(ctx, config.Ports)
	}
	return s.with(ctx, func(f *firmware) error {
		if err := s.device.CheckConfig(ctx, config); err != nil {
			return err
		}
		for port := range uint32(xdpabi.Ports) {
			route := port ^ 1
			if to, set := config.Forwarding[port]; set {
				route = to | xdpabi.RouteSet
			}
			f.control.put(xdpabi.ControlRoutes.At(int(port)), uint64(route))
		}
		return nil
	})
}

// CheckConfig refuses a config with ports that the device lacks.
func (d *Device) CheckConfig(_ context.Context, config device.Config) error {
	for name := range config.Ports {
		if len(d.interfaces) > 0 && !slices.Contains(d.interfaces, name) {
			return fmt.Errorf("the port %q is not among the interfaces", name)
		}
	}
	var ports []uint32
	for from, to := range config.Forwarding {
		ports = append(ports, from, to)
	}
	for name, t := range config.Treatments {
		if t.DSCP > xdpabi.ActionDSCP {
			return fmt.Errorf("the class %q has a DSCP above %d", name, xdpabi.ActionDSCP)
		}
		if t.Steer {
			ports = append(ports, t.Port)
		}
	}
	for _, port := range ports {
		if d.ports == nil {
			return errors.New("the config steers or forwards, and a host has no ports; that needs a pair of interfaces")
		} else if port >= xdpabi.Ports {
			return fmt.Errorf("the config names port %d, and a pair of interfaces has ports 0 and 1", port)
		}
	}
	return nil
}
