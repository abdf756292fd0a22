// Package redact gives events their attributes, replaces users, addresses and names with
// stand-ins, and takes a request's values out of raw text. docs/events.md describes the result.
package redact

import (
	"os"
	"slices"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// A Shaper changes the events of one goroutine.
type Shaper struct {
	attributes []parser.Field
	redactor   *redactor // nil if nothing is redacted
}

// New returns a Shaper, or nil if the options leave events as they are.
func New(cfg *config.Events) *Shaper {
	if cfg.Attributes == nil && !cfg.Redaction.Any() {
		return nil
	}
	s := &Shaper{attributes: cfg.Attributes}
	if cfg.Redaction.Any() {
		s.redactor = newRedactor(cfg.Redaction, string(cfg.RedactKey))
	}
	return s
}

// Shape changes an event in place. The result depends on that event alone, and stand-ins that it has already are kept.
func (s *Shaper) Shape(ev *event.Event) {
	if s.redactor != nil {
		s.redactor.redact(ev)
	}
	ev.Attributes = s.withAttributes(ev.Attributes)
}

// HostName returns this host's name as it would stand in an event.
func HostName(cfg *config.Events) string {
	host, _ := os.Hostname() // without one, Loki's label node is left out
	return Name(cfg, host)
}

// Name returns the name of a host or a file as it would stand in an event.
func Name(cfg *config.Events, name string) string {
	r := newRedactor(cfg.Redaction, string(cfg.RedactKey))
	r.addNames(&name)
	r.findValues()
	r.replaceValues()
	return name
}

// withAttributes returns ours, and after them those of other names that an event was read back with.
func (s *Shaper) withAttributes(own []parser.Field) []parser.Field {
	all := slices.Clip(s.attributes)
	for _, attribute := range own {
		if !slices.ContainsFunc(s.attributes, func(ours parser.Field) bool { return ours.Key == attribute.Key }) {
			all = append(all, attribute)
		}
	}
	return all
}
