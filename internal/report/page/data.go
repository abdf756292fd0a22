package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/report"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

// data is what data.js reads. Times are milliseconds since 1970.
type data struct {
	*rows
	// First is the key of the request that is open at first.
	First string `json:"first"`
	// AskedFor is the key of the request that --audit-id names. WhyAbsent is set if the page lacks it.
	AskedFor       string `json:"askedFor"`
	WhyAbsent      string `json:"whyAbsent"`
	WhySlowUnknown string `json:"whySlowUnknown"`
	IsFailedKnown  bool   `json:"isFailedKnown"`

	AllRows      int        `json:"allRows"`
	AllLines     int        `json:"allLines"`
	Incidents    []incident `json:"incidents"`
	AllIncidents int        `json:"allIncidents"`
	Changes      []change   `json:"changes"`
	Stalls       []stall    `json:"stalls"`
	AllStalls    int        `json:"allStalls"`
	Marks        []mark     `json:"marks"`
	// Background has the lines that healthy logs have too. They are shown only around a request.
	Background []mark `json:"background"`
	// Servers has the worst first.
	Servers []string `json:"servers"`
	// WebhookFailures has the exact counts, open and closed. The marks may lack some.
	WebhookFailures map[string][2]int `json:"webhookFailures"`
	Classes         map[string]string `json:"classes"`
	LeaseDeadline   report.Millis     `json:"leaseDeadline"`
	// FixedTables count what the page does not hold, so the script cannot add them up.
	FixedTables []report.Table `json:"fixedTables"`
}

type span struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

func spanOf(s diagnose.Span) span { return span{s.Start.UTC().UnixMilli(), s.End.UTC().UnixMilli()} }

type incident struct {
	span
	Number   int                  `json:"number"`
	Cluster  string               `json:"cluster"`
	Cause    string               `json:"cause"`
	Meaning  string               `json:"meaning"`
	Subject  string               `json:"subject"`
	Severity diagnose.Severity    `json:"severity"`
	State    diagnose.State       `json:"state"`
	Episodes []span               `json:"episodes"`
	Root     int                  `json:"root"`
	Harm     string               `json:"harm"`
	Headline string               `json:"headline"`
	Story    []report.SummaryLine `json:"story"`
	Evidence []evidence           `json:"evidence"`
	// These are the names in its sentences by which the page can be narrowed.
	Webhook string   `json:"webhook"`
	Servers []string `json:"servers"`
	Clients []string `json:"clients"`
	Leases  []string `json:"leases"`
}

type evidence struct {
	Time   int64  `json:"time"`
	Server string `json:"server"`
	Text   string `json:"text"`
	// Request is the key of the request that it tells of, if any.
	Request string `json:"request"`
}

type change struct {
	Time int64  `json:"time"`
	Text string `json:"text"`
}

type stall struct {
	span
	Number   int           `json:"number"`
	Server   string        `json:"server"`
	Duration report.Millis `json:"duration"`
	Requests int           `json:"requests"`
	Leases   int           `json:"leases"`
	Clients  []string      `json:"clients"`
}

func dataOf(r *report.Report) *data {
	d := &data{
		rows: rowsOf(r), AllRows: r.Kept.AllRequests, WhySlowUnknown: r.WhySlowUnknown(), Incidents: []incident{}, AllIncidents: len(r.Incidents) + r.LeftOut["incidents"],
		Changes: []change{}, Stalls: []stall{}, AllStalls: r.AllStalls.Count, Servers: []string{}, WebhookFailures: map[string][2]int{},
		Classes: report.ClassWords(), LeaseDeadline: r.LeaseDeadline, FixedTables: safeTables(r.WholeLogTables()),
	}
	d.IsFailedKnown = !slices.ContainsFunc(r.Clusters, func(c *report.Cluster) bool { return !c.FailedKnown })
	d.addMarks(r)
	d.chooseFirst(r)
	for _, inc := range r.Incidents {
		d.Incidents = append(d.Incidents, d.incidentOf(r, inc))
	}
	for _, c := range r.Changes {
		d.Changes = append(d.Changes, change{c.Time.UTC().UnixMilli(), terminal.Safe(strings.TrimPrefix(c.Cluster+": ", ": ") + c.String())})
	}
	for i, s := range r.Stalls {
		d.Stalls = append(d.Stalls, stall{
			span: spanOf(spanOfStall(s)), Number: i + 1, Server: safeServer(s.Server), Duration: s.Duration,
			Requests: s.Requests, Leases: s.LeaderLeases, Clients: safeNames(s.Components),
		})
	}
	for _, server := range r.Servers {
		if server.Slow+server.Failed > 0 {
			d.Servers = append(d.Servers, safeServer(server.Name))
		}
	}
	for _, w := range r.Webhooks {
		d.WebhookFailures[terminal.Safe(w.Name)] = [2]int{w.FailedOpen, w.FailedClosed}
	}
	for _, line := range r.ErrorLines {
		d.AllLines += line.Count
	}
	return d
}

