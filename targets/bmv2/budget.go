package bmv2

import (
	"fmt"

	"github.com/wiresum/wiresum/compiler/ir"
)

// The most that a program may have. Every table is a lookup on each packet.
const (
	maxWordBits   = 2048 // p4c's own limit; wider values take several words
	maxShift      = 256  // p4c assigns to a lane by a shift to the left, and allows none longer
	maxTables     = 4096
	maxEntries    = 1 << 18
	maxCells      = 1 << 25
	maxTableCells = 1 << 23 // so that both banks fit the one message of a Read
)

// Budget implements targets.Target.
func (Target) Budget(p *ir.Program) error {
	p = p.WithoutWalks()
	if len(p.Tables) > maxTables || p.Entries() > maxEntries || p.Cells() > maxCells {
		return fmt.Errorf("the model needs %d tables with %d entries of %d numbers, and bmv2's budget is %d, %d and %d",
			len(p.Tables), p.Entries(), p.Cells(), maxTables, maxEntries, maxCells)
	}
	for _, t := range p.Tables {
		if cells := t.Rows() * t.Lanes; cells > maxTableCells {
			return fmt.Errorf("the table %s needs %d numbers, and bmv2's budget is %d", t.Name, cells, maxTableCells)
		}
	}
	return nil
}
