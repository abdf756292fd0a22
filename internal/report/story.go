package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
)

const unknownCause diagnose.Cause = "unknown"

// Headline is an incident's cause, subject and certainty.
func Headline(inc *diagnose.Incident) string {
	text := inc.Cause.Meaning()
	if inc.Subject != "" {
		text += ": " + inc.Subject
	}
	switch {
	case inc.Cause == unknownCause:
		return text + "."
	case inc.Certainty == diagnose.Shown:
		return text + ". The logs confirm it."
	}
	return text + ". This is likely, but no error confirms it."
}

// Story tells an incident in plain words. In full, it also has its id, each episode and victim, and the incidents beside it.
func (r *Report) Story(inc *diagnose.Incident, inFull bool) []SummaryLine {
	var lines summary
	lines.add(TopicIncident, r.standing(inc))
	lines.add(TopicVerdict, Headline(inc))
	lines.add("When", r.whenAndWhere(inc))
	if inFull && len(inc.Episodes) > 1 {
		lines.add("Episodes", r.episodes(inc))
	}
	lines.add("Impact", r.impactSentence(inc, inFull))
	r.addChain(&lines, inc, inFull)
	for _, s := range inc.Suspects {
		lines.add("Suspect", suspectSentence(s))
	}
	for _, change := range inc.Changes {
		lines.add("Just before", r.clock(change.Time.UTC())+" "+Change{Change: change}.String())
	}
	lines.add("Leases", leaseSentence(r.leasesBesideChain(inc)))
	lines.add("Why", inc.Why)
	for _, entry := range inc.Evidence {
		lines.add(TopicEvidence, quote(entry))
	}
	lines.addNext(inc)
	if inFull {
		lines.add(TopicID, inc.ID)
	}
	return lines
}

// addNext keeps the lines of advice apart, as it may end in a manifest.
func (s *summary) addNext(inc *diagnose.Incident) {
	s.add(TopicNext, strings.Split(inc.Next, "\n")...)
	s.add("Runbook", inc.Runbook)
}

// label returns words such as "#3 etcd_disk".
func (r *Report) label(inc *diagnose.Incident) string {
	return fmt.Sprintf("#%d %s", r.NumberOf(inc.Cluster, inc.ID), inc.Cause)
}

// inBrief returns words such as "#3 etcd_disk at 21:10:03: etcd's disk was slow, on cp-2." The aside follows the label.
func (r *Report) inBrief(inc *diagnose.Incident, aside string) string {
	return r.label(inc) + aside + " at " + r.clock(inc.Start.UTC()) + ": " + inc.Summary()
}

func (r *Report) labels(incidents []*diagnose.Incident) string {
	var labels []string
	for _, inc := range incidents {
		labels = append(labels, r.label(inc))
	}
	return listSome(labels, 5)
}

func (r *Report) standing(inc *diagnose.Incident) string {
	text := r.label(inc) + inCluster(inc.Cluster)
	switch {
	case inc.Severity == diagnose.Notice:
		return text + " (a notice: nobody need act now)"
	case inc.State == diagnose.Ongoing:
		return fmt.Sprintf("%s (%s, still going on)", text, inc.Severity)
	}
	return fmt.Sprintf("%s (%s, over)", text, inc.Severity)
}

// RootOf returns the incident of which one is a symptom, or nil.
func (r *Report) RootOf(inc *diagnose.Incident) *diagnose.Incident {
	if number := r.NumberOf(inc.Cluster, inc.CausedBy); number > 0 {
		return r.Incidents[number-1]
	}
	return nil
}

// chainOf returns an incident, its cause, that one's cause and so on.
func (r *Report) chainOf(inc *diagnose.Incident) (chain []*diagnose.Incident) {
	for ; inc != nil && !slices.Contains(chain, inc); inc = r.RootOf(inc) {
		chain = append(chain, inc)
	}
	return chain
}

