package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

const (
	// DefaultInterval is the time between two polls of a device.
	DefaultInterval = 2 * time.Second

	firstPause, longestPause = 50 * time.Millisecond, 10 * time.Second
	// backlog bounds the verdicts that wait for a slow reader; more become a gap.
	backlog = 4096
)

// Options configure a Watcher.
type Options struct {
	Interval time.Duration // 0 means DefaultInterval
	// Restore gives a device that restarted empty the program and entries that
	// were last read from it. The devices must be device.Restorable.
	Restore bool
	// StateDirectory, with Restore, keeps those on disk. The devices must be device.Durable.
	StateDirectory string
	// CountersOnly leaves the verdicts, which reach only one watcher, to another.
	CountersOnly bool
	// DriftWindow is the least time over which shares are counted, and MaxDrift
	// how far one may be from its baseline. 0 means the default.
	DriftWindow time.Duration
	MaxDrift    float64
	// Sampler, if set, gets the opening packets of flows. It needs a single device, which is a device.Sampler.
	Sampler *Sampler
}

// Watcher follows devices. It is also a prometheus.Collector.
type Watcher struct{ followers []*follower }

// NewWatcher returns a watcher, which does nothing until Run.
func NewWatcher(devices []device.Device, options Options) (*Watcher, error) {
	if options.Interval < 0 {
		return nil, errors.New("the interval must be positive")
	}
	if options.DriftWindow < 0 || !(options.MaxDrift >= 0 && options.MaxDrift <= 1) {
		return nil, errors.New("the drift window must be positive, and the limit of drift a share from 0 to 1")
	}
	options.DriftWindow = cmp.Or(options.DriftWindow, DefaultDriftWindow)
	options.MaxDrift = cmp.Or(options.MaxDrift, DefaultMaxDrift)
	options.Interval = cmp.Or(options.Interval, DefaultInterval)
	w := &Watcher{}
	for _, d := range devices {
		f := &follower{device: d, options: options}
		f.trend.Store(&trend{})
		if _, can := d.(device.Sampler); options.Sampler != nil && (!can || len(devices) > 1) {
			return nil, errors.New("only one XDP device at a time can be sampled: a P4Runtime device reports " +
				"verdicts, and not packets; capture on a mirror port there")
		}
		var err error
		if f.backup, err = options.backupOf(d); err != nil {
			return nil, err
		}
		w.followers = append(w.followers, f)
	}
	return w, nil
}

func (o Options) backupOf(d device.Device) (device.Backup, error) {
	restorable, canRestore := d.(device.Restorable)
	durable, canStore := d.(device.Durable)
	switch {
	case !o.Restore:
		return nil, nil
	case !canRestore:
		return nil, fmt.Errorf("%s is not a kind of device that can be restored", d.Name())
	case o.StateDirectory == "":
		return restorable.NewBackup(), nil
	case !canStore:
		return nil, fmt.Errorf("%s is not a kind of device whose state can be kept on disk", d.Name())
	}
	return durable.OpenBackup(o.StateDirectory)
}

// Run passes events to handle, one at a time, until ctx ends. A device that
// fails is an event and no error: Run keeps trying it, with growing pauses.
func (w *Watcher) Run(ctx context.Context, handle func(Event)) {
	var turn sync.Mutex
	var group sync.WaitGroup
	for _, f := range w.followers {
		f.emit = func(event Event) {
			event.Time, event.Device = time.Now(), f.device.Name()
			turn.Lock()
			defer turn.Unlock()
			if ctx.Err() == nil {
				handle(event)
			}
		}
		group.Go(func() { f.run(ctx) })
	}
	group.Wait()
}

// follower follows one device.
type follower struct {
	device  device.Device
	options Options
	backup  device.Backup // nil unless restoring
	emit    func(Event)

	next       uint32 // the sequence number to come, if inSequence
	inSequence bool
	newest     uint32 // the highest version whose classes were asked for
	complaint  Event  // the last, so that it is made only once

	// For metrics.
	sample                           atomic.Pointer[Sample] // nil while the device is down
	trend                            atomic.Pointer[trend]
	received, missed, gaps, restores atomic.Uint64
}

func (f *follower) run(ctx context.Context) {
	var pause backOff
	for ctx.Err() == nil {
		err := f.poll(ctx)
		if err == nil {
			pause, err = 0, f.listen(ctx)
		}
		f.sample.Store(nil)
		f.complain(KindDown, err)
		select {
		case <-ctx.Done():
		case <-time.After(pause.next()):
		}
	}
	if f.options.StateDirectory != "" && f.backup != nil {
		// An update just before a shutdown must not wait for a poll. After a failure, the last copy stands.
		_ = f.backup.Refresh(context.WithoutCancel(ctx))
	}
}

