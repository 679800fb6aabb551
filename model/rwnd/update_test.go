package rwnd

import (
	"context"
	"errors"
	"testing"
)

// memory is a device that can lose the last row of a write.
type memory struct {
	Device
	live  Live
	banks [2]Table
	lossy bool
}

func (m *memory) SetPorts(context.Context, map[uint32]Port) error { return nil }
func (m *memory) Live(context.Context) (Live, error)              { return m.live, nil }

func (m *memory) SetLive(_ context.Context, live Live) error {
	m.live = live
	return nil
}

func (m *memory) Table(_ context.Context, bank uint32) (Table, error) {
	return m.banks[bank], nil
}

func (m *memory) SetTable(_ context.Context, bank uint32, t Table) error {
	if m.banks[bank] = t; m.lossy {
		m.banks[bank][Rows-1] = 0
	}
	return nil
}

func TestUpdateNeverTouchesTheLiveBank(t *testing.T) {
	m := new(memory)
	for _, step := range []struct {
		limit, liveLimit uint32
		lossy            bool
		live             Live
		err              error
	}{{1, 1, false, Live{0, 1}, nil}, {1, 1, false, Live{0, 1}, nil}, {2, 1, true, Live{0, 1}, ErrReadBack}, {2, 2, false, Live{1, 2}, nil}} {
		m.lossy = step.lossy
		_, after, err := Update(t.Context(), m, limitedTo(step.limit).Table, nil, 0)
		if !errors.Is(err, step.err) || after != step.live || m.live != after || m.banks[after.Bank] != limitedTo(step.liveLimit).Table {
			t.Fatalf("%+v: got %v, and %+v is live", step, err, m.live)
		}
	}
}
