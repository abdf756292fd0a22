package diagnose_test

import (
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// lastingTrouble has eight writes a second wait for etcd, for five minutes.
func lastingTrouble() (c cluster) {
	c.boot("cp-1")
	every(0.125, 0, 300, func(when float64) { c.trace("cp-1", call{start: when, seconds: 0.7}) })
	return c
}

func TestALastingTroubleIsJudgedLessOftenAndLosesNothing(t *testing.T) {
	c := lastingTrouble()
	logs, engine := c.events(), diagnose.New(diagnose.Options{Live: true})
	updates := logs.follow(engine, at(-600), at(250))
	testlog.Expect(t, "postponed in mid-trouble", engine.Postponed(), 55*time.Second)

	updates = append(updates, logs.follow(engine, at(250), at(400))...)
	testlog.Expect(t, "alarms", alarms(updates), "5 etcd ongoing; 365 etcd over")
	testlog.Expect(t, "incident", brief(updates[len(updates)-1].Incident), brief(c.diagnose(t).Incidents...))
}

func TestNewsDuringALastingTroubleIsJudgedAtOnce(t *testing.T) {
	refusals := func(c *cluster, seconds, from, to float64) {
		c.audits(seconds, from, to, call{client: "stale", status: 401})
	}
	for _, s := range []scenario{
		{"a new error", "205 admission_webhook ongoing", func(c *cluster) { c.errors("cp-1"+server, 1, 200, 220, webhookDown) }},
		{"a second kill", "105 apiserver_killed ongoing; 165 apiserver_killed over; 205 apiserver_killed ongoing", func(c *cluster) {
			c.boot("cp-2")
			c.startServer("cp-2", 101)
			c.startServer("cp-2", 201)
		}},
		{"an error that comes back", "5 admission_webhook ongoing; 160 admission_webhook over; 205 admission_webhook ongoing", func(c *cluster) {
			c.errors("cp-1"+server, 1, 0, 100, webhookDown)
			c.errors("cp-1"+server, 1, 200, 220, webhookDown)
		}},
		{"a trickle that becomes a wave", "210 unauthenticated ongoing", func(c *cluster) {
			refusals(c, 5, -200, 200)
			refusals(c, 0.1, 200, 220)
		}},
		{"steady traffic that stops", "215 apiserver_stalled ongoing", func(c *cluster) {
			c.steadyTraffic("cp-2", 0, 300)
			c.steadyTraffic("cp-3", 0, 200)
			c.steadyTraffic("cp-3", 212, 300)
		}},
	} {
		c := lastingTrouble()
		s.logs(&c)
		logs, engine := c.events(), diagnose.New(diagnose.Options{Live: true})
		updates := logs.follow(engine, at(-600), at(200))
		testlog.ExpectBetween(t, s.name+": postponed before it", engine.Postponed(), time.Second, time.Minute)
		updates = append(updates, logs.follow(engine, at(200), at(240))...)
		others := observe.Only(updates, func(u diagnose.Update) bool { return u.Incident.Cause != "etcd" })
		testlog.Expect(t, s.name, alarms(others), s.want)
	}
}

func TestALastingTroubleThatComesBackAfterSilenceIsNews(t *testing.T) {
	c := lastingTrouble()
	every(0.07, 3615, 3700, func(when float64) { c.trace("cp-1", call{start: when, seconds: 0.7}) })
	updates := c.events().follow(diagnose.New(diagnose.Options{Live: true}), at(-600), at(3700))
	testlog.Expect(t, "alarms", alarms(updates), "5 etcd ongoing; 365 etcd over; 3620 etcd ongoing")
}

func TestATroubleThatLooksLikeMoreOfTheSameKeepsItsOwnCause(t *testing.T) {
	const state = "/api/v1/namespaces/shop/configmaps/state"
	c := lastingTrouble()
	every(55, 85, 300, func(when float64) {
		c.trace("cp-1", call{start: when, seconds: 2, path: state})
		every(0.2, when+0.1, when+0.6, func(when float64) { c.trace("cp-1", call{start: when, seconds: 0.6, path: state}) })
	})
	last := make(map[diagnose.Cause]*diagnose.Incident)
	for _, u := range c.events().follow(diagnose.New(diagnose.Options{Live: true}), at(-600), at(600)) {
		last[u.Incident.Cause] = u.Incident
	}
	want := "etcd degraded [cp-1] 2400/0; conflicts notice configmaps/shop/state [cp-1] 16/0 {fern}"
	testlog.Expect(t, "incidents", brief(last["etcd"], last["conflicts"]), want)
}
