package check

import (
	"context"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/notify"
	"github.com/klogtrace/klogtrace/internal/pipeline"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/parser"
)

const probeMessage = "klogtrace check: a test of this target"

// tryTarget sends one real event, since a store can accept a login and still refuse to be written to.
func (c *checker) tryTarget(out *output, target sink.Sink) {
	at, url := out.option("url").Place, config.Redact(out.options.URL)
	probe := newProbe(out.options.Pipeline, out.options.Sink, time.Now().UTC())
	err := target.Send(context.Background(), []*sink.Item{probe})
	switch {
	case err != nil:
		c.report(Fault, at, "the test event was not delivered: %v", err)
	case probe.Outcome != sink.Accepted:
		c.report(Fault, at, "%s refused the test event: %s", url, probe.Reason)
	default:
		c.report(Note, at, "%s accepted a test event with the id %s", url, probe.ID.AppendHex(nil))
	}
}

// newProbe returns an event that is shaped as the output's own would be, but that no filter drops.
func newProbe(options config.Pipeline, sinkName string, now time.Time) *sink.Item {
	parsed := &parser.Event{Time: now, Kind: "log", Level: "info", Message: probeMessage}
	if sinkName == "otlp" { // it has no form for a plain line
		parsed.Kind = "trace"
		parsed.Trace = &parser.Trace{Number: "0", Name: probeMessage, Start: now}
	}
	options.Kinds = nil
	options.ExcludeKinds = nil
	options.MinLevel = 0
	options.MinDuration = 0

	probe := new(sink.Item)
	chain := pipeline.NewChain(&options, "", pipeline.Ends{
		Output: func(ev *event.Event) { probe.Set(new(event.Encoder).Append(nil, ev), ev) },
	})
	id := event.Hash("check", []byte(now.Format(time.RFC3339Nano)))
	chain.Finish(&event.Event{Event: parsed, ID: id, Origin: &event.Origin{Tag: "klogtrace.check"}})
	return probe
}

func (c *checker) checkNotifications(out *output, send bool) {
	receivers := &out.options.Notifications
	for _, name := range []string{"alertmanager_url", "notify_url"} {
		if out.options.Given(name) && !out.options.Diagnose {
			c.report(Fault, out.option(name).Place, "%s is told nothing while diagnose is off; remove one of them", name)
		}
	}
	if err := notify.Check(receivers); err != nil {
		c.reportOption(out, err)
		return
	}
	if !send {
		return
	}
	for _, trial := range notify.Try(context.Background(), receivers, out.options.Timeout) {
		if at := out.option(trial.Option).Place; trial.Err != nil {
			c.report(Fault, at, "the test notification was not delivered: %v", trial.Err)
		} else {
			c.report(Note, at, "%s accepted a test notification", trial.Origin)
		}
	}
}
