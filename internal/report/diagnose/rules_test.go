package diagnose

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

const (
	lease       = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/boss"
	txnTimedOut = `"Txn call failed" err:context deadline exceeded`
	dialFailed  = `grpc: addrConn.createTransport failed to connect to {Addr: "10.3.0.5:2379", }. Err: connection error: desc = "transport: Error while dialing: dial tcp 10.3.0.5:2379: connect: connection refused"`
	metricsDown = `v1beta1.metrics.k8s.io failed with: failing or missing response from https://10.1.0.3:443/apis: dial tcp 10.1.0.3:443: i/o timeout`
)

func TestRules(t *testing.T) {
	for _, test := range []struct {
		name, want string
		logs       func(*cluster)
	}{
		{"everyday answers and streams are no incident", "", func(c *cluster) {
			c.audit("a", call{seconds: 300, verb: "watch"})
			c.audit("a", call{start: 1, status: 401, message: "Unauthorized"})
			c.audit("a", call{start: 2, status: 409})
			c.audit("a", call{start: 3, status: 500, path: "/readyz", verb: "get"})
			c.audit("a", call{start: 4, status: 429, verb: "create", path: "/api/v1/namespaces/a/pods/p/eviction", message: "Cannot evict pod"})
			c.etcd("e", 5, `"msg":"apply request took too long","took":"180ms","prefix":"read-only range "`)
			c.etcd("e", 9, `"msg":"apply request took too long","took":"2s","prefix":"read-only range ","response":"range_response_count:9000 size:99000000"`)
		}},
		{"start-up chatter is no incident", "", func(c *cluster) {
			c.write("a", "I0512 07:00:00.000000       1 a.go:1] Version: v1.30.1")
			for i := range 40 {
				c.line("a", float64(i), dialFailed)
			}
			c.line("a", 20, metricsDown)
			c.line("a", 3, `Trace[1]: "List(recursive=true) etcd3" key:/pods (12-May-2026 07:00:02.000) (total time: 1000ms):`+"\nTrace[1]: [1s] [1s] END")
		}},
		{"dials that keep failing are one", "etcd_unreachable shown 10.3.0.5:2379 0/0", func(c *cluster) {
			for i := range 5 {
				c.line("a", float64(20*i), dialFailed)
			}
		}},
		{"so are those that the server dies of", "etcd_unreachable shown 10.3.0.5:2379 0/0", func(c *cluster) {
			c.line("a", 1, dialFailed)
			c.write("a", "F0512 07:00:20.000000       1 a.go:1] Error creating leases: context deadline exceeded")
		}},
		{"a stray dial does not rename a stall", "etcd likely 4/0", func(c *cluster) {
			c.stall("a", 0, 2)
			c.line("a", 1, dialFailed)
		}},
		{"one stall seen by three servers is one incident", "etcd_disk shown e2 12/0", func(c *cluster) {
			for _, server := range []string{"a", "b", "c"} {
				c.stall(server, 0, 3)
			}
			c.etcd("e2", 2.9, `"msg":"slow fdatasync","took":"2.8s"`)
		}},
		{"an election after a slow sync is the disk's doing", "etcd_disk shown e2 4/0", func(c *cluster) {
			c.stall("a", 0, 5)
			c.etcd("e2", 4, `"msg":"slow fdatasync","took":"4s"`)
			c.etcd("e1", 2, `"msg":"raft.node: a1 lost leader b2 at term 3"`)
		}},
		{"kine is not etcd", "datastore shown 4/0", func(c *cluster) {
			c.stall("a", 0, 3)
			c.write("a", `time="2026-05-12T07:00:03Z" level=info msg="Slow SQL (started: 2026-05-12 07:00:00 +0000 UTC) (total time: 3s): SELECT 1"`)
		}},
		{"nor is it when it only said that it started", "datastore likely 4/0", func(c *cluster) {
			c.write("a", `time="2026-05-12T06:00:00Z" level=info msg="Kine available at unix://kine.sock"`)
			c.stall("a", 0, 3)
		}},
		{"an HTTP line names the priority level", "queue shown workload-low 0/1", func(c *cluster) {
			c.line("a", 1, `"HTTP" verb="GET" URI="/api/v1/pods" latency="1ms" userAgent="fern" audit-ID="1" srcIP="10.0.0.1:1" apf_pl="workload-low" resp=429`)
		}},
		{"a request in two logs counts once", "etcd likely 1/0", func(c *cluster) {
			c.audit("audit-a", c.trace("a", call{seconds: 2}))
		}},
		{"a client that repeats its audit id still makes three requests", "etcd likely 3/0", func(c *cluster) {
			for i := range 3 {
				c.audit("audit-a", c.trace("a", call{start: float64(5 * i), seconds: 2, id: "same"}))
			}
		}},
		{"a freeze is not etcd's fault", "apiserver_stalled likely 2/0", func(c *cluster) {
			c.steadyTraffic("audit-a", 0, 10)
			c.steadyTraffic("audit-a", 13, 20)
			c.steadyTraffic("audit-b", 0, 20)
			c.audit("audit-a", c.trace("a", call{start: 9.99, seconds: 3.02}))
			c.audit("audit-a", c.trace("a", call{start: 10, seconds: 3.01}))
		}},
		{"the same waits on a running server are", "etcd likely 2/0", func(c *cluster) {
			c.steadyTraffic("audit-a", 0, 20)
			c.audit("audit-a", c.trace("a", call{start: 9.99, seconds: 3.02}))
			c.audit("audit-a", c.trace("a", call{start: 10, seconds: 3.01}))
		}},
		{"a server is running while requests arrive, though none is quick", "etcd likely 26/0", func(c *cluster) {
			c.steadyTraffic("a", 0, 10)
			c.steadyTraffic("a", 13, 20)
			for i := range 31 {
				c.audit("a", call{start: 10 + float64(i)/10, seconds: 3.05 - float64(i)/10, verb: "get", spentOn: "etcd"})
			}
		}},
		{"a queue behind a stall is etcd's", "etcd likely 4/1", func(c *cluster) {
			c.stall("a", 0, 3)
			c.audit("a", call{start: 2, status: 429})
		}},
		{"a long flood is not, for one short stall in it", "queue shown 0/60; etcd likely 4/0", func(c *cluster) {
			c.stall("a", 10, 3)
			for i := range 60 {
				c.audit("a", call{start: float64(i) / 2, status: 429})
			}
		}},
		{"one failed renewal loses no lease", "etcd likely 1/1 kube-system/boss:at_risk", func(c *cluster) {
			c.trace("a", call{seconds: 12, path: lease, step: txnTimedOut})
		}},
		{"nor do two that are far apart", "etcd likely 2/2 kube-system/boss:at_risk", func(c *cluster) {
			c.trace("a", call{seconds: 5, path: lease, step: txnTimedOut})
			c.trace("a", call{start: 30, seconds: 5, path: lease, step: txnTimedOut})
		}},
		{"kubectl renews nothing", "etcd likely 2/2", func(c *cluster) {
			c.trace("a", call{seconds: 5, path: lease, step: txnTimedOut, client: "kubectl"})
			c.trace("a", call{start: 5, seconds: 5, path: lease, step: txnTimedOut, client: "kubectl"})
		}},
		{"renewals that fail at once lose it too", "etcd_space shown 0/5 kube-system/boss:lost", func(c *cluster) {
			for i := range 5 {
				c.audit("a", call{start: float64(2 * i), seconds: 0.01, path: lease, status: 500, message: "etcdserver: mvcc: database space exceeded"})
			}
		}},
		{"a client's log adds its lease to the server's incident", "etcd likely 4/0 kube-system/boss:lost", func(c *cluster) {
			c.stall("a", 0, 9)
			c.line("client", 5, `Failed to update lock: Put "https://10.0.0.1:6443`+lease+`": context deadline exceeded`)
			c.line("client", 10, "failed to renew lease kube-system/boss: timed out waiting for the condition")
		}},
		{"a client's trouble never makes the verdict", "etcd likely 1/0; apiserver_unreachable shown 0/0", func(c *cluster) {
			c.trace("a", call{seconds: 0.6})
			for i := range 20 {
				c.line("client", float64(600+i), `Failed to update lock: Put "https://10.0.0.1:6443`+lease+`": dial tcp 10.0.0.1:6443: i/o timeout`)
			}
		}},
		{"a burst stands apart from steady background", "etcd likely 8/0; etcd likely 10/0", func(c *cluster) {
			for i := range 10 {
				c.trace("a", call{start: float64(20 * i), seconds: 0.6})
			}
			c.stall("a", 200, 5)
			c.stall("a", 260, 5)
		}},
		{"many scattered requests rank below one burst", "admission_webhook likely 3/0; etcd likely 30/0", func(c *cluster) {
			for i := range 30 {
				c.trace("a", call{start: float64(600 * i), seconds: 0.9})
			}
			for i := range 3 {
				c.audit("b", call{start: float64(100 + 2*i), seconds: 1, spentOn: "validating-webhook"})
			}
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var c cluster
			test.logs(&c)
			testlog.Expect(t, "incidents", brief(c.events(t).diagnose(Options{}).Incidents...), test.want)
		})
	}
}

