package cause

import (
	"net/http"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// Unknown is trouble that no other cause claims.
const Unknown Name = "unknown"

var _ = register(&Cause{
	Name:     Unknown,
	Meaning:  "Something was slow or failed, and the logs do not show why",
	Evidence: "Slow or failed requests that no rule claims; a fatal line; a lasting run of unrecognised errors",
	Next:     "Run the API server with -v=4, which prints every step of a trace. Check its CPU throttling and its authentication webhook, which no log times.",
	Advise:   adviseOnUnknown,
	SetOffBy: append(slices.Clone(load), observe.ChangeVersion, observe.ChangeFlag, observe.ChangeWebhook, observe.ChangeFlowSchema),

	FollowsFrom: HoldsRequests,
	Vague:       true,
	Gap:         limit.StallGap,
	Local:       true,

	Finds: findUnrecognisedRuns,
	Adopts: func(s *Scene, r *Request) Claim {
		c := adoptTheRest(s, r)
		c.Harmless = s.Plane.IsSettling(r.Machine, r.Span) // every client lists again after a restart
		return c
	},
	Suspects: loadMakers,
})

// unrecognised is the Detail of a claim on lines that no rule knows.
const unrecognised = "lines"

func adviseOnUnknown(c Case) string {
	switch {
	case c.Detail == unrecognised:
		return "Read the lines around the evidence. If this is a failure that you know, teach it with a signature in the option rules."
	case !c.Seen.RequestTraces && !c.Seen.TracesByDefault():
		return "Turn traces on, which show each slow request's steps. This needs no restart, and reaches one server at a time: " +
			"printf 2 | kubectl replace --raw /debug/flags/v -f -"
	case !c.Seen.Audit:
		return "Add the audit log and etcd's log for this time. At -v=4 a trace prints every step."
	case !c.Seen.Etcd:
		return "Run the API server with -v=4, which prints every step of a trace, and add etcd's log if you have it."
	}
	return ""
}

func adoptTheRest(s *Scene, r *Request) Claim {
	// A refused token or eviction, or a failed health check, is an everyday answer.
	everyday := !r.Failed || r.Status < http.StatusInternalServerError || r.Resource == "" || r.LongRunning()
	// A new server fills its caches with one long read of each resource.
	warmingUp := r.Internal && s.Plane.DowntimeAt(observe.APIServer, r.Machine, r.Extended(limit.Boot, 0)) != nil
	switch {
	case warmingUp || !r.Slow && !r.TimedOut && everyday:
		return Claim{}
	case r.Slow && !r.IsVague() && s.mayHaveBeenStopped(r):
		return claim(0, "", "A request took %s, by its own clock in %s. But nothing shows that the server was running meanwhile, and a pause is charged to whatever step it meets.",
			short(r.Duration()), strings.ReplaceAll(r.Class, "_", " "))
	case r.Slow && s.storeWaited(r) > 0:
		return claim(0, "", "A request took %s. etcd logged a wait for %.0f%% of that time, which does not account for it.", short(r.Duration()), 100*s.storeWaited(r))
	case r.Slow:
		return claim(0, "", "A request took %s, and no record says where the time went. Trouble at the same time is blamed only if it covers most of the wait.", short(r.Duration()))
	}
	return claim(0, "", "Requests failed or timed out with no error that names a cause.")
}

func findUnrecognisedRuns(s *Scene, _ []*Finding) (found []*Finding) {
	add := func(sign *observe.Sign, c Claim) {
		f := s.line(sign)
		f.Claim = c
		f.Detail = unrecognised
		f.Harmless = true
		found = append(found, f)
	}
	for _, sign := range s.Signs {
		hasOwnCause := sign.Role == observe.APIServer || sign.Role == observe.Etcd
		if sign.Fatal && !hasOwnCause && (sign.Kind == parser.KindProcessExit || sign.Kind == observe.KindUnrecognised) {
			c := claim(Timing, "", "A program ended with an error: %s", lastWords(sign))
			// Kubelets and add-ons exit and start again while a cluster is being set up.
			if sign.Role != observe.Kubelet && sign.Role != observe.OtherClient {
				c.Severity = Degraded
			}
			add(sign, c)
		}
	}
	ofServers := observe.Only(s.signs(observe.KindUnrecognised), func(sign *observe.Sign) bool { return !sign.Role.IsClient() && sign.Reason != observe.ReasonRoutine })
	for _, run := range observe.RunsBy(ofServers, limit.Lasting, func(sign *observe.Sign) topic { return topic{machine: sign.Machine, matter: sign.Subject} }) {
		count := 0
		for _, sign := range run.Items {
			count += sign.Count
		}
		if count < limit.UnrecognisedRun || run.Duration() < limit.HarmWindow {
			continue
		}
		for _, sign := range run.Items {
			add(sign, claim(Coincidence, "", "An error that no rule knows was logged %d times in %s: %s", count, short(run.Duration()), sign.Subject))
		}
	}
	return found
}
