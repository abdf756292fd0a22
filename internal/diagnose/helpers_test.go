package diagnose_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/input"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

type events []*event.Event

func (l *events) Sync(bool) error { return nil }

func (l *events) Consume(ev *event.Event) {
	*l = append(*l, &event.Event{Event: ev.Clone(), ID: ev.ID, Origin: ev.Origin, Raw: strings.Clone(ev.Raw)})
}

// read returns the events of some samples, whose names may be patterns.
func read(t testing.TB, patterns ...string) (all events) {
	t.Helper()
	cfg, err := config.Load(testlog.Lookup())
	testlog.Must(t, err)
	request := input.Request{ForReport: true, Say: func(string) {}}
	for _, pattern := range patterns {
		for _, name := range testlog.Names(pattern) {
			request.Files = append(request.Files, testlog.Path(name))
		}
	}
	_, err = input.Read(t.Context(), &cfg.Pipeline, request, &all)
	testlog.Must(t, err)
	return all
}

// diagnose is what the command does.
func (l events) diagnose(t testing.TB, options diagnose.Options) *diagnose.Result {
	t.Helper()
	engine := diagnose.New(options)
	for _, ev := range l {
		engine.Observe(ev)
	}
	return finish(t, engine)
}

func finish(t testing.TB, engine *diagnose.Engine) *diagnose.Result {
	t.Helper()
	result, err := engine.Finish()
	testlog.Must(t, err)
	return result
}

func (l events) inOrder() events {
	return slices.SortedStableFunc(slices.Values(l), func(a, b *event.Event) int { return observe.SpanOf(a).End.Compare(observe.SpanOf(b).End) })
}

// follow gives an engine the events from one time to another, a second at a time.
func (l events) follow(engine *diagnose.Engine, from, to time.Time) (updates []diagnose.Update) {
	l = observe.Only(l.inOrder(), func(ev *event.Event) bool { return !observe.SpanOf(ev).End.Before(observe.MomentOf(from)) })
	for now := from; !now.After(to); now = now.Add(time.Second) {
		for ; len(l) > 0 && observe.SpanOf(l[0]).End.Before(observe.MomentOf(now)); l = l[1:] {
			engine.Observe(l[0])
		}
		updates = append(updates, engine.Advance(now)...)
	}
	return updates
}

