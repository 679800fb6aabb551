package p4rt

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

// digestCheck is the time between two looks at whether digests still come: a
// new program starts without them, and a controller may have taken them.
const digestCheck = 500 * time.Millisecond

// Watch implements device.Device. Digests reach only a role's primary. So on
// BMv2 those that fall into an update are lost, and another controller ends the watch.
func (c *Client) Watch(ctx context.Context, deliver func(device.Digest)) error {
	s, err := c.fetchSchema(ctx)
	if err != nil {
		return err
	}
	digest, err := s.digest()
	if err != nil {
		return err
	}
	var latest atomic.Pointer[p4v1.MasterArbitrationUpdate]
	changed := make(chan struct{}, 1)
	watcher, err := c.openWatcher(ctx, func(message *p4v1.StreamMessageResponse) {
		if update := message.GetArbitration(); update != nil {
			latest.Store(update)
			select {
			case changed <- struct{}{}:
			default:
			}
		}
		if list := message.GetDigest(); list.GetDigestId() == digest {
			for _, data := range list.GetData() {
				if decoded, ok := decodeDigest(data); ok {
					deliver(decoded)
				}
			}
		}
	})
	if err != nil {
		return err
	}
	defer watcher.close()
	latest.CompareAndSwap(nil, watcher.first)
	for seen := (*p4v1.MasterArbitrationUpdate)(nil); ; {
		standing := latest.Load()
		switch {
		case isPrimary(standing):
			if standing != seen || !c.digestEnabled(ctx, digest) {
				if err := c.enableDigest(ctx, s, digest, watcher); err != nil && !errors.Is(err, device.ErrLostLock) {
					return err
				}
			}
		case standing == seen && !isWriter(standing.GetElectionId()): // it has outlasted a writer's first steps
			return fmt.Errorf("%w, with election id %s, and gets the verdicts",
				ErrOtherController, electionText(standing.GetElectionId()))
		}
		seen = standing
		select {
		case <-changed: // if this is of the update just seen, it must not count as time passing
			if latest.Load() == seen {
				seen = nil
			}
		case <-time.After(digestCheck):
		case <-ctx.Done():
			return ctx.Err()
		case <-watcher.ended:
			return c.explain("watching", watcher.err)
		}
	}
}

func (c *Client) openWatcher(ctx context.Context, receive func(*p4v1.StreamMessageResponse)) (*stream, error) {
	found, err := c.survey(ctx)
	role, election := "", &p4v1.Uint128{Low: watchElectionID}
	switch {
	case err != nil:
		return nil, err
	case found.arbitration == oneRole:
		return nil, errors.New("the server has no roles and promotes nobody, so a watcher would shut controllers out")
	case found.arbitration == byRole:
		role, election = watcherRole, &p4v1.Uint128{Low: 1} // some servers take 0 for no id
	}
	watcher, err := c.openStream(ctx, role, election, receive)
	if errors.Is(err, errElectionIDTaken) {
		return nil, errors.New("another wiresum is watching the device, and digests reach only one")
	}
	return watcher, err
}

func digestEntity(digest uint32, config *p4v1.DigestEntry_Config) *p4v1.Entity {
	entry := &p4v1.DigestEntry{DigestId: digest, Config: config}
	return &p4v1.Entity{Entity: &p4v1.Entity_DigestEntry{DigestEntry: entry}}
}

func (c *Client) digestEnabled(ctx context.Context, digest uint32) bool {
	entries, err := c.read(ctx, "the digest's configuration", digestEntity(digest, nil))
	return err == nil && len(entries) > 0
}

// enableDigest asks for every digest at once, and for none to be held back as a duplicate.
func (c *Client) enableDigest(ctx context.Context, s *schema, digest uint32, as *stream) error {
	entity := digestEntity(digest, &p4v1.DigestEntry_Config{MaxListSize: 1})
	err := c.write(ctx, s, as, []*p4v1.Update{{Type: p4v1.Update_MODIFY, Entity: entity}})
	if err != nil {
		err = c.write(ctx, s, as, []*p4v1.Update{{Type: p4v1.Update_INSERT, Entity: entity}})
	}
	return err
}

func decodeDigest(data *p4v1.P4Data) (device.Digest, bool) {
	members := data.GetStruct().GetMembers()
	if len(members) != len(frame.Digest) {
		return device.Digest{}, false
	}
	member := func(name string) uint64 { return number(members[frame.Digest.Index(name)].GetBitstring()) }
	key := append(make([]byte, traffic.KeySize), members[frame.Digest.Index("flow_key")].GetBitstring()...)
	return device.Digest{
		Sequence: uint32(member("sequence")), Verdict: device.ReadVerdict(member),
		Key: traffic.KeyFromBytes([traffic.KeySize]byte(key[len(key)-traffic.KeySize:])),
	}, true
}
