package p4rt

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
)

var _ device.Restorable = (*Client)(nil)

// backup implements device.Backup. Of a user's own program it keeps only the
// classifier's entries: the others are their controller's.
type backup struct {
	client   *Client
	pipeline *p4v1.ForwardingPipelineConfig
	state    *device.State // nil until there is something to restore
	entries  []*p4v1.TableEntry
}

// NewBackup implements device.Restorable.
func (c *Client) NewBackup() device.Backup { return &backup{client: c} }

func (b *backup) Refresh(ctx context.Context) error {
	c := b.client
	state, same, err := b.compare(ctx)
	if err == nil && !state.Signature.Drives(state.Signature.Kind()) {
		return errors.New("the firmware is that of another release of wiresum, so it cannot be restored")
	}
	if err != nil || state.Live.Version == 0 || same && reflect.DeepEqual(state, b.state) {
		return err
	}
	fresh := backup{client: c, pipeline: b.pipeline, state: state}
	if !same {
		if fresh.pipeline, err = c.pipeline(ctx, p4v1.GetForwardingPipelineConfigRequest_ALL); err != nil {
			return err
		}
		if len(fresh.pipeline.GetP4DeviceConfig()) == 0 {
			return errors.New("the device does not give its program back, so it cannot be restored")
		}
	}
	if fresh.entries, err = c.readModelEntries(ctx); err != nil {
		return err
	}
	// A bank's header changes before its rows do, so an equal state proves
	// that the sealed banks were read whole. If not, the next call tries again.
	if state, same, err = fresh.compare(ctx); same && reflect.DeepEqual(state, fresh.state) {
		*b = fresh
	}
	return err
}

// compare returns the device's state, and whether it runs the backup's program.
func (b *backup) compare(ctx context.Context) (*device.State, bool, error) {
	state, err := b.client.State(ctx)
	if err != nil || b.pipeline == nil {
		return state, false, err
	}
	running, err := b.client.pipeline(ctx, p4v1.GetForwardingPipelineConfigRequest_P4INFO_AND_COOKIE)
	return state, proto.Equal(running.GetCookie(), b.pipeline.GetCookie()) && proto.Equal(running.GetP4Info(), b.pipeline.GetP4Info()), err
}

func (c *Client) readModelEntries(ctx context.Context) ([]*p4v1.TableEntry, error) {
	s, err := c.schema(ctx)
	if err != nil {
		return nil, err
	}
	var wanted []*p4v1.Entity
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		if strings.HasPrefix(name, s.prefix+"model.") {
			wanted = append(wanted, tableEntity(s.byName[name].entry()))
		}
	}
	entities, err := c.read(ctx, "both banks", wanted...)
	entries := make([]*p4v1.TableEntry, len(entities))
	for i, entity := range entities {
		entries[i] = entity.GetTableEntry()
		if t := s.byID[entries[i].GetTableId()]; t != nil {
			t.padRanges(entries[i])
		}
	}
	return entries, err
}

// padRanges makes an entry that was read fit to be written; see rangeEntry.
func (t *table) padRanges(entry *p4v1.TableEntry) {
	for key, field := range t.info.GetMatchFields() {
		if r := t.match(entry, key).GetRange(); r != nil {
			r.Low, r.High = padded(number(r.GetLow()), field.GetBitwidth()), padded(number(r.GetHigh()), field.GetBitwidth())
		}
	}
}

func (b *backup) Restore(ctx context.Context) (bool, error) {
	if wanted, err := b.wanted(ctx); !wanted {
		return false, err
	}
	s, err := b.client.lock(ctx)
	if err != nil {
		return false, err
	}
	defer s.Unlock()
	if wanted, err := b.wanted(ctx); !wanted { // a deploy may have been quicker
		return false, err
	}
	err = b.write(ctx, s)
	return err == nil, err
}

// wanted also holds for the program without a model, which is what an
// interrupted Restore leaves.
func (b *backup) wanted(ctx context.Context) (bool, error) {
	if b.state == nil {
		return false, nil
	}
	state, same, err := b.compare(ctx)
	if errors.Is(err, device.ErrNoProgram) {
		return true, nil
	}
	return err == nil && same && state.Live.Version == 0, err
}

// write names the live bank last, as an update does.
func (b *backup) write(ctx context.Context, s *session) error {
	if err := s.push(ctx, b.pipeline); err != nil {
		return err
	}
	if err := s.AddClasses(ctx, b.state.Classes); err != nil {
		return err
	}
	if err := s.WritePorts(ctx, &device.State{}, b.state.Config()); err != nil {
		return err
	}
	if b.state.Signature.Drives(bundle.Classifier) { // no packet has met a rule yet
		if err := s.writer.WriteRules(ctx, b.state.Rules); err != nil {
			return err
		}
	}
	if err := s.write(ctx, func(*schema) (updates []*p4v1.Update) {
		for _, entry := range b.entries {
			updates = append(updates, tableUpdate(p4v1.Update_INSERT, entry))
		}
		return updates
	}); err != nil {
		return err
	}
	for bank, header := range b.state.Headers {
		if header.Version != 0 {
			if err := s.WriteHeader(ctx, device.Bank(bank), header); err != nil {
				return err
			}
		}
	}
	return s.WriteLive(ctx, b.state.Live, b.state.Rules)
}
