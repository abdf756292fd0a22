package chunk

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// asKeys returns a JSON line as Fluent Bit's parser leaves it, with some keys added.
func asKeys(t *testing.T, line string, added ...string) (body map[string]any) {
	testlog.Must(t, json.Unmarshal([]byte(line), &body))
	for i := 0; i < len(added); i += 2 {
		body[added[i]] = added[i+1]
	}
	return body
}

func readOne(t *testing.T, r *Reader, at time.Time, body any) Record {
	records, err := readAll(r, string(testlog.Record(at, body)))
	testlog.Must(t, err)
	return records[0]
}

// gist returns what the events of a text say, in a form that does not depend on the order of its keys.
func gist(text string) (said string) {
	for ev := range parser.Events(strings.Lines(text), parser.Options{}) {
		shown, _ := json.Marshal([]any{ev.Time, ev.Kind, ev.Level, ev.Message, ev.Request, ev.Cause, ev.Trouble, ev.Problem, ev.PreciseTime})
		said += string(shown)
	}
	return said
}

func TestParsedKeysGiveTheSameEvents(t *testing.T) {
	r := newReader()
	for log, timeKey := range map[string]string{"audit": "requestReceivedTimestamp", "etcd1": "ts"} {
		for _, line := range testlog.Lines("logs/incidents/v1.33-v2/" + log + ".log.gz") {
			body := asKeys(t, line, "path", "/var/log/a.log")
			record := readOne(t, r, testlog.ReadAt, body)
			testlog.Expect(t, "as keys", gist(record.Text), gist(line))
			testlog.Expect(t, "other keys", keysOf(record), `,"record":{"path":"/var/log/a.log"}`)

			taken, err := time.Parse(time.RFC3339, body[timeKey].(string))
			testlog.Must(t, err)
			delete(body, timeKey)
			testlog.Expect(t, "without its Time_Key", gist(readOne(t, r, taken.Add(-time.Nanosecond), body).Text), gist(line))
		}
	}
}

func TestNoKeyOfARecordShowsABody(t *testing.T) {
	line := testlog.AuditWithBodies(8)
	for name, body := range map[string]any{
		"parsed":          asKeys(t, line),
		"beside its line": asKeys(t, line, "log", line),
		"under a key":     m{"audit", asKeys(t, line)},
		"in a list":       m{"kind", "EventList", "items", []any{asKeys(t, line)}},
		"in a string":     m{"properties", m{"log", line, "quoted", strconv.Quote(line)}},
	} {
		record := readOne(t, newReader(), testlog.ReadAt, body)
		testlog.ExpectLacks(t, name+": "+record.Text+keysOf(record), testlog.Secret)
		record = readOne(t, NewReader(Keys{KeepBodies: true}), testlog.ReadAt, body)
		testlog.ExpectContains(t, name+", if asked to: "+record.Text+keysOf(record), testlog.Secret)
	}
}

func TestTimeOfAnExportGivesTheYear(t *testing.T) {
	record := readOne(t, newReader("text_key", "$properties['log']"), testlog.ReadAt, asKeys(t, testlog.Read("cases/record-time-ignored.log")))
	testlog.Expect(t, "time", record.Time.Format(time.RFC3339), "2024-01-15T09:00:00Z")
	testlog.ExpectContains(t, keysOf(record), `"time":"2024-01-15`)
}
