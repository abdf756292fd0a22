package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

type request = testlog.AuditRequest

func leanRig(t *testing.T, options ...string) *rig {
	return newRig(t, "", append(options, "audit_keep", "slow,failed")...)
}

func (r *rig) decoded() (events []*event.Event) {
	for line := range strings.Lines(string(r.output)) {
		ev, err := event.Decode(line)
		testlog.Must(r.t, err)
		events = append(events, ev)
	}
	return events
}

func TestLeanShipsWholeWhatASummaryCannotStandFor(t *testing.T) {
	const collector = "system:serviceaccount:kube-system:job-controller"
	for _, test := range []struct {
		request
		want string
	}{
		{request{}, "audit_summary"},
		{request{Status: 404}, "audit_summary"},
		{request{Verb: "update"}, "audit_summary"},
		{request{Verb: "watch", Took: time.Hour}, "audit_summary"},
		{request{Verb: "delete", Name: "a", User: collector}, "audit_summary"},
		{request{Took: time.Second}, "audit"},
		{request{Status: 403}, "audit"},
		{request{Status: 503}, "audit"},
		{request{Status: 400, Message: `admission webhook "w" denied the request: no`}, "audit"},
		{request{Verb: "create", Annotation: `"failed-open.validating.webhook.admission.k8s.io/round_0_index_0":"w"`}, "audit"},
		{request{Verb: "delete", Name: "a"}, "audit"},
		{request{Verb: "create", Resource: "rolebindings"}, "audit"},
		{request{Verb: "delete", Resource: "nodes", Name: "elm", User: collector}, "audit"},
	} {
		for _, origin := range []event.Origin{{}, {Chunk: event.ID{1}}} {
			// Redaction hides whose request it was, and must change nothing.
			events := leanRig(t, "redact", "users").events(origin, test.String())
			testlog.Expect(t, fmt.Sprintf("%#v", test.request), testlog.Column(events, "kind"), test.want)
		}
	}
}

func TestWithoutSummariesLeanKeepsOnlySlowAndFailedRecords(t *testing.T) {
	lines := slices.Concat([]string{request{}.String(), request{Status: 403}.String()}, request{Status: 429}.Repeated(5, time.Millisecond))
	events := leanRig(t, "exclude_kinds", "audit_summary").events(event.Origin{}, lines...)
	testlog.Expect(t, "statuses", testlog.Column(events, "request.status"), "429 429 429 429 429")
}

func TestASummaryHasItsCalls(t *testing.T) {
	r := leanRig(t, "attributes", "cluster=prod")
	r.events(event.Origin{Server: "cp-1", Tag: "audit"},
		request{At: time.Second, Verb: "list", Took: 30 * time.Millisecond}.String(),
		request{At: 6 * time.Second, Verb: "list", Query: "limit=500", Status: 410}.String(),
		request{At: 7 * time.Second, Verb: "update", User: "system:node:elm", Resource: "leases", Namespace: "kube-node-lease", Name: "elm"}.String(),
		request{At: 8 * time.Second, Verb: "watch", Took: time.Hour}.String(),
		request{At: 9 * time.Second, Verb: "watch", Took: time.Hour, Annotation: `"k8s.io/deprecated":"true","k8s.io/removed-release":"1.40"`}.String())
	testlog.ExpectContains(t, string(r.output),
		`{"time":"2026-05-12T07:00:09Z",`, `"summary":{"start":"2026-05-12T07:00:00Z","requests":3,"streams":2,`,
		`{"user":"ann","component":"app","verb":"LIST","resource":"configmaps","requests":2,"errors":1,"unpaged":1,"total_ms":33,"max_ms":30,`+
			`"latency":[0,0,1,0,0,1],"counts":[1,1,0,0,0,0,0,0,0,0,0,0]}`,
		`"stream":"open","deprecated_api":"v1","removed_release":"1.40","requests":1,`, `{"user":"system:nodes",`,
		`"per_second":[0,1,0,0,0,0,1,1]`, `"heartbeats":[{"node":"elm","at_ms":[7000]}]`, `"server":"cp-1","tag":"audit","attributes":{"cluster":"prod"}`)
	summary := r.decoded()[0].Summary
	testlog.Expect(t, "alive", fmt.Sprint(slices.Collect(event.TicksIn(summary.Alive))), "[950ms 1s 5.975s 6s 6.975s 7s 8s 9s]")
	testlog.Expect(t, "quick", fmt.Sprint(slices.Collect(event.TicksIn(summary.Quick))), "[1s 7s]")
}

func TestAFloodIsASampleWithItsCount(t *testing.T) {
	lines := slices.Concat(request{Status: 401}.Repeated(100, 60*time.Millisecond), []string{request{At: 6 * time.Second, Status: 401, User: "bob"}.String()})
	r := leanRig(t)
	events := r.events(event.Origin{}, lines...)
	testlog.Expect(t, "counts", testlog.Column(events, "count"), "   81     13")
	testlog.Expect(t, "the last sample", events[len(events)-1].Get("time"), "2026-05-12T07:00:05.94Z")
	testlog.ExpectContains(t, string(r.Metrics.Text()), `kind="audit",level="info"} 101`)

	slow := leanRig(t).events(event.Origin{}, request{Status: 504, Took: time.Minute}.Repeated(10, time.Millisecond)...)
	testlog.Expect(t, "slow records", len(slow), 10)
}

