package p4rtserver

import (
	"cmp"
	"slices"
	"sync"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const maxControllers = 16

// An arbiter ranks the connected controllers. As on BMv2, the highest election
// id among them is primary at all times, roles mean nothing, and a device id
// that does not exist holds an election of its own.
type arbiter struct {
	mu     sync.RWMutex
	ranked map[uint64][]*controller // by device id; the primary is first
}

func compareElection(a, b *p4v1.Uint128) int {
	return cmp.Or(cmp.Compare(a.GetHigh(), b.GetHigh()), cmp.Compare(a.GetLow(), b.GetLow()))
}

func (a *arbiter) primary(deviceID uint64) *controller {
	if ranked := a.ranked[deviceID]; len(ranked) > 0 {
		return ranked[0]
	}
	return nil
}

// authorize lets the primary write, or with no controller connected, a request
// without an election id.
func (a *arbiter) authorize(deviceID uint64, election *p4v1.Uint128) error {
	a.mu.RLock()
	defer a.mu.RUnlock()
	primary := a.primary(deviceID)
	if primary == nil && election == nil || primary != nil && compareElection(primary.election, election) == 0 {
		return nil
	}
	return status.Error(codes.PermissionDenied, "the election id is not the primary's")
}

func (a *arbiter) isPrimary(c *controller) bool {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.primary(c.deviceID) == c
}

func (a *arbiter) toPrimary(deviceID uint64, m *p4v1.StreamMessageResponse) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if primary := a.primary(deviceID); primary != nil {
		primary.offer(m)
	}
}

// stand enters c into the election, or changes its election id.
func (a *arbiter) stand(c *controller, req *p4v1.MasterArbitrationUpdate) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	deviceID := req.GetDeviceId()
	election := &p4v1.Uint128{High: req.GetElectionId().GetHigh(), Low: req.GetElectionId().GetLow()}
	ranked, standing := a.ranked[deviceID], c.election != nil
	holder := slices.IndexFunc(ranked, func(o *controller) bool { return compareElection(o.election, election) == 0 })
	switch {
	case standing && deviceID != c.deviceID:
		return status.Error(codes.FailedPrecondition, "a stream cannot change its device id")
	case !standing && len(ranked) >= maxControllers:
		return status.Errorf(codes.ResourceExhausted, "%d controllers are connected already", maxControllers)
	case holder >= 0 && ranked[holder] == c:
		return nil
	case holder >= 0:
		return invalid("another controller has this election id")
	}
	before := a.primary(deviceID)
	c.deviceID, c.election = deviceID, election
	if !standing {
		ranked = append(ranked, c)
	}
	slices.SortFunc(ranked, func(x, y *controller) int { return compareElection(y.election, x.election) })
	if a.ranked == nil {
		a.ranked = map[uint64][]*controller{}
	}
	a.ranked[deviceID] = ranked
	if ranked[0] == before {
		announce(ranked[0], c)
	} else {
		announce(ranked[0], ranked...)
	}
	return nil
}

// leave takes c out of the election.
func (a *arbiter) leave(c *controller) {
	a.mu.Lock()
	defer a.mu.Unlock()
	wasPrimary := a.primary(c.deviceID) == c
	ranked := slices.DeleteFunc(a.ranked[c.deviceID], func(o *controller) bool { return o == c })
	if len(ranked) == 0 {
		delete(a.ranked, c.deviceID)
		return
	}
	a.ranked[c.deviceID] = ranked
	if wasPrimary {
		announce(ranked[0], ranked...)
	}
}

// announce tells controllers who is primary.
func announce(primary *controller, to ...*controller) {
	for _, c := range to {
		role := status.New(codes.AlreadyExists, "this controller is a backup")
		if c == primary {
			role = status.New(codes.OK, "this controller is the primary")
		}
		update := &p4v1.MasterArbitrationUpdate{DeviceId: c.deviceID, ElectionId: primary.election, Status: role.Proto()}
		c.offer(&p4v1.StreamMessageResponse{Update: &p4v1.StreamMessageResponse_Arbitration{Arbitration: update}})
	}
}
