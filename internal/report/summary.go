package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
)

// summarise gives the worst incident, and then the whole of the logs in brief.
func (r *Report) summarise() []Finding {
	if r.Request != nil {
		return r.Request.findings(r)
	}
	if len(r.Incidents) == 0 {
		return append(findings{{"Verdict", r.whyNoIncident()}}, r.overview()...)
	}
	return append(r.tell(r.Incidents[0]), r.overview()...)
}

func (r *Report) overview() (lines findings) {
	lines.add("Narrowed", r.narrowing())
	lines.add("In all", r.totals())
	lines.add("Webhook", r.worstWebhookFailure())
	lines.add("Also", r.otherFindings())
	if c := r.Comparison; c != nil && c.Before == 0 {
		lines.add("Compare", fmt.Sprintf("There is nothing to compare: the logs do not reach to both sides of %s UTC.", c.At.Format(time.DateTime)))
	}
	if r.Sampled {
		lines.add("Note", "There were too many slow and failed requests to keep. Their totals are exact, and the rest is estimated from a fair sample. Narrow the report for exact figures.")
	}
	for _, spot := range r.BlindSpots {
		lines.add("Not seen", spot)
	}
	return lines
}

// whyNoIncident says that all was well only as far as the logs can tell.
func (r *Report) whyNoIncident() string {
	seen := &r.diagnosis.Seen
	switch {
	case r.allEntries == 0:
		return "There is nothing to report on: the log is empty."
	case r.klogEntries == 0:
		return "There are no klog lines, audit records or lines of etcd at all. For JSON records use --text-key; for a log on one line, --split-flattened on."
	case r.Entries == 0 && r.Requests.Count+r.Failed == 0:
		return fmt.Sprintf("No entry matches what was asked for. The logs run %s.%s", period(r.everything), r.hintOnNarrowing())
	case r.Traces > 0 && r.Requests.Count+r.OtherWork.Count == 0:
		return "The cause cannot be told: every trace lacks its first line."
	case r.Audit != nil && r.Requests.Count+r.Failed == 0:
		return fmt.Sprintf("No incident. Of %s, none was slow or failed.", count(r.Audit.Requests, "audited request"))
	case r.Audit != nil:
		return "No incident. The requests that failed got everyday answers, such as a refused token."
	case seen.RequestTraces || seen.TracesByDefault():
		return "No incident shows: no request printed a trace that points to one, and no line tells of a failure."
	}
	return "No line tells of a failure, but this log cannot tell whether requests were slow."
}

// hintOnNarrowing names the usual slips behind an empty report.
func (r *Report) hintOnNarrowing() string {
	scope, servers := &r.options.Scope, r.diagnosis.Servers
	resource, _, _ := strings.Cut(scope.Resource, "/")
	switch {
	case len(servers) > 0 && !slices.ContainsFunc(servers, scope.AdmitsServer):
		return " They are from " + listSome(servers, rowsShown) + "."
	case resource != "" && (!strings.HasSuffix(resource, "s") || strings.Contains(resource, ".")):
		return " Write --resource as in a URL: deployments, not deployment, deploy or deployments.apps."
	case scope.NarrowsRequests() && !r.diagnosis.Seen.Audit:
		return " Without an audit log, they name only the requests that were slow or failed."
	}
	return ""
}

func (r *Report) narrowing() string {
	scope := &r.options.Scope
	var parts []string
	add := func(name, value string) {
		if value != "" {
			parts = append(parts, name+" "+value)
		}
	}
	clock := func(at time.Time) string {
		if at.IsZero() {
			return ""
		}
		return at.Format(time.DateTime) + " UTC"
	}
	add("since", clock(scope.Window.Since))
	add("until", clock(scope.Window.Until))
	add("server", scope.Server)
	add("client", scope.Client)
	add("namespace", scope.Namespace)
	add("resource", scope.Resource)
	return strings.Join(parts, ", ")
}

func (r *Report) totals() string {
	if r.Covered.End.IsZero() {
		return ""
	}
	text := period(r.Covered)
	if r.Version != "" {
		text += " (" + r.Version + ")"
	}
	text = strings.ToUpper(text[:1]) + text[1:]
	if r.Requests.Count+r.Failed > 0 {
		whole := Impact{Slow: r.Requests.Count, Failed: r.Failed, Total: r.Requests.Total}
		if r.Audit != nil {
			whole.All = r.Audit.Requests + r.unaudited()
		}
		text += ": " + whole.String()
	}
	if incidents := len(r.Incidents) + r.LeftOut["incidents"]; incidents > 1 {
		text += "; " + count(incidents, "incident")
	}
	return text + "."
}

// unaudited counts the slow and failed requests that the audit log's total lacks.
func (r *Report) unaudited() (n int) {
	for _, request := range r.diagnosis.Requests {
		if !request.Internal && (request.Audit == nil || request.LongRunning()) {
			n += request.Weight.Count
		}
	}
	return n
}

// worstWebhookFailure tells of the webhook that rejected most requests, or else failed most.
func (r *Report) worstWebhookFailure() string {
	failing := slices.DeleteFunc(slices.Clone(r.Webhooks), func(w *Webhook) bool { return w.failures() == 0 })
	if len(failing) == 0 {
		return ""
	}
	w := slices.MaxFunc(failing, func(a, b *Webhook) int {
		return cmp.Or(cmp.Compare(a.FailedClosed, b.FailedClosed), cmp.Compare(a.FailedOpen, b.FailedOpen))
	})
	effect := "failing open, so the requests went through without it"
	if w.FailedClosed > 0 {
		effect = "failing closed, which rejected " + count(w.FailedClosed, "request")
	}
	text := fmt.Sprintf("%s failed %s (%s), %s.", w.Name, count(w.failures(), "time"), w.reasons(), effect)
	if len(failing) > 1 {
		text += " " + count(len(failing)-1, "other webhook") + " failed too."
	}
	return text
}

func (w *Webhook) reasons() string {
	return strings.ReplaceAll(strings.Join(slices.Sorted(maps.Keys(w.Reasons)), ", "), "_", " ")
}

func (r *Report) otherFindings() string {
	var found []string
	add := func(n int, before, noun, after string) {
		if n > 0 {
			found = append(found, before+count(n, noun)+after)
		}
	}
	if len(r.Stalls) > 0 {
		add(r.AllStalls.Count, "storage stalled ", "time", ", for up to "+r.AllStalls.Longest.String())
	}
	add(r.Timeouts, "", "request", " timed out")
	add(r.Panics, "", "panic", "")
	add(r.Problems, "", "event", " with a problem, such as half a block")
	for _, inc := range r.Incidents[min(len(r.Incidents), 1):] {
		for _, lease := range inc.Leases {
			if text := "the lease " + lease.Name + " was lost"; lease.State == diagnose.Lost && !slices.Contains(found, text) {
				found = append(found, text)
			}
		}
	}
	if found == nil {
		return ""
	}
	return strings.Join(found[:min(len(found), rowsShown)], "; ") + "."
}
