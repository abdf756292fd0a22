package request

import (
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// fold gives each request its sibling blocks, and returns the other blocks as internal requests.
//
// Before Kubernetes 1.26 a request's calls of etcd and webhooks are blocks of
// their own. Folded, their time counts once, and their cause is the request's.
func fold(requests []*Request, blocks []*observe.Record) (internal []*Request) {
	if len(blocks) == 0 {
		return nil
	}
	byServer := observe.GroupBy(blocks, func(b *observe.Record) string { return b.Server })
	byID := observe.GroupBy(blocks, func(b *observe.Record) string { return b.Request.AuditID })
	delete(byID, "")
	traced := observe.Only(requests, func(r *Request) bool { return r.Trace != nil && (!r.Trace.NestsSpans || byID[r.AuditID] != nil) })
	// A request that lies within another takes its blocks first.
	slices.SortStableFunc(traced, func(a, b *Request) int { return a.Trace.End.Compare(b.Trace.End) })
	taken := make(map[*observe.Record]bool)
	for _, r := range traced {
		takeBlocks(r, byID[r.AuditID], taken)
		if !r.Trace.NestsSpans {
			takeBlocks(r, byServer[r.Server], taken)
		}
	}
	for _, b := range blocks {
		if !taken[b] {
			internal = append(internal, newRequest(b))
		}
	}
	return internal
}

// takeBlocks chooses among blocks that are in order of their ends. Of several that do the same, the longest fits best.
func takeBlocks(r *Request, blocks []*observe.Record, taken map[*observe.Record]bool) {
	const rounding, maxLooks = 2 * time.Millisecond, 500
	within := r.Trace.Widened(rounding)
	blocks = observe.Between(blocks, within, func(b *observe.Record) observe.Moment { return b.End })
	for _, b := range blocks[max(len(blocks)-maxLooks, 0):] {
		if taken[b] || b.Start.Before(within.Start) || !isSiblingOf(b, r.Trace) {
			continue
		}
		same := slices.IndexFunc(r.Blocks, func(other *observe.Record) bool { return other.Name == b.Name && other.Webhook == b.Webhook })
		if same < 0 {
			r.Blocks = append(r.Blocks, b)
		} else if b.Duration() > r.Blocks[same].Duration() {
			r.Blocks[same] = b
		}
	}
	for _, b := range r.Blocks {
		taken[b] = true
	}
}

func isSiblingOf(block, trace *observe.Record) bool {
	request := &trace.Request
	switch {
	case block.Server != trace.Server || block.Request.URL != "":
		return false
	case block.Request.AuditID != "" && request.AuditID != "":
		return block.Request.AuditID == request.AuditID
	case request.Verb == "GET":
		return false
	case block.Cause.Class == parser.ClassWebhook:
		return request.Verb != "LIST" && block.HookedOn != "" && block.HookedOn == request.Resource
	}
	isList := strings.HasPrefix(block.Name, "List") || strings.HasPrefix(block.Name, "cacher")
	// Without ids, only a block that fills most of the request is surely its own.
	return IsStorageBlock(block) && isList == (request.Verb == "LIST") && 2*block.Duration() >= trace.Duration()
}

// IsStorageBlock reports whether a trace is of the API server's storage layer.
func IsStorageBlock(block *observe.Record) bool {
	return strings.Contains(block.Name, " etcd3") || strings.HasPrefix(block.Name, "cacher")
}
