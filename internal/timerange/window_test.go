package timerange

import (
	"strings"
	"testing"
	"time"
)

var now = time.Date(2026, 12, 26, 9, 0, 0, 0, time.UTC)

func spell(w Window) string {
	end := func(at time.Time) string {
		if at.IsZero() {
			return "open"
		}
		return at.Format("01-02 15:04:05.9")
	}
	return end(w.Since) + " to " + end(w.Until)
}

func TestParse(t *testing.T) {
	for _, c := range []struct{ since, until, want string }{
		{"", "", "open to open"},
		{"90m", "", "12-26 07:30:00 to open"},
		{"1d12h", "-1d", "12-24 21:00:00 to 12-25 09:00:00"},
		{"2026-12-25T21:10:03.5Z", "2026-12-25 23:15+02:00", "12-25 21:10:03.5 to 12-25 21:15:00"},
		{"2026-12-20", "2026-12-21 01:02:03 UTC", "12-20 00:00:00 to 12-21 01:02:03"},
		{"08:00", "", "12-26 08:00:00 to open"},
		{"21:10", "21:15:30", "12-25 21:10:00 to 12-25 21:15:30"},
		{"23:50", "0:10", "12-25 23:50:00 to 12-26 00:10:00"},
		{"01:00+02:00", "", "12-25 23:00:00 to open"},
		{"", "08:00", "12-25 20:00:00 to 12-26 08:00:00"},
		{"2026-12-20 23:00", "01:00", "12-20 23:00:00 to 12-21 01:00:00"},
		{"23:00", "2026-12-21 01:00", "12-20 23:00:00 to 12-21 01:00:00"},
	} {
		if w, err := Parse(c.since, c.until, now); err != nil || spell(w) != c.want {
			t.Errorf("%q, %q: got %s, %v; want %s", c.since, c.until, spell(w), err, c.want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ since, until, want string }{
		{"yesterday", "", `--since: "yesterday" is not a time`},
		{"", "25:00", "--until: "},
		{"12", "", "a duration (90m, 2d)"},
		{"1h", "2h", "--until is before --since"},
	} {
		if _, err := Parse(c.since, c.until, now); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q, %q: got %v; want %s", c.since, c.until, err, c.want)
		}
	}
}

func TestOnlyAnUndatedWindowMovesToTheLogsDay(t *testing.T) {
	lastEntry := time.Date(2026, 3, 30, 21, 12, 0, 0, time.UTC)
	for since, want := range map[string]string{
		"21:10":            "03-30 21:10:00 to 03-30 21:15:00",
		"2026-12-25 21:10": "12-25 21:10:00 to 12-25 21:15:00",
	} {
		w, err := Parse(since, "21:15", now)
		if got := spell(w.LatestBy(lastEntry)); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", since, got, err, want)
		}
	}
}
