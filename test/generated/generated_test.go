// Package generated checks the parser against what the real libraries print.
package generated

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/klog/v2"
	"k8s.io/utils/trace"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

const seeds = 500

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) text(pieces ...string) (s string) {
	for range 1 + g.IntN(5) {
		s += g.pick(pieces...)
	}
	return s
}

// name is anything, as names are quoted.
func (g generator) name() string {
	return g.text("Get", " ", "etcd3", `"`, `\`, "\n", "\t", "]", "[", ":", ",", "日本", "\xff", "\x00", " 5ms (07:00:00.000)", "Trace[1]: ", "END", "=<")
}

// traceFields leaves out only what no reader could undo, as values are not
// escaped: a comma before a key, and a clock before a newline.
func (g generator) traceFields() (fields []trace.Field, want []parser.Field) {
	for i := range g.IntN(4) {
		key := g.pick("count", "audit-id", "Shard Name", "k8s.io") + fmt.Sprint(i)
		value := g.text("a", "a b", ", (2)", ":", "]", "[", `"`, `\`, "x\ny", "é", "<nil>", " 5ms ", "(total time: 1ms)", "*/*")
		fields, want = append(fields, trace.Field{Key: key, Value: value}), append(want, parser.Field{Key: key, Value: value})
	}
	return fields, want
}

func (g generator) work() { time.Sleep(time.Duration(g.IntN(90_000)) * time.Millisecond) }

// fill adds items to a trace. A span's Duration is left to the caller.
func (g generator) fill(t *trace.Trace, want *parser.Trace, depth int) {
	last := time.Now()
	for range g.IntN(4) {
		g.work()
		fields, wantFields := g.traceFields()
		step := parser.Step{Span: depth < 4 && g.IntN(3) == 0, Depth: depth, Name: g.name(), Fields: wantFields}
		if step.Span {
			step.Offset = time.Since(want.Start)
			want.Steps = append(want.Steps, step)
			span := t.Nest(step.Name, fields...)
			g.fill(span, want, depth+1)
			span.Log()
		} else {
			step.Offset, step.Duration = last.Sub(want.Start), time.Since(last)
			want.Steps = append(want.Steps, step)
			t.Step(step.Name, fields...)
		}
		last = time.Now()
	}
}

// eachSeed gives a test the event of what it logs. Its clock is fake, so times are exact.
func eachSeed(t *testing.T, test func(g generator, logged func() *parser.Event) (got, want any)) {
	var flags flag.FlagSet
	klog.InitFlags(&flags)
	testlog.Must(t, flags.Parse([]string{"-v=2", "-logtostderr=false", "-one_output", "-stderrthreshold=FATAL"}))
	var log strings.Builder
	klog.SetOutput(&log)
	logged := func() *parser.Event {
		// A second event would leave the first without some of its text.
		for ev := range parser.Events(strings.Lines(log.String()), parser.Options{Location: time.Local, Now: time.Now}) {
			if ev.Problem == "" && ev.Time.Equal(time.Now()) {
				return ev
			}
		}
		return &parser.Event{Message: "no event of this time without a problem", Trace: new(parser.Trace)}
	}
	for seed := range uint64(seeds) {
		synctest.Test(t, func(t *testing.T) {
			log.Reset()
			g := generator{rand.New(rand.NewPCG(seed, 0))}
			// The clock starts at a New Year, so some traces run through the next.
			time.Sleep(366*24*time.Hour - time.Duration(g.IntN(600))*time.Second)
			got, want := test(g, logged)
			testlog.Expect(t, fmt.Sprintf("seed %d:\n%s", seed, &log), fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
		})
	}
}

func TestBlocksParseBack(t *testing.T) {
	eachSeed(t, func(g generator, logged func() *parser.Event) (any, any) {
		fields, wantFields := g.traceFields()
		want := parser.Trace{Name: g.name(), Start: time.Now().UTC(), Fields: wantFields}
		root := trace.New(want.Name, fields...)
		g.fill(root, &want, 0)
		g.work()
		root.Log()
		want.Duration = time.Since(want.Start)
		for i := range want.Steps {
			if step := &want.Steps[i]; step.Span {
				step.Duration = want.Duration - step.Offset // as printed: to the end of the trace
			}
		}
		got := *logged().Trace
		got.Number = ""
		return got, want
	})
}

func TestStructuredLinesParseBack(t *testing.T) {
	eachSeed(t, func(g generator, logged func() *parser.Event) (any, any) {
		message, pairs, want := "m"+g.name(), []any{}, []parser.Field{}
		for i := range g.IntN(5) {
			text := g.text("a", " ", `"`, `\`, "k=v", "=<", ">", "{", "]", "é", "x\ny", "x\n >y", "x\nI0101 00:00:00.000000       1 a.go:1] y")
			values := []any{text, 42, true, klog.KRef("shop", "cart-0"), []string{"a b", "c=d"}, map[string]int{"x y": 1}, time.Second}
			printed := []string{text, "42", "true", "shop/cart-0", `["a b","c=d"]`, `{"x y":1}`, "1s"}
			key, which := g.pick("pod", "a.b/c", "x-y")+fmt.Sprint(i), max(g.IntN(2*len(values))-len(values), 0)
			pairs, want = append(pairs, key, values[which]), append(want, parser.Field{Key: key, Value: printed[which]})
		}
		klog.InfoS(message, pairs...)
		got := logged()
		return []any{got.Message, got.Fields}, []any{message, want}
	})
}
