package cause

import (
	"net/http"
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// AggregatedAPI is a server to which the API server passes the requests for one group.
const AggregatedAPI Name = "aggregated_api"

var _ = register(&Cause{
	Name:     AggregatedAPI,
	Meaning:  "An aggregated API was slow or down",
	Evidence: "`failing or missing response from`; failed discovery; a bare 503; a slow answer that this server did not encode",
	Next:     "Run 'kubectl get apiservices', and check the pods behind this one and the network to them. Delete the APIService if its server is gone for good.",
	Matter:   groupOfAPI,
	SetOffBy: []observe.ChangeKind{observe.ChangeAPI, observe.ChangeMassDeletion},

	Recognises: ofKind(parser.KindAggregatedAPIFailure),
	PassedOn:   true,
	Finds:      findUnavailableAPIs,
	Blames:     blameAggregatedAPI,
	Adopts: func(s *Scene, r *Request) Claim {
		if r.IsExtension() {
			return s.alongside(AggregatedAPI, r.APIGroup, r)
		}
		return Claim{}
	},
})

// groupOfAPI returns "metrics.k8s.io" for that, and for "v1beta1.metrics.k8s.io".
func groupOfAPI(subject string) string {
	first, rest, _ := strings.Cut(subject, ".")
	if isVersion := len(first) >= 2 && first[0] == 'v' && '0' <= first[1] && first[1] <= '9'; isVersion {
		return rest
	}
	return subject
}

func findUnavailableAPIs(s *Scene, lines []*Finding) []*Finding {
	// Until a new server has its Services' endpoints, it reaches no aggregated API.
	lines = observe.Only(lines, func(f *Finding) bool { return !s.Plane.IsSettling(f.Machine, f.Span) })
	for _, f := range harmlessUnlessLasting(lines) {
		if f.Sign.Detail != "" {
			f.Why = sentence("The API could not be discovered, which kept a namespace from being deleted.")
			f.Harmless = false
		}
	}
	return lines
}

func blameAggregatedAPI(s *Scene, r *Request) Claim {
	passedOn := r.Spent().Total > 0 && r.Spent().Serializing == 0
	switch {
	case !r.IsExtension():
	case r.Status == http.StatusServiceUnavailable && r.Records[0].Error == "" && !s.justThawed(r):
		c := claim(Named, r.APIGroup, "Requests for a group that the API server only passes on got a bare 503.")
		c.Harmless = r.Resource == "" // clients probe every group, whether they need it or not
		return c
	case passedOn && r.Resource != "" && r.Trace == nil && r.Status < http.StatusMultipleChoices && r.IsVague():
		return claim(Timing, r.APIGroup, "A request took %s and was answered with an object, though this server encoded none.", short(r.Duration()))
	}
	return Claim{}
}
