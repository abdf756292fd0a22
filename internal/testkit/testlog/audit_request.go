package testlog

import (
	"cmp"
	"fmt"
	"strconv"
	"time"
)

// An AuditRequest describes the last audit record of a request. The zero value is a quick, healthy get of a ConfigMap.
type AuditRequest struct {
	// At is when it ended, after 07:00 on 12 May 2026.
	At, Took                   time.Duration
	User, Verb                 string
	Resource, Namespace, Name  string
	Status                     int
	Query, Message, Annotation string // the last is members of a JSON object
}

// String returns the record. Its id follows from its time.
func (r AuditRequest) String() string {
	const layout = "2006-01-02T15:04:05.000000Z"
	end := time.Date(2026, 5, 12, 7, 0, 0, 0, time.UTC).Add(r.At)
	user, resource, namespace := cmp.Or(r.User, "ann"), cmp.Or(r.Resource, "configmaps"), cmp.Or(r.Namespace, "shop")
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"a-%d","stage":"ResponseComplete",`+
		`"requestURI":"/api/v1/namespaces/%s/%s/%s?%s","verb":%q,"user":{"username":%q},"sourceIPs":["10.0.0.7"],"userAgent":"app/v1",`+
		`"responseStatus":{"message":%s,"code":%d},"requestReceivedTimestamp":%q,"stageTimestamp":%q,"annotations":{%s}}`,
		r.At.Microseconds(), namespace, resource, r.Name, r.Query, cmp.Or(r.Verb, "get"), user, strconv.Quote(r.Message), cmp.Or(r.Status, 200),
		end.Add(-cmp.Or(r.Took, 3*time.Millisecond)).Format(layout), end.Format(layout), r.Annotation)
}

// Repeated returns the record so many times, each later than the one before.
func (r AuditRequest) Repeated(times int, every time.Duration) (lines []string) {
	for i := range times {
		later := r
		later.At += time.Duration(i) * every
		lines = append(lines, later.String())
	}
	return lines
}

// RequestsIn counts the requests of whole audit records, samples and summaries, as a store would that drops repeats by their ids.
func RequestsIn(events []Event) (requests int) {
	seen := make(map[string]bool)
	for _, ev := range events {
		count, _ := strconv.Atoi(cmp.Or(ev.Get("summary.requests"), ev.Get("count"), "1")) // the encoder wrote it
		if kind := ev.Get("kind"); (kind == "audit" || kind == "audit_summary") && !seen[ev.Get("id")] {
			requests += count
		}
		seen[ev.Get("id")] = true
	}
	return requests
}
