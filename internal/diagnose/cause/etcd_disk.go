package cause

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// EtcdDisk is a member whose disk is slow.
const EtcdDisk Name = "etcd_disk"

const checkDisk = "Find what else used that disk (iostat, backups, image pulls) and whether it hit a limit on IOPS. Give etcd a fast disk of its own."

var _ = register(&Cause{
	Name:     EtcdDisk,
	Meaning:  "etcd's disk was slow",
	Evidence: "`slow fdatasync`; a leader's late heartbeats, one after another",
	Next:     checkDisk,
	Advise:   pauseSuspect(checkDisk),
	SetOffBy: load,
	Effects:  storeEffects | UnseatsLeader,

	Recognises: ofKind(parser.KindEtcdSlowSync),
	Finds:      findSlowDisks,
	Suspects:   loadMakers,
})

// storeEffects are those of any trouble that keeps the store from answering.
const storeEffects = BlocksStore | HoldsRequests | HoldsSeats | FailsRenewals | SilencesServer | StarvesServer

func findSlowDisks(s *Scene, syncs []*Finding) []*Finding {
	for _, f := range syncs {
		f.Why = sentence("etcd took %s to sync its log to the disk.", short(f.Sign.Wait()))
		f.Subject = f.Sign.Server
	}
	// A sync under 1 s is not logged, but a leader cannot send heartbeats meanwhile. It logs one line for each peer.
	type link struct{ machine, peer string }
	late := observe.RunsBy(s.signs(parser.KindEtcdHeartbeatLate), limit.StallGap, func(sign *observe.Sign) link { return link{sign.Machine, sign.Subject} })
	for _, run := range late {
		if len(run.Items) < limit.LateHeartbeats {
			continue
		}
		// No client's log may be there to show the harm.
		heldUpCalls := run.Duration() >= limit.Election && slices.ContainsFunc(s.signsIn(parser.KindEtcdSlowRequest, run.Span), func(sign *observe.Sign) bool {
			return isStoreWait(sign) && sign.Wait() >= limit.LongWait
		})
		for _, sign := range run.Items {
			f := s.line(sign)
			f.Claim = claim(Compared, sign.Server, "etcd's leader was late with %d heartbeats in a row, over %s. A pause makes it late only once.",
				len(run.Items), short(run.Duration()))
			f.Harmless = true
			if heldUpCalls {
				f.Severity = Degraded
			}
			syncs = append(syncs, f)
		}
	}
	return syncs
}
