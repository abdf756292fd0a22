package syntax

import (
	"strings"
	"time"
)

// ParseClock reads all of "17:56:11.259" or "17:56:11.259808".
func ParseClock(s string) (time.Duration, bool) {
	if len(s) < 12 || s[2] != ':' || s[5] != ':' || s[8] != '.' {
		return 0, false
	}
	hour, minute, second := TwoDigits(s), TwoDigits(s[3:]), TwoDigits(s[6:])
	high, middle, low := TwoDigits(s[9:]), int(s[11]-'0')*10, 0
	if len(s) == 15 {
		middle = TwoDigits(s[11:])
		low = TwoDigits(s[13:])
	} else if len(s) != 12 {
		return 0, false
	}
	micros := (hour*3600+minute*60+second)*1e6 + high*1e4 + middle*100 + low
	return time.Duration(micros) * time.Microsecond, hour < 24 && minute < 60 && second <= 60 && max(high, middle, low) < 100
}

// ParseTimestamp reads RFC 3339, and journalctl's short-iso, whose zone has no colon.
func ParseTimestamp(s string) (time.Time, bool) {
	if len(s) < len("2006-01-02T15:04:05Z") || s[4] != '-' || s[10] != 'T' {
		return time.Time{}, false
	}
	layout := time.RFC3339
	if sign := s[len(s)-5]; sign == '+' || sign == '-' {
		layout = "2006-01-02T15:04:05Z0700"
	}
	t, err := time.Parse(layout, s)
	return t, err == nil
}

// MonthNamed returns the month that "Jan" to "Dec" name, or 0.
func MonthNamed(name string) time.Month {
	if at := strings.Index("JanFebMarAprMayJunJulAugSepOctNovDec", name); len(name) == 3 && at%3 == 0 {
		return time.Month(at/3 + 1)
	}
	return 0
}

// EarliestTime and LatestTime bound the times of log stores, which count nanoseconds since 1970 in 63 bits.
var EarliestTime, LatestTime = time.Unix(0, 0).UTC(), time.Date(2262, 1, 1, 0, 0, 0, 0, time.UTC)

// PlausibleTime reports whether log stores can hold a time.
func PlausibleTime(t time.Time) bool { return !t.Before(EarliestTime) && t.Before(LatestTime) }
