package diagnose_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestChains(t *testing.T) {
	const lease = "lease_lost degraded kube-system/kube-controller-manager"
	expectScenarios(t, []scenario{
		{"a webhook fills a queue, which costs a lease", "admission_webhook degraded [cp-1] 12/0; queue degraded [cp-1] 0/6 <admission_webhook; " + lease + " <queue", func(c *cluster) {
			c.audits(1, 0, 12, call{seconds: 2, spentOn: "validating-webhook"})
			c.audits(2, 1, 13, call{status: 429, path: leasePath, client: "holder"})
		}},
		{"a webhook that fails at once does not", "admission_webhook degraded check.example.com [cp-1] 0/24; queue degraded [cp-1] 0/6", func(c *cluster) {
			c.errors("cp-1"+server, 0.5, 0.25, 12, webhookDown)
			c.audits(2, 1, 13, call{status: 429})
		}},
		{"nor does a flood of such failures", "admission_webhook degraded check.example.com [cp-1] 0/240; queue degraded [cp-1] 0/6", func(c *cluster) {
			c.errors("cp-1"+server, 0.05, 0.01, 12, webhookDown)
			c.audits(2, 1, 13, call{status: 429})
		}},
		{"a slow webhook is not named after one that is passed over", "admission_webhook degraded [cp-1] 12/0; admission_webhook notice check.example.com [cp-1]", func(c *cluster) {
			c.audits(1, 0, 12, call{seconds: 2, spentOn: "validating-webhook"})
			c.errors("cp-1"+server, 0.5, 0.25, 12, strings.Replace(webhookDown, "failing closed", "failing open", 1))
		}},
		{"many short waits of etcd are not one long one", "", func(c *cluster) {
			every(0.1, 0, 10, func(when float64) {
				c.etcd("cp-1", when, "apply request took too long", "took", "110ms", "prefix", "read-only range ")
			})
		}},
		{"a quota is one incident in two logs", "resource_quota degraded shop/small [cp-1] 0/10", func(c *cluster) {
			const exceeded = `pods "web-1" is forbidden: exceeded quota: small, requested: pods=1, used: pods=2, limited: pods=2`
			c.audits(1, 0, 10, call{verb: "create", path: pods, status: 403, message: exceeded})
			c.errors("cp-1"+controllers, 1, 0, 10, `sync "shop/web" failed with `+exceeded)
		}},
		{"an election after a slow sync is the disk's doing", "etcd_disk notice cp-2 [cp-2] 4/0; etcd_election notice [cp-2] <etcd_disk", func(c *cluster) {
			c.stall("cp-1", 0, 5)
			c.etcd("cp-2", 4, "slow fdatasync", "took", "4s")
			c.loseLeader("cp-1", "cp-2", 2)
		}},
		{"a short sync does not explain a long wait", "etcd_disk notice cp-1 [cp-1]; unknown notice [cp-1] 1/0", func(c *cluster) {
			c.audit("cp-1", call{seconds: 30, verb: "get"})
			c.etcd("cp-1", 2, "slow fdatasync", "took", "1.1s")
		}},
		{"a queue behind a stall is etcd's", "etcd notice [cp-1] 4/0; queue notice [cp-1] 0/1 <etcd", func(c *cluster) {
			c.stall("cp-1", 0, 3)
			c.audit("cp-1", call{start: 2, status: 429})
		}},
		{"a long queue is not, for one short stall in it", "queue degraded [cp-1] 0/60 {fern}; etcd notice [cp-1] 4/0", func(c *cluster) {
			c.stall("cp-1", 10, 3)
			c.audits(0.5, 0, 30, call{status: 429})
		}},
		{"a client's lost lease follows from the server's trouble", "etcd degraded [cp-1] 4/0; " + lease + " <etcd", func(c *cluster) {
			c.stall("cp-1", 0, 10)
			c.unanswered("cp-1", 5, 6, timedOut)
			c.info("cp-1"+controllers, 10, leaseLost)
		}},
		{"two unrelated troubles at once are two", "admission_webhook degraded check.example.com [cp-1] 0/10; etcd_disk degraded cp-2 [cp-2] 4/0", func(c *cluster) {
			c.errors("cp-1"+server, 1, 0, 10, webhookDown)
			c.stall("cp-2", 0, 8)
			c.etcd("cp-2", 8, "slow fdatasync", "took", "8s")
		}},
		{"an error that names the cause outweighs the timing", "etcd_space outage [cp-1] 1/1", func(c *cluster) {
			c.audit("cp-1", call{seconds: 2, spentOn: "validating-webhook", status: 500, message: etcdFull})
		}},
		{"a second witness outweighs a coincidence", "queue degraded [cp-1] 0/6; etcd notice [cp-1] 1/0", func(c *cluster) {
			c.audits(1, 0, 6, call{status: 429})
			c.audit("cp-1", call{start: 5, seconds: 2})
			c.etcd("cp-1", 7, "apply request took too long", "took", "1.4s", "prefix", "read-only range ")
		}},
		{"many scattered requests rank below one burst", "admission_webhook notice [cp-1] 3/0; etcd notice [cp-2] 30/0", func(c *cluster) {
			every(600, 0, 18_000, func(when float64) { c.trace("cp-2", call{start: when, seconds: 0.9}) })
			c.audits(2, 100, 106, call{seconds: 1, spentOn: "validating-webhook"})
		}},
	})
}

