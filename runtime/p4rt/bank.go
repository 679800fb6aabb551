package p4rt

import (
	"context"
	"fmt"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/runtime/device"
)

var _ device.RowReader = (*Client)(nil)

// ReadBank implements device.Device.
func (c *Client) ReadBank(ctx context.Context, program *ir.Program, bank device.Bank) (ir.Contents, error) {
	// P4Runtime cannot select by a part of the key, so both banks come.
	return c.readBank(ctx, program, bank, func(t *modelTable) []*p4v1.Entity { return []*p4v1.Entity{tableEntity(t.entry())} })
}

// ReadRows implements device.RowReader.
func (c *Client) ReadRows(ctx context.Context, program *ir.Program, bank device.Bank, changes []device.Change) (ir.Contents, error) {
	return c.readBank(ctx, program, bank, func(t *modelTable) (wanted []*p4v1.Entity) {
		for _, change := range changes {
			if change.Table != t.shape.Name {
				continue
			}
			// A range is no fixed key, and a server may refuse a key that is absent.
			if t.shape.Kind == ir.Ranges || change.New == nil {
				return []*p4v1.Entity{tableEntity(t.entry())}
			}
			wanted = append(wanted, tableEntity(t.keyEntry(bank, change.Row)))
		}
		return wanted
	})
}

// cellsPerRead is when to stop adding tables to a Read, which BMv2 answers in one message.
const cellsPerRead = 1 << 20

func (c *Client) readBank(ctx context.Context, program *ir.Program, bank device.Bank, choose func(*modelTable) []*p4v1.Entity) (ir.Contents, error) {
	s, err := c.schema(ctx)
	if err != nil {
		return nil, err
	}
	contents, tables := ir.Contents{}, map[uint32]*modelTable{}
	var wanted []*p4v1.Entity
	var responses []*emptypb.Empty // which keep all their bytes, as unknown fields
	cells := 0
	for i, shape := range program.Tables {
		t, err := s.modelTable(shape)
		if err != nil {
			return nil, err
		}
		tables[t.id()], contents[shape.Name], wanted = t, make([]ir.Row, shape.Rows()), append(wanted, choose(t)...)
		if cells += shape.Rows() * shape.Lanes; i < len(program.Tables)-1 && cells < cellsPerRead {
			continue
		}
		if len(wanted) > 0 {
			if err := readInto(ctx, c, fmt.Sprintf("bank %d", bank), wanted, &responses); err != nil {
				return nil, err
			}
		}
		wanted, cells = nil, 0
	}
	for _, response := range responses {
		if err := eachEntry(response.ProtoReflect().GetUnknown(), func(entry *rawEntry) error {
			if t := tables[entry.table]; t != nil && t.rawKey(entry, 0) == uint64(bank) {
				return t.place(entry, contents[t.shape.Name])
			}
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

func (t *modelTable) place(entry *rawEntry, rows []ir.Row) error {
	index, row := t.index(entry), t.decode(entry)
	if t.shape.Kind == ir.Ranges && (index < 0 || rows[index] != nil) {
		return fmt.Errorf("table %s has an entry for %d..%d in bank %d that wiresum did not write; delete it", t.name(), row[0], row[1], t.rawKey(entry, 0))
	}
	if index >= 0 {
		rows[index] = row
	}
	return nil
}
