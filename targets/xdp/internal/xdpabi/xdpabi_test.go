package xdpabi

import (
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/traffic"
)

func TestMain(m *testing.M) { modeltest.Main(m) }

func TestRowsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := Table{Offset: 64, Folded: rapid.Bool().Draw(t, "folded")}
		table.Table = ir.Table{
			Kind: ir.Weights, Keys: []int{3}, Lanes: rapid.IntRange(1, 9).Draw(t, "lanes"),
			Width: rapid.IntRange(1, 31).Draw(t, "width"),
		}
		stride := rapid.IntRange(table.Width+1, 32).Draw(t, "stride")
		for lane := range table.Lanes {
			table.Words = lane/(64/stride) + 1
			table.Cells = append(table.Cells, 64*(table.Words-1)+lane%(64/stride)*stride)
		}
		cell := rapid.Int64Range(-table.Largest(), table.Largest())
		var rows []ir.Row
		for range table.Rows() {
			rows = append(rows, rapid.SliceOfN(cell, table.Lanes, table.Lanes).Draw(t, "row"))
		}
		bank := make([]byte, table.End())
		table.Write(bank, rows)
		if diff := cmp.Diff(rows, table.Read(bank)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestRangesWithAStaleIndexAreAbsent(t *testing.T) {
	table := Table{Table: ir.Table{Kind: ir.Ranges, Keys: []int{300}, Lanes: 2, Width: 16}, Words: RangeWords}
	bank, rows := make([]byte, table.End()), make([]ir.Row, table.Rows())
	rows[0], rows[1] = ir.Row{0, 9}, ir.Row{10, 65535}
	table.Write(bank, rows)
	if diff := cmp.Diff(rows, table.Read(bank)); diff != "" {
		t.Fatal(diff)
	}
	bank[len(bank)-1]++
	if slices.ContainsFunc(table.Read(bank), func(r ir.Row) bool { return r != nil }) {
		t.Error("rows were read although their index is wrong")
	}
}

func TestSlotsAreSpreadLikeRandomOnes(t *testing.T) {
	const slots = 1 << 16
	for name, key := range map[string]func(i uint64) traffic.Key{
		"ports": func(i uint64) traffic.Key { return traffic.Key{HighPort: uint16(i)} },
		"addresses": func(i uint64) traffic.Key {
			return traffic.Key{Low: traffic.Address{Lower: i >> 8}, High: traffic.Address{Lower: i & 255}}
		},
		"prefixes": func(i uint64) traffic.Key {
			return traffic.Key{High: traffic.Address{Upper: i << 16}, IPv6: true}
		},
	} {
		filled := map[uint32]bool{}
		for i := range uint64(slots) {
			filled[Slot(key(i), slots)] = true
		}
		if share := float64(len(filled)) / slots; share < 0.62 { // 1 - 1/e is 0.632
			t.Errorf("%s fill %.3f of the slots", name, share)
		}
	}
}

// Firmware outlives the wiresum that loaded it.
func TestEachVersionStillDescribesItself(t *testing.T) {
	for _, file := range []string{"testdata/about-v1.json", "testdata/about-v2.json"} {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		a, err := DecodeAbout(append(text, 0, 0))
		if err != nil || len(a.Tables) != 4 || len(a.Accumulators) != 8 || a.Signature.Get("target") != "xdp" {
			t.Errorf("%s: %+v, %v", file, a, err)
		}
	}
}

// If this fails, raise the version.
func TestTheStructsOfVersion2(t *testing.T) {
	var sizes []int
	for _, s := range []*bpfcode.Struct{Control, Flow, Packet, Probe, Counters, ClassName} {
		sizes = append(sizes, s.Size())
	}
	if want := []int{34976, 72, 152, 32, 18600, 128}; !slices.Equal(sizes, want) {
		t.Errorf("the structs have %v bytes, want %v", sizes, want)
	}
}
