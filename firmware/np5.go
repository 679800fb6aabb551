package firmware

import "embed"

// NP5 holds the templates of the np5 target, under np5/.
//
//go:embed np5
var NP5 embed.FS
