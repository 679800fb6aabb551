// Package netmap reads maps of networks in GML and GraphML, as the Internet Topology Zoo has them.
package netmap

import (
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"regexp"
	"slices"
	"strings"
)

// Item is a node or an edge. Its attributes have lower-case names, and include id, source and target.
type Item struct {
	Line       int
	Attributes map[string]string
}

// Map is a graph as its file has it.
type Map struct {
	Nodes, Edges []Item
	Directed     bool
}

// Decoder returns what reads a text, or nil if that is no map.
func Decoder(text string) func(name, text string) (*Map, error) {
	switch start := text[:min(len(text), 4096)]; {
	case strings.HasPrefix(strings.TrimSpace(start), "<") && strings.Contains(start, "<graphml"):
		return decodeGraphML
	case gmlStart.MatchString(start):
		return decodeGML
	}
	return nil
}

func (m *Map) add(kind string, item Item) {
	if kind == "node" {
		m.Nodes = append(m.Nodes, item)
	} else {
		m.Edges = append(m.Edges, item)
	}
}

var (
	gmlStart = regexp.MustCompile(`(?m)^\s*graph\s*\[`)
	gmlToken = regexp.MustCompile(`"[^"]*"?|#.*|[\[\]]|[^\s\[\]"]+`)
)

// decodeGML reads pairs of a key and a value, which may be a list of such pairs in brackets.
func decodeGML(name, text string) (*Map, error) {
	var (
		m    Map
		item Item
		open []string // the keys of the lists that have begun
		key  string
	)
	inItem := func() bool { return len(open) == 2 && open[0] == "graph" && (open[1] == "node" || open[1] == "edge") }
	line, counted := 1, 0
	for _, at := range gmlToken.FindAllStringIndex(text, -1) {
		line, counted = line+strings.Count(text[counted:at[0]], "\n"), at[0]
		switch token := text[at[0]:at[1]]; {
		case token[0] == '#':
		case token == "]" && key == "" && len(open) > 0:
			if inItem() {
				m.add(open[1], item)
			}
			open = open[:len(open)-1]
		case token == "]" || key == "" && (token == "[" || token[0] == '"'):
			return nil, fmt.Errorf("%s:%d: GML has keys with a value each, and %.40q is out of place", name, line,
				token)
		case key == "":
			key = strings.ToLower(token)
		case token == "[":
			if open, key = append(open, key), ""; inItem() {
				item = Item{line, map[string]string{}}
			}
		default:
			if inItem() {
				item.Attributes[key] = html.UnescapeString(strings.Trim(token, `"`))
			}
			m.Directed = m.Directed || len(open) == 1 && key == "directed" && token == "1"
			key = ""
		}
	}
	if len(open) > 0 || key != "" {
		return nil, fmt.Errorf("%s:%d: the file ends before its last bracket or quote is closed", name, line)
	}
	return &m, nil
}

// element is a key, a node or an edge of GraphML.
type element struct {
	ID      string `xml:"id,attr"`
	Name    string `xml:"attr.name,attr"`
	For     string `xml:"for,attr"`
	Source  string `xml:"source,attr"`
	Target  string `xml:"target,attr"`
	Default string `xml:"default"`
	Data    []struct {
		Key   string `xml:"key,attr"`
		Value string `xml:",chardata"`
	} `xml:"data"`
}

func decodeGraphML(name, text string) (*Map, error) {
	m, keys, decoder := new(Map), map[string]element{}, xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return m, nil
		}
		start, _ := token.(xml.StartElement)
		kind, e := start.Name.Local, element{}
		line, _ := decoder.InputPos()
		if kind == "key" || kind == "node" || kind == "edge" {
			err = decoder.DecodeElement(&e, &start)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case kind == "graph":
			m.Directed = slices.Contains(start.Attr, xml.Attr{Name: xml.Name{Local: "edgedefault"}, Value: "directed"})
		case kind == "key":
			keys[e.ID] = e
		case kind == "node" || kind == "edge":
			m.add(kind, Item{line, e.attributes(kind, keys)})
		}
	}
}

func (e *element) attributes(kind string, keys map[string]element) map[string]string {
	all := map[string]string{}
	for _, key := range keys {
		if key.Default != "" && (key.For == kind || key.For == "all") {
			all[strings.ToLower(key.Name)] = strings.TrimSpace(key.Default)
		}
	}
	for _, data := range e.Data {
		all[strings.ToLower(keys[data.Key].Name)] = strings.TrimSpace(data.Value)
	}
	all["id"], all["source"], all["target"] = e.ID, e.Source, e.Target
	return all
}
