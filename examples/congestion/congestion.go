// Package congestion embeds the scenarios of `wiresum congestion lab`.
package congestion

import "embed"

// Scenarios holds a JSON file for each. Their flow sizes follow the web-search
// workload of Alizadeh et al., "Data Center TCP" (SIGCOMM 2010).
//
//go:embed *.json
var Scenarios embed.FS
