package traffic

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/wiresum/wiresum/traffic/series"
)

// The names of the columns that say when a row's flow began, when it ended, and how long it took.
var (
	startNames = []string{
		"start", "timestamp", "ts", "start time", "stime", "first_seen", "bidirectional_first_seen_ms",
		"flow_start_milliseconds", "frame.time_epoch", "frame.time", "time",
	}
	endNames = []string{
		"end", "end time", "last time", "ltime", "te", "last_seen", "bidirectional_last_seen_ms",
		"flow_end_milliseconds",
	}
	durationNames = []string{"duration", "dur", "td", "flow duration"}
)

// rowTime is when a row's flow ran, by the table's own clock. The zero rowTime is any time.
type rowTime struct {
	start     [2]time.Duration // since the epoch, if the day comes first and if the month does
	precision time.Duration    // how much later it may have been
	length    time.Duration
}

type timeColumns struct {
	start, end, duration int
	microseconds         bool // the unit of durations, in CICFlowMeter's column; others have seconds

	timed       bool // a time was read
	twelveHours bool // all so far could be from a 12-hour clock that does not say AM or PM

	// Dates are slow to read, and rows that follow each other often share theirs.
	lastText string
	last     rowTime
}

func (t *labelTable) readTime(warnf func(string, ...any)) (rowTime, error) {
	if t.start == absent || t.Text(t.start) == "" {
		return rowTime{}, nil
	}
	const problem = "is no date and time, such as 2024-01-31 23:59:00, nor a number of seconds since 1970"
	at, ok := t.readMoment(t.start)
	if !ok && t.timed {
		return at, t.CellError(t.start, problem)
	} else if !ok {
		warnf("%v; rows match at any time", t.CellError(t.start, problem))
		t.start = absent
		return rowTime{}, nil
	}
	if t.end != absent && t.Text(t.end) != "" {
		end, ok := t.readMoment(t.end)
		if !ok {
			return at, t.CellError(t.end, problem)
		}
		// Across midnight, the wrong order of day and month gives a month.
		at.length = min((end.start[0] - at.start[0]).Abs(), (end.start[1] - at.start[1]).Abs())
	} else if t.duration != absent {
		length, _ := t.Number(t.duration) // it only widens the match, so one that is unset may count as 0
		if t.microseconds {
			length /= 1e6
		}
		at.length = seconds(max(0, length))
	}
	return at, nil
}

// maxSeconds keeps sums of times from overflowing. It is in 2096.
const maxSeconds = 4e9

func seconds(s float64) time.Duration {
	return time.Duration(math.Round(min(s, maxSeconds)*1e6)) * time.Microsecond
}

var (
	clockDigits = regexp.MustCompile(`\d:\d\d(:\d\d([.,]\d)?)?`)
	bareClock   = regexp.MustCompile(`\s(0?[1-9]|1[0-2]):\d\d(:\d\d(\.\d+)?)?$`)
	zoneName    = regexp.MustCompile(`\s[A-Z]{2,4}T$`) // CEST and the like, which do not give an offset
)

func (t *labelTable) readMoment(column int) (at rowTime, ok bool) {
	text := t.Text(column)
	if text == t.lastText {
		return t.last, true
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil && !strings.Contains(text, ":") {
		number, err = t.Number(column)
	}
	if err == nil && number >= 0 && number < 1e9*maxSeconds {
		at.precision = time.Millisecond
		if number == math.Trunc(number) && number < maxSeconds {
			at.precision = time.Second
		}
		for number >= maxSeconds { // milliseconds, or finer
			number /= 1000
		}
		at.start, t.twelveHours = [2]time.Duration{seconds(number), seconds(number)}, false
	} else {
		dayFirst, monthFirst, ok := series.ParseDate(zoneName.ReplaceAllString(text, ""))
		if !ok || dayFirst.Year() < 1970 || dayFirst.Unix() > maxSeconds {
			return at, false
		}
		at.start = [2]time.Duration{time.Duration(dayFirst.UnixNano()), time.Duration(monthFirst.UnixNano())}
		switch clock := clockDigits.FindStringSubmatch(text); {
		case clock == nil && at.start[0]%day == 0:
			at.precision = day
		case clock != nil && clock[1] == "":
			at.precision = time.Minute
		case clock != nil && clock[2] != "":
			at.precision = time.Millisecond
		default:
			at.precision = time.Second
		}
		t.twelveHours = (t.twelveHours || !t.timed) && bareClock.MatchString(text)
	}
	t.timed, t.lastText, t.last = true, text, at
	return at, true
}