func TestServerThatIsNoWorseThanBeforeIsNotAffected(t *testing.T) {
	var c cluster
	for i := range 70 {
		c.trace("always-slow", call{start: float64(10 * i), seconds: 0.7})
	}
	for i := range 3 {
		c.stall("newly-slow", float64(605+30*i), 4)
	}
	testlog.Expect(t, "servers", fmt.Sprint(c.events(t).diagnose(Options{}).Incidents[0].Servers), "[newly-slow]")
}

func TestMembersOfEtcdAreNotListedBesideTheServer(t *testing.T) {
	var c cluster
	c.audit("a", call{seconds: 0.01, status: 500, message: "etcdserver: mvcc: database space exceeded"})
	c.etcd("e", 0, `"msg":"failed to apply request","took":"2µs","error":"etcdserver: no space"`)
	testlog.Expect(t, "servers", fmt.Sprint(c.events(t).diagnose(Options{}).Incidents[0].Servers), "[a]")
}

func TestClientOfAFewRefusedRequestsIsAVictim(t *testing.T) {
	for seconds, want := range map[float64]string{0.12: "0 suspects, 1 victims", 5: "1 suspects, 0 victims"} {
		var c cluster
		c.refusals("fern", 0, seconds)
		first := c.events(t).diagnose(Options{}).Incidents[0]
		testlog.Expect(t, "clients", fmt.Sprintf("%d suspects, %d victims", len(first.Suspects), len(first.Victims)), want)
	}
}

