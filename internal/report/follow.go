package report

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

const (
	lookEvery = time.Second
	// settle gives the other logs a moment to tell of the same time.
	settle = 2 * time.Second
	// A log that gives more than this of its own time between two looks is a backlog.
	livePace = 10 * time.Second
	// No time zone puts a line further into the future.
	farFuture          = 15 * time.Hour
	maxRequestsPerLook = 40
	maxLogsPerLook     = 1000
)

// A Follower is a Collector that also prints incidents and the requests that they hurt while they happen.
//
// It runs engines of its own for that, as the plugin does. They must judge before all the input is in,
// and so cannot use a line that comes very late, as those of the final report can.
type Follower struct {
	*Collector
	out    io.Writer
	asJSON bool
	now    func() time.Time

	followed map[string]*followed
	lastLook time.Time
	lines    bytes.Buffer
}

// followed is the state of one cluster.
type followed struct {
	engine *diagnose.Engine
	// latest is the log's own time, and readAt is the wall clock's when that was read.
	latest, readAt time.Time
	// fresh has the time that each log has given since the last look. It is nil before the first look.
	fresh map[logName]diagnose.Span
	// requests are the latest of those that were judged since the last look, and skipped counts the rest.
	requests []*Request
	skipped  int
}

type logName struct {
	tag, server string
	isAudit     bool
}

func (c *followed) noteTime(ev *event.Event, now time.Time) {
	if !isDated(ev) || ev.Time.Sub(now) > farFuture {
		return
	}
	if ev.Time.After(c.latest) {
		c.latest = ev.Time
		c.readAt = now
	}
	if c.fresh != nil && len(c.fresh) < maxLogsPerLook {
		log := logName{ev.Origin.Tag, strings.Clone(ev.Server), ev.Audit != nil}
		c.fresh[log] = c.fresh[log].Join(observe.AtTime(ev.Time))
	}
}

// watermark returns the time up to which all logs have been read, or zero if that is not known yet.
// Files are read at different speeds, so it follows the slowest backlog. While no line comes, the wall clock moves it.
func (c *followed) watermark(now time.Time) time.Time {
	fresh := c.fresh
	c.fresh = map[logName]diagnose.Span{}
	if fresh == nil || c.latest.IsZero() {
		return time.Time{}
	}
	reached := c.latest.Add(now.Sub(c.readAt))
	for _, span := range fresh {
		if span.Duration() > livePace && span.End.Before(observe.MomentOf(reached)) {
			reached = span.End.UTC()
		}
	}
	return reached.Add(-settle)
}

// NewFollower returns a Follower that writes its lines to out. As JSON, it writes only the incidents.
func NewFollower(c *Collector, out io.Writer, asJSON bool, now func() time.Time) *Follower {
	return &Follower{Collector: c, out: out, asJSON: asJSON, now: now, followed: map[string]*followed{}, lastLook: now()}
}

// Consume takes the next event.
func (f *Follower) Consume(ev *event.Event) {
	f.Collector.Consume(ev)
	name := ClusterOf(ev)
	if f.engines[name] == nil || ev.Kind == event.KindIncident {
		return
	}
	cluster := f.followed[name]
	if cluster == nil {
		cluster = f.follow(strings.Clone(name))
	}
	cluster.engine.Observe(ev)
	cluster.noteTime(ev, f.now())
}

func (f *Follower) follow(name string) *followed {
	cluster, options := new(followed), f.engineOptions(name)
	options.Live = true
	options.OnRequest = func(r *diagnose.Request) {
		if f.asJSON || r.Internal || r.Incident == "" {
			return
		}
		if len(cluster.requests) == maxRequestsPerLook {
			cluster.skipped += cluster.requests[0].Count
			cluster.requests = cluster.requests[1:]
		}
		cluster.requests = append(cluster.requests, &Request{Request: r, Cluster: name})
	}
	cluster.engine = diagnose.New(options)
	f.followed[name] = cluster
	return cluster
}

