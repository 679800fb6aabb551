package frame

import (
	"strings"
	"text/template"

	"github.com/wiresum/wiresum/traffic"
)

// Funcs gives the templates of hand-written firmware the declarations, as in {{range frame.Slot}}.
var Funcs = template.FuncMap{
	"frame": func() declarations {
		return declarations{Fields, Slot, Verdict, Digest, Probe, Events, Commands, Outcomes, Actions, Skips, constants{
			CPUPort: CPUPort, ProbeMagic: ProbeMagic, Classes: Classes,
			SkipCounters: SkipCounters, Exemptions: Exemptions,
			PeriodBits: PeriodBits, MaxVLANs: MaxVLANs, MaxLabels: MaxLabels, MaxIPHeader: MaxIPHeader,
			MaxTunnelHeader: MaxTunnelHeader, Ways: traffic.Ways, HeadSize: traffic.HeadSize, Absent: traffic.Absent,
			NoExcess: traffic.NoExcess, PortVXLAN: traffic.PortVXLAN, PortLinuxVXLAN: traffic.PortLinuxVXLAN,
			PortGeneve: traffic.PortGeneve, PortGTP: traffic.PortGTP,
		}}
	},
	"upper":   strings.ToUpper,
	"product": func(a, b int) int { return a * b },
	"sum":     func(a, b int) int { return a + b },
	"offset":  func(f traffic.Field) int { offset, _ := f.HeadOffset(); return offset },
}

type declarations struct {
	Fields, Slot, Verdict, Digest, Probe Struct
	Events, Commands, Outcomes, Actions  []string
	Skips                                []traffic.Skip
	constants
}

type constants struct {
	CPUPort, ProbeMagic, Classes, SkipCounters, Exemptions, PeriodBits int
	MaxVLANs, MaxLabels, MaxIPHeader, MaxTunnelHeader                  int
	Ways, HeadSize, Absent, NoExcess                                   int
	PortVXLAN, PortLinuxVXLAN, PortGeneve, PortGTP                     int
}
