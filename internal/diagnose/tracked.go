package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	maxEpisodes, maxEvidence, maxSuspects, maxVictims = 50, 5, 3, 10
	// maxNames bounds the clients, subjects, servers and leases that one incident counts apart.
	maxNames = 100
)

// A tracked is an incident with what it takes to go on with it. It is saved as JSON.
type tracked struct {
	Incident `json:"incident"`
	Key      key
	// Machines is where it was seen. Reporters are the servers that saw it, for when no finding says where the fault is.
	Machines, Reporters []string

	IsOpen bool
	// Since is when it last opened, and Current is its severity since then.
	Since   observe.Moment
	Current Severity
	// Quiet is how long nothing must happen before it ends. HeldUntil is the latest time at which it was known to go on.
	Quiet     time.Duration
	HeldUntil observe.Moment
	// Pause is the longest recent one between its findings. Recovered says that the logs show its end.
	Pause     time.Duration
	Recovered bool
	// Told is what the latest update said, or "" if that was its end.
	Told         string
	ToldSeverity Severity

	Harm harm
	// Reason says how much Why rests on, and Detail belongs to it.
	Reason   int
	Weight   int
	Detail   string
	Logged   bool // an error or the store's own log tells of it
	Subjects map[string]float64
	Hurt     map[string]*Victim
	// Lines and Quoted are the candidates for its evidence. Longest is the duration of the request in Quoted["longest"].
	Lines   []quote
	Quoted  map[string]Entry
	Longest time.Duration

	// why is a new reason, until the end of the step puts it into words.
	why cause.Sentence
}

type quote struct {
	Entry
	// Own says that it tells of the very cause, and not of something that is part of it.
	Own bool
}

func addName(names []string, name string) []string {
	at, known := slices.BinarySearch(names, name)
	if known || name == "" || len(names) >= maxNames {
		return names
	}
	return slices.Insert(names, at, name)
}

func (inc *tracked) add(f *cause.Finding, now observe.Span, leaseDeadline time.Duration) {
	whole := f.Whole()
	isNew := f.End.After(inc.End) || f.Request != nil || f.Sign != nil
	if isNew {
		inc.addSpan(f.Span)
	}
	if !f.End.Before(inc.End) {
		inc.Recovered = f.Recovered
	}
	inc.Recovered = inc.Recovered || whole.Recovered && inc.End.Sub(whole.End) < limit.EpisodeGap
	inc.explain(whole)
	inc.Harm.add(f, now)
	if f != whole {
		inc.addProof(f, false)
	}
	if f.Request != nil {
		inc.addRequest(f, leaseDeadline)
	}
	isShown := whole.Strength >= cause.Witnessed && (f.Request != nil || !whole.Harmless && !whole.Background || whole.Severity != "")
	inc.Logged = inc.Logged || f.Sign != nil && (f.Sign.Role.IsStore() || f.Strength == cause.Named) && !isPassedOver(f)
	if isShown || f.Strength >= cause.Witnessed && f.Request != nil || inc.Logged && inc.Requests.Slow+inc.Requests.Failed > 0 && inc.Cause != cause.Unknown {
		inc.Certainty = Shown
	}
}

func isPassedOver(f *cause.Finding) bool {
	return f.Sign.Kind == parser.KindWebhookFailure && f.Harmless
}

// addSpan extends the episodes, and opens the incident if it is not open.
func (inc *tracked) addSpan(span observe.Span) {
	if !inc.IsOpen {
		if len(inc.Episodes) > 0 {
			inc.Quiet = min(2*inc.Quiet, limit.LongestQuiet)
		}
		inc.IsOpen = true
		inc.Since = span.Start
		inc.Current = Notice
		inc.Harm.Floor = ""
	}
	if len(inc.Episodes) > 0 && span.End.After(inc.End) {
		inc.Pause = max(span.Start.Sub(inc.End), inc.Pause*3/4)
	}
	inc.Span = inc.Join(span)
	if last := len(inc.Episodes) - 1; last >= 0 && !span.Start.Before(inc.Episodes[last].Start) && span.Start.Sub(inc.Episodes[last].End) <= limit.EpisodeGap {
		inc.Episodes[last] = inc.Episodes[last].Join(span)
		return
	}
	var episodes []Span
	for _, run := range observe.Runs(append(inc.Episodes, span), limit.EpisodeGap) {
		episodes = append(episodes, run.Span)
	}
	inc.Episodes = joinNearest(episodes)
}

