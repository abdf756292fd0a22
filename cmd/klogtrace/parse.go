package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/spf13/cobra"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/report"
)

func (c *console) parseCommand() *cobra.Command {
	cl := newCommandLine(&cobra.Command{
		Use:   "parse [--table] [FLAGS] [FILE…]",
		Short: "Print events as JSON lines, or requests as a table",
		Long:  "Prints events as JSON lines. " + aboutFiles,
		Example: `  klogtrace parse --table --verb delete --resource secrets --name db audit.log
  klogtrace parse --kinds trace --min-duration 1s kube-apiserver.log
  klogtrace parse --from loki --url http://loki:3100 --since 2h`,
	}, config.ReadingGroup, config.FilterGroup)
	p := &printer{out: c.stdout}
	cl.BoolVar(&p.asTable, "table", false, "Print one row for each request, in order of time, when the input ends")
	cl.addNarrowingFlags(&p.scope)
	cl.addStoreFlags()
	return cl.runs(func(cfg *config.Config, in *sources) error { return c.parse(cfg, in, p) })
}

func (c *console) parse(cfg *config.Config, in *sources, p *printer) error {
	if err := completeScope(&p.scope, cfg, in, time.Now()); err != nil {
		return usageError{err}
	}
	if in.store.from != "" {
		p.scope.Window.Undated = false // a store is asked for the latest such clock
	}
	if p.asTable {
		var release func()
		in.stop, release = untilInterrupt()
		defer release()
	} else {
		c.progress = progress{} // the events are the progress
	}
	unread, err := c.readFiles(cfg, in, p)
	if err == nil {
		p.write()
		err = p.err
	}
	if err = quietIfClosed(err); err != nil {
		return err
	}
	switch {
	case p.metSummary && (p.asTable || p.scope.NarrowsRequests()):
		c.say("this audit log is lean: most healthy requests are only counted, in events of kind %s, and cannot be listed", event.KindAuditSummary)
	case p.asTable && !p.listedAny:
		c.say("no request matches; without an audit log, the logs name only slow and failed ones")
	}
	return failIf(unread > 0)
}

// untilInterrupt returns a context that Ctrl-C ends. A second Ctrl-C ends the program at once.
func untilInterrupt() (interrupted context.Context, release func()) {
	interrupted, release = signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(interrupted, release)
	return interrupted, release
}

// A printer writes the events that are asked about.
//
// A clock without a date means the last day on which the logs reach it. That
// is known only at their end, so until then the printer holds what it has.
type printer struct {
	out     io.Writer
	scope   report.Scope
	asTable bool

	encoder    event.Encoder
	lines      []byte
	table      report.RequestTable
	listedAny  bool
	metSummary bool
	err        error
}

func (p *printer) Consume(ev *event.Event) {
	p.metSummary = p.metSummary || ev.Summary != nil
	if p.scope.FollowDate(ev) {
		p.lines = p.lines[:0]
		p.table = report.RequestTable{}
	}
	if p.err != nil || !p.scope.Admits(ev) {
		return
	}
	if p.asTable {
		p.table.Add(ev)
	} else {
		p.lines = p.encoder.Append(p.lines, ev)
	}
	const writeAfter, mostHeld = 1 << 20, 128 << 20
	isTableFull := p.table.Len() >= report.MaxTableRequests
	switch undated := p.scope.Window.Undated; {
	case undated && (isTableFull || len(p.lines) > mostHeld):
		p.err = errors.New("too much matches to hold until the day of a clock is known; give --since and --until with their dates")
	case !undated && (isTableFull || len(p.lines) > writeAfter):
		p.write()
	}
}

func (p *printer) Sync(bool) error {
	if !p.asTable && !p.scope.Window.Undated {
		p.write()
	}
	return p.err
}

func (p *printer) write() {
	switch {
	case p.err != nil:
	case p.table.Len() > 0:
		p.listedAny = true
		p.err = p.table.Write(p.out)
	case len(p.lines) > 0:
		_, p.err = p.out.Write(p.lines)
	}
	p.lines = p.lines[:0]
}
