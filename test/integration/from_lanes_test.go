//go:build integration

package integration

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

var severities = []string{"notice", "degraded", "outage"}

// worstOfEachCause reports on some events, and gives each cause's worst severity as its place in severities.
func worstOfEachCause(t *testing.T, events string) map[string]int {
	stdout, stderr, code := runCommand(t, nil, "report", "--json", testlog.WriteFile(t, "events.jsonl", events))
	testlog.Expect(t, "exit code; stderr is "+stderr, code, 0)
	var report struct {
		Incidents []struct{ Cause, Severity string }
	}
	testlog.Must(t, json.Unmarshal([]byte(stdout), &report))
	worst := make(map[string]int)
	for _, incident := range report.Incidents {
		worst[incident.Cause] = max(worst[incident.Cause], slices.Index(severities, incident.Severity))
	}
	return worst
}

// A store that is read while an agent is behind has the trouble, but not yet the healthy requests beside it.
func TestALaggingLaneIsNoIncident(t *testing.T) {
	parsed, _, _ := runCommand(t, nil, "parse", testlog.Path("logs/control-planes/v1.34"))
	lines := slices.Collect(strings.Lines(parsed))
	events := make([]*event.Event, len(lines))
	for i, line := range lines {
		var err error
		events[i], err = event.Decode(strings.TrimSpace(line))
		testlog.Must(t, err)
	}
	whole := worstOfEachCause(t, parsed)
	testlog.Expect(t, "the severity of the kill", severities[whole["apiserver_killed"]], "degraded")

	end := slices.MaxFunc(events, func(a, b *event.Event) int { return a.Time.Compare(b.Time) }).Time
	for _, lag := range []time.Duration{20 * time.Second, 50 * time.Second, 90 * time.Second, 140 * time.Second} {
		for _, lagging := range []string{"cp-1", "cp-2", "cp-3", "cp-1 cp-2 cp-3"} {
			var stored strings.Builder
			for i, ev := range events {
				isQueued := sink.LaneOf(ev) == sink.Routine && strings.Contains(lagging, ev.Server) && end.Sub(ev.Time) < lag
				if !isQueued {
					stored.WriteString(lines[i])
				}
			}
			for cause, severity := range worstOfEachCause(t, stored.String()) {
				if severity > whole[cause] {
					t.Errorf("with %s behind by %v, %s is %s; in the whole logs it is at most %s", lagging, lag, cause, severities[severity], severities[whole[cause]])
				}
			}
		}
	}
}
