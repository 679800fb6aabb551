package p4rtserver

import (
	"cmp"
	"context"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"
)

// Write applies each update in turn, whatever became of those before it.
func (d *device) Write(_ context.Context, req *p4v1.WriteRequest) (*p4v1.WriteResponse, error) {
	if err := d.arbiter.authorize(req.GetDeviceId(), req.GetRole(), req.GetElectionId()); err != nil {
		return nil, err
	}
	d.control.Lock()
	defer d.control.Unlock()
	p := d.saved.Load()
	if p == nil || req.GetDeviceId() != d.id {
		return nil, errNoPipeline
	}
	if req.GetAtomicity() != p4v1.WriteRequest_CONTINUE_ON_ERROR {
		return nil, unimplemented("an atomic write")
	}
	results := make([]error, len(req.GetUpdates()))
	for i, u := range req.GetUpdates() {
		results[i] = p.write(u.GetType(), u.GetEntity())
	}
	if cmp.Or(results...) != nil {
		return nil, batchError(results)
	}
	return &p4v1.WriteResponse{}, nil
}

// batchError reports one p4.v1.Error for each update, an empty one for a success.
func batchError(results []error) error {
	details := make([]protoadapt.MessageV1, len(results))
	for i, err := range results {
		detail := &p4v1.Error{}
		if s := status.Convert(err); err != nil {
			detail.CanonicalCode, detail.Message = int32(s.Code()), s.Message()
		}
		details[i] = detail
	}
	s, err := status.New(codes.Unknown, "").WithDetails(details...)
	if err != nil {
		return err
	}
	return s.Err()
}

var errUpdateType = invalid("the update has no valid type")

func (p *program) write(op p4v1.Update_Type, entity *p4v1.Entity) error {
	switch e := entity.GetEntity().(type) {
	case *p4v1.Entity_TableEntry:
		t, err := p.table(e.TableEntry.GetTableId())
		if err != nil {
			return err
		}
		return t.write(op, e.TableEntry)
	case *p4v1.Entity_CounterEntry:
		return p.writeCounter(op, e.CounterEntry)
	case *p4v1.Entity_DirectCounterEntry:
		return p.writeDirectCounter(op, e.DirectCounterEntry)
	case *p4v1.Entity_PacketReplicationEngineEntry:
		return p.writeReplication(op, e.PacketReplicationEngineEntry)
	case *p4v1.Entity_DigestEntry:
		dg, err := p.digest(e.DigestEntry.GetDigestId())
		if err != nil {
			return err
		}
		return dg.configure(op, e.DigestEntry)
	case *p4v1.Entity_ExternEntry:
		return unimplemented("an extern entry")
	}
	return refuse(entity)
}

// refuse gives the answer for the entities that can be neither read nor written.
func refuse(entity *p4v1.Entity) error {
	switch entity.GetEntity().(type) {
	case *p4v1.Entity_RegisterEntry:
		return unimplemented("access to registers")
	case *p4v1.Entity_ValueSetEntry:
		return unimplemented("access to value sets")
	case *p4v1.Entity_MeterEntry, *p4v1.Entity_DirectMeterEntry:
		return invalid("the program has no meters")
	case *p4v1.Entity_ActionProfileMember, *p4v1.Entity_ActionProfileGroup:
		return invalid("the program has no action profiles")
	}
	return failed("the entity is of no known type")
}

// Read answers in one message, with all that it read before the first error.
func (d *device) Read(req *p4v1.ReadRequest, stream p4v1.P4Runtime_ReadServer) error {
	p := d.saved.Load()
	if p == nil || req.GetDeviceId() != d.id {
		return errNoPipeline
	}
	var found entities
	var readErr error
	d.control.Lock()
	for _, entity := range req.GetEntities() {
		if readErr = p.read(entity, &found); readErr != nil {
			break
		}
	}
	d.control.Unlock()
	if err := stream.Send(&p4v1.ReadResponse{Entities: found}); err != nil {
		return err
	}
	return readErr
}

// entities collects the answer to a Read.
type entities []*p4v1.Entity

func (es *entities) add(e *p4v1.Entity) { *es = append(*es, e) }

func (p *program) read(entity *p4v1.Entity, found *entities) error {
	switch e := entity.GetEntity().(type) {
	case *p4v1.Entity_TableEntry:
		return p.readTables(e.TableEntry, found)
	case *p4v1.Entity_CounterEntry:
		return p.readCounters(e.CounterEntry, found)
	case *p4v1.Entity_DirectCounterEntry:
		return p.readDirectCounters(e.DirectCounterEntry, found)
	case *p4v1.Entity_PacketReplicationEngineEntry:
		return p.readReplication(e.PacketReplicationEngineEntry, found)
	case *p4v1.Entity_DigestEntry:
		return p.readDigest(e.DigestEntry.GetDigestId(), found)
	}
	if asksForAllOfNone(entity) {
		return nil
	}
	return refuse(entity)
}

// asksForAllOfNone recognises wildcard reads of what no program here has.
func asksForAllOfNone(entity *p4v1.Entity) bool {
	switch e := entity.GetEntity().(type) {
	case *p4v1.Entity_MeterEntry:
		return e.MeterEntry.GetMeterId() == 0
	case *p4v1.Entity_ActionProfileMember:
		return e.ActionProfileMember.GetActionProfileId() == 0
	case *p4v1.Entity_ActionProfileGroup:
		return e.ActionProfileGroup.GetActionProfileId() == 0
	}
	return false
}

// selectIDs returns id alone, or for the wildcard 0 the ids of all objects.
func selectIDs[T named](id uint32, objects []T) []uint32 {
	if id != 0 {
		return []uint32{id}
	}
	ids := make([]uint32, len(objects))
	for i, object := range objects {
		ids[i] = object.GetPreamble().GetId()
	}
	return ids
}
