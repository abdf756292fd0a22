package cause

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// Datastore is the SQL database that stands in for etcd.
const Datastore Name = "datastore"

const checkDatastore = "Check the database's disk, locks and size, and that compaction succeeds: without it the table grows and every query slows."

var _ = register(&Cause{
	Name:     Datastore,
	Meaning:  "The SQL datastore (kine or dqlite) was slow or failed",
	Evidence: "`Slow SQL`, `database is locked` and kine's other errors; what would be `etcd`, on a server that uses kine",
	Next:     checkDatastore,
	Advise:   pauseSuspect(checkDatastore),
	SetOffBy: load,
	Effects:  storeEffects,

	Recognises: func(s observe.Signal) bool {
		return s.Kind == parser.KindDatastoreSlow || s.Kind == parser.KindDatastoreError && s.Reason != parser.ReasonCanceled
	},
	PassedOn: true,
	Finds:    findDatastoreTrouble,
	Suspects: loadMakers,
})

func findDatastoreTrouble(s *Scene, lines []*Finding) (found []*Finding) {
	for _, f := range degradedIfRepeated(s, lines) {
		if f.Sign.Kind == parser.KindDatastoreSlow {
			f.Why = sentence("kine logged a query that took %s.", short(f.Sign.Wait()))
			f.Harmless = f.Sign.Wait() < limit.Election
			f.Severity = "" // a busy k3s logs a few every hour
		}
		// A server dials the socket before kine listens, and after it has stopped.
		if !f.Sign.Role.MayServe() || !s.Plane.IsSettling(f.Machine, f.Span) {
			found = append(found, f)
		}
	}
	for _, machine := range s.Plane.APIServers() {
		if s.Plane.UsesKine(machine) {
			f := state(Claim{Strength: Timing}, s.Now.Extended(limit.LookBack, limit.LookAhead), s.Plane.Process(observe.APIServer, machine).Witness)
			f.Background = true
			f.Only = BlocksStore
			found = append(found, f)
		}
	}
	return found
}
