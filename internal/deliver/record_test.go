package deliver

import (
	"encoding/hex"
	"fmt"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/deliver/frame"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/pack"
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

func payloadOf(items []*sink.Item) []byte {
	return new(packer).encode(items, 0).frame[frame.HeaderSize:]
}

func readBack(t testing.TB, payload []byte) *record {
	r, err := decodeRecord(payload)
	testlog.Must(t, err)
	return r
}

// describe prints all that a sink needs of some items.
func describe(items []*sink.Item) (text string) {
	for _, item := range items {
		text += fmt.Sprintf("%x %v %v %q %q %q %q\n", item.ID, item.Time, item.Since, item.Kind, item.Level, storedPart(item.Origin), item.Line)
	}
	return text
}

func (r *record) describe() string { return describe(AppendPending(nil, r.items)) }

func TestARecordKeepsAllThatSinksNeed(t *testing.T) {
	items := append(variedItems(), itemsOf(numbered("enough for several packs", 300)...)...)
	for _, item := range items[4:] {
		item.Since = testlog.ReadAt
	}
	for name, r := range map[string]*record{"read back": readBack(t, payloadOf(items)), "cached": new(packer).encode(items, 0)} {
		testlog.Expect(t, name, r.describe(), describe(items))
		members := make(map[*pack.Pack]int)
		for _, item := range r.items {
			members[item.Pack]++
		}
		testlog.Expect(t, name+": packs", len(members), 5)
		for p, events := range members {
			testlog.Expect(t, name+": events of a pack", p.Events, events)
		}
	}
}

const (
	description = "020204" + "02740273026e0276"
	id          = "09000000000000000000000000000000"
	// The block of 12 bytes is one literal.
	format3 = "02" + "00" + "02" + "026b026c" + "0e000000" + "0c2c" + "120a" + "12027b7d" + "0a0408031004" + description + id + "00"
	format2 = "02" + "2590" + description + id + "0608" + "026b026c" + "067b7d0a"
)

func TestTheRecordFormatsAreFixed(t *testing.T) {
	item := &sink.Item{Since: time.Unix(1, 2).UTC()}
	item.Encoded = event.Encoded{
		Line: []byte("{}\n"), ID: event.ID{9}, Time: time.Unix(3, 4).UTC(), Kind: "k", Level: "l",
		Origin: &event.Origin{Tag: "t", Stream: "s", Node: "n", Server: "v"},
	}
	items := []*sink.Item{item}
	testlog.Expect(t, "written", hex.EncodeToString(payloadOf(items)), format3)
	for _, digits := range []string{format2, format3} {
		payload, err := hex.DecodeString(digits)
		testlog.Must(t, err)
		testlog.Expect(t, digits, readBack(t, payload).describe(), describe(items))
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(payloadOf(variedItems()))
	for _, digits := range []string{format2, format3} {
		payload, _ := hex.DecodeString(digits)
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		first, err := decodeRecord(payload)
		if err != nil {
			return
		}
		testlog.Expect(t, "events", len(first.items), eventsIn(payload))
		for i := range first.items {
			line := first.items[i].Line
			line[len(line)-1] = '\n' // format 2 can hold another byte there
		}
		testlog.Expect(t, "written again", readBack(t, payloadOf(AppendPending(nil, first.items))).describe(), first.describe())
	})
}
