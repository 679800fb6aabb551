package dataplane

import (
	"errors"
	"io"
	"time"
)

const (
	// window bounds the packets in flight: BMv2's egress queues hold 64 and
	// drop the rest silently.
	window = 48

	// patience is how long a full window waits for a packet before it asks the
	// switch whether the rest were dropped. It affects speed only.
	patience = 5 * time.Millisecond
)

// Exchange sends packets in order, fewer than 64 at a time, and returns all
// that come out, in order of arrival, once the switch has finished with them.
// BMv2 keeps order within a port only.
//
// Dropped packets cost time, nothing else. Every arrival lets another packet
// go, so with multicast or clones on BMv2, exchange a few packets at a time.
func (c *Client) Exchange(packets []Packet) ([]Packet, error) {
	c.inUse.RLock()
	defer c.inUse.RUnlock()
	out := make([]Packet, 0, len(packets))
	for {
		// The receiver owns out until it reports on done.
		arrived := make(chan struct{}, window)
		done := make(chan error, 1)
		go func() { done <- c.collect(&out, arrived) }()

		sent, sendErr := c.sendWhileAnswered(packets, arrived)
		packets = packets[sent:]
		closeErr := c.stream.CloseSend() // which a switch answers once its pipeline is empty
		if err := <-done; err != nil {
			return out, err
		}
		if err := errors.Join(sendErr, closeErr, c.open()); err != nil || len(packets) == 0 {
			return out, err
		}
	}
}

// collect appends packets to out until the stream ends, and signals each.
func (c *Client) collect(out *[]Packet, arrived chan<- struct{}) error {
	for {
		p, err := c.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		*out = append(*out, p)
		select {
		case arrived <- struct{}{}:
		default:
		}
	}
}

// sendWhileAnswered sends a window of packets and then one for each arrival. It
// returns how many it sent before the arrivals stopped.
func (c *Client) sendWhileAnswered(packets []Packet, arrived <-chan struct{}) (int, error) {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for i, p := range packets {
		if i >= window {
			timer.Reset(patience)
			select {
			case <-arrived:
			case <-timer.C:
				return i, nil
			}
		}
		if err := c.Send(p); err != nil {
			return i, err
		}
	}
	return len(packets), nil
}
