package report

import (
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// follow gives a Follower a server's log in two parts, and then lets the wall clock run on.
func follow(t *testing.T, asJSON bool) (printed string, final *Report) {
	t.Helper()
	var out strings.Builder
	clock := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	f := NewFollower(NewCollector(Options{LeaseDeadline: 10 * time.Second}), &out, asJSON, func() time.Time { return clock })
	wait := func(seconds int) {
		for range seconds {
			clock = clock.Add(time.Second)
			testlog.Must(t, f.Sync(true))
		}
	}
	log := testlog.Read("exports/plain/kube-apiserver-cp-2.log")
	half := strings.Index(log, "\nI1225 21:11:0")
	feed(t, f, testlog.WriteFile(t, "cp-2.log", log[:half]))
	wait(1)
	testlog.Expect(t, "printed while a backlog may still be coming", out.String(), "")
	wait(1)
	feed(t, f, testlog.WriteFile(t, "cp-2.log", log[half:]))
	wait(600)
	final, err := f.Report()
	testlog.Must(t, err)
	return out.String(), final
}

func TestFollowerPrintsEachChangeOnce(t *testing.T) {
	printed, final := follow(t, false)
	for _, text := range []string{"ENDED    degraded etcd:", "21:10:07 slow       3.44s  LIST pods by inventory-exporter on cp-2: "} {
		testlog.Expect(t, text+" in\n"+printed, strings.Count(printed, text), 1)
	}
	testlog.ExpectContains(t, printed, "OPENED ", "kube-system/kube-controller-manager")
	testlog.Expect(t, "slow requests in the report", final.Requests.Count, 57)
}

func TestFollowerPrintsOnlyIncidentsAsJSON(t *testing.T) {
	printed, final := follow(t, true)
	worst := testlog.Where(testlog.Events(t, printed), "incident.id", final.Incidents[0].ID)
	testlog.Expect(t, "first and last", worst[0].Get("incident.transition")+" "+worst[len(worst)-1].Get("incident.transition"), "opened ended")
	testlog.Expect(t, "kind", worst[0].Get("kind"), event.KindIncident)
}

func TestFollowerWaitsForTheSlowestBacklog(t *testing.T) {
	c := new(followed)
	read := func(server string, seconds ...int) {
		for _, second := range seconds {
			line := &parser.Event{Time: noon.Add(time.Duration(second) * time.Second), Level: parser.LevelInfo, Server: server}
			c.noteTime(&event.Event{Event: line, Origin: new(event.Origin)}, noon)
		}
	}
	read("short", -900, 0)
	testlog.Expect(t, "at the first look", c.watermark(noon), time.Time{})
	read("long", -800, -500)
	read("slow clock", -700, -699)
	testlog.Expect(t, "in a backlog", c.watermark(noon).Sub(noon), -500*time.Second-settle)
	testlog.Expect(t, "a minute after it", c.watermark(noon.Add(time.Minute)).Sub(noon), time.Minute-settle)
}
