package export

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A timeReader reads the times of one export, as tools and spreadsheets spell them.
type timeReader struct {
	location *time.Location
	layout   string // the last that fitted
	// One of these is set once a date such as 01/02/2026 has shown its order.
	dayFirst, monthFirst bool
}

var layouts = func() (all []string) {
	for _, date := range []string{"2006-01-02T", "2006-1-2 ", "2006/1/2 ", "Jan 2, 2006 @ ", "Jan 2, 2006 ", "Jan 2, 2006, ", "2 Jan 2006 ", "2-Jan-2006 "} {
		for _, hour := range []string{"15:04:05Z07:00", "15:04:05", "15:04:05Z0700", "15:04:05 Z07:00", "3:04:05 PM", "15:04", "3:04 PM"} {
			all = append(all, date+hour)
		}
	}
	return all
}()

// parse reads a time, and reports whether it shows its zone. The line that it
// belongs to may settle which number is the day.
func (c *timeReader) parse(text, line string) (at time.Time, zoned, ok bool) {
	text = strings.TrimSpace(text)
	if text == "" {
		return at, false, false
	}
	if strings.Trim(text, "0123456789.") == "" {
		at, ok = parseEpoch(text)
		return at, true, ok
	}
	if at, err := time.ParseInLocation(c.layout, text, c.location); err == nil {
		return at, strings.Contains(c.layout, "Z07"), true
	}
	text = strings.ToUpper(strings.ReplaceAll(c.withYearFirst(text, line), "\u202f", " "))
	for _, layout := range layouts {
		if at, err := time.ParseInLocation(layout, text, c.location); err == nil {
			c.layout = layout
			return at, strings.Contains(layout, "Z07"), true
		}
	}
	return at, false, false
}

// parseEpoch tells seconds, milliseconds, microseconds and nanoseconds by their number of digits.
func parseEpoch(text string) (time.Time, bool) {
	const digitsOfSeconds, digitsOfNanos = 10, 19
	whole, fraction, _ := strings.Cut(text, ".")
	if len(whole) < digitsOfSeconds || len(whole) > digitsOfNanos || (len(whole)-digitsOfSeconds)%3 != 0 {
		return time.Time{}, false
	}
	nanos, err := strconv.ParseInt((whole + fraction + "000000000")[:digitsOfNanos], 10, 64)
	return time.Unix(0, nanos), err == nil
}

var yearLast = regexp.MustCompile(`^(\d\d?)([/.-])(\d\d?)[/.-](?:20)?(\d\d),? +(.*)$`)

// withYearFirst rewrites a date such as 12/25/2026. It leaves one whose order nothing has shown.
func (c *timeReader) withYearFirst(text, line string) string {
	found := yearLast.FindStringSubmatch(text)
	if found == nil {
		return text
	}
	first, _ := strconv.Atoi(found[1]) // they are digits
	second, _ := strconv.Atoi(found[3])
	inHeader := func(month, day int) bool {
		return len(line) > 1 && strings.HasPrefix(line[1:], fmt.Sprintf("%02d%02d ", month, day))
	}
	switch {
	case first == second:
	case first > 12 || found[2] == "." || inHeader(second, first):
		c.dayFirst = true
		c.monthFirst = false
	case second > 12 || inHeader(first, second):
		c.dayFirst = false
		c.monthFirst = true
	case !c.dayFirst && !c.monthFirst:
		return text
	}
	if c.dayFirst {
		first, second = second, first
	}
	return fmt.Sprintf("20%s-%d-%d %s", found[4], first, second, found[5])
}