func TestNarrowingToAClientChangesNoSuspect(t *testing.T) {
	var c cluster
	c.refusals("flood", 0, 5)
	c.refusals("fern", 1, 2)
	for client, victims := range map[string]int{"fern": 1, "flood": 0} {
		first := c.events(t).diagnose(Options{Scope: Scope{Client: client}}).Incidents[0]
		testlog.Expect(t, client, fmt.Sprint(len(first.Suspects), first.Suspects[0].Component, len(first.Victims)), fmt.Sprint(1, "flood", victims))
	}
	lister := read(t, testlog.Path("exports/kubectl-logs.txt")).diagnose(Options{Scope: Scope{Client: "inventory-exporter"}}).Incidents[0]
	testlog.Expect(t, "the lister", fmt.Sprint(len(lister.Suspects), len(lister.Victims)), "1 0")
}

func TestBurstKeepsItsFringeButNotTheBackground(t *testing.T) {
	const timedOut = "apiserver received an error that is not an metav1.Status: etcdserver: request timed out"
	for name, test := range map[string]struct {
		errors, slow []float64
		want         string
	}{
		"errors that die away":     {errors: []float64{325, 340}, want: "[300-340]"},
		"a first error":            {errors: []float64{290}, slow: []float64{250}, want: "[290-320 250-251]"},
		"slow requests after it":   {slow: []float64{325, 330, 335}, want: "[300-336]"},
		"slow requests before it":  {slow: []float64{280, 285, 290}, want: "[300-320 280-291]"},
		"a lone request after it":  {slow: []float64{330}, want: "[300-320 330-331]"},
		"errors that go on and on": {errors: []float64{10, 100, 190, 280}, want: "[300-320 10-280]"},
	} {
		var c cluster
		c.stall("a", 300, 20)
		for _, when := range test.errors {
			c.line("a", when, timedOut)
		}
		for _, start := range test.slow {
			c.trace("a", call{start: start, seconds: 1})
		}
		var spans []string
		for _, inc := range c.events(t).diagnose(Options{}).Incidents {
			spans = append(spans, fmt.Sprintf("%.0f-%.0f", inc.Start.Sub(epoch).Seconds(), inc.End.Sub(epoch).Seconds()))
		}
		testlog.Expect(t, name, fmt.Sprint(spans), test.want)
	}
}

