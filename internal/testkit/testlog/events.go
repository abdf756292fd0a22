package testlog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// An Event is one line of output, decoded by encoding/json.
type Event map[string]any

// Events decodes JSON lines, and fails the test on one that is not valid.
func Events(t testing.TB, output string) (events []Event) {
	t.Helper()
	for line := range strings.Lines(output) {
		var ev Event
		if err := json.Unmarshal([]byte(line), &ev); err != nil || !utf8.ValidString(line) {
			t.Fatalf("not a JSON object in UTF-8 (%v): %.500s", err, line)
		}
		events = append(events, ev)
	}
	return events
}

// Get returns the value under a dotted path as text, or "".
func (ev Event) Get(path string) string {
	var value any = map[string]any(ev)
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		if value = object[key]; value == nil {
			return ""
		}
	}
	return fmt.Sprint(value)
}

// Column returns one value of each event, joined by spaces.
func Column(events []Event, path string) string {
	values := make([]string, len(events))
	for i, ev := range events {
		values[i] = ev.Get(path)
	}
	return strings.Join(values, " ")
}

// Where returns the events that have a value under a path.
func Where(events []Event, path, value string) []Event {
	return slices.DeleteFunc(slices.Clone(events), func(ev Event) bool { return ev.Get(path) != value })
}

// Entries returns the events that are neither stalls nor incidents.
func Entries(events []Event) []Event {
	return slices.DeleteFunc(slices.Clone(events), func(ev Event) bool { return ev["kind"] == "stall" || ev["kind"] == "incident" })
}

// ExpectSame fails the test unless two runs gave the same events, in any
// order, but for some keys. To ignore the tag is to ignore the server too, which may come from it.
func ExpectSame(t testing.TB, got, want []Event, ignoring ...string) {
	t.Helper()
	if slices.Contains(ignoring, "tag") {
		ignoring = append(ignoring, "server")
	}
	counts := make(map[string]int)
	for sign, events := range map[int][]Event{1: got, -1: want} {
		for _, ev := range events {
			kept := make(Event)
			for key, value := range ev {
				if !slices.Contains(ignoring, key) {
					kept[key] = value
				}
			}
			line, _ := json.Marshal(kept) // it was decoded from JSON
			counts[string(line)] += sign
		}
	}
	var differences []string
	for line, count := range counts {
		if count != 0 {
			differences = append(differences, fmt.Sprintf("%+d %.1500s", count, line))
		}
	}
	if slices.Sort(differences); len(differences) > 0 || len(want) == 0 {
		t.Fatalf("got %d events, want %d; %d differ, such as\n%s\n%s", len(got), len(want), len(differences),
			strings.Join(differences[:min(1, len(differences))], ""), strings.Join(differences[max(len(differences)-1, 0):], ""))
	}
}

// Expect fails the test unless two values are equal.
func Expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %.2000v\nwant %.2000v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// ExpectContains fails the test unless a text has every one of some parts.
func ExpectContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.4000s", part, text)
		}
	}
}

// ExpectLacks fails the test if a text has any of some parts, and shows where.
func ExpectLacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	const around = 300
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			t.Errorf("%q is in:\n%s", part, text[max(at-around, 0):min(at+len(part)+around, len(text))])
		}
	}
}

// ExpectBetween fails the test unless a value is at least one bound and at most another.
func ExpectBetween[T cmp.Ordered](t testing.TB, what string, got, least, most T) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: got %v, want %v to %v", what, got, least, most)
	}
}

// ExpectError fails the test unless there is an error, and it has every one of some parts.
func ExpectError(t testing.TB, what string, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("%s: got no error, want one with %q", what, parts)
		return
	}
	ExpectContains(t, err.Error(), parts...)
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Lookup returns a function that looks up keys given with their values.
func Lookup(options ...string) func(string) string {
	values := make(map[string]string)
	for pair := range slices.Chunk(options, 2) {
		values[pair[0]] = pair[1]
	}
	return func(key string) string { return values[key] }
}
