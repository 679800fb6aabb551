package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/forest"
)

// The trees grow to their full depth, with no limit on leaves.
func TestForestNeedsFewerTablesAndEntriesThanPlanter(t *testing.T) {
	const (
		public                        = "../../../shared/data/iot"
		trees, depth, packets         = 5, 8, 8
		planterTables, planterEntries = 46, 1651
	)
	if _, err := os.Stat(public); err != nil {
		t.Skip("the public IoT captures are absent")
	}
	options := forest.Options{Trees: trees, Depth: depth, Leaves: 1 << depth, Window: packets}
	for number := uint16(1); number <= packets; number++ {
		when := []traffic.Condition{{Field: traffic.Number, Min: number, Max: number}}
		options.Statistics = append(options.Statistics, traffic.Statistic{Name: fmt.Sprint("size_", number), Op: traffic.Last, Field: traffic.Size, When: when})
	}
	corpus, err := traffic.Find(nil, public)
	if err != nil {
		t.Fatal(err)
	}
	data, err := corpus.Dataset(model.DefaultWindow)
	if err != nil {
		t.Fatal(err)
	}
	m, err := forest.Train(t.Context(), data, options)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "forest.json")
	if err := m.Save(path); err != nil {
		t.Fatal(err)
	}
	r := trainJSON[ir.Resources](t, "compile", path, "--target", "bmv2", "-o", path+".bundle")
	t.Logf("%d tables, %d entries", r.Tables, r.Entries)
	if r.Tables < trees || r.Tables >= planterTables || r.Entries >= planterEntries {
		t.Errorf("Planter needs %d tables and %d entries", planterTables, planterEntries)
	}
}
