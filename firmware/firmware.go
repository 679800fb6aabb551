// Package firmware holds the hand-written sources that surround a compiled
// model on each target: parsing, the flow table, the banks and the probes.
package firmware

import "embed"

// P4 holds the templates of the bmv2 target, under p4/.
//
//go:embed p4
var P4 embed.FS
