package traffic

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiresum/wiresum/traffic/label"
)

// LabelOptions say how to read a file of labels.
type LabelOptions struct {
	// LabelColumn names the column of classes, if that has none of the usual names or is not the first choice.
	LabelColumn string
	// Rest is the class of the flows that no row labels. Without one, they are left out.
	Rest string
}

// labels is a file of labels, as it applies to one capture or to all.
type labels struct {
	rows    map[Key][]labelRow // in the order of the file
	classes []string
	files   map[string][]int32 // for each capture, the values of the column of files that mean it
	rest    string
	clock   *labelClock // nil if rows match at any time
}

type labelRow struct {
	rowTime
	class, file int32 // indices; file 0 is all
	line        int32
	votes       int32 // packets, where the file has a row for each and the majority counts; or else 0
}

// ReadLabels labels flows by a table or a Zeek log, in place of the folders. A
// row has a 5-tuple, in either direction, a class and, optionally, a time and
// the file of a capture. A flow has no label if its rows disagree.
func (c *Corpus) ReadLabels(path string, options LabelOptions) error {
	if label.IsUnknown(options.Rest) {
		return fmt.Errorf("%q is no class, so the rest cannot have it; call them \"other\"", options.Rest)
	}
	table, err := readLabelTable(path, options.LabelColumn, c.warnf)
	if err != nil {
		return err
	}
	l := &labels{rows: table.rows, classes: table.classes.values, files: c.matchFiles(path, table.files.values)}
	c.Classes = slices.Clone(l.classes)
	if l.rest = options.Rest; l.rest != "" {
		if known := label.Class(l.classes, l.rest); known >= 0 {
			l.rest = l.classes[known]
		} else {
			c.Classes = append(c.Classes, l.rest)
		}
	}
	slices.Sort(c.Classes)
	c.emptyClasses, c.flat, c.labelFile = nil, false, path
	for i := range c.Captures {
		c.Captures[i].Class, c.Captures[i].labels = "", l
	}
	if table.timed {
		if err := c.setLabelClock(l, table.twelveHours); err != nil {
			return err
		}
	}
	if disputed, line := l.disputes(l.clock); disputed > 0 {
		when := ""
		if l.clock != nil {
			when = " at one time"
		}
		c.warnf("%s: %d 5-tuples have more than one class%s, first on line %d; their flows get no label",
			path, disputed, when, line)
	}
	return nil
}

// ClassOf returns the label of a flow in the capture, or "". It needs the flow's key and times.
func (c Capture) ClassOf(flow *Flow) string {
	l := c.labels
	if l == nil {
		if label.IsUnknown(c.Class) {
			return ""
		}
		return c.Class
	}
	var best *labelRow
	var least time.Duration
	disputed := false
	rows := c.rowsOf(flow.Key)
	for i := range rows {
		row := &rows[i]
		distance, matches := l.clock.distance(&row.rowTime, flow)
		distance -= time.Duration(row.votes)
		switch {
		case !matches:
		case best == nil || distance < least:
			best, least, disputed = row, distance, false
		case distance == least && row.class != best.class && row.votes == 0:
			disputed = true
		}
	}
	if best == nil {
		return l.rest
	} else if disputed {
		return ""
	}
	return l.classes[best.class]
}

// rowsOf returns the rows of a 5-tuple that name the capture or, without any, those that name none.
func (c Capture) rowsOf(key Key) []labelRow {
	rows := c.labels.rows[key]
	if !slices.ContainsFunc(rows, func(row labelRow) bool { return row.file != 0 }) {
		return rows
	}
	names := []string{c.Name}
	if c.files != nil {
		names = *c.files.Load()
	}
	var own, general []labelRow
	for _, row := range rows {
		isNamed := func(name string) bool { return slices.Contains(c.labels.files[name], row.file) }
		if row.file == 0 {
			general = append(general, row)
		} else if slices.ContainsFunc(names, isNamed) {
			own = append(own, row)
		}
	}
	if len(own) > 0 {
		return own
	}
	return general
}

// disputes counts the 5-tuples that have two classes in one file and, by a clock, at one time.
func (l *labels) disputes(clock *labelClock) (tuples int, firstLine int32) {
	type occasion struct {
		file int32
		at   time.Duration
	}
	classes := map[occasion]int32{}
	for _, rows := range l.rows {
		if len(rows) == 1 {
			continue
		}
		clear(classes)
		for _, row := range rows {
			o := occasion{file: row.file}
			if clock != nil {
				o.at = row.start[0]
			}
			if class, seen := classes[o]; seen && class != row.class && row.votes == 0 {
				tuples, firstLine = tuples+1, min(cmp.Or(firstLine, row.line), row.line)
				break
			}
			classes[o] = row.class
		}
	}
	return tuples, firstLine
}

// matchFiles finds the captures that a table's names of files mean. The table may come from another
// machine, so only the ends of two paths must agree: each name means the captures that it fits best,
// unless another name, which contradicts it, fits them better.
func (c *Corpus) matchFiles(table string, names []string) map[string][]int32 {
	byBase := map[string][]string{}
	for _, capture := range c.Captures {
		byBase[filepath.Base(capture.Name)] = append(byBase[filepath.Base(capture.Name)], capture.Name)
	}
	fits := map[string]map[int32]pathFit{}
	for i, name := range names[1:] {
		var best []string
		var bestFit pathFit
		for _, capture := range byBase[name[strings.LastIndexAny(name, `/\`)+1:]] {
			if fit := fitPath(name, capture); fit.parts > bestFit.parts {
				best, bestFit = []string{capture}, fit
			} else if fit.parts == bestFit.parts {
				best = append(best, capture)
			}
		}
		if len(best) > 1 {
			c.warnf("%s: %q may be %s or %s, and labels both; add its folder", table, name, best[0], best[1])
		}
		for _, capture := range best {
			if fits[capture] == nil {
				fits[capture] = map[int32]pathFit{}
			}
			fits[capture][int32(i+1)] = bestFit
		}
	}
	files := map[string][]int32{}
	for capture, byName := range fits {
		most := slices.MaxFunc(slices.Collect(maps.Values(byName)), func(a, b pathFit) int { return a.parts - b.parts })
		for name, fit := range byName {
			if fit.whole || fit.parts == most.parts {
				files[capture] = append(files[capture], name)
			}
		}
	}
	return files
}

type pathFit struct {
	parts int  // that agree, from the end; one more if the two are spelt alike
	whole bool // all of the name agrees
}

func fitPath(name, capture string) (fit pathFit) {
	split := func(path string) []string {
		parts := strings.FieldsFunc(path, func(c rune) bool { return c == '/' || c == '\\' })
		return slices.DeleteFunc(parts, func(part string) bool { return part == "." })
	}
	absolute, _ := filepath.Abs(capture)
	named, own := split(name), split(cmp.Or(absolute, capture))
	for fit.parts < min(len(named), len(own)) && named[len(named)-1-fit.parts] == own[len(own)-1-fit.parts] {
		fit.parts++
	}
	if fit.whole = fit.parts == len(named); slices.Equal(named, split(capture)) {
		fit.parts, fit.whole = len(named)+1, true
	}
	return fit
}
