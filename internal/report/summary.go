package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
)

// A SummaryLine is a sentence or two under a topic.
type SummaryLine struct {
	Topic string `json:"topic"`
	Text  string `json:"text"`
}

// The topics that are laid out in a way of their own.
const (
	TopicHealth   = "Health"
	TopicIncident = "Incident"
	TopicVerdict  = "Verdict"
	TopicEvidence = "Evidence"
	TopicNext     = "Check next"
	TopicID       = "Id"
	TopicNotSeen  = "Not seen"
	topicMissing  = "Missing"
)

type summary []SummaryLine

// add leaves out empty texts.
func (s *summary) add(topic string, texts ...string) {
	for _, text := range texts {
		if text != "" {
			*s = append(*s, SummaryLine{topic, text})
		}
	}
}

// summarise gives the health, the worst incident or the one asked for, and then the whole of the logs in brief.
func (r *Report) summarise() []SummaryLine {
	if r.Request != nil {
		return r.Request.tell(r)
	}
	if inc := r.AskedIncident(); inc != nil {
		return slices.Concat(r.Lead(), r.Story(inc, true))
	}
	return slices.Concat(r.Lead(), r.worstStory(), r.Overview())
}

func (r *Report) worstStory() []SummaryLine {
	if len(r.Incidents) == 0 {
		return nil
	}
	return r.Story(r.Incidents[0], false)
}

// otherRoots returns the roots but for the worst, and for those that scatteredInBrief counts.
func (r *Report) otherRoots() []*diagnose.Incident {
	return only(r.allButWorst(), func(inc *diagnose.Incident) bool { return r.RootOf(inc) == nil && !isScatteredNotice(inc) })
}

func (r *Report) allButWorst() []*diagnose.Incident { return r.Incidents[min(len(r.Incidents), 1):] }

func isScatteredNotice(inc *diagnose.Incident) bool {
	return inc.Scattered && inc.Severity == diagnose.Notice
}

// scatteredInBrief keeps everyday slow requests from burying an incident.
func (r *Report) scatteredInBrief() (lines summary) {
	notices, slow := only(r.allButWorst(), isScatteredNotice), 0
	for _, inc := range notices {
		slow += inc.Requests.Slow
	}
	switch {
	case slow > 0:
		lines.add("Scattered", fmt.Sprintf("%s, for %s outside any burst.", count(len(notices), "more notice"), count(slow, "slow request")))
	case len(notices) > 0:
		lines.add("Scattered", count(len(notices), "more notice")+", for slow work outside any burst.")
	}
	return lines
}

// otherNotices tells each in words, so that a reader can see why it needs no action.
func (r *Report) otherNotices() (lines summary) {
	for _, inc := range r.otherRoots() {
		lines.add("Notices", r.inBrief(inc, inCluster(inc.Cluster))+" "+inc.Why)
	}
	return lines
}

// Lead gives the health of each cluster, and what is missing from the input or was left out on purpose.
func (r *Report) Lead() []SummaryLine {
	var lines summary
	if len(r.Clusters) < 2 {
		lines.add(TopicHealth, capitalised(string(r.Health))+". "+r.HealthDetail())
	} else {
		for _, c := range r.Clusters {
			lines.add(TopicHealth, r.clusterLine(c))
		}
	}
	lines.add(topicMissing, r.MissingInput...)
	lines.add("Clocks", r.clockDoubts...)
	lines.add("Narrowed", r.options.Scope.String())
	return lines
}

// clusterLine returns words such as "prod: outage, over (#1 etcd_quorum at 21:10:03); 3 in all."
func (r *Report) clusterLine(c *Cluster) string {
	text := fmt.Sprintf("%s: %s", OrUnnamed(c.Name), c.Health)
	roots := only(c.found.Incidents, func(inc *diagnose.Incident) bool { return inc.CausedBy == "" })
	switch isBad := diagnose.Severity(c.Health).Rank() > 0; {
	case isBad && len(roots) > 0:
		text += fmt.Sprintf(", %s (%s at %s)", roots[0].State, r.label(roots[0]), r.clock(roots[0].Start.UTC()))
		if still := ongoing(roots); len(still) > 0 && still[0] != roots[0] {
			text += ", but " + r.label(still[0]) + " is ongoing"
		}
		if len(roots) > 1 {
			text += fmt.Sprintf("; %d in all", len(roots))
		}
	case len(roots) > 0:
		text += ", with " + countBySeverity(roots)
	}
	if lines := errorLineCount(c.found.UnrecognisedErrors, func(p diagnose.ErrorPattern) int { return p.Count }); lines > 0 && len(roots) == 0 {
		text += ", but no rule knows " + count(lines, "error line")
	}
	return text + "."
}

