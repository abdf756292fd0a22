package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
)

// sentences are added only where they apply.
type sentences []string

func (s *sentences) add(applies bool, format string, args ...any) {
	if applies {
		*s = append(*s, fmt.Sprintf(format, args...))
	}
}

// blindSpots says what the logs could not show, and what would. The most pressing comes first.
func (e *Engine) blindSpots(r *Result) []string {
	return slices.Concat(e.damage(), e.missingLogs(r))
}

func (e *Engine) clockDoubts() (spots sentences) {
	apart, servers, audits := e.totals.clocksApart, e.totals.serverLogs, e.totals.auditLogs
	spots.add(apart != 0,
		"The logs do not line up: a trace and the audit record of its request are %s apart, so some requests count twice. Give the API server's --timezone or --year.",
		apart.Round(time.Second))
	spots.add(apart == 0 && !servers.End.IsZero() && !audits.End.IsZero() && !servers.Widened(limit.LookBack).Touches(audits),
		"The logs do not line up: the API server's log and the audit log have no time in common, so one trouble may be told twice. If the server logs local time, give --timezone.")
	return append(spots, e.clocks.doubts()...)
}

func (e *Engine) damage() (spots sentences) {
	s := &e.observer.Seen
	inEtcd := ""
	if s.HeadlessInEtcd > 0 {
		inEtcd = fmt.Sprintf(" In %d of them the steps were calls of etcd.", s.HeadlessInEtcd)
	}
	spots.add(e.skipped > 0, "%d entries came too late to be judged with those of their time. Report on the saved logs.", e.skipped)
	spots.add(s.Headless > 0, "Some traces are cut: %d had no first line, which names the request.%s Was the log filtered? Give it whole.", s.Headless, inEtcd)
	spots.add(s.CutByPager > 0, "A pager cut the first line of %d of the traces. Save the log with journalctl --no-pager.", s.CutByPager)
	return spots
}

func (e *Engine) missingLogs(r *Result) (spots sentences) {
	s := &e.observer.Seen
	blamesEtcd := slices.ContainsFunc(r.Incidents, func(inc *Incident) bool { return inc.Cause == cause.Etcd && !inc.Scattered })
	ofServer := s.ServerLines || s.UnknownLines
	ofClient := s.ClientLines && !s.ServerLines && !s.Audit
	spots.add(ofClient, "The API server's side is missing: this is a client's log. Give the API server's log or its audit log.")
	spots.add(!ofClient && ofServer && !s.RequestTraces && !s.TracesByDefault(),
		"There are no traces, which show where requests spent their time. From Kubernetes 1.31 on they need -v=2.")
	spots.add(!ofServer && (s.Audit || s.Etcd),
		"Restarts, slow writes to etcd, KMS and the names of webhooks may not show. Add the API server's own log, at -v=2.")
	spots.add(s.SlowAudited && !s.Annotated,
		"The audit records have no latency annotations, so queueing, authorization and encoding do not show. Kubernetes before 1.24, 1.34.0 to 1.34.6 and 1.35.0 to 1.35.3 write none.")
	spots.add(!ofClient && !s.Audit,
		"Refusals, floods, frozen servers and the share of all requests may not show. Add the audit log (--audit-log-path, level Metadata).")
	spots.add(r.Seen.AuditThinned,
		"For all or part of this time the audit log has no healthy request, so floods, frozen servers and the share of all requests may not show. "+
			"They were left out, as with audit_keep slow,failed, or have not reached the store yet.")
	spots.add(blamesEtcd && !s.Etcd, "To see why etcd was slow, add each member's log. It tells a slow disk from an election.")
	return spots
}
