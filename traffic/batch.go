package traffic

import (
	"context"
	"errors"
	"io"
	"time"
)

// batchSize makes handing a batch over cheap, and keeps all of them in the second cache.
const batchSize, batches = 1024, 8

// Batch is some packets of a capture, without those that are skipped.
type Batch struct {
	Packets []Packet
	Times   []time.Duration
	// Now, if not zero, says that the capture is live, and what time it is there. Such
	// a batch comes several times a second, even if no packet does.
	Now time.Duration
}

// EachBatch reads and decodes the rest of a capture on a goroutine of its own,
// and passes it to visit, which must not keep a batch. It stops at the first error.
func (r *Reader) EachBatch(ctx context.Context, visit func(*Batch) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	full, empty := make(chan *Batch, batches), make(chan *Batch, batches)
	for range batches {
		empty <- &Batch{}
	}
	var err error
	go func() {
		defer close(full)
		for err == nil && ctx.Err() == nil {
			b := <-empty
			err = r.fill(b)
			full <- b
		}
	}()
	for b := range full {
		if ctx.Err() == nil {
			if err := visit(b); err != nil {
				stop(err)
			}
		}
		empty <- b
	}
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return context.Cause(ctx)
	}
	return err
}

func (r *Reader) fill(b *Batch) (err error) {
	packets, times := b.Packets[:0], b.Times[:0]
	for range batchSize {
		if err = r.step(); err != nil {
			break
		}
		if r.counts.count(&r.packet); r.packet.Skip == NotSkipped {
			packets, times = append(packets, r.packet), append(times, r.record.Time)
		}
	}
	if *b = (Batch{Packets: packets, Times: times}); errors.Is(err, errTick) {
		b.Now, err = r.live.tick(r.clock), nil
	}
	return err
}

// packetCounts is the part of a Summary that needs no flows.
type packetCounts struct {
	bySkip   [len(skipNames)]int
	tcp, udp int
}

func (c *packetCounts) count(p *Packet) {
	c.bySkip[p.Skip]++
	c.tcp += int(bit(p.Key.Protocol == TCP))
	c.udp += int(bit(p.Key.Protocol == UDP))
}

// EachFlow reads the rest of a capture, and passes on each flow as it ends, with
// up to keep steps. Visit must not keep the flow or its steps.
func (r *Reader) EachFlow(keep int, visit func(*Flow) error) (Summary, error) {
	var failure error
	s := Summary{Skipped: map[Skip]int{}}
	splitter := Splitter{Keep: keep, End: func(f *OpenFlow) {
		if s.Flows++; failure == nil {
			failure = visit(&f.Flow)
		}
	}}
	if err := r.EachBatch(context.Background(), func(b *Batch) error {
		for i := range b.Packets {
			splitter.Split(b.Times[i], &b.Packets[i])
		}
		return failure
	}); err != nil {
		return Summary{}, err
	}
	splitter.Finish()
	for skip, packets := range r.counts.bySkip {
		if s.Packets += packets; packets > 0 && Skip(skip) != NotSkipped {
			s.Skipped[Skip(skip)] = packets
		}
	}
	s.TCP, s.UDP = r.counts.tcp, r.counts.udp
	s.setRepairs(r.repairs)
	return s, failure
}
