package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
)

// A Table is shown by the terminal, Markdown and the page alike.
type Table struct {
	Title   string   `json:"title"`
	Columns []string `json:"columns"`
	Rows    [][]Cell `json:"rows"`
	Total   int      `json:"total"` // of which Rows are the first

	whole bool // it is short, and --top has been applied already
}

// A Cell with a Number is sorted by it, and set flush right.
type Cell struct {
	Text   string   `json:"text"`
	Number *float64 `json:"number,omitempty"`
}

func text(s string) Cell      { return Cell{Text: s} }
func number(n int) Cell       { return Cell{strconv.Itoa(n), new(float64(n))} }
func fraction(f float64) Cell { return Cell{percent(f), &f} }
func decimal(f float64) Cell  { return Cell{fmt.Sprintf("%.2f", f), &f} }

// duration is blank where nothing took any time.
func duration(m Millis) Cell {
	if m == 0 {
		return unlessZero(0)
	}
	return Cell{m.String(), new(float64(m))}
}

// unlessZero is blank for a number that no log gives.
func unlessZero(n int) Cell {
	if n == 0 {
		return Cell{"", new(0.0)}
	}
	return number(n)
}

// counted never shows 0 for a count that the logs cannot give.
func counted(n int, isKnown bool) Cell {
	if n == 0 && !isKnown {
		return Cell{"?", new(0.0)}
	}
	return number(n)
}

func newTable[Row any](title string, rows []Row, leftOut int, cells func(Row) []Cell, columns ...string) Table {
	t := Table{Title: title, Columns: columns, Total: len(rows) + leftOut}
	for _, row := range rows {
		t.Rows = append(t.Rows, cells(row))
	}
	t.dropBlankColumns()
	return t
}

func (t *Table) dropBlankColumns() {
	for column := len(t.Columns) - 1; column >= 0; column-- {
		if slices.ContainsFunc(t.Rows, func(row []Cell) bool { return row[column].Text != "" }) {
			continue
		}
		t.Columns = slices.Delete(t.Columns, column, column+1)
		for i, row := range t.Rows {
			t.Rows[i] = slices.Delete(row, column, column+1)
		}
	}
}

// shownRows returns the rows that a person is shown.
func (r *Report) shownRows(t Table) [][]Cell {
	if t.whole {
		return t.Rows
	}
	return t.Rows[:min(len(t.Rows), r.options.Top)]
}

func withRows(tables ...Table) []Table {
	return slices.DeleteFunc(tables, func(t Table) bool { return t.Rows == nil })
}

// comparisonTables are shown whenever a comparison was asked for.
func (r *Report) comparisonTables() []Table {
	if r.Comparison == nil {
		return nil
	}
	return withRows(r.rateTable(), r.patternTable("New errors since then", r.Comparison.NewErrors))
}

// WholeLogTables count healthy requests or lines that a page does not hold.
func (r *Report) WholeLogTables() []Table {
	tables := slices.Concat(r.comparisonTables(), []Table{r.patternTable("Unrecognised errors", r.UnrecognisedErrors)}, r.auditTables())
	if r.Audit != nil {
		tables = append(tables, r.serverTable())
	}
	return withRows(tables...)
}

func (r *Report) detailTables() []Table {
	load := func(title, key, name string, rows []*Load) Table {
		if len(rows) == 1 && (rows[0].Name == noClient || rows[0].Name == none) {
			return Table{}
		}
		return newTable(title, rows, r.LeftOut[key], func(l *Load) []Cell { return append(r.loadCells(l), counted(l.Failed, r.knownEverywhere().failed)) }, name, "slow", "time", "longest", "failed")
	}
	return withRows(append([]Table{
		r.changeTable(),
		r.patternTable("Unrecognised errors", r.UnrecognisedErrors),
		r.serverTable(),
		newTable("Errors", r.Errors, r.LeftOut["errors"], func(e *Error) []Cell {
			return []Cell{unlessZero(e.Status), text(string(e.Cause)), number(e.Count), text(shorten(e.Example, 70))}
		}, "status", "cause", "requests", "example"),
		newTable("Error lines", r.ErrorLines, r.LeftOut["error_lines"], func(l *ErrorLine) []Cell {
			return []Cell{text(l.Kind), number(l.Count), text(r.clock(l.Start.UTC())), text(shorten(cmp.Or(l.Subject, l.Example), 60))}
		}, "kind", "lines", "first (UTC)", "about"),
		load("Top clients", "clients", "client", r.Clients),
		load("Top namespaces", "namespaces", "namespace", r.Namespaces),
		load("Top resources", "resources", "resource", r.Resources),
		newTable("Expensive lists", r.Lists, r.LeftOut["expensive_lists"], func(l *List) []Cell {
			return append(r.loadCells(&l.Load), text(l.Resource), text(cmp.Or(l.Namespace, "(all)")), unlessZero(l.Objects))
		}, "client", "slow", "time", "longest", "resource", "namespace", "objects"),
		r.classTable(),
		r.stallTable(),
		newTable("Slow and failing webhooks", r.Webhooks, r.LeftOut["webhooks"], func(w *Webhook) []Cell {
			return append(r.loadCells(&w.Load), number(w.FailedOpen), number(w.FailedClosed), text(w.reasons()))
		}, "webhook", "slow calls", "time", "longest", "failed open", "failed closed", "why"),
		newTable(fmt.Sprintf("Leader leases, nearest their %v deadline first", r.LeaseDeadline), r.LeaderLeases, r.LeftOut["leader_leases"], func(l *Lease) []Cell {
			return []Cell{text(l.Name), number(l.Count), duration(l.Longest), fraction(l.DeadlineUsed)}
		}, "lease", "requests", "longest", "deadline used"),
	}, r.auditTables()...)...)
}

