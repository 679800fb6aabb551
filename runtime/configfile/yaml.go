// Package configfile reads the YAML that an operator writes: what a device
// does with each class, and which devices make up a fleet.
package configfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxSize = 4 << 20
	version = 1
)

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if len(data) > maxSize {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, maxSize>>20)
	}
	return data, err
}

// A value is a part of a file, which knows where it stands.
type value struct {
	*yaml.Node
	path string
}

// fields says what to do with the value of each key that a mapping may have.
type fields map[string]func(value) error

// parse reads a file that is one mapping, with an optional version.
func parse(path string, data []byte, top fields) error {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var documents []value
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return syntaxError(path, data, err)
		}
		if root := (value{&document, path}).child(0); !root.empty() {
			documents = append(documents, root)
		}
	}
	switch {
	case len(documents) == 0:
		return fmt.Errorf("%s is empty", path)
	case len(documents) > 1:
		return documents[1].errorf("a second YAML document; the file must be one")
	}
	// The version comes first, since a newer file may have keys that we lack.
	if err := documents[0].pairs(checkVersion); err != nil {
		return err
	}
	top["version"] = func(value) error { return nil }
	return documents[0].fields(top)
}

// syntaxError also points to white space that looks right and is not.
func syntaxError(path string, data []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if at := bytes.IndexAny(data, "\t\u00a0"); at >= 0 {
		message += fmt.Sprintf("; line %d has a tab or a no-break space, where YAML wants plain spaces", 1+bytes.Count(data[:at], []byte("\n")))
	}
	return fmt.Errorf("%s: %s", path, message)
}

func checkVersion(key, v value) error {
	if key.Value == "version" && v.Value != strconv.Itoa(version) {
		return v.errorf("version %q; this wiresum reads version %d", v.Value, version)
	}
	return nil
}

func (v value) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", v.path, v.Line, fmt.Sprintf(format, args...))
}

func (v value) child(i int) value {
	node := v.Content[i]
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return value{node, v.path}
}

func (v value) empty() bool { return v.Tag == "!!null" }

func (v value) found() string {
	switch {
	case v.Kind == yaml.MappingNode:
		return "a mapping"
	case v.Kind == yaml.SequenceNode:
		return "a list"
	case v.empty():
		return "nothing"
	}
	return strconv.Quote(v.Value)
}

// pairs visits a mapping, which may be left empty.
func (v value) pairs(visit func(key, v value) error) error {
	if v.Kind != yaml.MappingNode && !v.empty() {
		return v.errorf("expected `key: value` pairs, and found %s", v.found())
	}
	lines := map[string]int{}
	for i := 0; i+1 < len(v.Content); i += 2 {
		key := v.child(i)
		switch line, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return key.errorf("expected a key, and found %s", key.found())
		case key.Tag == "!!merge":
			return key.errorf("merge keys (<<) are not read; write the keys out")
		case repeated:
			return key.errorf("%q is already on line %d", key.Value, line)
		}
		lines[key.Value] = key.Line
		if err := visit(key, v.child(i+1)); err != nil {
			return err
		}
	}
	return nil
}

func (v value) fields(known fields) error {
	return v.pairs(func(key, v value) error {
		if set, ok := known[key.Value]; ok {
			return set(v)
		}
		return key.errorf("unknown key %q; here it can be %s", key.Value, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	})
}

// number reads decimal even after a leading zero, where YAML would read octal.
func (v value) number(least, most uint64) (uint64, error) {
	digits, base := v.Value, 10
	if hex, ok := strings.CutPrefix(digits, "0x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil || n < least || n > most {
		return 0, v.errorf("expected a whole number from %d to %d, and found %s", least, most, v.found())
	}
	return n, nil
}

func boolean(to *bool) func(value) error {
	return func(v value) error {
		switch strings.ToLower(v.Value) {
		case "true", "yes", "on":
			*to = true
		case "false", "no", "off":
			*to = false
		default:
			return v.errorf("expected true or false, and found %s", v.found())
		}
		return nil
	}
}

func text(to *string) func(value) error {
	return func(v value) error {
		if v.Kind != yaml.ScalarNode || v.empty() {
			return v.errorf("expected text, and found %s", v.found())
		}
		*to = v.Value
		return nil
	}
}
