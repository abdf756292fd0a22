package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/tally"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	// namesKept is how many of its heaviest rows a table keeps when it is full.
	namesKept    = 10_000
	maxStalls    = 1000
	pageRequests = 100_000
	pageLines    = 20_000
)

// counts are the figures of all that is asked about. Every event and request is counted as it passes.
type counts struct {
	options *Options
	totals  Totals

	classes, otherClasses          *tally.Table[Load]
	clients, resources, namespaces *tally.Table[Load]
	errors                         *tally.Table[Error]
	errorLines                     *tally.Table[ErrorLine]
	lists                          *tally.Table[List]
	leases                         *tally.Table[Lease]
	webhooks                       *tally.Table[Webhook]
	load                           *loadCounter
	rates                          *rateCounter
	// hurt has the slow and failed requests by their servers' final names, and audited all requests by their logs' names.
	hurt, audited slots

	stalls   shortlist[*Stall]
	slowest  shortlist[*Request]
	requests shortlist[*Request]
	lines    shortlist[*Line]
	details  *detailKeeper
	asked    askedRequest
}

func newCounts(options *Options) *counts {
	loads := func() *tally.Table[Load] { return tally.New(namesKept, (*Load).weight) }
	return &counts{
		options: options, classes: loads(), otherClasses: loads(), clients: loads(), resources: loads(), namespaces: loads(),
		errors:     tally.New(namesKept, func(e *Error) float64 { return float64(e.Count) }),
		errorLines: tally.New(namesKept, func(l *ErrorLine) float64 { return float64(l.Count) }),
		lists:      tally.New(namesKept, (*List).weight),
		leases:     tally.New(namesKept, func(l *Lease) float64 { return float64(l.Longest) }),
		webhooks:   tally.New(namesKept, func(w *Webhook) float64 { return w.weight() + float64(w.failures()) }),
		load:       newLoadCounter(options.OnlySentences), rates: newRateCounter(options.Compare), details: newDetailKeeper(options), asked: askedRequest{id: options.AuditID},
		stalls: shortlist[*Stall]{budget: maxStalls}, slowest: shortlist[*Request]{budget: options.fewRows()},
		requests: shortlist[*Request]{budget: pageRequests}, lines: shortlist[*Line]{budget: pageLines},
	}
}

// fewRows is the length of a list whose rows take more room than a table's.
func (o *Options) fewRows() int { return o.Top - o.Top/2 }

func (c *counts) addEvent(ev *event.Event, cluster string, span diagnose.Span) {
	scope, totals := &c.options.Scope, &c.totals
	if ev.Stall != nil {
		span.Start = observe.MomentOf(ev.Stall.Start)
	}
	isAsked := c.asked.addEvent(ev, cluster, span)
	if !c.options.OnlySentences && scope.Window.WithContext().Overlaps(span.Start.UTC(), span.End.UTC()) {
		c.details.add(ev, span, isAsked)
	}
	if !scope.Window.Overlaps(span.Start.UTC(), span.End.UTC()) || !scope.admitsServer(ev.Server) {
		return
	}
	if isDated(ev) {
		totals.Covered = totals.Covered.Join(span)
	}
	if ev.Summary != nil {
		totals.Entries++
		c.addSummary(ev, cluster)
		return
	}
	if !scope.admitsRequest(ev.Request) {
		return
	}
	if ev.Stall != nil {
		c.addStall(ev, cluster)
		return
	}
	totals.Entries++
	if ev.Problem != "" {
		totals.Problems++
	}
	switch {
	case ev.Kind == parser.KindTrace:
		totals.Traces++
	case ev.Kind == parser.KindWebhookFailure && ev.Webhook != nil:
		c.webhooks.Row(ev.Webhook.Name).addFailure(ev.Webhook)
	case ev.Kind == parser.KindPanic:
		totals.Panics++
	case ev.EndsRequest():
		c.load.add(ev)
		if !ev.Request.LongRunning() {
			c.addAudited(place{cluster, ev.Server}, ev.Time, ev.Request.User, timesOf(ev))
		}
	}
}

