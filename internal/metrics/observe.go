package metrics

import (
	"unsafe"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// Observe counts an event.
func (s *Set) Observe(ev *event.Event) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(events, labelValues{ev.Kind, ev.Level, ev.Problem}, 1)
	switch {
	case ev.Audit != nil:
		s.observeAudit(ev.Event)
	// The first half of a block that was never joined has its duration, so the second must not count.
	case ev.Trace != nil && ev.Trace.Duration > 0 && !ev.Trace.Start.IsZero():
		s.observeTrace(ev.Event)
	case ev.Stall != nil:
		s.count(stalls, labelValues{}, 1)
		s.count(stallSeconds, labelValues{}, ev.Stall.Duration.Seconds())
	case ev.Trouble != nil:
		s.observeTrouble(ev.Event)
	case ev.Kind == parser.KindWebhookFailure:
		s.count(webhookFailures, labelValues{ev.Webhook.Name, ev.Webhook.Policy, ev.Webhook.Reason}, 1)
	}
}

func (s *Set) observeTrace(ev *parser.Event) {
	seconds := ev.Trace.Duration.Seconds()
	labels := labelValues{2: ev.Cause.Class}
	if r := ev.Request; r != nil {
		labels = labelValues{r.Verb, r.Resource, ev.Cause.Class}
		s.count(tracedClientSeconds, labelValues{r.Component}, seconds)
	}
	s.families[traceDurations].observe(labels, seconds)
	if ev.Webhook != nil {
		s.count(tracedWebhookSeconds, labelValues{ev.Webhook.Name}, ev.Cause.Duration.Seconds())
	}
	if isForLeaderLease(ev) {
		s.families[tracedLeases].observe(labelValues{s.leaseName(ev.Request)}, ev.Lease.DeadlineUsed)
	}
}

func isForLeaderLease(ev *parser.Event) bool {
	return ev.Lease != nil && ev.Lease.Role == parser.RoleLeader
}

// leaseName returns "NAMESPACE/NAME", which is valid until the next call. A series copies its labels.
func (s *Set) leaseName(r *parser.Request) string {
	s.joined = append(s.joined[:0], r.Namespace...)
	s.joined = append(s.joined, '/')
	s.joined = append(s.joined, r.Name...)
	return unsafe.String(unsafe.SliceData(s.joined), len(s.joined))
}

func (s *Set) observeTrouble(ev *parser.Event) {
	labels := labelValues{1: ev.Kind, 2: ev.Trouble.Reason}
	switch ev.Kind {
	// These name something that an operator has set up. Other subjects are addresses, or keys that hold the names of objects.
	case parser.KindAggregatedAPIFailure, parser.KindConversionFailure, parser.KindKMSFailure,
		parser.KindHealthCheckFailure, parser.KindListTooLarge, parser.KindLeaseFailure:
		labels[0] = ev.Trouble.Subject
	case parser.KindEtcdError:
		if ev.Field("during") == "lease_renewal" {
			s.count(troubles, labelValues{1: parser.KindLeaseFailure, 2: parser.ReasonRenewal}, 1)
		}
	}
	s.count(troubles, labels, 1)
	if ev.Trouble.Duration > 0 {
		s.count(troubleSeconds, labelValues{ev.Kind}, ev.Trouble.Duration.Seconds())
	}
}
