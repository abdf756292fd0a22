package chunk

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

type m = testlog.Map

func newReader(options ...string) *Reader {
	cfg, err := config.Load(testlog.Lookup(options...))
	if err != nil {
		panic(err)
	}
	return NewReader(Keys{Text: cfg.TextKeys, Source: cfg.SourceKeys})
}

func readAll(r *Reader, chunk string) (records []Record, err error) {
	r.Reset("tag", chunk, event.ID{})
	for record := r.Next(); record != nil; record = r.Next() {
		records = append(records, *record)
	}
	return records, r.Err()
}

func chunkOf(bodies ...any) (chunk string) {
	for _, body := range bodies {
		chunk += string(testlog.Record(testlog.ReadAt, body))
	}
	return chunk
}

func keysOf(r Record) string { return r.Meta.(*event.Origin).Keys }

func TestRealChunksGiveTheSameLines(t *testing.T) {
	log := testlog.Lines(testlog.ClusterB)
	first := slices.IndexFunc(log, func(line string) bool { return strings.HasPrefix(line, "I0330 17:56:13.163277") })
	r := newReader()
	for _, name := range testlog.Names("chunks/*") {
		records, err := readAll(r, testlog.Read(name))
		testlog.Must(t, err)
		var lines []string
		for _, record := range records {
			lines = append(lines, strings.TrimSuffix(record.Text, "\n"))
			fromRuntime := strings.Contains(name, "cri") || strings.Contains(name, "docker")
			testlog.Expect(t, name+" has the runtime's time", record.RuntimeTime, fromRuntime)
			testlog.Expect(t, name+" year", record.Time.Year(), 2026)
		}
		testlog.Expect(t, name, testlog.Join(lines), testlog.Join(log[first:first+41]))
	}
}

// The bodies go through one chunk in every order, as the reader reuses what it learnt from the last.
func TestRecords(t *testing.T) {
	const stamp = "2026-03-30T17:56:15Z"
	cases := []struct {
		body any
		want string
	}{
		{m{"log", "a"}, `"a" tag`},
		{m{"log", []byte("bin\xff\x00")}, `"bin\xff\x00" tag`},
		{m{"log", 1}, `no text tag ,"record":{"log":1}`},
		{m{"msg", "b", "message", "a"}, `"a" tag ,"record":{"msg":"b"}`},
		{m{"log", nil, "MESSAGE", "a", "_PID", "7"}, `"a" tag|7 runtime ,"record":{"log":null,"_PID":"7"}`},
		{m{"time", stamp, "stream", "stderr", "_p", "P", "log", "a"}, `"a" tag|stderr runtime`},
		{m{"time", stamp, "stream", "stdout", "logtag", "P", "message", "a"}, `"a" tag|stdout runtime partial`},
		{m{"time", "0001-01-01T00:00:00Z", "stream", "stderr", "log", "a"}, `"a" tag|stderr`},
		{m{"time", stamp, "log", "a"}, `"a" tag ,"record":{"time":"` + stamp + `"}`},
		{m{"log", "a", "kubernetes", m{"pod_name", "p", "labels", m{"a", "b"}}}, `"a" tag|p ,"kubernetes":{"pod_name":"p","labels":{"a":"b"}}`},
		{m{"log", "a", "kubernetes", "x", "stream", 1}, `"a" tag|` + "\x01" + ` ,"record":{"kubernetes":"x","stream":1}`},
		{
			m{"log", "a", "log", "b", 1, math.NaN(), "k", []any{true, -2, 1.5, uint64(math.MaxUint64), m{}}, "k", m{"", 1, "", 2}},
			`"a" tag ,"record":{"log":"b","1":"NaN","k":[true,-2,1.5,18446744073709551615,{}],"k_2":{"":1,"_2":2}}`,
		},
		{m{}, `no text tag`},
		{"text", `no text tag ,"record":{"value":"text"}`},
		{
			m{"ts", 1798219166756.5813, "caller", "a.go:1", "msg", "m", "v", 0, "path", "/api", "file", "/a.log"},
			`"{\"ts\":1798219166756.5813,\"caller\":\"a.go:1\",\"msg\":\"m\",\"v\":0,\"path\":\"/api\"}" tag|/a.log ,"record":{"file":"/a.log"}`,
		},
		{m{"caller", "a.go:1", "msg", "m"}, `"{\"caller\":\"a.go:1\",\"msg\":\"m\",\"ts\":1798243200000}" tag`},
		{m{"level", "info", "ts", 1.5, "msg", "etcd"}, `"etcd" tag ,"record":{"level":"info","ts":1.5}`},
	}
	for _, before := range cases {
		for _, c := range cases {
			records, err := readAll(newReader(), chunkOf(before.body, c.body))
			testlog.Must(t, err)
			r, got := records[1], "no text"
			if r.HasText {
				got = fmt.Sprintf("%q", r.Text)
			}
			got += " " + strings.ReplaceAll(r.Source, "\x00", "|") + map[bool]string{true: " runtime"}[r.RuntimeTime] + map[bool]string{true: " partial"}[r.Partial]
			testlog.Expect(t, fmt.Sprint("after ", before.body), strings.TrimSpace(got+" "+keysOf(r)), c.want)
		}
	}
}

