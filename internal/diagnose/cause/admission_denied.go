package cause

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// AdmissionDenied is a webhook or policy that keeps refusing one client.
const AdmissionDenied Name = "admission_denied"

var _ = register(&Cause{
	Name:     AdmissionDenied,
	Meaning:  "A webhook or policy kept refusing a controller's requests",
	Evidence: "A wave of denials by one webhook or policy, or by Pod Security",
	Next:     "Read the denial in the events of the object's owner ('kubectl describe'). Change the object so that it passes, or the rule that refuses it.",
	Matter:   wholeSubject,
	SetOffBy: []observe.ChangeKind{observe.ChangeWebhook, observe.ChangeDaemonSet},

	Recognises: isPolicyDenial,
	PassedOn:   true,
	Finds:      findDenials,
	Blames:     blameDenial(isPolicyDenial),
	Suspects:   ownClients("denied request"),
})

func isPolicyDenial(s observe.Signal) bool {
	return s.Kind == parser.KindAdmissionDenial && s.Reason != parser.ReasonQuota
}

// denialSubject names what refused. A quota's name only means something with its namespace.
func denialSubject(denial observe.Signal, namespace string) string {
	if denial.Reason == parser.ReasonQuota && namespace != "" {
		return namespace + "/" + denial.Subject
	}
	return denial.Subject
}

type denied struct{ by, user string }

func deniedOf(r *Request) denied { return denied{denialSubject(r.Signal(), r.Namespace), r.User} }

var denialWaves = newFact(func(s *Scene) map[denied][]wave {
	refused := s.requestsThat(func(r *Request) bool {
		return r.Signal().Kind == parser.KindAdmissionDenial && !strings.Contains(r.URL, "dryRun=")
	})
	waves := make(map[denied][]wave)
	for key, own := range observe.GroupBy(refused, deniedOf) {
		waves[key] = requestWaves(own, limit.Refusals)
	}
	return waves
})

func blameDenial(isOwn func(observe.Signal) bool) func(*Scene, *Request) Claim {
	return func(s *Scene, r *Request) Claim {
		if !isOwn(r.Signal()) {
			return Claim{}
		}
		w, found := waveAt(denialWaves.of(s)[deniedOf(r)], r.Span)
		if !found {
			return Claim{}
		}
		return claim(Named, deniedOf(r).by, "It refused one client %d times in %s.", w.count, short(w.Duration()))
	}
}

// findDenials reads the log of the controller that was refused.
func findDenials(_ *Scene, lines []*Finding) (found []*Finding) {
	for _, own := range observe.Groups(lines, func(f *Finding) string { return denialSubject(f.Sign.Signal, f.Sign.Detail) }) {
		waves := lineWaves(own, limit.Refusals)
		for _, f := range own {
			if w, inWave := waveAt(waves, f.Span); inWave {
				f.Claim = claim(Named, denialSubject(f.Sign.Signal, f.Sign.Detail), "A controller logged %d of its refusals in %s.", w.count, short(w.Duration()))
				found = append(found, f)
			}
		}
	}
	return found
}
