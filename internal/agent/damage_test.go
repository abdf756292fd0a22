package agent

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

const (
	etcdLine      = `{"level":"info","ts":"2026-05-12T07:00:01.123Z","caller":"mvcc/index.go:189","msg":"compact tree index","revision":7}`
	recordMessage = "update secrets shop/db: 200 after 1.25s (etcd)"
)

func TestTwoAgentsGiveAMembersLineTwoIDs(t *testing.T) {
	const etcdText = "2026-05-12 07:00:01.123456 I | mvcc: store.index: compact 7"
	for _, c := range []struct {
		record testlog.Map
		ids    int
	}{
		{testlog.Map{"log", etcdLine}, 2},
		{testlog.Map{"log", etcdText}, 2},
		{testlog.Map{"log", etcdLine, "path", "/var/log/etcd-main.log"}, 2},
		// These say whose they are, so an agent that reads them again after losing its state gives the same id.
		{testlog.Map{"log", etcdLine, "path", "/var/log/pods/kube-system_etcd-cp1_0a1b/etcd/0.log"}, 1},
		{testlog.Map{"MESSAGE", etcdLine, "_HOSTNAME", "cp1"}, 1},
		{testlog.Map{"log", head + "x"}, 1},
		{testlog.Map{"log", testlog.AuditWithBodies(8)}, 1},
	} {
		ids := map[string]bool{}
		for range 2 {
			r := newRig(t, "state_dir", t.TempDir())
			r.flush(Done, testlog.Record(testlog.ReadAt, c.record))
			r.kill()
			r.flush(Done, testlog.Record(testlog.ReadAt.Add(time.Minute), c.record))
			for _, ev := range r.events() {
				ids[ev.Get("id")] = true
			}
		}
		testlog.Expect(t, fmt.Sprintf("ids of %.80v", c.record), len(ids), c.ids)
	}
}

// cutters make the record of one piece of a line.
var cutters = map[string]func(piece string, isLast bool) testlog.Map{
	"journald": func(piece string, isLast bool) testlog.Map {
		return slices.Concat(testlog.Map{"MESSAGE", piece, "_PID", "7"}, unless(isLast, "_LINE_BREAK", "line-max"))
	},
	"journald in lower case": func(piece string, isLast bool) testlog.Map {
		return slices.Concat(testlog.Map{"message", piece}, unless(isLast, "line_break", "line-max"))
	},
	"Docker's journald driver": func(piece string, isLast bool) testlog.Map {
		return slices.Concat(testlog.Map{"MESSAGE", piece, "CONTAINER_ID", "c1", "PRIORITY", "6"}, unless(isLast, "CONTAINER_PARTIAL_MESSAGE", "true"))
	},
	"Docker's fluentd driver": func(piece string, isLast bool) testlog.Map {
		return testlog.Map{"log", piece, "container_id", "c1", "source", "stdout", "partial_message", "true", "partial_last", fmt.Sprint(isLast)}
	},
	"syslog": func(piece string, _ bool) testlog.Map {
		return testlog.Map{"log", "May 12 07:00:01 cp1 k3s[7]: " + piece}
	},
}

func unless(isLast bool, pair ...any) testlog.Map {
	if isLast {
		return nil
	}
	return pair
}

func piecesOf(line, cutter string) (records [][]byte) {
	pieces := slices.Collect(slices.Chunk([]byte(line), 16<<10))
	for i, piece := range pieces {
		readAt := testlog.ReadAt.Add(time.Duration(i) * time.Millisecond)
		records = append(records, testlog.Record(readAt, cutters[cutter](string(piece), i == len(pieces)-1)))
	}
	return records
}

func TestCutAuditRecordIsJoinedAndLeavesNoBody(t *testing.T) {
	for cutter := range cutters {
		t.Run(cutter, func(t *testing.T) {
			dir := t.TempDir()
			r := newRig(t, "state_dir", dir)
			pieces := piecesOf(testlog.AuditWithBodies(40_000), cutter)
			for _, piece := range pieces {
				r.flush(Done, piece)
				r.expectNoBodyIn(dir)
				r.kill()
			}
			r.flush(Done, slices.Concat(pieces...))
			r.expectNoBodyIn(dir)
			r.expect("message", recordMessage+" "+recordMessage)
			r.expect("problem", " ")
		})
	}
}

func TestAnotherContainersLineDoesNotEndACutRecord(t *testing.T) {
	other := testlog.Record(testlog.ReadAt, testlog.Map{"MESSAGE", head + "x", "CONTAINER_ID", "c1", "PRIORITY", "3"})
	pieces := slices.Insert(piecesOf(testlog.AuditWithBodies(40_000), "Docker's journald driver"), 1, other)
	testlog.Expect(t, "messages", testlog.Column(throughPlugin(t, pieces), "message"), "x "+recordMessage)
}

func TestAPieceWithoutItsStartIsSentAtAnExitAndLeavesAGapAtAKill(t *testing.T) {
	for piece, want := range map[string]string{"the middle of a line": "the middle of a line", `"k":"` + testlog.Secret: "…"} {
		dir := t.TempDir()
		r := newRig(t, "state_dir", dir)
		r.flush(Done, testlog.Record(testlog.ReadAt, cutters["journald"](piece, false)))
		r.Close()
		testlog.Must(t, r.start())
		r.flush(Done, testlog.Record(testlog.ReadAt.Add(time.Second), cutters["journald"](piece, false)))
		r.expectNoBodyIn(dir)
		r.kill()
		r.wait(time.Minute)
		r.expect("message", want+" …")
		r.expect("problem", "incomplete incomplete")
	}
}
