package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
	"github.com/klogtrace/klogtrace/parser"
)

// A table is shown by the terminal, Markdown and the page alike.
type table struct {
	Title   string   `json:"title"`
	Columns []string `json:"columns"`
	Rows    [][]cell `json:"rows"`
	Total   int      `json:"total"` // of which Rows are the first

	whole bool // it is short, and --top has been applied already
}

// A cell with a Number is sorted by it, and set flush right.
type cell struct {
	Text   string   `json:"text"`
	Number *float64 `json:"number,omitempty"`
}

func text(s string) cell      { return cell{Text: s} }
func number(n int) cell       { return cell{strconv.Itoa(n), new(float64(n))} }
func fraction(f float64) cell { return cell{percent(f), &f} }
func decimal(f float64) cell  { return cell{fmt.Sprintf("%.2f", f), &f} }

// duration is blank where nothing took any time.
func duration(m Millis) cell {
	if m == 0 {
		return known(0)
	}
	return cell{m.String(), new(float64(m))}
}

// known is blank for a number that no log gives.
func known(n int) cell {
	if n == 0 {
		return cell{"", new(0.0)}
	}
	return number(n)
}

func newTable[Row any](title string, rows []Row, leftOut int, cells func(Row) []cell, columns ...string) table {
	t := table{Title: title, Columns: columns, Total: len(rows) + leftOut}
	for _, row := range rows {
		t.Rows = append(t.Rows, cells(row))
	}
	t.dropBlankColumns()
	return t
}

func (t *table) dropBlankColumns() {
	for column := len(t.Columns) - 1; column >= 0; column-- {
		if slices.ContainsFunc(t.Rows, func(row []cell) bool { return row[column].Text != "" }) {
			continue
		}
		t.Columns = slices.Delete(t.Columns, column, column+1)
		for i, row := range t.Rows {
			t.Rows[i] = slices.Delete(row, column, column+1)
		}
	}
}

// shownRows returns the rows that a person is shown.
func (r *Report) shownRows(t table) [][]cell {
	if t.whole {
		return t.Rows
	}
	return t.Rows[:min(len(t.Rows), r.options.Top)]
}

func withRows(tables ...table) []table {
	return slices.DeleteFunc(tables, func(t table) bool { return t.Rows == nil })
}

// leadingTables stand before the timeline.
func (r *Report) leadingTables() []table {
	if len(r.Incidents) < 2 {
		return withRows(r.comparisonTable())
	}
	return withRows(r.comparisonTable(), r.incidentTable())
}

func (r *Report) detailTables() []table {
	load := func(title, key, name string, rows []*Load) table {
		if len(rows) == 1 && (rows[0].Name == noClient || rows[0].Name == noResource) {
			return table{}
		}
		return newTable(title, rows, r.LeftOut[key], func(l *Load) []cell { return append(loadCells(l), number(l.Failed)) }, name, "slow", "time", "longest", "failed")
	}
	return withRows(append([]table{
		r.serverTable(),
		newTable("Errors", r.Errors, r.LeftOut["errors"], func(e *Error) []cell {
			return []cell{known(e.Status), text(string(e.Cause)), number(e.Count), text(shorten(e.Example, 70))}
		}, "status", "cause", "requests", "example"),
		newTable("Error lines", r.ErrorLines, r.LeftOut["error_lines"], func(l *ErrorLine) []cell {
			return []cell{text(l.Kind), number(l.Count), text(l.Start.Format(time.DateTime)), text(shorten(cmp.Or(l.Subject, l.Example), 60))}
		}, "kind", "lines", "first (UTC)", "about"),
		load("Top clients", "clients", "client", r.Clients),
		load("Top namespaces", "namespaces", "namespace", r.Namespaces),
		load("Top resources", "resources", "resource", r.Resources),
		newTable("Expensive lists", r.Lists, r.LeftOut["expensive_lists"], func(l *List) []cell {
			return append(loadCells(&l.Load), text(l.Resource), text(cmp.Or(l.Namespace, "(all)")), known(l.Objects))
		}, "client", "slow", "time", "longest", "resource", "namespace", "objects"),
		r.classTable(),
		r.stallTable(),
		newTable("Slow and failing webhooks", r.Webhooks, r.LeftOut["webhooks"], func(w *Webhook) []cell {
			return append(loadCells(&w.Load), number(w.FailedOpen), number(w.FailedClosed), text(w.reasons()))
		}, "webhook", "slow calls", "time", "longest", "failed open", "failed closed", "why"),
		newTable(fmt.Sprintf("Leader leases, nearest their %v deadline first", r.LeaseDeadline), r.LeaderLeases, r.LeftOut["leader_leases"], func(l *Lease) []cell {
			return []cell{text(l.Name), number(l.Count), duration(l.Longest), fraction(l.DeadlineUsed)}
		}, "lease", "requests", "longest", "deadline used"),
	}, r.loadTables()...)...)
}

func loadCells(l *Load) []cell {
	return []cell{text(l.Name), number(l.Count), duration(l.Total), duration(l.Longest)}
}

