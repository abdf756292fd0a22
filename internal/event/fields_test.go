package event

import (
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

func TestOnlyFieldsBecomePairs(t *testing.T) {
	const lookAlike = `{,"fields":{"not":"one"},"record":{`
	ev := &Event{
		Event: &parser.Event{
			Message: lookAlike, Fields: []parser.Field{{Key: `k"\`, Value: `,"record":{\`}},
			Trace: &parser.Trace{
				Fields: []parser.Field{{Key: "first in its object", Value: ""}},
				Steps:  []parser.Step{{Name: "{"}, {Fields: []parser.Field{{Key: "a", Value: "}"}, {Key: "a", Value: "2"}}}},
			},
		},
		Attributes: []parser.Field{{Key: "fields", Value: "no"}},
	}
	for _, keys := range []string{"", `,"kubernetes":{"fields":{"a":"b"}}`, `,"record":{"n":1,"fields":{"a":1}}`} {
		ev.Origin = &Origin{Keys: keys}
		encoded := Encoded{Line: new(Encoder).Append(nil, ev)}
		testlog.Expect(t, "pairs", string(encoded.AppendPairs(nil)), `"k\"\\=,\"record\":{\\","first in its object=","a=}","a_2=2",`)
	}
}
