package series

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// timeKind is how a series tells the time.
type timeKind string

const (
	untimed timeKind = ""
	number  timeKind = "number"
	local   timeKind = "date"
	zoned   timeKind = "date with a zone"
	daytime timeKind = "time of day"
)

var layouts = map[timeKind]string{local: "2006-01-02 15:04:05.999999", zoned: time.RFC3339Nano, daytime: "15:04:05.999999"}

// An instant is the time of a row. Until its kind is known it is only text.
type instant struct {
	kind timeKind
	at   float64 // for dates, in seconds
	text string
}

func dateOf(t time.Time, kind timeKind) instant {
	return instant{kind, float64(t.UnixMicro()) / 1e6, t.UTC().Format(layouts[kind])}
}

// spell returns the text of another time of the same kind.
func (i instant) spell(at float64) string {
	if i.kind != number {
		return dateOf(time.UnixMicro(int64(math.Round(at*1e6))), i.kind).text
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(at, 'g', 15, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// The orders of a date that ends in its year.
const (
	dayFirst   = "dmy"
	monthFirst = "mdy"
)

var (
	clockPattern   = regexp.MustCompile(`(?i)(?:^|[\sT,_]+)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap]\.?m\.?)?\s*(z|utc|gmt)?\s*([-+]\d\d(?::?\d\d)?)?(?: utc)?(?:\s|$)`)
	compactPattern = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)[T_ -](\d\d):?(\d\d):?(\d\d)`)
	weekdayPattern = regexp.MustCompile(`(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,\s]+`)
	dayPattern     = regexp.MustCompile(`(?i)^(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/., ]+)(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,4})$`)
)

// dateParts are a date, a time of day, or both. Each is the match of its pattern, or nil.
type dateParts struct{ day, clock []string }

func splitDate(text string) (parts dateParts, ok bool) {
	if len(text) > 64 || strings.Trim(text, "0123456789") == "" {
		return parts, false
	}
	text = strings.Join(strings.Fields(text), " ") // spreadsheets put other spaces before AM
	text = compactPattern.ReplaceAllString(text, "$1-$2-$3 $4:$5:$6")
	if parts.clock = clockPattern.FindStringSubmatch(text); parts.clock != nil {
		text = strings.TrimSpace(strings.Replace(text, parts.clock[0], " ", 1))
	}
	parts.day = dayPattern.FindStringSubmatch(weekdayPattern.ReplaceAllString(text, ""))
	if parts.day != nil && parts.clock == nil && len(parts.day[4]) == 3 { // thousands, as in 1.20.000
		return parts, false
	}
	return parts, parts.day != nil || parts.clock != nil && text == ""
}

// whole returns 0 for what is no number.
func whole(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// monthNamed returns 0 for what is no month.
func monthNamed(name string) int {
	months := strings.Fields("january february march april may june july august september october november december")
	return 1 + slices.IndexFunc(months, func(month string) bool { return len(name) >= 3 && strings.HasPrefix(month, strings.ToLower(name)) })
}

// A calendar reads the dates of one file.
type calendar struct {
	order string  // or empty, while no date has shown it
	last  float64 // the last time of day, with the days that have passed
}

// learn takes the order of day and month from a date that can have only one.
func (c *calendar) learn(text string) {
	if c.order != "" {
		return
	}
	if parts, _ := splitDate(text); parts.day != nil && len(parts.day[1]) <= 2 && whole(parts.day[3]) > 0 {
		switch {
		case whole(parts.day[3]) > 12:
			c.order = monthFirst
		case whole(parts.day[1]) > 12 || parts.day[2][0] == '.':
			c.order = dayFirst
		}
	}
}

var errNoDate = errors.New("is no date; write it as 2024-01-31 23:59:00")

func (c *calendar) parse(text string) (instant, error) {
	parts, ok := splitDate(text)
	if !ok {
		return instant{}, errNoDate
	}
	sinceMidnight, hasZone, ok := parts.sinceMidnight()
	if !ok {
		return instant{}, errNoDate
	}
	if parts.day == nil {
		const day = 24 * 60 * 60
		days := math.Max(0, math.Round((c.last-sinceMidnight.Seconds())/day-0.25)) // a fall of 18 hours is midnight
		i := dateOf(time.Unix(int64(days)*day, 0).Add(sinceMidnight), daytime)
		c.last = i.at
		return i, nil
	}
	c.learn(text)
	midnight, err := c.midnight(parts.day[1], parts.day[3], parts.day[4])
	if hasZone {
		return dateOf(midnight.Add(sinceMidnight), zoned), err
	}
	return dateOf(midnight.Add(sinceMidnight), local), err
}

func (c *calendar) midnight(first, second, third string) (time.Time, error) {
	year, month, day := whole(third), max(whole(second), monthNamed(second)), whole(first)
	switch {
	case len(first) == 4 && whole(first) > 0:
		year, day = day, year
	case monthNamed(first) > 0:
		month, day = monthNamed(first), whole(second)
	case monthNamed(second) > 0 || day == month || day == 0 || month == 0:
	case c.order == monthFirst:
		month, day = day, month
	case c.order == "":
		return time.Time{}, errors.New("may have its day or its month first; say which with --date-order dmy or mdy")
	}
	if year < 100 {
		year = 1969 + (year+31)%100 // as POSIX has it
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if t.Day() != day || int(t.Month()) != month {
		return t, errNoDate
	}
	return t, nil
}

// sinceMidnight returns the time of day, in UTC if it has a zone.
func (p dateParts) sinceMidnight() (since time.Duration, hasZone, ok bool) {
	if p.clock == nil {
		return 0, false, true
	}
	hour, minute, half, offset := whole(p.clock[1]), whole(p.clock[2]), strings.ToLower(p.clock[4]), p.clock[6]
	second, _ := strconv.ParseFloat(strings.Replace(p.clock[3], ",", ".", 1), 64)
	ok = hour <= 24 && minute < 60 && second < 61 && (half == "" || hour <= 12)
	if half != "" {
		if hour %= 12; half[0] == 'p' {
			hour += 12
		}
	}
	if offset != "" {
		hour -= whole(offset[:3])
		minute -= whole(offset[:1] + strings.TrimPrefix(offset[3:], ":"))
	}
	return time.Duration(hour*60+minute)*time.Minute + time.Duration(math.Round(second*1e6))*time.Microsecond, p.clock[5]+offset != "", ok
}
