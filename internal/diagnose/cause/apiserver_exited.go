package cause

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
	"github.com/klogtrace/klogtrace/parser"
)

// APIServerExited is a server that ended with an error.
const APIServerExited Name = "apiserver_exited"

var _ = register(&Cause{
	Name:       APIServerExited,
	Meaning:    "The API server exited with an error",
	Evidence:   "`command failed`, a fatal line or a crash of the runtime; `CrashLoopBackOff` in the kubelet's log",
	Next:       "Mend what its last words name ('kubectl logs --previous', or 'crictl logs' on that machine). If they began after a change to its flags, certificates or version, undo that on this machine, and change no other until it runs.",
	PerMachine: true,
	SetOffBy:   restarts,

	Effects:     serverDownEffects | RestartsServer,
	FollowsFrom: StarvesServer,
	Local:       true,
	Lag:         limit.Election,

	Finds: findExits,
})

func findExits(s *Scene, _ []*Finding) (found []*Finding) {
	for _, d := range s.Plane.Downtimes {
		if d.Role != observe.APIServer || d.Ending != plane.Exited {
			continue
		}
		c := claim(Named, "", "It exited %s. Its last words: %s", times(d.Exits), lastWords(d.Proof))
		c.Severity = Degraded
		f := state(c, d.Span, d.Witness, d.Proof)
		f.Unresolved = d.Open
		f.Recovered = !d.Open
		// Its clients go on failing between its attempts.
		down := *f
		down.Span = d.Until(s.Plane.Latest)
		down.Background = true
		down.Unresolved = false
		found = append(found, f, &down)
	}
	return append(found, crashLoops(s, observe.APIServer)...)
}

// crashLoops reads the kubelet's log, for a program whose own does not show its end. A boot may have a short one.
func crashLoops(s *Scene, role observe.Role) (found []*Finding) {
	if slices.ContainsFunc(s.Plane.Downtimes, func(d *plane.Downtime) bool { return d.Role == role && !d.Planned() }) {
		return nil
	}
	backOffs := observe.Only(s.signs(parser.KindControlPlanePodFailure), func(sign *observe.Sign) bool {
		return sign.Reason == parser.ReasonCrashLoop && observe.RoleOfPod(sign.Subject) == role
	})
	for _, run := range observe.RunsBy(backOffs, limit.RetryGap, func(sign *observe.Sign) string { return sign.Subject }) {
		if first := run.Items[0]; run.Duration() >= limit.Lasting {
			c := claim(Witnessed, "", "The kubelet held the pod %s in CrashLoopBackOff for %s.", first.Subject, short(run.Duration()))
			if run.Duration() >= limit.Boot {
				c.Severity = Degraded
			}
			found = append(found, state(c, run.Span, observe.Witness{Server: path.Base(first.Subject), Machine: first.Machine}, first))
		}
	}
	return found
}

// lastWords leaves out the stacks that follow a fatal line.
func lastWords(exit *observe.Sign) string {
	words, _, _ := strings.Cut(cmp.Or(exit.Detail, exit.Entry.Text), "\n")
	return words
}
