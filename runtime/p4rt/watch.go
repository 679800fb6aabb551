package p4rt

import (
	"context"
	"errors"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

// Watch implements device.Device. Digests reach only the primary, so those
// that fall into an update are lost.
func (c *Client) Watch(ctx context.Context, announce func(device.Announcement)) error {
	s, err := c.fetchSchema(ctx)
	if err != nil {
		return err
	}
	digest, err := s.digest()
	if err != nil {
		return err
	}
	marker, err := c.openStream(ctx, &p4v1.Uint128{Low: peekElectionID}, nil)
	if errors.Is(err, errElectionIDTaken) {
		return errors.New("another wiresum is watching the device, and digests reach only one")
	} else if err != nil {
		return err
	}
	defer marker.close()
	if err := checkPrimary(marker.first); errors.Is(err, ErrOtherController) {
		return err
	}

	promoted := make(chan struct{}, 1)
	notePromotion := func(update *p4v1.MasterArbitrationUpdate) {
		if update != nil && isPrimary(update) {
			select {
			case promoted <- struct{}{}:
			default:
			}
		}
	}
	watcher, err := c.openStream(ctx, &p4v1.Uint128{Low: watchElectionID}, func(message *p4v1.StreamMessageResponse) {
		notePromotion(message.GetArbitration())
		if list := message.GetDigest(); list.GetDigestId() == digest {
			for _, data := range list.GetData() {
				if announcement, ok := decodeAnnouncement(data); ok {
					announce(announcement)
				}
			}
		}
	})
	if err != nil {
		return err
	}
	defer watcher.close()
	notePromotion(watcher.first)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-watcher.ended:
			return c.explain("watching", watcher.err)
		case <-promoted: // the writer before may have loaded a new program
			if err := c.enableDigest(ctx, s, digest, watcher.election); err != nil && !errors.Is(err, device.ErrLostLock) {
				return err
			}
		}
	}
}

// enableDigest asks for every digest at once, and for none to be held back as a duplicate.
func (c *Client) enableDigest(ctx context.Context, s *schema, digest uint32, election *p4v1.Uint128) error {
	entity := func(config *p4v1.DigestEntry_Config) *p4v1.Entity {
		return &p4v1.Entity{Entity: &p4v1.Entity_DigestEntry{DigestEntry: &p4v1.DigestEntry{DigestId: digest, Config: config}}}
	}
	config := &p4v1.DigestEntry_Config{MaxListSize: 1}
	err := c.write(ctx, s, election, []*p4v1.Update{{Type: p4v1.Update_MODIFY, Entity: entity(config)}})
	if err != nil {
		err = c.write(ctx, s, election, []*p4v1.Update{{Type: p4v1.Update_INSERT, Entity: entity(config)}})
	}
	return err
}

func decodeAnnouncement(data *p4v1.P4Data) (device.Announcement, bool) {
	members := data.GetStruct().GetMembers()
	if len(members) != len(frame.Digest) {
		return device.Announcement{}, false
	}
	member := func(name string) uint64 { return number(members[frame.Digest.Index(name)].GetBitstring()) }
	key := append(make([]byte, traffic.KeySize), members[frame.Digest.Index("flow_key")].GetBitstring()...)
	return device.Announcement{
		Sequence: uint32(member("sequence")), Verdict: device.ReadVerdict(member),
		Key: traffic.KeyFromBytes([traffic.KeySize]byte(key[len(key)-traffic.KeySize:])),
	}, true
}
