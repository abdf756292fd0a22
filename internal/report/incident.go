package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
)

// findings are the lines of a summary.
type findings []Finding

func (f *findings) add(topic, text string) {
	if text != "" {
		*f = append(*f, Finding{topic, text})
	}
}

// headline is an incident's cause, subject and certainty.
func headline(inc *diagnose.Incident) string {
	text := inc.Cause.Meaning()
	if inc.Cause == diagnose.Etcd && inc.StoreConfirms {
		text = "etcd was slow" // so it was not the path to it
	}
	if inc.Subject != "" {
		text += ": " + inc.Subject
	}
	switch {
	case inc.Cause == diagnose.Unknown:
		return text + "."
	case inc.StoreConfirms:
		return text + ". Its own log confirms it."
	case inc.Certainty == diagnose.Shown:
		return text + ". An error in the logs confirms it."
	}
	return text + ". This is likely: only the API server's own timing says so."
}

// tell gives an incident in plain words.
func (r *Report) tell(inc *Incident) (lines findings) {
	lines.add("Verdict", headline(inc.Incident))
	lines.add("When", r.whenAndWhere(inc))
	lines.add("Impact", impactSentence(inc))
	for _, s := range inc.Suspects {
		lines.add("Suspect", suspectSentence(s)+" That is a correlation, not proof.")
	}
	lines.add("Leases", leaseSentence(inc.Leases))
	for _, entry := range inc.Evidence {
		lines.add("Evidence", quote(entry))
	}
	lines.add("Check next", inc.Next)
	return lines
}

func (r *Report) whenAndWhere(inc *Incident) string {
	text := period(inc.Span)
	switch {
	case inc.Scattered && inc.Requests.Slow > 1 && inc.Duration() > time.Minute:
		text = "now and then, with no burst, " + text
	case inc.Duration() >= time.Second:
		text += fmt.Sprintf(" (%v)", Millis(inc.Duration()))
	}
	if len(inc.Servers) > 0 {
		text += ", on " + listSome(inc.Servers, 4)
	}
	isSpared := func(s *Server) bool { return s.Name != "" && !slices.Contains(inc.Servers, s.Name) }
	if len(inc.Servers) == 1 && inc.Requests.Slow+inc.Requests.Failed > 0 && slices.ContainsFunc(r.Servers, isSpared) {
		text += " alone"
	}
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// String returns words such as "52 slow requests took 2m23s in all, and 2 requests failed".
func (im Impact) String() string {
	var parts []string
	switch {
	case im.Slow == 1:
		parts = append(parts, fmt.Sprintf("1 slow request took %v", im.Total))
	case im.Slow > 1:
		parts = append(parts, fmt.Sprintf("%d slow requests took %v in all", im.Slow, im.Total))
	}
	if im.Failed > 0 || im.Slow == 0 {
		parts = append(parts, count(im.Failed, "request")+" failed")
	}
	text := strings.Join(parts, ", and ")
	if im.All > 0 {
		text += fmt.Sprintf(" (of %s, %s slow and %s failed)", count(im.All, "request"), percent(ratio(im.Slow, im.All)), percent(ratio(im.Failed, im.All)))
	}
	return text
}

func impactSentence(inc *Incident) string {
	if inc.Requests.Slow+inc.Requests.Failed == 0 {
		return "These logs do not show which requests it hurt, if any."
	}
	var victims []string
	for _, v := range inc.Victims {
		victims = append(victims, v.Component)
	}
	if victims == nil {
		return inc.Requests.String() + "."
	}
	const named = 4
	if inc.VictimsLeftOut > 0 {
		return fmt.Sprintf("%v. It hit %s and %d more.", inc.Requests, strings.Join(victims[:named], ", "), len(victims)-named+inc.VictimsLeftOut)
	}
	return fmt.Sprintf("%v. It hit %s.", inc.Requests, listSome(victims, named))
}

func suspectSentence(s diagnose.Suspect) string {
	name := s.Name()
	if more := slices.DeleteFunc([]string{s.User, s.IP}, func(part string) bool { return part == "" || part == name }); len(more) > 0 {
		name += " (" + strings.Join(more, ", ") + ")"
	}
	return name + ": " + s.Why + "."
}

func leaseSentence(leases []diagnose.Lease) string {
	names := make(map[string][]string)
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
