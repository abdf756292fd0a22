package cause

import (
	"cmp"
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
)

// APIServerExited is a server that ended with an error.
const APIServerExited Name = "apiserver_exited"

var _ = register(&Cause{
	Name:       APIServerExited,
	Meaning:    "The API server exited with an error",
	Evidence:   "`command failed`, a fatal line or a crash of the runtime",
	Next:       "Mend what its last words name. If they began after a change to its flags, certificates or version, undo that on this machine, and change no other until it runs.",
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
	return found
}

// lastWords leaves out the stacks that follow a fatal line.
func lastWords(exit *observe.Sign) string {
	words, _, _ := strings.Cut(cmp.Or(exit.Detail, exit.Entry.Text), "\n")
	return words
}