func (r *Report) incidentTable() table {
	place := 0
	return newTable("Incidents, most harmful first", r.Incidents, r.LeftOut["incidents"], func(inc *Incident) []cell {
		place++
		about, certainty := listSome(inc.Servers, 2), inc.Certainty
		if inc.Subject != "" && inc.Subject != about {
			about = inc.Subject + onServer(about)
		}
		if inc.Cause == diagnose.Unknown {
			certainty = ""
		}
		if inc.Scattered {
			about = strings.TrimSpace(about + " (scattered)")
		}
		return []cell{
			number(place), text(string(inc.Cause)), text(certainty), text(inc.Start.Format(time.DateTime)), duration(Millis(inc.Duration())),
			number(inc.Requests.Slow), number(inc.Requests.Failed), text(about),
		}
	}, "#", "cause", "certainty", "start (UTC)", "lasted", "slow", "failed", "where")
}

func (r *Report) serverTable() table {
	if len(r.Servers) < 2 {
		return table{}
	}
	return newTable("Servers", r.Servers, r.LeftOut["servers"], func(s *Server) []cell {
		return []cell{text(serverName(s.Name)), number(s.Slow), duration(s.Total), number(s.Failed), known(s.All)}
	}, "server", "slow", "time", "failed", "audited")
}

func (r *Report) stallTable() table {
	return newTable("Stalls, longest first", r.Stalls, r.LeftOut["stalls"], func(s *Stall) []cell {
		hit := listSome(s.Components, 4)
		if len(r.Servers) > 1 {
			hit += onServer(s.Server)
		}
		return []cell{text(s.Start.Format(time.DateTime)), duration(s.Duration), number(s.Traces), number(s.LeaderLeases), text(hit)}
	}, "start (UTC)", "lasted", "traces", "leader leases", "who was hit")
}

var classMeanings = map[string]string{
	parser.ClassEtcd:           "waiting for etcd",
	parser.ClassWebhook:        "waiting for a webhook",
	parser.ClassRequestBody:    "clients uploading",
	parser.ClassResponse:       "encoding and writing responses",
	parser.ClassProcessing:     "inside the API server",
	parser.ClassStorage:        "storage layer, on something unnamed",
	parser.ClassKMS:            "decrypting",
	parser.ClassConflicts:      "writing again after a conflict",
	parser.ClassWatchCache:     "waiting for the watch cache",
	parser.ClassQueue:          "waiting for a seat",
	parser.ClassAuthentication: "authenticating",
	parser.ClassAuthorization:  "authorizing",
	parser.ClassTunnel:         "dialling a node",
	parser.ClassOther:          "steps that name no cause",
	parser.ClassUnknown:        "not shown in the log",
}

func (r *Report) classTable() table {
	title := "Where the slow time went, by the API server's clock"
	if r.Requests.Count > 0 && r.OtherWork.Count > 0 {
		title += fmt.Sprintf(" (requests only; %s of other work took %v)", count(r.OtherWork.Count, "trace"), r.OtherWork.Total)
	}
	total := 1.0
	for _, class := range r.Causes {
		total += float64(class.Total)
	}
	return newTable(title, r.Causes, 0, func(l *Load) []cell {
		return append(loadCells(l), fraction(float64(l.Total)/total), text(classMeanings[l.Name]))
	}, "class", "slow", "time", "longest", "share", "meaning")
}

func (r *Report) loadTables() []table {
	if r.Audit == nil {
		return nil
	}
	by := func(what, key string, rows []*Share) table {
		return newTable("Load by "+what, rows, r.LeftOut["audit."+key], func(s *Share) []cell {
			return []cell{text(s.Name), number(s.Requests), fraction(ratio(s.Requests, r.Audit.Requests)), number(s.Slow), number(s.Failed)}
		}, what, "requests", "share", "slow", "failed")
	}
	return []table{by("user", "users", r.Audit.Users), by("verb", "verbs", r.Audit.Verbs), by("resource", "resources", r.Audit.Resources), by("call", "calls", r.Audit.Calls)}
}

func (r *Report) comparisonTable() table {
	c := r.Comparison
	if c == nil {
		return table{}
	}
	title := fmt.Sprintf("Rates a minute, in the %v before and the %v after %s UTC", c.Before, c.After, c.At.Format(time.DateTime))
	t := newTable(title, c.Rates, r.LeftOut["comparison.rates"], func(rate *Rate) []cell {
		change := ""
		switch {
		case rate.Before > 0 && rate.After == 0:
			change = "gone"
		case rate.Before > 0:
			change = fmt.Sprintf("×%.2f", rate.After/rate.Before)
		case rate.After > 0:
			change = "new"
		}
		return []cell{text(rate.Name), decimal(rate.Before), decimal(rate.After), text(change)}
	}, "what", "before", "after", "change")
	t.whole = true
	return t
}

// fewRows is the length of a list whose rows take more room than a table's.
func (r *Report) fewRows() int { return (r.options.Top + 1) / 2 }
