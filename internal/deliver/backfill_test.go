package deliver

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func (r *rig) backfill(messages []string) (Outcomes, error) {
	b, err := NewBackfill(&r.cfg.Delivery, r.env, 3)
	testlog.Must(r.t, err)
	for _, message := range messages {
		b.Consume(eventOf(message))
	}
	err = errors.Join(b.Sync(true), b.Finish())
	return b.Outcomes, err
}

func TestBackfill(t *testing.T) {
	messages := append([]string{"poison"}, numbered("m", 4999)...)
	for name, c := range map[string]struct {
		gate         func(context.Context, []*sink.Item) error
		mendedAfter  time.Duration
		sent, unsent int
		requests     int // if it is to be exact
	}{
		"an outage":          {gate: failWith(sinktest.ErrDown), mendedAfter: time.Second, sent: 5000},
		"a long outage":      {gate: failWith(sink.ErrBusy), unsent: 5000, requests: 4},
		"a broken pipe":      {gate: failWith(sink.ErrClosed), unsent: 5000, requests: 1},
		"one event at fault": {gate: sinktest.FailOn("poison"), sent: 4999, unsent: 1},
		"one for a while":    {gate: sinktest.FailOn("poison"), mendedAfter: time.Second, sent: 5000},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.setGate(c.gate)
			if c.mendedAfter > 0 {
				time.AfterFunc(c.mendedAfter, func() { r.setGate(nil) })
			}
			outcomes, err := r.backfill(messages)
			testlog.Expect(t, name+": counted", [3]int{outcomes[sink.Accepted], outcomes[sink.Pending], r.count()}, [3]int{c.sent, c.unsent, c.sent})
			testlog.Expect(t, name+": failed", err != nil, c.unsent > 0)
			if c.requests > 0 {
				testlog.Expect(t, name+": requests", r.store.Requests, c.requests)
			}
		})
	}
}
