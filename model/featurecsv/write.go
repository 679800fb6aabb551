// Package featurecsv writes and reads tables with a row per flow, of the inputs
// that firmware computes for a model.
package featurecsv

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/internal/csvout"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// The columns that are no inputs.
const (
	classColumn  = "class"
	fileColumn   = "file"
	flowColumn   = "flow"
	packetColumn = "packet"
)

var keyColumns = []string{fileColumn, flowColumn, packetColumn, "protocol", "source", "source_port", "destination", "destination_port"}

// DeclarationPath returns where the declaration of a table lies.
func DeclarationPath(table string) string {
	return strings.TrimSuffix(table, filepath.Ext(table)) + ".features.json"
}

// Options are the choices of Write. By default a row has only the inputs and the class.
type Options struct {
	Keys     bool // begin each row with the flow that it is about
	Prefixes bool // a row for each packet in the window, with Keys
}

// Summary is what Write wrote.
type Summary struct {
	Flows   int      `json:"flows"`
	Rows    int      `json:"rows"`
	Inputs  int      `json:"inputs"`
	Classes []string `json:"classes"` // that occur, sorted
}

// Write writes the table of a corpus. It has a class column if the corpus has labels.
func Write(ctx context.Context, w io.Writer, corpus *traffic.Corpus, d *model.Declaration, options Options) (Summary, error) {
	columns, err := names(d.Inputs())
	if err != nil {
		return Summary{}, err
	}
	t := &table{Options: options, Summary: Summary{Inputs: len(columns), Classes: []string{}}, declaration: d}
	if t.Keys = t.Keys || t.Prefixes; t.Keys {
		columns = slices.Concat(keyColumns, columns)
	}
	if len(corpus.Classes) > 0 {
		columns = append(columns, classColumn)
	}
	t.out = csvout.New(w, columns...)
	if err := corpus.EachFlow(d.Window, func(capture traffic.Capture, flow *traffic.Flow, class string) error {
		if err := t.add(capture.Name, flow.Number, flow, class); err != nil {
			return err
		}
		return ctx.Err()
	}); err != nil {
		return Summary{}, err
	}
	return t.Summary, t.out.Flush()
}

// names returns the names of the inputs, if they can be those of columns.
func names(inputs traffic.Statistics) (columns []string, err error) {
	taken := map[string]bool{"": true, classColumn: true}
	for _, name := range keyColumns {
		taken[name] = true
	}
	for _, input := range inputs {
		if taken[input.Name] {
			return nil, fmt.Errorf("the input %q needs a name of its own to be a column; rename it in the declaration", input.Name)
		}
		taken[input.Name], columns = true, append(columns, input.Name)
	}
	return columns, nil
}

type table struct {
	Options
	Summary
	declaration *model.Declaration
	out         *csvout.Writer
	packets     []traffic.Observation
}

func (t *table) add(file string, number int, flow *traffic.Flow, class string) error {
	t.Flows++
	if at, known := slices.BinarySearch(t.Classes, class); !known && class != "" {
		t.Classes = slices.Insert(t.Classes, at, class)
	}
	d := t.declaration
	counts, statistics := make([]uint32, d.Features.Inputs()), d.Statistics.Initial()
	t.packets = flow.AppendObservations(t.packets[:0], flow.Steps)
	for i := range t.packets {
		d.Statistics.Observe(statistics, &t.packets[i])
		var events [traffic.MaxFeatures]int
		for _, event := range d.Features.AppendEvents(events[:0], &t.packets[i]) {
			counts[event]++
		}
		if !t.Prefixes && i < len(t.packets)-1 {
			continue
		}
		if t.Keys {
			source, destination := flow.Key.Ends(flow.Steps[0].FromHigh)
			t.out.Text(file).Int(int64(number)).Int(int64(i + 1)).Text(flow.Key.Protocol.String()).
				Address(source.Addr()).Int(int64(source.Port())).Address(destination.Addr()).Int(int64(destination.Port()))
		}
		if err := t.endRow(slices.Concat(counts, statistics), class); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) endRow(values []uint32, class string) error {
	for _, value := range values {
		t.out.Int(int64(value))
	}
	if t.Rows++; class != "" {
		t.out.Text(class)
	}
	return t.out.EndRow()
}