// chooseFirst opens the request that was asked for, or the slowest of the worst incident.
func (d *data) chooseFirst(r *report.Report) {
	if asked := r.Request; asked != nil {
		d.AskedFor = cmp.Or(d.keys[asked.Request], "absent")
		d.WhyAbsent = terminal.Safe(fmt.Sprintf("This page does not hold the request %s. %s", asked.AuditID, asked.WhyNotListed()))
	}
	isOfWorst := func(request *report.Request) bool { return r.NumberOf(request.Cluster, request.Incident) == 1 }
	if i := slices.IndexFunc(d.requests, isOfWorst); i >= 0 {
		d.First = d.keys[d.requests[i]]
	}
}

func (d *data) incidentOf(r *report.Report, inc *diagnose.Incident) incident {
	p := incident{
		span: spanOf(inc.Span), Number: r.NumberOf(inc.Cluster, inc.ID), Cluster: terminal.Safe(inc.Cluster), Cause: terminal.Safe(string(inc.Cause)),
		Meaning: terminal.Safe(inc.Cause.Meaning()), Subject: terminal.Safe(inc.Subject), Severity: inc.Severity, State: inc.State,
		Episodes: []span{}, Root: r.NumberOf(inc.Cluster, inc.CausedBy), Harm: harmOf(inc), Headline: terminal.Safe(report.Headline(inc)),
		Story: storyOf(r, inc), Evidence: []evidence{}, Servers: []string{},
	}
	for _, episode := range inc.Episodes {
		p.Episodes = append(p.Episodes, spanOf(episode))
	}
	for _, e := range inc.Evidence {
		p.Evidence = append(p.Evidence, evidence{e.Time.UnixMilli(), safeServer(e.Server), terminal.Safe(e.Text), d.keys[d.ofEntry[e.ID]]})
	}
	if slices.ContainsFunc(r.Webhooks, func(w *report.Webhook) bool { return w.Name == inc.Subject }) {
		p.Webhook = p.Subject
	}
	if len(r.Clusters) < 2 { // or else a lane's name is not the one in the story
		p.Servers = safeNames(inc.Servers)
	}
	var clients, leases []string
	for _, suspect := range inc.Suspects {
		clients = append(clients, cmp.Or(suspect.Component, suspect.User))
	}
	for _, victim := range inc.Victims {
		clients = append(clients, victim.Component)
	}
	for _, lease := range inc.Leases {
		leases = append(leases, lease.Name)
	}
	p.Clients = safeNames(clients)
	p.Leases = safeNames(leases)
	return p
}

// storyOf leaves out what the page lays out itself, and makes one text of the advice.
func storyOf(r *report.Report, inc *diagnose.Incident) (story []report.SummaryLine) {
	for _, line := range safeLines(r.Story(inc, true)) {
		switch last := len(story) - 1; {
		case slices.Contains([]string{report.TopicIncident, report.TopicVerdict, report.TopicEvidence, report.TopicID}, line.Topic):
		case line.Topic == report.TopicNext && story[last].Topic == report.TopicNext:
			story[last].Text += "\n" + line.Text
		default:
			story = append(story, line)
		}
	}
	return story
}

func harmOf(inc *diagnose.Incident) string {
	var parts []string
	if inc.Requests.Slow > 0 {
		parts = append(parts, fmt.Sprint(inc.Requests.Slow, " slow"))
	}
	if inc.Requests.Failed > 0 {
		parts = append(parts, fmt.Sprint(inc.Requests.Failed, " failed"))
	}
	return strings.Join(parts, ", ")
}

func safeTables(tables []report.Table) []report.Table {
	for _, t := range tables {
		for _, row := range t.Rows {
			for i := range row {
				row[i].Text = terminal.Safe(row[i].Text)
			}
		}
	}
	return append([]report.Table{}, tables...)
}

func safeServer(name string) string { return terminal.Safe(report.OrUnnamed(name)) }

func safeNames(names []string) []string {
	safe := make([]string, len(names))
	for i, name := range names {
		safe[i] = terminal.Safe(name)
	}
	return safe
}

// milliseconds keeps every digit, so that the script rounds a sum as the terminal does.
func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
