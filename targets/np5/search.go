package np5

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/targets/np5/internal/asm"
	"github.com/wiresum/wiresum/targets/np5/internal/emit"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
	"github.com/wiresum/wiresum/targets/np5/internal/sim"
)

// searchImageFile holds one bank of a model table, an entry to a line.
func searchImageFile(t ir.Table) string { return t.Name + bundle.RowsExtension }

func addSearchImages(b *bundle.Bundle, image *isa.Image) {
	for _, t := range b.Program.Tables {
		named := func(s isa.Structure) bool { return s.Name == emit.TablePrefix+t.Name }
		b.Files[searchImageFile(t)] = searchImage(t, &image.Structures[slices.IndexFunc(image.Structures, named)],
			b.Contents[t.Name])
	}
}

func searchImage(t ir.Table, s *isa.Structure, rows []ir.Row) []byte {
	out := bytes.NewBufferString(asm.Notice)
	fmt.Fprintf(out, ";\n; One bank of %s, in hexadecimal: ", s.Name)
	switch t.Kind {
	case ir.Ranges:
		out.WriteString("a range's lowest and highest value, and its bin.\n")
	case ir.Weights:
		fmt.Fprintf(out, "the keys after the bank, then weights\n; of %d bits, sign and magnitude, "+
			"with the sign in the top bit.\n", t.Width+1)
	default:
		out.WriteString("the keys after the bank, then the cells.\n")
	}
	columns := columnsOf(s)
	for index, row := range rows {
		for i, number := range entryNumbers(t, index, row) {
			if i > 0 {
				out.WriteByte(' ')
			}
			fmt.Fprintf(out, "%0*x", (columns[i].Bits+3)/4, number)
		}
		out.WriteByte('\n')
	}
	return out.Bytes()
}

// columnsOf returns the field of each column. A range has two, and the bank none.
func columnsOf(s *isa.Structure) []isa.Field {
	columns := slices.Clone(s.Fields[min(1, len(s.Fields)):])
	if s.Ranged() {
		return slices.Insert(columns, len(s.Keys())-1, s.Fields[len(s.Keys())-1])
	}
	return columns
}

func entryNumbers(t ir.Table, index int, row ir.Row) (numbers []uint64) {
	if t.Kind == ir.Ranges {
		return []uint64{uint64(row[0]), uint64(row[1]), uint64(index)}
	}
	for _, key := range t.KeysOf(index) {
		numbers = append(numbers, uint64(key))
	}
	for _, cell := range row {
		if cell < 0 {
			cell = 1<<t.Width | -cell
		}
		numbers = append(numbers, uint64(cell))
	}
	return numbers
}

// boot returns a machine that runs a bundle's image, with its search images
// live in bank 0.
func boot(b *bundle.Bundle) (*sim.Machine, error) {
	if b.Target != bundle.NP5 {
		return nil, fmt.Errorf("the bundle is for %s; compile with --target %s", b.Target, bundle.NP5)
	}
	image, err := isa.Decode(b.Files[ImageFile])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ImageFile, err)
	}
	m := sim.New(image)
	for _, t := range b.Program.Tables {
		if err := loadSearchImage(m.Table(emit.TablePrefix+t.Name), string(b.Files[searchImageFile(t)])); err != nil {
			return nil, fmt.Errorf("%s: %w", searchImageFile(t), err)
		}
	}
	live := m.Table("live") // bank 0 gets version 1, in its header and then here
	if err := loadSearchImage(m.Table("bank_headers"), "1"); err != nil || live == nil || len(live.Defaults()) < 2 {
		return nil, fmt.Errorf("%s: the tables live and bank_headers are missing or were changed", ImageFile)
	}
	live.SetDefault(append([]uint64{0, 1}, live.Defaults()[2:]...))
	return m, nil
}

func loadSearchImage(t *sim.Table, text string) error {
	if t == nil || len(t.Shape.Keys()) == 0 {
		return fmt.Errorf("%s has no such table", ImageFile)
	}
	columns, keys := columnsOf(t.Shape), len(t.Shape.Keys())
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, ";")
		numbers, err := parseColumns(strings.Fields(line), columns)
		if err == nil && len(numbers) > 0 {
			numbers = slices.Insert(numbers, 0, 0) // the bank
			entry := sim.Entry{Keys: numbers[:keys], Values: numbers[keys:]}
			if t.Shape.Ranged() {
				entry.High, entry.Values = entry.Values[0], entry.Values[1:]
			}
			err = t.Put(entry)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return nil
}

func parseColumns(words []string, columns []isa.Field) (numbers []uint64, err error) {
	if len(words) != 0 && len(words) != len(columns) {
		return nil, fmt.Errorf("%d numbers for %d columns", len(words), len(columns))
	}
	for i, word := range words {
		number, err := strconv.ParseUint(word, 16, columns[i].Bits)
		if err != nil {
			return nil, fmt.Errorf("%.40q is no hexadecimal number of %d bits", word, columns[i].Bits)
		}
		numbers = append(numbers, number)
	}
	return numbers, nil
}
