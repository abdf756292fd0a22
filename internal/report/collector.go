package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/rules"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/timerange"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	maxClusters = 100
	// DefaultTop is how many rows of each table a person is shown.
	DefaultTop = 10
)

// Options say what a report is about, and how much of it is told.
type Options struct {
	Scope         Scope
	LeaseDeadline time.Duration
	// Rules are the user's own, or nil.
	Rules *rules.Rules
	// Top is how many rows of each table a person is shown. 0 is the default.
	Top int
	// Width is the terminal's, to which the sentences are wrapped. 0 wraps nothing.
	Width int
	// Incident asks for one incident in full, by its number or its id.
	Incident string
	// Tables adds the tables to the text.
	Tables bool
	// AuditID asks for all that the logs say of one request.
	AuditID string
	// Compare starts at the time whose before and after are set side by side. It is open if none is.
	Compare timerange.Window
	// ForPage keeps the requests and their lines, since the page shows them all.
	ForPage bool
	// OnlySentences says that no table of the load and no waterfall will be written, so neither is made.
	OnlySentences bool
	// HidesNames says that the events have stand-ins, so the report must name no file or store either.
	HidesNames bool
}

// A Collector is the input.Consumer that makes a Report.
//
// Every event of a cluster goes to that cluster's engine, whatever is asked
// about, since all of it is evidence. Only the counts follow the scope.
type Collector struct {
	options Options
	engines map[string]*diagnose.Engine
	input   inputCounts
	counts  *counts
	// report is set once the input has ended. Only then do the engines give their requests and lines.
	report *Report
}

// inputCounts are about all the input, whatever is asked about.
type inputCounts struct {
	span                diagnose.Span
	entries, understood int
	// clusters has every name that was seen, up to the limit. pastLimit counts the events of the others.
	clusters  map[string]bool
	pastLimit int
	// activity is when there were entries. Only a comparison needs it.
	activity slots
}

// NewCollector returns a Collector that has seen no event.
func NewCollector(options Options) *Collector {
	options.Top = cmp.Or(options.Top, DefaultTop)
	c := &Collector{options: options, engines: map[string]*diagnose.Engine{}, input: inputCounts{clusters: map[string]bool{}}}
	c.counts = newCounts(&c.options)
	return c
}

// Sync does nothing: a report comes at the end.
func (c *Collector) Sync(bool) error { return nil }

// Consume takes the next event.
func (c *Collector) Consume(ev *event.Event) {
	if ev.Kind == event.KindIncident {
		return
	}
	cluster := ClusterOf(ev)
	if !c.input.clusters[cluster] && len(c.input.clusters) < maxClusters {
		c.input.clusters[strings.Clone(cluster)] = true
	}
	if ev.Stall == nil {
		c.input.entries++
		if ev.Level != parser.LevelUnknown || ev.Kind != parser.KindLog {
			c.input.understood++
		}
	}
	engine := c.engineOf(cluster)
	if engine == nil {
		return
	}
	engine.Observe(ev)
	if c.options.Scope.FollowDate(ev) {
		c.counts = newCounts(&c.options)
	}
	span := observe.SpanOf(ev)
	if isDated(ev) {
		c.input.span = c.input.span.Join(span)
		if !c.options.Compare.IsOpen() {
			c.input.activity.at(place{}, span.End.UTC())
			c.counts.rates.followDate(c.input.span.End.UTC(), c.options.Scope.Window)
		}
	}
	c.counts.addEvent(ev, cluster, span)
}

// engineOf returns nil for a cluster that is not asked about, or is past the limit.
func (c *Collector) engineOf(cluster string) *diagnose.Engine {
	engine := c.engines[cluster]
	switch {
	case engine != nil, !c.options.Scope.admitsCluster(cluster):
		return engine
	case len(c.engines) == maxClusters:
		c.input.pastLimit++
		return nil
	}
	cluster = strings.Clone(cluster)
	options := c.engineOptions(cluster)
	options.OnRequest = func(r *diagnose.Request) {
		r.Server = c.report.ServerName(cluster, r.Server)
		c.counts.addRequest(&Request{Request: r, Cluster: cluster})
	}
	options.OnLine = func(line *diagnose.Line) {
		line.Server = c.report.ServerName(cluster, line.Server)
		c.counts.addLine(&Line{line, cluster})
	}
	c.engines[cluster] = diagnose.New(options)
	return c.engines[cluster]
}

func (c *Collector) engineOptions(cluster string) diagnose.Options {
	options := diagnose.Options{Cluster: cluster, LeaseDeadline: c.options.LeaseDeadline, Rules: c.options.Rules}
	if scope := &c.options.Scope; !scope.Window.IsOpen() || scope.Server != "" || scope.NarrowsRequests() {
		options.Asked = scope.admits
	}
	return options
}

// Report ends the collecting. The gaps are what the readers could not read, as sentences.
func (c *Collector) Report(gaps ...string) (*Report, error) {
	options := c.options // a pointer into the collector would keep all of that in memory
	r := &Report{
		options: &options, input: c.input, numbers: map[incidentKey]int{}, LeftOut: map[string]int{}, LeaseDeadline: Millis(c.options.LeaseDeadline),
		MissingInput: append([]string{}, gaps...), Clusters: []*Cluster{}, Incidents: []*diagnose.Incident{}, Changes: []Change{}, UnrecognisedErrors: []ErrorPattern{},
	}
	c.report = r
	if c.options.HidesNames && len(gaps) > 0 {
		r.MissingInput = []string{"Some input could not be read whole. As names are redacted, only the command's messages say which."}
	}
	if c.input.pastLimit > 0 {
		r.MissingInput = append(r.MissingInput, fmt.Sprintf("There are over %d clusters, and %s of the others were left out. Choose one with --cluster.", maxClusters, count(c.input.pastLimit, "event")))
	}
	for _, name := range slices.Sorted(maps.Keys(c.engines)) {
		r.Clusters = append(r.Clusters, &Cluster{Name: name})
	}
	for _, cluster := range r.Clusters {
		found, err := c.engines[cluster.Name].Finish()
		if err != nil {
			return nil, err
		}
		cluster.take(found)
	}
	r.joinClusters()
	c.counts.fill(r, func(p place) string { return r.ServerName(p.cluster, c.engines[p.cluster].ServerOf(p.server)) })
	if r.isEmpty() && len(r.Incidents) == 0 {
		r.Health = diagnose.HealthUnknown
	}
	r.BlindSpots = append([]string{}, slices.Concat(r.MissingInput, r.clockDoubts, r.notSeen)...)
	r.Summary = r.summarise()
	return r, nil
}
