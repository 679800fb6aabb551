package p4rtserver

import (
	"cmp"
	"slices"
	"sync"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const maxControllers = 16 // in one election

// An arbiter decides who is primary.
//
// On BMv2 that is the highest id among the connected controllers, an unset id
// is 0, roles mean nothing, and a device id that does not exist holds an
// election of its own. By the specification each role holds an election, which
// only the highest id that it has ever seen can win.
type arbiter struct {
	spec      bool
	mu        sync.RWMutex
	elections map[seat]*election
}

// A seat is what an election is for.
type seat struct {
	deviceID uint64
	role     string
}

type election struct {
	controllers []*controller
	winning     *p4v1.Uint128 // nil until there has been a primary
}

func compareElection(a, b *p4v1.Uint128) int {
	return cmp.Or(cmp.Compare(a.GetHigh(), b.GetHigh()), cmp.Compare(a.GetLow(), b.GetLow()))
}

func (e *election) holder(id *p4v1.Uint128) *controller {
	for _, c := range e.controllers {
		if id != nil && c.id != nil && compareElection(c.id, id) == 0 {
			return c
		}
	}
	return nil
}

func (e *election) primary() *controller {
	if e == nil {
		return nil
	}
	return e.holder(e.winning)
}

// understand returns the seat and the id of a request, as the server takes them.
func (a *arbiter) understand(deviceID uint64, role string, id *p4v1.Uint128) (seat, *p4v1.Uint128) {
	if a.spec {
		return seat{deviceID, role}, id
	}
	return seat{deviceID: deviceID}, cmp.Or(id, &p4v1.Uint128{})
}

// authorize lets a primary write. With no controller connected, BMv2 also takes
// a request without an election id.
func (a *arbiter) authorize(deviceID uint64, role string, sent *p4v1.Uint128) error {
	a.mu.RLock()
	defer a.mu.RUnlock()
	at, id := a.understand(deviceID, role, sent)
	e := a.elections[at]
	if primary := e.primary(); primary != nil && e.holder(id) == primary || primary == nil && sent == nil && !a.spec {
		return nil
	}
	return status.Error(codes.PermissionDenied, "the election id is not the primary's")
}

func (a *arbiter) isPrimary(c *controller) bool {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.elections[c.seat].primary() == c
}

// toPrimary sends m to the primary of every role, since none has a config that would filter it.
func (a *arbiter) toPrimary(deviceID uint64, m *p4v1.StreamMessageResponse) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	for at, e := range a.elections {
		if primary := e.primary(); at.deviceID == deviceID && primary != nil {
			primary.offer(m)
		}
	}
}

// stand enters c into an election, or changes its election id.
func (a *arbiter) stand(c *controller, req *p4v1.MasterArbitrationUpdate) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	at, id := a.understand(req.GetDeviceId(), req.GetRole().GetName(), req.GetElectionId())
	e := cmp.Or(a.elections[at], &election{})
	switch holder := e.holder(id); {
	case c.standing && at != c.seat:
		return status.Error(codes.FailedPrecondition, "a stream cannot change its device id or role")
	case !c.standing && len(e.controllers) >= maxControllers:
		return status.Errorf(codes.ResourceExhausted, "%d controllers are connected already", maxControllers)
	case a.spec && req.GetRole().GetConfig() != nil:
		return invalid("this switch knows no scheme of role configs")
	case holder == c && !a.spec:
		return nil
	case holder != nil && holder != c:
		return invalid("another controller has this election id")
	}
	before := e.primary()
	if !c.standing {
		e.controllers = append(e.controllers, c)
	}
	c.standing, c.seat, c.id = true, at, id
	if a.elections == nil {
		a.elections = map[seat]*election{}
	}
	a.elections[at] = e
	if a.count(e); e.primary() == before {
		e.announce(c)
	} else {
		e.announce(e.controllers...)
	}
	return nil
}

// leave takes c out of its election.
func (a *arbiter) leave(c *controller) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !c.standing {
		return
	}
	e := a.elections[c.seat]
	wasPrimary := e.primary() == c
	e.controllers = slices.DeleteFunc(e.controllers, func(o *controller) bool { return o == c })
	if a.count(e); wasPrimary {
		e.announce(e.controllers...)
	}
	if len(e.controllers) == 0 && e.winning == nil {
		delete(a.elections, c.seat)
	}
}

// count finds the winning id.
func (a *arbiter) count(e *election) {
	if !a.spec {
		e.winning = nil
	}
	for _, c := range e.controllers {
		if e.winning == nil || compareElection(c.id, e.winning) > 0 {
			e.winning = c.id
		}
	}
}

// announce tells controllers who is primary.
func (e *election) announce(to ...*controller) {
	primary := e.primary()
	for _, c := range to {
		standing := status.New(codes.AlreadyExists, "this controller is a backup")
		switch primary {
		case c:
			standing = status.New(codes.OK, "this controller is the primary")
		case nil:
			standing = status.New(codes.NotFound, "there is no primary")
		}
		update := &p4v1.MasterArbitrationUpdate{DeviceId: c.deviceID, ElectionId: e.winning, Status: standing.Proto()}
		if c.role != "" {
			update.Role = &p4v1.Role{Name: c.role}
		}
		c.offer(&p4v1.StreamMessageResponse{Update: &p4v1.StreamMessageResponse_Arbitration{Arbitration: update}})
	}
}
