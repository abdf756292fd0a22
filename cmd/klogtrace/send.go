package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/deliver"
	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/pipeline/redact"
	"github.com/klogtrace/klogtrace/internal/sink"
)

func (c *console) sendCommand() *cobra.Command {
	cl := newCommandLine(&cobra.Command{
		Use:     "send --sink SINK [FLAGS] [FILE…]",
		Short:   "Backfill Loki, Elasticsearch or another sink",
		Long:    "Backfills a sink, and fails if any event was not delivered. " + aboutFiles,
		Example: "  klogtrace send --sink loki --url http://loki:3100 kube-apiserver.log audit.log",
	}, config.ReadingGroup, config.FilterGroup, config.DeliveryGroup)
	retries := cl.Uint("retries", 6, "Give up after `n` retries in a row that deliver nothing; the pauses start at 0.5s and double")
	return cl.runs(func(cfg *config.Config, in *sources) error { return c.send(cfg, in, int(*retries)) })
}

func (c *console) send(cfg *config.Config, in *sources, retries int) (err error) {
	if !cfg.Given("sink") {
		return config.Errorf("sink", "say where to send: loki, elasticsearch, otlp, forward, file or stdout")
	}
	env := deliver.Env{Log: logging.New(c.log, time.Now), Now: time.Now}
	if cfg.StateDir != "" {
		if env.Dir, err = statedir.Open(cfg.StateDir); err != nil {
			return &config.Error{Option: "state_dir", Err: err}
		}
		defer env.Dir.Close()
	}
	for _, warning := range cfg.AllWarnings() {
		c.warn(warning)
	}
	cfg.HostName = redact.HostName(&cfg.Events)
	backfill, err := deliver.NewBackfill(&cfg.Delivery, env, retries)
	if err != nil {
		return err
	}
	unread, err := c.readFiles(cfg, in, backfill)
	if err != nil {
		c.say("giving up before the end of the input: %v", err)
	}
	if err := backfill.Finish(); err != nil {
		c.say("giving up on some events: %v", err)
	}
	c.summarise(cfg, backfill)
	counts := backfill.Outcomes
	return failIf(err != nil || unread > 0 || counts[sink.Refused] > 0 || counts[sink.Pending] > 0)
}

// lokiShowsAtOnce is the age up to which a Loki with default settings looks for entries that it has not flushed yet.
const lokiShowsAtOnce = 3 * time.Hour

func (c *console) summarise(cfg *config.Config, backfill *deliver.Backfill) {
	counts := backfill.Outcomes
	summary := fmt.Sprintf("%d events delivered, %d refused, %d not sent", counts[sink.Accepted], counts[sink.Refused], counts[sink.Pending])
	if counts[sink.Skipped] > 0 {
		summary += fmt.Sprintf(", %d skipped as they are not traces", counts[sink.Skipped])
	}
	c.say("%s", summary)
	if cfg.Sink == "loki" && counts[sink.Accepted] > 0 && time.Since(backfill.Oldest) > lokiShowsAtOnce {
		c.say("some events are over 3 hours old: Loki shows those only once it has flushed them, which takes 30 minutes or a POST to its /flush")
	}
}
