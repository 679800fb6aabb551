package xdpdevice

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfpin"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

const (
	pollInterval  = 20 * time.Millisecond // the programs wake nobody
	checkInterval = 500 * time.Millisecond
)

// Watch implements device.Device. It goes on through updates, and ends if the
// program is replaced or removed.
func (d *Device) Watch(ctx context.Context, deliver func(device.Digest)) error {
	return d.WatchPackets(ctx, deliver, nil)
}

// WatchPackets implements device.Sampler. Of a model that reads no payload, it shows none.
func (d *Device) WatchPackets(ctx context.Context, deliver func(device.Digest), see device.Seer) error {
	return d.with(ctx, func(f *firmware) error {
		if !f.about.Signature.Drives(bundle.Classifier) {
			return device.ErrNoVerdicts
		}
		release, err := d.hold(&d.reading, d.site.LockReader)
		if errors.Is(err, bpfpin.ErrLocked) {
			return errors.New("another wiresum is watching the device, and digests reach only one")
		} else if err != nil {
			return err
		}
		defer release()
		w := &watcher{control: f.control, deliver: deliver, see: see}
		if w.ring, err = f.open(xdpabi.DigestsMap); err != nil {
			return err
		}
		if w.reader, err = ringbuf.NewReader(w.ring); err != nil {
			return err
		}
		defer w.reader.Close()
		if err := w.begin(ctx, f); err != nil {
			return err
		}
		defer f.control.put(xdpabi.ControlWatched, 0)
		for err == nil {
			if err = w.readFor(ctx, checkInterval); err == nil {
				err = d.with(ctx, w.checkSame)
			}
		}
		return err
	})
}

// watcher numbers the digests itself, since CPUs would not keep a shared
// count in the ring's order. Each record says how many the ring has lost.
type watcher struct {
	control    control
	ring       *ebpf.Map
	reader     *ringbuf.Reader
	deliver    func(device.Digest)
	see        device.Seer // nil unless sampling
	next, lost uint32
}

// begin discards what was meant for a watcher that was killed.
func (w *watcher) begin(ctx context.Context, f *firmware) error {
	w.control.put(xdpabi.ControlWatched, 0)
	if err := w.read(ctx, 0, func([]byte) {}); err != nil {
		return err
	}
	counters, err := f.counters()
	if err == nil {
		w.next, w.lost = uint32(counters.Digests), uint32(w.control.get(xdpabi.ControlLost))
		if w.see != nil {
			w.control.put(xdpabi.ControlWatched, xdpabi.Sampling)
		} else {
			w.control.put(xdpabi.ControlWatched, 1)
		}
	}
	return err
}

func (w *watcher) readFor(ctx context.Context, period time.Duration) (err error) {
	for end := time.Now().Add(period); err == nil && time.Now().Before(end); {
		err = w.read(ctx, pollInterval, w.pass)
	}
	return err
}

// read waits, and then empties the ring.
func (w *watcher) read(ctx context.Context, wait time.Duration, handle func([]byte)) error {
	w.reader.SetDeadline(time.Now().Add(wait))
	var record ringbuf.Record
	for ctx.Err() == nil {
		if err := w.reader.ReadInto(&record); errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		} else if err != nil {
			return err
		}
		handle(record.RawSample)
	}
	return ctx.Err()
}

func (w *watcher) pass(record []byte) {
	verdict := device.ReadVerdict(func(name string) uint64 { return xdpabi.PacketVerdict[name].Get(record) })
	if w.see != nil && !w.see(device.Sighting{Packet: readPacket(record), Verdict: verdict}) {
		w.see = nil
		w.control.put(xdpabi.ControlWatched, 1)
	}
	if xdpabi.PacketNoNews.Get(record) != 0 {
		return
	}
	if lost := uint32(xdpabi.PacketLost.Get(record)); int32(lost-w.lost) > 0 {
		w.next, w.lost = w.next+lost-w.lost, lost
	}
	w.deliver(device.Digest{Sequence: w.next, Key: bpfcode.ReadKey(record), Verdict: verdict})
	w.next++
}

func readPacket(record []byte) traffic.Packet {
	p := traffic.Packet{
		Key: bpfcode.ReadKey(record), FromHigh: bpfcode.PacketFromHigh.Get(record) != 0,
		Flags: uint8(bpfcode.PacketFlags.Get(record)), TTL: uint8(bpfcode.PacketTTL.Get(record)),
		Length: uint16(bpfcode.PacketLength.Get(record)), Payload: uint16(bpfcode.PacketPayload.Get(record)),
	}
	// A head that the program did not read has a length that none can have.
	if length := xdpabi.PacketHeadLength.Get(record); length <= traffic.HeadSize {
		p.Head.Length = uint8(copy(p.Head.Bytes[:length], record[xdpabi.PacketHead.Offset:]))
	}
	return p
}

// checkSame fails unless the device still has the ring that is being read.
func (w *watcher) checkSame(current *firmware) error {
	ring, err := current.open(xdpabi.DigestsMap)
	if err != nil {
		return err
	}
	var ids [2]ebpf.MapID
	for i, m := range []*ebpf.Map{ring, w.ring} {
		info, err := m.Info()
		if err != nil {
			return err
		}
		ids[i], _ = info.ID()
	}
	if ids[0] != ids[1] {
		return errors.New("the program was replaced")
	}
	return nil
}
