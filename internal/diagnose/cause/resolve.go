package cause

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/request"
	"github.com/klogtrace/klogtrace/parser"
)

// Resolve gives each request that is not yet judged to its strongest claim, asks each cause
// what else it finds, and links symptoms to their roots. It returns all findings in order of their starts.
func Resolve(s *Scene) []*Finding {
	s.byKind = observe.GroupBy(s.Signs, func(sign *observe.Sign) string { return sign.Kind })
	s.facts = make([]any, factCount)
	open := s.requestsThat(func(r *Request) bool { return !r.Judged && mayBeTrouble(r) })
	if len(open) > 0 {
		s.openSince = open[0].Start.Add(-2 * limit.StallGap)
	}
	blamers := rulesOf(s.Causes, func(c *Cause) rule { return c.Blames })
	for _, r := range open {
		r.Claim = s.blame(r, blamers)
	}
	s.found = s.find()
	adopters := rulesOf(s.Causes, func(c *Cause) rule { return c.Adopts })
	for _, r := range open {
		c := r.Claim
		if c.Cause == nil {
			c = s.strongest(r, adopters, nil)
		}
		if c.Cause != nil {
			r.Finding = &Finding{Claim: c, Span: r.Span, Machine: r.Machine, Servers: []string{r.Server}, Request: r}
		}
	}
	// Only now, so that no request is adopted for another that was.
	for _, r := range open {
		if r.Finding != nil {
			r.Claim = r.Finding.Claim
		}
	}
	ofRequests := make([]*Finding, 0, len(s.Requests))
	for _, r := range s.Requests {
		if r.Finding != nil {
			ofRequests = append(ofRequests, r.Finding)
		}
	}
	bySpan := func(a, b *Finding) int { return observe.CompareSpans(a.Span, b.Span) }
	slices.SortStableFunc(s.found, bySpan)
	findings := observe.Merge(s.found, ofRequests, bySpan)
	s.link(findings)
	return findings
}

// mayBeTrouble leaves out short blocks, streams, and the traces of other programs.
func mayBeTrouble(r *Request) bool {
	if !r.Internal {
		return r.Failed || r.Duration() >= parser.SlowAfter || r.Audit != nil && (r.Audit.Signal.Kind != "" || r.Audit.FailedOpen != "")
	}
	ofAPIServer := slices.Contains([]string{parser.ClassEtcd, parser.ClassWebhook, parser.ClassKMS, parser.ClassWatchCache, parser.ClassTunnel}, r.Class)
	return r.Slow && (ofAPIServer || request.IsStorageBlock(r.Trace))
}

// A rule may claim a request.
type rule = func(*Scene, *Request) Claim

type ruleOfCause struct {
	cause  *Cause
	claims rule
}

// rulesOf returns one rule of each cause that has it.
func rulesOf(causes []*Cause, ruleOf func(*Cause) rule) []ruleOfCause {
	rules := make([]ruleOfCause, 0, len(causes))
	for _, c := range causes {
		if claims := ruleOf(c); claims != nil {
			rules = append(rules, ruleOfCause{c, claims})
		}
	}
	return rules
}

// blame believes an error that names its cause, and else the strongest of the other claims.
func (s *Scene) blame(r *Request, blamers []ruleOfCause) Claim {
	// A frozen server charges its pause to whatever it was doing.
	trusted := func(strength Strength) bool { return strength > Shape || r.Slow && !s.mayHaveBeenStopped(r) }
	best := s.strongest(r, blamers, trusted)
	telling := r.Telling()
	if best.Strength == Named || !telling.Failed || telling.Signal.Kind == "" {
		return best
	}
	for _, c := range s.Causes {
		if c.Recognises != nil && c.Recognises(telling.Signal) && c.PassedOn {
			why := sentence("Requests failed with an error that names it (%s).", (*inWords)(&telling.Signal))
			return Claim{Cause: c, Strength: Named, Subject: telling.Signal.Subject, Why: why, Detail: telling.Signal.Reason}
		}
	}
	return best
}

// strongest prefers, of two claims that are equally strong, the one with a subject, and then the one that accounts for more.
func (s *Scene) strongest(r *Request, rules []ruleOfCause, trusted func(Strength) bool) (best Claim) {
	for _, own := range rules {
		if best.Cause != nil && own.cause.Name == Unknown { // its claim is the weakest
			continue
		}
		made := own.claims(s, r)
		if made.Why.IsEmpty() {
			continue
		}
		order := cmp.Or(cmp.Compare(made.Strength, best.Strength), cmp.Compare(min(len(made.Subject), 1), min(len(best.Subject), 1)), cmp.Compare(made.share, best.share))
		if (best.Cause == nil || order > 0) && (trusted == nil || trusted(made.Strength)) {
			best = made
			best.Cause = own.cause
		}
	}
	return best
}

func (s *Scene) find() (found []*Finding) {
	bySignal := observe.Groups(s.Signs, func(sign *observe.Sign) observe.Signal { return sign.Signal })
	for _, c := range s.Causes {
		var own []*Finding
		for _, alike := range bySignal {
			if c.Recognises != nil && c.Recognises(alike[0].Signal) {
				own = s.appendLines(own, c, alike)
			}
		}
		if c.Finds != nil {
			own = c.Finds(s, own)
		}
		for _, f := range own {
			f.Cause = c
		}
		found = append(found, own...)
	}
	return found
}

func (s *Scene) appendLines(lines []*Finding, c *Cause, signs []*observe.Sign) []*Finding {
	for _, sign := range signs {
		if !sign.Role.IsClient() || c.PassedOn {
			lines = append(lines, s.line(sign))
		}
	}
	return lines
}

// line returns the finding of one line. A client is a witness, and never the place of a fault.
func (s *Scene) line(sign *observe.Sign) *Finding {
	f := &Finding{Claim: Claim{Strength: Named, Subject: sign.Subject, Detail: sign.Reason}, Span: sign.Span, Sign: sign}
	switch {
	case sign.Role.IsClient():
		f.Strength = Witnessed
		f.Harmless = s.isHearsay(sign)
		f.Why = sentence("A client was given an error that names it (%s).", (*inWords)(&sign.Signal))
	case sign.Role.IsStore():
		f.Why = sentence("The store said so in its own log (%s).", (*inWords)(&sign.Signal))
		f.Machine = sign.Machine
		f.Servers = []string{sign.Server}
		f.Everywhere = true
		f.NoEffects = sign.KeepsEvents()
	default:
		f.Why = sentence("The API server logged an error that names it (%s).", (*inWords)(&sign.Signal))
		f.Machine = sign.Machine
		f.Servers = []string{sign.Server}
	}
	return f
}

func isUnauthorized(r *Request) bool { return r.Status == http.StatusUnauthorized }

// waitedBeforeItsTrace reports whether the time may have gone into the checks that no trace covers.
func waitedBeforeItsTrace(r *Request) bool { return r.Trace == nil && r.IsVague() }

// markScattered sets apart the slow requests that have too few like them nearby.
func markScattered(findings []*Finding) {
	type trouble struct {
		cause  *Cause
		matter string
	}
	for _, run := range observe.RunsBy(findings, limit.EpisodeGap, func(f *Finding) trouble { return trouble{f.Whole().Cause, f.Whole().Matter()} }) {
		if countOf(run.Items) >= limit.FewestInBurst || slices.ContainsFunc(run.Items, (*Finding).IsError) {
			continue
		}
		for _, f := range run.Items {
			f.Scattered = f.PartOf == nil && f.Root == nil
		}
	}
}