// Sync prints what is new, about once a second.
func (f *Follower) Sync(bool) error {
	now := f.now()
	if now.Sub(f.lastLook) < lookEvery {
		return nil
	}
	f.lastLook = now
	return f.look(func(c *followed) time.Time { return c.watermark(now) })
}

// Flush prints all that the input has shown, once it has ended.
func (f *Follower) Flush() error {
	const lookAhead = 20 * time.Second // the engine judges a moment only once it has seen a little past it
	return f.look(func(c *followed) time.Time { return c.latest.Add(lookAhead) })
}

func (f *Follower) look(watermarkOf func(*followed) time.Time) error {
	for _, name := range slices.Sorted(maps.Keys(f.followed)) {
		cluster := f.followed[name]
		switch watermark := watermarkOf(cluster); {
		case watermark.IsZero() || cluster.latest.IsZero():
		case f.asJSON:
			f.writeJSON(cluster.engine.Advance(watermark))
		default:
			f.writeText(cluster, cluster.engine.Advance(watermark))
		}
	}
	_, err := f.lines.WriteTo(f.out)
	return err
}

// A liveLine is a line of text with its time.
type liveLine struct {
	at   time.Time
	text string
}

func (f *Follower) writeText(cluster *followed, updates []diagnose.Update) {
	var lines []liveLine
	if cluster.skipped > 0 {
		lines = append(lines, liveLine{cluster.requests[0].End.UTC(), fmt.Sprintf("… %d more requests before these", cluster.skipped)})
	}
	for _, r := range cluster.requests {
		lines = append(lines, liveLine{r.End.UTC(), requestLine(r)})
	}
	for _, update := range updates {
		lines = append(lines, liveLine{update.Time, updateLine(update)})
	}
	cluster.requests = nil
	cluster.skipped = 0
	slices.SortStableFunc(lines, func(a, b liveLine) int { return a.at.Compare(b.at) })
	for _, line := range lines {
		f.lines.WriteString(line.at.UTC().Format(time.TimeOnly) + " " + terminal.Safe(line.text) + "\n")
	}
}

// writeJSON writes the events that the plugin would ship.
func (f *Follower) writeJSON(updates []diagnose.Update) {
	var encoder event.Encoder
	for _, update := range updates {
		ev := update.Event("", "")
		ev.Origin = &event.Origin{Tag: "klogtrace.incident"}
		f.lines.WriteString(terminal.SafeJSON(string(encoder.Append(nil, ev))))
	}
}

func requestLine(r *Request) string {
	state, what := "slow", strings.TrimSpace(r.Action()+" "+r.Object())
	if r.Failed {
		state = "failed"
	}
	if r.Status >= 400 {
		what += fmt.Sprintf(" (%d)", r.Status)
	}
	where := strings.Trim(r.Cluster+"/"+r.Server, "/")
	return fmt.Sprintf("%-8s %7v  %s by %s%s: %s", state, Millis(r.Duration()), what, r.ClientName(), onServer(where), r.Cause)
}

// updateLine returns words such as "OPENED   degraded etcd_disk: etcd's disk was slow, on cp-2. Check …".
func updateLine(u diagnose.Update) string {
	inc := u.Incident
	text := fmt.Sprintf("%-8s %s %s%s", strings.ToUpper(string(u.Transition)), inc.Severity, inc.Cause, inCluster(inc.Cluster))
	if inc.CausedBy != "" {
		text += " (a symptom)"
	}
	sentences := []string{text + ":", inc.Summary()}
	if u.Transition == diagnose.Ended || inc.CausedBy != "" {
		return strings.Join(sentences, " ")
	}
	sentences = append(sentences, leaseSentence(only(inc.Leases, func(lease diagnose.Lease) bool { return lease.Name != inc.Subject })))
	for _, suspect := range inc.Suspects {
		sentences = append(sentences, "Suspect: "+suspect.Name()+".")
	}
	if u.Transition != diagnose.Changed && inc.Severity != diagnose.Notice {
		next, _, _ := strings.Cut(inc.Next, "\n")
		sentences = append(sentences, next, inc.Runbook)
	}
	return strings.Join(only(sentences, func(s string) bool { return s != "" }), " ")
}
