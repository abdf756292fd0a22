package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/input"
	"github.com/klogtrace/klogtrace/internal/input/gather"
	"github.com/klogtrace/klogtrace/internal/pipeline/redact"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

// gather collects the logs for --from cluster and --from node, and saves them if that is asked for.
func (c *console) gather(ctx context.Context, cfg *config.Config, in *sources) (*gather.Logs, error) {
	if in.store.save != "" && (cfg.Redaction.Any() || cfg.Dropped != nil) {
		return nil, usageError{errors.New("--save keeps the logs' own lines, to which --redact and --drop-keys do not apply; " +
			"for a redacted file that report reads, save the output of klogtrace parse with the same flags")}
	}
	window, err := timerange.Parse(in.since, in.until, time.Now())
	if err != nil {
		return nil, usageError{err}
	}
	opts := gather.Options{Since: window.WithContext().Since, Timeout: cfg.Timeout, Say: c.warn, Progress: func(done, found int) {
		c.progress.show(input.Progress{Name: fmt.Sprintf("gathering %d logs", found), Share: float64(done) / float64(found)})
	}}
	var logs *gather.Logs
	if in.store.from == fromNode {
		host, _ := os.Hostname() // the names of its pods usually tell
		logs = gather.FromNode(ctx, opts, os.DirFS("/"), cmp.Or(host, "this machine"))
	} else if logs, err = gather.FromClusters(ctx, opts, in.store.kubeconfig, in.store.contexts); err != nil {
		return nil, err
	}
	for _, missing := range logs.Missing {
		c.warn(missing)
	}
	if len(logs.Files) == 0 {
		return logs, nil
	}
	c.say("gathered %d logs", len(logs.Files))
	if in.store.save != "" {
		if err := logs.Save(context.WithoutCancel(ctx), in.store.save, redact.Line); err != nil {
			c.say("--save %s: %v", in.store.save, err)
			logs.Failed++ // the logs are at hand, so they are still read
		} else {
			c.say("wrote %s", in.store.save)
		}
	}
	return logs, nil
}
