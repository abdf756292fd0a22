package diagnose

// auditWebhookBlocked blames the calls of an audit webhook that was slow for
// every one of them, and the requests that waited for those calls. A blocking
// webhook stops all audited traffic, so the server must not be taken for frozen.
func auditWebhookBlocked(sc *scene, r *Request) verdict {
	unexplained := r.Trace == nil && isVague(r.Class)
	if r.Slow && (isAuditCall(r) || unexplained) && sc.auditCalls[r.Server].share(r.Span) >= nearlyAll {
		return likely(AuditWebhook, "")
	}
	return verdict{}
}

func isAuditCall(r *Request) bool { return r.Internal && r.Slow && r.Trace.WebhookType == auditType }

// findSlowAuditCalls returns when three calls overlapped, each taking its own equal time.
// They must begin close together: on a starved server, calls begin and end one pause apart.
func findSlowAuditCalls(requests []*Request) map[string]*cover {
	const enough = 3
	spans := make(map[string][]Span)
	for server, calls := range groupBy(only(requests, isAuditCall), serverOf) {
		for i := range len(calls) - enough + 1 {
			run := calls[i : i+enough]
			first, last := run[0], run[enough-1]
			if last.Start.Sub(first.Start) < first.Duration()/4 && waitedInTurn(run) {
				spans[server] = append(spans[server], first.Join(last.Span))
			}
		}
	}
	return covers(spans)
}
