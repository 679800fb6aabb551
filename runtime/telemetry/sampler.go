package telemetry

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

const (
	// patience is how long a flow that has not settled may be quiet before its verdict counts as its last.
	patience = 5 * time.Second
	// mostHeld bounds the packets that wait for their flows' verdicts, and so the memory, to some tens of MB.
	mostHeld = 1 << 16
)

// Sampler saves the opening packets of the flows of one class as a pcap. Those come before
// the verdict, so it holds every flow's until that settles, or the flow ends or falls quiet.
type Sampler struct {
	class string
	rate  float64 // flows a second
	limit int64   // bytes

	queue   chan device.Sighting
	waiting map[traffic.Key]*opening
	ready   [][]traffic.Packet // finished flows of the class
	held    int                // packets of both
	credit  float64            // flows that may be saved now
	swept   time.Time          // when that was worked out

	file       *os.File
	size       int64
	stamp      time.Time // of the file's last packet
	flows      int
	full       atomic.Bool
	err        error
	lastReason string
}

type opening struct {
	packets  []traffic.Packet
	progress traffic.Progress
	class    string
	seen     time.Time
}

// NewSampler creates a file that only its owner can read, for at most rate flows a second and limit bytes.
func NewSampler(path, class string, rate int, limit int64) (*Sampler, error) {
	if class == "" || rate < 1 || limit < 1 {
		return nil, errors.New("sampling needs a class, and a rate and a size that are positive")
	}
	// A file that exists may be readable by others, or be an earlier sample.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	s := &Sampler{
		class: class, rate: float64(rate), limit: limit, file: file,
		queue: make(chan device.Sighting, 4*backlog), waiting: map[traffic.Key]*opening{},
	}
	if s.write(pcapHeader()); s.err != nil {
		_, err := s.Close()
		return nil, err
	}
	return s, nil
}

// Close follows the watcher's Run, and saves the flows that still wait. It removes a file without flows.
func (s *Sampler) Close() (flows int, _ error) {
	s.sweep(time.Now(), 0)
	err := errors.Join(s.err, s.file.Close())
	if s.flows == 0 {
		err = errors.Join(err, os.Remove(s.file.Name()))
	}
	return s.flows, err
}

// offer is a device.Seer. It alone is called from the device's goroutine.
func (s *Sampler) offer(sighting device.Sighting) bool {
	select {
	case s.queue <- sighting:
	default:
	}
	return !s.full.Load()
}

func (s *Sampler) sightings() <-chan device.Sighting {
	if s == nil {
		return nil
	}
	return s.queue
}

func (s *Sampler) see(sighting device.Sighting, class string, now time.Time) {
	if now.Sub(s.swept) >= time.Second {
		s.sweep(now, patience)
	}
	key := sighting.Packet.Key
	if sighting.Packets == 1 {
		if s.finish(key); !sighting.Midstream && s.held < mostHeld {
			s.waiting[key] = &opening{}
		}
	}
	o := s.waiting[key]
	if o == nil {
		return
	}
	// A flow that lacks a packet would teach what never was.
	if int(sighting.Packets) != len(o.packets)+1 || sighting.CutOff || s.held >= 2*mostHeld {
		s.forget(key)
		return
	}
	o.packets, o.class, o.seen = append(o.packets, sighting.Packet), class, now
	s.held++
	if o.progress.Count(&sighting.Packet); sighting.Settled || o.progress.Fins == traffic.Closed {
		s.finish(key)
	}
}

// tick follows a poll. It returns why nothing is being saved, the first time that it is so.
func (s *Sampler) tick(poll *Sample) (reason string) {
	if s == nil {
		return ""
	}
	s.sweep(time.Now(), patience)
	switch {
	case s.full.Load():
		cause := cmp.Or(s.err, errors.New("the file has reached its limit"))
		reason = fmt.Sprintf("ended after %d flows: %v", s.flows, cause)
	case !s.wants(model.UnknownName) &&
		!slices.ContainsFunc(poll.State.Classes, func(c device.Class) bool { return s.wants(c.Name) }):
		reason = fmt.Sprintf("the device has no class %q", s.class)
	}
	if reason == s.lastReason {
		return ""
	}
	s.lastReason = reason
	return reason
}

func (s *Sampler) wants(class string) bool { return strings.EqualFold(class, s.class) }

func (s *Sampler) forget(key traffic.Key) {
	if o := s.waiting[key]; o != nil {
		s.held -= len(o.packets)
		delete(s.waiting, key)
	}
}

// finish takes a flow's verdict for its last. A bare handshake says nothing of a protocol.
func (s *Sampler) finish(key traffic.Key) {
	if o := s.waiting[key]; o != nil && s.wants(o.class) && o.progress.Position > 0 {
		s.ready = append(s.ready, o.packets)
		s.held += len(o.packets)
	}
	s.forget(key)
}

// sweep finishes the quiet flows, and saves as many finished ones as the rate allows.
// It draws them by lot, or else those that settle would crowd out the short ones.
func (s *Sampler) sweep(now time.Time, quiet time.Duration) {
	for key, o := range s.waiting {
		if now.Sub(o.seen) >= quiet {
			s.finish(key)
		}
	}
	s.credit, s.swept = min(s.credit+s.rate*now.Sub(s.swept).Seconds(), s.rate*patience.Seconds()), now
	for _, i := range rand.Perm(len(s.ready)) {
		if s.held -= len(s.ready[i]); s.credit >= 1 && !s.full.Load() {
			s.save(s.ready[i], now)
		}
	}
	s.ready = nil
}

func (s *Sampler) save(packets []traffic.Packet, now time.Time) {
	// Readers want times in order, so a flow has the time at which it is saved.
	if now = now.Round(0); now.After(s.stamp) {
		s.stamp = now
	}
	records := pcapRecords(packets, s.stamp)
	s.stamp = s.stamp.Add(time.Duration(len(packets)) * time.Microsecond)
	if s.size+int64(len(records)) > s.limit {
		s.full.Store(true)
	} else if s.write(records); s.err == nil {
		s.flows++
		s.credit--
	}
}

// write appends with one call, so that a kill leaves whole flows.
func (s *Sampler) write(data []byte) {
	if _, err := s.file.Write(data); err != nil {
		s.err = errors.Join(err, s.file.Truncate(s.size))
		s.full.Store(true)
		return
	}
	s.size += int64(len(data))
}
