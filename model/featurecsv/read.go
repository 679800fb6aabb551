package featurecsv

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/internal/csvin"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// Limits of a table, which is held in memory.
const (
	maxValues  = 1 << 28
	maxClasses = 1024
)

// IsTable tells a table from captures, by its name.
func IsTable(path string) bool {
	return slices.Contains([]string{".csv", ".tsv", ".txt"}, strings.ToLower(filepath.Ext(path)))
}

// Declared returns the declaration beside a table or, without one, that of the
// standard statistics among its columns.
func Declared(path string, warn func(string)) (*model.Declaration, error) {
	d, err := model.LoadDeclaration(DeclarationPath(path))
	if !errors.Is(err, fs.ErrNotExist) {
		return d, err
	}
	table, err := csvin.Open(path)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	d = model.StandardDeclaration()
	standard := len(d.Statistics)
	if d.Statistics = slices.DeleteFunc(d.Statistics, func(s traffic.Statistic) bool { return !table.Has(s.Name) }); len(d.Statistics) == 0 {
		return nil, fmt.Errorf("%s: no column is one of the standard statistics; declare how firmware computes the columns, with --features", path)
	}
	warn(fmt.Sprintf("%s has no declaration; using the %d of its %d columns that are among the %d standard statistics", path, len(d.Statistics), len(table.Columns), standard))
	return d, nil
}

// Read reads the declared columns of a labelled table, and passes over the
// others. Of the rows for a flow's prefixes it keeps the last, so that no flow
// is both trained and tested on.
func Read(path string, d *model.Declaration) (*traffic.Dataset, error) {
	if err := checkMeaning(path, d); err != nil {
		return nil, err
	}
	table, err := csvin.Open(path)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	r := &reader{table: table, Declaration: d, data: &traffic.Dataset{Columns: d.Inputs()}, classes: map[string]int{}, files: map[string]int{}, flows: map[flowID]seenFlow{}}
	if err := r.findColumns(); err != nil {
		return nil, err
	}
	for table.Next() {
		if err := r.add(); err != nil {
			return nil, err
		}
	}
	if err := table.Err(); err != nil {
		return nil, err
	}
	if len(r.data.Samples) == 0 {
		return nil, fmt.Errorf("%s: there is no row below the header", path)
	}
	r.sortClasses()
	return r.data, nil
}

// checkMeaning refuses a table whose own declaration gives the same names to other numbers.
func checkMeaning(path string, wanted *model.Declaration) error {
	own, err := model.LoadDeclaration(DeclarationPath(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if own.Window != wanted.Window {
		return fmt.Errorf("%s: the table covers %d packets of each flow, and %d are needed", DeclarationPath(path), own.Window, wanted.Window)
	}
	meanings := map[string]traffic.Statistic{}
	for _, s := range own.Inputs() {
		meanings[s.Name] = s
	}
	for _, want := range wanted.Inputs() {
		if s, ok := meanings[want.Name]; ok && (s.Op != want.Op || s.Field != want.Field || !slices.Equal(s.When, want.When)) {
			return fmt.Errorf("%s: the column %q is not computed in the way that is needed", DeclarationPath(path), want.Name)
		}
	}
	return nil
}

type reader struct {
	*model.Declaration
	table *csvin.Reader
	data  *traffic.Dataset

	inputs                    []int
	class, file, flow, packet int // the last three may be absent
	classes, files            map[string]int
	flows                     map[flowID]seenFlow
}

const absent = -1

type flowID struct {
	file int
	flow uint32
}

type seenFlow struct {
	sample int
	packet uint32
}

func (r *reader) findColumns() error {
	columns, err := names(r.data.Columns)
	if err != nil {
		return err
	}
	r.inputs = make([]int, len(columns))
	for i, name := range columns {
		if r.inputs[i], err = r.table.Column(name); err != nil {
			return fmt.Errorf("%w; `wiresum features` writes the columns that a model needs", err)
		}
	}
	optional := func(name string) (column int) {
		if column = absent; r.table.Has(name) && err == nil {
			column, err = r.table.Column(name)
		}
		return column
	}
	r.class, err = r.table.Column(classColumn, "label")
	r.file, r.flow, r.packet = optional(fileColumn), optional(flowColumn), optional(packetColumn)
	return err
}

func (r *reader) add() error {
	class, err := r.table.Name(r.class)
	switch {
	case err != nil:
		return err
	case class == "":
		return r.table.Errorf("the class is empty")
	case len(r.classes) > maxClasses:
		return r.table.Errorf("more than %d classes", maxClasses)
	case (len(r.data.Samples)+1)*(len(r.inputs)+sampleOverhead) > maxValues:
		return r.table.Errorf("the table is over the limit of %d rows of this width", len(r.data.Samples))
	}
	sample := traffic.Sample{Class: intern(r.classes, &r.data.Classes, class), Values: make([]uint32, len(r.inputs))}
	if r.file != absent {
		sample.Capture = intern(r.files, &r.data.Captures, r.table.Text(r.file))
	}
	for i, column := range r.inputs {
		if sample.Values[i], err = r.table.Whole(column, r.data.Columns[i].Largest(r.Window)); err != nil {
			return err
		}
	}
	counts := sample.Values
	for _, feature := range r.Features {
		packets := 0
		for _, count := range counts[:feature.Cells()] {
			packets += int(count)
		}
		if counts = counts[feature.Cells():]; packets < 1 && feature.Payloads == 0 || packets > r.Window {
			return r.table.Errorf("the columns of %q count %d packets, and a window has 1 to %d", feature.Name, packets, r.Window)
		}
	}
	return r.keep(sample)
}

// sampleOverhead is the size of a traffic.Sample, in values.
const sampleOverhead = 32

func (r *reader) keep(sample traffic.Sample) error {
	if r.flow == absent || r.packet == absent {
		r.data.Samples = append(r.data.Samples, sample)
		return nil
	}
	flow, flowErr := r.table.Whole(r.flow, 1<<32-1)
	packet, err := r.table.Whole(r.packet, model.MaxWindow)
	id := flowID{sample.Capture, flow}
	switch before, seen := r.flows[id]; {
	case !seen:
		r.flows[id], r.data.Samples = seenFlow{len(r.data.Samples), packet}, append(r.data.Samples, sample)
	case packet > before.packet:
		r.flows[id], r.data.Samples[before.sample] = seenFlow{before.sample, packet}, sample
	}
	return errors.Join(flowErr, err)
}

// intern returns the index of a name in a list, to which it adds a new one.
func intern(indices map[string]int, list *[]string, name string) int {
	index, known := indices[name]
	if !known {
		index, name = len(*list), strings.Clone(name)
		indices[name], *list = index, append(*list, name)
	}
	return index
}

// sortClasses gives the order that folders would have.
func (r *reader) sortClasses() {
	sorted := slices.Sorted(maps.Keys(r.classes))
	for i, sample := range r.data.Samples {
		r.data.Samples[i].Class, _ = slices.BinarySearch(sorted, r.data.Classes[sample.Class])
	}
	r.data.Classes = sorted
}
