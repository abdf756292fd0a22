package cause

import (
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// APIServerUnreachable is a server that a client gets no answer from, for a reason that the logs do not show.
const APIServerUnreachable Name = "apiserver_unreachable"

var _ = register(&Cause{
	Name:     APIServerUnreachable,
	Meaning:  "A client got no answer from the API server",
	Evidence: "A client's calls are refused or time out, outside a boot or a graceful restart; a silent server that its peers drop",
	Next:     "Report on the API server's own log for this time. If that is clean, check the load balancer, kube-proxy and the network from this client.",
	SetOffBy: restarts,

	Effects:     FailsRenewals,
	FollowsFrom: SilencesServer,
	Vague:       true,
	Gap:         limit.StallGap,
	Lag:         limit.LeaseDeadline / 2,

	Finds: func(s *Scene, _ []*Finding) []*Finding {
		return append(findUnansweredClients(s), findDroppedServers(s)...)
	},
})

// whyUnanswered returns why a client's call got no answer, or "" if it got one.
func whyUnanswered(sign *observe.Sign) string {
	reason := sign.Reason
	if sign.Kind == parser.KindLeaseFailure {
		reason = sign.Detail
	}
	if slices.Contains([]string{parser.ReasonConnectionRefused, parser.ReasonTimeout, parser.ReasonUnreachable}, reason) {
		return reason
	}
	return ""
}

// unanswered has the lines in which a client says that it got no answer. A server's calls of itself are left out.
var unanswered = newFact(func(s *Scene) []*observe.Sign {
	return observe.Only(s.Signs, func(sign *observe.Sign) bool {
		isCall := sign.Kind == parser.KindAPICallFailure || sign.Kind == parser.KindLeaseFailure && sign.Reason != parser.ReasonLost
		return isCall && whyUnanswered(sign) != "" && sign.Role != observe.APIServer
	})
})

func findUnansweredClients(s *Scene) (found []*Finding) {
	for _, run := range observe.RunsBy(unanswered.of(s), limit.RetryGap, func(sign *observe.Sign) observe.Witness { return sign.Witness }) {
		client := run.Items[0].Witness
		// A kubelet starts before the server that it is going to run.
		process := s.Plane.Process(client.Role, client.Machine)
		booting := process != nil && !process.Started.IsZero() && run.End.Sub(process.Started) < limit.OrdinaryRestart
		for _, stretch := range observe.Runs(run.Items, limit.Unanswered) {
			for _, sign := range stretch.Items {
				f := s.line(sign)
				f.Claim = claim(Named, "", "A client's calls got no answer (%s) for %s.", strings.ReplaceAll(whyUnanswered(sign), "_", " "), short(max(stretch.Duration(), time.Second)))
				f.Harmless = true
				f.Machine = sign.Machine
				f.Servers = nil
				f.Unresolved = !s.Live && len(s.Plane.APIServers()) == 0 && len(stretch.Items) >= limit.FewestInBurst // no log can show its end
				if stretch.Duration() >= noticedAfter(client) && len(stretch.Items) >= limit.FewestInBurst && !booting && !s.isHearsay(sign) {
					f.Severity = Degraded
				}
				found = append(found, f)
			}
		}
	}
	return found
}

// noticedAfter returns how long a client must get no answer before that is more than a notice.
// An add-on calls through a Service, which has no route to the server in the first minute of a node.
// A kubelet has about as long before its node is marked NotReady.
func noticedAfter(client observe.Witness) time.Duration {
	if client.Role == observe.OtherClient || client.Role == observe.Kubelet {
		return limit.Boot
	}
	return limit.Unanswered
}

// findDroppedServers finds a server that its peers have given up. Until it is back, nothing tells a kill from a freeze.
func findDroppedServers(s *Scene) (found []*Finding) {
	for _, machine := range s.Plane.APIServers() {
		server := s.Plane.Process(observe.APIServer, machine)
		if server == nil || server.Dropped == nil {
			continue
		}
		silence := observe.Span{Start: server.LastAlive(), End: s.Plane.Latest}
		if silence.Duration() < limit.Lasting || silence.Duration() > limit.Unattended {
			continue
		}
		c := claim(Witnessed, "", "Its logs stopped with no shutdown, and a peer took it out of the Service kubernetes. It was silent for %s.", short(silence.Duration()))
		c.Severity = Degraded
		f := state(c, silence, server.Witness, server.Dropped)
		f.Unresolved = true
		found = append(found, f)
	}
	return found
}