func (r *Report) loadCells(l *Load) []Cell {
	return []Cell{text(l.Name), counted(l.Count, r.knownEverywhere().slow), duration(l.Total), duration(l.Longest)}
}

// clusterCell is blank unless there are several clusters.
func (r *Report) clusterCell(cluster string) Cell {
	if len(r.Clusters) < 2 {
		return text("")
	}
	return text(cluster)
}

func (r *Report) incidentTable(title string, incidents []*diagnose.Incident) Table {
	return newTable(title, incidents, r.LeftOut["incidents"], func(inc *diagnose.Incident) []Cell {
		k, lasted := r.knownIn(inc.Cluster), duration(activeTime(inc))
		switch {
		case inc.Scattered:
			lasted.Text = "scattered"
		case inc.State == diagnose.Ongoing:
			lasted.Text = "ongoing"
		case len(inc.Episodes) > 1:
			lasted.Text = fmt.Sprintf("%d times", len(inc.Episodes))
		case inc.Duration() < time.Second:
			lasted.Text = "<1s"
		}
		return []Cell{
			number(r.NumberOf(inc.Cluster, inc.ID)), r.clusterCell(inc.Cluster), text(string(inc.Severity)), text(string(inc.Cause)), text(r.clock(inc.Start.UTC())), lasted,
			counted(inc.Requests.Slow, k.slow), counted(inc.Requests.Failed, k.failed), text(r.about(inc)),
		}
	}, "#", "cluster", "severity", "cause", "start (UTC)", "lasted", "slow", "failed", "about")
}

// about names an incident's subject, or else its suspect or servers, and its place in a chain.
func (r *Report) about(inc *diagnose.Incident) string {
	about := inc.Subject
	if about == "" && len(inc.Suspects) > 0 {
		about = "suspect " + inc.Suspects[0].Name()
	}
	about = shorten(cmp.Or(about, listSome(inc.Servers, 2)), 60)
	if root := r.RootOf(inc); root != nil {
		about += fmt.Sprintf("; a symptom of #%d", r.NumberOf(root.Cluster, root.ID))
	} else if symptoms := len(r.symptomsOf(inc)); symptoms > 0 {
		about += "; " + count(symptoms, "symptom")
	}
	return strings.TrimPrefix(about, "; ")
}

// changeTable has the latest first, as only its first rows are shown.
func (r *Report) changeTable() Table {
	latestFirst := slices.Clone(r.Changes)
	slices.Reverse(latestFirst)
	return newTable("Changes, latest first", latestFirst, r.LeftOut["changes"], func(c Change) []Cell {
		return []Cell{text(r.clock(c.Time.UTC())), r.clusterCell(c.Cluster), text(shorten(c.String(), 140))}
	}, "time (UTC)", "cluster", "change")
}

func (r *Report) patternTable(title string, patterns []ErrorPattern) Table {
	return newTable(title, patterns, 0, func(p ErrorPattern) []Cell {
		return []Cell{number(p.Count), r.clusterCell(p.Cluster), text(string(p.Role)), text(r.clock(p.Start.UTC())), text(r.clock(p.End.UTC())), text(shorten(p.Example, 100))}
	}, "lines", "cluster", "logged by", "first (UTC)", "last", "example")
}

