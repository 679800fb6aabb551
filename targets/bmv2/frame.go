package bmv2

import (
	"fmt"
	"strings"
	"text/template"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/traffic"
)

// layouts write the declarations of package frame as P4, for the templates.
var layouts = template.FuncMap{"members": members, "unpack": unpack, "list": listMembers, "zeros": zeros}

// identifier keeps a name clear of P4's own words.
func identifier(name string) string {
	if name == string(traffic.Size) {
		return "ip_size"
	}
	return name
}

func members(s frame.Struct) string {
	var lines []string
	for _, m := range s {
		line := fmt.Sprintf("    %-8s %s;", fmt.Sprintf("bit<%d>", m.Bits), identifier(m.Name))
		if m.Doc != "" {
			line = fmt.Sprintf("%-27s // %s", line, m.Doc)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// unpack fills a struct from the variable "word", which has the first member at its top.
func unpack(variable string, s frame.Struct) string {
	var parts []string
	for i, m := range s {
		low := s[i+1:].Bits()
		parts = append(parts, fmt.Sprintf("word[%d:%d]", low+m.Bits-1, low))
	}
	return statement(variable+" = { ", parts, ", ", " };")
}

// listMembers writes a statement that names each member, after a prefix.
func listMembers(head, prefix string, s frame.Struct, separator, tail string) string {
	var names []string
	for _, m := range s {
		names = append(names, prefix+m.Name)
	}
	return statement(head, names, separator, tail)
}

func zeros(s frame.Struct) string { return strings.Repeat("0, ", len(s)-1) + "0" }

// statement wraps a list, within an action.
func statement(head string, items []string, separator, tail string) string {
	b := block{depth: 2}
	b.list(head, items, separator, tail)
	return strings.TrimSuffix(b.String(), "\n")
}
