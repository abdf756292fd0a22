package report

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/tally"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// An AuditLoad is all audited requests, healthy or not, apart from watches and other streams.
type AuditLoad struct {
	Share
	Users     []*Share `json:"users"`
	Verbs     []*Share `json:"verbs"`
	Resources []*Share `json:"resources"`
	// Calls is by user, verb and resource together.
	Calls []*Share `json:"calls"`
	// Latencies is of all requests, and then by verb and resource.
	Latencies      []*Latency       `json:"latencies"`
	UnlimitedLists []*UnlimitedList `json:"unlimited_lists"`
}

// A Share is one part of the load.
type Share struct {
	Name     string `json:"name,omitempty"`
	Requests int    `json:"requests"`
	Slow     int    `json:"slow"`
	Failed   int    `json:"failed"`
}

// A Latency is the percentiles of one kind of request, each to within 5% unless summaries gave them.
type Latency struct {
	Name     string `json:"name"`
	Requests int    `json:"requests"`
	P50      Millis `json:"p50_ms"`
	P90      Millis `json:"p90_ms"`
	P99      Millis `json:"p99_ms"`
	Longest  Millis `json:"longest_ms"`

	// buckets start at shortestLatency, and each is bucketRatio times as long as the one before.
	buckets [latencyBuckets]int
}

const (
	shortestLatency = 100 * time.Microsecond
	bucketRatio     = 1.1
	latencyBuckets  = 200
)

