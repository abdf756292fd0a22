package cause

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/request"
	"github.com/klogtrace/klogtrace/parser"
)

// A Strength says what a claim rests on. The strongest claim wins.
type Strength int

// The strengths, from the weakest.
const (
	Coincidence Strength = iota + 1 // something else was wrong at that time
	Alongside                       // like requests waited for it at that time
	Timing                          // the server's clock says where the time went
	Shape                           // so it does, and the request has the marks of this cause
	Compared                        // other requests show the pattern of this cause
	Witnessed                       // a second log, or a second line, says so
	Named                           // an error names it
)

// A Claim says that something is one cause's doing. The zero Claim blames nobody.
type Claim struct {
	// Cause is filled in for the cause that makes the claim.
	Cause    *Cause
	Strength Strength
	Subject  string
	// Why gives the rule, with what it measured.
	Why Sentence
	// Weight says how much Why measured. Of an incident's reasons that are otherwise equal, the weightiest is given.
	Weight int
	// Detail is for the cause's advice.
	Detail string
	// Severity is the least that the incident has. Without one, the harm decides.
	Severity Severity
	// Harmless says that it adds nothing to that harm.
	Harmless bool
	// ByClient says that the request's own client is at fault.
	ByClient bool

	share float64 // of the request's time that a claim by coincidence accounts for
}

func claim(strength Strength, subject, why string, args ...any) Claim {
	return Claim{Strength: strength, Subject: subject, Why: sentence(why, args...)}
}

// A Request is a request with its verdict.
type Request struct {
	*request.Request
	// Due says that it is judged in this step, and Judged that it was in an earlier one.
	// One that is neither is still in the look-ahead, and its verdict may change.
	Due, Judged bool
	Claim       Claim
	// Finding is nil if the request is no trouble.
	Finding *Finding

	thinned     int           // how many like requests it stands for, besides itself
	waitedAfter time.Duration // how long after its end the last of those ended
}

// When returns the time for which the request, and those that it stands for, waited.
func (r *Request) When() observe.Span {
	if r.waitedAfter == 0 {
		return r.Span
	}
	return r.Extended(0, r.waitedAfter)
}

// StandFor lets a judged request take the place of a like one. A slow one takes on the other's wait too, and must have begun first.
func (r *Request) StandFor(other *Request) {
	r.Count += other.Count
	r.thinned += 1 + other.thinned
	if r.Slow {
		r.waitedAfter = max(r.waitedAfter, other.When().End.Sub(r.End))
	}
	if r.Finding != nil {
		r.Finding.Span = r.When()
	}
}

// MarkJudged makes the verdict final.
func (r *Request) MarkJudged() {
	r.MarkRecordsJudged()
	r.Due = false
	r.Judged = true
	if r.Finding != nil {
		r.Finding.detach()
	}
}

// A Finding is a request, a line or a state of the control plane, with its cause.
type Finding struct {
	Claim
	observe.Span
	// Machine is where it was seen, or "". Servers names where the fault is.
	Machine string
	Servers []string
	// It has a Request, or a Sign, or else is a state that Proof shows.
	Request *Request
	Sign    *observe.Sign
	Proof   []*observe.Sign

	// Everywhere says that its effects reach the servers of all machines.
	Everywhere bool
	// Background says that it is no trouble by itself, and counts only as the root of others.
	Background bool
	// Planned says that it was done on purpose. It excuses the lines that follow from it, and makes the requests harmless.
	Planned bool
	// Unresolved says that the state holds as far as the logs go, and Recovered that they show its end.
	Unresolved, Recovered bool
	// Only narrows the effects of its cause, unless it is zero. NoEffects leaves none.
	Only      Effect
	NoEffects bool
	// LostLease names a leader's lease that was lost. Because is the request that shows why, if one does.
	LostLease string
	Because   *Request
	Suspects  []Suspect

	// Root is the finding of which it is a symptom, and PartOf the one that says more exactly what it was. The resolver sets them.
	Root, PartOf *Finding
	// Scattered says that it is a slow request that belongs to no burst.
	Scattered bool
}

