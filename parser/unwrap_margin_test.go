package parser_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestAMarginGivesTheCleanResult(t *testing.T) {
	record := testlog.AuditWithBodies(8)
	const etcd = `{"level":"warn","ts":"2026-05-12T07:00:01.123Z","caller":"wal/wal.go:808","msg":"slow fdatasync","took":"1.1s"}`
	klog := []string{head + "a", head + `"m" k=<`, "\t" + etcd, "\t" + head + "quoted", " >", head + "b"}
	logs := map[string][]string{
		"audit":       {record, record, record},
		"etcd":        {etcd, etcd},
		"etcd's text": {"2026-05-12 07:00:01.123456 W | wal: x", "raft2026/05/12 07:00:02 INFO: y", "2026-05-12 07:00:03.123456 W | wal: z"},
		"kine":        {`time="2026-05-12T07:00:01Z" level=error msg="a"`, `time="2026-05-12T07:00:02Z" level=error msg="b"`},
		"klog's JSON": {`{"ts":1778569201000.1,"msg":"a","v":0}`, `{"ts":1778569201000.2,"msg":"b","v":0}`},
		"klog":        klog,
		"CRI":         testlog.Wrap(append(klog, record), testlog.Forms["cri"]),
		"Docker":      testlog.Wrap(append(klog, record), testlog.Forms["docker"]),
		"journald":    testlog.Wrap([]string{etcd, record, etcd}, testlog.Forms["journald"]),
	}
	margins := map[string]func(number int) string{
		"spaces": func(int) string { return "    " },
		"a tab":  func(int) string { return "\t" },
		"cat -n": func(number int) string { return fmt.Sprintf("%6d\t", number*333_333-333_332) },
		"a hole": func(int) string { return strings.Repeat("\x00", 5000) },
	}
	for logName, lines := range logs {
		for marginName, margin := range margins {
			var moved []string
			for i, line := range lines {
				moved = append(moved, margin(i+1)+line)
			}
			expectSame(t, logName+" after "+marginName, content(parse(moved...)), content(parse(lines...)))
		}
	}
}

func TestATornRecordTakesNoLineOfAnother(t *testing.T) {
	record := testlog.AuditWithBodies(2000)
	events := parse(record[:1500], record, record[:1500], "a plain line", record[:1500], head+"x")
	expectNoSecret(t, "torn", events)
	var problems []string
	for _, ev := range events {
		problems = append(problems, ev.Problem)
	}
	expect(t, "problems", problems, []string{"incomplete", "", "incomplete", "", "incomplete", ""})
}