// HealthDetail follows the word for the health. It says whether the trouble goes on, or how far the logs show that there was none.
func (r *Report) HealthDetail() string {
	text := r.whyNoTrouble()
	if r.HasSeverity(diagnose.Degraded) {
		text = r.stateSentence() + " The logs show " + countBySeverity(r.Incidents) + "."
	}
	if len(r.MissingInput) > 0 {
		text += " Some input is missing."
	}
	return text
}

func (r *Report) stateSentence() string {
	switch still := ongoing(r.Incidents); {
	case len(still) == 0:
		return "It is over."
	case still[0] == r.Incidents[0]:
		return "It is still going on when the logs end."
	default:
		return "The worst is over, but not " + r.labels(still) + "."
	}
}

// countBySeverity counts the roots, in words such as "1 outage and 2 notices".
func countBySeverity(incidents []*diagnose.Incident) string {
	roots := map[diagnose.Severity]int{}
	for _, inc := range incidents {
		if inc.CausedBy == "" {
			roots[inc.Severity]++
		}
	}
	var parts []string
	for _, severity := range []diagnose.Severity{diagnose.Outage, diagnose.Degraded, diagnose.Notice} {
		if roots[severity] > 0 {
			parts = append(parts, count(roots[severity], strings.Replace(string(severity), "degraded", "degradation", 1)))
		}
	}
	return cmp.Or(joinWithAnd(parts), count(len(incidents), "symptom"))
}

// isEmpty reports whether nothing that was asked about was read and understood.
func (r *Report) isEmpty() bool {
	return !r.UnderstoodAnything() || r.Entries+r.Requests.Count+r.Failed == 0
}

// whyNoTrouble says that all was well only as far as the logs can tell.
func (r *Report) whyNoTrouble() string {
	switch {
	case !r.ReadAnything():
		return "There is nothing to report on: the log is empty."
	case !r.UnderstoodAnything():
		return "There are no klog lines, audit records or lines of etcd at all. For JSON records use --text-key; for a log on one line, --split-flattened on."
	case r.isEmpty() && len(r.Incidents) == 0:
		return "No entry matches what was asked for." + r.hintOnNarrowing()
	}
	text := "No incident shows"
	if len(r.Incidents) > 0 {
		text = "There is nothing worse than " + countBySeverity(r.Incidents)
	}
	if len(r.Incidents) > 0 && r.Health == diagnose.HealthUnknown {
		return text + ", but these logs are too few to show that all was well."
	}
	if doubts := r.doubts(); doubts != nil {
		return text + ", but " + joinWithAnd(doubts) + "."
	}
	if r.Audit != nil && r.Requests.Count+r.Failed == 0 {
		return fmt.Sprintf("%s. Of %s, none was slow or failed.", text, count(r.Audit.Requests, "audited request"))
	}
	return text + "."
}

// doubts are what stands against "all was well" in logs with nothing above a notice.
func (r *Report) doubts() (doubts []string) {
	add := func(applies bool, doubt string) {
		if applies {
			doubts = append(doubts, doubt)
		}
	}
	lines := r.unrecognisedLines()
	add(r.Failed > 0, count(r.Failed, "request")+" failed")
	add(lines > 0, "no rule knows "+count(lines, "error line")+" (see below)")
	add(len(r.Incidents) == 0 && len(r.ErrorLines) > 0, "some lines tell of errors (see --tables)")
	add(r.Silenced > 0, "your rules hid "+count(r.Silenced, "incident"))
	add(!r.knownEverywhere().slow && r.Requests.Count == 0, "these logs cannot tell whether requests were slow")
	return doubts
}

func errorLineCount[Pattern any](patterns []Pattern, countOf func(Pattern) int) (lines int) {
	for _, p := range patterns {
		lines += countOf(p)
	}
	return lines
}

func (r *Report) unrecognisedLines() int {
	return errorLineCount(r.UnrecognisedErrors, func(p ErrorPattern) int { return p.Count })
}

// hintOnNarrowing names the usual slips behind an empty report.
func (r *Report) hintOnNarrowing() string {
	if len(r.Clusters) == 0 {
		var names []string
		for _, name := range slices.Sorted(maps.Keys(r.input.clusters)) {
			names = append(names, OrUnnamed(name))
		}
		return " The clusters are " + listSome(names, DefaultTop) + "."
	}
	var servers []string
	for _, c := range r.Clusters {
		servers = append(servers, c.found.Servers...)
	}
	scope, hint := &r.options.Scope, " The logs run "+period(r.input.span)+"."
	resource, _, _ := strings.Cut(scope.Resource, "/")
	switch {
	case r.options.HidesNames && (scope.Server != "" || scope.NarrowsRequests()):
		hint += " With --redact, only a whole name matches."
	case len(servers) > 0 && !slices.ContainsFunc(servers, scope.admitsServer):
		hint += " They are from " + listSome(servers, DefaultTop) + "."
	case resource != "" && (!strings.HasSuffix(resource, "s") || strings.Contains(resource, ".")):
		hint += " Write --resource as in a URL: deployments, not deployment, deploy or deployments.apps."
	case scope.NarrowsRequests() && !r.knownEverywhere().failed:
		hint += " Without an audit log, they name only the requests that were slow or failed."
	}
	return hint
}

