package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
)

// maxMentions bounds the entries of one audit id, which a client may use again and again, and the lines around them.
const maxMentions = 50

// A RequestView is all that the logs say of one request.
type RequestView struct {
	AuditID string `json:"audit_id"`
	// Entries are those that name the request, in order of time. It is empty if none does.
	Entries []Mention `json:"entries"`
	// The rest is there only if the request was slow or failed.
	Trace *Trace `json:"trace,omitempty"`
	// Around has the lines that told of trouble while it was under way.
	Around   []diagnose.Entry   `json:"around,omitempty"`
	Incident *diagnose.Incident `json:"incident,omitempty"`
	// Why gives the rule that decided its cause.
	Why string `json:"why,omitempty"`

	// Request is nil unless it was slow or failed.
	Request *Request `json:"-"`

	hasSummaries bool
}

// A Mention is an entry that names a request.
type Mention struct {
	diagnose.Entry
	// Details has what the text leaves out, each as "name: value".
	Details []string `json:"details,omitempty"`

	cluster string
	span    diagnose.Span
}

// An askedRequest collects what is known of the request that --audit-id names.
type askedRequest struct {
	id       string
	mentions []Mention
	// request is the longest with the id.
	request *Request
	lines   shortlist[*Line]
}

// addEvent reports whether the event names the request.
func (a *askedRequest) addEvent(ev *event.Event, cluster string, span diagnose.Span) bool {
	if a.id == "" || observe.AuditIDOf(ev) != observe.CutAuditID(a.id) {
		return false
	}
	m := Mention{Entry: observe.EntryOf(ev), cluster: keep(cluster), span: span}
	detail := func(name, value string) {
		if value != "" {
			m.Details = append(m.Details, keep(name)+": "+keep(value))
		}
	}
	if r := ev.Request; r != nil {
		detail("url", r.URL)
		detail("user", r.User)
		detail("acting as", r.ImpersonatedUser)
		detail("from", r.ClientIP)
		detail("agent", r.UserAgent)
	}
	if audit := ev.Audit; audit != nil {
		detail("stage", audit.Stage)
		for _, part := range audit.Latency[:min(len(audit.Latency), maxMentions)] {
			detail(part.Part, Millis(part.Duration).String())
		}
	}
	at, _ := slices.BinarySearchFunc(a.mentions, m, compareMentions)
	a.mentions = slices.Insert(a.mentions, at, m)
	a.mentions = a.mentions[:min(len(a.mentions), maxMentions)]
	return true
}

func compareMentions(a, b Mention) int { return a.Compare(&b.Entry) }

func (a *askedRequest) addRequest(r *Request) {
	if a.id != "" && !r.Internal && r.AuditID == observe.CutAuditID(a.id) && (a.request == nil || r.Duration() > a.request.Duration()) {
		a.request = r
	}
}

func (a *askedRequest) addLine(line *Line) {
	isMeanwhile := func(m Mention) bool { return m.cluster == line.Cluster && m.span.Touches(line.Span) }
	if slices.ContainsFunc(a.mentions, isMeanwhile) {
		a.lines.budget = 10 * maxMentions
		a.lines.add(line, line.Server+line.Kind, line.Span.Duration(), 1)
	}
}

func (a *askedRequest) view(r *Report, details *detailKeeper) *RequestView {
	if a.id == "" {
		return nil
	}
	view := &RequestView{AuditID: a.id, Entries: append([]Mention{}, a.mentions...), Request: a.request, hasSummaries: r.Summarised > 0}
	if a.request == nil {
		return view
	}
	request := details.attach(a.request)[0]
	view.Trace = request.Waterfall()
	view.Why = request.Why
	if number := r.NumberOf(request.Cluster, request.Incident); number > 0 {
		view.Incident = r.Incidents[number-1]
	}
	for _, line := range a.lines.longestFirst() {
		if line.IsOfStore() || line.Server == request.Server {
			view.Around = append(view.Around, line.Entry)
		}
	}
	slices.SortFunc(view.Around, func(a, b diagnose.Entry) int { return a.Compare(&b) })
	view.Around = capped(r, "request.around", view.Around, 0)
	// Some entries were joined to it by their time.
	for _, entry := range slices.Concat(request.Entries, request.Blocks) {
		if !slices.ContainsFunc(view.Entries, func(m Mention) bool { return m.ID == entry.ID }) {
			view.Entries = append(view.Entries, Mention{Entry: entry})
		}
	}
	slices.SortFunc(view.Entries, compareMentions)
	return view
}

// IsOfStore reports whether etcd or the SQL datastore logged the line, so that it bears on every server.
func (l *Line) IsOfStore() bool { return l.Role == observe.Etcd || l.Role == observe.Datastore }

// WhyNotListed says why the request is not among the slow and failed ones.
func (v *RequestView) WhyNotListed() string {
	switch {
	case len(v.Entries) == 0 && v.hasSummaries:
		return "No entry has this audit id. If the request was healthy, or one of a flood, this lean audit log only counts it."
	case len(v.Entries) == 0:
		return "No entry has this audit id. It must be given whole."
	}
	return "It was neither slow nor failed, or it is outside what the flags ask about."
}

// tell gives the request's story. It takes the place of the report's summary.
func (v *RequestView) tell(r *Report) (lines summary) {
	lines.add("Request", v.AuditID)
	lines.add(topicMissing, r.MissingInput...)
	lines.add("Clocks", r.clockDoubts...)
	switch {
	case v.Request == nil:
		lines.add(TopicVerdict, v.WhyNotListed())
	case v.Incident != nil:
		lines.add(TopicVerdict, "It was part of incident "+r.label(v.Incident)+". "+Headline(v.Incident))
		lines.add("Why", v.why(r))
		lines.add(TopicIncident, r.whenAndWhere(v.Incident))
		lines.addNext(v.Incident)
	default:
		lines.add(TopicVerdict, "It is part of no incident that the report lists.")
		lines.add("Why", v.why(r))
	}
	v.tellEntries(&lines)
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

// why also says why the trouble around a request of unknown cause is not blamed for it.
func (v *RequestView) why(r *Report) string {
	request := v.Request
	if request.Cause != "" && request.Cause != unknownCause {
		return request.Why
	}
	why := cmp.Or(request.Why, "Its own entries name no error and no step that points to a cause.")
	meanwhile := only(r.Incidents, func(inc *diagnose.Incident) bool {
		return inc != v.Incident && inc.Cluster == request.Cluster && !inc.Scattered && slices.ContainsFunc(inc.Episodes, request.Touches)
	})
	if len(meanwhile) > 0 {
		why += " It overlaps " + r.labels(meanwhile) + ", but nothing shows that it waited for that."
	}
	if len(v.Around) > 0 {
		why += " The lines under Meanwhile were logged while it ran. They are not blamed, as they neither name it nor account for most of its time."
	}
	return why
}

func (v *RequestView) tellEntries(lines *summary) {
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
}
