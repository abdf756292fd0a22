package observe_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// lend moves each string under a value into a buffer of its own, and returns the buffers.
func lend(v reflect.Value) (buffers [][]byte) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() {
			buffer := []byte(v.String())
			v.SetString(unsafe.String(unsafe.SliceData(buffer), len(buffer)))
			buffers = append(buffers, buffer)
		}
	case reflect.Pointer:
		return lend(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			buffers = append(buffers, lend(v.Field(i))...)
		}
	case reflect.Slice:
		for i := range v.Len() {
			buffers = append(buffers, lend(v.Index(i))...)
		}
	default:
	}
	return buffers
}

// A flush reuses its buffers, so a string that is kept without a copy would later name something else.
func TestAnObserverKeepsNoBorrowedString(t *testing.T) {
	const overwritten = "~~~"
	for _, name := range slices.Concat(testlog.Names("logs/lab/*.log"), testlog.Names("logs/incidents/v1.33-v2/*.log.gz"), testlog.Names("logs/control-planes/v1.33/cp-1/*")) {
		o, batch := observe.NewObserver(), observe.NewBatch(0, 100_000)
		ev := &event.Event{Origin: &event.Origin{Tag: name}}
		for parsed := range parser.Events(slices.Values(testlog.Lines(name)), parser.Options{Year: 2026}) {
			ev.Event = parsed.Clone()
			buffers := lend(reflect.ValueOf(ev.Event))
			ev.Kind = parsed.Kind // a constant
			o.Add(batch, ev, observe.SpanOf(ev))
			for _, buffer := range buffers {
				copy(buffer, overwritten)
			}
		}
		batch.Close()
		kept, err := json.Marshal(batch)
		testlog.Must(t, err)
		if before, _, found := strings.Cut(string(kept), overwritten); found {
			t.Errorf("%s: a borrowed string follows %s", name, before[max(0, len(before)-80):])
		}
	}
}
