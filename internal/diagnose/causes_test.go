package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

const (
	nodeController = "system:serviceaccount:kube-system:node-controller"
	operator       = "system:serviceaccount:shop:operator"
	forbidden      = `configmaps is forbidden: User "` + operator + `" cannot list resource "configmaps" in API group ""`
	pods           = "/api/v1/namespaces/shop/pods"
)

// block logs a trace that belongs to no request.
func (c *cluster) block(start, seconds float64, header string) {
	c.ids++
	millis := int(seconds * 1000)
	c.info("cp-1"+server, start+seconds, fmt.Sprintf("Trace[%d]: %s (%s) (total time: %dms):\nTrace[%[1]d]: [%[4]dms] [%[4]dms] END",
		c.ids, header, at(start).Format("02-Jan-2006 15:04:05.000"), millis))
}

// addOn logs a line of client-go's leader election in a pod.
func (c *cluster) addOn(when float64, text string) {
	c.write("pod/add-on", "E%s       1 leaderelection.go:1] %s", at(when).Format("0102 15:04:05.000000"), text)
}

// heartbeats renews the Lease of a node every 10 s.
func (c *cluster) heartbeats(node string, from, to float64) {
	c.audits(10, from, to, call{path: "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/" + node, client: "kubelet", user: "system:node:" + node})
}

func (c *cluster) markNotReady(node string, when float64) {
	c.audit("cp-1", call{start: when, path: "/api/v1/nodes/" + node + "/status", user: nodeController})
}

func (c *cluster) taint(node string, times ...float64) {
	for _, when := range times {
		c.audit("cp-1", call{start: when, verb: "patch", path: "/api/v1/nodes/" + node, user: nodeController})
	}
}