// joinNearest makes one of the two episodes that are closest, if there are too many.
func joinNearest(episodes []Span) []Span {
	if len(episodes) <= maxEpisodes {
		return episodes
	}
	gapAfter := func(i int) time.Duration { return episodes[i+1].Start.Sub(episodes[i].End) }
	nearest := 0
	for i := range len(episodes) - 1 {
		if gapAfter(i) < gapAfter(nearest) {
			nearest = i
		}
	}
	episodes[nearest] = episodes[nearest].Join(episodes[nearest+1])
	return slices.Delete(episodes, nearest+1, nearest+2)
}

// explain takes the reason, subject, place and proof from a finding that has the incident's own cause.
func (inc *tracked) explain(f *cause.Finding) {
	reason := 100*f.Severity.Rank() + 10*int(f.Strength) + 1
	if !f.Harmless {
		reason += 100
	}
	if f.Detail != "" {
		reason++
	}
	// A state, or a run of lines, says more the longer it has gone on.
	if !f.Why.IsEmpty() && (reason > inc.Reason || reason == inc.Reason && f.Request == nil && f.Weight >= inc.Weight) {
		inc.Weight = f.Weight
		inc.Reason = reason
		inc.why = f.Why
		inc.Detail = f.Detail
	}
	if inc.Subjects == nil {
		inc.Subjects = make(map[string]float64)
	}
	switch _, known := inc.Subjects[f.Subject]; {
	case f.Subject == "" || !known && len(inc.Subjects) >= maxNames:
	case f.Request == nil && f.Sign == nil:
		inc.Subjects = map[string]float64{f.Subject: 1}
	default:
		inc.Subjects[f.Subject] += 1 + f.Duration().Seconds()
	}
	inc.Machines = addName(inc.Machines, f.Machine)
	// The store's own log says where the fault is only if it names the cause. A vague wait is felt by every member.
	isPlace := f.Sign != nil && f.Sign.Role.IsStore() && !f.Cause.Vague
	isPlace = isPlace || f.Cause.Vague && (f.Sign == nil || !f.Sign.Role.IsStore()) || f.Request == nil && f.Sign == nil
	for _, server := range f.Servers {
		if isPlace {
			inc.Servers = addName(inc.Servers, server)
		} else {
			inc.Reporters = addName(inc.Reporters, server)
		}
	}
	inc.addProof(f, true)
}

func (inc *tracked) wordReason() {
	if !inc.why.IsEmpty() {
		inc.Why = inc.why.String()
		inc.why = cause.Sentence{}
	}
}

// addProof keeps the first line of each kind.
func (inc *tracked) addProof(f *cause.Finding, own bool) {
	signs := f.Proof
	if f.Sign != nil {
		signs = []*observe.Sign{f.Sign}
	}
	for _, sign := range signs {
		known := slices.ContainsFunc(inc.Lines, func(q quote) bool { return q.Kind == sign.Entry.Kind })
		if !known && len(inc.Lines) < 2*maxEvidence {
			inc.Lines = append(inc.Lines, quote{sign.Entry, own})
		}
	}
}

func (inc *tracked) addRequest(f *cause.Finding, leaseDeadline time.Duration) {
	r := f.Request
	inc.quoteRequest(f)
	if r.Internal {
		return
	}
	victim := inc.victimNamed(cmp.Or(r.Component, r.User))
	if r.Slow {
		inc.Requests.Slow += r.Count
		inc.Requests.TotalMillis += float64(r.Time.Microseconds()) / 1000
		victim.Slow += r.Count
	}
	if hasFailed(r) {
		inc.Requests.Failed += r.Count
		victim.Failed += r.Count
	}
	if !r.LeaderLease || !r.IsWrite() || r.Component == "kubectl" {
		return
	}
	if r.Failed || (&parser.Lease{DeadlineUsed: float64(r.Duration()) / float64(leaseDeadline)}).InDanger() {
		inc.noteLease(Lease{r.Object(), AtRisk, r.End.UTC()})
	}
}

