// Package summary makes an audit log small without blinding the diagnosis. Healthy records are
// counted in summaries, and a flood of like refusals or changes becomes a sample with its count.
package summary

import (
	"path"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// IsHealthy reports whether a summary may stand for an audit record that has a request.
func IsHealthy(ev *event.Event) bool {
	if ev.Count > 0 || ev.Request.Failed() || ev.Request.Slow() {
		return false
	}
	return !ev.EndsRequest() || !observe.NeedsWhole(ev)
}

// A Record is what a Counter needs to know of one healthy audit record. Its strings are
// borrowed from the record's line, so it is valid as long as that line's chunk is.
type Record struct {
	log        logName
	origin     *event.Origin
	attributes []parser.Field
	call       call
	name       string
	at         time.Time
	took       time.Duration

	ends, isError, isUnpaged, isHeartbeat bool
}

// A logName is what keeps the records of two servers apart.
type logName struct{ Tag, Server, Node, Cluster string }

func logOf(ev *event.Event) logName {
	return logName{ev.Origin.Tag, ev.Server, ev.Origin.Node, ev.Origin.Cluster}
}

func (n logName) clone() logName {
	return logName{strings.Clone(n.Tag), strings.Clone(n.Server), strings.Clone(n.Node), strings.Clone(n.Cluster)}
}

// A call is what the records of one [event.Call] have in common.
type call struct {
	user, impersonatedUser, component, verb, resource string
	stream, deprecatedAPI, removedRelease             string
}

// RecordOf returns the Record of a healthy audit record.
func RecordOf(ev *event.Event) Record {
	r := ev.Request
	record := Record{
		log: logOf(ev), origin: ev.Origin, attributes: ev.Attributes, name: r.Name, at: ev.Time,
		call: call{user: r.User, impersonatedUser: r.ImpersonatedUser, component: r.Component, verb: r.Verb, resource: r.Resource},
		ends: ev.EndsRequest(), isError: r.Status >= 400, isUnpaged: r.Unpaged(), isHeartbeat: observe.IsHeartbeat(r),
	}
	if strings.HasPrefix(r.User, "system:node:") {
		record.call.user = "system:nodes"
	}
	if ev.Audit.Deprecated {
		record.call.deprecatedAPI = path.Join(r.APIGroup, r.APIVersion)
		record.call.removedRelease = ev.Audit.RemovedRelease
	}
	switch {
	case !r.LongRunning():
		record.took = r.Duration
	case observe.IsBriefWatch(r):
		record.call.stream = event.StreamBrief
	default:
		record.call.stream = event.StreamOpen
	}
	return record
}
