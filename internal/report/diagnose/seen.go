package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// Seen is what kinds of log there were, whatever the scope.
type Seen struct {
	// Version is the API server's, as logged last.
	Version   string
	versionAt time.Time

	Audit, HTTPLines, RequestTraces, Etcd, Kine bool
	// OtherLines says that there were lines besides those of an audit log or etcd.
	OtherLines   bool
	ClientTraces bool

	slowAudited, annotated bool
	headless, headlessEtcd int
	cutByPager             int
}

func (s *Seen) note(ev *event.Event) {
	switch {
	case ev.Audit != nil:
		s.Audit = true
		s.slowAudited = s.slowAudited || ev.Cause != nil
		s.annotated = s.annotated || len(ev.Audit.Latency) > 0
	case isEtcdLine(ev):
		s.Etcd = true
	default:
		s.OtherLines = true
		s.HTTPLines = s.HTTPLines || ev.Kind == parser.KindHTTPRequest
		s.Kine = s.Kine || ev.Kind == parser.KindDatastoreSlow || ev.Kind == parser.KindDatastoreError || strings.HasPrefix(ev.Message, "Kine available at ")
	}
	if ev.Trace != nil {
		s.noteTrace(ev)
	}
	if ev.Kind == parser.KindVersion {
		version := keepText(ev.Field("version"))
		if ev.Time.After(s.versionAt) || ev.Time.Equal(s.versionAt) && version > s.Version {
			s.Version = version
			s.versionAt = ev.Time
		}
	}
}

func isEtcdLine(ev *event.Event) bool {
	// An API server logs etcd's errors too, so for those the caller decides.
	if ev.Trouble != nil && ev.Kind != parser.KindEtcdError {
		return strings.HasPrefix(ev.Kind, "etcd_") && ev.Kind != parser.KindEtcdUnreachable
	}
	folder, _, found := strings.Cut(ev.Caller, "/")
	return found && slices.Contains([]string{"etcdmain", "etcdserver", "embed", "mvcc", "rafthttp", "raft", "wal"}, folder)
}

func (s *Seen) noteTrace(ev *event.Event) {
	s.RequestTraces = s.RequestTraces || ev.Request != nil
	s.ClientTraces = s.ClientTraces || isReflector(ev)
	if first, _, _ := strings.Cut(ev.Raw, "\n"); ev.Problem != "" && strings.HasSuffix(first, ">") {
		s.cutByPager++
	}
	if ev.Problem == parser.ProblemNoHeader {
		s.headless++
		if slices.ContainsFunc(ev.Trace.Steps, func(step parser.Step) bool { return parser.ClassOfStep(step.Name) == parser.ClassEtcd }) {
			s.headlessEtcd++
		}
	}
}

// TracesByDefault reports whether the version is known to print traces without -v=2.
func (s *Seen) TracesByDefault() bool {
	var major, minor int
	_, err := fmt.Sscanf(s.Version, "v%d.%d", &major, &minor)
	return err == nil && minor < 31
}

// blindSpots says what the logs could not show, and what would. The most pressing comes first.
func (s *Seen) blindSpots(incidents []*Incident) (spots []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			spots = append(spots, fmt.Sprintf(format, args...))
		}
	}
	has := func(cause Cause) bool {
		return slices.ContainsFunc(incidents, func(inc *Incident) bool { return inc.Cause == cause })
	}
	ofClient := s.ClientTraces && !s.RequestTraces && !s.Audit && s.Version == ""
	inEtcd := ""
	if s.headlessEtcd > 0 {
		inEtcd = fmt.Sprintf(" In %d of them the steps were calls of etcd.", s.headlessEtcd)
	}
	add(s.headless > 0, "Whose requests some traces were: the blocks are cut, and %d had no first line.%s Was the log filtered? Give it whole.", s.headless, inEtcd)
	add(s.cutByPager > 0, "The ends of long lines: a pager cut the first line of %d of the traces. Save the log with journalctl --no-pager.", s.cutByPager)
	add(ofClient, "The API server's side: this is a client's log. Give the API server's log or its audit log.")
	add(!ofClient && s.OtherLines && !s.RequestTraces && !s.TracesByDefault(),
		"Where requests spent their time: there are no traces of requests. From Kubernetes 1.31 on they need -v=2.")
	add(!s.OtherLines && (s.Audit || s.Etcd),
		"Writes to etcd, uploads, KMS and the names of webhooks: those are in the API server's own log, at -v=2.")
	add(s.slowAudited && !s.annotated,
		"Queueing, authorization and encoding: the audit records have no latency annotations. Kubernetes before 1.24, 1.34.0 to 1.34.6 and 1.35.0 to 1.35.3 write none.")
	add(!ofClient && !s.Audit,
		"The share of all requests, waits that print no trace (authentication, authorization, the queue), and whether the server was frozen. Add the audit log (--audit-log-path, level Metadata).")
	add(has(Etcd) && !s.Etcd, "Why etcd was slow: add each member's log, which tells a slow disk from an election.")
	return spots
}

// nextForUnknown names the log or flag that would show most.
func (s *Seen) nextForUnknown() string {
	switch {
	case !s.RequestTraces && !s.TracesByDefault():
		return "Give the API server's log at -v=2, where traces show each slow request's steps, with its audit log and etcd's log."
	case !s.Audit:
		return "Add the audit log and etcd's log for this time. At -v=4 a trace prints every step."
	case !s.Etcd:
		return advice[Unknown].next
	}
	return "Run the API server with -v=4, which prints every step of a trace. Check its CPU throttling and its authentication webhook, which no log times."
}