func TestEvidenceOfAQueueHasARefusal(t *testing.T) {
	var c cluster
	c.audit("a", call{seconds: 2, spentOn: "apf-queue-wait"})
	c.audit("a", call{start: 1, status: 429})
	testlog.ExpectContains(t, fmt.Sprint(c.events(t).diagnose(Options{}).Incidents[0].Evidence), "map-2: 429")
}

func TestSurgeMakesASuspectAndAuditGivesTheShare(t *testing.T) {
	var c cluster
	c.steadyTraffic("a", 0, 70)
	for i := range 200 {
		c.audit("a", call{start: 60 + float64(i)/50, seconds: 0.01, verb: "get", client: "flood"})
	}
	c.stall("a", 60, 3.95)
	first := c.events(t).diagnose(Options{}).Incidents[0]
	testlog.ExpectContains(t, fmt.Sprint(first.Suspects), "{{flood flood } made 83% of all requests, against 0% just before")
	testlog.Expect(t, "victims", fmt.Sprint(first.Victims), "[{fern 4 0}]")
}

func TestEvidenceOutsideTheScopeStillInformsTheCause(t *testing.T) {
	var c cluster
	c.stall("a", 0, 3)
	c.trace("a", call{start: 1, seconds: 2, verb: "get", client: "moss", path: "/api/v1/namespaces/farm/pods/p", step: `"About to write a response"`})
	c.etcd("e", 3, `"msg":"slow fdatasync","took":"3s"`)
	events := c.events(t)
	for _, test := range []struct {
		scope Scope
		want  string
	}{
		{Scope{Client: "mos"}, "etcd_disk shown e 1/0"},
		{Scope{Namespace: "farm"}, "etcd_disk shown e 1/0"},
		{Scope{Resource: "configmaps", Server: "a"}, "etcd_disk shown e 4/0"},
		{Scope{Window: timerange.Window{Until: at(0.1)}}, "etcd_disk shown e 1/0"},
		{Scope{Window: timerange.Window{Since: at(4)}}, ""},
		{Scope{Client: "nobody"}, ""},
	} {
		testlog.Expect(t, fmt.Sprint(test.scope), brief(events.diagnose(Options{Scope: test.scope}).Incidents...), test.want)
	}
}

func TestLogsInDifferentZonesAreNoticed(t *testing.T) {
	var c cluster
	traced := c.trace("a", call{start: 3600, seconds: 2})
	traced.start = 0
	c.audit("audit-a", traced)
	d := c.events(t).diagnose(Options{})
	testlog.Expect(t, "incidents", brief(d.Incidents...), "etcd likely 1/0")
	testlog.ExpectContains(t, strings.Join(d.BlindSpots, " "), "--timezone")
}

func TestEveryCauseIsDocumented(t *testing.T) {
	doc := testlog.ReadRoot("docs/diagnosis.md")
	for _, cause := range Causes() {
		testlog.Expect(t, "a row for "+string(cause), strings.Contains(doc, "\n| `"+string(cause)+"` |"), true)
	}
}