// listen passes on verdicts and polls, until a poll fails.
func (f *follower) listen(ctx context.Context) error {
	var stream sync.WaitGroup
	defer stream.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	digests, ended := make(chan device.Digest, backlog), make(chan error, 1)
	ticker := time.NewTicker(f.options.Interval)
	defer ticker.Stop()
	var pause backOff
	for reopen := time.After(0); ; {
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			err = f.poll(ctx)
		case <-reopen:
			if s := f.options.Sampler; s != nil {
				d := f.device.(device.Sampler) // as NewWatcher checked
				stream.Go(func() { ended <- d.WatchPackets(ctx, offerTo(digests), s.offer) })
			} else if !f.options.CountersOnly {
				stream.Go(func() { ended <- f.device.Watch(ctx, offerTo(digests)) })
			}
		case sighting := <-f.options.Sampler.sightings():
			f.options.Sampler.see(sighting, f.sample.Load().State.ClassName(sighting.Class), time.Now())
		case cause := <-ended:
			// A stream that fails once may only have met a writer at the door.
			if err = f.poll(ctx); err == nil && pause > 0 {
				f.complain(KindNoDigests, cause)
			}
			reopen = time.After(pause.next())
		case a := <-digests:
			pause, f.complaint, err = 0, Event{}, f.onDigest(ctx, a)
		}
		if err != nil {
			return err
		}
	}
}

func offerTo(digests chan<- device.Digest) func(device.Digest) {
	return func(a device.Digest) {
		select {
		case digests <- a:
		default:
		}
	}
}

func (f *follower) poll(ctx context.Context) error {
	sample, err := Poll(ctx, f.device)
	if empty := errors.Is(err, device.ErrNoProgram) || err == nil && sample.State.Live.Version == 0; empty && f.backup != nil {
		if restored, err := f.backup.Restore(ctx); err != nil {
			return fmt.Errorf("restoring: %w", err)
		} else if restored {
			f.restores.Add(1)
			f.emit(Event{Kind: KindRestored})
			f.sample.Store(nil)
		}
		sample, err = Poll(ctx, f.device)
	}
	if err == nil && f.backup != nil {
		err = f.backup.Refresh(ctx)
	}
	if err != nil {
		return err
	}
	if f.inSequence && int32(uint32(sample.Counters.Digests)-f.next) < 0 {
		f.next, f.newest = 0, 0 // a new program counts from the start
	}
	last := f.sample.Swap(sample)
	if last == nil || last.State.Live != sample.State.Live {
		f.complaint = Event{}
		f.emit(Event{Kind: KindModel, Version: sample.State.Live.Version})
	}
	if homeless := sample.Counters.Skipped[traffic.Collision]; last != nil && homeless > last.Counters.Skipped[traffic.Collision] {
		f.emit(Event{Kind: KindFull, Missed: uint32(homeless - last.Counters.Skipped[traffic.Collision])})
	}
	if reason := f.options.Sampler.tick(sample); reason != "" {
		f.emit(Event{Kind: KindSampling, Reason: reason})
	}
	next, events := f.trend.Load().advance(sample, f.options.DriftWindow, f.options.MaxDrift)
	f.trend.Store(&next)
	for _, event := range events {
		f.emit(event)
	}
	return nil
}

func (f *follower) onDigest(ctx context.Context, a device.Digest) error {
	// An update since the last poll may have added the class.
	state := f.sample.Load().State
	// So may a config have added the rule.
	t := state.Treatment(a.Class, a.Version)
	newRule := a.Outcome >= frame.Observed && (t == device.Treatment{} || a.Outcome != frame.Observed && t.Drop != (a.Outcome == frame.Dropped))
	if a.Version > max(f.newest, state.Live.Version) || newRule && time.Since(f.sample.Load().Time) > firstPause {
		f.newest = max(f.newest, a.Version)
		if err := f.poll(ctx); err != nil {
			return err
		}
	}
	if missed := a.Sequence - f.next; f.inSequence && int32(missed) > 0 {
		f.gaps.Add(1)
		f.missed.Add(uint64(missed))
		f.emit(Event{Kind: KindGap, Missed: missed})
	}
	f.next, f.inSequence = a.Sequence+1, true
	f.received.Add(1)
	f.emit(verdictEvent(f.sample.Load().State, a))
	return nil
}

func (f *follower) complain(kind Kind, cause error) {
	if event := (Event{Kind: kind, Reason: fmt.Sprint(cause)}); event != f.complaint {
		f.complaint = event
		f.emit(event)
	}
}

// backOff doubles a pause, with jitter, so that a fleet does not retry in step.
type backOff time.Duration

func (b *backOff) next() time.Duration {
	pause := min(max(2*time.Duration(*b), firstPause), longestPause)
	*b = backOff(pause)
	return pause/2 + rand.N(pause/2)
}
