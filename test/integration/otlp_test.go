//go:build integration

package integration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

// startReceiver runs the collector's own receiver, and returns its URL.
func startReceiver(t *testing.T, consume consumer.ConsumeTracesFunc) string {
	factory, address := otlpreceiver.NewFactory(), testlog.FreeAddress(t)
	cfg := factory.CreateDefaultConfig()
	testlog.Must(t, confmap.NewFromStringMap(map[string]any{"protocols::http::endpoint": address}).Unmarshal(cfg))
	next, err := consumer.NewTraces(consume)
	testlog.Must(t, err)
	receiver, err := factory.CreateTraces(t.Context(), receivertest.NewNopSettings(factory.Type()), cfg, next)
	testlog.Must(t, err)
	testlog.Must(t, receiver.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { testlog.Must(t, receiver.Shutdown(context.Background())) })
	return "http://" + address
}

func spansByTrace(received *consumertest.TracesSink) map[string][]ptrace.Span {
	trees := make(map[string][]ptrace.Span)
	for _, request := range received.AllTraces() {
		for _, resource := range request.ResourceSpans().All() {
			for _, span := range resource.ScopeSpans().At(0).Spans().All() {
				trees[span.TraceID().String()] = append(trees[span.TraceID().String()], span)
			}
		}
	}
	return trees
}

// The receiver itself accepts zero ids, empty names and ends before starts.
func TestCollectorGetsATreeForEachTrace(t *testing.T) {
	received := new(consumertest.TracesSink)
	url := startReceiver(t, received.ConsumeTraces)
	for i, name := range append(testlog.Names("logs/lab/*.log"), testlog.ClusterA) {
		received.Reset()
		host.Send(t, testlog.Lines(name), 100, "sink", "otlp", "url", url, "compress", []string{"gzip", "none"}[i%2])
		trees, traces := spansByTrace(received), host.Send(t, testlog.Lines(name), 100, "kinds", "trace")
		testlog.Expect(t, name, len(trees), len(traces))
		for _, ev := range traces {
			expectTree(t, trees[ev.Get("id")], ev)
		}
	}
}

func expectTree(t *testing.T, spans []ptrace.Span, ev testlog.Event) {
	steps, _ := ev["trace"].(map[string]any)["steps"].([]any)
	if len(spans) != 1+len(steps) {
		t.Fatalf("%d spans for %v", len(spans), ev)
	}
	root, depths := spans[0], map[pcommon.SpanID]int{{}: -2}
	cause, _ := root.Attributes().Get("cause.class")
	got := fmt.Sprintf("%s %.3f %s", root.StartTimestamp().AsTime().Format(time.RFC3339Nano), float64(root.EndTimestamp()-root.StartTimestamp())/1e6, cause.Str())
	testlog.Expect(t, "root", got, fmt.Sprintf("%s %.3f %s", ev.Get("trace.start"), millis(ev), ev.Get("cause.class")))
	for i, span := range spans {
		_, taken := depths[span.SpanID()]
		inOrder := root.StartTimestamp() <= span.StartTimestamp() && span.StartTimestamp() <= span.EndTimestamp() && span.EndTimestamp() <= root.EndTimestamp()
		if taken || !inOrder || span.Name() == "" {
			t.Errorf("span %d of %v has a bad id, time or name", i, ev)
		}
		if depths[span.SpanID()] = depths[span.ParentSpanID()] + 1; i > 0 {
			step := testlog.Event(steps[i-1].(map[string]any))
			testlog.Expect(t, "span", fmt.Sprint(span.Name(), " ", depths[span.SpanID()]), step.Get("name")+" "+step.Get("depth"))
		}
	}
}

func TestSpanHasItsRealEnd(t *testing.T) {
	received := new(consumertest.TracesSink)
	host.Send(t, []string{
		header + `Trace[1]: "List" (12-May-2026 07:00:00.000) (total time: 1823ms):`,
		`Trace[1]: ["List(recursive=true) etcd3" key:/pods 1823ms (07:00:00.000)]`,
		`Trace[1]: ---"Writing http response done" count:60 1730ms (07:00:01.823)`,
		`Trace[1]: [1.823s] [1.823s] END`,
	}, 2, "sink", "otlp", "url", startReceiver(t, received.ConsumeTraces))
	var lengths []time.Duration
	for _, spans := range spansByTrace(received) {
		for _, span := range spans {
			lengths = append(lengths, time.Duration(span.EndTimestamp()-span.StartTimestamp()))
		}
	}
	testlog.Expect(t, "lengths", fmt.Sprint(lengths), "[1.823s 93ms 1.73s]")
}

func TestSlowAuditRecordsAreSpans(t *testing.T) {
	received, log := new(consumertest.TracesSink), testlog.Path("logs/incidents/v1.34-v0/audit.log.gz")
	process.Output(t, exec.Command(host.Command, "send", "--sink", "otlp", "--url", startReceiver(t, received.ConsumeTraces), log))
	trees, slow := spansByTrace(received), slowAudits(host.Parse(t, log))
	testlog.Expect(t, "spans", received.SpanCount(), len(slow))
	testlog.ExpectBetween(t, "failed requests", len(over(slow, "request.status", 499)), 1, len(slow))
	for _, ev := range slow {
		span := trees[ev.Get("id")][0]
		testlog.Expect(t, "name", span.Name(), strings.TrimSpace(ev.Get("request.verb")+" "+ev.Get("request.resource")))
		testlog.Expect(t, "end", span.EndTimestamp().AsTime().Format(time.RFC3339Nano), ev.Get("time"))
		testlog.Expect(t, "length", float64(span.EndTimestamp()-span.StartTimestamp())/1e6, number(ev, "request.duration_ms"))
		testlog.Expect(t, "failed", span.Status().Code() == ptrace.StatusCodeError, number(ev, "request.status") >= 500)
		attributes := span.Attributes().AsRaw()
		for _, key := range []string{"request.user", "request.audit_id", "cause.class", "audit.latency_ms.total"} {
			testlog.Expect(t, key, fmt.Sprint(cmp.Or(attributes[key], "")), ev.Get(key))
		}
	}
}

func TestCollectorErrors(t *testing.T) {
	var requests atomic.Int32
	url := startReceiver(t, func(context.Context, ptrace.Traces) error {
		if requests.Add(1) == 1 {
			return errors.New("the queue is full")
		}
		return consumererror.NewPermanent(errors.New("never"))
	})
	var log strings.Builder
	h, err := host.Start(nil, &log)
	testlog.Must(t, err)
	state, chunk := t.TempDir(), testlog.Chunk(0, clusterB...)
	in, _ := h.Init("sink", "otlp", "url", url, "state_dir", state, "queue_limit", "0")
	testlog.Expect(t, "codes", [3]host.Code{in.Flush("klog", chunk), in.Flush("klog", chunk), in.Exit()}, [3]host.Code{host.Retry, host.OK, host.OK})
	testlog.Must(t, h.Close())
	testlog.ExpectContains(t, log.String(), "503", "events were refused for good", "(events=23)", "500")
	testlog.Expect(t, "kept", len(testlog.Events(t, testlog.ReadFile(t, filepath.Join(state, "rejected.jsonl")))), 23)
}
