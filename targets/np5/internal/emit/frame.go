package emit

import (
	"fmt"
	"strings"
	"text/template"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/internal/scalar"
	"github.com/wiresum/wiresum/targets/np5/internal/asm"
	"github.com/wiresum/wiresum/traffic"
)

// layouts write the declarations of package frame as assembly, for the templates.
var layouts = template.FuncMap{
	"constant": constant, "comment": comment, "fields": fields,
	"slot":      func() string { text, _ := slot(); return text },
	"headByte":  func(offset int) string { return asm.Bits(fmt.Sprint("head+", offset/8), 56-offset%8*8, 8) },
	"slotWords": func() int { _, words := slot(); return words },
}

func comment(line, doc string) string {
	if doc == "" {
		return line
	}
	return fmt.Sprintf("%-42s ; %s", line, doc)
}

func constant(name, value, doc string) string {
	return comment(fmt.Sprintf(".define %-19s %s", name+",", value), doc)
}

// aliases are the fields that the frame holds anyway, and that need no register of their own.
var aliases = map[traffic.Field]string{
	traffic.Midstream: "flow_midstream", traffic.Number: "flow_packets", traffic.Headers: "header_length",
}

func fields() string {
	var lines []string
	for _, m := range frame.Fields {
		if alias, held := aliases[traffic.Field(m.Name)]; held {
			lines = append(lines, constant("in."+m.Name, alias, m.Doc))
		} else {
			lines = append(lines, comment(".register in."+m.Name, m.Doc))
		}
	}
	return strings.Join(lines, "\n")
}

// slot packs a slot's members into the words that follow the key, and returns how many there are in all.
func slot() (defines string, words int) {
	const keyWords = 5
	var lines []string
	word, used := keyWords, 0
	for _, m := range frame.Slot {
		if used+m.Bits > scalar.WordBits {
			word, used = word+1, 0
		}
		lines = append(lines, constant("flow_"+m.Name, asm.Bits(fmt.Sprint("flow+", word), used, m.Bits), m.Doc))
		used += m.Bits
	}
	return strings.Join(lines, "\n"), word + 1
}