// ofEachCause has the plainest trouble of each.
var ofEachCause = []scenario{
	{"a policy", "admission_denied degraded check.example.com [cp-1] 0/10 {fern}", func(c *cluster) {
		c.audits(1, 0, 10, call{verb: "create", path: pods, status: 400, message: `admission webhook "check.example.com" denied the request: no`})
	}},
	{"a dead webhook", "admission_webhook degraded check.example.com [cp-1] 0/10", func(c *cluster) { c.errors("cp-1"+server, 1, 0, 10, webhookDown) }},
	{"a dead API", "aggregated_api degraded metrics.k8s.io [cp-1] 0/10", func(c *cluster) {
		c.audits(1, 0, 10, call{verb: "list", path: "/apis/metrics.k8s.io/v1beta1/pods", status: 503})
	}},
	{"a crash loop", "apiserver_exited degraded [cp-1]", func(c *cluster) {
		c.errors("cp-1"+server, 10, 0, 30, `"command failed" err="open /pki/ca.crt: no such file or directory"`)
	}},
	{"a start with no shutdown", "apiserver_killed degraded [cp-1]", func(c *cluster) {
		c.boot("cp-1")
		c.unanswered("cp-1", 0, 8, refused)
		c.startServer("cp-1", 5)
	}},
	{"a silence", "apiserver_stalled degraded [cp-1]", func(c *cluster) {
		c.steadyTraffic("cp-1", 0, 20)
		c.steadyTraffic("cp-1", 30, 50)
		c.steadyTraffic("cp-2", 0, 50)
	}},
	{"a wait just after a start", "apiserver_starting notice [cp-1] 1/0", func(c *cluster) {
		c.startServer("cp-1", 0)
		c.audit("cp-1", call{start: 3, seconds: 4})
	}},
	{"a client alone", "apiserver_unreachable degraded", func(c *cluster) { c.unanswered("cp-1", 0, 30, refused) }},
	{"a blocking audit backend", "audit_webhook notice [cp-1]", func(c *cluster) {
		every(0.1, 0, 0.4, func(when float64) { c.block(when, 1.2, `"Call Audit Events webhook" name:webhook,event-count:1`) })
	}},
	{"a slow 401", "authentication degraded [cp-1] 5/5", func(c *cluster) { c.audits(1, 0, 5, call{seconds: 2, status: 401}) }},
	{"a slow authorizer", "authorization notice [cp-1] 5/0", func(c *cluster) { c.audits(1, 0, 5, call{seconds: 2, spentOn: "authorization"}) }},
	{"an old certificate", "certificate degraded [cp-1]", func(c *cluster) {
		c.errors("cp-1"+server, 5, 0, 60, `"Unable to authenticate the request" err="x509: certificate has expired or is not yet valid"`)
	}},
	{"a write that is overtaken", "conflicts notice configmaps/shop/state [cp-1] 4/0 {fern}", func(c *cluster) {
		c.audit("cp-1", call{seconds: 3, path: "/api/v1/namespaces/shop/configmaps/state"})
		c.audits(0.4, 0.1, 1, call{seconds: 0.7, path: "/api/v1/namespaces/shop/configmaps/state"})
	}},
	{"a standby that takes over first", "controller_stalled degraded kube-controller-manager [cp-1]; lease_lost degraded kube-system/kube-controller-manager <controller_stalled", func(c *cluster) {
		c.info("cp-2"+controllers, 15, "successfully acquired lease kube-system/kube-controller-manager")
		c.info("cp-1"+controllers, 25, leaseLost)
	}},
	{"a dead converter", "conversion_webhook degraded Pear.orchard.example [cp-1]", func(c *cluster) {
		c.errors("cp-1"+server, 10, 0, 150, `cacher (pears.orchard.example): unexpected ListAndWatch error: failed to list orchard.example/v1, Kind=Pear: `+
			`conversion webhook for orchard.example/v2, Kind=Pear failed: Post "https://hook.shop.svc:443/convert": service "hook" not found; reinitializing...`)
	}},
	{"slow SQL", "datastore notice [cp-1] 4/0", func(c *cluster) {
		c.stall("cp-1", 0, 3)
		c.write("cp-1/kine", `time="2026-05-12T07:00:03Z" level=info msg="Slow SQL (started: 2026-05-12 07:00:00 +0000 UTC) (total time: 3s): SELECT 1"`)
	}},
	{"slow transactions", "etcd degraded [cp-1] 4/0", func(c *cluster) { c.stall("cp-1", 0, 8) }},
	{"a hash mismatch", "etcd_corrupt degraded [cp-1]", func(c *cluster) { c.etcd("cp-1", 0, "alarm raised", "alarm", "CORRUPT") }},
	{"a defragmentation", "etcd_defrag degraded [cp-1] 4/0", func(c *cluster) {
		c.etcd("cp-1", 0, "defragmenting")
		c.stall("cp-1", 0, 8)
		c.etcd("cp-1", 8, "finished defragmenting directory", "took", "8s")
	}},
	{"a slow sync, felt by three servers", "etcd_disk degraded cp-2 [cp-2] 12/0", func(c *cluster) {
		for _, machine := range machines {
			c.stall(machine, 0, 3)
		}
		c.etcd("cp-2", 2.9, "slow fdatasync", "took", "2.8s")
	}},
	{"a leader that is lost", "etcd_election notice [cp-2] 4/0", func(c *cluster) {
		c.boot(machines...)
		c.stall("cp-1", 0, 3)
		c.loseLeader("cp-1", "cp-2", 1)
	}},
	{"a member that is killed", "etcd_member_down degraded [cp-2]", func(c *cluster) {
		c.boot(machines...)
		c.missPeer("cp-1", "cp-2", 0)
		c.startEtcd("cp-2", 30)
		c.regainPeer("cp-1", "cp-2", 31)
	}},
	{"two members that are gone", "etcd_quorum outage [cp-2 cp-3]; etcd_member_down degraded [cp-2] <etcd_quorum; etcd_member_down degraded [cp-3] <etcd_quorum; " +
		"etcd_election notice [cp-2] <etcd_quorum", func(c *cluster) {
		c.boot(machines...)
		c.missPeer("cp-1", "cp-2", 0)
		c.missPeer("cp-1", "cp-3", 0.1)
		c.loseLeader("cp-1", "cp-2", 1)
		c.etcd("cp-1", 20, "compacted")
	}},
	{"a full etcd, and who filled it", "etcd_space outage [cp-1] 0/5 {filler}", func(c *cluster) {
		c.audits(0.2, 0, 30, call{verb: "create", client: "filler"})
		c.audits(1, 30, 35, call{status: 500, message: etcdFull})
	}},
	{"dials that a server dies of", "etcd_unreachable degraded 10.3.0.5:2379 [cp-1]; apiserver_exited degraded [cp-1] <etcd_unreachable", func(c *cluster) {
		c.error("cp-1"+server, 1, dialFailed)
		c.klog("cp-1"+server, "F", 20, "Error creating leases: context deadline exceeded")
	}},
	{"a binding that is removed", "forbidden degraded " + operator + " [cp-1] 0/10", func(c *cluster) {
		c.audits(1, 0, 30, call{user: operator})
		c.audits(1, 30, 40, call{user: operator, status: 403, message: forbidden})
	}},
	{"slow decryption", "kms notice [cp-1] 3/0", func(c *cluster) {
		every(1, 0, 3, func(when float64) { c.trace("cp-1", call{start: when, seconds: 2, step: `"DEK decryption succeeded"`}) })
	}},
	{"slow encoding", "large_list notice pods [cp-1] 3/0 {fern}", func(c *cluster) {
		c.audits(1, 0, 3, call{seconds: 2, verb: "list", path: pods, spentOn: "serialize-response-object"})
	}},
	{"a holder that says so", "lease_lost degraded kube-system/kube-controller-manager", func(c *cluster) { c.info("cp-1"+controllers, 0, leaseLost) }},
	{"heartbeats that stop", "node_not_ready degraded elm", func(c *cluster) {
		c.heartbeats("oak", 0, 100)
		c.heartbeats("elm", 0, 30)
		c.markNotReady("elm", 70)
	}},
	{"bare 429s", "queue degraded [cp-1] 0/20 {fern}", func(c *cluster) { c.audits(0.5, 0, 10, call{status: 429}) }},
	{"a hot loop", "request_flood notice loop {loop}", func(c *cluster) {
		c.steadyTraffic("cp-1", 0, 60)
		c.audits(0.04, 40, 55, call{verb: "get", client: "loop", path: "/api/v1/namespaces/shop/configmaps/state"})
	}},
	{"a used-up quota", "resource_quota degraded shop/small [cp-1] 0/10", func(c *cluster) {
		c.audits(1, 0, 10, call{verb: "create", path: pods, status: 403, message: `pods "web-1" is forbidden: exceeded quota: small, requested: pods=1, used: pods=2, limited: pods=2`})
	}},
	{"a slow reader", "slow_client notice [cp-1] 3/0 {fern}", func(c *cluster) { c.audits(1, 0, 3, call{seconds: 2, verb: "get", spentOn: "response-write"}) }},
	{"no agent", "tunnel degraded [cp-1]", func(c *cluster) {
		c.errors("cp-1"+server, 10, 0, 150, `apiserver received an error that is not an metav1.Status: error dialing backend: No agent available`)
	}},
	{"an expired token", "unauthenticated degraded [cp-1] 0/30 {fern}", func(c *cluster) {
		c.steadyTraffic("cp-1", 0, 40)
		c.audits(0.25, 30, 37.5, call{status: 401, message: "Unauthorized"})
	}},
	{"errors that no rule knows", "unknown notice [cp-1]", func(c *cluster) { c.errors("cp-1"+server, 5, 0, 90, "the flux capacitor is empty") }},
	{"a cache that is stuck", "watch_cache notice [cp-1]", func(c *cluster) {
		c.errors("cp-1"+server, 10, 0, 60, `"Error getting keys" err="Timeout: Too large resource version: 9100, current: 8800"`)
	}},
}

