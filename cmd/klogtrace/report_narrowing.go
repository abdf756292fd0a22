package main

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/redact"
	"github.com/klogtrace/klogtrace/internal/report"
	"github.com/klogtrace/klogtrace/internal/timerange"
	"github.com/klogtrace/klogtrace/parser"
)

// addNarrowingFlags adds the flags that report and parse share.
func (cl *commandLine) addNarrowingFlags(scope *report.Scope) {
	var names []string
	add := func(value *string, name, help string) {
		cl.StringVar(value, name, "", help)
		names = append(names, name)
	}
	add(&cl.input.since, "since", "From this `time` on: 2026-12-25T21:10:00Z, a clock in UTC (21:10), or a duration before now (90m, 2d). With --from it is 1h by default")
	add(&cl.input.until, "until", "Up to this `time`, written as for --since")
	add(&scope.Cluster, "cluster", "The cluster with this `name`")
	add(&scope.Server, "server", "The servers whose name holds this `text`")
	add(&scope.Client, "client", "The requests whose component or user holds this `text`, or that came from this address")
	add(&scope.User, "user", "The requests whose user, or impersonated user, holds this `text`")
	add(&scope.Verb, "verb", "The requests with one of these `verbs`, such as delete or create,PUT")
	add(&scope.Namespace, "namespace", "The requests in the namespace with this `name`")
	add(&scope.Resource, "resource", "The requests for the resource with this `name`, such as pods or pods/status")
	add(&scope.Name, "name", "The requests for the object with this `name`")
	add(&scope.Status, "status", "The requests with one of these `statuses`, such as 403 or 429,5xx")
	cl.completeWith("verb", "get", "list", "watch", "create", "update", "patch", "delete")
	cl.sections = slices.Insert(cl.sections, 0, helpSection{"Narrowing", names})
}

// completeScope checks the narrowing flags, and reads their times into the scope.
func completeScope(scope *report.Scope, cfg *config.Config, in *sources, now time.Time) (err error) {
	if scope.Window, err = timerange.Parse(in.since, in.until, now); err != nil {
		return err
	}
	if cfg.Redaction.Any() {
		redactScope(scope, &cfg.Events)
	}
	return scope.Check()
}

// redactScope gives the names in the flags the stand-ins that they have in events.
func redactScope(scope *report.Scope, cfg *config.Events) {
	resource, _, _ := strings.Cut(scope.Resource, "/")
	asked := &parser.Request{Resource: resource, Namespace: scope.Namespace, Name: scope.Name, User: scope.User}
	client := &asked.Component
	if _, err := netip.ParseAddr(scope.Client); err == nil {
		client = &asked.ClientIP
	} else if strings.ContainsAny(scope.Client, ":@") {
		client = &asked.ImpersonatedUser
	}
	*client = scope.Client
	ev := &event.Event{Event: &parser.Event{Server: scope.Server, Request: asked}, Origin: new(event.Origin)}
	redact.New(cfg).Shape(ev)
	scope.Server = ev.Server
	scope.Client = *client
	scope.User = asked.User
	scope.Namespace = asked.Namespace
	scope.Name = asked.Name
}
