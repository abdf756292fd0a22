package notify

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

// maxLineBytes keeps a whole announcement within what chat services take.
const maxLineBytes = 600

// words tell of one incident, in text that a chat service shows as it is.
type words struct{ *diagnose.Incident }

// markup is what mentions somebody or makes a link, in Slack, Markdown or HTML. No service's escapes
// work in the others, so it is changed in a way that shows: <!channel> becomes ‹!channel>, and @all becomes [@]all.
var markup = strings.NewReplacer("<", "‹", "@", "[@]", "://", "[:]//", "www.", "www[.]", "](", "] (")

// domain finds what a chat service would link even without a scheme, such as login.example.com.
var domain = regexp.MustCompile(`[\pL\pN-]+(\.[\pL\pN-]+)*\.\pL{2,}`)

func withoutMarkup(text string) string {
	return markup.Replace(terminal.Safe(rawjson.CutText(text, maxLineBytes)))
}

func withoutLink(name string) string { return strings.ReplaceAll(name, ".", "[.]") }

// line makes text that may quote a log fit for one line of a notification.
// The operator has named the cluster and the servers, so their dots stay.
func (w words) line(text string) string {
	return domain.ReplaceAllStringFunc(withoutMarkup(text), func(name string) string {
		if name == w.Cluster || slices.Contains(w.Servers, name) {
			return name
		}
		return withoutLink(name)
	})
}

// exact is for text that people match or paste: a label, or advice. Only the names that clients give themselves lose their dots.
func (w words) exact(text string) string {
	var clients []string
	for _, suspect := range w.Suspects {
		clients = append(clients, suspect.Component)
	}
	for _, victim := range w.Victims {
		clients = append(clients, victim.Component)
	}
	for _, client := range clients {
		text = strings.ReplaceAll(text, client, withoutLink(client))
	}
	return withoutMarkup(text)
}

// advice may hold a manifest. That of a user's own cause quotes no log, so its links and mentions are meant.
func (w words) advice() string {
	if cause.Lookup(w.Cause) == nil {
		return w.Next
	}
	lines := strings.Split(w.Next, "\n")
	for i := range lines {
		lines[i] = w.exact(lines[i])
	}
	return strings.Join(lines, "\n")
}

func (w words) impact() string {
	var parts []string
	if requests := w.Requests; requests.Failed+requests.Slow > 0 {
		parts = append(parts, fmt.Sprintf("Requests: %d failed, %d slow.", requests.Failed, requests.Slow))
	}
	for _, lease := range w.Leases {
		if lease.State == diagnose.Lost {
			parts = append(parts, "The lease "+lease.Name+" was lost.")
		}
	}
	return w.line(strings.Join(parts, " "))
}

func (w words) suspect() string {
	if len(w.Suspects) == 0 {
		return ""
	}
	first := w.Suspects[0]
	names := slices.DeleteFunc([]string{first.Component, first.User, first.IP}, func(name string) bool { return name == "" })
	return w.line(strings.Join(names, ", ") + ": " + first.Why)
}

// latestStart is when the incident last opened.
func latestStart(inc *diagnose.Incident) observe.Moment {
	if len(inc.Episodes) == 0 {
		return inc.Start
	}
	return inc.Episodes[len(inc.Episodes)-1].Start
}

// announcement starts with a line such as
//
//	OUTAGE in prod: etcd was out of space, on etcd-cp1.
func (w words) announcement(transition diagnose.Transition, node string) string {
	const layout = "2006-01-02 15:04:05 UTC"
	status, start := strings.ToUpper(string(w.Severity)), latestStart(w.Incident)
	when := "Since " + start.UTC().Format(layout)
	switch transition {
	case diagnose.Worsened:
		status = "NOW " + status
	case diagnose.Ended:
		status = "RESOLVED"
		when = fmt.Sprintf("From %s, for %v", start.UTC().Format(layout), w.End.Sub(start).Round(time.Second))
	}
	if w.Cluster != "" {
		status += " in " + w.Cluster
	}
	var text strings.Builder
	add := func(title, value string) {
		if value != "" {
			text.WriteString("\n" + title + value)
		}
	}
	text.WriteString(w.line(status + ": " + w.Summary()))
	add("", withoutMarkup(when+", as seen from "+node+"."))
	add("", w.impact())
	if transition != diagnose.Ended {
		add("Why: ", w.line(w.Why))
		add("Suspect: ", w.suspect())
		add("Next: ", w.advice())
		add("Runbook: ", w.Runbook)
	}
	return text.String()
}
