package cause

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// Unauthenticated is a wave of credentials that the server turns down.
const Unauthenticated Name = "unauthenticated"

var _ = register(&Cause{
	Name:     Unauthenticated,
	Meaning:  "A wave of requests was refused with 401",
	Evidence: "Many 401s of one client, or many `Unable to authenticate the request`",
	Next:     "Find the client by its User-Agent in the audit log, and give it a valid credential. The API server's log says why each was refused.",
	Advise: func(c Case) string {
		switch c.Detail {
		case parser.ReasonExpiredToken:
			return "The tokens have expired. Restart the client, and have it read its token file again as the kubelet renews it. Check the clocks too."
		case parser.ReasonBadSignature:
			return "The tokens were signed with a key that this server does not know. Give every API server the same signing key, and keep the old one in " +
				"--service-account-key-file. Restart the pods that hold older tokens."
		case parser.ReasonTLS:
			return "The client's certificate is from an authority that this server does not trust. Check --client-ca-file, and issue the certificate again."
		}
		return ""
	},
	SetOffBy: restarts,
	Effects:  FailsRenewals,

	Recognises: ofKind(parser.KindAuthenticationFailure),
	Finds:      findRefusedCredentials,
	Adopts: func(s *Scene, r *Request) Claim {
		w, found := waveAt(unauthorizedWaves.of(s)[r.Component], r.Span)
		if !isUnauthorized(r) || !found {
			return Claim{}
		}
		return refusedCredentials(s, w, Compared)
	},
	Suspects: ownClients("refused request"),
})

var unauthorizedWaves = newFact(func(s *Scene) map[string][]wave {
	waves := make(map[string][]wave)
	for component, own := range observe.GroupBy(s.requestsThat(isUnauthorized), func(r *Request) string { return r.Component }) {
		waves[component] = requestWaves(own, limit.Unauthenticated)
	}
	return waves
})

// refusedCredentials takes a slow trickle for a notice, unless the logs show it begin. Most clusters have a forgotten client.
func refusedCredentials(s *Scene, w wave, strength Strength) Claim {
	c := claim(strength, "", "%d requests failed to authenticate in %s.", w.count, short(w.Duration()))
	perWindow := float64(w.count) * float64(limit.HarmWindow) / float64(max(w.Duration(), limit.HarmWindow))
	c.Harmless = perWindow < limit.Surge*limit.Unauthenticated && !s.sawOnset(w.Span)
	return c
}

func findRefusedCredentials(s *Scene, lines []*Finding) (found []*Finding) {
	// A new server knows no service account until its caches have filled.
	lines = observe.Only(lines, func(f *Finding) bool {
		return f.Detail != parser.ReasonInvalidToken || !s.Plane.IsSettling(f.Machine, f.Span)
	})
	waves := lineWaves(lines, limit.Unauthenticated)
	for _, f := range lines {
		if w, inWave := waveAt(waves, f.Span); inWave {
			f.Claim = refusedCredentials(s, w, Named)
			f.Detail = f.Sign.Reason
			f.Harmless = f.Harmless && f.Detail != parser.ReasonBadSignature
			found = append(found, f)
		}
	}
	return append(found, refusedComponents(s)...)
}

// refusedComponents reads the logs of Kubernetes' own programs. Their credentials are renewed for them, so a few refusals already tell.
func refusedComponents(s *Scene) (found []*Finding) {
	refusals := observe.Only(s.signs(parser.KindAPICallFailure), func(sign *observe.Sign) bool {
		return sign.Reason == parser.ReasonUnauthorized && sign.Role.IsClient() && sign.Role != observe.OtherClient && !s.Plane.IsSettling(sign.Machine, sign.Span)
	})
	for _, run := range observe.RunsBy(refusals, limit.RetryGap, func(sign *observe.Sign) observe.Witness { return sign.Witness }) {
		if len(run.Items) < limit.FewestInBurst {
			continue
		}
		for _, sign := range run.Items {
			f := s.line(sign)
			f.Claim = claim(Witnessed, "", "The %s was refused with 401, %d times.", strings.ReplaceAll(string(sign.Role), "_", " "), len(run.Items))
			f.Harmless = run.Duration() < limit.Lasting
			found = append(found, f)
		}
	}
	return found
}
