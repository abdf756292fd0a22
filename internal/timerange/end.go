package timerange

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// An end is one flag's value. A clock is placed on the present day.
type end struct {
	at      time.Time
	isClock bool
}

var clockLayouts = []string{"15:04:05", "15:04"}

func parseEnd(text string, now time.Time) (end, error) {
	if text == "" {
		return end{}, nil
	}
	plain := strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), " UTC")
	if ago, ok := parseDuration(strings.ToLower(strings.TrimPrefix(plain, "-"))); ok {
		return end{at: now.Add(-ago).UTC()}, nil
	}
	if at, err := time.Parse(time.DateOnly, plain); err == nil {
		return end{at: at}, nil
	}
	for _, clock := range clockLayouts {
		for _, zone := range []string{"", "Z07:00", "Z0700"} {
			if at, err := time.Parse(clock+zone, plain); err == nil {
				return end{at: lastBy(at, now), isClock: true}, nil
			}
			if at, err := time.Parse("2006-01-02T"+clock+zone, strings.Replace(plain, " ", "T", 1)); err == nil {
				return end{at: at.UTC()}, nil
			}
		}
	}
	return end{}, fmt.Errorf("%q is not a time (2026-12-25T21:10:03Z), a clock (21:10) or a duration (90m, 2d)", text)
}

// parseDuration reads Go's durations, and whole days before them, as in "1d12h".
func parseDuration(text string) (time.Duration, bool) {
	var days uint64
	if number, rest, found := strings.Cut(text, "d"); found {
		var err error
		if days, err = strconv.ParseUint(number, 10, 16); err != nil {
			return 0, false
		}
		text = "0s" + rest
	}
	rest, err := time.ParseDuration(text)
	total := time.Duration(days)*day + rest
	return total, err == nil && total >= 0
}
