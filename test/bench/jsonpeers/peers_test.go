// Package jsonpeers sets our JSON walker beside Go's fastest JSON libraries. Each reads
// the same values from an audit log. It is a module of its own, so that nothing else depends on them.
package jsonpeers

import (
	"encoding/json"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/buger/jsonparser"
	"github.com/bytedance/sonic"
	"github.com/go-faster/jx"
	goccy "github.com/goccy/go-json"
	"github.com/tidwall/gjson"
	"github.com/valyala/fastjson"

	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A record is the values that are read. The parser reads a few more.
type record struct {
	AuditID    string `json:"auditID"`
	Stage      string `json:"stage"`
	RequestURI string `json:"requestURI"`
	Verb       string `json:"verb"`
	UserAgent  string `json:"userAgent"`
	Received   string `json:"requestReceivedTimestamp"`
	Staged     string `json:"stageTimestamp"`
	User       struct {
		Name string `json:"username"`
	} `json:"user"`
	Object struct {
		Resource  string `json:"resource"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"objectRef"`
	Status struct {
		Code int `json:"code"`
	} `json:"responseStatus"`
	Annotations struct {
		Total string `json:"apiserver.latency.k8s.io/total"`
	} `json:"annotations"`
}

// textOf returns where the string under a key goes, or nil. The parent is "" at the top.
func (r *record) textOf(parent, key string) *string {
	switch parent {
	case "":
		return r.topTextOf(key)
	case "objectRef":
		return r.objectTextOf(key)
	}
	switch {
	case parent == "user" && key == "username":
		return &r.User.Name
	case parent == "annotations" && key == "apiserver.latency.k8s.io/total":
		return &r.Annotations.Total
	}
	return nil
}

func (r *record) topTextOf(key string) *string {
	switch key {
	case "auditID":
		return &r.AuditID
	case "stage":
		return &r.Stage
	case "requestURI":
		return &r.RequestURI
	case "verb":
		return &r.Verb
	case "userAgent":
		return &r.UserAgent
	case "requestReceivedTimestamp":
		return &r.Received
	case "stageTimestamp":
		return &r.Staged
	}
	return nil
}

func (r *record) objectTextOf(key string) *string {
	switch key {
	case "resource":
		return &r.Object.Resource
	case "namespace":
		return &r.Object.Namespace
	case "name":
		return &r.Object.Name
	}
	return nil
}

func isEntered(parent, key string) bool {
	return parent == "" && (key == "user" || key == "objectRef" || key == "responseStatus" || key == "annotations")
}

func isCode(parent, key string) bool { return parent == "responseStatus" && key == "code" }

// No library pays for a copy between strings and bytes.
func bytesOf(s string) []byte  { return unsafe.Slice(unsafe.StringData(s), len(s)) }
func stringOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (r *record) withWalker(w *rawjson.Walker, parent string) {
	for key := range w.Keys() {
		switch text := r.textOf(parent, key); {
		case text != nil:
			*text = w.Text()
		case isEntered(parent, key):
			r.withWalker(w, key)
		case isCode(parent, key):
			r.Status.Code, _ = strconv.Atoi(w.Value())
		}
	}
}

func (r *record) withJx(d *jx.Decoder, parent string) error {
	return d.ObjBytes(func(d *jx.Decoder, name []byte) (err error) {
		key := stringOf(name)
		switch text := r.textOf(parent, key); {
		case text != nil:
			var value []byte
			value, err = d.StrBytes()
			*text = stringOf(value)
		case isEntered(parent, key):
			err = r.withJx(d, key)
		case isCode(parent, key):
			r.Status.Code, err = d.Int()
		default:
			err = d.Skip()
		}
		return err
	})
}

func (r *record) withFastjson(object *fastjson.Value, parent string) {
	object.GetObject().Visit(func(name []byte, value *fastjson.Value) {
		key := stringOf(name)
		switch text := r.textOf(parent, key); {
		case text != nil:
			*text = stringOf(value.GetStringBytes())
		case isEntered(parent, key):
			r.withFastjson(value, key)
		case isCode(parent, key):
			r.Status.Code = value.GetInt()
		}
	})
}

func (r *record) withGjson(object gjson.Result, parent string) {
	object.ForEach(func(key, value gjson.Result) bool {
		switch text := r.textOf(parent, key.Str); {
		case text != nil:
			*text = value.Str
		case isEntered(parent, key.Str):
			r.withGjson(value, key.Str)
		case isCode(parent, key.Str):
			r.Status.Code = int(value.Num)
		}
		return true
	})
}

func (r *record) withJsonparser(object []byte, parent string) error {
	return jsonparser.ObjectEach(object, func(name, value []byte, _ jsonparser.ValueType, _ int) (err error) {
		key := stringOf(name)
		switch text := r.textOf(parent, key); {
		case text != nil:
			value, err = jsonparser.Unescape(value, nil)
			*text = stringOf(value)
		case isEntered(parent, key):
			err = r.withJsonparser(value, key)
		case isCode(parent, key):
			r.Status.Code, err = strconv.Atoi(stringOf(value))
		}
		return err
	})
}

var (
	jxDecoder      jx.Decoder
	fastjsonParser fastjson.Parser
)

var readers = []struct {
	name string
	read func(r *record, line string) error
}{
	{"rawjson", func(r *record, line string) error {
		walker := rawjson.Walk(line)
		r.withWalker(&walker, "")
		return nil
	}},
	{"sonic", func(r *record, line string) error { return sonic.ConfigFastest.UnmarshalFromString(line, r) }},
	{"go-json", func(r *record, line string) error { return goccy.Unmarshal(bytesOf(line), r) }},
	{"jx", func(r *record, line string) error {
		jxDecoder.ResetBytes(bytesOf(line))
		return r.withJx(&jxDecoder, "")
	}},
	{"fastjson", func(r *record, line string) error {
		value, err := fastjsonParser.Parse(line)
		r.withFastjson(value, "")
		return err
	}},
	{"gjson", func(r *record, line string) error {
		r.withGjson(gjson.Parse(line), "")
		return nil
	}},
	{"jsonparser", func(r *record, line string) error { return r.withJsonparser(bytesOf(line), "") }},
	{"encoding-json", func(r *record, line string) error { return json.Unmarshal(bytesOf(line), r) }},
}

// BenchmarkAudit lets the readers take turns at the same records, so that all meet the same load.
// It reports the CPU time of each for one record.
func BenchmarkAudit(b *testing.B) {
	lines := testlog.NewAuditGenerator(1).Lines(2000)
	expectSameValues(b, lines)
	spent := make([]int64, len(readers))
	r := new(record)
	for b.Loop() {
		for i, reader := range readers {
			before := cpuNanos(b)
			for _, line := range lines {
				*r = record{}
				_ = reader.read(r, line) // checked above
			}
			spent[i] += cpuNanos(b) - before
		}
	}
	for i, reader := range readers {
		b.ReportMetric(float64(spent[i])/float64(b.N*len(lines)), "ns/"+reader.name)
	}
}

func expectSameValues(b *testing.B, lines []string) {
	for _, line := range lines {
		var want record
		testlog.Must(b, json.NewDecoder(strings.NewReader(line)).Decode(&want))
		for _, reader := range readers {
			var got record
			testlog.Must(b, reader.read(&got, line))
			testlog.Expect(b, reader.name, got, want)
		}
	}
}

func cpuNanos(b *testing.B) int64 {
	var usage syscall.Rusage
	testlog.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}