// brief gives each incident as "cause severity subject [servers] slow/failed {suspects} <root", without the parts that it lacks.
func brief(incidents ...*diagnose.Incident) string {
	var all []string
	for _, inc := range incidents {
		parts := []string{string(inc.Cause), string(inc.Severity), inc.Subject}
		if len(inc.Servers) > 0 {
			parts = append(parts, fmt.Sprint(inc.Servers))
		}
		if r := inc.Requests; r.Slow+r.Failed > 0 {
			parts = append(parts, fmt.Sprintf("%d/%d", r.Slow, r.Failed))
		}
		for _, suspect := range inc.Suspects {
			parts = append(parts, "{"+suspect.Name()+"}")
		}
		if i := slices.IndexFunc(incidents, func(root *diagnose.Incident) bool { return root.ID == inc.CausedBy }); i >= 0 {
			parts = append(parts, "<"+string(incidents[i].Cause))
		}
		all = append(all, strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
	}
	return strings.Join(all, "; ")
}

// alarms gives what an agent would tell somebody, as "second transition cause".
func alarms(updates []diagnose.Update) string {
	var all []string
	told := make(map[string]bool)
	for _, u := range updates {
		inc := u.Incident
		starts, ends := !told[inc.ID] && u.Transition != diagnose.Ended, u.Transition == diagnose.Ended
		if inc.Severity != diagnose.Notice && inc.CausedBy == "" && (starts || ends) {
			told[inc.ID] = starts
			all = append(all, fmt.Sprintf("%.0f %s %s", u.Time.Sub(epoch).Seconds(), inc.Cause, inc.State))
		}
	}
	return strings.Join(all, "; ")
}

// expectSameIncidents compares everything that a report prints of them.
func expectSameIncidents(t *testing.T, what string, got, want []*diagnose.Incident) {
	t.Helper()
	testlog.Expect(t, what+": incidents", len(got), len(want))
	for i := range min(len(got), len(want)) {
		gotJSON, err := json.Marshal(got[i])
		testlog.Must(t, err)
		wantJSON, err := json.Marshal(want[i])
		testlog.Must(t, err)
		if string(gotJSON) != string(wantJSON) {
			t.Fatalf("%s: incident %d:\n got %s\nwant %s", what, i, gotJSON, wantJSON)
		}
	}
}

// A cluster is made-up logs, by "machine/program". Times are in seconds from the epoch.
type cluster struct {
	logs map[string]*strings.Builder
	ids  int
}

var (
	epoch    = time.Date(2026, 5, 12, 7, 0, 0, 0, time.UTC)
	machines = []string{"cp-1", "cp-2", "cp-3"}
)

// The programs of a machine.
const (
	server      = "/kube-apiserver"
	controllers = "/kube-controller-manager"
)

func at(seconds float64) time.Time {
	return epoch.Add(time.Duration(seconds * float64(time.Second)).Round(time.Millisecond))
}

// every calls a function from one time until before another.
func every(seconds, from, to float64, do func(when float64)) {
	for i := 0.0; from+i*seconds < to; i++ {
		do(from + i*seconds)
	}
}

func (c *cluster) write(log, format string, args ...any) {
	if c.logs == nil {
		c.logs = make(map[string]*strings.Builder)
	}
	c.logs[log] = cmp.Or(c.logs[log], new(strings.Builder))
	c.logs[log].WriteString(fmt.Sprintf(format, args...) + "\n")
}

func (c *cluster) klog(log, level string, when float64, text string) {
	c.write(log, "%s%s       1 a.go:1] %s", level, at(when).Format("0102 15:04:05.000000"), text)
}

func (c *cluster) info(log string, when float64, text string)  { c.klog(log, "I", when, text) }
func (c *cluster) error(log string, when float64, text string) { c.klog(log, "E", when, text) }

// errors repeats an error every few seconds.
func (c *cluster) errors(log string, seconds, from, to float64, text string) {
	every(seconds, from, to, func(when float64) { c.error(log, when, text) })
}

func memberID(machine string) string { return "5e1d90c4a7b3f20" + machine[len(machine)-1:] }

// etcd logs a message with some keys and their values.
func (c *cluster) etcd(machine string, when float64, message string, fields ...string) {
	line := fmt.Sprintf(`{"level":"warn","ts":%q,"caller":"etcdserver/a.go:1","msg":%q,"local-member-id":%q`, at(when).Format(time.RFC3339Nano), message, memberID(machine))
	for pair := range slices.Chunk(fields, 2) {
		line += fmt.Sprintf(",%q:%q", pair[0], pair[1])
	}
	c.write(machine+"/etcd", "%s}", line)
}

func (c *cluster) startEtcd(machine string, when float64) {
	c.etcd(machine, when, "starting an etcd server", "etcd-version", "3.6.4")
	c.etcd(machine, when+0.5, "ready to serve client requests")
}

func (c *cluster) missPeer(machine, peer string, when float64) {
	c.etcd(machine, when, "peer became inactive (message send to peer failed)", "peer-id", memberID(peer))
}

func (c *cluster) regainPeer(machine, peer string, when float64) {
	c.etcd(machine, when, "peer became active", "peer-id", memberID(peer))
}

func (c *cluster) loseLeader(machine, leader string, when float64) {
	c.etcd(machine, when, fmt.Sprintf("raft.node: %s lost leader %s at term 3", memberID(machine), memberID(leader)))
}

func (c *cluster) startServer(machine string, when float64) {
	c.info(machine+server, when, "Version: v1.33.4")
	c.info(machine+server, when+2, "Serving securely on [::]:6443")
}

func (c *cluster) stopServer(machine string, when float64) {
	c.info(machine+server, when, "Shutting down kubernetes service endpoint reconciler")
}

// boot starts some machines, long enough before the epoch for them to have settled.
func (c *cluster) boot(machines ...string) {
	for _, machine := range machines {
		c.startEtcd(machine, -600)
		c.startServer(machine, -595)
	}
}

// unanswered has a machine's controller manager fail to read its lease every 2 s.
func (c *cluster) unanswered(machine string, from, to float64, why string) {
	c.errors(machine+controllers, 2, from, to, `error retrieving resource lock kube-system/kube-controller-manager: Get "https://10.0.0.1:6443`+leasePath+`": `+why)
}

const (
	leasePath = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager"
	refused   = "dial tcp 10.0.0.1:6443: connect: connection refused"
	timedOut  = "context deadline exceeded"
	leaseLost = "failed to renew lease kube-system/kube-controller-manager: context deadline exceeded"

	etcdTimedOut = "apiserver received an error that is not an metav1.Status: etcdserver: request timed out"
	etcdFull     = "etcdserver: mvcc: database space exceeded"
	dialFailed   = `grpc: addrConn.createTransport failed to connect to {Addr: "10.3.0.5:2379", }. Err: connection error: desc = "transport: Error while dialing: dial tcp 10.3.0.5:2379: connect: connection refused"`
	metricsDown  = `v1beta1.metrics.k8s.io failed with: failing or missing response from https://10.1.0.3:443/apis: dial tcp 10.1.0.3:443: i/o timeout`
	webhookDown  = `Failed calling webhook, failing closed check.example.com: failed calling webhook "check.example.com": failed to call webhook: Post "https://hook.shop.svc:443/check": dial tcp 10.96.0.9:443: connect: connection refused`
	txnTimedOut  = `"Txn call failed" err:context deadline exceeded`
)

// A call is a request. Its zero fields stand for a good update of a ConfigMap of its own.
type call struct {
	start, seconds               float64
	verb, path, client, user, id string
	status                       int
	// step is that of its trace, and spentOn its latency annotation.
	step, message, spentOn string
}

func (c *cluster) complete(r call) call {
	c.ids++
	r.id = cmp.Or(r.id, fmt.Sprint("id-", c.ids))
	r.verb = cmp.Or(r.verb, "update")
	r.path = cmp.Or(r.path, fmt.Sprint("/api/v1/namespaces/shop/configmaps/map-", c.ids))
	r.client = cmp.Or(r.client, "fern")
	r.user = cmp.Or(r.user, r.client)
	r.step = cmp.Or(r.step, `"Txn call completed"`)
	r.status = cmp.Or(r.status, 200)
	return r
}

func (c *cluster) trace(machine string, r call) call {
	r = c.complete(r)
	millis, end := int(r.seconds*1000), r.start+r.seconds
	c.info(machine+server, end, fmt.Sprintf(`Trace[%d]: "%s" audit-id:%s,client:10.0.0.1,scope:resource,url:%s,user-agent:%s (%s) (total time: %dms):`,
		c.ids, strings.ToUpper(r.verb[:1])+r.verb[1:], r.id, r.path, r.client, at(r.start).Format("02-Jan-2006 15:04:05.000"), millis))
	c.write(machine+server, "Trace[%[1]d]: ---%[2]s %[3]dms (%[4]s)\nTrace[%[1]d]: [%[3]dms] [%[3]dms] END", c.ids, r.step, millis, at(end).Format("15:04:05.000"))
	return r
}

func (c *cluster) audit(machine string, r call) {
	r = c.complete(r)
	annotations := ""
	if r.spentOn != "" {
		annotations = fmt.Sprintf(`"apiserver.latency.k8s.io/total":"%[1]gs","apiserver.latency.k8s.io/%[2]s":"%[1]gs"`, r.seconds, r.spentOn)
	}
	c.write(machine+"/audit", `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":%q,"stage":"ResponseComplete","requestURI":%q,"verb":%q,`+
		`"user":{"username":%q},"sourceIPs":["10.0.0.1"],"userAgent":%q,"responseStatus":{"code":%d,"message":%q},`+
		`"requestReceivedTimestamp":%q,"stageTimestamp":%q,"annotations":{%s}}`, r.id, r.path, r.verb, r.user, r.client, r.status, r.message,
		at(r.start).Format(time.RFC3339Nano), at(r.start+r.seconds).Format(time.RFC3339Nano), annotations)
}

// audits repeats a call on the first machine every few seconds.
func (c *cluster) audits(seconds, from, to float64, r call) {
	every(seconds, from, to, func(when float64) {
		r.start = when
		c.audit("cp-1", r)
	})
}

// steadyTraffic audits four quick requests a second.
func (c *cluster) steadyTraffic(machine string, from, to float64) {
	every(0.25, from, to, func(when float64) {
		c.audit(machine, call{start: when, seconds: 0.002, verb: "get", client: "steady"})
	})
}

// stall has four writes wait for etcd, as they come, until one moment.
func (c *cluster) stall(machine string, start, seconds float64) {
	for i := range 4 {
		late := seconds * float64(i) / 10
		c.trace(machine, call{start: start + late, seconds: seconds - late})
	}
}

func (c *cluster) events() (all events) {
	for _, log := range slices.Sorted(maps.Keys(c.logs)) {
		origin := &event.Origin{Tag: log + ".log"}
		for parsed := range parser.Events(strings.Lines(c.logs[log].String()), parser.Options{Year: epoch.Year()}) {
			parsed.Server = path.Dir(log)
			all.Consume(&event.Event{Event: parsed, Origin: origin})
		}
	}
	return all
}

func (c *cluster) diagnose(t testing.TB) *diagnose.Result {
	t.Helper()
	return c.events().diagnose(t, diagnose.Options{})
}

// A scenario is made-up logs, with their incidents in brief.
type scenario struct {
	name, want string
	logs       func(*cluster)
}

func expectScenarios(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		var c cluster
		s.logs(&c)
		testlog.Expect(t, s.name, brief(c.diagnose(t).Incidents...), s.want)
	}
}
