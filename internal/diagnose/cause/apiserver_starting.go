package cause

import (
	"net/http"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
	"github.com/klogtrace/klogtrace/parser"
)

// APIServerStarting is a server that is not ready yet.
const APIServerStarting Name = "apiserver_starting"

var _ = register(&Cause{
	Name:       APIServerStarting,
	Meaning:    "Requests waited or were refused because the API server had only just started",
	Evidence:   "`not yet ready to handle request`; requests that wait in the first seconds after a start",
	Next:       "Nothing, if it has stopped. Have the load balancer probe /readyz, so that a server gets no requests until it is ready.",
	PerMachine: true,
	SetOffBy:   restarts,

	Effects:     serverDownEffects,
	FollowsFrom: RestartsServer,
	Lag:         limit.Settling,
	Local:       true,

	Finds: findRestarts,
	Blames: func(s *Scene, r *Request) Claim {
		if r.Signal().Kind != parser.KindServerNotReady || !s.Plane.IsSettling(r.Machine, r.Span) && r.Status == http.StatusTooManyRequests {
			return Claim{}
		}
		c := claim(Named, "", "The server answered that it was not ready yet.")
		c.Harmless = true
		return c
	},
})

// findRestarts returns the times that a start or a graceful stop excuses.
func findRestarts(s *Scene, _ []*Finding) (found []*Finding) {
	for _, d := range s.Plane.Downtimes {
		if d.Role != observe.APIServer {
			continue
		}
		down := plannedSpan(d.Until(s.Plane.Latest))
		if !d.Planned() && d.Open {
			continue
		} else if !d.Planned() {
			down = observe.At(d.End)
		}
		excuse := func(span observe.Span, effects Effect) {
			f := state(claim(Timing, "", "Requests waited or failed while the server was stopping, or in the first seconds after its start."), span, d.Witness, d.Proof)
			f.Planned = true
			f.Background = true
			f.Only = effects
			found = append(found, f)
		}
		excuse(down.Extended(0, limit.FirstRequests), HoldsRequests)
		excuse(down.Extended(0, limit.Settling), SilencesServer|FailsRenewals)
		// At a boot, clients start before the server, and before the network through which they reach it.
		if d.Ending == plane.Booted {
			excuse(down.Widened(limit.Boot), SilencesServer)
		}
	}
	return found
}
