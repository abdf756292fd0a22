package event

import (
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestDecodeValuesThatAnotherToolRewrote(t *testing.T) {
	const start = `{"time":"2026-12-26T02:00:00+05:30","id":"890453db291f65bed4ab6b7aa5539eb6","kind":"log",`
	for written, want := range map[string]float64{`200`: 200, `2E+02`: 200, `"200"`: 200, `"NaN"`: 0, `1e999`: 0, `null`: 0} {
		ev, err := Decode(start + `"request":{"status":` + written + `,"duration_ms":` + written + `},"lease":{"deadline_used":` + written + `}}`)
		testlog.Must(t, err)
		testlog.Expect(t, "status "+written, ev.Request.Status, int(want))
		testlog.Expect(t, "duration "+written, ev.Request.Duration, time.Duration(want)*time.Millisecond)
		testlog.Expect(t, "share "+written, ev.Lease.DeadlineUsed, want)
		testlog.Expect(t, "time", ev.Time.Format(time.RFC3339), "2026-12-25T20:30:00Z")
	}
}
