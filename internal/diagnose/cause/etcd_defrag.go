package cause

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// EtcdDefrag is a member that serves nothing while it rewrites its database.
const EtcdDefrag Name = "etcd_defrag"

var _ = register(&Cause{
	Name:       EtcdDefrag,
	Meaning:    "A defragmentation blocked a member of etcd",
	Evidence:   "Requests wait between `defragmenting` and `finished defragmenting directory`",
	Next:       "Find the job that runs 'etcdctl defrag'. Run it in a quiet hour, on one member at a time, and only when much of the database is unused.",
	PerMachine: true,
	Effects:    storeEffects | UnseatsLeader,

	Finds: findDefragmentations,
})

func findDefragmentations(s *Scene, _ []*Finding) (found []*Finding) {
	for _, own := range observe.Groups(s.signs(parser.KindEtcdDefrag), func(sign *observe.Sign) string { return sign.Machine }) {
		for i, sign := range own {
			span, finished := sign.Span, sign.Reason == parser.ReasonFinished
			switch {
			case finished && i > 0 && own[i-1].Reason == parser.ReasonStarted:
				span = span.Join(own[i-1].Span)
			case !finished && i == len(own)-1:
				span = span.Join(observe.At(s.Plane.Latest))
			}
			if span.Duration() < parser.SlowAfter {
				continue
			}
			f := state(claim(Witnessed, "", "The member was being defragmented for %s, and served nothing meanwhile.", short(span.Duration())), span, sign.Witness, sign)
			f.Background = !finished || span.Duration() < limit.LongWait
			f.Recovered = finished
			f.NoEffects = sign.KeepsEvents()
			found = append(found, f)
		}
	}
	return found
}
