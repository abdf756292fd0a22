package observe_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// Reports, incident events and state_dir hold moments, and were written with time.Time.
func TestAMomentIsStoredAsATimeIs(t *testing.T) {
	for _, want := range []time.Time{{}, time.Date(2026, 3, 1, 8, 14, 27, 123456789, time.UTC)} {
		ofTime, err := json.Marshal(want)
		testlog.Must(t, err)
		var read observe.Moment
		testlog.Must(t, json.Unmarshal(ofTime, &read))
		ofMoment, err := json.Marshal(read)
		testlog.Must(t, err)
		testlog.Expect(t, "JSON", string(ofMoment), string(ofTime))

		var stream bytes.Buffer
		var span observe.Span
		testlog.Must(t, gob.NewEncoder(&stream).Encode(struct{ End time.Time }{want}))
		testlog.Must(t, gob.NewDecoder(&stream).Decode(&span))
		testlog.Expect(t, "from gob", span.End.UTC(), want)
	}
}

func TestAbsurdYearsKeepTheirOrder(t *testing.T) {
	inYear := func(year int) observe.Moment { return observe.MomentOf(time.Date(year, 6, 1, 0, 0, 0, 0, time.UTC)) }
	testlog.ExpectBetween(t, "the year 1000", inYear(1000), 1, inYear(1970))
	testlog.ExpectBetween(t, "the year 9999", inYear(9999), inYear(2199), inYear(9999).Add(24*time.Hour))
}
