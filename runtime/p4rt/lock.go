package p4rt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/runtime/device"
)

// Being primary is no lock: anyone may outbid a writer, and BMv2 promotes it
// again afterwards. But every server refuses an election id that is in use, so
// wiresum gives the lowest ids these meanings.
const (
	// A watcher holds this id, which every controller outranks.
	watchElectionID = 0
	// Beside a watcher on BMv2, a writer bids this for a moment to see who is primary.
	peekElectionID = 1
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

// errPeekTaken is either a controller or another writer's peek, which only waiting tells apart.
var errPeekTaken = otherController(&p4v1.Uint128{Low: peekElectionID})

func isWriter(id *p4v1.Uint128) bool { return uint16(id.GetLow()) == writerMark }

func isID(id *p4v1.Uint128, low uint64) bool { return id.GetHigh() == 0 && id.GetLow() == low }

func otherController(id *p4v1.Uint128) error {
	return fmt.Errorf("%w, with election id %s; let it send what `update --emit` writes, "+
		"or demote it for a moment with --take-primary", ErrOtherController, electionText(id))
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
	var busy error
	giveUp := time.Now().Add(min(lockPatience, c.options.Timeout))
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		s := newSession(c)
		err := s.lock(ctx)
		if err == nil {
			return s, nil
		}
		s.Unlock()
		if errors.Is(err, ErrBusy) {
			busy = err
		} else if !errors.Is(err, errPeekTaken) {
			return nil, err
		}
		if time.Now().After(giveUp) {
			return nil, cmp.Or(busy, err)
		}
		time.Sleep(pause) // an ended ctx fails the next attempt
	}
}

func (s *session) lock(ctx context.Context) error {
	c := s.client
	found, err := c.survey(ctx)
	switch {
	case err != nil:
		return err
	case found.arbitration == oneRole:
		return s.borrow(ctx, found.answer)
	case found.arbitration == byRole:
		s.besideController = isBackup(found.answer)
		return s.outbid(ctx, writerRole)
	case !c.options.TakePrimary:
		if err := c.checkNoOtherController(ctx, found.answer); err != nil {
			return err
		}
	}
	return s.outbid(ctx, "")
}

// outbid locks where a high id costs nobody anything afterwards: in wiresum's own role, or on BMv2.
func (s *session) outbid(ctx context.Context, role string) (err error) {
	c := s.client
	s.guard, err = c.openStream(ctx, role, &p4v1.Uint128{Low: lockElectionID}, nil)
	if errors.Is(err, errElectionIDTaken) {
		return ErrBusy
	} else if err != nil {
		return err
	}
	highest := s.guard.first.GetElectionId()
	switch {
	case !isBackup(s.guard.first):
	case isWriter(highest): // it has lost its guard, and is about to go
		return ErrBusy
	case !c.options.TakePrimary:
		return otherController(highest)
	}
	election := electionAbove(highest)
	if role == "" && c.options.ElectionID != 0 {
		election = &p4v1.Uint128{Low: c.options.ElectionID}
	}
	return s.bid(ctx, role, election)
}

// borrow locks where a higher id would shut the user's controller out until
// the server restarts. It bids the highest id so far, which is the lock too.
func (s *session) borrow(ctx context.Context, answer *p4v1.MasterArbitrationUpdate) error {
	options, election := s.client.options, cmp.Or(answer.GetElectionId(), &p4v1.Uint128{Low: 1})
	if isBackup(answer) && (!options.TakePrimary || options.ElectionID == 0) {
		return sharedRoleError{election}
	}
	if options.ElectionID != 0 {
		election = &p4v1.Uint128{Low: options.ElectionID}
	}
	err := s.bid(ctx, "", election)
	if s.guard = s.primary; errors.Is(err, ErrOtherController) && options.ElectionID == 0 {
		return sharedRoleError{election}
	}
	return err
}

// sharedRoleError is both of Lock's errors, since a borrowed id does not show who has it.
type sharedRoleError struct{ id *p4v1.Uint128 }

func (sharedRoleError) Unwrap() []error { return []error{ErrBusy, ErrOtherController} }

func (e sharedRoleError) Error() string {
	return fmt.Sprintf("another controller or wiresum is primary, with election id %s, and this server has no roles; "+
		"let the controller send what `update --emit` writes, or give --take-primary an --election-id "+
		"that it will outbid afterwards", electionText(e.id))
}

func (s *session) bid(ctx context.Context, role string, election *p4v1.Uint128) (err error) {
	s.primary, err = s.client.openStream(ctx, role, election, s.receive)
	if errors.Is(err, errElectionIDTaken) || err == nil && !isPrimary(s.primary.first) {
		return fmt.Errorf("%w, or has been, and election id %s does not outrank it",
			ErrOtherController, electionText(election))
	}
	return err
}

// checkNoOtherController fails unless BMv2 has no primary, or a watcher.
func (c *Client) checkNoOtherController(ctx context.Context, answer *p4v1.MasterArbitrationUpdate) (err error) {
	if answer == nil {
		if answer, err = c.peek(ctx, "", &p4v1.Uint128{Low: peekElectionID}); errors.Is(err, errElectionIDTaken) {
			return errPeekTaken
		} else if err != nil {
			return err
		}
	}
	switch primary := answer.GetElectionId(); {
	case !isBackup(answer):
		return nil
	case isWriter(primary) || isID(primary, lockElectionID):
		return ErrBusy
	case isID(primary, peekElectionID):
		return errPeekTaken
	default:
		return otherController(primary)
	}
}

func electionAbove(highest *p4v1.Uint128) *p4v1.Uint128 {
	id := &p4v1.Uint128{High: highest.GetHigh(), Low: uint64(time.Now().UnixNano())&^0xffff | writerMark}
	if id.GetLow() <= highest.GetLow() {
		id.High++
	}
	return id
}
