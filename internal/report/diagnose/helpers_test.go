package diagnose

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	logsource "github.com/klogtrace/klogtrace/internal/input"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

const leaseDeadline = 10 * time.Second

type eventList []*event.Event

func (l *eventList) Sync(bool) error { return nil }

func (l *eventList) Consume(ev *event.Event) {
	*l = append(*l, &event.Event{Event: ev.Clone(), ID: ev.ID, Stall: ev.Stall, Raw: strings.Clone(ev.Raw)})
}

func read(t testing.TB, paths ...string) eventList {
	t.Helper()
	return readInYear(t, "", paths)
}

func readInYear(t testing.TB, year string, paths []string) (events eventList) {
	t.Helper()
	cfg, err := config.Load(testlog.Lookup("year", year))
	testlog.Must(t, err)
	result, err := logsource.Read(context.Background(), &cfg.Pipeline, logsource.Request{Files: paths, ForReport: true, Say: func(string) {}}, &events)
	testlog.Must(t, err)
	testlog.Expect(t, "unread files", result.Unread, 0)
	return events
}

// thinned returns what the option audit_keep slow,failed leaves.
func (l eventList) thinned() eventList {
	return only(l, func(ev *event.Event) bool { return ev.Audit == nil || ev.Request.Slow() || ev.Request.Failed() })
}

func (l eventList) diagnose(options Options) *Diagnosis {
	options.LeaseDeadline = leaseDeadline
	e := NewEvidence(options)
	for _, ev := range l {
		e.Add(ev)
	}
	return e.Diagnose()
}

// brief gives each incident as "cause certainty subject slow/failed lease:state", without the parts that it lacks.
func brief(incidents ...*Incident) string {
	var all []string
	for _, inc := range incidents {
		text := fmt.Sprintf("%s %s %s %d/%d", inc.Cause, inc.Certainty, inc.Subject, inc.Impact.Slow, inc.Impact.Failed)
		for _, lease := range inc.Leases {
			text += " " + lease.Name + ":" + lease.State
		}
		all = append(all, strings.Join(strings.Fields(text), " "))
	}
	return strings.Join(all, "; ")
}

// A cluster is made-up logs, by the names of their files.
type cluster struct {
	logs map[string]string
	ids  int
}

var epoch = time.Date(2026, 5, 12, 7, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time {
	return epoch.Add(time.Duration(seconds * float64(time.Second)).Round(time.Millisecond))
}

func (c *cluster) write(log, format string, args ...any) {
	if c.logs == nil {
		c.logs = make(map[string]string)
	}
	c.logs[log] += fmt.Sprintf(format, args...) + "\n"
}

func (c *cluster) line(log string, when float64, text string) {
	c.write(log, "E%s       1 a.go:1] %s", at(when).Format("0102 15:04:05.000000"), text)
}

func (c *cluster) etcd(log string, when float64, fields string) {
	c.write(log, `{"level":"warn","ts":%q,"caller":"etcdserver/a.go:1",%s}`, at(when).Format(time.RFC3339Nano), fields)
}

// A call is a request. Its zero fields stand for a good update of a ConfigMap of its own.
type call struct {
	start, seconds         float64
	verb, path, client, id string
	status                 int
	step, message, spentOn string
}

func (c *cluster) complete(r call) call {
	c.ids++
	fill := func(field *string, value string) {
		if *field == "" {
			*field = value
		}
	}
	fill(&r.id, fmt.Sprint("id-", c.ids))
	fill(&r.verb, "update")
	fill(&r.path, fmt.Sprint("/api/v1/namespaces/shop/configmaps/map-", c.ids))
	fill(&r.client, "fern")
	fill(&r.step, `"Txn call completed"`)
	if r.status == 0 {
		r.status = 200
	}
	return r
}

func (c *cluster) trace(log string, r call) call {
	r = c.complete(r)
	millis, end := int(r.seconds*1000), r.start+r.seconds
	c.line(log, end, fmt.Sprintf(`Trace[%d]: "%s" audit-id:%s,client:10.0.0.1,scope:resource,url:%s,user-agent:%s (%s) (total time: %dms):`,
		c.ids, strings.ToUpper(r.verb[:1])+r.verb[1:], r.id, r.path, r.client, at(r.start).Format("02-Jan-2006 15:04:05.000"), millis))
	c.write(log, "Trace[%[1]d]: ---%[2]s %[3]dms (%[4]s)\nTrace[%[1]d]: [%[3]dms] [%[3]dms] END", c.ids, r.step, millis, at(end).Format("15:04:05.000"))
	return r
}

func (c *cluster) audit(log string, r call) {
	r = c.complete(r)
	annotations := ""
	if r.spentOn != "" {
		annotations = fmt.Sprintf(`"apiserver.latency.k8s.io/total":"%[1]gs","apiserver.latency.k8s.io/%[2]s":"%[1]gs"`, r.seconds, r.spentOn)
	}
	c.write(log, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":%q,"stage":"ResponseComplete","requestURI":%q,"verb":%q,`+
		`"user":{"username":%[4]q},"sourceIPs":["10.0.0.1"],"userAgent":%[4]q,"responseStatus":{"code":%d,"message":%q},`+
		`"requestReceivedTimestamp":%q,"stageTimestamp":%q,"annotations":{%s}}`, r.id, r.path, r.verb, r.client, r.status, r.message,
		at(r.start).Format(time.RFC3339Nano), at(r.start+r.seconds).Format(time.RFC3339Nano), annotations)
}

// steadyTraffic audits ten quick requests a second.
func (c *cluster) steadyTraffic(log string, from, to float64) {
	for start := from; start < to; start += 0.1 {
		c.audit(log, call{start: start, seconds: 0.002, verb: "get", client: "steady"})
	}
}

// stall has four writes wait for etcd, as they come, until one moment.
func (c *cluster) stall(log string, start, seconds float64) {
	for i := range 4 {
		late := seconds * float64(i) / 10
		c.trace(log, call{start: start + late, seconds: seconds - late})
	}
}

func (c *cluster) events(t testing.TB) eventList {
	t.Helper()
	var paths []string
	for name, content := range c.logs {
		paths = append(paths, testlog.WriteFile(t, name+".log", content))
	}
	return readInYear(t, epoch.Format("2006"), paths)
}