func (c *counts) addAudited(where place, at time.Time, user string, requests int) {
	c.audited.at(where, at).All += requests
	c.rates.addAudited(at, user, requests)
}

func (c *counts) addStall(ev *event.Event, cluster string) {
	s := ev.Stall
	c.totals.AllStalls.addTime(1, s.Duration, s.Duration)
	stall := &Stall{
		Server: keep(ev.Server), Start: s.Start, Duration: Millis(s.Duration), Requests: s.Requests, LeaderLeases: s.LeaderLeases,
		Components: []string{}, cluster: keep(cluster),
	}
	for _, component := range s.Components {
		stall.Components = append(stall.Components, keep(component))
	}
	c.stalls.add(stall, "", s.Duration, 1)
}

func (c *counts) addRequest(r *Request) {
	c.keepRequest(r)
	for _, call := range r.WebhookCalls {
		c.webhooks.Row(OrUnnamed(call.Name)).addTime(r.Count, call.Duration*time.Duration(r.Count), call.Duration)
	}
	if r.Internal {
		c.totals.OtherWork.addRequest(r)
		c.otherClasses.Row(r.Class).addRequest(r)
		return
	}
	c.clients.Row(r.ClientName()).addRequest(r)
	c.resources.Row(r.ResourceName()).addRequest(r)
	if r.Namespace != "" {
		c.namespaces.Row(r.Namespace).addRequest(r)
	}
	c.hurt.at(place{server: r.Server}, r.Start.UTC()).add(r.impact())
	c.rates.addRequest(r)
	if r.LongRunning() || !slices.ContainsFunc(r.Entries, func(e diagnose.Entry) bool { return e.Kind == parser.KindAudit }) {
		c.totals.unaudited += r.Count
	}
	if r.Slow {
		c.addSlow(r)
	}
	if r.Failed {
		c.addFailed(r)
	}
}

func (c *counts) keepRequest(r *Request) {
	c.asked.addRequest(r)
	if !r.LongRunning() && (r.Slow || r.Internal) {
		c.slowest.add(r, "", r.Duration(), 1)
	}
	if c.options.ForPage {
		c.totals.Kept.AllRequests++
		c.requests.add(r, fmt.Sprint(r.Cluster, r.Incident, r.Failed), r.Duration(), 1)
	}
}

func (c *counts) addSlow(r *Request) {
	c.totals.Requests.addTime(r.Count, r.Time, r.Duration())
	c.classes.Row(r.Class).addRequest(r)
	if r.Verb == "LIST" {
		list := c.lists.Row(r.ClientName() + "\n" + r.Resource + "\n" + r.Namespace)
		list.Name = r.ClientName()
		list.Resource = r.Resource
		list.Namespace = r.Namespace
		list.Objects = max(list.Objects, r.Listed)
		list.addRequest(r)
	}
	if r.LeaderLease {
		c.leases.Row(r.Object()).addRequest(r)
	}
}

func (c *counts) addFailed(r *Request) {
	c.totals.Failed += r.Count
	if r.TimedOut {
		c.totals.Timeouts += r.Count
	}
	row := c.errors.Row(fmt.Sprint(r.Status, r.Cause))
	if row.Count == 0 {
		*row = Error{Status: r.Status, Cause: r.Cause, Example: r.Entries[0].Text}
	}
	row.Count += r.Count
}

func (c *counts) addLine(line *Line) {
	c.asked.addLine(line)
	if c.options.ForPage {
		c.lines.add(line, line.Cluster+line.Incident+line.Kind, line.Span.Duration(), 1)
	}
	if line.Cause == "" {
		return
	}
	row := c.errorLines.Row(line.Kind + " " + line.Subject)
	if row.Count == 0 {
		*row = ErrorLine{Kind: line.Kind, Subject: line.Subject, Example: line.Text, role: line.Role}
	}
	row.Span = row.Join(observe.AtTime(line.Time))
	row.Count += line.Count
}

