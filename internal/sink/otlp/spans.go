package otlp

import (
	"cmp"
	"encoding/binary"
	"net/http"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/config/version"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink/protofield"
	"github.com/klogtrace/klogtrace/parser"
)

// A spanTree is an event with the trace that gives its spans.
type spanTree struct {
	event *event.Event
	trace *parser.Trace
}

type span struct {
	index      int // in the trace's steps; -1 for the root
	name       string
	kind       uint64
	start, end time.Duration
	attributes attributes
	failed     bool
}

func (t *spanTree) resourceSpans() []byte {
	scope := protofield.AppendString(nil, scopeName, "klogtrace")
	scope = protofield.AppendString(scope, scopeVersion, version.Version)
	scopeSpans := t.appendSpans(protofield.AppendBytes(nil, scopeSpansScope, scope))
	b := protofield.AppendBytes(nil, resourceSpansResource, attributesOfResource(t.event))
	return protofield.AppendBytes(b, resourceSpansScopeSpans, scopeSpans)
}

func (t *spanTree) appendSpans(b []byte) []byte {
	root := t.root()
	b = protofield.AppendBytes(b, scopeSpansSpans, t.encode(root, nil))
	parents := []*span{root}
	for i := range t.trace.Steps {
		step := &t.trace.Steps[i]
		parents = parents[:min(step.Depth+1, len(parents))]
		s := t.step(i, root.end)
		b = protofield.AppendBytes(b, scopeSpansSpans, t.encode(s, parents[len(parents)-1]))
		if step.Span {
			parents = append(parents, s)
		}
	}
	return b
}

func (t *spanTree) root() *span {
	root := &span{index: -1, name: t.trace.Name, kind: kindInternal, end: max(t.trace.Duration, 0), attributes: attributesOfRoot(t.event)}
	if request := t.event.Request; request != nil {
		action, _, _ := strings.Cut(t.trace.Name, " ")
		root.name = strings.TrimSpace(action + " " + request.Resource)
		root.kind = kindServer
		root.failed = request.Status >= http.StatusInternalServerError
	}
	return root
}

// step returns the span of a step, kept within the root's.
func (t *spanTree) step(i int, rootEnd time.Duration) *span {
	step := &t.trace.Steps[i]
	s := &span{index: i, name: step.Name, kind: kindInternal, attributes: attributes{field: spanAttributes}}
	s.start = min(max(step.Offset+min(step.Duration, 0), 0), rootEnd)
	s.end = min(max(t.trace.End(i), s.start), rootEnd)
	if step.Duration < 0 {
		s.end = s.start // a negative step, which -v=4 prints, is an instant at its clock
	}
	s.attributes.addFields("", step.Fields)
	return s
}

// encode derives the ids from the event's, so that a retry carries the same.
func (t *spanTree) encode(s, parent *span) []byte {
	b := protofield.AppendBytes(nil, spanTraceID, t.event.ID[:])
	b = protofield.AppendBytes(b, spanSpanID, t.spanID(s))
	if parent != nil {
		b = protofield.AppendBytes(b, spanParentID, t.spanID(parent))
	}
	b = protofield.AppendString(b, spanName, cmp.Or(s.name, "unnamed"))
	b = protofield.AppendVarint(b, spanKind, s.kind)
	b = protofield.AppendFixed64(b, spanStart, uint64(t.trace.Start.Add(s.start).UnixNano()))
	b = protofield.AppendFixed64(b, spanEnd, uint64(t.trace.Start.Add(s.end).UnixNano()))
	if s.failed {
		b = protofield.AppendBytes(b, spanStatus, protofield.AppendVarint(nil, statusCode, codeError))
	}
	return append(b, s.attributes.encoded...)
}

func (t *spanTree) spanID(s *span) []byte {
	id := event.Hash("span", binary.AppendVarint(t.event.ID[:16:16], int64(s.index)))
	id[0] |= 1 // never all zeros
	return id[:8]
}
