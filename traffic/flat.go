package traffic

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/internal/unpack"
	"github.com/wiresum/wiresum/traffic/label"
)

// maxFlatClasses is the most that a model can have. A folder with more names is just a heap of captures.
const maxFlatClasses = 64

var (
	serial         = regexp.MustCompile(`[-_. ]+\(?\d.*$`)        // mqtt_1a, mqtt (2), mqtt-2024-01-31
	attachedSerial = regexp.MustCompile(`^(.*\D)(\d+)[a-zA-Z]?$`) // email1a, but also pop3
)

// labelByNames labels the files of a directory that has no class folders, if their names give two classes.
func (c *Corpus) labelByNames() {
	names := make([]string, len(c.Captures))
	for i, capture := range c.Captures {
		if capture.fsys == nil || capture.Class != "" {
			return
		}
		name := unpack.TrimExtension(filepath.Base(capture.Name))
		name = captureExtension.ReplaceAllString(name, "")
		names[i] = cmp.Or(serial.ReplaceAllString(name, ""), name)
	}
	dropAttachedSerials(names)
	var classes []string
	for i, name := range names {
		if known := label.Class(classes, name); known >= 0 {
			names[i] = classes[known]
		} else if !label.IsUnknown(name) {
			classes = append(classes, name)
		}
		if len(classes) > maxFlatClasses || name == "" {
			return
		}
	}
	if len(classes) < 2 {
		return
	}
	c.Classes, c.flat = classes, true
	for i := range c.Captures {
		c.Captures[i].Class = names[i]
	}
}

// dropAttachedSerials takes a number for a serial only where the count begins at 0 or 1.
// So email1a and email2 are one class, and http and http2 are two.
func dropAttachedSerials(names []string) {
	counted := map[string]bool{}
	for _, name := range names {
		m := attachedSerial.FindStringSubmatch(name)
		if m != nil && slices.Contains([]string{"", "1"}, strings.TrimLeft(m[2], "0")) {
			counted[m[1]] = true
		}
	}
	for i, name := range names {
		if m := attachedSerial.FindStringSubmatch(name); m != nil && counted[m[1]] {
			names[i] = m[1]
		}
	}
}
