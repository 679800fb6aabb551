package device

import (
	"context"

	"github.com/wiresum/wiresum/traffic"
)

// Sighting is a packet as the model saw it, with its flow's verdict after it. The packet has no offsets.
type Sighting struct {
	Packet traffic.Packet
	Verdict
}

// Seer takes a sighting, and reports whether it wants more.
type Seer func(Sighting) bool

// Sampler is a device that can show the packets on which its verdicts rest.
type Sampler interface {
	// WatchPackets is Watch, and also shows a flow's packets until its verdict settles. Under load some are missing.
	WatchPackets(ctx context.Context, deliver func(Digest), see Seer) error
}
