package report

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
)

// MaxTableRequests is how many requests a RequestTable should hold before it is written.
const MaxTableRequests = 50_000

// A RequestTable lists requests for a person to read, one row for each.
type RequestTable struct {
	rows []*requestRow
	byID map[string]*requestRow
}

type requestRow struct {
	start  time.Time
	took   time.Duration
	status int
	// like is how many requests a sample stands for, or 0.
	like int
	// entries has the kind and stage of each entry that told of it.
	entries []string

	cluster, server, verb, resource, object, user, actingAs, client, address, auditID string
}

// Len returns the number of rows.
func (t *RequestTable) Len() int { return len(t.rows) }

// Add takes an event, and ignores it if it names no request.
func (t *RequestTable) Add(ev *event.Event) {
	r := ev.Request
	if r == nil || r.Verb == "" {
		return
	}
	row := t.rowOf(ev)
	took := r.Duration
	if ev.Trace != nil {
		took = ev.Trace.Duration
	}
	if row.start.IsZero() || took > row.took {
		row.start = ev.Time.Add(-took)
		row.took = took
	}
	row.status = cmp.Or(row.status, r.Status)
	row.like = max(row.like, ev.Count)
	path, _, _ := strings.Cut(r.URL, "?")
	fill := func(field *string, text string) {
		if *field == "" {
			*field = keep(text)
		}
	}
	fill(&row.cluster, ClusterOf(ev))
	fill(&row.server, ev.Server)
	fill(&row.verb, r.Verb)
	fill(&row.resource, strings.TrimSuffix(cmp.Or(r.Resource, path)+"/"+r.Subresource, "/"))
	fill(&row.object, objectOf(r))
	fill(&row.user, r.User)
	fill(&row.actingAs, r.ImpersonatedUser)
	fill(&row.client, r.Component)
	fill(&row.address, r.ClientIP)
	fill(&row.auditID, r.AuditID)
}

// rowOf joins the entries of a request by its audit id. A client may use an id again,
// so a second entry of the same kind and stage starts a new row.
func (t *RequestTable) rowOf(ev *event.Event) *requestRow {
	r, entry := ev.Request, keep(ev.Kind)
	if ev.Audit != nil {
		entry += " " + ev.Audit.Stage
	}
	key := strings.Join([]string{ClusterOf(ev), keep(r.AuditID), methodOf(r.Verb), r.Resource}, "\n")
	row := t.byID[key]
	if row == nil || r.AuditID == "" || slices.Contains(row.entries, entry) {
		if t.byID == nil {
			t.byID = make(map[string]*requestRow)
		}
		row = new(requestRow)
		t.byID[key] = row
		t.rows = append(t.rows, row)
	}
	row.entries = append(row.entries, entry)
	return row
}

// Write prints the rows in order of time, and forgets them.
func (t *RequestTable) Write(w io.Writer) error {
	if len(t.rows) == 0 {
		return nil
	}
	slices.SortStableFunc(t.rows, func(a, b *requestRow) int { return a.start.Compare(b.start) })
	listed := newTable("", t.rows, 0, func(r *requestRow) []Cell {
		return []Cell{
			text(r.start.UTC().Format("2006-01-02 15:04:05.000")), text(r.cluster), text(r.server), text(r.verb), text(r.resource), text(r.object),
			unlessZero(r.status), duration(Millis(r.took)), text(r.user), text(r.actingAs), text(r.client), text(r.address), text(r.auditID), unlessZero(r.like),
		}
	}, "start (UTC)", "cluster", "server", "verb", "resource", "object", "status", "took", "user", "acting as", "client", "from", "audit id", "stands for")
	*t = RequestTable{}
	_, err := io.WriteString(w, strings.Join(alignedRows(listed, listed.Rows), "\n")+"\n")
	return err
}
