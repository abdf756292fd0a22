package logging

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestAMessageIsWrittenOnceAMinute(t *testing.T) {
	var lines []string
	now := time.Unix(0, 0)
	log := New(func(level, line string) { lines = append(lines, level+" "+line) }, func() time.Time { return now })

	for events := range 3 {
		log.Warn("events wait", "error", errors.New("refused"), "events", events)
	}
	log.With("lane", "audit").Info("delivery works again")
	now = now.Add(time.Minute)
	log.Warn("events wait")

	testlog.Expect(t, "the log", strings.Join(lines, "\n"), "warn events wait (events=0): refused\n"+
		"info delivery works again (lane=audit)\n"+
		"warn events wait (and 2 more like it since the last report)")
}