// An UnlimitedList is the lists of one resource by one client that asked for everything at once.
type UnlimitedList struct {
	Client    string `json:"client"`
	User      string `json:"user"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Requests  int    `json:"requests"`
	// Every is the mean time from one to the next, or 0 for a single one.
	Every   Millis `json:"every_ms"`
	Longest Millis `json:"longest_ms"`

	span diagnose.Span
}

// A DeprecatedUse is the requests of one client for one deprecated API.
type DeprecatedUse struct {
	Cluster string `json:"cluster,omitempty"`
	// API is such as "batch/v1beta1 cronjobs".
	API string `json:"api"`
	// RemovedIn is the release that removes it, if one is planned.
	RemovedIn string    `json:"removed_release,omitempty"`
	Client    string    `json:"client"`
	User      string    `json:"user"`
	Requests  int       `json:"requests"`
	Last      time.Time `json:"last"`
}

type loadCounter struct {
	// onlyTotal leaves out all tables but that of deprecated APIs. They take about 7% of a report's CPU.
	onlyTotal                      bool
	all                            Share
	users, verbs, resources, calls *tally.Table[Share]
	latency                        Latency
	latencies                      *tally.Table[Latency]
	lists                          *tally.Table[UnlimitedList]
	deprecated                     *tally.Table[DeprecatedUse]
	name                           []byte // reused for the name of each row
}

func newLoadCounter(onlyTotal bool) *loadCounter {
	const latenciesKept = 1000
	shares := func() *tally.Table[Share] {
		return tally.New(namesKept, func(s *Share) float64 { return float64(s.Requests) })
	}
	return &loadCounter{
		onlyTotal: onlyTotal,
		users:     shares(), verbs: shares(), resources: shares(), calls: shares(),
		latencies:  tally.New(latenciesKept, func(l *Latency) float64 { return float64(l.Requests) }),
		lists:      tally.New(namesKept, func(l *UnlimitedList) float64 { return float64(l.Requests) }),
		deprecated: tally.New(namesKept, (*DeprecatedUse).weight),
	}
}

// weight puts the APIs that will be removed before those that are only deprecated.
func (d *DeprecatedUse) weight() float64 {
	if d.RemovedIn == "" {
		return 1 - 1/float64(d.Requests+1)
	}
	return float64(d.Requests)
}

// add takes the last audit record of a request.
func (l *loadCounter) add(ev *event.Event) {
	r, times := ev.Request, timesOf(ev)
	if ev.Audit.Deprecated {
		l.addDeprecated(ev, r, strings.TrimPrefix(r.APIGroup+"/"+r.APIVersion, "/"), ev.Audit.RemovedRelease, times)
	}
	if r.LongRunning() {
		return
	}
	share := Share{Requests: times}
	if r.Slow() {
		share.Slow = times
	}
	if r.Failed() {
		share.Failed = times
	}
	if l.onlyTotal {
		l.all.add(share)
		return
	}
	l.addShare(r, share)
	l.addLatency(r, bucketOf(r.Duration), times, r.Duration)
	if isUnlimitedList(r) {
		l.addLists(r, observe.AtTime(ev.Time), times)
	}
}

// timesOf returns how many records an event stands for. A damaged count must not make a sum negative.
func timesOf(ev *event.Event) int { return plausible(ev.Times()) }

func plausible(count int) int { return min(max(count, 0), 10_000_000) }

func (l *loadCounter) addShare(r *parser.Request, share Share) {
	user, resource := cmp.Or(r.User, none), cmp.Or(r.Resource, none)
	call := l.calls.RowOfBytes(l.join(r.Verb, " ", resource, " by ", user))
	for _, s := range [...]*Share{&l.all, l.users.Row(user), l.verbs.Row(r.Verb), l.resources.Row(resource), call} {
		s.add(share)
	}
}

func (s *Share) add(other Share) {
	s.Requests += other.Requests
	s.Slow += other.Slow
	s.Failed += other.Failed
}

func bucketOf(took time.Duration) int {
	return min(int(math.Log(float64(max(took, shortestLatency))/float64(shortestLatency))/math.Log(bucketRatio)), latencyBuckets-1)
}

func (l *loadCounter) addLatency(r *parser.Request, bucket, requests int, longest time.Duration) {
	for _, latency := range [...]*Latency{&l.latency, l.latencies.RowOfBytes(l.join(r.Verb, " ", cmp.Or(r.Resource, none)))} {
		latency.Requests += requests
		latency.buckets[bucket] += requests
		latency.Longest = max(latency.Longest, Millis(longest))
	}
}

func (l *loadCounter) join(words ...string) []byte {
	l.name = l.name[:0]
	for _, word := range words {
		l.name = append(l.name, word...)
	}
	return l.name
}

// isUnlimitedList leaves out a list that was refused, or that selects one object by its name.
func isUnlimitedList(r *parser.Request) bool {
	if r.Verb != "LIST" || r.Name != "" || r.Status >= 400 && r.Status < 500 {
		return false
	}
	_, query, _ := strings.Cut(r.URL, "?")
	for pair := range strings.SplitSeq(query, "&") {
		if limit, isLimit := strings.CutPrefix(pair, "limit="); isLimit && strings.Trim(limit, "0") != "" {
			return false
		}
	}
	return true
}

// addLists takes some lists without a limit. The request is the longest of them.
func (l *loadCounter) addLists(r *parser.Request, span diagnose.Span, lists int) {
	row := l.lists.RowOfBytes(l.join(r.Resource, "\n", r.Namespace, "\n", r.User, "\n", r.Component))
	if row.Requests == 0 {
		*row = UnlimitedList{Client: keep(r.Component), User: keep(r.User), Resource: keep(r.Resource), Namespace: keep(r.Namespace)}
	}
	row.Requests += lists
	row.Longest = max(row.Longest, Millis(r.Duration))
	row.span = row.span.Join(span)
	row.Every = Millis(row.span.Duration() / time.Duration(max(row.Requests-1, 1)))
}

// addDeprecated takes some requests for a group and version such as "batch/v1beta1".
func (l *loadCounter) addDeprecated(ev *event.Event, r *parser.Request, version, removedIn string, requests int) {
	api := version + " " + r.Resource
	row := l.deprecated.RowOfBytes(l.join(api, "\n", ClusterOf(ev), "\n", r.User, "\n", r.Component))
	if row.Requests == 0 {
		*row = DeprecatedUse{Cluster: keep(ClusterOf(ev)), API: keep(api), RemovedIn: keep(removedIn), Client: keep(r.Component), User: keep(r.User)}
	}
	row.Requests += requests
	if ev.Time.After(row.Last) {
		row.Last = ev.Time.UTC()
	}
}

// result is nil without an audit log.
func (l *loadCounter) result(r *Report) *AuditLoad {
	if l.all.Requests == 0 {
		return nil
	}
	shares := func(key string, t *tally.Table[Share]) []*Share {
		return rowsOf(r, "audit."+key, t, func(s *Share, name string) { s.Name = name })
	}
	l.latency.finish("(all)")
	return &AuditLoad{
		Share: l.all, Users: shares("users", l.users), Verbs: shares("verbs", l.verbs), Resources: shares("resources", l.resources), Calls: shares("calls", l.calls),
		Latencies:      slices.Insert(rowsOf(r, "audit.latencies", l.latencies, (*Latency).finish), 0, &l.latency),
		UnlimitedLists: rowsOf(r, "audit.unlimited_lists", l.lists, nameless),
	}
}

func (l *Latency) finish(name string) {
	l.Name = name
	l.P50 = l.percentile(50)
	l.P90 = l.percentile(90)
	l.P99 = l.percentile(99)
}

// percentile returns the middle of the first bucket by which that share of the requests had ended.
func (l *Latency) percentile(percent int) Millis {
	ended := 0
	for i, requests := range l.buckets {
		if ended += requests; 100*ended >= percent*l.Requests {
			middle := time.Duration(float64(shortestLatency) * math.Pow(bucketRatio, float64(i)+0.5))
			return min(Millis(middle.Round(time.Microsecond)), l.Longest)
		}
	}
	return l.Longest
}