func TestEachCause(t *testing.T) {
	expectScenarios(t, ofEachCause)
	for _, name := range diagnose.Causes() {
		if !slices.ContainsFunc(ofEachCause, func(s scenario) bool { return strings.HasPrefix(s.want, string(name)+" ") }) {
			t.Errorf("the cause %s has no scenario", name)
		}
	}
}

func TestEveryIncidentSaysWhyAndWhatNext(t *testing.T) {
	for _, s := range ofEachCause {
		var c cluster
		s.logs(&c)
		for _, inc := range c.diagnose(t).Incidents {
			if inc.Why == "" || inc.Next == "" || inc.ID == "" || len(inc.Episodes) == 0 || strings.Contains(inc.Why, "%!") {
				t.Errorf("%s: %+v", s.name, inc)
			}
		}
	}
}

func TestHealthyLogsGiveNoIncident(t *testing.T) {
	expectScenarios(t, []scenario{
		{"everyday answers and streams", "", func(c *cluster) {
			c.audit("cp-1", call{seconds: 300, verb: "watch"})
			c.audit("cp-1", call{start: 1, status: 401, message: "Unauthorized"})
			c.audit("cp-1", call{start: 2, status: 409})
			c.audit("cp-1", call{start: 3, status: 500, path: "/readyz", verb: "get"})
			c.audit("cp-1", call{start: 4, status: 429, verb: "create", path: pods + "/p/eviction", message: "Cannot evict pod"})
			c.etcd("cp-1", 5, "apply request took too long", "took", "180ms", "prefix", "read-only range ")
			c.etcd("cp-1", 9, "apply request took too long", "took", "2s", "prefix", "read-only range ", "response", "range_response_count:9000 size:99000000")
		}},
		{"a boot", "", func(c *cluster) {
			c.unanswered("cp-1", -8, 8, refused)
			c.errors("cp-1"+server, 1, 1, 5, dialFailed)
			c.startServer("cp-1", 0)
			c.error("cp-1"+server, 10, metricsDown)
			c.block(2, 1, `"List(recursive=true) etcd3" key:/pods`)
		}},
		{"a graceful restart, with its refusals", "", func(c *cluster) {
			c.boot("cp-1")
			c.stopServer("cp-1", 0)
			c.unanswered("cp-1", 1, 8, refused)
			c.startServer("cp-1", 5)
			c.audits(0.1, 7, 11, call{status: 403, user: "system:kube-scheduler", message: strings.Replace(forbidden, operator, "system:kube-scheduler", 1)})
		}},
		{"a planned restart of etcd's leader", "", func(c *cluster) {
			c.boot(machines...)
			c.etcd("cp-2", 0, "received signal; shutting down")
			c.etcd("cp-2", 0.1, "leadership transfer starting")
			c.loseLeader("cp-1", "cp-2", 0.15)
			c.missPeer("cp-1", "cp-2", 0.3)
			c.errors("cp-2"+server, 1, 1, 10, dialFailed)
			c.startEtcd("cp-2", 10)
			c.regainPeer("cp-1", "cp-2", 10.4)
		}},
		{"a peer that is lost and back within one millisecond", "", func(c *cluster) {
			c.missPeer("cp-1", "cp-2", 0)
			c.regainPeer("cp-1", "cp-2", 0)
			c.etcd("cp-1", 300, "compacted")
		}},
		{"a planned restart of etcd's leader, as a peer sees it", "", func(c *cluster) {
			c.loseLeader("cp-1", "cp-2", 0)
			c.missPeer("cp-1", "cp-2", 0.1)
			c.startEtcd("cp-2", 60)
			c.regainPeer("cp-1", "cp-2", 61)
		}},
		{"the lines that come before a first start", "", func(c *cluster) {
			c.info("cp-1"+server, -2, "Flag --insecure-port has been deprecated")
			c.startServer("cp-1", 1)
		}},
		{"a scheduler without leader election that is stopped", "", func(c *cluster) {
			c.error("cp-1/kube-scheduler", 0, `"command failed" err="finished without leader elect"`)
		}},
		{"a scheduler that starts before a new cluster has roles", "", func(c *cluster) {
			c.errors("cp-1/kube-scheduler", 1, 0, 40, strings.Replace(forbidden, operator, "system:kube-scheduler", 1))
		}},
		{"a server that leases no endpoint", "", func(c *cluster) {
			c.info("cp-1"+server, 1, "Using reconciler: none")
			c.startServer("cp-1", 0)
			c.error("cp-1"+server, 3, "Found stale data, removed previous endpoints on kubernetes service, apiserver didn't exit successfully previously")
		}},
		{"a client that was never allowed", "", func(c *cluster) {
			c.steadyTraffic("cp-1", 0, 40)
			c.audits(1, 30, 40, call{user: operator, status: 403, message: forbidden})
		}},
		{"a rollout", "", func(c *cluster) {
			c.steadyTraffic("cp-1", 0, 60)
			c.audits(0.04, 40, 55, call{verb: "create", client: "kube-controller-manager", user: "system:serviceaccount:kube-system:replicaset-controller"})
		}},
		{"a node that is marked while its heartbeats go on", "", func(c *cluster) {
			c.heartbeats("oak", 0, 100)
			c.markNotReady("oak", 55)
		}},
		{"a mark whose heartbeats have not arrived yet", "", func(c *cluster) {
			c.heartbeats("oak", 0, 30)
			c.info("cp-1"+controllers, 55, `"Node is unresponsive. Adding it to the Taint queue" node="oak"`)
		}},
		{"a quick defragmentation", "", func(c *cluster) {
			c.etcd("cp-1", 0, "defragmenting")
			c.etcd("cp-1", 0.2, "finished defragmenting directory", "took", "200ms")
		}},
		{"a log that only ends sooner than its peer's", "", func(c *cluster) {
			c.boot("cp-1", "cp-2")
			c.steadyTraffic("cp-1", 0, 20)
			c.steadyTraffic("cp-2", 0, 90)
		}},
	})
}

