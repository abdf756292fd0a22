package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/report/diagnose"
	"github.com/klogtrace/klogtrace/internal/terminal"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

const (
	// lookEvery gives the other logs a moment to tell of the same request.
	lookEvery       = time.Second
	maxLinesPerLook = 40
)

// A Follower is a Collector that also prints slow requests and incidents while they happen.
type Follower struct {
	*Collector
	out io.Writer
	now func() time.Time

	// news is the time of what has come since the last look, and nextLook is when to look at it.
	news     diagnose.Span
	nextLook time.Time
	pause    time.Duration
	// printed is the serial of the evidence at the last look.
	printed   int
	evidence  *diagnose.Evidence
	announced map[announcement]time.Time // with the end of the incident
}

type announcement struct {
	cause              diagnose.Cause
	subject, lostLease string
}

// NewFollower returns a Follower that writes its lines to out.
func NewFollower(c *Collector, out io.Writer, now func() time.Time) *Follower {
	return &Follower{Collector: c, out: out, now: now, pause: lookEvery, evidence: c.evidence, announced: map[announcement]time.Time{}}
}

// Consume takes the next event.
func (f *Follower) Consume(ev *event.Event) {
	before := f.evidence.Serial()
	f.Collector.Consume(ev)
	if f.evidence != f.Collector.evidence { // the window has moved to another day
		f.evidence = f.Collector.evidence
		f.printed = 0
		before = 0
	}
	if f.evidence.Serial() == before {
		return
	}
	if f.news.End.IsZero() {
		f.nextLook = f.now().Add(f.pause)
	}
	f.news = f.news.Join(diagnose.SpanOf(ev))
}

// Sync prints what is new, once it has had time to settle.
func (f *Follower) Sync(bool) error {
	if f.now().Before(f.nextLook) {
		return nil
	}
	return f.Flush()
}

// Flush prints what is new at once.
func (f *Follower) Flush() error {
	if f.news.End.IsZero() {
		return nil
	}
	began := f.now()
	d := f.evidence.DiagnoseFrom(f.news.Start.Add(-timerange.Context))
	var out strings.Builder
	f.writeRequests(&out, d.Requests)
	for _, inc := range d.Incidents {
		f.announce(&out, inc)
	}
	f.forgetBefore(f.news.Start.Add(-2 * timerange.Context))
	f.news = diagnose.Span{}
	f.printed = f.evidence.Serial()
	// In a flood, looking must not take the time that reading needs.
	f.pause = max(lookEvery, 5*f.now().Sub(began))
	_, err := io.WriteString(f.out, out.String())
	return err
}

func (f *Follower) writeRequests(out io.Writer, requests []*diagnose.Request) {
	fresh := slices.DeleteFunc(slices.Clone(requests), func(r *diagnose.Request) bool {
		return r.Internal || r.Incident == nil || r.Serial() <= f.printed
	})
	slices.SortStableFunc(fresh, func(a, b *diagnose.Request) int { return a.End.Compare(b.End) })
	if skipped := len(fresh) - maxLinesPerLook; skipped > 0 {
		writeLine(out, fresh[0].End, fmt.Sprintf("… %d more before these", skipped))
		fresh = fresh[skipped:]
	}
	for _, r := range fresh {
		state := "slow"
		if r.Failed {
			state = "failed"
		}
		what := strings.TrimSpace(actionOf(r) + " " + r.Object())
		if r.Status >= 400 {
			what += fmt.Sprintf(" (%d)", r.Status)
		}
		writeLine(out, r.End, fmt.Sprintf("%-8s %7v  %s by %s%s: %s", state, Millis(r.Duration()), what, clientOf(r), onServer(r.Server), r.Incident.Cause))
	}
}

// announce prints an incident when it begins, and each lease when it is lost.
func (f *Follower) announce(out io.Writer, inc *diagnose.Incident) {
	isNew := func(lostLease string) bool {
		key := announcement{inc.Cause, inc.Subject, lostLease}
		end, known := f.announced[key]
		if inc.End.After(end) {
			f.announced[key] = inc.End
		}
		return !known || inc.Start.Sub(end) > timerange.Context
	}
	if inc.Scattered || inc.End.Before(f.news.Start) {
		return
	}
	if isNew("") {
		writeLine(out, inc.Start, fmt.Sprintf("INCIDENT%s: %s %s", onServer(listSome(inc.Servers, 4)), headline(inc), inc.Next))
	}
	for _, lease := range inc.Leases {
		if lease.State == diagnose.Lost && isNew(lease.Name) {
			writeLine(out, lease.Time, "LEASE LOST: "+lease.Name)
		}
	}
}

func (f *Follower) forgetBefore(at time.Time) {
	for key, end := range f.announced {
		if end.Before(at) {
			delete(f.announced, key)
		}
	}
}

func writeLine(out io.Writer, at time.Time, text string) {
	_, _ = fmt.Fprintln(out, at.Format(time.TimeOnly), terminal.Safe(text)) // into memory
}
