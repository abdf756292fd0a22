package cause

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// EtcdCorrupt is a member whose data is damaged.
const EtcdCorrupt Name = "etcd_corrupt"

var _ = register(&Cause{
	Name:     EtcdCorrupt,
	Meaning:  "The data of a member of etcd is damaged",
	Evidence: "A hash mismatch, the alarm `CORRUPT`, or a member that cannot open its data",
	Next: "Copy the member's data directory first. If the others have a quorum, remove the member, empty that directory and add it again. " +
		"Otherwise restore a snapshot ('etcdutl snapshot restore'). Check the disk.",
	Effects: storeEffects | UnseatsLeader | ClosesMember | TakesMember,

	Recognises: func(s observe.Signal) bool {
		return s.Kind == parser.KindEtcdCorrupt || (s.Kind == parser.KindEtcdError || s.Kind == parser.KindEtcdAlarm) && s.Reason == parser.ReasonCorrupt
	},
	PassedOn: true,
	Finds: func(_ *Scene, lines []*Finding) []*Finding {
		for _, f := range lines {
			f.Severity = Degraded
			f.Unresolved = true // only a person can mend it
		}
		return lines
	},
})
