package p4rtserver

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// fullList is the size of a list if the controller sets none. With no
	// timeout either, nothing is sent before that many samples differ.
	fullList = 1024

	// shortestTimeout is the least that BMv2 makes of a timeout other than 0.
	shortestTimeout = 100 * time.Millisecond
)

// A digest gathers samples into lists for the primary.
type digest struct {
	id   uint32
	wrap func(members []*p4v1.P4Data) *p4v1.P4Data
	send func(*p4v1.StreamMessageResponse)

	mu      sync.Mutex
	entry   *p4v1.DigestEntry // nil until the controller subscribes
	listID  uint64            // of the last list sent
	pending []*p4v1.P4Data
	samples []string // of pending

	batch      map[string]bool // equal samples in one batch are merged
	batchStart time.Time

	muted   map[string]bool     // samples that await an acknowledgement
	unacked map[uint64][]string // the same, by list
}

func newDigest(info *configv1.Digest, types *configv1.P4TypeInfo, send func(*p4v1.StreamMessageResponse)) (*digest, error) {
	d := &digest{id: info.GetPreamble().GetId(), send: send}
	var members []*configv1.P4DataTypeSpec
	switch spec := info.GetTypeSpec(); {
	case spec.GetStruct() != nil:
		for _, m := range types.GetStructs()[spec.GetStruct().GetName()].GetMembers() {
			members = append(members, m.GetTypeSpec())
		}
		d.wrap = func(m []*p4v1.P4Data) *p4v1.P4Data {
			return &p4v1.P4Data{Data: &p4v1.P4Data_Struct{Struct: &p4v1.P4StructLike{Members: m}}}
		}
	case spec.GetTuple() != nil:
		members = spec.GetTuple().GetMembers()
		d.wrap = func(m []*p4v1.P4Data) *p4v1.P4Data {
			return &p4v1.P4Data{Data: &p4v1.P4Data_Tuple{Tuple: &p4v1.P4StructLike{Members: m}}}
		}
	default:
		members = append(members, spec)
		d.wrap = func(m []*p4v1.P4Data) *p4v1.P4Data { return m[0] }
	}
	for _, m := range members {
		if m.GetBitstring().GetBit() == nil {
			return nil, fmt.Errorf("digest %s has a member that is no bit<W>", info.GetPreamble().GetName())
		}
	}
	return d, nil
}

func (p *program) digest(id uint32) (*digest, error) {
	if d := p.digests[id]; d != nil {
		return d, nil
	}
	return nil, status.Errorf(codes.NotFound, "%d is not the id of a digest", id)
}

var errNoSubscription = status.Error(codes.NotFound, "the digest is not configured")

func (p *program) readDigest(id uint32, found *entities) error {
	if id == 0 {
		return unimplemented("reading all digest entries")
	}
	d, err := p.digest(id)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.entry == nil {
		return errNoSubscription
	}
	found.add(&p4v1.Entity{Entity: &p4v1.Entity_DigestEntry{DigestEntry: d.entry}})
	return nil
}

func (d *digest) configure(op p4v1.Update_Type, e *p4v1.DigestEntry) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case op != p4v1.Update_INSERT && op != p4v1.Update_MODIFY && op != p4v1.Update_DELETE:
		return errUpdateType
	case op == p4v1.Update_INSERT && d.entry != nil:
		return status.Error(codes.AlreadyExists, "the digest is configured already")
	case op != p4v1.Update_INSERT && d.entry == nil:
		return errNoSubscription
	case op == p4v1.Update_MODIFY:
		d.flush()
		d.entry = e
	case op == p4v1.Update_INSERT:
		d.entry = e
		d.batch, d.muted, d.unacked = map[string]bool{}, map[string]bool{}, map[uint64][]string{}
	default:
		d.entry, d.pending, d.samples = nil, nil, nil
	}
	return nil
}

// add takes one packet's sample.
func (d *digest) add(members [][]byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.entry == nil || len(members) == 0 {
		return
	}
	config := d.entry.GetConfig()
	size, timeout := int(config.GetMaxListSize()), time.Duration(config.GetMaxTimeoutNs())
	if size <= 0 {
		size = fullList
	}
	sample := string(bytes.Join(members, nil))
	if d.muted[sample] || d.repeats(sample, size, timeout) {
		return
	}
	data := make([]*p4v1.P4Data, len(members))
	for i, m := range members {
		data[i] = &p4v1.P4Data{Data: &p4v1.P4Data_Bitstring{Bitstring: shortest(m)}}
	}
	d.pending, d.samples = append(d.pending, d.wrap(data)), append(d.samples, sample)

	// With a timeout and without acknowledgements, BMv2 lets a list outgrow its size.
	if timeout > 0 && config.GetAckTimeoutNs() == 0 {
		size = max(size, fullList)
	}
	if len(d.pending) >= size {
		d.flush()
	} else if len(d.pending) == 1 && timeout > 0 {
		d.flushAfter(max(timeout, shortestTimeout))
	}
}

// repeats adds sample to the current batch, and reports whether it was there.
func (d *digest) repeats(sample string, size int, timeout time.Duration) bool {
	if len(d.batch) == 0 || len(d.batch) >= size || timeout > 0 && time.Since(d.batchStart) > timeout {
		clear(d.batch)
		d.batchStart = time.Now()
	}
	seen := d.batch[sample]
	d.batch[sample] = true
	return seen
}

func (d *digest) flushAfter(delay time.Duration) {
	last := d.listID
	time.AfterFunc(delay, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.listID == last {
			d.flush()
		}
	})
}

// flush sends the pending list. The caller holds mu.
func (d *digest) flush() {
	if len(d.pending) == 0 {
		return
	}
	d.listID++
	list := &p4v1.DigestList{DigestId: d.id, ListId: d.listID, Data: d.pending, Timestamp: time.Now().UnixNano()}
	if timeout := time.Duration(d.entry.GetConfig().GetAckTimeoutNs()); timeout > 0 {
		d.unacked[d.listID] = d.samples
		for _, sample := range d.samples {
			d.muted[sample] = true
		}
		time.AfterFunc(max(timeout, shortestTimeout), func() { d.acknowledge(list.GetListId()) })
	}
	d.pending, d.samples = nil, nil
	d.send(&p4v1.StreamMessageResponse{Update: &p4v1.StreamMessageResponse_Digest{Digest: list}})
}

func (d *digest) acknowledge(listID uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, sample := range d.unacked[listID] {
		delete(d.muted, sample)
	}
	delete(d.unacked, listID)
}
