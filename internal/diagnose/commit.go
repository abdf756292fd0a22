package diagnose

import (
	"cmp"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// commit gives the findings of a step to the tracker, and its requests and lines to the caller.
func (e *Engine) commit(s *cause.Scene, findings []*cause.Finding, due *observe.Batch) {
	w := &e.window
	w.unresolved = false
	incidents := make(map[*cause.Finding]*tracked)
	for _, f := range findings {
		if isExcused(f) {
			if f.Sign != nil && isAdmittedIn(f.Sign, s.Now) {
				f.Sign.Taken = true
			}
			continue
		}
		if f.Unresolved && !f.Start.After(s.Now.End) && s.Now.End.Sub(f.End) < limit.Unattended {
			w.unresolved = true
			e.tracker.hold(f, s.Now.End)
		}
		if !isDue(f, s.Now) {
			continue
		}
		if f.Sign != nil {
			f.Sign.Taken = true
		}
		if !e.isAsked(f) {
			e.tracker.hold(f, f.End)
			continue
		}
		if inc := e.tracker.add(f, s.Now); !inc.Key.Silenced && e.options.listens() {
			incidents[f] = inc
		}
		if f.Sign != nil && e.options.OnLine != nil {
			e.options.OnLine(lineOf(f.Sign, incidents[f], f.LostLease))
		}
	}
	e.tracker.review(s, findings)
	for _, r := range s.Requests {
		if r.Due {
			e.report(r, incidents[r.Finding])
		}
	}
	for _, sign := range due.Signs {
		e.reportSign(sign)
	}
	e.totals.addStep(e.plane, due, e.asks)
}

// isExcused reports whether a finding is no trouble: it only explains others, or is a line that a planned restart explains.
func isExcused(f *cause.Finding) bool {
	return f.Background || f.Whole().Planned && f.Request == nil && f.LostLease == ""
}

// isDue reports whether a finding belongs to a step. A state is due in each step that it touches, or soon after if it was found late.
func isDue(f *cause.Finding, now observe.Span) bool {
	switch {
	case f.Request != nil:
		return f.Request.Due
	case f.Sign != nil:
		// The oldest lines have lost what went before them, and may look like trouble for that alone.
		foundLate := f.Sign.End.Before(now.Start) && now.Start.Sub(f.Sign.End) < limit.LookBack-limit.HarmWindow
		return !f.Sign.Taken && (isAdmittedIn(f.Sign, now) || foundLate)
	}
	return f.Touches(now.Extended(limit.EpisodeGap, 0))
}

func isAdmittedIn(sign *observe.Sign, now observe.Span) bool {
	return observe.StepOf(now.Start) <= sign.Admitted && sign.Admitted < observe.StepOf(now.End)
}

func (e *Engine) asks(span Span, server string, request *parser.Request) bool {
	return e.options.Asked == nil || e.options.Asked(span, server, request)
}

func (e *Engine) asksRequest(r *cause.Request) bool {
	return e.options.Asked == nil || e.options.Asked(r.Span, r.Server, new(r.Described()))
}

func (e *Engine) isAsked(f *cause.Finding) bool {
	switch {
	case f.Request != nil:
		return e.asksRequest(f.Request)
	case f.Sign != nil:
		return e.asks(f.Span, f.Sign.Server, nil)
	}
	return e.asks(f.Span, "", nil) || slices.ContainsFunc(f.Servers, func(server string) bool { return e.asks(f.Span, server, nil) })
}

// isRefusal reports whether a request was turned down in a way that counts as a failure only as part of a wave.
func isRefusal(r *cause.Request) bool {
	kind := r.Signal().Kind
	return r.Finding != nil && (kind == observe.KindForbidden || kind == parser.KindAdmissionDenial)
}

func hasFailed(r *cause.Request) bool { return r.Failed || isRefusal(r) }

func (e *Engine) report(r *cause.Request, inc *tracked) {
	e.totals.addRequest(r, e.options.Live)
	notable := r.Slow || hasFailed(r) || r.Internal
	if e.options.OnRequest == nil || !notable || r.Count == 0 || !e.asksRequest(r) {
		return
	}
	telling := r.Telling()
	out := &Request{
		Request: r.Described(), Span: r.Span, Server: r.Server, Count: r.Count, Time: r.Time,
		Internal: r.Internal, Slow: r.Slow, Failed: hasFailed(r), TimedOut: r.TimedOut, LeaderLease: r.LeaderLease,
		Class: r.Class, Webhook: r.Webhook, Listed: r.Listed(), Error: telling.Error, Entries: []Entry{telling.Entry},
	}
	if signal := telling.Signal; signal.Kind == parser.KindWebhookError || signal.Reason == parser.ReasonWebhook {
		out.Webhook = signal.Subject
	}
	for _, record := range r.Records {
		out.Error = cmp.Or(out.Error, record.Error)
		if record != telling {
			out.Entries = append(out.Entries, record.Entry)
		}
	}
	for _, block := range r.Blocks {
		out.Blocks = append(out.Blocks, block.Entry)
	}
	for _, call := range r.WebhookCalls() {
		out.WebhookCalls = append(out.WebhookCalls, WebhookCall{call.Webhook, call.WebhookType, call.Cause.Duration})
	}
	if inc != nil {
		out.Cause = inc.Cause
		out.Incident = inc.ID
		out.Why = whyOf(r.Finding)
	}
	e.options.OnRequest(out)
}

// whyOf gives the reason of what a finding is part of, or else its own.
func whyOf(f *cause.Finding) string {
	if why := f.Whole().Why; !why.IsEmpty() {
		return why.String()
	}
	return f.Why.String()
}

// reportSign passes on a line that is part of no incident.
func (e *Engine) reportSign(sign *observe.Sign) {
	if !e.asks(sign.Span, sign.Server, nil) {
		return
	}
	if sign.Kind == observe.KindUnrecognised || sign.Kind == parser.KindProcessExit && !sign.Taken && sign.Role.IsClient() {
		e.totals.addUnrecognised(sign)
	}
	if sign.Kind == observe.KindSilenced {
		e.totals.silencedLines += sign.Count
	}
	isBackground := sign.Role.IsStore() && sign.Wait() > 0
	if e.options.OnLine != nil && isBackground && !sign.Taken {
		e.options.OnLine(lineOf(sign, nil, ""))
	}
}

func lineOf(sign *observe.Sign, inc *tracked, lostLease string) *Line {
	line := &Line{Entry: sign.Entry, Span: sign.Span, Role: sign.Role, Subject: sign.Subject, Count: sign.Count, LostLease: lostLease}
	if sign.Kind == parser.KindWebhookFailure {
		line.Policy = sign.Detail
		line.Reason = sign.Reason
	}
	if inc != nil {
		line.Cause = inc.Cause
		line.Incident = inc.ID
	}
	return line
}
