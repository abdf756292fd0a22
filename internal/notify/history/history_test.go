package history

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

func at(second int) time.Time { return testlog.ReadAt.Add(time.Duration(second) * time.Second) }

// said is what an agent of the cluster prod says at the end of an incident, whose id is its cause.
func said(node string, cause diagnose.Cause, from, to int, edits ...func(*Account)) *Account {
	a := &Account{Node: node, heard: at(to), Incident: diagnose.Incident{
		ID: string(cause), Cluster: "prod", Cause: cause, Severity: diagnose.Degraded, State: diagnose.Over,
		Span: observe.FromTo(at(from), at(to)), Servers: []string{node},
	}}
	for _, edit := range edits {
		edit(a)
	}
	return a
}

func ongoing(a *Account) { a.State = diagnose.Ongoing }

func subject(name string) func(*Account) { return func(a *Account) { a.Subject = name } }

// expect gives the accounts in several orders, and reads up to second 1000.
func expect(t *testing.T, want string, accounts ...*Account) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		var h History
		for _, i := range random.Perm(len(accounts)) {
			text, err := json.Marshal(accounts[i])
			testlog.Must(t, err)
			h.Consume(&event.Event{Event: &parser.Event{Kind: event.KindIncident, Time: accounts[i].heard}, Incident: string(text)})
		}
		var got []string
		for _, o := range h.Outages(at(1000)) {
			got = append(got, fmt.Sprint(o.Cause, " ", o.Severity, " ", o.State, " ", o.End.Sub(o.Start), " ", o.SeenBy, o.Symptoms()))
		}
		if joined := strings.Join(got, "; "); joined != want {
			t.Fatalf("got  %s\nwant %s", joined, want)
		}
	}
}

func TestAccountsOfOneCauseAreJoined(t *testing.T) {
	worse := func(a *Account) { a.Severity = diagnose.Outage }
	expect(t, "etcd_space outage over 1m10s [cp1 cp2 cp3] []",
		said("cp1", "etcd_space", 0, 5, ongoing), said("cp1", "etcd_space", 0, 60), said("cp2", "etcd_space", 5, 70, worse), said("cp3", "etcd_space", 9, 20))
}

func TestSymptomsJoinTheirRoot(t *testing.T) {
	expect(t, "etcd_disk degraded over 1m0s [cp1 cp2] [lease_lost queue]",
		said("cp1", "etcd_disk", 0, 60), said("cp1", "queue", 5, 65, func(a *Account) { a.CausedBy = "etcd_disk" }), said("cp2", "lease_lost", 20, 20))
}

func TestUnrelatedTroublesStayApart(t *testing.T) {
	const two = "%s degraded over 1m0s [cp1] []; %s degraded over 59s [cp2] []"
	expect(t, fmt.Sprintf(two, "kms", "tunnel"), said("cp1", "kms", 0, 60), said("cp2", "tunnel", 1, 60))
	expect(t, fmt.Sprintf(two, "kms", "kms"), said("cp1", "kms", 0, 60), said("cp2", "kms", 101, 160))
	expect(t, fmt.Sprintf(two, "kms", "kms"), said("cp1", "kms", 0, 60, subject("a")), said("cp2", "kms", 1, 60, subject("b")))
	expect(t, fmt.Sprintf(two, "kms", "kms"), said("cp1", "kms", 0, 60), said("cp2", "kms", 1, 60, func(a *Account) { a.Cluster = "test" }))
	expect(t, "admission_webhook degraded over 1m0s [cp1 cp3] [queue]; etcd_disk degraded over 59s [cp2] []",
		said("cp1", "admission_webhook", 0, 60), said("cp2", "etcd_disk", 1, 60), said("cp3", "queue", 20, 20))
}

func TestTroubleBetweenTwoEpisodesIsNotTheirSymptom(t *testing.T) {
	twice := func(a *Account) {
		a.Episodes = []diagnose.Span{observe.FromTo(at(0), at(10)), observe.FromTo(at(590), at(600))}
	}
	expect(t, "etcd_disk degraded over 10m0s [cp1] []; lease_lost degraded over 0s [cp2] []", said("cp1", "etcd_disk", 0, 600, twice), said("cp2", "lease_lost", 300, 300))
}

func TestAnIncidentWhoseAgentFellSilent(t *testing.T) {
	expect(t, "kms degraded ongoing 10s [cp1] []", said("cp1", "kms", 0, 10, ongoing))
	expect(t, "kms degraded unknown 10s [cp1] []", said("cp1", "kms", -1000, -990, ongoing))
	expect(t, "kms degraded over 20s [cp1 cp2] []", said("cp1", "kms", -1000, -990, ongoing), said("cp2", "kms", -999, -980))
}

func TestIncidentsThatNameEachOtherAsRootAreListedOnce(t *testing.T) {
	expect(t, "b degraded over 1s [cp1] [a]",
		said("cp1", "a", 0, 1, func(a *Account) { a.CausedBy = "b" }), said("cp1", "b", 0, 1, func(a *Account) { a.CausedBy = "a" }))
}
