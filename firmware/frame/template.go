package frame

import (
	"strings"
	"text/template"

	"github.com/wiresum/wiresum/traffic"
)

// Funcs gives the templates of hand-written firmware the declarations, as in {{range frame.Slot}}.
var Funcs = template.FuncMap{
	"frame": func() declarations {
		return declarations{
			Fields, Slot, Verdict, Digest, Probe, Events, Skips,
			CPUPort, ProbeMagic, Classes, SkipCounters, DefaultSettle, MaxVLANs, MaxIPHeader,
		}
	},
	"upper": strings.ToUpper,
}

type declarations struct {
	Fields, Slot, Verdict, Digest, Probe Struct
	Events                               []string
	Skips                                []traffic.Skip

	CPUPort, ProbeMagic, Classes, SkipCounters, DefaultSettle, MaxVLANs, MaxIPHeader int
}
