package traffic

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/wiresum/wiresum/internal/unpack"
)

// How programs name the files of one capture.
var (
	numbered   = regexp.MustCompile(`\.?\d+$`)                      // tcpdump -C: cap.pcap, cap.pcap1
	dated      = regexp.MustCompile(`(\d\d[-_:.T]?)+\d\d+`)         // tcpdump -G: cap-2024-01-31_23:59.pcap
	ringBuffer = regexp.MustCompile(`_(\d{5}_\d{14}|\d{14}_\d{5})`) // dumpcap: cap_00001_20240131235900.pcapng
)

// overlap is how far a file may begin before the end of the one that it continues.
const overlap = 10 * time.Millisecond

// rotation is a file's place among those that are named like it.
type rotation struct {
	begins  time.Duration
	silence time.Duration // the longest after the previous file; 0 if that is none of its set
}

// rotationSet returns what a file's name shares with the others of its set, and the longest silence between two.
// That is short for dates, by which people also name captures that have nothing to do with each other.
func rotationSet(name string) (set string, silence time.Duration) {
	folder, base := filepath.Split(unpack.TrimExtension(name))
	if silence = time.Hour; dated.MatchString(captureExtension.ReplaceAllString(base, "")) {
		if !ringBuffer.MatchString(base) {
			silence = time.Minute
		}
		base = dated.ReplaceAllString(ringBuffer.ReplaceAllString(base, "0000"), "*")
	}
	return folder + numbered.ReplaceAllString(base, ""), silence
}

// gatherRotated puts the files of each set together, in the order of their first packets, since a ring of
// files wraps around. Whether one continues another shows only at that one's end.
func gatherRotated(captures []Capture) []Capture {
	var sets [][]Capture
	index := map[string]int{}
	for _, capture := range captures {
		var name string
		name, capture.rotation.silence = rotationSet(capture.Name)
		if _, known := index[name]; !known || !capture.rereadable() {
			index[name], sets = len(sets), append(sets, nil)
		}
		sets[index[name]] = append(sets[index[name]], capture)
	}
	for _, set := range sets {
		for i := 0; i < len(set) && len(set) > 1; i++ {
			set[i].rotation.begins = set[i].firstTime()
		}
		slices.SortStableFunc(set, func(a, b Capture) int { return cmp.Compare(a.rotation.begins, b.rotation.begins) })
		for i := len(set) - 1; i >= 0; i-- {
			if i == 0 || set[i].rotation.begins == set[i-1].rotation.begins {
				set[i].rotation.silence = 0
			}
		}
	}
	return slices.Concat(sets...)
}

// rereadable is false for a pipe.
func (c Capture) rereadable() bool {
	if c.fsys != nil || c.Name == "-" {
		return c.fsys != nil
	}
	info, err := os.Stat(c.Name)
	return err == nil && info.Mode().IsRegular()
}

// firstTime returns 0 for a file without packets. Damage is reported when the file is read.
func (c Capture) firstTime() time.Duration {
	if !c.rereadable() {
		return 0
	}
	r, err := c.Open()
	if err != nil {
		return 0
	}
	defer r.Close()
	_ = r.advance()
	return r.clock
}

// continues asks the last two records of a file, since one may have a wild time.
func (r rotation) continues(ended *captureFile) bool {
	follows := func(end time.Duration) bool { return r.begins >= end-overlap && r.begins <= end+r.silence }
	lastIsWild := ended.records > 1 && (ended.last-ended.previous).Abs() > r.silence
	return r.silence > 0 && ended.records > 0 && (follows(ended.last) || lastIsWild && follows(ended.previous))
}