func TestRulesTellLookAlikesApart(t *testing.T) {
	frozenWrites := func(c *cluster) {
		c.audit("cp-1", c.trace("cp-1", call{start: 9.99, seconds: 3.02}))
		c.audit("cp-1", c.trace("cp-1", call{start: 10, seconds: 3.01}))
	}
	expectScenarios(t, []scenario{
		{"a freeze is not etcd's fault", "apiserver_stalled notice [cp-1] 2/0", func(c *cluster) {
			c.steadyTraffic("cp-1", 0, 10)
			c.steadyTraffic("cp-1", 13, 20)
			frozenWrites(c)
		}},
		{"the same waits on a running server are", "etcd notice [cp-1] 2/0", func(c *cluster) {
			c.steadyTraffic("cp-1", 0, 20)
			frozenWrites(c)
		}},
		{"a 503 at a thaw is not the aggregated API's", "apiserver_stalled degraded [cp-1] 0/1", func(c *cluster) {
			c.steadyTraffic("cp-1", 0, 20)
			c.audit("cp-1", call{start: 30, seconds: 0.01, verb: "list", path: "/apis/metrics.k8s.io/v1beta1/pods", status: 503})
			c.steadyTraffic("cp-1", 30, 50)
			c.steadyTraffic("cp-2", 0, 50)
		}},
		{"a short pause in the traffic is no freeze of longer waits", "unknown notice [cp-1] 2/0", func(c *cluster) {
			c.steadyTraffic("cp-1", 0, 10)
			c.steadyTraffic("cp-1", 11, 20)
			c.audits(0.01, 10, 10.015, call{seconds: 2.4})
		}},
		{"a stray dial does not rename a stall", "etcd notice [cp-1] 4/0", func(c *cluster) {
			c.stall("cp-1", 0, 2)
			c.error("cp-1"+server, 1, dialFailed)
		}},
		{"a server that has said that it uses kine has no etcd", "datastore notice [cp-1] 4/0", func(c *cluster) {
			c.write("cp-1"+server, `time="2026-05-12T06:00:00Z" level=info msg="Kine available at unix://kine.sock"`)
			c.stall("cp-1", 0, 3)
		}},
		{"one locked database three days earlier does not make it kine", "etcd notice [cp-1] 4/0; datastore notice [cp-1]", func(c *cluster) {
			c.write("cp-1"+server, `time="2026-05-09T07:00:00Z" level=error msg="error in txn: database is locked"`)
			c.stall("cp-1", 0, 3)
		}},
		{"the disk of the etcd for Events is not that of the main one", "etcd notice [cp-1] 4/0; etcd_disk notice cp-1 [cp-1]", func(c *cluster) {
			c.stall("cp-1", 0, 3)
			c.write("cp-1/etcd-events", `{"level":"warn","ts":"2026-05-12T07:00:03Z","caller":"wal/wal.go:1","msg":"slow fdatasync","took":"3s"}`)
		}},
		{"a client's words name no cause", "unknown notice [cp-1] 0/1", func(c *cluster) {
			c.audit("cp-1", call{status: 500, message: `failed to create typed patch object (shop/a; /v1, Kind=ConfigMap): .data.` + etcdFull + `: expected string`})
		}},
		{"a webhook that is called before its pods are ready", "admission_webhook notice check.example.com [cp-1] 0/10", func(c *cluster) {
			c.info("cp-1"+server, 0, `"allocated clusterIPs" service="shop/hook" clusterIPs={"IPv4":"10.96.0.9"}`)
			c.errors("cp-1"+server, 1, 1, 11, webhookDown)
		}},
		{"and one whose pods never are", "admission_webhook degraded check.example.com [cp-1] 0/100", func(c *cluster) {
			c.info("cp-1"+server, 0, `"allocated clusterIPs" service="shop/hook" clusterIPs={"IPv4":"10.96.0.9"}`)
			c.errors("cp-1"+server, 2, 1, 201, webhookDown)
		}},
		{"a request in two logs counts once, whatever its id", "etcd notice [cp-1] 3/0", func(c *cluster) {
			every(5, 0, 15, func(when float64) { c.audit("cp-1", c.trace("cp-1", call{start: when, seconds: 2, id: "same"})) })
		}},
		{"a member's return does not excuse the trouble after it", "etcd_member_down degraded [cp-2]; etcd notice [cp-1] 4/0", func(c *cluster) {
			c.boot(machines...)
			c.startEtcd("cp-2", 0)
			c.stall("cp-1", 5, 2)
		}},
		{"an add-on that finds no route to a server that is well", "apiserver_unreachable notice", func(c *cluster) {
			c.boot("cp-1")
			every(2, 0, 200, func(when float64) {
				c.addOn(when, `error retrieving resource lock shop/leader: Get "https://10.96.0.1:443/apis/coordination.k8s.io/v1/namespaces/shop/leases/leader": `+refused)
			})
		}},
		{"each member of a rolling restart excuses its own server's waits", "etcd_member_down notice [cp-1] 6/6; etcd_member_down notice [cp-2] 6/6", func(c *cluster) {
			c.boot(machines...)
			for i, machine := range machines[:2] {
				stop := 25 * float64(i)
				c.etcd(machine, stop, "received signal; shutting down")
				c.errors(machine+server, 1, stop, stop+8, dialFailed)
				c.missPeer("cp-3", machine, stop+7)
				c.startEtcd(machine, stop+8)
				c.regainPeer("cp-3", machine, stop+8.2)
				every(0.5, stop+1, stop+4, func(when float64) { c.trace(machine, call{start: when, seconds: 5, step: txnTimedOut}) })
			}
		}},
		{"an add-on that gives up its lease", "lease_lost notice shop/leader", func(c *cluster) {
			c.addOn(0, "failed to renew lease shop/leader: timed out waiting for the condition")
		}},
		{"a controller manager whose token is refused", "unauthenticated degraded", func(c *cluster) {
			c.errors("cp-1"+controllers, 5, 0, 60, `sync "shop/web" failed with Unauthorized`)
		}},
		{"a member that is cut off, while the others keep their quorum", "etcd_member_down degraded [cp-3]; etcd_election notice [cp-1] <etcd_member_down", func(c *cluster) {
			c.boot(machines...)
			c.loseLeader("cp-3", "cp-1", 1)
			for _, peer := range machines[:2] {
				c.missPeer(peer, "cp-3", 0)
				c.missPeer("cp-3", peer, 0)
				c.regainPeer(peer, "cp-3", 40)
				c.regainPeer("cp-3", peer, 40)
			}
		}},
		{"a graceful stop after a failed probe is a kill", "apiserver_killed degraded [cp-2]", func(c *cluster) {
			c.boot("cp-2")
			c.info("cp-2/kubelet", 0, `"Probe failed" probeType="Liveness" pod="kube-system/kube-apiserver-cp-2" probeResult="failure"`)
			c.stopServer("cp-2", 0.2)
			c.unanswered("cp-2", 1, 8, refused)
			c.startServer("cp-2", 6)
		}},
		{"a crash loop that only the kubelet tells of", "apiserver_exited degraded [kube-apiserver-cp-1]", func(c *cluster) {
			c.errors("cp-1/kubelet", 12, 0, 100, `"Error syncing pod, skipping" err="failed with CrashLoopBackOff" pod="kube-system/kube-apiserver-cp-1"`)
		}},
		{"a member that was gone before the log begins", "etcd_member_down degraded " + memberID("cp-2"), func(c *cluster) {
			every(5, 0, 200, func(when float64) {
				c.etcd("cp-1", when, "prober detected unhealthy status", "remote-peer-id", memberID("cp-2"))
			})
		}},
	})
}