// Real troubles outlast the time that the engine looks back on. Each must stay one incident, and end when it does.
func TestLongTroublesAreOneAlarm(t *testing.T) {
	const end = 600
	// around is the traffic of a server that serves nobody from 0 to the end.
	around := func(c *cluster, machine string) {
		c.steadyTraffic(machine, -20, 0)
		c.steadyTraffic(machine, end, end+10)
	}
	for _, s := range []scenario{
		{"a lost quorum", "5 etcd_quorum ongoing; 665 etcd_quorum over", func(c *cluster) {
			c.boot("cp-1")
			for _, peer := range machines[1:] {
				c.missPeer("cp-1", peer, 0)
				c.regainPeer("cp-1", peer, end)
			}
			c.loseLeader("cp-1", "cp-2", 1)
			c.errors("cp-1"+server, 3, 7, end, etcdTimedOut)
			c.unanswered("cp-1", 5, end, timedOut)
			c.info("cp-1"+controllers, 10, leaseLost)
		}},
		{"a server that stays dead", "5 apiserver_killed ongoing; 665 apiserver_killed over", func(c *cluster) {
			c.boot("cp-1")
			around(c, "cp-1")
			c.unanswered("cp-1", 1, end, refused)
			c.startServer("cp-1", end-2)
		}},
		{"a server that is stopped and never started", "145 apiserver_unreachable ongoing; 660 apiserver_unreachable over", func(c *cluster) {
			c.boot("cp-1")
			c.stopServer("cp-1", 0)
			c.unanswered("cp-1", 1, end, refused)
		}},
		{"a dead server that only its peer misses", "25 apiserver_unreachable ongoing; 660 apiserver_unreachable over", func(c *cluster) {
			c.boot("cp-1", "cp-2")
			around(c, "cp-2")
			c.audits(1, -20, end+10, call{verb: "get"})
			c.klog("cp-1"+server, "W", 14, `Resetting endpoints for master service "kubernetes" to [10.0.0.1]`)
		}},
		{"a crash loop that backs off", "5 apiserver_exited ongoing; 665 apiserver_exited over", func(c *cluster) {
			for _, when := range []float64{0, 10, 30, 70, 150, 310} {
				c.error("cp-1"+server, when, `"command failed" err="open /pki/ca.crt: no such file or directory"`)
			}
			c.unanswered("cp-1", 1, end, refused)
			c.startServer("cp-1", end-2)
		}},
		{"a full etcd", "5 etcd_space ongoing; 660 etcd_space over", func(c *cluster) {
			c.audits(2, 0, end, call{status: 500, message: etcdFull, path: leasePath})
		}},
		{"a slow disk", "10 etcd_disk ongoing; 660 etcd_disk over", func(c *cluster) {
			every(4, 0, end, func(when float64) {
				c.stall("cp-1", when, 3)
				c.etcd("cp-1", when+3, "slow fdatasync", "took", "3s")
			})
		}},
		{"a dead webhook", "5 admission_webhook ongoing; 660 admission_webhook over", func(c *cluster) { c.errors("cp-1"+server, 1, 0, end, webhookDown) }},
		{"a removed binding", "5 forbidden ongoing; 660 forbidden over", func(c *cluster) {
			c.audits(1, -30, 0, call{user: operator})
			c.audits(1, 0, end, call{user: operator, status: 403, message: forbidden})
		}},
		{"a peer that stays away", "120 etcd_member_down ongoing; 665 etcd_member_down over", func(c *cluster) {
			c.boot("cp-1")
			c.audits(1, -20, end+10, call{verb: "get"})
			c.missPeer("cp-1", "cp-2", 0)
			c.regainPeer("cp-1", "cp-2", end)
		}},
		{"a node that stays away", "120 node_not_ready ongoing; 665 node_not_ready over", func(c *cluster) {
			c.heartbeats("oak", -100, end+10)
			c.heartbeats("elm", -100, -40)
			c.markNotReady("elm", 0)
			c.taint("elm", 0.1, 5)
			c.heartbeats("elm", end, end+10)
		}},
		{"a node that comes back through another server", "", func(c *cluster) {
			c.heartbeats("oak", -100, end)
			c.heartbeats("elm", -100, -40)
			c.markNotReady("elm", 0)
			c.taint("elm", 0.1, 5, 30, 35)
		}},
		{"a peer's restart, which one machine cannot tell from its death", "", func(c *cluster) {
			c.boot("cp-1")
			c.audits(1, -20, 100, call{verb: "get"})
			c.missPeer("cp-1", "cp-2", 0)
			c.loseLeader("cp-1", "cp-2", 0.1)
			c.regainPeer("cp-1", "cp-2", 40)
		}},
	} {
		var c cluster
		s.logs(&c)
		updates := c.events().follow(diagnose.New(diagnose.Options{Live: true}), at(-600), at(end+200))
		testlog.Expect(t, s.name, alarms(updates), s.want)
	}
}

