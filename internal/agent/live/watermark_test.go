package live

import (
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A feed is a log that gives a line each second, in a stretch of the agent's life. Times are seconds since its start.
type feed struct {
	log      logName
	from, to int
	// dated gives the time of the line that comes at a second.
	dated func(second int) int
}

func TestWatermark(t *testing.T) {
	server, etcd, audit := logName{tag: "server"}, logName{tag: "etcd"}, logName{tag: "audit", isAudit: true}
	live := func(second int) int { return second }
	tenTimesAsFast := func(second int) int { return 10*second - 1000 }
	for _, c := range []struct {
		name     string
		feeds    []feed
		at, want int
	}{
		{"follows a live log", []feed{{server, 0, 20, live}}, 20, 18},
		{"is not held by a log that has gone quiet", []feed{{server, 0, 20, live}, {etcd, 0, 0, func(int) int { return -9000 }}}, 20, 18},
		{"waits for a backlog", []feed{{server, 0, 20, live}, {audit, 2, 20, tenTimesAsFast}}, 20, -802},
		{"waits a minute for a clock that is wrong", []feed{{server, 0, 70, live}, {etcd, 0, 70, func(s int) int { return s - 600 }}}, 70, 68},
		{"does not wait for a backlog that comes too late", []feed{{server, 0, 20, live}, {audit, 10, 20, tenTimesAsFast}}, 20, 18},
		{"follows the wall clock when no line comes", []feed{{server, 0, 60, live}}, 200, 198},
		{"goes on from the end of a backlog", []feed{{audit, 0, 0, func(int) int { return -9000 }}}, 100, -8902},
		{"goes to the end of the longest file of a backlog", []feed{{etcd, 0, 0, func(int) int { return -9000 }}, {audit, 0, 0, func(int) int { return -8000 }}}, 10, -7996},
		{"waits when a steady audit log stops with all others", []feed{{audit, 0, 60, live}}, 200, 83},
		{"waits for ten minutes at most", []feed{{audit, 0, 60, live}}, 700, 119},
		{"waits for the slowest file after a pause", []feed{{audit, 0, 60, live}, {etcd, 200, 210, live}, {audit, 203, 210, func(s int) int { return s - 100 }}}, 210, 108},
		{"starts from the wall clock if no line shows its time", nil, 20, 13},
		{"does not wait for it while another log is live", []feed{{audit, 0, 60, live}, {etcd, 0, 200, live}}, 200, 198},
	} {
		timeOf := func(second int) time.Time { return testlog.ReadAt.Add(time.Duration(second) * time.Second) }
		w := newWatermark(time.Time{}, timeOf(0))
		var got time.Time
		for second := 0; second <= c.at; second++ {
			for _, f := range c.feeds {
				if f.from <= second && second <= f.to {
					w.heard(f.log, timeOf(f.dated(second)), timeOf(second))
				}
			}
			got = latest(got, w.move(timeOf(second), false))
		}
		testlog.Expect(t, "it "+c.name, int(got.Sub(timeOf(0)).Seconds()), c.want)
	}
}
