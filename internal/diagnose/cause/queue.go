package cause

import (
	"cmp"
	"net/http"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// Queue is a priority level of Priority and Fairness that has no seat left.
const Queue Name = "queue"

const checkQueue = "Find the full priority level in apiserver_flowcontrol_rejected_requests_total and _current_inqueue_requests. Slow its busiest client, or give that client a FlowSchema of its own."

var _ = register(&Cause{
	Name:     Queue,
	Meaning:  "Requests were queued or refused for lack of seats",
	Evidence: "A 429 without a message; most of a request in `apf-queue-wait`",
	Next:     checkQueue,
	SetOffBy: append([]observe.ChangeKind{observe.ChangeFlowSchema}, load...),

	Effects:     FailsRenewals,
	FollowsFrom: HoldsSeats,
	Gap:         limit.WaveTime,
	Local:       true,

	Blames: blameQueue,
	// The queue is full when it refuses, and whoever got in then waits on.
	Adopts: func(s *Scene, r *Request) Claim {
		full := blamedWaits.of(s)[topic{Queue, r.Machine, ""}].Touches(observe.At(r.Start).Widened(limit.StallGap + limit.StallGap/2))
		if full && waitedBeforeItsTrace(r) && (r.Slow || r.TimedOut) {
			return claim(Coincidence, "", "A request came while others were queued or refused, and took %s.", short(r.Duration()))
		}
		return Claim{}
	},
	Suspects: func(s *Scene, findings []*Finding) []Suspect {
		held := requestsOf(findings)
		if countRequests(held) < limit.FewestForSuspect {
			return nil
		}
		return append(mainClients(held, limit.Most, "held or refused request"), surgingClients(s, findings)...)
	},
})

func blameQueue(_ *Scene, r *Request) Claim {
	// A 429 with a message comes from a disruption budget, or a cache that is starting.
	if r.Status != http.StatusTooManyRequests || r.Records[0].Error != "" || r.Subresource == "eviction" {
		return waitedIn(r, parser.ClassQueue, "waiting for a seat")
	}
	var level string
	for _, record := range r.Records {
		level = cmp.Or(level, record.PriorityLevel)
	}
	return claim(Named, level, "Requests were refused with a bare 429, as Priority and Fairness gives.")
}