func TestTextThatLooksLikeAnEnvelopeIsNotUnwrappedTwice(t *testing.T) {
	const text = "2026-05-12T07:00:01Z stdout F inner"
	records, err := readAll(newReader(), chunkOf(testlog.Map{"stream", "stderr", "_p", "F", "log", text}, testlog.Map{"stream", "stderr", "log", text}, testlog.Map{"log", text}))
	testlog.Must(t, err)
	var raws []string
	a := assemble.New(assemble.Options{}, func(e *assemble.Entry) { raws = append(raws, e.Raw()) })
	for i := range records {
		a.Add(&records[i].Line)
		a.Flush()
	}
	testlog.Expect(t, "texts", strings.Join(raws, "|"), text+"|"+text+"|inner")
}

func TestServerOfARecord(t *testing.T) {
	for want, body := range map[string]testlog.Map{
		"pod": {"log", "x", "kubernetes", testlog.Map{"host", "node", "pod_name", "pod"}}, "node": {"log", "x", "kubernetes", testlog.Map{"host", "node"}},
		"edge-1": {"MESSAGE", "x", "_HOSTNAME", "edge-1"}, "cp-2": {"log", "x", "path", "/logs/cp-2.log"}, "": {"log", "x"},
	} {
		records, err := readAll(newReader(), chunkOf(body))
		testlog.Must(t, err)
		testlog.Expect(t, "server", records[0].Meta.(*event.Origin).Server, want)
	}
}

func TestNestedTextKey(t *testing.T) {
	r := newReader("text_key", "$properties['log']", "source_keys", "$properties['pod']")
	records, _ := readAll(r, chunkOf(m{"properties", m{"pod", "p", "log", "a"}}, m{"properties", m{"pod", "q"}}, m{"properties", m{"log", "b"}}))
	var got []string
	for _, r := range records {
		got = append(got, fmt.Sprintf("%v %s %q%s", r.HasText, r.Text, r.Source, keysOf(r)))
	}
	testlog.Expect(t, "records", testlog.Join(got), `true a "tag\x00p","record":{"properties":{"pod":"p"}}
false  "tag\x00q","record":{"properties":{"pod":"q"}}
true b "tag","record":{"properties":{}}
`)
}

func TestTimes(t *testing.T) {
	for stamp, want := range map[any]time.Time{1774893375: time.Unix(1774893375, 0), 1774893375.25: time.Unix(1774893375, 25e7), 0: {}, 1e300: {}} {
		chunk, _ := msgpack.Marshal([]any{stamp, m{"log", "a"}})
		records, err := readAll(newReader(), string(chunk))
		testlog.Must(t, err)
		testlog.Expect(t, fmt.Sprint(stamp), records[0].Time.UTC(), want.UTC())
	}
}

func TestDeepNestingIsCutAndMarked(t *testing.T) {
	deep := append(bytes.Repeat([]byte{0x91}, 1_000_000), 1)
	records, err := readAll(newReader(), chunkOf(m{"log", "a", "k", msgpack.RawMessage(deep)}, m{"log", "b"}))
	testlog.Must(t, err)
	testlog.Expect(t, "levels kept", strings.Count(keysOf(records[0]), "["), maxNesting-1)
	testlog.Expect(t, "marked", [2]bool{records[0].Overflow, records[1].Overflow}, [2]bool{true, false})
}

func TestDamageKeepsWhatCameBefore(t *testing.T) {
	good, next := chunkOf(m{"log", "a"}), chunkOf(m{"log", "b", "k", []any{1.5, m{}}})
	damage := []string{"\xc1", "\x01", "\x93\x01\x80\x01", "\x92\xa1a\x80", "\x92\x01\xdf\xff\xff\xff\xff", "\x92\x01\x81\xa1k\xdb\xff\xff\xff\xff"}
	for end := 1; end < len(next); end++ {
		damage = append(damage, next[:end])
	}
	for _, tail := range damage {
		if records, err := readAll(newReader(), good+tail); err == nil || len(records) != 1 || records[0].Text != "a" {
			t.Errorf("%q: %d records, error %v", tail, len(records), err)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, name := range testlog.Names("chunks/*") {
		f.Add(testlog.Read(name)[:900])
	}
	f.Add(chunkOf(m{"p", m{"log", "a", 1, 2}}, m{"ts", 1.5, "msg", "m", "k", []any{nil, 1.5}}, 7))
	r := newReader("text_key", "$p['log'],log,msg")
	f.Fuzz(func(t *testing.T, chunk string) {
		records, _ := readAll(r, chunk)
		for _, record := range records {
			if object := `{"a":1` + keysOf(record) + "}"; !json.Valid([]byte(object)) || !utf8.ValidString(object) {
				t.Errorf("not JSON: %s", object)
			}
		}
	})
}

func BenchmarkReader(b *testing.B) {
	for _, name := range testlog.Names("chunks/*") {
		b.Run(path.Base(name), func(b *testing.B) {
			r, chunk := newReader(), strings.Repeat(testlog.Read(name), 100)
			b.SetBytes(int64(len(chunk)))
			b.ReportAllocs()
			for b.Loop() {
				for r.Reset("tag", chunk, event.ID{}); r.Next() != nil; {
					continue
				}
			}
		})
	}
}
