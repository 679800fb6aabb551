package csvin

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// openLog returns the rows of a file that has a record on each line and is no CSV, or nil.
func openLog(sample []byte, source io.Reader) rowReader {
	switch start := bytes.TrimSpace(sample); {
	case bytes.HasPrefix(start, []byte("#separator ")), bytes.HasPrefix(start, []byte("#fields\t")):
		return &zeekLog{lines: lines{in: bufio.NewReader(source)}, separator: "\t", unset: "-", empty: "(empty)"}
	case bytes.HasPrefix(start, []byte("{")):
		if columns := jsonKeys(start); len(columns) > 0 {
			return &jsonLog{lines: lines{in: bufio.NewReader(source)}, columns: columns}
		}
	}
	return nil
}

type lines struct {
	in   *bufio.Reader
	line int
}

// next returns the next line that is not blank.
func (l *lines) next() (string, error) {
	for {
		text, err := l.in.ReadString('\n')
		if err != nil && (text == "" || !errors.Is(err, io.EOF)) {
			return "", err
		}
		if l.line++; strings.TrimSpace(text) != "" {
			return strings.TrimSuffix(text, "\n"), nil
		}
	}
}

func (l *lines) FieldPos(int) (line, column int) { return max(l.line, 1), 1 }

func (l *lines) fail(problem string) error {
	return &csv.ParseError{StartLine: l.line, Err: errors.New(problem)}
}

// zeekLog reads Zeek's own format, in which lines that begin with # describe the others.
type zeekLog struct {
	lines
	separator, unset, empty string
	fields                  []string
	spaced                  bool // the last cell is several
}

// labelGap is what IoT-23 has in place of a tab before the two columns that it adds.
const labelGap = "   "

func (z *zeekLog) Read() ([]string, error) {
	for {
		line, err := z.next()
		if err != nil {
			return nil, err
		}
		if escaped, ok := strings.CutPrefix(line, "#separator "); ok {
			if z.separator, _ = strconv.Unquote(`"` + strings.TrimSpace(escaped) + `"`); z.separator == "" {
				return nil, z.fail("the separator cannot be read")
			}
			continue
		}
		switch directive, value, _ := strings.Cut(line, z.separator); {
		case directive == "#unset_field":
			z.unset = strings.TrimSpace(value)
		case directive == "#empty_field":
			z.empty = strings.TrimSpace(value)
		case directive == "#fields":
			z.spaced = strings.Contains(strings.TrimSpace(value), labelGap)
			if fields := z.split(value); z.fields == nil {
				z.fields = fields
				return fields, nil
			} else if !slices.Equal(fields, z.fields) {
				return nil, z.fail("the fields change here; logs that are joined must have the same")
			}
		case line[0] == '#':
		case z.fields == nil:
			return nil, z.fail("a row comes before #fields")
		default:
			return z.split(line), nil
		}
	}
}

func (z *zeekLog) split(line string) []string {
	if z.spaced {
		line = strings.ReplaceAll(line, labelGap, z.separator)
	}
	cells := strings.Split(line, z.separator)
	for i, cell := range cells {
		if cell = strings.TrimSpace(cell); cell == z.unset || cell == z.empty {
			cells[i] = ""
		}
	}
	return cells
}

// jsonLog reads an object from each line. Its columns are the keys in the sample.
type jsonLog struct {
	lines
	columns []string
	started bool
}

func jsonKeys(sample []byte) []string {
	object := map[string]json.RawMessage{} // each line adds its keys
	for line := range bytes.Lines(sample) {
		if json.Unmarshal(line, &object) != nil && len(object) == 0 {
			return nil
		}
	}
	// Zeek leaves out what is unset, and a scan has no service for a long time.
	if _, isZeek := object["conn_state"]; isZeek {
		object["service"], object["duration"] = nil, nil
	}
	return slices.Sorted(maps.Keys(object))
}

func (j *jsonLog) Read() ([]string, error) {
	if !j.started {
		j.started = true
		return j.columns, nil
	}
	line, err := j.next()
	if err != nil {
		return nil, err
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal([]byte(line), &object); err != nil {
		return nil, j.fail("this line is no JSON object: " + err.Error())
	}
	cells := make([]string, len(j.columns))
	for i, key := range j.columns {
		// A number keeps its digits, and null is empty.
		if value := object[key]; len(value) > 0 && json.Unmarshal(value, &cells[i]) != nil {
			cells[i] = string(value)
		}
	}
	return cells, nil
}
