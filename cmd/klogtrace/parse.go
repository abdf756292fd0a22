package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
)

func (c *console) parseCommand() *cobra.Command {
	cl := newCommandLine(&cobra.Command{
		Use:   "parse [FLAGS] [FILE…]",
		Short: "Print events as JSON lines",
		Long:  "Prints events as JSON lines. " + aboutFiles,
		Example: `  klogtrace parse --kinds trace --min-duration 1s kube-apiserver.log
  klogtrace parse --from loki --url http://loki:3100 --since 2h`,
	}, config.ReadingGroup, config.FilterGroup)
	cl.addStoreFlags()
	cl.StringVar(&cl.input.since, "since", "", "With --from, start at this `time`, clock or duration before now (default 1h)")
	cl.StringVar(&cl.input.until, "until", "", "With --from, end at this `time`, clock or duration before now")
	cl.input.store.names = append(cl.input.store.names, "since", "until")
	return cl.runs(c.parse)
}

func (c *console) parse(cfg *config.Config, in *sources) error {
	c.progress = progress{} // the events are the progress
	unread, err := c.readFiles(cfg, in, &printer{out: c.stdout})
	if err = quietIfClosed(err); err != nil {
		return err
	}
	return failIf(unread > 0)
}

// A printer writes the events of each piece of input at once.
type printer struct {
	out     io.Writer
	encoder event.Encoder
	lines   []byte
	err     error
}

func (p *printer) Consume(ev *event.Event) {
	const mostHeld = 1 << 20 // one piece of input can give many large events
	p.lines = p.encoder.Append(p.lines, ev)
	if len(p.lines) > mostHeld {
		p.write()
	}
}

func (p *printer) Sync(bool) error {
	p.write()
	return p.err
}

func (p *printer) write() {
	if len(p.lines) > 0 && p.err == nil {
		_, p.err = p.out.Write(p.lines)
	}
	p.lines = p.lines[:0]
}