// victimNamed returns the counts of a client. For one without a name, or past the limit, they are not kept.
func (inc *tracked) victimNamed(name string) *Victim {
	if known := inc.Hurt[name]; known != nil {
		return known
	}
	victim := &Victim{Component: name}
	if inc.Hurt == nil {
		inc.Hurt = make(map[string]*Victim)
	}
	if name != "" && len(inc.Hurt) < maxNames {
		inc.Hurt[name] = victim
	}
	return victim
}

// quoteRequest keeps the first request, the longest, and the first that failed. One that was only adopted proves less.
func (inc *tracked) quoteRequest(f *cause.Finding) {
	if inc.Quoted == nil {
		inc.Quoted = make(map[string]Entry)
	}
	keepFirst := func(place string) {
		if _, known := inc.Quoted[place]; !known {
			inc.Quoted[place] = f.Request.Telling().Entry
		}
	}
	if f.Strength < cause.Timing && len(inc.Quoted) > 0 && inc.Cause != cause.Unknown {
		return
	}
	keepFirst("first")
	if hasFailed(f.Request) {
		keepFirst("failed")
	}
	if f.Request.Slow && f.Duration() > inc.Longest {
		inc.Longest = f.Duration()
		inc.Quoted["longest"] = f.Request.Telling().Entry
	}
}

// noteLease keeps the worst state of each lease, with the earliest time of that state.
func (inc *tracked) noteLease(news Lease) {
	i := slices.IndexFunc(inc.Leases, func(l Lease) bool { return l.Name == news.Name })
	switch {
	case i < 0 && len(inc.Leases) < maxNames:
		inc.Leases = append(inc.Leases, news)
	case i < 0:
	case news.State == Lost && inc.Leases[i].State != Lost, news.State == inc.Leases[i].State && news.Time.Before(inc.Leases[i].Time):
		inc.Leases[i] = news
	}
}

func (inc *tracked) addSuspects(suspects []Suspect) {
	for n, s := range suspects {
		repeats := slices.ContainsFunc(suspects[:n], func(earlier Suspect) bool { return earlier.Is(s.Client) })
		switch i := slices.IndexFunc(inc.Suspects, func(known Suspect) bool { return known.Is(s.Client) }); {
		case repeats || s.Client == Client{}:
		case i < 0:
			inc.Suspects = append(inc.Suspects, s)
		case s.Weight >= inc.Suspects[i].Weight:
			inc.Suspects[i] = s
		}
	}
	slices.SortStableFunc(inc.Suspects, func(a, b Suspect) int { return cmp.Compare(b.Weight, a.Weight) })
	// One that stood out among the first few requests may not among all.
	inc.Suspects = slices.DeleteFunc(inc.Suspects, func(s Suspect) bool { return s.Weight > 0 && s.Proof == nil && 10*s.Weight < inc.Suspects[0].Weight })
	inc.Suspects = inc.Suspects[:min(len(inc.Suspects), maxSuspects)]
}

func (inc *tracked) lastActive() observe.Moment {
	if inc.HeldUntil.After(inc.End) {
		return inc.HeldUntil
	}
	return inc.End
}

func (inc *tracked) deadline() observe.Moment { return inc.lastActive().Add(inc.Quiet) }

// hasRecoveredBy reports whether the logs show its end, or go on without it for longer than it ever paused.
func (inc *tracked) hasRecoveredBy(end observe.Moment) bool {
	if inc.Recovered && inc.HeldUntil.Sub(inc.End) < limit.EpisodeGap {
		return true
	}
	if inc.Scattered {
		return end.Sub(inc.End) > limit.EpisodeGap
	}
	return end.Sub(inc.lastActive()) > min(max(limit.EpisodeGap, 2*inc.Pause), inc.Quiet)
}

// isOngoing leaves out a trifle that recurs after a worse incident has ended. It would wake somebody for nothing.
func (inc *tracked) isOngoing() bool {
	return inc.IsOpen && (inc.Severity == Notice || inc.Current != Notice)
}

