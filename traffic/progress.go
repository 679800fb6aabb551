package traffic

import (
	"io/fs"
	"os"
	"slices"
)

// byteMeter counts what is written to it.
type byteMeter struct {
	done, total int
	report      func(done, total int)
}

func (m *byteMeter) Write(b []byte) (int, error) {
	m.done += len(b)
	m.report(min(m.done, m.total), m.total) // a file may have grown
	return len(b), nil
}

// metered returns the captures, so that reading them reports to Progress.
func (c *Corpus) metered() []Capture {
	if c.Progress == nil {
		return c.Captures
	}
	meter, captures := &byteMeter{report: c.Progress}, slices.Clone(c.Captures)
	for i := range captures {
		if size := captures[i].size(); size > 0 {
			captures[i].progress, meter.total = meter, meter.total+int(size)
		}
	}
	return captures
}

// size is 0 for a pipe. A file that is missing is reported when it is opened.
func (c Capture) size() int64 {
	info, err := os.Stat(c.Name)
	if c.fsys != nil {
		info, err = fs.Stat(c.fsys, c.path)
	}
	if err != nil || !c.rereadable() {
		return 0
	}
	return info.Size()
}
