package report

import (
	"fmt"
	"slices"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/report/diagnose"
)

// maxMentions bounds the entries of one audit id, which a client may use again and again.
const maxMentions = 50

// A RequestView is all that the logs say of one request.
type RequestView struct {
	AuditID string `json:"audit_id"`
	// Entries are those that name the request, in order of time. It is empty if none does.
	Entries []Mention `json:"entries"`
	// The rest is there only if the request was slow or failed.
	Trace *Trace `json:"trace,omitempty"`
	// Around has the lines that told of trouble while it was under way.
	Around   []diagnose.Entry `json:"around,omitempty"`
	Incident *Incident        `json:"incident,omitempty"`
}

// A Mention is an entry that names a request.
type Mention struct {
	diagnose.Entry
	// Details has what the text leaves out, each as "name: value".
	Details []string `json:"details,omitempty"`
}

func (c *Collector) mention(ev *event.Event) {
	m := Mention{Entry: diagnose.EntryOf(ev)}
	detail := func(name, value string) {
		if value != "" {
			m.Details = append(m.Details, keep(name)+": "+keep(value))
		}
	}
	if r := ev.Request; r != nil {
		detail("url", r.URL)
		detail("user", r.User)
		detail("from", r.ClientIP)
		detail("agent", r.UserAgent)
	}
	if a := ev.Audit; a != nil {
		detail("stage", a.Stage)
		for _, part := range a.Latency[:min(len(a.Latency), maxRows)] {
			detail(part.Part, Millis(part.Duration).String())
		}
	}
	at, _ := slices.BinarySearchFunc(c.mentions, m, func(a, b Mention) int { return a.Compare(&b.Entry) })
	c.mentions = slices.Insert(c.mentions, at, m)
	c.mentions = c.mentions[:min(len(c.mentions), maxMentions)]
}

func (r *Report) viewOfRequest(mentions []Mention) *RequestView {
	if r.options.AuditID == "" {
		return nil
	}
	view := &RequestView{AuditID: r.options.AuditID, Entries: append([]Mention{}, mentions...)}
	request := r.diagnosis.Request(view.AuditID)
	if request == nil {
		return view
	}
	view.Trace = newTrace(request)
	view.Around = capped(r, "request.around", r.diagnosis.SignsDuring(request), 0)
	// Some entries were joined to it by their time.
	for _, s := range slices.Concat(request.Sightings, request.Blocks) {
		if !slices.ContainsFunc(view.Entries, func(m Mention) bool { return m.ID == s.ID }) {
			view.Entries = append(view.Entries, Mention{Entry: s.Entry})
		}
	}
	slices.SortFunc(view.Entries, func(a, b Mention) int { return a.Compare(&b.Entry) })
	if i := slices.IndexFunc(r.Incidents, func(inc *Incident) bool { return inc.Incident == request.Incident }); i >= 0 {
		view.Incident = r.Incidents[i]
	}
	return view
}

// findings tells the request's story. It takes the place of the report's summary.
func (v *RequestView) findings(r *Report) (lines findings) {
	lines.add("Request", v.AuditID)
	switch {
	case len(v.Entries) == 0:
		lines.add("Verdict", "No entry has this audit id. It must be given whole.")
	case v.Incident != nil:
		lines.add("Verdict", "It was part of an incident. "+headline(v.Incident.Incident))
		lines.add("When", r.whenAndWhere(v.Incident))
		lines.add("Check next", v.Incident.Next)
	default:
		lines.add("Verdict", "It is part of no incident.")
	}
	told := make(map[string]bool)
	for _, m := range v.Entries {
		lines.add("Entry", fmt.Sprintf("%s, %s", m.Kind, quote(m.Entry)))
		for _, detail := range m.Details {
			if !told[detail] {
				lines.add("Entry", "  "+detail)
			}
			told[detail] = true
		}
	}
	unlike := slices.CompactFunc(slices.Clone(v.Around), func(a, b diagnose.Entry) bool { return a.Server == b.Server && a.Text == b.Text })
	shown := min(len(unlike), r.options.Top)
	for _, entry := range unlike[:shown] {
		lines.add("Meanwhile", quote(entry))
	}
	if more := len(v.Around) - shown + r.LeftOut["request.around"]; more > 0 {
		lines.add("Meanwhile", fmt.Sprintf("… and %d more", more))
	}
	return lines
}
