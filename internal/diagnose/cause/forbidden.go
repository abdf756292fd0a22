package cause

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// Forbidden is a client that has lost a permission.
const Forbidden Name = "forbidden"

var _ = register(&Cause{
	Name:     Forbidden,
	Meaning:  "A client that used to be allowed was refused with 403",
	Evidence: "A wave of 403s from RBAC for one user, outside the first seconds of a server",
	Next:     "Run 'kubectl auth can-i --list --as USER', and restore the role or binding that it has lost. An API server restores those of Kubernetes' own controllers when it starts.",
	Matter:   wholeSubject,
	SetOffBy: []observe.ChangeKind{observe.ChangeRoleBinding},
	Effects:  FailsRenewals,

	Recognises: ofKind(observe.KindForbidden),
	PassedOn:   true,
	Finds:      findForbiddenClients,
	Blames: func(s *Scene, r *Request) Claim {
		if !isForbidden(r) {
			return Claim{}
		}
		w, found := waveAt(forbiddenWaves.of(s)[r.User], r.Span)
		if !found || s.Plane.IsSettling(r.Machine, r.Span) {
			return Claim{}
		}
		return lostPermission(s, r.User, w)
	},
})

func isForbidden(r *Request) bool {
	return r.Audit != nil && r.Audit.Signal.Kind == observe.KindForbidden
}

// forbiddenWaves leaves out the refusals of a new server, whose cache of roles is still empty.
var forbiddenWaves = newFact(func(s *Scene) map[string][]wave {
	refused := s.requestsThat(func(r *Request) bool { return isForbidden(r) && !s.Plane.IsSettling(r.Machine, r.Span) })
	waves := make(map[string][]wave)
	for user, own := range observe.GroupBy(refused, func(r *Request) string { return r.User }) {
		waves[user] = requestWaves(own, limit.Refusals)
	}
	return waves
})

// lostPermission claims nothing for a client that was never allowed, or that has always asked for more than it may.
func lostPermission(s *Scene, user string, w wave) Claim {
	// Kubernetes gives its own controllers all that they need.
	isOwn := observe.Client{User: user}.IsKubernetes() && !strings.HasPrefix(user, "system:node")
	wasAllowed := s.sawOnset(w.Span) && s.Plane.WasServedBefore(user, w.Start.Add(-limit.Step)) && user != "system:anonymous"
	if !isOwn && !wasAllowed && !s.IsOpen(Forbidden, user) {
		return Claim{}
	}
	return claim(Named, user, "A user that had been allowed before was refused %d times in %s.", w.count, short(w.Duration()))
}

func findForbiddenClients(s *Scene, lines []*Finding) (found []*Finding) {
	// A client's log does not say which server answered, nor always show a boot.
	lines = observe.Only(lines, func(f *Finding) bool {
		client := s.Plane.Process(f.Sign.Role, f.Sign.Machine)
		justStarted := client != nil && observe.EndingAt(f.End, limit.Settling).Holds(client.Started)
		unsure := limit.Settling
		if strings.HasPrefix(f.Subject, "system:kube-") {
			unsure = limit.Boot // these two start before a new cluster has any role
		}
		return !justStarted && !s.Plane.IsSettling(f.Sign.Machine, f.Span) && f.End.Sub(s.Plane.First) > unsure
	})
	for _, own := range observe.Groups(lines, func(f *Finding) string { return f.Subject }) {
		waves := lineWaves(own, limit.Refusals)
		for _, f := range own {
			w, inWave := waveAt(waves, f.Span)
			if f.Claim = lostPermission(s, f.Subject, w); inWave && !f.Why.IsEmpty() {
				found = append(found, f)
			}
		}
	}
	return found
}