// fill puts the figures into a report. serverOf gives the final name of a log's server.
func (c *counts) fill(r *Report, serverOf func(place) string) {
	r.Totals = c.totals
	c.fillTables(r)
	r.Stalls = c.stalls.longestFirst()
	for _, stall := range r.Stalls {
		stall.Server = serverOf(place{stall.cluster, stall.Server})
	}
	r.noteLeftOut("stalls", r.AllStalls.Count-len(r.Stalls))

	// An audit log that lacks its healthy requests says nothing about all requests.
	isWhole := !slices.ContainsFunc(r.Clusters, func(c *Cluster) bool { return c.found.Seen.AuditThinned })
	if r.Summarised > 0 && c.options.Scope.NarrowsRequests() {
		isWhole = false
		r.notSeen = append(r.notSeen, "The audit log has summaries in place of its healthy records, so the share of such requests that were slow or failed is unknown.")
	}
	if isWhole {
		r.Audit = c.load.result(r)
		for key, impact := range c.audited.impacts {
			c.hurt.at(place{server: serverOf(key.place)}, key.start).add(*impact)
		}
	}
	r.DeprecatedAPIs = rowsOf(r, "deprecated_apis", c.load.deprecated, nameless)
	r.Servers = capped(r, "servers", c.hurt.servers(), 0)
	r.Timeline = r.timelineOf(&c.hurt)
	r.Comparison = c.rates.result(r, isWhole)

	c.details.index()
	r.Slowest = []*Trace{}
	for _, request := range c.details.attach(c.slowest.longestFirst()...) {
		r.Slowest = append(r.Slowest, request.Waterfall())
	}
	r.Kept.Requests = c.details.attach(c.requests.longestFirst()...)
	r.Kept.Lines = c.lines.longestFirst()
	r.Request = c.asked.view(r, c.details)
}

func (c *counts) fillTables(r *Report) {
	classes := c.classes
	if classes.Len() == 0 {
		classes = c.otherClasses
	}
	r.Classes = classes.Sorted((*Load).setName)
	r.Clients = rowsOf(r, "clients", c.clients, (*Load).setName)
	r.Resources = rowsOf(r, "resources", c.resources, (*Load).setName)
	r.Namespaces = rowsOf(r, "namespaces", c.namespaces, (*Load).setName)
	r.Errors = rowsOf(r, "errors", c.errors, nameless)
	r.ErrorLines = rowsOf(r, "error_lines", c.errorLines, nameless)
	r.Lists = rowsOf(r, "expensive_lists", c.lists, nameless)
	r.Webhooks = rowsOf(r, "webhooks", c.webhooks, (*Webhook).setName)
	r.LeaderLeases = rowsOf(r, "leader_leases", c.leases, (*Lease).setName)
	for _, lease := range r.LeaderLeases {
		lease.DeadlineUsed = math.Round(1000*float64(lease.Longest)/float64(max(r.LeaseDeadline, 1))) / 1000
	}
}

// rowsOf returns the heaviest rows of a table, and notes under a key how many it lacks.
func rowsOf[Row any](r *Report, key string, table *tally.Table[Row], setName func(*Row, string)) []*Row {
	return capped(r, key, table.Sorted(setName), table.Dropped())
}

// nameless is for rows that hold their own names.
func nameless[Row any](*Row, string) {}

func (l *Load) setName(name string) { l.Name = name }

// weight is in seconds. A failure weighs like a second of waiting.
func (l *Load) weight() float64 { return time.Duration(l.Total).Seconds() + float64(l.Failed) }

func (l *Load) addTime(count int, total, longest time.Duration) {
	l.Count += count
	l.Total = l.Total.plus(total)
	l.Longest = max(l.Longest, Millis(longest))
}

func (l *Load) addRequest(r *Request) {
	if r.Slow || r.Internal {
		l.addTime(r.Count, r.Time, r.Duration())
	}
	l.Failed += r.impact().Failed
}

func (w *Webhook) addFailure(failure *parser.Webhook) {
	if failure.Policy == "open" {
		w.FailedOpen++
	} else {
		w.FailedClosed++
	}
	if w.Reasons == nil {
		w.Reasons = make(map[string]int)
	}
	w.Reasons[cmp.Or(keep(failure.Reason), "other")]++
}

func (w *Webhook) failures() int { return w.FailedOpen + w.FailedClosed }
