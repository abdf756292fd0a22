package deliver

import (
	"context"
	"fmt"
	"testing"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A divider is any sink as a [sink.Divider].
type divider struct{ sink.Sink }

func (divider) DividesBatches() {}

func panickingGate(context.Context, []*sink.Item) error { panic("boom") }

func TestAPanicInADirectSendReachesTheFlushWithItsPlace(t *testing.T) {
	r := newRig(t, "queue_limit", "0")
	r.env.Sink = divider{r.env.Sink}
	r.start()
	defer r.stop()
	r.setGate(panickingGate)
	item := &sink.Item{Encoded: event.Encoded{Line: []byte("{}\n"), Origin: new(event.Origin)}}
	defer func() {
		testlog.ExpectContains(t, fmt.Sprint(recover()), "boom", "panickingGate")
		testlog.Expect(t, "outcome", item.Outcome, sink.Pending)
	}()
	testlog.Must(t, r.Put(t.Context(), []*sink.Item{item}, false))
}
