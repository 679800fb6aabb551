package rwnd

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrReadBack means that a device did not hold what was written to it.
var ErrReadBack = errors.New("the idle bank differs from what was written to it, and was not made live")

// Update makes a table live, unless it is: it writes the idle bank, reads it
// back, and switches banks in one write. A packet makes one lookup, so wherever
// this is interrupted, each window is the old policy's or the new one's.
//
// The ports in rates, in Mbit/s and with that round trip, come under its control;
// others stay as they are.
func Update(ctx context.Context, d Device, table Table, rates map[uint32]float64, rtt time.Duration) (before, after Live, err error) {
	if before, err = d.Live(ctx); err != nil {
		return before, before, err
	}
	ports := map[uint32]Port{}
	for number, rate := range rates {
		ports[number] = PortOf(rate, rtt)
	}
	if err := d.SetPorts(ctx, ports); err != nil {
		return before, before, err
	}
	after = Live{Version: before.Version + 1}
	if before.Version != 0 {
		if held, err := d.Table(ctx, before.Bank); err != nil || held == table {
			return before, before, err
		}
		after.Bank = 1 - before.Bank
	}
	if err := d.SetTable(ctx, after.Bank, table); err != nil {
		return before, before, err
	}
	if held, err := d.Table(ctx, after.Bank); err != nil {
		return before, before, err
	} else if held != table {
		return before, before, ErrReadBack
	}
	return before, after, d.SetLive(ctx, after)
}

// Rates checks capacities in Mbit/s, and turns the names of their ports into numbers.
func Rates(d Device, named map[string]float64) (map[uint32]float64, error) {
	rates := map[uint32]float64{}
	for name, rate := range named {
		number, err := d.PortNumber(name)
		if err != nil {
			return nil, err
		}
		if !(rate >= minRate && rate <= maxRate) {
			return nil, fmt.Errorf("the port %s: its capacity must be from %g to %d Mbit/s", name, minRate, maxRate)
		}
		rates[number] = rate
	}
	return rates, nil
}
