package cause

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// WatchCache is a cache that does not reach the version that clients ask for.
const WatchCache Name = "watch_cache"

var _ = register(&Cause{
	Name:     WatchCache,
	Meaning:  "The watch cache lagged behind the store",
	Evidence: "`Too large resource version` at one fixed version; a wait of 3 s in the cache",
	Next:     "Check that etcd sends progress notifications (3.4.31, 3.5.13 or later). If the cache's version stays fixed, restart that API server.",

	FollowsFrom: BlocksStore,
	Local:       true,
	Lag:         limit.Election,

	Recognises: ofKind(parser.KindWatchCacheBehind),
	PassedOn:   true,
	// A cache that moves on is only busy.
	Finds: func(_ *Scene, lines []*Finding) (found []*Finding) {
		for _, run := range observe.RunsBy(lines, limit.LookBack, func(f *Finding) topic { return topic{machine: f.Machine, matter: f.Sign.Detail} }) {
			if run.Duration() >= limit.Lasting {
				found = append(found, run.Items...)
			}
		}
		for _, f := range found {
			f.Harmless = true
		}
		return found
	},
	Blames: func(_ *Scene, r *Request) Claim {
		return waitedIn(r, parser.ClassWatchCache, "waiting for the watch cache")
	},
})
