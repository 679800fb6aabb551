// Package rwndxdp is the window firmware in this machine's kernel, as an rwnd.Device.
package rwndxdp

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/cilium/ebpf"

	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfpin"
	"github.com/wiresum/wiresum/targets/xdp/internal/rwndcode"
	"github.com/wiresum/wiresum/traffic"
)

// Device implements rwnd.Device. Open it in its interfaces' network namespace;
// after that it may be used from anywhere.
type Device struct {
	name    string
	indexes map[string]uint32
	maps    map[string]*ebpf.Map
	program *ebpf.Program
	links   *linkCounters
	ports   map[uint32]bool
	limits  map[rwnd.Flow]uint32 // nil until those of an earlier controller are gone
	closers []func() error
}

// Load runs an object on the interfaces, of which there may be none, until Close.
func Load(object []byte, interfaces ...string) (*Device, error) {
	loaded, err := bpfpin.Load(object)
	if err != nil {
		return nil, err
	}
	defer loaded.Close()
	d := new(Device)
	if err := d.open(bpfpin.Unpinned{Collection: loaded}, interfaces); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	for name, index := range d.indexes {
		detach, err := attach(d.program, int(index))
		if err != nil {
			return nil, errors.Join(fmt.Errorf("attaching to %s: %w", name, err), d.Close())
		}
		d.closers = append(d.closers, detach)
	}
	return d, nil
}

func site(pins string, interfaces []string) *bpfpin.Site {
	var hooks []bpfpin.Hook
	for _, name := range interfaces {
		hooks = append(hooks, bpfpin.Hook{Interface: name, Program: rwndcode.Program})
	}
	// No interface's name has a colon, so this is no classifier's site.
	return bpfpin.NewSite(pins, "window:"+strings.Join(interfaces, ","), hooks)
}

