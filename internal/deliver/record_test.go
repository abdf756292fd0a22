package deliver

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/klogtrace/klogtrace/internal/deliver/frame"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func variedItems() []*sink.Item {
	items := itemsOf("a", "b", "c", "d")
	for _, item := range items {
		item.Since = testlog.ReadAt
	}
	items[1].Time = time.Date(9999, 1, 2, 3, 4, 5, 6, time.UTC)
	items[1].Kind = "trace"
	items[2].Origin = &event.Origin{Tag: "other \xff"}
	items[3].Since = time.Time{}
	return items
}

func payloadOf(items []*sink.Item) []byte { return new(recordWriter).frameOf(items)[frame.HeaderSize:] }

func TestARecordKeepsAllThatSinksNeed(t *testing.T) {
	var r record
	testlog.Must(t, r.decode(payloadOf(variedItems())))
	if got := AppendPending(nil, r.items); !reflect.DeepEqual(got, variedItems()) {
		t.Errorf("read back %+v", r.items)
	}
}

func TestTheRecordFormatIsFixed(t *testing.T) {
	item := &sink.Item{Since: time.Unix(1, 2)}
	item.Encoded = event.Encoded{Line: []byte("{}\n"), ID: event.ID{9}, Time: time.Unix(3, 4), Kind: "k", Level: "l", Origin: &event.Origin{Tag: "t", Stream: "s", Node: "n", Server: "v"}}
	var r record
	testlog.Must(t, r.decode(payloadOf([]*sink.Item{item})))
	testlog.Expect(t, "bytes", fmt.Sprintf("%x", r.plain), "020204"+"02740273026e0276"+"09000000000000000000000000000000"+"0608"+"026b026c"+"067b7d0a")
}

// FuzzRecord feeds the reader both payloads and what is inside their compression.
func FuzzRecord(f *testing.F) {
	var sound record
	testlog.Must(f, sound.decode(payloadOf(variedItems())))
	f.Add(payloadOf(variedItems()), int64(0))
	f.Add(sound.plain, int64(4))
	f.Fuzz(func(t *testing.T, data []byte, count int64) {
		if count != 0 {
			data = append(binary.AppendVarint(nil, count), s2.EncodeSnappy(nil, data)...)
		}
		var first, second record
		if first.decode(data) != nil {
			return
		}
		testlog.Expect(t, "events", len(first.items), eventsIn(data))
		testlog.Must(t, second.decode(payloadOf(AppendPending(nil, first.items))))
		if !reflect.DeepEqual(first.items, second.items) {
			t.Errorf("%+v is read back as %+v", first.items, second.items)
		}
	})
}