// symptomsOf returns all that followed from an incident, directly or not, in order of time.
func (r *Report) symptomsOf(root *diagnose.Incident) []*diagnose.Incident {
	symptoms := only(r.Incidents, func(inc *diagnose.Incident) bool {
		return inc.CausedBy != "" && inc != root && slices.Contains(r.chainOf(inc), root)
	})
	slices.SortStableFunc(symptoms, func(a, b *diagnose.Incident) int { return a.Start.Compare(b.Start) })
	return symptoms
}

func (r *Report) addChain(lines *summary, inc *diagnose.Incident, withNeighbours bool) {
	chain := r.chainOf(inc)
	for _, root := range chain[1:] {
		lines.add("Root", r.inBrief(root, ""))
	}
	for _, symptom := range r.symptomsOf(inc) {
		var through string
		if via := r.RootOf(symptom); via != inc {
			through = fmt.Sprintf(" (through #%d)", r.NumberOf(via.Cluster, via.ID))
		}
		lines.add("Led to", r.inBrief(symptom, through))
	}
	if !withNeighbours || inc.Scattered {
		return
	}
	const near = 30 * time.Second
	neighbours := only(r.Incidents, func(other *diagnose.Incident) bool {
		isNear := func(episode diagnose.Span) bool {
			return slices.ContainsFunc(inc.Episodes, episode.Widened(near).Touches)
		}
		isLinked := slices.Contains(r.chainOf(other), chain[len(chain)-1]) || suspects(inc, other.Subject) || suspects(other, inc.Subject)
		return other.Cluster == inc.Cluster && !other.Scattered && slices.ContainsFunc(other.Episodes, isNear) && !isLinked
	})
	// A neighbour stands for its own symptoms.
	outermost := only(neighbours, func(other *diagnose.Incident) bool { return !slices.Contains(neighbours, r.RootOf(other)) })
	if len(outermost) > 0 {
		lines.add("Nearby", r.labels(outermost)+" (the logs show no link).")
	}
}

func suspects(inc *diagnose.Incident, client string) bool {
	return slices.ContainsFunc(inc.Suspects, func(s diagnose.Suspect) bool { return s.Name() == client })
}

// clock leaves out the date if the logs cover only one day.
func (r *Report) clock(at time.Time) string {
	if day := at.Format(time.DateOnly); day == r.Covered.Start.UTC().Format(time.DateOnly) && day == r.Covered.End.UTC().Format(time.DateOnly) {
		return at.Format(time.TimeOnly)
	}
	return at.Format(time.DateTime)
}

// activeTime is that of an incident's episodes together.
func activeTime(inc *diagnose.Incident) (total Millis) {
	for _, episode := range inc.Episodes {
		total = total.plus(episode.Duration())
	}
	return total
}

func (r *Report) whenAndWhere(inc *diagnose.Incident) string {
	text := period(inc.Span)
	switch {
	case inc.Scattered && inc.Requests.Slow > 1 && inc.Duration() > time.Minute:
		text = "now and then, with no burst, " + text
	case len(inc.Episodes) > 1:
		text = fmt.Sprintf("%d times %s (%v in all)", len(inc.Episodes), text, activeTime(inc))
	case inc.Duration() >= time.Second:
		text += fmt.Sprintf(" (%v)", Millis(inc.Duration()))
	}
	if len(inc.Servers) > 0 {
		text += ", on " + listSome(inc.Servers, 4)
	}
	return capitalised(text) + "."
}

func (r *Report) episodes(inc *diagnose.Incident) string {
	var episodes []string
	for _, episode := range inc.Episodes {
		episodes = append(episodes, fmt.Sprintf("%s for %v", r.clock(episode.Start.UTC()), Millis(episode.Duration())))
	}
	return listSome(episodes, r.options.Top) + "."
}

