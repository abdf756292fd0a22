package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

// pageData is what page/data.js reads. Times are milliseconds since 1970.
type pageData struct {
	*pageRows
	// First is the key of the request that is open at first.
	First        string         `json:"first"`
	Incidents    []pageIncident `json:"incidents"`
	AllIncidents int            `json:"allIncidents"`
	Stalls       []pageStall    `json:"stalls"`
	AllStalls    int            `json:"allStalls"`
	Signs        []pageSign     `json:"signs"`
	// Background has the lines that healthy logs have too. They are shown only around a request.
	Background []pageSign `json:"background"`
	// Servers has the worst first.
	Servers []string `json:"servers"`
	// WebhookFailures has the exact counts, open and closed, which signs give only if they were not sampled.
	WebhookFailures map[string][2]int `json:"webhookFailures"`
	Meanings        map[string]string `json:"meanings"`
	LeaseDeadline   Millis            `json:"leaseDeadline"`
	// FixedTables count healthy requests too, so the script cannot add them up.
	FixedTables []table `json:"fixedTables"`
}

type pageIncident struct {
	Number    int            `json:"number"`
	Start     int64          `json:"start"`
	Duration  Millis         `json:"duration"`
	Cause     diagnose.Cause `json:"cause"`
	Meaning   string         `json:"meaning"`
	Certainty string         `json:"certainty"`
	Subject   string         `json:"subject"`
	Scattered bool           `json:"scattered"`
	Slow      int            `json:"slow"`
	Failed    int            `json:"failed"`
	Verdict   string         `json:"verdict"`
	Findings  findings       `json:"findings"`
	Evidence  []pageEvidence `json:"evidence"`
	// These are the names in its sentences by which the page can be narrowed.
	Webhook string   `json:"webhook"`
	Servers []string `json:"servers"`
	Clients []string `json:"clients"`
	Leases  []string `json:"leases"`
}

type pageEvidence struct {
	Time   int64  `json:"time"`
	Server string `json:"server"`
	Text   string `json:"text"`
	// Request is the key of the request that it tells of, if any.
	Request string `json:"request"`
}

type pageStall struct {
	Number   int      `json:"number"`
	Server   string   `json:"server"`
	Start    int64    `json:"start"`
	Duration Millis   `json:"duration"`
	Traces   int      `json:"traces"`
	Leases   int      `json:"leases"`
	Clients  []string `json:"clients"`
}

// incidentNumbers count from 1, so one that is not listed has 0.
type incidentNumbers map[*diagnose.Incident]int

func (r *Report) pageData() *pageData {
	numbers := incidentNumbers{}
	for i, inc := range r.Incidents {
		numbers[inc.Incident] = i + 1
	}
	d := &pageData{
		pageRows: r.pageRows(numbers), Incidents: []pageIncident{}, AllIncidents: len(r.Incidents) + r.LeftOut["incidents"],
		Stalls: []pageStall{}, AllStalls: r.AllStalls.Count, Signs: r.pageSigns(numbers), Background: r.pageBackground(),
		Servers: []string{}, WebhookFailures: map[string][2]int{}, Meanings: classMeanings, LeaseDeadline: r.LeaseDeadline, FixedTables: r.fixedTables(),
	}
	d.First = d.keys[r.firstRequest(d.requests)]
	for i, inc := range r.Incidents {
		d.Incidents = append(d.Incidents, r.pageIncident(inc, i+1, d.pageRows))
	}
	for i, s := range r.Stalls {
		d.Stalls = append(d.Stalls, pageStall{i + 1, safeServer(s.Server), s.Start.UnixMilli(), s.Duration, s.Traces, s.LeaderLeases, safeNames(s.Components)})
	}
	for _, server := range r.Servers {
		if server.Slow+server.Failed > 0 {
			d.Servers = append(d.Servers, safeServer(server.Name))
		}
	}
	for _, w := range r.Webhooks {
		d.WebhookFailures[terminal.Safe(w.Name)] = [2]int{w.FailedOpen, w.FailedClosed}
	}
	return d
}

// firstRequest returns the request that was asked for, or the slowest of the worst incident, or nil.
func (r *Report) firstRequest(longestFirst []*diagnose.Request) *diagnose.Request {
	if r.Request != nil {
		return r.diagnosis.Request(r.Request.AuditID)
	}
	for _, request := range longestFirst {
		if len(r.Incidents) > 0 && request.Incident == r.Incidents[0].Incident {
			return request
		}
	}
	return nil
}

func (r *Report) pageIncident(inc *Incident, number int, rows *pageRows) pageIncident {
	p := pageIncident{
		Number: number, Start: inc.Start.UnixMilli(), Duration: Millis(inc.Duration()), Cause: inc.Cause, Meaning: inc.Cause.Meaning(),
		Certainty: inc.Certainty, Subject: terminal.Safe(inc.Subject), Scattered: inc.Scattered, Slow: inc.Requests.Slow, Failed: inc.Requests.Failed,
		Verdict: terminal.Safe(headline(inc.Incident)), Evidence: []pageEvidence{}, Servers: safeNames(inc.Servers),
	}
	p.Findings = slices.DeleteFunc(safeFindings(r.tell(inc)), func(f Finding) bool { return f.Topic == "Verdict" || f.Topic == "Evidence" })
	for _, e := range inc.Evidence {
		p.Evidence = append(p.Evidence, pageEvidence{e.Time.UnixMilli(), safeServer(e.Server), terminal.Safe(e.Text), rows.keys[rows.ofEvidence[e.ID]]})
	}
	if inc.Cause == diagnose.AdmissionWebhook {
		p.Webhook = p.Subject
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

func (r *Report) fixedTables() []table {
	tables := append([]table{r.comparisonTable()}, r.loadTables()...)
	if r.Audit != nil {
		tables = append(tables, r.serverTable())
	}
	for _, t := range tables {
		for _, row := range t.Rows {
			for i := range row {
				row[i].Text = terminal.Safe(row[i].Text)
			}
		}
	}
	return withRows(tables...)
}

func safeServer(name string) string { return terminal.Safe(serverName(name)) }

func safeNames(names []string) []string {
	safe := make([]string, len(names))
	for i, name := range names {
		safe[i] = terminal.Safe(name)
	}
	return safe
}

// milliseconds keeps every digit, so that the script rounds a sum as the terminal does.
func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
