package cause

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
	"github.com/klogtrace/klogtrace/parser"
)

// APIServerKilled is a server that ended without a word.
const APIServerKilled Name = "apiserver_killed"

var _ = register(&Cause{
	Name:     APIServerKilled,
	Meaning:  "The API server was killed",
	Evidence: "A start with no shutdown before it; `didn't exit successfully previously`; a stop after a failed liveness probe; its log stops and its clients are refused",
	Next: "The logs cannot say who killed it. On that machine, look for an OOM kill ('journalctl -k', or lastState in the pod's status), " +
		"a failed liveness probe in the kubelet's log, and a reboot ('last -x').",
	PerMachine: true,
	SetOffBy:   append(slices.Clone(load), observe.ChangeVersion, observe.ChangeFlag),

	Effects:     serverDownEffects | RestartsServer,
	FollowsFrom: StarvesServer,
	Local:       true,
	Lag:         limit.Election,

	Finds: func(s *Scene, _ []*Finding) []*Finding {
		return append(findUncleanStarts(s), findVanishedServers(s)...)
	},
	Suspects: surgingBefore,
})

// serverDownEffects are those of a server that does not run.
const serverDownEffects = HoldsRequests | SilencesServer | FailsRenewals

// refusalsOf returns the lines of the clients that a machine's server can have refused.
func refusalsOf(s *Scene, machine string) []*observe.Sign {
	if len(unanswered.of(s)) == 0 {
		return nil
	}
	alone := len(s.Plane.APIServers()) == 1
	return observe.Only(unanswered.of(s), func(sign *observe.Sign) bool {
		return whyUnanswered(sign) == parser.ReasonConnectionRefused && (alone || sign.Machine == machine)
	})
}

func howKilled(d *plane.Downtime) Sentence {
	if d.Proof.Kind == parser.KindControlPlanePodFailure {
		return sentence("The kubelet stopped it after its liveness probe had failed.")
	}
	return sentence("It started again with no shutdown before.")
}

func findUncleanStarts(s *Scene) (found []*Finding) {
	for _, d := range s.Plane.Downtimes {
		if d.Role != observe.APIServer || d.Ending != plane.Killed {
			continue
		}
		f := state(Claim{Strength: Compared, Why: howKilled(d)}, d.Span, d.Witness, d.Proof)
		f.Severity = Degraded
		f.Recovered = !d.Open
		for _, run := range observe.Runs(refusalsOf(s, d.Machine), limit.EpisodeGap) {
			if run.Widened(limit.EpisodeGap).Holds(d.Start) && run.Start.Before(d.End) {
				f.Span = f.Join(observe.At(run.Start))
				f.Proof = append(f.Proof, run.Items[0])
				f.Strength = Witnessed
			}
		}
		for _, sign := range s.signsIn(parser.KindUncleanRestart, d.Extended(0, limit.Settling)) {
			if sign.Machine == d.Machine {
				f.Proof = append(f.Proof, sign)
				f.Strength = Named
				f.Why = sentence("It started again, and found that it had not exited cleanly.")
			}
		}
		found = append(found, f)
	}
	return found
}

// findVanishedServers finds a server that has not started again yet.
func findVanishedServers(s *Scene) (found []*Finding) {
	for _, machine := range s.Plane.APIServers() {
		server := s.Plane.Process(observe.APIServer, machine)
		// Without its own log, a shutdown could have been missed.
		if server.Phase != plane.Serving && (server.Phase != plane.Unseen || !s.Live) {
			continue
		}
		refusals := observe.Only(refusalsOf(s, machine), func(sign *observe.Sign) bool { return sign.Start.After(server.LastAlive()) })
		if len(refusals) < limit.FewestInBurst {
			continue
		}
		span := refusals[0].Join(refusals[len(refusals)-1].Span)
		// A saved log may simply end earlier than the client's.
		logReaches := s.Live || span.Start.Sub(server.LastAlive()) < limit.EpisodeGap && !server.LastAudited.IsZero() || s.IsOpen(APIServerKilled, "")
		if span.Duration() >= limit.Election && logReaches {
			c := claim(Witnessed, "", "Its log stopped with no shutdown, and its clients were refused for %s.", short(span.Duration()))
			c.Severity = Degraded
			found = append(found, state(c, span, server.Witness, refusals[0]))
		}
	}
	return found
}

// surgingBefore names the clients that may have driven a server out of memory.
func surgingBefore(s *Scene, findings []*Finding) []Suspect {
	return surgingClients(s, []*Finding{{Span: observe.EndingAt(spanOf(findings).Start.Add(-limit.Step), limit.EpisodeGap)}})
}