func TestSummariesOfManyClientsAndLogsAreSmallAndComplete(t *testing.T) {
	const requests, lokiLine = 4000, 256 << 10
	long := strings.Repeat("x", 240)
	r := leanRig(t)
	a := r.NewAssembler(r.Entry)
	for i := range requests {
		at, name := time.Duration(i)*time.Millisecond, fmt.Sprint(i, long)
		line := request{At: at, User: name, Verb: name, Resource: name}
		if i >= requests/2 {
			line = request{At: at, Verb: "update", Resource: "leases", Namespace: "kube-node-lease", Name: name}
		}
		origin := event.Origin{}
		if i%10 == 0 {
			origin.Server = fmt.Sprint(i)
		}
		r.add(a, origin, line.String())
	}
	testlog.Expect(t, "requests", testlog.RequestsIn(r.read(a, event.Origin{})), requests)
	for line := range strings.Lines(string(r.output)) {
		testlog.ExpectBetween(t, "bytes of a summary", len(line), 0, lokiLine*3/4)
	}
}

func TestStoredSummariesAreRedacted(t *testing.T) {
	stored := leanRig(t)
	stored.events(event.Origin{}, slices.Concat(
		request{User: "quince", Resource: "secrets", Name: "medlar"}.Repeated(60, time.Millisecond),
		[]string{request{At: time.Second, Verb: "update", Resource: "leases", Namespace: "kube-node-lease", Name: "rowan"}.String()})...)
	testlog.ExpectContains(t, string(stored.output), "quince", "medlar", "rowan")
	for redaction, hidden := range map[string][]string{"users": {"quince"}, "secret_names": {"medlar"}, "all": {"quince", "medlar", "rowan"}} {
		r := newRig(t, "", "redact", redaction)
		r.Finish(stored.decoded()...)
		testlog.ExpectLacks(t, string(r.output), hidden...)
	}
}

func TestAChangeDoesNotShowThatTheSummaryOfItsMinuteHasArrived(t *testing.T) {
	engine := diagnose.New(diagnose.Options{})
	for server, records := range map[string]int{"cp-1": 240, "cp-2": 480} {
		r := leanRig(t)
		deletion := request{At: 90 * time.Second, Verb: "delete", Name: "a"}
		r.events(event.Origin{Server: server}, append(request{}.Repeated(records, 250*time.Millisecond), deletion.String())...)
		for _, ev := range r.decoded() {
			engine.Observe(ev)
		}
	}
	result, err := engine.Finish()
	testlog.Must(t, err)
	for _, inc := range result.Incidents {
		t.Errorf("got the incident %s (%s), want none", inc.Cause, inc.Why)
	}
}

// diagnosisOf returns each incident of a log, with its counts and suspects.
func diagnosisOf(r *rig, lines []string) (incidents []string) {
	r.events(event.Origin{Server: "cp-1"}, lines...)
	engine := diagnose.New(diagnose.Options{})
	for _, ev := range r.decoded() {
		engine.Observe(ev)
	}
	result, err := engine.Finish()
	testlog.Must(r.t, err)
	for _, inc := range result.Incidents {
		var suspects []string
		for _, s := range inc.Suspects {
			suspects = append(suspects, s.User)
		}
		incidents = append(incidents, fmt.Sprint(inc.Cause, " ", inc.Severity, " ", inc.Requests.Slow, " ", inc.Requests.Failed, " ", suspects))
	}
	return append(incidents, fmt.Sprint("thinned ", result.Seen.AuditThinned))
}

func TestLeanEventsGiveTheSameDiagnosis(t *testing.T) {
	lines := slices.Concat(
		request{}.Repeated(720, 500*time.Millisecond),
		request{At: time.Millisecond, User: "bob"}.Repeated(20, 10*time.Second),
		request{At: 100*time.Second + 2*time.Millisecond, User: "loop", Name: "a"}.Repeated(600, 25*time.Millisecond),
		request{At: 200*time.Second + 3*time.Millisecond, User: "bob", Status: 403}.Repeated(200, 100*time.Millisecond))
	timeOf := func(line string) string { return strings.SplitN(line, "stageTimestamp", 2)[1] }
	slices.SortFunc(lines, func(a, b string) int { return strings.Compare(timeOf(a), timeOf(b)) })
	whole := strings.Join(diagnosisOf(newRig(t, ""), lines), "\n")
	testlog.ExpectContains(t, whole, "request_flood", "[loop]", "forbidden degraded 0 200")
	testlog.Expect(t, "the diagnosis", strings.Join(diagnosisOf(leanRig(t), lines), "\n"), whole)
}
