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
		item.Lane = 0 // a record lies in its lane
	}
	items[1].Time = time.Date(9999, 1, 2, 3, 4, 5, 6, time.UTC)
	items[1].Kind = "trace"
	items[2].Origin = &event.Origin{Tag: "other \xff"}
	items[3].Since = time.Time{}
	return items
}

func payloadOf(items []*sink.Item) []byte { return new(record).encode(nil, items)[frame.HeaderSize:] }

func readBack(t testing.TB, items []*sink.Item) *record {
	r, err := decodeRecord(payloadOf(items))
	testlog.Must(t, err)
	return r
}

func TestARecordKeepsAllThatSinksNeed(t *testing.T) {
	cached := new(record)
	cached.encode(nil, variedItems())
	for name, r := range map[string]*record{"read back": readBack(t, variedItems()), "cached": cached} {
		if got := AppendPending(nil, r.items); !reflect.DeepEqual(got, variedItems()) {
			t.Errorf("%s: %+v", name, r.items)
		}
	}
}

func TestTheRecordFormatIsFixed(t *testing.T) {
	item := &sink.Item{Since: time.Unix(1, 2)}
	item.Encoded = event.Encoded{Line: []byte("{}\n"), ID: event.ID{9}, Time: time.Unix(3, 4), Kind: "k", Level: "l", Origin: &event.Origin{Tag: "t", Stream: "s", Node: "n", Server: "v"}}
	r := readBack(t, []*sink.Item{item})
	testlog.Expect(t, "bytes", fmt.Sprintf("%x", r.plain), "020204"+"02740273026e0276"+"09000000000000000000000000000000"+"0608"+"026b026c"+"067b7d0a")
}

// FuzzRecord feeds the reader both payloads and what is inside their compression.
func FuzzRecord(f *testing.F) {
	f.Add(payloadOf(variedItems()), int64(0))
	f.Add(readBack(f, variedItems()).plain, int64(4))
	f.Fuzz(func(t *testing.T, data []byte, count int64) {
		if count != 0 {
			data = append(binary.AppendVarint(nil, count), s2.EncodeSnappy(nil, data)...)
		}
		first, err := decodeRecord(data)
		if err != nil {
			return
		}
		testlog.Expect(t, "events", len(first.items), eventsIn(data))
		second := readBack(t, AppendPending(nil, first.items))
		if !reflect.DeepEqual(first.items, second.items) {
			t.Errorf("%+v is read back as %+v", first.items, second.items)
		}
	})
}
