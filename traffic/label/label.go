// Package label matches the labels of data with the names of classes.
package label

import (
	"slices"
	"strings"
)

// CatchAll is the name of a class that stands for all traffic of no other class.
const CatchAll = "other"

// Class returns the index of the class that a label names, or -1. Letter case
// counts only where it tells two classes apart, so a folder MQTT is of the class mqtt.
func Class(classes []string, label string) int {
	if exact := slices.Index(classes, label); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(classes, func(class string) bool { return strings.EqualFold(class, label) })
}

// IsUnknown reports whether a label says that the class is not known, and so names none.
func IsUnknown(label string) bool { return strings.EqualFold(label, "unknown") }
