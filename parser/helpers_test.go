package parser_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// A parsed is a copy of an event with valid UTF-8, as a user gets it in JSON.
type parsed struct {
	parser.Event
	Raw string
}

var options = parser.Options{Now: func() time.Time { return testlog.ReadAt }}

func parseLines(opts parser.Options, lines ...parser.Line) (events []parsed) {
	p := parser.NewParser(opts)
	a := parser.NewAssembler(opts, func(e *parser.Entry) {
		if utf8.ValidString(e.Raw()) { // JSON would change nothing, and is slow
			events = append(events, parsed{*p.Parse(e).Clone(), strings.Clone(e.Raw())})
			return
		}
		var copied parsed
		encoded, err := json.Marshal(parsed{*p.Parse(e), e.Raw()})
		if err == nil {
			err = json.Unmarshal(encoded, &copied)
		}
		if err != nil {
			panic(err)
		}
		events = append(events, copied)
	})
	for i := range lines {
		a.Add(&lines[i])
	}
	a.Flush()
	return events
}

func parse(lines ...string) []parsed {
	return parseLines(options, parser.Line{Text: testlog.Join(lines)})
}

func parseSample(name string) []parsed { return parse(testlog.Read(name)) }

func parseOne(t *testing.T, lines ...string) parsed {
	t.Helper()
	events := parse(lines...)
	if len(events) != 1 {
		t.Fatalf("%q gave %d events: %+v", lines, len(events), events)
	}
	return events[0]
}

func traces(events []parsed) []parsed {
	return slices.DeleteFunc(events, func(ev parsed) bool { return ev.Trace == nil })
}

func show(v any) string {
	encoded, _ := json.Marshal(v)
	return string(encoded)
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.2000s\nwant %.2000s", what, show(got), show(want))
	}
}

func pairs(fields []parser.Field) string {
	var texts []string
	for _, f := range fields {
		texts = append(texts, f.Key+"="+f.Value)
	}
	return strings.Join(texts, "|")
}

func stamp(t time.Time) string { return t.Format(time.RFC3339Nano) }

const head = "I0512 07:00:01.000000       1 a.go:1] "
