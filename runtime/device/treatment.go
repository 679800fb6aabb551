package device

import (
	"fmt"
	"strings"
)

// String describes a treatment in the words of a config file.
func (t Treatment) String() string {
	if t.Drop {
		return "drop"
	}
	var parts []string
	if t.Mark {
		parts = append(parts, fmt.Sprintf("dscp %d", t.DSCP))
	}
	if t.Steer {
		parts = append(parts, fmt.Sprintf("port %d", t.Port))
	}
	if parts == nil {
		return "count"
	}
	return strings.Join(parts, " and ")
}
