package stall

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

func observe(d *Detector, writer string, ev *parser.Event, now time.Duration) []*event.Event {
	if !IsWait(&event.Event{Event: ev}) {
		return nil
	}
	w := WaitOf(writer, &event.Event{Event: ev})
	return d.Observe(&w, now)
}

func stallsIn(log string) (stalls []event.Stall) {
	d := NewDetector()
	var ended []*event.Event
	for ev := range parser.Events(strings.Lines(log), parser.Options{}) {
		ended = append(ended, observe(d, "", ev, 0)...)
	}
	for _, ev := range append(ended, d.Flush()...) {
		stalls = append(stalls, *ev.Stall)
	}
	return stalls
}

func TestClusterStalls(t *testing.T) {
	for name, want := range map[string]int{testlog.ClusterA: 5, testlog.ClusterB: 4, testlog.ClusterC: 0} {
		testlog.Expect(t, name, len(stallsIn(testlog.Read(name))), want)
	}
	s := stallsIn(testlog.Read(testlog.ClusterB))[1]
	testlog.Expect(t, "second of b", fmt.Sprint(s.Start.Format(time.StampMilli), s.Duration, s.Requests, s.LeaderLeases, s.Components, len(s.TraceNumbers)),
		"Mar 30 17:58:06.0961.100188938s 4 4 [kube-controller-manager kube-scheduler kube-vip] 5")
}

func TestLabStallsFallWhereEtcdWasStopped(t *testing.T) {
	for _, name := range testlog.Names("logs/lab/*.log") {
		stalls := stallsIn(testlog.Read(name))
		testlog.Expect(t, name+" has stalls", len(stalls) >= 3, !strings.Contains(name, "v0"))
		for _, s := range stalls {
			inPhase, middle := false, s.Start.Add(s.Duration/2)
			for _, phase := range testlog.Truth(name) {
				inPhase = inPhase || phase.Cause == "etcd" && phase.Start.Before(middle) && middle.Before(phase.End)
			}
			if !inPhase {
				t.Errorf("%s: the stall %+v is in no phase that paused etcd", name, s)
			}
		}
	}
}

func TestStallCountsRequestsNotBlocks(t *testing.T) {
	two := testlog.Read("cases/two-requests-no-stall.log")
	testlog.Expect(t, "stalls of two requests", len(stallsIn(two)), 0)
	four := stallsIn(two + two)
	testlog.Expect(t, "traces and requests of four", fmt.Sprint(len(four[0].TraceNumbers), four[0].Requests), "8 4")
}

func TestOnlyAWaitForEtcdMakesAStall(t *testing.T) {
	for _, run := range []string{"v1.29-v0", "v1.33-v2", "v1.34-v2"} {
		stalls := stallsIn(testlog.Read("logs/incidents/" + run + "/apiserver.log.gz"))
		testlog.ExpectBetween(t, "stalls of "+run, len(stalls), 5, 50)
		for _, s := range stalls {
			// A frozen or starved server cannot tell its own pause from etcd's.
			clients := strings.Join(s.Components, " ")
			if !strings.Contains(clients, "lab-etcd-") && !strings.Contains(clients, "lab-apiserver-") {
				t.Errorf("%s: a stall of %s, want one of a phase that held up etcd or the server", run, clients)
			}
		}
	}
}

type trace struct {
	writer, class string
	start, length int // seconds
}

// detect returns the length and size of each stall.
func detect(traces []trace, end func(*Detector) []*event.Event) (found string) {
	d := NewDetector()
	var ended []*event.Event
	for _, tr := range traces {
		ended = append(ended, observe(d, tr.writer, &parser.Event{
			Trace: &parser.Trace{Start: testlog.ReadAt.Add(time.Duration(tr.start) * time.Second), Duration: time.Duration(tr.length) * time.Second}, Cause: &parser.Cause{Class: tr.class},
		}, time.Minute)...)
	}
	for _, ev := range append(ended, end(d)...) {
		found += fmt.Sprintf("%v/%d ", ev.Stall.Duration, ev.Stall.Requests)
	}
	return found
}

func TestRules(t *testing.T) {
	everySecond := func(n, length int) (traces []trace) {
		for start := range n {
			traces = append(traces, trace{"", "etcd", start, length})
		}
		return traces
	}
	for name, c := range map[string]struct {
		traces []trace
		want   string
	}{
		"a chain":              {[]trace{{"", "storage", 0, 2}, {"", "webhook", 1, 2}, {"", "etcd", 1, 3}, {"", "storage", 3, 2}}, "5s/3 "},
		"two are too few":      {everySecond(2, 2), ""},
		"storage alone":        {[]trace{{"", "storage", 0, 2}, {"", "storage", 0, 2}, {"", "storage", 0, 2}}, ""},
		"a gap":                {append(everySecond(2, 2), trace{"", "etcd", 4, 2}), ""},
		"writers stay apart":   {append(everySecond(2, 2), trace{"b", "etcd", 0, 2}), ""},
		"cut after a minute":   {everySecond(130, 2), "1m0s/59 1m0s/59 13s/12 "},
		"minute-long timeouts": {everySecond(40, 60), "1m30s/31 1m8s/9 "},
	} {
		testlog.Expect(t, name, detect(c.traces, (*Detector).Flush), c.want)
	}
	testlog.Expect(t, "still waiting", detect(everySecond(3, 2), func(d *Detector) []*event.Event { return d.Expire(59 * time.Second) }), "")
	testlog.Expect(t, "expired", detect(everySecond(3, 2), func(d *Detector) []*event.Event { return d.Expire(time.Minute) }), "4s/3 ")
}
