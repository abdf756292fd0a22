package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose"
)

// abstract is five sentences for someone who will read no further: how bad it was,
// what happened, whom it hurt, what set it off, and what comes next.
func (r *Report) abstract() []string {
	if !r.HasSeverity(diagnose.Degraded) {
		return r.abstractOfCalm()
	}
	worst := r.Incidents[0]
	return []string{r.howBad(worst), r.whatHappened(worst), r.whoWasHurt(worst), whatSetItOff(worst), r.whatRemains()}
}

func (r *Report) howBad(inc *diagnose.Incident) string {
	subject, harm := "The cluster's control plane", "was degraded"
	if inc.Cluster != "" {
		subject = "The control plane of " + inc.Cluster
	}
	if inc.Severity == diagnose.Outage {
		harm = "had an outage"
	}
	if inc.State == diagnose.Ongoing {
		return fmt.Sprintf("%s %s %s, and had not recovered when the logs end.", subject, harm, period(inc.Span))
	}
	return fmt.Sprintf("%s %s %s, and has recovered.", subject, harm, period(inc.Span))
}

func (r *Report) whatHappened(inc *diagnose.Incident) string {
	lead := "The cause: "
	switch {
	case inc.Cause == unknownCause:
		lead = ""
	case inc.Certainty != diagnose.Shown:
		lead = "The likely cause: "
	}
	text := lead + strings.TrimSuffix(inc.Summary(), ".")
	if symptoms := len(r.symptomsOf(inc)); symptoms > 0 {
		text += ", which led to " + count(symptoms, "further problem")
	}
	return text + "."
}

func (r *Report) whoWasHurt(inc *diagnose.Incident) string {
	var all Impact
	for _, part := range append(r.symptomsOf(inc), inc) {
		all.add(impactOf(part))
	}
	var parts []string
	if all.Failed > 0 {
		parts = append(parts, count(all.Failed, "request")+" fail")
	}
	if all.Slow > 0 {
		parts = append(parts, count(all.Slow, "request")+" slow")
	}
	switch {
	case parts == nil:
		return "The logs do not show how many requests it hurt."
	case !r.knownIn(inc.Cluster).failed:
		return "It made at least " + joinWithAnd(parts) + "."
	}
	return "It made " + joinWithAnd(parts) + "."
}

func whatSetItOff(inc *diagnose.Incident) string {
	switch {
	case len(inc.Suspects) > 0:
		return "The client " + inc.Suspects[0].Name() + " may have set it off, though that is not proven."
	case len(inc.Changes) > 0:
		return "A change just before it may have set it off: " + Change{Change: inc.Changes[len(inc.Changes)-1]}.String()
	}
	return "The logs point to no client or change that set it off."
}

func (r *Report) whatRemains() string {
	others := only(r.Incidents[1:], func(inc *diagnose.Incident) bool { return inc.CausedBy == "" && inc.Severity != diagnose.Notice })
	text := "The logs show no other trouble that needs action"
	if len(others) > 0 {
		text = "The logs also show " + countBySeverity(others) + ", with no link to this one"
	}
	if len(r.MissingInput) > 0 {
		text += ", but some of them could not be read"
	}
	return text + "."
}

func (r *Report) abstractOfCalm() []string {
	if r.isEmpty() {
		return []string{"The health of the control plane is unknown.", r.HealthDetail()}
	}
	health := "The control plane was healthy " + period(r.Covered) + "."
	if r.Health != diagnose.Healthy {
		health = "The logs " + period(r.Covered) + " cannot show whether the control plane was healthy."
	}
	requests := Impact{Slow: r.Requests.Count, Failed: r.Failed, Total: r.Requests.Total}.sentence(r.knownEverywhere())
	changes := "They show no planned change."
	if all := len(r.Changes) + r.LeftOut["changes"]; all > 0 {
		changes = "They show " + count(all, "planned change") + "."
	}
	action := "Nobody need act now."
	if r.Health != diagnose.Healthy || len(r.MissingInput) > 0 {
		action = "More logs are needed to be sure, and they are named below."
	}
	trouble, _, _ := strings.Cut(r.whyNoTrouble(), ". ")
	return []string{health, strings.TrimSuffix(trouble, ".") + ".", capitalised(cmp.Or(requests, "the logs name no slow or failed request")) + ".", changes, action}
}
