package xdpdevice

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/cilium/ebpf"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfpin"
	"github.com/wiresum/wiresum/targets/xdp/internal/rwndcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

// limiter implements rwnd.Limiter. Once it is open, it may be used from any network namespace.
type limiter struct {
	indexes map[string]uint32
	maps    map[string]*ebpf.Map
	links   *linkCounters
	ports   map[uint32]bool
	limits  map[rwnd.Flow]uint32 // nil until those of an earlier controller are gone
}

// testPort is where the frames of Pass enter: the loopback interface. An unattached device calls it by its number.
const testPort = 1

func (s *session) Limiter(ctx context.Context) (rwnd.Limiter, error) {
	d := &limiter{maps: map[string]*ebpf.Map{}, ports: map[uint32]bool{}}
	err := s.with(ctx, func(f *firmware) (err error) {
		if !f.about.Signature.Drives(bundle.Rwnd) {
			return device.ErrNoLimiter
		}
		if d.indexes, err = s.device.indexes(); err != nil {
			return err
		}
		for _, name := range rwndcode.Maps {
			if d.maps[name], err = f.objects.Map(name); err != nil {
				return err
			}
		}
		d.links, err = openLinkCounters()
		return err
	})
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// indexes returns the number of each port that a window policy can control.
func (d *Device) indexes() (map[string]uint32, error) {
	if len(d.interfaces) == 0 {
		return map[string]uint32{fmt.Sprint(testPort): testPort}, nil
	}
	indexes := map[string]uint32{}
	for _, name := range d.interfaces {
		index, err := bpfpin.Index(name)
		if err != nil {
			return nil, err
		}
		indexes[name] = uint32(index)
	}
	return indexes, nil
}

// controlledPorts reads the settings that a config gives.
func (d *Device) controlledPorts(f *firmware) (map[string]rwnd.Port, error) {
	m, err := f.open(rwndcode.PortsMap)
	if err != nil {
		return nil, err
	}
	indexes, err := d.indexes()
	ports, value := map[string]rwnd.Port{}, make([]byte, rwndcode.PortValue.Size())
	for name, index := range indexes {
		if m.Lookup(index, value) == nil {
			ports[name] = rwnd.Port{
				Medium: uint32(rwndcode.PortMedium.Get(value)), High: uint32(rwndcode.PortHigh.Get(value)),
				Doublings: uint8(rwndcode.PortDoublings.Get(value)),
			}
		}
	}
	return ports, err
}

func (s *session) controlPorts(ctx context.Context, ports map[string]rwnd.Port) error {
	l, err := s.Limiter(ctx)
	if err != nil {
		return err
	}
	defer l.Close()
	numbered := map[uint32]rwnd.Port{}
	for name, port := range ports {
		number, err := l.PortNumber(name)
		if err != nil {
			return err
		}
		numbered[number] = port
	}
	return l.SetPorts(ctx, numbered)
}

// Pass runs frames through a window policy's firmware, and returns what comes out.
func (d *Device) Pass(ctx context.Context, frames [][]byte) (out [][]byte, err error) {
	err = d.with(ctx, func(f *firmware) error {
		program, err := f.objects.Program(xdpabi.RwndProgram)
		if err != nil {
			return err
		}
		defer program.Close()
		for _, data := range frames {
			options := ebpf.RunOptions{Data: data, DataOut: make([]byte, len(data))}
			if verdict, err := program.Run(&options); err != nil {
				return err
			} else if verdict == bpfcode.XDPPass {
				out = append(out, options.DataOut)
			}
		}
		return nil
	})
	return out, err
}

func (d *limiter) Close() (err error) {
	for _, m := range d.maps {
		err = errors.Join(err, m.Close())
	}
	if d.links != nil {
		d.links.close()
	}
	return err
}

func (d *limiter) PortNumber(name string) (uint32, error) {
	if index, ok := d.indexes[name]; ok {
		return index, nil
	}
	return 0, fmt.Errorf("the port %q is not among the interfaces", name)
}

func (d *limiter) SetClock(_ context.Context, now time.Duration) error {
	return d.maps[rwndcode.ClockMap].Put(uint32(0), uint64(now.Microseconds()))
}

func (d *limiter) SetPorts(_ context.Context, ports map[uint32]rwnd.Port) error {
	for number, port := range ports {
		if !d.ports[number] {
			err := d.maps[rwndcode.MetersMap].Update(number, make([]byte, rwndcode.MeterValue.Size()),
				ebpf.UpdateNoExist)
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

func (d *limiter) SetLimits(_ context.Context, limits map[rwnd.Flow]uint32) error {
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

// Snapshot takes the ports' counters from the kernel's interfaces and queues, since XDP sees nothing leave.
func (d *limiter) Snapshot(context.Context) (s rwnd.Snapshot, err error) {
	if s.Ports, err = d.links.read(d.ports); err != nil {
		return s, fmt.Errorf("reading the interfaces' counters: %w", err)
	}
	return s, each(d.maps[rwndcode.FlowsMap], func(flow rwnd.Flow, stored [flowSize]byte) {
		value := stored[:]
		s.Flows = append(s.Flows, rwnd.FlowCounters{
			Flow: flow, Port: uint32(rwndcode.FlowPort.Get(value)),
			Packets: rwndcode.FlowPackets.Get(value), Bytes: rwndcode.FlowBytes.Get(value),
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
	receiver, sender := bpfcode.ReadKey(raw).Ends(fromHigh)
	return rwnd.Flow{Sender: sender, Receiver: receiver}
}

func numberOf(a netip.Addr) traffic.Address {
	b := a.As16()
	if a.Is4() {
		return traffic.Address{Lower: uint64(binary.BigEndian.Uint32(b[12:]))}
	}
	return traffic.Address{Upper: binary.BigEndian.Uint64(b[:]), Lower: binary.BigEndian.Uint64(b[8:])}
}
