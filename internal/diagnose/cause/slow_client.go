package cause

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/parser"
)

// SlowClient is a client that takes long to send a request or to read a response.
const SlowClient Name = "slow_client"

var _ = register(&Cause{
	Name:     SlowClient,
	Meaning:  "A client read or uploaded slowly",
	Evidence: "Most of a request in reading its body; nearly all of one in writing a response that took little encoding",
	Next:     "Check that client's CPU limit and the network or proxy between it and the API server.",

	Blames: func(_ *Scene, r *Request) Claim {
		writing := r.Spent().Writing
		if writing == 0 && r.Listed() > 0 && r.Class == parser.ClassResponse {
			writing = r.Timed.Cause.Duration
		}
		if r.ShareOf(writing) >= limit.NearlyAll {
			return claim(Timing, "", "A request spent %s of its %s on writing to its client.", short(writing), short(r.Duration()))
		}
		return waitedIn(r, parser.ClassRequestBody, "on reading its body")
	},
	Suspects: ownClients("slow transfer"),
})
