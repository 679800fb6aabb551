package p4rtserver

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// maxReplicationID is the highest id of a multicast group or a clone session.
const maxReplicationID = 1<<15 - 1

// replicaSets holds multicast groups, or clone sessions.
type replicaSets struct {
	mu   sync.RWMutex
	sets map[uint32]replicaSet
}

type replicaSet struct {
	replicas []Replica
	written  *p4v1.PacketReplicationEngineEntry
}

var errNoReplicaSet = status.Error(codes.NotFound, "there is no such group or session")

func (r *replicaSets) get(id uint32) []Replica {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.sets[id].replicas
}

func (r *replicaSets) write(op p4v1.Update_Type, id uint32, replicas []*p4v1.Replica, e *p4v1.PacketReplicationEngineEntry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch _, exists := r.sets[id]; {
	case id == 0 || id > maxReplicationID:
		return invalid("the id must be from 1 to %d", maxReplicationID)
	case op != p4v1.Update_INSERT && op != p4v1.Update_MODIFY && op != p4v1.Update_DELETE:
		return errUpdateType
	case op == p4v1.Update_INSERT && exists:
		return status.Errorf(codes.AlreadyExists, "id %d is taken", id)
	case op != p4v1.Update_INSERT && !exists:
		return errNoReplicaSet
	case op == p4v1.Update_DELETE:
		delete(r.sets, id)
		return nil
	}
	decoded, err := decodeReplicas(replicas)
	if err != nil {
		return err
	}
	if r.sets == nil {
		r.sets = map[uint32]replicaSet{}
	}
	r.sets[id] = replicaSet{decoded, e}
	return nil
}

func decodeReplicas(replicas []*p4v1.Replica) ([]Replica, error) {
	out := make([]Replica, len(replicas))
	seen := map[Replica]bool{}
	for i, r := range replicas {
		out[i] = Replica{Port: r.GetEgressPort(), Instance: r.GetInstance()} //nolint:staticcheck // older clients know no other
		if r.GetPort() != nil {
			port, err := pad(r.GetPort(), 32)
			if err != nil {
				return nil, err
			}
			out[i].Port = binary.BigEndian.Uint32(port)
		}
		if seen[out[i]] {
			return nil, invalid("a replica is repeated")
		}
		seen[out[i]] = true
	}
	return out, nil
}

func (r *replicaSets) read(id uint32, found *entities) error {
	r.mu.RLock()
	defer r.mu.RUnlock()
	ids := []uint32{id}
	if id == 0 {
		ids = slices.Sorted(maps.Keys(r.sets))
	}
	for _, id := range ids {
		set, ok := r.sets[id]
		if !ok {
			return errNoReplicaSet
		}
		found.add(&p4v1.Entity{Entity: &p4v1.Entity_PacketReplicationEngineEntry{PacketReplicationEngineEntry: set.written}})
	}
	return nil
}

func checkReplication(e *p4v1.PacketReplicationEngineEntry) error {
	switch {
	case e.GetType() == nil:
		return invalid("the entry is neither a multicast group nor a clone session")
	case e.GetMulticastGroupEntry().GetMulticastGroupId() > maxReplicationID:
		return status.Errorf(codes.OutOfRange, "the highest group id is %d", maxReplicationID)
	case e.GetCloneSessionEntry().GetClassOfService() != 0:
		return unimplemented("a class of service")
	case e.GetCloneSessionEntry().GetPacketLengthBytes() != 0:
		return failed("clones cannot be truncated")
	}
	return nil
}

func (p *program) writeReplication(op p4v1.Update_Type, e *p4v1.PacketReplicationEngineEntry) error {
	if err := checkReplication(e); err != nil {
		return err
	}
	if group := e.GetMulticastGroupEntry(); group != nil {
		return p.groups.write(op, group.GetMulticastGroupId(), group.GetReplicas(), e)
	}
	session := e.GetCloneSessionEntry()
	return p.sessions.write(op, session.GetSessionId(), session.GetReplicas(), e)
}

func (p *program) readReplication(e *p4v1.PacketReplicationEngineEntry, found *entities) error {
	if err := checkReplication(e); err != nil {
		return err
	}
	if group := e.GetMulticastGroupEntry(); group != nil {
		return p.groups.read(group.GetMulticastGroupId(), found)
	}
	return p.sessions.read(e.GetCloneSessionEntry().GetSessionId(), found)
}