// sentence returns words such as "52 slow requests (13%) took 2m23s in all, and 2 requests (0.5%) failed, out of 400".
// It gives no count of 0 where the logs could not have shown more.
func (im Impact) sentence(k known) string {
	some := func(n int, noun string) string {
		if im.All == 0 {
			return count(n, noun)
		}
		return fmt.Sprintf("%s (%s)", count(n, noun), percent(ratio(n, im.All)))
	}
	var parts []string
	switch {
	case im.Slow == 1:
		parts = append(parts, fmt.Sprintf("%s took %v", some(1, "slow request"), im.Total))
	case im.Slow > 1:
		parts = append(parts, fmt.Sprintf("%s took %v in all", some(im.Slow, "slow request"), im.Total))
	}
	switch {
	case im.Failed > 0 && k.failed:
		parts = append(parts, some(im.Failed, "request")+" failed")
	case im.Failed > 0:
		parts = append(parts, "at least "+some(im.Failed, "request")+" failed")
	}
	text := strings.Join(parts, ", and ")
	if im.All > 0 && text != "" {
		text += fmt.Sprintf(", out of %d", im.All)
	}
	return text
}

func impactOf(inc *diagnose.Incident) Impact {
	return Impact{Slow: inc.Requests.Slow, Failed: inc.Requests.Failed, Total: Millis(inc.Requests.Time()), All: inc.Requests.All}
}

func (r *Report) impactSentence(inc *diagnose.Incident, inFull bool) string {
	k := r.knownIn(inc.Cluster)
	text := impactOf(inc).sentence(k)
	if text == "" {
		return "These logs do not show which requests it hurt, if any."
	}
	text = capitalised(text) + "."
	if !k.slow && inc.Requests.Slow == 0 {
		text += " How many were slow is unknown."
	}
	named := min(len(inc.Victims), 4)
	if inFull || len(inc.Victims)+inc.VictimsLeftOut == named+1 {
		named = len(inc.Victims)
	}
	var victims []string
	for _, v := range inc.Victims[:named] {
		victims = append(victims, v.Component)
	}
	if more := len(inc.Victims) - named + inc.VictimsLeftOut; more > 0 {
		victims = append(victims, fmt.Sprintf("%d more", more))
	}
	if victims == nil {
		return text
	}
	return text + " It hit " + joinWithAnd(victims) + "."
}

func suspectSentence(s diagnose.Suspect) string {
	name := s.Name()
	if more := only([]string{s.User, s.IP}, func(part string) bool { return part != "" && part != name }); len(more) > 0 {
		name += " (" + strings.Join(more, ", ") + ")"
	}
	return name + ": " + strings.TrimSuffix(s.Why, ".") + ". That is a correlation, not proof."
}

// String says what happened, where and by whom, without the time.
func (c Change) String() string {
	text := strings.TrimSuffix(c.Text, ".")
	if !strings.Contains(text, c.Server) {
		text += onServer(c.Server)
	}
	if c.Who != "" {
		text += ", by " + c.Who
	}
	return text + "."
}

// leasesBesideChain leaves out the lost leases that the incident or a symptom has as its subject.
func (r *Report) leasesBesideChain(inc *diagnose.Incident) []diagnose.Lease {
	symptoms := append(r.symptomsOf(inc), inc)
	return only(inc.Leases, func(lease diagnose.Lease) bool {
		return lease.State != diagnose.Lost || !slices.ContainsFunc(symptoms, func(s *diagnose.Incident) bool { return s.Subject == lease.Name })
	})
}

func leaseSentence(leases []diagnose.Lease) string {
	names := make(map[diagnose.LeaseState][]string)
	for _, lease := range leases {
		names[lease.State] = append(names[lease.State], lease.Name+" at "+lease.Time.Format(time.TimeOnly))
	}
	var sentences []string
	if lost := names[diagnose.Lost]; lost != nil {
		sentences = append(sentences, "Lost by the leader: "+listSome(lost, 4)+".")
	}
	if atRisk := names[diagnose.AtRisk]; atRisk != nil {
		sentences = append(sentences, "At risk: "+listSome(atRisk, 4)+".")
	}
	return strings.Join(sentences, " ")
}

// AskedIncident returns the incident that [Options.Incident] names, or nil.
func (r *Report) AskedIncident() *diagnose.Incident {
	asked := strings.TrimPrefix(r.options.Incident, "#")
	for i, inc := range r.Incidents {
		if asked == fmt.Sprint(i+1) || asked == cmp.Or(inc.ID, none) {
			return inc
		}
	}
	return nil
}
