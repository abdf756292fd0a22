package cause

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// APIServerStalled is a server that does not run for a while, and then goes on.
const APIServerStalled Name = "apiserver_stalled"

var _ = register(&Cause{
	Name:       APIServerStalled,
	Meaning:    "The API server itself was frozen or starved",
	Evidence:   "Its steady traffic stops and resumes; requests are held at unrelated steps; its own machine's clients time out while it logs nothing",
	Next:       "Check its CPU limit and throttling, memory pressure and swap on its node, and whether the machine was paused or migrated.",
	PerMachine: true,
	SetOffBy:   load,
	Effects:    HoldsRequests | SilencesServer | FailsRenewals,

	Finds: func(s *Scene, _ []*Finding) []*Finding {
		return append(findSilences(s), findUnansweredNeighbours(s)...)
	},
	Blames: func(s *Scene, r *Request) Claim {
		// A blocking audit webhook stops all audited traffic too.
		if !r.Slow || freezes.of(s)[r.Machine].Share(r.Span) < limit.Most || waitedForAudit(s, r) {
			return Claim{}
		}
		return claim(Compared, "", "A request sat for %s through a time in which nothing arrived, ended or was logged.", short(r.Duration()))
	},
	Adopts: func(s *Scene, r *Request) Claim {
		c := s.alongside(APIServerStalled, "", r)
		c.Strength = Coincidence // it could hold up any request, so whatever else fits is likelier
		return c
	},
	Suspects: loadMakers,
})

// findSilences finds a busy server that went silent and came back with no restart. The silence
// counts only once it has ended, and only between healthy requests: those may be shipped later than the rest.
func findSilences(s *Scene) (found []*Finding) {
	servers := s.Plane.APIServers()
	if !s.Gapless || len(servers) < 2 && !s.Live {
		return nil
	}
	for _, machine := range servers {
		for _, gap := range silencesEndingBy(s, machine) {
			peersWentOn := slices.ContainsFunc(servers, func(peer string) bool { return peer != machine && s.Plane.Quick(peer, gap).Beats > 0 })
			isSteady := func(span observe.Span) bool {
				quick := s.Plane.Quick(machine, span)
				return quick.Beats > 0 && 3*quick.Silence.Duration() <= min(gap.Duration(), 2*limit.EpisodeGap)
			}
			before := observe.EndingAt(gap.Start, limit.EpisodeGap)
			after := observe.EndingAt(gap.End.Add(limit.LongSilence), limit.LongSilence)
			restarted := s.Plane.DowntimeAt(observe.APIServer, machine, gap) != nil
			if restarted || !peersWentOn && len(servers) > 1 || !isSteady(before) || !isSteady(after) {
				continue
			}
			c := claim(Compared, "", "Its steady traffic stopped for %s, in which it logged nothing, and then went on with no restart.", short(gap.Duration()))
			c.Severity = Degraded
			f := state(c, gap, s.Plane.Process(observe.APIServer, machine).Witness)
			f.Recovered = true
			found = append(found, f)
		}
	}
	return found
}

// silencesEndingBy returns a server's long silences that ended lately, up to the end of the step.
// By then the requests that arrived in them and only waited have been logged too.
func silencesEndingBy(s *Scene, machine string) (gaps []observe.Span) {
	within := observe.Span{Start: s.Now.Start.Add(-limit.EpisodeGap - limit.LongSilence), End: s.Now.End}
	for range 3 {
		gap := s.Plane.Alive(machine, within).Silence
		if gap.Duration() < limit.LongSilence {
			break
		}
		if within.End.Sub(gap.End) > limit.Tick {
			if gap.Start.Sub(within.Start) <= limit.Tick {
				gap = s.Plane.Alive(machine, observe.EndingAt(gap.End, limit.LookBack-limit.EpisodeGap)).Silence
			}
			gaps = append(gaps, gap)
		}
		if gap.Start.Sub(within.Start) > within.End.Sub(gap.End) {
			within.End = gap.Start
		} else {
			within.Start = gap.End
		}
	}
	return gaps
}

// findUnansweredNeighbours needs no audit log. A running server logs a line when a client gives up, and a frozen one cannot.
func findUnansweredNeighbours(s *Scene) (found []*Finding) {
	timeouts := observe.Only(unanswered.of(s), func(sign *observe.Sign) bool { return whyUnanswered(sign) == parser.ReasonTimeout })
	for _, run := range observe.RunsBy(timeouts, limit.EpisodeGap, func(sign *observe.Sign) string { return sign.Machine }) {
		machine := run.Items[0].Machine
		server := s.Plane.Process(observe.APIServer, machine)
		waited := run.Extended(s.LeaseDeadline/2-limit.StallGap, limit.SameMoment)
		if server == nil || machine == "" || s.Plane.Alive(machine, waited).Beats > 0 || s.Plane.DowntimeAt(observe.APIServer, machine, waited) != nil {
			continue
		}
		thawed := s.signsIn(parser.KindRequestCanceled, run.Extended(0, limit.Lasting))
		thawed = observe.Only(thawed, func(sign *observe.Sign) bool { return sign.Machine == machine })
		dropped := s.signsIn(parser.KindEndpointsReset, run.Widened(limit.LookAhead))
		if len(thawed)+len(dropped) == 0 && !s.IsOpen(APIServerStalled, "") {
			continue
		}
		c := claim(Witnessed, "", "Clients on its own machine timed out for %s, while it logged nothing.", short(waited.Duration()))
		c.Severity = Degraded
		if len(thawed) > 0 {
			waited = waited.Join(thawed[0].Span)
		}
		found = append(found, state(c, waited, server.Witness, run.Items[0]))
	}
	return found
}