// transition returns what has happened to the incident since it was last asked, or "".
func (inc *tracked) transition() Transition {
	var now string
	if inc.isOngoing() {
		lost := observe.Only(inc.Leases, func(l Lease) bool { return l.State == Lost })
		now = fmt.Sprint(inc.subject(), inc.servers(), len(inc.Suspects), len(lost), inc.Certainty)
	}
	before, severityBefore := inc.Told, inc.ToldSeverity
	inc.Told = now
	inc.ToldSeverity = inc.Severity
	switch {
	case now == "" && before == "":
		return ""
	case now == "":
		return Ended
	case before == "":
		return Opened
	case inc.Severity != severityBefore:
		return Worsened
	case now != before:
		return Changed
	}
	return ""
}

func (inc *tracked) servers() []string {
	if len(inc.Servers) > 0 {
		return inc.Servers
	}
	return inc.Reporters
}

// subject returns the one that has most of the harm. A server is the subject only if no other is at fault.
func (inc *tracked) subject() string {
	if len(inc.Subjects) == 0 {
		return ""
	}
	subject := slices.MaxFunc(slices.Sorted(maps.Keys(inc.Subjects)), func(a, b string) int { return cmp.Compare(inc.Subjects[a], inc.Subjects[b]) })
	if len(inc.Servers) > 1 && slices.Contains(inc.Servers, subject) {
		return ""
	}
	return subject
}

// describe returns a copy of the incident as it stands.
func (t *tracker) describe(inc *tracked) *Incident {
	out := inc.Incident
	out.State = Over
	if inc.isOngoing() {
		out.State = Ongoing
	}
	out.Subject = inc.subject()
	out.Runbook = t.options.Rules.Runbook(inc.Cause)
	out.Servers = append([]string{}, inc.servers()...)
	out.Episodes = slices.Clone(inc.Episodes)
	out.Changes = append([]Change{}, inc.Changes...)
	out.Suspects = append([]Suspect{}, inc.Suspects...)
	out.Evidence = inc.evidence()
	out.Requests.TotalMillis = math.Round(inc.Requests.TotalMillis*1000) / 1000
	out.Requests.All = inc.Harm.allRequests(inc.Requests)
	victims := inc.victims()
	out.Victims = victims[:min(len(victims), maxVictims)]
	out.VictimsLeftOut = len(victims) - len(out.Victims)
	out.Leases = append([]Lease{}, inc.Leases...)
	slices.SortFunc(out.Leases, func(a, b Lease) int { return cmp.Or(cmp.Compare(b.State, a.State), cmp.Compare(a.Name, b.Name)) }) // "lost" first
	if c := t.causes[inc.Cause]; c != nil {
		out.Next = c.NextStep(cause.Case{Subject: out.Subject, Detail: inc.Detail, Suspects: out.Suspects, Seen: t.seen})
	}
	return &out
}

// evidence picks a few entries of different kinds: the lines that name the very cause, other lines, and then requests.
func (inc *tracked) evidence() []Entry {
	entries := []Entry{}
	add := func(e Entry, most int) {
		if len(entries) < most && e.ID != "" && !slices.Contains(entries, e) {
			entries = append(entries, e)
		}
	}
	lines := maxEvidence - min(len(inc.Quoted), 3)
	for _, own := range []bool{true, false} {
		for _, q := range observe.Only(inc.Lines, func(q quote) bool { return q.Own == own }) {
			add(q.Entry, lines)
		}
	}
	for _, place := range []string{"first", "longest", "failed"} {
		add(inc.Quoted[place], maxEvidence)
	}
	if len(inc.Suspects) > 0 && inc.Suspects[0].Proof != nil {
		add(*inc.Suspects[0].Proof, maxEvidence)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return a.Compare(&b) })
	return entries
}

// victims returns the clients that were hurt, apart from the suspects. The most hurt comes first.
func (inc *tracked) victims() []Victim {
	victims := []Victim{}
	for name, v := range inc.Hurt {
		isSuspect := slices.ContainsFunc(inc.Suspects, func(s Suspect) bool { return s.Name() == name })
		if v != nil && !isSuspect && v.Slow+v.Failed > 0 {
			victims = append(victims, *v)
		}
	}
	slices.SortFunc(victims, func(a, b Victim) int {
		return cmp.Or(cmp.Compare(b.Slow+b.Failed, a.Slow+a.Failed), cmp.Compare(a.Component, b.Component))
	})
	return victims
}
