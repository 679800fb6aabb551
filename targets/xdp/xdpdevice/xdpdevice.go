// Package xdpdevice is a device in this machine's Linux kernel: the programs of
// an xdp bundle, on network interfaces or on none.
package xdpdevice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfpin"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

// DefaultPinDirectory lies where systems mount their BPF file system.
const DefaultPinDirectory = "/sys/fs/bpf/wiresum"

// Options say where a device is.
type Options struct {
	// Interfaces is one interface of this host, whose traffic is classified in
	// both directions; or the two ports of a bump in the wire, as ports 0 and 1.
	// A window policy takes any number.
	// Every call must come from their network namespace.
	Interfaces []string
	// PinDirectory is a directory in a BPF file system, if not the default.
	PinDirectory string
}

// Device implements device.Device. Without the privileges of eBPF, its
// constructors fail with an error that names them and matches fs.ErrPermission.
type Device struct {
	name       string
	pins       string
	interfaces []string
	ports      []string     // of a bump in the wire
	site       *bpfpin.Site // nil if nothing is pinned

	detach           []func() error // of a temporary device
	unpinned         atomic.Pointer[ebpf.Collection]
	writing, reading sync.Mutex // the locks of an unattached device
}

var _ device.Device = (*Device)(nil)

// Open returns the device on some interfaces. What is installed on it is
// pinned, and stays until Undeploy or a reboot.
func Open(options Options) (*Device, error) {
	names := options.Interfaces
	d := &Device{name: strings.Join(names, ","), interfaces: names}
	d.pins = cmp.Or(options.PinDirectory, DefaultPinDirectory)
	if len(names) == 0 || slices.Contains(names, "") ||
		len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return nil, fmt.Errorf("%q: %w", d.name, errInterfaces)
	}
	var hooks []bpfpin.Hook
	for _, name := range names {
		hooks = append(hooks, bpfpin.Hook{Interface: name, Program: xdpabi.RwndProgram})
		switch len(names) {
		case 1:
			hooks = append(hooks, bpfpin.Hook{Interface: name, Program: xdpabi.IngressProgram},
				bpfpin.Hook{Interface: name, Program: xdpabi.EgressProgram, Egress: true})
		case xdpabi.Ports:
			hooks = append(hooks, bpfpin.Hook{Interface: name, Program: xdpabi.IngressProgram, Port: true})
			d.ports = names
		}
	}
	d.site = bpfpin.NewSite(d.pins, d.name, hooks)
	return d, bpfpin.Check()
}

var errInterfaces = errors.New("name one interface for a host, or two different ones for a bump in the wire")

// Temporary returns a device on the same interfaces that pins nothing. A
// window policy that is installed on it ends with Close, or with the process.
func (d *Device) Temporary() *Device { return &Device{name: d.name, interfaces: d.interfaces} }

// Unattached returns a device that only probes reach. It pins nothing, and
// what is installed on it ends with Close.
func Unattached() (*Device, error) { return &Device{name: "the kernel"}, bpfpin.Check() }

// Name returns the interfaces, with a comma between them.
func (d *Device) Name() string { return d.name }

// Slot implements device.Device.
func (d *Device) Slot(key traffic.Key, slots int) uint32 { return xdpabi.Slot(key, slots) }

// Close leaves what is pinned running.
func (d *Device) Close() (err error) {
	for _, detach := range d.detach {
		err = errors.Join(err, detach())
	}
	d.detach = nil
	if old := d.unpinned.Swap(nil); old != nil {
		old.Close()
	}
	return err
}

func (d *Device) installUnpinned(loaded *ebpf.Collection) error {
	err := d.Close()
	d.unpinned.Store(loaded)
	for _, name := range d.interfaces {
		index, err := bpfpin.Index(name)
		if err != nil {
			return err
		}
		attached, err := link.AttachXDP(link.XDPOptions{Program: loaded.Programs[xdpabi.RwndProgram], Interface: index})
		if err != nil {
			return fmt.Errorf("attaching to %s: %w", name, err)
		}
		d.detach = append(d.detach, attached.Close)
	}
	return err
}

// objects fails with device.ErrNoProgram unless firmware is installed in full.
func (d *Device) objects() (bpfpin.Objects, error) {
	if d.site != nil {
		err := explainAbsence(d.site.Verify())
		if errors.Is(err, device.ErrNoProgram) {
			if name := d.overlapping(); name != "" {
				err = fmt.Errorf("%w, but there is one for --interface %s", err, name)
			}
		}
		return d.site, err
	}
	if loaded := d.unpinned.Load(); loaded != nil {
		return bpfpin.Unpinned{Collection: loaded}, nil
	}
	return nil, device.ErrNoProgram
}

// overlapping returns the name of another deployment that has one of the device's interfaces, or "".
func (d *Device) overlapping() string {
	isOurs := func(n string) bool { return slices.Contains(d.interfaces, n) }
	for _, name := range d.site.Neighbours() {
		if slices.ContainsFunc(strings.Split(name, ","), isOurs) {
			return name
		}
	}
	return ""
}

func explainAbsence(err error) error {
	if errors.Is(err, bpfpin.ErrAbsent) {
		return device.ErrNoProgram
	}
	return err
}

// hold takes the lock of an unattached device, or else that of the site.
func (d *Device) hold(own *sync.Mutex, ofSite func() (release func(), err error)) (release func(), err error) {
	if d.site != nil {
		return ofSite()
	}
	if !own.TryLock() {
		return nil, bpfpin.ErrLocked
	}
	return own.Unlock, nil
}

// Lock implements device.Device. The kernel ends the lock with its process, and
// nobody can take it away.
func (d *Device) Lock(context.Context) (device.Session, error) {
	release, err := d.hold(&d.writing, d.site.Lock)
	if errors.Is(err, bpfpin.ErrLocked) {
		return nil, errors.New("another wiresum is writing to the device")
	} else if err != nil {
		return nil, err
	}
	return &session{device: d, release: release}, nil
}

// Undeploy detaches the programs and removes every pin, and with them the
// flows and counters. The interfaces may be named in any order. It fails with
// device.ErrNoProgram if none of them has anything.
func (d *Device) Undeploy(ctx context.Context) error {
	err := d.undeploy(ctx)
	if d.site == nil || !errors.Is(err, device.ErrNoProgram) {
		return err
	}
	name := d.overlapping()
	theirs := strings.Split(name, ",")
	if name == "" {
		return err
	} else if !slices.Equal(slices.Sorted(slices.Values(theirs)), slices.Sorted(slices.Values(d.interfaces))) {
		return fmt.Errorf("what runs there was deployed with --interface %s, and goes only as a whole", name)
	}
	same, err := Open(Options{Interfaces: theirs, PinDirectory: d.pins})
	if err != nil {
		return err
	}
	return same.undeploy(ctx)
}

func (d *Device) undeploy(ctx context.Context) error {
	s, err := d.Lock(ctx)
	if err != nil {
		return err
	}
	defer s.Unlock()
	// Half of an installation goes too, but not one that is someone else's.
	if _, err := d.objects(); err != nil && (d.site == nil || !errors.Is(err, device.ErrNoProgram)) {
		return err
	}
	if d.site == nil {
		return d.Close()
	}
	return explainAbsence(d.site.Remove())
}

// explainForeign takes a missing map or program for a sign of other firmware.
func explainForeign(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %w", device.ErrForeignProgram, err)
	}
	return err
}