// Overview gives the whole of the logs in brief, and what they could not show.
func (r *Report) Overview() []SummaryLine {
	var lines summary
	lines.add("In all", r.totals())
	lines.add("Webhook", r.worstWebhookFailure())
	lines.add("Also", r.oddsAndEnds())
	lines.add("Silenced", r.silencedInBrief())
	lines.add("Changes", r.changesInBrief())
	lines.add("Errors", r.unrecognisedInBrief()...)
	if c := r.Comparison; c != nil && c.Before == 0 {
		lines.add("Compare", fmt.Sprintf("There is nothing to compare: the logs do not reach to both sides of %s UTC.", c.At.Format(time.DateTime)))
	}
	if r.Sampled {
		lines.add("Note", "In a flood, some requests were counted under others like them. The totals are exact, but a row's share of them may not be.")
	}
	lines.add(TopicNotSeen, r.notSeen...)
	return lines
}

func (r *Report) totals() string {
	if r.Covered.End.IsZero() {
		return ""
	}
	text := capitalised(period(r.Covered))
	if r.Version != "" {
		text += " (" + r.Version + ")"
	}
	whole := Impact{Slow: r.Requests.Count, Failed: r.Failed, Total: r.Requests.Total}
	if r.Audit != nil && !slices.ContainsFunc(r.Clusters, func(c *Cluster) bool { return !c.found.Seen.Audit }) {
		whole.All = r.Audit.Requests + r.unaudited
	}
	if requests := whole.sentence(r.knownEverywhere()); requests != "" {
		text += ": " + requests
	}
	switch why := r.WhySlowUnknown(); {
	case why == "" || !r.UnderstoodAnything():
	case whole.Slow > 0:
		text += ". More may have been slow, as " + why
	default:
		text += ". How many requests were slow is unknown, as " + why
	}
	return text + "."
}

// worstWebhookFailure tells of the webhook that rejected most requests, or else failed most.
func (r *Report) worstWebhookFailure() string {
	failing := only(r.Webhooks, func(w *Webhook) bool { return w.failures() > 0 })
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

func (r *Report) oddsAndEnds() string {
	var found []string
	add := func(n int, before, noun, after string) {
		if n > 0 {
			found = append(found, before+count(n, noun)+after)
		}
	}
	add(r.AllStalls.Count, "requests stalled ", "time", ", for up to "+r.AllStalls.Longest.String())
	add(r.Timeouts, "", "request", " timed out")
	add(r.Panics, "", "panic", "")
	add(r.Problems, "", "event", " with a problem, such as half a block")
	add(len(only(r.DeprecatedAPIs, func(d *DeprecatedUse) bool { return d.RemovedIn != "" })), "", "use", " of APIs that a release removes")
	if found == nil {
		return ""
	}
	return capitalised(strings.Join(found, "; ")) + "."
}

func (r *Report) silencedInBrief() string {
	var hidden []string
	if r.Silenced > 0 {
		hidden = append(hidden, count(r.Silenced, "incident"))
	}
	if r.SilencedLines > 0 {
		hidden = append(hidden, count(r.SilencedLines, "line"))
	}
	if hidden == nil {
		return ""
	}
	return "Your rules hid " + joinWithAnd(hidden) + "."
}

func (r *Report) changesInBrief() string {
	if len(r.Changes) == 0 {
		return ""
	}
	last := r.Changes[len(r.Changes)-1]
	if all := len(r.Changes) + r.LeftOut["changes"]; all > 1 {
		return fmt.Sprintf("%d were made. The last, at %s%s: %v", all, r.clock(last.Time.UTC()), inCluster(last.Cluster), last)
	}
	return fmt.Sprintf("At %s%s: %v", r.clock(last.Time.UTC()), inCluster(last.Cluster), last)
}

func (r *Report) unrecognisedInBrief() []string {
	const shown = 3
	patterns := r.UnrecognisedErrors
	if len(patterns) == 0 {
		return nil
	}
	lines := []string{"No rule knows " + count(r.unrecognisedLines(), "error line") + "."}
	if len(patterns) > shown {
		lines[0] += fmt.Sprintf(" They have %d patterns.", len(patterns))
	}
	for _, p := range patterns[:min(len(patterns), shown)] {
		lines = append(lines, fmt.Sprintf("%d× %s%s: %s", p.Count, p.Role, inCluster(p.Cluster), shorten(p.Example, 120)))
	}
	return lines
}
