package p4rt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
)

// Counter is an indexed counter of whatever program a device runs. Reading it
// needs no lock and no role, so it works beside any controller.
type Counter struct {
	Name    string // in full
	Size    int
	Packets bool // it is read in packets, and not in bytes

	client *Client
	id     uint32 // or 0 after a failure, since the device may have restarted
}

// FindCounter finds a counter by its name, or the end of that. Without a name it
// takes the program's only one, or that of the traffic which each port sent.
// The counter is read in bytes if it has them, unless packets are asked for.
func (c *Client) FindCounter(ctx context.Context, name string, packets bool) (*Counter, error) {
	config, err := c.pipeline(ctx, p4v1.GetForwardingPipelineConfigRequest_P4INFO_AND_COOKIE)
	if err != nil {
		return nil, err
	}
	found, err := chooseCounter(config.GetP4Info().GetCounters(), name)
	if err != nil {
		return nil, err
	}
	name, unit := found.GetPreamble().GetName(), found.GetSpec().GetUnit()
	if packets && unit == p4configv1.CounterSpec_BYTES {
		return nil, fmt.Errorf("the counter %q counts only bytes", name)
	}
	return &Counter{name, int(found.GetSize()), packets || unit == p4configv1.CounterSpec_PACKETS, c, found.GetPreamble().GetId()}, nil
}

func chooseCounter(counters []*p4configv1.Counter, wanted string) (*p4configv1.Counter, error) {
	var names []string
	var matches []*p4configv1.Counter
	for _, counter := range counters {
		name := counter.GetPreamble().GetName()
		if name == wanted || wanted == "" && len(counters) == 1 {
			return counter, nil
		}
		if names = append(names, name); strings.HasSuffix("."+name, "."+cmp.Or(wanted, "sent")) {
			matches = append(matches, counter)
		}
	}
	slices.Sort(names)
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(counters) == 0:
		return nil, errors.New("the program has no indexed counter")
	case wanted != "" && len(matches) == 0:
		return nil, fmt.Errorf("the program has no counter %q; it has %q", wanted, names)
	}
	return nil, fmt.Errorf("choose one of the program's counters with --counter: %q", names)
}

// Read returns the count at each index, in one call.
func (c *Counter) Read(ctx context.Context) ([]uint64, error) {
	if c.id == 0 {
		again, err := c.client.FindCounter(ctx, c.Name, c.Packets)
		if err != nil {
			return nil, err
		}
		if again.Size != c.Size || again.Packets != c.Packets {
			return nil, fmt.Errorf("the counter %q has changed its size or unit", c.Name)
		}
		c.id = again.id
	}
	entities, err := c.client.read(ctx, c.Name, counterEntity(c.id))
	if err != nil {
		c.id = 0
		return nil, err
	}
	counts := make([]uint64, c.Size)
	for _, entity := range entities {
		entry := entity.GetCounterEntry()
		count := entry.GetData().GetByteCount()
		if c.Packets {
			count = entry.GetData().GetPacketCount()
		}
		if index := entry.GetIndex().GetIndex(); index >= 0 && index < int64(c.Size) {
			counts[index] = uint64(count)
		}
	}
	return counts, nil
}

// counterEntity asks for every index of a counter.
func counterEntity(id uint32) *p4v1.Entity {
	return &p4v1.Entity{Entity: &p4v1.Entity_CounterEntry{CounterEntry: &p4v1.CounterEntry{CounterId: id}}}
}
