//go:build integration

package diagnose_test

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// causeOfFault turns the names in truth.json into causes.
var causeOfFault = map[string]diagnose.Cause{
	"etcd-paused": "etcd", "etcd-network": "etcd", "etcd-disk": "etcd_disk", "etcd-leader-loss": "etcd_election", "etcd-no-space": "etcd_space",
	"apf": "queue", "authn-webhook": "authentication", "authz-webhook": "authorization", "audit-webhook": "audit_webhook",
	"mutating-webhook": "admission_webhook", "validating-webhook": "admission_webhook", "conversion-webhook": "conversion_webhook",
	"aggregated-api": "aggregated_api", "kms": "kms", "large-list": "large_list", "conflicts": "conflicts",
	"apiserver-frozen": "apiserver_stalled", "apiserver-starved": "apiserver_stalled", "slow-reader": "slow_client", "slow-uploader": "slow_client",

	"etcd-member-down": "etcd_member_down", "etcd-quorum": "etcd_quorum", "etcd-defrag": "etcd_defrag", "event-flood": "etcd_space",
	"apiserver-killed": "apiserver_killed", "apiserver-crash-loop": "apiserver_exited", "controller-manager-frozen": "controller_stalled",
	"node-heartbeats": "node_not_ready", "webhook-down": "admission_webhook", "webhook-slow": "admission_webhook", "quota": "resource_quota",
	"rbac": "forbidden", "credential": "unauthenticated", "hot-loop": "request_flood", "watch-storm": "request_flood", "list-storm": "large_list",
}

// alsoTrue has the causes that hold for a phase of one server without being its root. They are neither right nor wrong.
var alsoTrue = map[string][]diagnose.Cause{
	"":               {"unknown", "request_flood", "lease_lost"},
	"etcd-slow-disk": {"etcd"}, "etcd-no-space": {"etcd"}, "etcd-leader-loss": {"etcd", "etcd_unreachable", "etcd_member_down"},
	"etcd-paused-behind-apf": {"queue"}, "slow-reader": {"large_list"},
}

type phase struct {
	Phase, Cause string
	Start, End   time.Time
	Causes       []struct {
		Kind    string
		Servers []string
	}
}

func phasesOf(t *testing.T, truth string) (phases []phase) {
	t.Helper()
	testlog.Must(t, json.Unmarshal([]byte(testlog.Read(truth)), &phases))
	return phases
}

func rootsOf(incidents []*diagnose.Incident) []*diagnose.Incident {
	return observe.Only(incidents, func(inc *diagnose.Incident) bool { return inc.CausedBy == "" })
}

// rootsDuring leaves out the watch cache of 1.34, which really lags all the time on the etcd of those runs.
func rootsDuring(t *testing.T, all events, p phase) (causes []diagnose.Cause) {
	const aftermath = 1500 * time.Millisecond
	asked := func(s diagnose.Span, _ string, _ *parser.Request) bool {
		return s.Touches(observe.FromTo(p.Start, p.End.Add(aftermath)))
	}
	result := all.diagnose(t, diagnose.Options{Asked: asked})
	for _, inc := range rootsOf(result.Incidents) {
		if inc.Cause != "watch_cache" {
			causes = append(causes, inc.Cause)
		}
	}
	return causes
}

// countRight counts the phases whose first incident has the induced cause. It fails if any blames something else.
func countRight(t *testing.T, what string, all events, phases []phase) (right int) {
	t.Helper()
	for _, p := range phases {
		causes, want := rootsDuring(t, all, p), causeOfFault[p.Cause]
		allowed := slices.Concat(alsoTrue[""], alsoTrue[p.Phase], []diagnose.Cause{want})
		switch {
		case slices.ContainsFunc(causes, func(c diagnose.Cause) bool { return !slices.Contains(allowed, c) }):
			t.Errorf("%s, %s: blames %s, want %s", what, p.Phase, causes, want)
		case len(causes) == 0 && want == "", len(causes) > 0 && (causes[0] == want || causes[0] == "etcd_member_down"):
			right++
		default:
			t.Logf("%s, %s: only %s", what, p.Phase, causes)
		}
	}
	return right
}

