// Package configfile reads the YAML that an operator writes: what a device
// does with each class, and which devices make up a fleet.
package configfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

const maxSize = 4 << 20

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

// parse hands use the file's one document, and puts the path and the line before any error.
func parse(path string, data []byte, use func(root *yaml.Node) error) error {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if at := bytes.IndexAny(data, "\t\u00a0"); err != nil && at >= 0 {
			return fmt.Errorf("%w; line %d has a tab or a no-break space, where YAML wants plain spaces",
				locate(path, err), 1+bytes.Count(data[:at], []byte("\n")))
		} else if err != nil {
			return locate(path, err)
		} else if !empty(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
	switch {
	case len(documents) == 0:
		return fmt.Errorf("%s is empty", path)
	case len(documents) > 1:
		return locate(path, errorAt(documents[1], "a second YAML document; the file must be one"))
	}
	// The version comes first, since a newer file may have keys that we lack.
	var file struct{ Version yaml.Node }
	if documents[0].Load(&file, repeats) == nil && !file.Version.IsZero() && resolve(&file.Version).Value != "1" {
		return locate(path, errorAt(&file.Version, "version %q; this wiresum reads version 1", file.Version.Value))
	}
	return locate(path, use(documents[0]))
}

func locate(path string, err error) error {
	if at, ok := errors.AsType[*yaml.LoadError](err); ok {
		if inner, ok := errors.AsType[*yaml.LoadError](at.Unwrap()); ok {
			return locate(path, inner) // each level of the file wraps the error once more
		}
		return fmt.Errorf("%s:%d: %s", path, at.Mark.Line, at.Message)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func errorAt(n *yaml.Node, format string, args ...any) error {
	return &yaml.LoadError{Mark: yaml.Mark{Line: n.Line}, Message: fmt.Sprintf(format, args...)}
}

func expected(n *yaml.Node, what string) error {
	found := strconv.Quote(n.Value)
	switch {
	case n.Kind == yaml.MappingNode:
		found = "a mapping"
	case n.Kind == yaml.SequenceNode:
		found = "a list"
	case empty(n):
		found = "nothing"
	}
	return errorAt(n, "expected %s, and found %s", what, found)
}

// blank retags a null, which the library would take for a zero without asking the value's type.
const blank = "!blank"

func resolve(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

func empty(n *yaml.Node) bool { return n.IsZero() || n.Tag == "!!null" || n.Tag == blank }

// repeats leaves repeated keys to load, since the library compares every pair of keys.
var repeats = yaml.WithUniqueKeys(false)

// load fills a struct or a map from a mapping, which may be left empty. Unknown and repeated keys are errors.
func load[T any](n *yaml.Node, into *T) error {
	if n = resolve(n); empty(n) {
		return nil
	} else if n.Kind != yaml.MappingNode {
		return expected(n, "`key: value` pairs")
	}
	lines := map[string]int{}
	for i, child := range n.Content {
		if child = resolve(child); empty(child) {
			child.Tag = blank
		}
		switch line, repeated := lines[child.Value]; {
		case i%2 == 1: // a value
		case child.Tag == "!!merge":
			return errorAt(child, "merge keys (<<) are not read; write the keys out")
		case repeated:
			return errorAt(child, "%q is already on line %d", child.Value, line)
		default:
			lines[child.Value] = child.Line
		}
	}
	err := n.Load(into, yaml.WithKnownFields(), repeats)
	if at, ok := errors.AsType[*yaml.LoadError](err); ok {
		// The library names a Go type, where an operator needs the keys.
		if key, ok := strings.CutSuffix(at.Message, fmt.Sprintf(" not found in type %T", *into)); ok {
			at.Message = fmt.Sprintf("unknown key %q; here it can be %s", strings.TrimPrefix(key, "field "), keys[T]())
		}
		return at
	}
	return err
}

func keys[T any]() string {
	var names []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if !field.Anonymous {
			names = append(names, cmp.Or(field.Tag.Get("yaml"), strings.ToLower(field.Name)))
		}
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// number reads decimal even after a leading zero, where YAML would read octal.
func number[T ~uint8 | ~uint16 | ~uint32 | ~uint64](n *yaml.Node, into *T, least, most T) error {
	digits, base := n.Value, 10
	if hex, ok := strings.CutPrefix(digits, "0x"); ok {
		digits, base = hex, 16
	}
	x, err := strconv.ParseUint(digits, base, 64)
	if *into = T(x); err != nil || x < uint64(least) || x > uint64(most) {
		return expected(n, fmt.Sprintf("a whole number from %d to %d", least, most))
	}
	return nil
}

type boolean bool

func (b *boolean) UnmarshalYAML(n *yaml.Node) error {
	word := strings.ToLower(n.Value)
	if *b = word == "true" || word == "yes" || word == "on"; !*b && word != "false" && word != "no" && word != "off" {
		return expected(n, "true or false")
	}
	return nil
}