func (r *Report) serverTable() Table {
	if len(r.Servers) < 2 {
		return Table{}
	}
	k := r.knownEverywhere()
	return newTable("Servers", r.Servers, r.LeftOut["servers"], func(s *Server) []Cell {
		return []Cell{text(OrUnnamed(s.Name)), counted(s.Slow, k.slow), duration(s.Total), counted(s.Failed, k.failed), unlessZero(s.All)}
	}, "server", "slow", "time", "failed", "audited")
}

func (r *Report) stallTable() Table {
	return newTable("Stalls, longest first", r.Stalls, r.LeftOut["stalls"], func(s *Stall) []Cell {
		hit := listSome(s.Components, 4)
		if len(r.Servers) > 1 {
			hit += onServer(s.Server)
		}
		return []Cell{text(s.Start.Format(time.DateTime)), duration(s.Duration), number(s.Requests), number(s.LeaderLeases), text(hit)}
	}, "start (UTC)", "lasted", "requests", "leader leases", "who was hit")
}

func (r *Report) classTable() Table {
	title := "Where the slow time went, by the API server's clock"
	if r.Requests.Count > 0 && r.OtherWork.Count > 0 {
		title += fmt.Sprintf(" (requests only; %s of other work took %v)", count(r.OtherWork.Count, "trace"), r.OtherWork.Total)
	}
	total := 1.0
	for _, class := range r.Classes {
		total += float64(class.Total)
	}
	return newTable(title, r.Classes, 0, func(l *Load) []Cell {
		return []Cell{text(cmp.Or(classWords[l.Name], l.Name)), number(l.Count), duration(l.Total), duration(l.Longest), fraction(float64(l.Total) / total)}
	}, "time spent", "slow", "time", "longest", "share")
}

func (r *Report) auditTables() []Table {
	deprecated := newTable("Deprecated APIs in use", r.DeprecatedAPIs, r.LeftOut["deprecated_apis"], func(d *DeprecatedUse) []Cell {
		return []Cell{r.clusterCell(d.Cluster), text(d.API), text(cmp.Or(d.RemovedIn, "not planned")), text(d.Client), text(d.User), number(d.Requests), text(r.clock(d.Last))}
	}, "cluster", "API", "removed in", "client", "user", "requests", "last (UTC)")
	if r.Audit == nil {
		return []Table{deprecated}
	}
	lists := newTable("Lists without a limit", r.Audit.UnlimitedLists, r.LeftOut["audit.unlimited_lists"], func(l *UnlimitedList) []Cell {
		return []Cell{text(l.Client), text(l.User), text(l.Resource), text(cmp.Or(l.Namespace, "(all)")), number(l.Requests), duration(l.Every), duration(l.Longest)}
	}, "client", "user", "resource", "namespace", "lists", "every", "longest")
	title := "Latency"
	if r.Summarised > 0 {
		title += " (rough under 500ms, as it comes from summaries)"
	}
	latencies := newTable(title, r.Audit.Latencies, r.LeftOut["audit.latencies"], func(l *Latency) []Cell {
		return []Cell{text(l.Name), number(l.Requests), duration(l.P50), duration(l.P90), duration(l.P99), duration(l.Longest)}
	}, "call", "requests", "p50", "p90", "p99", "longest")
	by := func(what, key string, rows []*Share) Table {
		return newTable("Load by "+what, rows, r.LeftOut["audit."+key], func(s *Share) []Cell {
			return []Cell{text(s.Name), number(s.Requests), fraction(ratio(s.Requests, r.Audit.Requests)), number(s.Slow), number(s.Failed)}
		}, what, "requests", "share", "slow", "failed")
	}
	return []Table{
		deprecated, lists, latencies,
		by("user", "users", r.Audit.Users), by("verb", "verbs", r.Audit.Verbs), by("resource", "resources", r.Audit.Resources), by("call", "calls", r.Audit.Calls),
	}
}

func (r *Report) rateTable() Table {
	c := r.Comparison
	title := fmt.Sprintf("Rates a minute, in the %v of logs before and the %v after %s UTC", c.Before, c.After, c.At.Format(time.DateTime))
	t := newTable(title, c.Rates, r.LeftOut["comparison.rates"], func(rate *Rate) []Cell {
		change := ""
		switch {
		case rate.Before > 0 && rate.After == 0:
			change = "gone"
		case rate.Before > 0:
			change = fmt.Sprintf("×%.2f", rate.After/rate.Before)
		case rate.After > 0:
			change = "new"
		}
		return []Cell{text(rate.Name), decimal(rate.Before), decimal(rate.After), text(change)}
	}, "what", "before", "after", "change")
	t.whole = true
	return t
}
