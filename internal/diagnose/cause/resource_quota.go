package cause

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// ResourceQuota is a namespace that has used up its quota.
const ResourceQuota Name = "resource_quota"

var _ = register(&Cause{
	Name:     ResourceQuota,
	Meaning:  "A resource quota kept refusing a controller's requests",
	Evidence: "A wave of `exceeded quota` for one quota",
	Next:     "Run 'kubectl describe resourcequota' in that namespace. Raise the quota, or lower the replicas or requests of the workload.",
	Matter:   wholeSubject,

	Recognises: isQuotaDenial,
	PassedOn:   true,
	Finds:      findDenials,
	Blames:     blameDenial(isQuotaDenial),
})

func isQuotaDenial(s observe.Signal) bool {
	return s.Kind == parser.KindAdmissionDenial && s.Reason == parser.ReasonQuota
}
