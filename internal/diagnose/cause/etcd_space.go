package cause

import (
	"fmt"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// EtcdSpace is a database that has reached its quota.
const EtcdSpace Name = "etcd_space"

var _ = register(&Cause{
	Name:     EtcdSpace,
	Meaning:  "etcd was out of space and refused writes",
	Evidence: "`database space exceeded`; the alarm `NOSPACE`",
	Next: "A full etcd refuses deletes too. Stop the client that fills it, then run 'etcdctl compact', 'etcdctl defrag' on each member and 'etcdctl alarm disarm'. " +
		"If that frees too little, raise --quota-backend-bytes first. Then delete the resource that grew (apiserver_storage_objects).",
	SetOffBy: load,
	Effects:  FailsRenewals | StarvesServer,

	Recognises: func(s observe.Signal) bool {
		return (s.Kind == parser.KindEtcdError || s.Kind == parser.KindEtcdAlarm) && s.Reason == parser.ReasonNoSpace
	},
	PassedOn: true,
	Finds: func(s *Scene, lines []*Finding) []*Finding {
		for _, f := range lines {
			f.Subject = ""
			f.Everywhere = true
			f.Severity = Outage // the alarm stops every write
			// An alarm holds until it is disarmed. Only the API server's logs can show that it was.
			f.Unresolved = len(s.Plane.APIServers()) == 0
			if f.Sign.KeepsEvents() {
				f.Severity = Degraded
			}
		}
		return lines
	},
	Blames: func(_ *Scene, r *Request) Claim {
		if signal := r.Signal(); !r.Failed || signal.Kind != parser.KindEtcdError || signal.Reason != parser.ReasonNoSpace {
			return Claim{}
		}
		c := claim(Named, "", "Writes failed because etcd's database had reached its quota.")
		if r.Resource != "events" { // those may have an etcd of their own
			c.Severity = Outage
		}
		return c
	},
	Suspects: writersBeforeItFilled,
})

// writersBeforeItFilled looks before the first refusal. Afterwards every writer is a victim.
func writersBeforeItFilled(s *Scene, findings []*Finding) (suspects []Suspect) {
	filled := spanOf(findings).Start
	if s.Now.Start.Sub(filled) > limit.HarmWindow {
		return nil
	}
	loads := s.Plane.Loads(observe.StepOf(filled.Add(-limit.HarmWindow)), observe.StepOf(filled))
	added := func(l *observe.Load) int { return l.Writes - l.Deletes }
	total := sumOf(loads, added)
	for _, l := range loads {
		if added(l) >= limit.MassDeletion && float64(added(l)) >= limit.Notable*float64(total) && l.User != "system:nodes" {
			why := fmt.Sprintf("made %d of the %d writes in the minute before etcd was full", added(l), total)
			suspects = append(suspects, Suspect{Client: l.Client, Why: why, Weight: added(l)})
		}
	}
	return suspects
}
