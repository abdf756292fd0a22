package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A recordedLog is one file of a control plane, and how far it has been played.
type recordedLog struct {
	tag    string
	lines  []string
	times  []time.Time
	played int
}

// newRecordedLog tags a file such as cp-1/etcd.log.gz as the DaemonSet would.
func newRecordedLog(name, text string) *recordedLog {
	machine := path.Base(path.Dir(name))
	program, _, _ := strings.Cut(path.Base(name), ".")
	log := &recordedLog{tag: fmt.Sprintf("klog.var.log.containers.%s-%s_kube-system_%[1]s-%[3]s.log", program, machine, strings.Repeat("a", 64))}
	if program == "audit" {
		log.tag = "klog.kube-apiserver-" + machine + ".log.audit"
	}
	var latest time.Time
	for line := range strings.Lines(text) {
		if at := writtenAt(line); at.After(latest) {
			latest = at
		}
		log.lines = append(log.lines, strings.TrimSuffix(line, "\n"))
		log.times = append(log.times, latest)
	}
	return log
}

// writtenAt returns zero for a line that does not say. The recordings are from 2026.
func writtenAt(line string) time.Time {
	for _, key := range []string{`"stageTimestamp":"`, `"ts":"`} {
		if _, rest, found := strings.Cut(line, key); found {
			stamp, _, _ := strings.Cut(rest, `"`)
			at, _ := time.Parse(time.RFC3339, stamp)
			return at
		}
	}
	const layout = "0102 15:04:05.000000"
	if len(line) <= len(layout) {
		return time.Time{}
	}
	at, _ := time.Parse("2006"+layout, "2026"+line[1:][:len(layout)])
	return at
}

// A replay is an agent that tails recorded logs as they were written.
type replay struct {
	*rig
	logs []*recordedLog
}

func newReplay(t *testing.T, logs []*recordedLog, start time.Time, options ...string) *replay {
	usual := []string{"diagnose", "on", "state_dir", t.TempDir(), "kinds", "incident"}
	r := &replay{rig: newRig(t, append(usual, options...)...), logs: logs}
	r.cfg.Parser.Now = func() time.Time { return r.time }
	r.time = start
	r.kill()
	return r
}

// playUntil flushes once a second.
func (r *replay) playUntil(end time.Time) {
	for r.time.Before(end) {
		for _, log := range r.logs {
			written, _ := slices.BinarySearchFunc(log.times, r.time, time.Time.Compare)
			var chunk []byte
			for ; log.played < written; log.played++ {
				chunk = append(chunk, testlog.Record(r.time, testlog.Map{"log", log.lines[log.played]})...)
			}
			if chunk != nil {
				testlog.Expect(r.t, "the result of a flush", r.Flusher.Flush(context.Background(), log.tag, chunk), Done)
			}
		}
		r.wait(time.Second)
	}
}

func (r *replay) reload() {
	r.Close()
	testlog.Must(r.t, r.start())
}

// alarms returns the events of the incidents that would notify somebody.
func (r *replay) alarms() []testlog.Event {
	return slices.DeleteFunc(r.events(), func(ev testlog.Event) bool {
		return ev.Get("incident.severity") == "notice" || ev.Get("incident.caused_by") != ""
	})
}

// recordedLogs returns the logs of the machines of a recorded control plane that match a pattern.
func recordedLogs(run, machines string) (logs []*recordedLog) {
	for _, name := range testlog.Names(path.Join("logs/control-planes", run, machines, "*.gz")) {
		logs = append(logs, newRecordedLog(name, testlog.Read(name)))
	}
	return logs
}

// replayOf returns an agent that starts to tail one machine of the recording v1.33 shortly before a phase.
func replayOf(t *testing.T, machine, phase string) (r *replay, start time.Time) {
	var phases []testlog.Phase
	testlog.Must(t, json.Unmarshal([]byte(testlog.Read("logs/control-planes/v1.33/truth.json")), &phases))
	start = phases[slices.IndexFunc(phases, func(p testlog.Phase) bool { return p.Phase == phase })].Start
	from := start.Add(-12 * time.Second)
	logs := recordedLogs("v1.33", machine)
	for _, log := range logs {
		log.played, _ = slices.BinarySearchFunc(log.times, from, time.Time.Compare)
	}
	return newReplay(t, logs, from), start
}

// causes returns the causes of the alarms, each once.
func (r *replay) causes() string {
	return strings.Join(slices.Compact(slices.Sorted(strings.FieldsSeq(testlog.Column(r.alarms(), "incident.cause")))), " ")
}

func TestARecordedPhaseGivesItsAlarmWheneverTheAgentIsRestarted(t *testing.T) {
	for _, c := range []struct{ phase, machine, want string }{
		{"rolling-restart", "cp-1", ""},
		{"apiserver-killed", "cp-3", "apiserver_killed"},
		{"crash-loop", "cp-2", "apiserver_exited"},
		{"quorum-lost", "cp-3", "etcd_quorum"},
	} {
		r, start := replayOf(t, c.machine, c.phase)
		for i, after := range []time.Duration{3 * time.Second, 9 * time.Second, 15 * time.Second} {
			r.playUntil(start.Add(after))
			[]func(){r.reload, r.kill}[i%2]()
		}
		r.playUntil(start.Add(36 * time.Second))
		r.Close()
		testlog.Expect(t, "alarms in "+c.phase, r.causes(), c.want)
	}
}
