package p4rt

import (
	"context"
	"errors"
	"fmt"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/runtime/device"
)

// Arbitration alone is no lock: BMv2 promotes a demoted writer again, and its
// stale write succeeds. But it refuses an election id that is in use, so
// wiresum gives the lowest ids these meanings.
const (
	// Opening this id shows who is primary and demotes nobody. A watcher holds
	// it, which tells the watcher from another controller with id 1.
	peekElectionID = 0
	// A watcher gets digests through this id whenever nobody writes.
	watchElectionID = 1
	// A writer holds this id, which keeps a second one out, and writes through
	// a higher one that is never reused.
	lockElectionID = 2

	// writerMark, in the low bits of an id, tells wiresum's writers from other controllers.
	writerMark = 0x7773
	// lockPatience covers a short update, and a server's delay in noticing that a writer died.
	lockPatience = 2 * time.Second
)

// Errors of Lock.
var (
	ErrBusy            = errors.New("another wiresum is writing to the device, or another controller uses election id 2")
	ErrOtherController = errors.New("another controller is primary")
)

func isWriter(id *p4v1.Uint128) bool { return uint16(id.GetLow()) == writerMark }

func otherController(id *p4v1.Uint128) error {
	return fmt.Errorf("%w, with election id %s; let it send what `update --emit` writes, or demote it for a moment with --take-primary", ErrOtherController, electionText(id))
}

// Lock implements device.Device.
func (c *Client) Lock(ctx context.Context) (device.Session, error) {
	s, err := c.lock(ctx)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (c *Client) lock(ctx context.Context) (*session, error) {
	giveUp := time.Now().Add(min(lockPatience, c.options.Timeout))
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		s := newSession(c)
		err := s.lock(ctx)
		if err == nil {
			return s, nil
		}
		s.Unlock()
		if !errors.Is(err, ErrBusy) || time.Now().After(giveUp) {
			return nil, err
		}
		time.Sleep(pause) // an ended ctx fails the next attempt
	}
}

func (s *session) lock(ctx context.Context) (err error) {
	c := s.client
	if !c.options.TakePrimary {
		if err := c.checkNoOtherController(ctx); err != nil {
			return err
		}
	}
	if s.guard, err = c.openStream(ctx, &p4v1.Uint128{Low: lockElectionID}, nil); errors.Is(err, errElectionIDTaken) {
		return ErrBusy
	} else if err != nil {
		return err
	}
	primary := s.guard.first.GetElectionId()
	switch {
	case isPrimary(s.guard.first):
	case isWriter(primary): // it has lost its guard, and is about to go
		return ErrBusy
	case !c.options.TakePrimary:
		return otherController(primary)
	}
	election := c.electionAbove(primary)
	s.primary, err = c.openStream(ctx, election, s.receive)
	if errors.Is(err, errElectionIDTaken) || err == nil && !isPrimary(s.primary.first) {
		return fmt.Errorf("%w, and election id %s does not outrank it", ErrOtherController, electionText(election))
	}
	return err
}

func (c *Client) checkNoOtherController(ctx context.Context) error {
	peek, err := c.openStream(ctx, &p4v1.Uint128{Low: peekElectionID}, nil)
	if errors.Is(err, errElectionIDTaken) {
		return nil // a watcher; any id above its own shows in the next step
	} else if err != nil {
		return err
	}
	defer peek.close()
	return checkPrimary(peek.first)
}

// checkPrimary fails unless the answer to a peek shows that nobody is there.
func checkPrimary(answer *p4v1.MasterArbitrationUpdate) error {
	switch primary := answer.GetElectionId(); {
	case isPrimary(answer):
		return nil
	case isWriter(primary) || primary.GetHigh() == 0 && primary.GetLow() == lockElectionID:
		return ErrBusy
	default:
		return otherController(primary)
	}
}

func (c *Client) electionAbove(primary *p4v1.Uint128) *p4v1.Uint128 {
	if c.options.ElectionID != 0 {
		return &p4v1.Uint128{Low: c.options.ElectionID}
	}
	id := &p4v1.Uint128{High: primary.GetHigh(), Low: uint64(time.Now().UnixNano())&^0xffff | writerMark}
	if id.GetLow() <= primary.GetLow() {
		id.High++
	}
	return id
}
