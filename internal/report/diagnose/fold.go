package diagnose

import (
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/parser"
)

// fold gives each request its sibling blocks, and returns the other blocks as internal requests.
//
// Before Kubernetes 1.26 a request's calls of etcd and webhooks are blocks of
// their own. Folded, their time counts once, and their cause is the request's.
func fold(requests []*Request, blocks []weighed) (internal []*Request) {
	byServer, byID := make(map[string][]*Sighting), make(map[string][]*Sighting)
	for _, b := range blocks {
		byServer[b.Server] = append(byServer[b.Server], b.Sighting)
		if id := b.Request.AuditID; id != "" {
			byID[id] = append(byID[id], b.Sighting)
		}
	}
	traced := slices.DeleteFunc(slices.Clone(requests), func(r *Request) bool { return r.Trace == nil })
	// A request that lies within another takes its blocks first.
	slices.SortStableFunc(traced, func(a, b *Request) int { return a.Trace.End.Compare(b.Trace.End) })
	taken := make(map[*Sighting]bool)
	for _, r := range traced {
		takeBlocks(r, byID[r.AuditID], taken)
		if !r.Trace.nestsSpans {
			takeBlocks(r, byServer[r.Server], taken)
		}
	}
	for _, b := range blocks {
		if !taken[b.Sighting] {
			internal = append(internal, newRequest(b.Sighting, b.weight))
		}
	}
	return internal
}

// takeBlocks chooses among blocks that are in order of their ends. Of several that do the same, the longest fits best.
func takeBlocks(r *Request, blocks []*Sighting, taken map[*Sighting]bool) {
	const rounding, maxLooks = 2 * time.Millisecond, 500
	within := r.Trace.widened(rounding)
	blocks = between(blocks, within, func(b *Sighting) time.Time { return b.End })
	for _, b := range blocks[max(len(blocks)-maxLooks, 0):] {
		if taken[b] || b.Start.Before(within.Start) || !isSiblingOf(b, r.Trace) {
			continue
		}
		same := slices.IndexFunc(r.Blocks, func(other *Sighting) bool { return other.Name == b.Name && other.Webhook == b.Webhook })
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

func isSiblingOf(block, trace *Sighting) bool {
	request := &trace.Request
	switch {
	case block.Server != trace.Server || block.Request.URL != "":
		return false
	case block.Request.AuditID != "" && request.AuditID != "":
		return block.Request.AuditID == request.AuditID
	case request.Verb == "GET":
		return false
	case block.Cause.Class == parser.ClassWebhook:
		return request.Verb != "LIST" && block.hookedOn != "" && block.hookedOn == request.Resource
	}
	isList := strings.HasPrefix(block.Name, "List") || strings.HasPrefix(block.Name, "cacher")
	// Without ids, only a block that fills most of the request is surely its own.
	return isStorageBlock(block) && isList == (request.Verb == "LIST") && 2*block.Duration() >= trace.Duration()
}

func isStorageBlock(block *Sighting) bool {
	return strings.Contains(block.Name, " etcd3") || strings.HasPrefix(block.Name, "cacher")
}
