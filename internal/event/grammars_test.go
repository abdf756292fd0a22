package event

import (
	"strconv"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// expectRoundTrip checks that each event of a log is valid, and comes back whole from its JSON.
func expectRoundTrip(t *testing.T, log string) {
	encodeAll(parser.SplitAuto, []assemble.Line{{Text: log}}, func(_ string, line []byte) {
		expectValid(t, line)
		decoded, err := Decode(string(line))
		testlog.Must(t, err)
		var enc Encoder
		testlog.Expect(t, "encoded again", string(enc.Append(nil, decoded)), string(line))
	})
}

func TestEventsOfIncidentsAndCasesRoundTrip(t *testing.T) {
	for _, name := range append(testlog.Names("logs/incidents/*/*.log.gz"), testlog.Names("cases/*.log")...) {
		expectRoundTrip(t, testlog.Read(name))
	}
}

// addOneOfEachKind seeds a fuzzer with one entry for each kind and cause in some logs.
func addOneOfEachKind(f *testing.F, pattern string) {
	seen := make(map[string]bool)
	for _, name := range testlog.Names(pattern) {
		encodeAll(parser.SplitAuto, []assemble.Line{{Text: testlog.Read(name)}}, func(raw string, line []byte) {
			ev := testlog.Events(f, string(line))[0]
			if sort := ev.Get("kind") + ev.Get("cause.class") + ev.Get("trouble.reason"); !seen[sort] {
				seen[sort] = true
				f.Add(raw)
			}
		})
	}
}

// addCorpus seeds a fuzzer with the inputs that its earlier runs found.
func addCorpus(f *testing.F) {
	for _, quoted := range testlog.Lines("corpus/" + f.Name() + ".txt.gz") {
		input, err := strconv.Unquote(quoted)
		testlog.Must(f, err)
		f.Add(input)
	}
}

func FuzzAuditRecord(f *testing.F) {
	addOneOfEachKind(f, "logs/incidents/v1.33-v2/audit.log.gz")
	record := testlog.AuditWithBodies(8)
	f.Add(record)
	f.Add(record[len(record)/2:])
	f.Add("{\n  " + strings.ReplaceAll(record[1:], `,"re`, ",\n  \"re"))
	addCorpus(f)
	f.Fuzz(expectRoundTrip)
}

func FuzzDatastoreLine(f *testing.F) {
	addOneOfEachKind(f, "logs/incidents/v1.33-v2/etcd?.log.gz")
	addOneOfEachKind(f, "cases/silent-kine.log")
	f.Add(`2019-11-05 10:00:03.123456 W | etcdserver: read-only range request "key:\"/a\" " with result "size:5" took too long (3.4s) to execute`)
	f.Add("2019-11-05 10:00:03.123456 W | etcdserver: failed to send out heartbeat on time (exceeded the 100ms timeout for 1s, to 9e)")
	f.Add("raft2020/06/01 10:00:03 INFO: raft.node: aa lost leader bb at term 3")
	addCorpus(f)
	f.Fuzz(expectRoundTrip)
}

func FuzzKnownMessage(f *testing.F) {
	addOneOfEachKind(f, "cases/*.log")
	for _, name := range []string{"headerless-cloud-line", "old-http-line", "pager-cut-header", "localised-journal-k0s", "grpc-entry-split"} {
		f.Add(testlog.Read("cases/" + name + ".log"))
	}
	addCorpus(f)
	f.Fuzz(expectRoundTrip)
}
