package event

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// neverRedacted are the strings that hold our own words, ids or what the user has set, and no name from a cluster.
var neverRedacted = []string{
	"Attributes.Key", "Attributes.Value", "Audit.Denial", "Audit.Latency.Part", "Audit.RemovedRelease", "Audit.Stage", "Cause.Class",
	"Kind", "Lease.Role", "Level", "Problem", "Request.APIVersion", "Request.AuditID", "Request.Verb", "Stall.TraceNumbers",
	"Summary.Alive", "Summary.Calls.RemovedRelease", "Summary.Calls.Stream", "Summary.Calls.Verb", "Summary.Quick",
	"Trace.Number", "Trouble.Reason", "Webhook.Policy", "Webhook.Reason", "Webhook.Type",
}

// fullEvent returns an event in which every field has a value, and the path of each of its strings.
func fullEvent() (*Event, map[*string]string) {
	ev, paths := new(Event), map[*string]string{}
	fill(reflect.ValueOf(ev).Elem(), "", paths)
	ev.ID, ev.Origin, ev.Incident, ev.Lease.Role = ID{1}, new(Origin), `{"id":"a"}`, parser.RoleLeader
	return ev, paths
}

func fill(v reflect.Value, path string, paths map[*string]string) {
	switch target := v.Addr().Interface().(type) {
	case *ID, *Dropped, **Origin: // an Origin is redacted by itself
	case *string:
		*target = "text"
		paths[target] = strings.TrimPrefix(path[1:], "Event.")
	case *time.Time:
		*target = time.Unix(1, 0).UTC()
	case *bool:
		*target = !strings.HasSuffix(path, "PreciseTime") // that has no key
	case *float64:
		*target = 0.5
	case *int, *time.Duration:
		v.SetInt(7)
	default:
		fillInside(v, path, paths)
	}
}

func fillInside(v reflect.Value, path string, paths map[*string]string) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), path, paths)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), path, paths)
	default:
		for i := range v.NumField() {
			fill(v.Field(i), path+"."+v.Type().Field(i).Name, paths)
		}
	}
}

func TestTheRedactionOfEveryStringIsDecided(t *testing.T) {
	ev, paths := fullEvent()
	for _, s := range new(Strings).Of(ev) {
		delete(paths, s.Text)
	}
	if got := slices.Sorted(maps.Values(paths)); !slices.Equal(got, neverRedacted) {
		t.Errorf("give a new string its Content in keys.go, or list it here if it can hold nothing private. Not redacted:\n got %v\nwant %v", got, neverRedacted)
	}
}

func TestEveryFieldIsEncodedDecodedAndCloned(t *testing.T) {
	ev, paths := fullEvent()
	line := string(new(Encoder).Append(nil, ev))
	decoded, err := Decode(line)
	testlog.Must(t, err)
	if !reflect.DeepEqual(decoded, ev) {
		t.Errorf("a field has no line in keys.go, or does not survive decoding:\n got %s\nwant %s", new(Encoder).Append(nil, decoded), line)
	}
	clone := ev.Clone()
	for text := range paths {
		*text = "overwritten"
	}
	if !reflect.DeepEqual(clone, decoded.Event) {
		t.Errorf("the clone has changed with its original:\n got %+v\nwant %+v", clone, decoded.Event)
	}
}

func TestAListOfOneMayComeBackBare(t *testing.T) {
	encoded := func(name string) (lines []byte) {
		content, err := os.ReadFile("testdata/" + name)
		testlog.Must(t, err)
		for line := range strings.Lines(string(content)) {
			ev, err := Decode(line)
			testlog.Must(t, err)
			lines = new(Encoder).Append(lines, ev)
		}
		return lines
	}
	testlog.ExpectSame(t, testlog.Events(t, string(encoded("es-synthetic-source.jsonl"))), testlog.Events(t, string(encoded("es-stored-source.jsonl"))))
}

func TestAnEventStoredWithValuesIsReadWithout(t *testing.T) {
	ev, err := Decode(`{"time":"2026-05-12T07:00:01Z","id":"` + strings.Repeat("1", 32) + `","kind":"audit",` +
		`"request":{"url":"/exec?command=mysql&command=-pSECRET"},"audit":{"message":"map: map[a:SECRET] has no key"}}`)
	testlog.Must(t, err)
	testlog.Expect(t, "URL and message", ev.Request.URL+" "+ev.Audit.Message, "/exec?command=mysql&command=… map…")
}