func TestLeases(t *testing.T) {
	renewal := func(start float64, client string) call {
		return call{start: start, seconds: 5, path: leasePath, step: txnTimedOut, client: client}
	}
	for name, test := range map[string]struct {
		renewals []call
		want     string
	}{
		"one failed renewal":     {[]call{renewal(0, "holder")}, "at_risk"},
		"two that are far apart": {[]call{renewal(0, "holder"), renewal(30, "holder")}, "at_risk"},
		"two in a row":           {[]call{renewal(0, "holder"), renewal(5, "holder")}, "lost"},
		"kubectl renews nothing": {[]call{renewal(0, "kubectl"), renewal(5, "kubectl")}, ""},
	} {
		var c cluster
		for _, r := range test.renewals {
			c.trace("cp-1", r)
		}
		state := ""
		for _, lease := range c.diagnose(t).Incidents[0].Leases {
			state += string(lease.State)
		}
		testlog.Expect(t, name, state, test.want)
	}
}

func TestAnIncidentListsTheChangeBeforeIt(t *testing.T) {
	var c cluster
	c.audits(1, 0, 30, call{user: operator})
	c.audit("cp-1", call{start: 10, verb: "create", user: "ann", path: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/pears.orchard.example"})
	c.audit("cp-1", call{start: 29, verb: "delete", user: "bob", path: "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/operator"})
	c.audits(1, 30, 40, call{user: operator, status: 403, message: forbidden})
	result := c.diagnose(t)
	testlog.Expect(t, "all changes", len(result.Changes), 2)
	var listed []string
	for _, change := range result.Incidents[0].Changes {
		listed = append(listed, change.Text+" by "+change.Who)
	}
	testlog.Expect(t, "the incident's", fmt.Sprint(listed), "[The ClusterRoleBinding operator was deleted by bob]")
}

func TestUnrecognisedErrorsAreGroupedByPattern(t *testing.T) {
	var c cluster
	for i := range 5 {
		c.error("cp-1"+server, float64(i), fmt.Sprintf(`sync "shop/web-%d" failed after %[1]d tries`, i))
	}
	patterns := c.diagnose(t).UnrecognisedErrors
	testlog.Expect(t, "patterns", len(patterns), 1)
	testlog.Expect(t, "the pattern", fmt.Sprint(patterns[0].Count, " ", patterns[0].Role, " ", patterns[0].Pattern), "5 apiserver sync * failed after * tries")
}