// Whole returns the finding that gives this one its cause: itself, or what it is part of.
func (f *Finding) Whole() *Finding {
	for f.PartOf != nil {
		f = f.PartOf
	}
	return f
}

// Matter returns what keeps its incident apart from others of its cause.
func (f *Finding) Matter() string { return f.Cause.MatterOf(f.Subject) }

// HasPlace reports whether like trouble on another machine would be another's. A client's trouble shows
// on whichever server it calls, and a wait of the store is felt by every member.
func (f *Finding) HasPlace() bool {
	ofMachine := f.Cause.Local || f.Cause.PerMachine || f.Cause.Effects&BlocksStore != 0
	feltByAll := f.Cause.Vague && f.Everywhere
	return f.Machine != "" && ofMachine && !feltByAll
}

// IsError reports whether it is more than a slow request.
func (f *Finding) IsError() bool { return f.Request == nil || f.Request.Failed || !f.Request.Slow }

func (f *Finding) effects() Effect {
	switch {
	case f.NoEffects:
		return 0
	case f.Cause.Effects == HoldsSeats && f.wait() < parser.SlowAfter:
		return 0 // what fails at once holds no seat
	case f.Only != 0:
		return f.Only
	}
	return f.Cause.Effects
}

func (f *Finding) wait() time.Duration {
	if f.Sign != nil {
		return f.Sign.Wait()
	}
	return f.Duration()
}

func (f *Finding) count() int {
	switch {
	case f.Request != nil:
		return f.Request.Count
	case f.Sign != nil:
		return f.Sign.Count
	}
	return 1
}

// weight is how many findings this one would be if the window had not been thinned.
func (f *Finding) weight() int {
	if f.Request == nil {
		return 1
	}
	return 1 + f.Request.thinned
}

// weightOf weighs the findings that pass a test.
func weightOf(findings []*Finding, passes func(*Finding) bool) (weight int) {
	for _, f := range findings {
		if passes(f) {
			weight += f.weight()
		}
	}
	return weight
}

func countOf(findings []*Finding) (count int) {
	for _, f := range findings {
		count += f.count()
	}
	return count
}

// state returns the finding of a state at one witness.
func state(c Claim, span observe.Span, at observe.Witness, proof ...*observe.Sign) *Finding {
	return &Finding{Claim: c, Span: span, Machine: at.Machine, Servers: []string{at.Server}, Proof: proof}
}

// retries divides lines into the runs of one machine and subject.
func retries(lines []*Finding) []observe.Run[*Finding] {
	type trouble struct{ machine, subject string }
	return observe.RunsBy(lines, limit.RetryGap, func(f *Finding) trouble { return trouble{f.Sign.Machine, f.Subject} })
}

// harmlessUnlessLasting is for the errors that the restart of a pod gives too.
func harmlessUnlessLasting(lines []*Finding) []*Finding {
	for _, run := range retries(lines) {
		for _, f := range run.Items {
			if f.End.Sub(run.Start) < limit.OrdinaryRestart {
				f.Harmless = true
			} else if !f.Harmless {
				f.Severity = Degraded
			}
		}
	}
	return lines
}

// degradedIfRepeated is for the errors of a probe, which are few however bad the trouble is.
func degradedIfRepeated(_ *Scene, lines []*Finding) []*Finding {
	for _, run := range retries(lines) {
		for _, f := range run.Items {
			if f.Sign.Fatal || run.Duration() >= limit.Lasting && countOf(run.Items) >= limit.FewestInBurst {
				f.Severity = Degraded
			}
		}
	}
	return lines
}

// detach gives a finding copies of its roots, without their requests. A finding that is kept would otherwise keep every earlier one alive.
func (f *Finding) detach() {
	const longestChain = 4
	for depth := 0; f.parent() != nil; depth++ {
		parent := *f.parent()
		parent.Request = nil
		parent.Because = nil
		if depth == longestChain {
			parent.Root = nil
			parent.PartOf = nil
		}
		if f.PartOf != nil {
			f.PartOf = &parent
		} else {
			f.Root = &parent
		}
		f = &parent
	}
}
