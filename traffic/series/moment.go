package series

import "time"

// ParseDate reads a date and time in any of the ways that a series may spell it, as UTC unless it names
// a zone. Where it may have its day or its month first, the two results differ.
func ParseDate(text string) (ifDayFirst, ifMonthFirst time.Time, ok bool) {
	var times []time.Time
	for _, order := range []string{dayFirst, monthFirst} {
		c := calendar{order: order}
		if i, err := c.parse(text); err == nil && i.kind != daytime {
			times = append(times, time.UnixMicro(int64(i.at*1e6+0.5)).UTC())
		}
	}
	if len(times) == 0 {
		return time.Time{}, time.Time{}, false
	}
	return times[0], times[len(times)-1], true
}