func TestAMemberThatIsDownForHoursStaysOngoing(t *testing.T) {
	var c cluster
	c.missPeer("cp-1", "cp-2", 0)
	every(60, 5, 3*3600, func(when float64) {
		c.etcd("cp-1", when, "prober detected unhealthy status", "remote-peer-id", memberID("cp-2"))
	})
	incidents := c.diagnose(t).Incidents
	testlog.Expect(t, "incidents", brief(incidents...), "etcd_member_down degraded "+memberID("cp-2"))
	testlog.Expect(t, "state and episodes", fmt.Sprint(incidents[0].State, len(incidents[0].Episodes)), "ongoing1")
}

func TestAFlappingCauseIsOneIncidentThatStaysOpen(t *testing.T) {
	var c cluster
	every(100, 0, 2000, func(when float64) { c.errors("cp-1"+server, 1, when, when+10, webhookDown) })
	updates := c.events().follow(diagnose.New(diagnose.Options{Live: true}), at(0), at(2400))
	testlog.Expect(t, "alarms", alarms(updates), "5 admission_webhook ongoing; 70 admission_webhook over; 105 admission_webhook ongoing; 2030 admission_webhook over")
	testlog.Expect(t, "ids", len(observe.Groups(updates, func(u diagnose.Update) string { return u.Incident.ID })), 1)
	testlog.Expect(t, "episodes", len(updates[len(updates)-1].Incident.Episodes), 20)
}

func TestAnOpenIncidentLastsThroughARestart(t *testing.T) {
	var c cluster
	c.errors("cp-1"+server, 1, 0, 200, webhookDown)
	first, second := diagnose.New(diagnose.Options{Live: true}), diagnose.New(diagnose.Options{Live: true})
	before := c.events().follow(first, at(0), at(60))
	saved, err := first.Save()
	testlog.Must(t, err)
	testlog.Must(t, second.Restore(saved))
	after := c.events().follow(second, at(150), at(400))
	testlog.Expect(t, "updates after the restart", len(after), 1)
	testlog.Expect(t, "alarms", alarms(append(before, after...)), "5 admission_webhook ongoing; 260 admission_webhook over")

	testlog.ExpectError(t, "damaged", diagnose.New(diagnose.Options{}).Restore(saved[:len(saved)/2]), "saved incidents")
	testlog.ExpectError(t, "newer", diagnose.New(diagnose.Options{}).Restore([]byte(`{"format":99}`)), "format 99")
}

func TestHealth(t *testing.T) {
	for _, s := range []scenario{
		{"one slow request", "healthy", func(c *cluster) { c.trace("cp-1", call{seconds: 0.55}) }},
		{"an excerpt that ends in trouble", "unknown", func(c *cluster) { c.error("cp-1"+server, 0, etcdTimedOut) }},
		{"the same trouble, long over", "healthy", func(c *cluster) {
			c.error("cp-1"+server, 0, etcdTimedOut)
			c.info("cp-1"+server, 300, "all is well")
		}},
		{"a client's log", "unknown", func(c *cluster) { c.info("cp-1"+controllers, 0, "all is well") }},
		{"most writers fail", "outage", func(c *cluster) {
			c.steadyTraffic("cp-1", 0, 60)
			for _, client := range []string{"a", "b", "c"} {
				c.audits(1, 20, 60, call{client: client, status: 500, message: "etcdserver: request timed out"})
			}
		}},
	} {
		var c cluster
		s.logs(&c)
		testlog.Expect(t, s.name, string(c.diagnose(t).Health), s.want)
	}
}