// Open locks the firmware that is pinned on the interfaces. If there is none it
// installs object, or without one fails with rwnd.ErrNoFirmware.
func Open(pins string, interfaces []string, object []byte) (_ *Device, err error) {
	if err := bpfpin.Check(); err != nil {
		return nil, err
	}
	for _, name := range interfaces {
		if _, err := bpfpin.Index(name); err != nil {
			return nil, err
		}
	}
	s := site(pins, interfaces)
	if object == nil && errors.Is(s.Verify(), bpfpin.ErrAbsent) {
		return nil, rwnd.ErrNoFirmware
	}
	unlock, err := s.Lock()
	if err != nil {
		return nil, err
	}
	d := &Device{closers: []func() error{func() error { unlock(); return nil }}}
	if err = s.Verify(); errors.Is(err, bpfpin.ErrAbsent) {
		err = install(s, object)
	}
	if err == nil {
		err = d.open(s, interfaces)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func install(s *bpfpin.Site, object []byte) error {
	loaded, err := bpfpin.Load(object)
	if err != nil {
		return err
	}
	defer loaded.Close()
	return s.Install(loaded)
}

// Remove takes pinned firmware off the interfaces, and reports whether there was any.
func Remove(pins string, interfaces []string) (bool, error) {
	s := site(pins, interfaces)
	program, err := s.Program(rwndcode.Program)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	program.Close()
	unlock, err := s.Lock()
	if err != nil {
		return false, err
	}
	defer unlock()
	return true, s.Remove()
}

func (d *Device) open(objects bpfpin.Objects, interfaces []string) (err error) {
	d.name, d.indexes, d.maps, d.ports = strings.Join(interfaces, ","), map[string]uint32{}, map[string]*ebpf.Map{}, map[uint32]bool{}
	for _, name := range interfaces {
		index, err := bpfpin.Index(name)
		if err != nil {
			return err
		}
		d.indexes[name] = uint32(index)
	}
	for _, name := range []string{rwndcode.FlowsMap, rwndcode.LimitsMap, rwndcode.PortsMap, rwndcode.MetersMap, rwndcode.TableMap, rwndcode.LiveMap, rwndcode.ClockMap} {
		if d.maps[name], err = objects.Map(name); err != nil {
			return err
		}
		d.closers = append(d.closers, d.maps[name].Close)
	}
	if d.program, err = objects.Program(rwndcode.Program); err != nil {
		return err
	}
	d.closers = append(d.closers, d.program.Close)
	if d.links, err = openLinkCounters(); err != nil {
		return err
	}
	d.closers = append(d.closers, d.links.close)
	return nil
}

// Close implements rwnd.Device.
func (d *Device) Close() (err error) {
	for _, closer := range slices.Backward(d.closers) {
		err = errors.Join(err, closer())
	}
	d.closers = nil
	return err
}

// Name implements rwnd.Device.
func (d *Device) Name() string { return d.name }

// PortNumber implements rwnd.Device.
func (d *Device) PortNumber(name string) (uint32, error) {
	if index, ok := d.indexes[name]; ok {
		return index, nil
	}
	return 0, fmt.Errorf("the port %q is not among the interfaces %s", name, d.name)
}

// TestPort is where the frames of Run enter: the loopback interface.
const TestPort = 1

// Run passes a frame through the program, and returns what comes out.
func (d *Device) Run(frame []byte) ([]byte, error) {
	options := ebpf.RunOptions{Data: frame, DataOut: make([]byte, len(frame))}
	verdict, err := d.program.Run(&options)
	if err == nil && verdict != bpfcode.XDPPass {
		err = fmt.Errorf("the program returned %d, not XDP_PASS", verdict)
	}
	return options.DataOut, err
}

// Live implements rwnd.Device.
func (d *Device) Live(context.Context) (rwnd.Live, error) {
	var word uint64
	err := d.maps[rwndcode.LiveMap].Lookup(uint32(0), &word)
	return rwnd.Live{Bank: uint32(word & 1), Version: uint32(word >> 1)}, err
}

// SetLive implements rwnd.Device.
func (d *Device) SetLive(_ context.Context, live rwnd.Live) error {
	return d.maps[rwndcode.LiveMap].Put(uint32(0), uint64(live.Version)<<1|uint64(live.Bank))
}

// SetClock implements rwnd.Device.
func (d *Device) SetClock(_ context.Context, now time.Duration) error {
	return d.maps[rwndcode.ClockMap].Put(uint32(0), uint64(now.Microseconds()))
}

// Table implements rwnd.Device.
func (d *Device) Table(_ context.Context, bank uint32) (t rwnd.Table, err error) {
	for row := 0; row < len(t) && err == nil; row++ {
		err = d.maps[rwndcode.TableMap].Lookup(bank*uint32(len(t))+uint32(row), &t[row])
	}
	return t, err
}

// SetTable implements rwnd.Device.
func (d *Device) SetTable(_ context.Context, bank uint32, t rwnd.Table) (err error) {
	for row := 0; row < len(t) && err == nil; row++ {
		err = d.maps[rwndcode.TableMap].Put(bank*uint32(len(t))+uint32(row), t[row])
	}
	return err
}

// SetPorts implements rwnd.Device.
func (d *Device) SetPorts(_ context.Context, ports map[uint32]rwnd.Port) error {
	for number, port := range ports {
		if !d.ports[number] {
			err := d.maps[rwndcode.MetersMap].Update(number, make([]byte, rwndcode.MeterValue.Size()), ebpf.UpdateNoExist)
			if err != nil && !errors.Is(err, ebpf.ErrKeyExist) {
				return err
			}
			d.ports[number] = true
		}
		value := make([]byte, rwndcode.PortValue.Size())
		rwndcode.PortMedium.Put(value, uint64(port.Medium))
		rwndcode.PortHigh.Put(value, uint64(port.High))
		rwndcode.PortBeat.Put(value, uint64(port.Beat))
		rwndcode.PortLease.Put(value, uint64(port.Lease))
		rwndcode.PortNewcomer.Put(value, uint64(port.Newcomer))
		rwndcode.PortDoublings.Put(value, uint64(port.Doublings))
		if err := d.maps[rwndcode.PortsMap].Put(number, value); err != nil {
			return err
		}
	}
	return nil
}

// SetLimits implements rwnd.Device.
func (d *Device) SetLimits(_ context.Context, limits map[rwnd.Flow]uint32) error {
	m := d.maps[rwndcode.LimitsMap]
	if d.limits == nil {
		d.limits = map[rwnd.Flow]uint32{}
		if err := each(m, func(flow rwnd.Flow, limit uint32) { d.limits[flow] = limit }); err != nil {
			return err
		}
	}
	for flow := range d.limits {
		if _, kept := limits[flow]; !kept {
			if err := m.Delete(keyOf(flow)); err != nil {
				return err
			}
			delete(d.limits, flow)
		}
	}
	for flow, limit := range limits {
		if d.limits[flow] != limit {
			if err := m.Put(keyOf(flow), limit); err != nil {
				return err
			}
			d.limits[flow] = limit
		}
	}
	return nil
}

// Snapshot implements rwnd.Device. XDP sees nothing leave, so the ports'
// counters are those of the kernel's interfaces and queues.
func (d *Device) Snapshot(context.Context) (s rwnd.Snapshot, err error) {
	if s.Ports, err = d.links.read(d.ports); err != nil {
		return s, fmt.Errorf("reading the interfaces' counters: %w", err)
	}
	return s, each(d.maps[rwndcode.FlowsMap], func(flow rwnd.Flow, stored [flowSize]byte) {
		value := stored[:]
		s.Flows = append(s.Flows, rwnd.FlowCounters{
			Flow: flow, Port: uint32(rwndcode.FlowPort.Get(value)), Packets: rwndcode.FlowPackets.Get(value), Bytes: rwndcode.FlowBytes.Get(value),
		})
	})
}

// flowSize is rwndcode.FlowValue.Size(); the kernel refuses any other.
const flowSize = 48

type key [5]uint64

// each reads a map in batches, which unlike a walk by key never start over.
func each[V any](m *ebpf.Map, visit func(rwnd.Flow, V)) error {
	const batch = 256
	keys, values := make([]key, batch), make([]V, batch)
	for cursor := new(ebpf.MapBatchCursor); ; {
		count, err := m.BatchLookup(cursor, keys, values, nil)
		for i := range count {
			visit(flowOf(keys[i]), values[i])
		}
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func keyOf(f rwnd.Flow) key {
	low, high, fromHigh := f.Receiver, f.Sender, uint64(0)
	if low.Compare(high) > 0 {
		low, high, fromHigh = high, low, 1
	}
	words := bpfcode.Words(traffic.Key{
		Low: numberOf(low.Addr()), High: numberOf(high.Addr()), LowPort: low.Port(), HighPort: high.Port(),
		Protocol: traffic.TCP, IPv6: low.Addr().Is6(),
	})
	words[4] |= fromHigh << rwndcode.FromHighBit
	return words
}

func flowOf(words key) rwnd.Flow {
	fromHigh := words[4]>>rwndcode.FromHighBit != 0
	words[4] &^= 1 << rwndcode.FromHighBit
	var raw []byte
	for _, word := range words {
		raw = binary.LittleEndian.AppendUint64(raw, word)
	}
	k := bpfcode.ReadKey(raw)
	low, high := netip.AddrPortFrom(addressOf(k.Low, k.IPv6), k.LowPort), netip.AddrPortFrom(addressOf(k.High, k.IPv6), k.HighPort)
	if fromHigh {
		return rwnd.Flow{Sender: low, Receiver: high}
	}
	return rwnd.Flow{Sender: high, Receiver: low}
}

func numberOf(a netip.Addr) traffic.Address {
	b := a.As16()
	if a.Is4() {
		return traffic.Address{Lower: uint64(binary.BigEndian.Uint32(b[12:]))}
	}
	return traffic.Address{Upper: binary.BigEndian.Uint64(b[:]), Lower: binary.BigEndian.Uint64(b[8:])}
}

func addressOf(a traffic.Address, ipv6 bool) netip.Addr {
	b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, a.Upper), a.Lower)
	if ipv6 {
		return netip.AddrFrom16([16]byte(b))
	}
	return netip.AddrFrom4([4]byte(b[12:]))
}

// Object returns the firmware as ELF, and its listing.
func Object() (elf, listing []byte, err error) {
	object := rwndcode.Object()
	elf, err = object.ELF()
	return elf, object.Listing(), err
}
