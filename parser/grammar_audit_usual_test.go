package parser

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// damage replaces, removes or repeats a few bytes of a text, or leaves it whole.
func damage(random *rand.Rand, text string) string {
	const marks = `"\,:{}[] 0169Z.T-`
	at := random.IntN(len(text))
	switch random.IntN(4) {
	case 0:
		return text[:at] + string(marks[random.IntN(len(marks))]) + text[at+1:]
	case 1:
		return text[:at] + text[min(at+random.IntN(40), len(text)):]
	case 2:
		return text[:at] + text[random.IntN(at+1):]
	}
	return text
}

func TestExpectingTheUsualKeysChangesNoEvent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	read := func(record string) *Event {
		p := NewParser(Options{})
		p.readAudit(record)
		return &p.event
	}
	for _, line := range testlog.Lines("logs/incidents/v1.33-v2/audit.log.gz") {
		rest, isUsual := strings.CutPrefix(line, usualAuditStart)
		testlog.Expect(t, "starts as usual", isUsual, true)
		record := usualAuditStart + damage(random, rest)
		// The space keeps a record off the shortcut.
		if short, long := read(record), read("{ "+record[1:]); !reflect.DeepEqual(short, long) {
			t.Fatalf("%s gives\n%+v\nin place of\n%+v", record, short, long)
		}
	}
}

func TestRememberingTheDayChangesNoTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var d day
	for range 20_000 {
		printed := damage(random, "2026-02-28T23:50:50.622552Z")
		got, gotOK := d.parseTimestamp(printed)
		if want, ok := syntax.ParseTimestamp(printed); gotOK != ok || ok && !got.Equal(want) {
			t.Fatalf("%s gives %v, %v", printed, got, gotOK)
		}
	}
}