func TestScoresOfOneServer(t *testing.T) {
	// The fewest right, of 25: with all logs, without etcd's, and with the audit log alone.
	for run, fewest := range map[string][3]int{
		"incidents/v1.29-v0": {22, 20, 16}, "incidents/v1.33-v2": {25, 22, 19}, "incidents/v1.34-v0": {11, 8, 8}, "incidents/v1.34-v2": {19, 16, 7},
		"seeded/v1.30-v0-seed23": {23, 22, 18}, "seeded/v1.33-v2-seed11": {24, 23, 19}, "seeded/v1.34-v2-seed37": {19, 19, 8},
	} {
		phases := phasesOf(t, path.Join("logs", run, "truth.json.gz"))
		for i, logs := range []string{"*", "a*", "audit"} {
			right := countRight(t, run+"/"+logs, read(t, path.Join("logs", run, logs+".log.gz")), phases)
			t.Logf("%s/%s: %d right", run, logs, right)
			testlog.ExpectBetween(t, run+"/"+logs, right, fewest[i], len(phases))
		}
	}
}

func TestTwoCausesAtOnceAreBothNamed(t *testing.T) {
	const run = "logs/seeded/v1.33-v2-pairs/"
	all := read(t, run+"*.log.gz")
	for pair := range slices.Chunk(phasesOf(t, run+"truth.json.gz"), 2) {
		both := observe.FromTo(pair[0].Start, pair[0].End).Join(observe.FromTo(pair[1].Start, pair[1].End))
		got := observe.Only(rootsDuring(t, all, phase{Start: both.Start.UTC(), End: both.End.UTC()}), func(c diagnose.Cause) bool { return !slices.Contains(alsoTrue[""], c) })
		want := []diagnose.Cause{causeOfFault[pair[0].Cause], causeOfFault[pair[1].Cause]}
		slices.Sort(got)
		slices.Sort(want)
		testlog.Expect(t, pair[0].Phase+" and "+pair[1].Phase, fmt.Sprint(slices.Compact(got)), fmt.Sprint(slices.Compact(want)))
	}
}

// isNamedBy reports whether each fault of a phase has a root that was active in it, on the right machines.
func (p phase) isNamedBy(roots []*diagnose.Incident) bool {
	for _, fault := range p.Causes {
		names := func(inc *diagnose.Incident) bool {
			isPlaced := len(fault.Servers) == 0 || slices.Equal(inc.Servers, fault.Servers)
			return inc.Cause == causeOfFault[fault.Kind] && isPlaced && slices.ContainsFunc(inc.Episodes, observe.FromTo(p.Start, p.End).Touches)
		}
		if !slices.ContainsFunc(roots, names) {
			return false
		}
	}
	return true
}

// The engine is not told when anything happened.
func TestScoresOfAControlPlane(t *testing.T) {
	// The fewest right: with all logs, and without the audit logs.
	for run, fewest := range map[string][2]int{"v1.33": {21, 13}, "v1.34": {5, 4}} {
		folder := "logs/control-planes/" + run
		phases, all := phasesOf(t, folder+"/truth.json"), read(t, folder+"/cp-*/*")
		for i, logs := range []events{all, observe.Only(all, func(ev *event.Event) bool { return ev.Audit == nil })} {
			roots := rootsOf(logs.diagnose(t, diagnose.Options{}).Incidents)
			right := observe.Only(phases, func(p phase) bool { return p.isNamedBy(roots) })
			testlog.ExpectBetween(t, fmt.Sprint(run, ": right with ", len(logs), " events"), len(right), fewest[i], len(phases))
			for _, inc := range roots {
				isTrue := slices.ContainsFunc(phases, func(p phase) bool {
					return inc.Touches(observe.FromTo(p.Start, p.End)) && slices.Contains(p.induced(), inc.Cause)
				})
				if !isTrue && inc.Severity != diagnose.Notice {
					t.Errorf("%s: %s at %s was not induced", run, brief(inc), inc.Start)
				}
			}
		}
	}
}

func (p phase) induced() (causes []diagnose.Cause) {
	for _, fault := range p.Causes {
		causes = append(causes, causeOfFault[fault.Kind])
	}
	return causes
}
