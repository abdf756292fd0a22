package diagnose

import (
	"cmp"
	"net/http"
	"time"

	"github.com/klogtrace/klogtrace/parser"
)

// A verdict is the cause of one request. The zero verdict blames nobody.
type verdict struct {
	cause   Cause
	subject string
	// shown says that an error or a second log confirms it.
	shown bool
}

func likely(cause Cause, subject string) verdict { return verdict{cause, subject, false} }

// A rule blames a request on one cause, or returns the zero verdict.
type rule func(*scene, *Request) verdict

var (
	// firmRules hold even if the server was frozen.
	firmRules = []rule{errorNamesIt, queueRefused, aggregatedAPIDown, writersConflicted, etcdAdmitsIt, auditWebhookBlocked, serverFroze}
	// timingRules trust the API server's clock. A frozen server charges its
	// pause to whatever it was doing, so they apply only while it was running.
	timingRules = []rule{conversionWasSlow, slowRefusal, listWasLarge, clientWasSlow, partWasSlow, aggregatedAPIWasSlow, etcdWasSlow}
)

// judge returns the verdict of the first rule that has one.
func (sc *scene) judge(r *Request) verdict {
	if v := sc.firstVerdict(firmRules, r); v.cause != "" || !r.Slow || sc.mayHaveBeenStopped(r) {
		return v
	}
	return sc.firstVerdict(timingRules, r)
}

func (sc *scene) firstVerdict(rules []rule, r *Request) verdict {
	for _, rule := range rules {
		if v := rule(sc, r); v.cause != "" {
			return v
		}
	}
	return verdict{}
}

const (
	most      = 0.5
	nearlyAll = 0.8
	// largeListObjects is client-go's page size. A longer list was not paged.
	largeListObjects = 500
)

func (r *Request) shareOf(part time.Duration) float64 {
	return float64(part) / float64(max(r.Duration(), 1))
}

// waitedIn reports whether most of the request's time is of one class. That
// part must be slow by itself, or nearly all: less is ordinary work on a busy machine.
func (r *Request) waitedIn(class string) bool {
	spent := r.timed.Cause.Duration
	return r.Class == class && r.namesItsTime(r.timed) && (spent >= parser.SlowAfter || r.shareOf(spent) >= nearlyAll)
}

// errorNamesIt believes an error such as "etcdserver: leader changed".
func errorNamesIt(_ *scene, r *Request) verdict {
	for _, sightings := range [][]*Sighting{r.Sightings, r.Blocks} {
		for _, s := range sightings {
			if s.blame.cause != "" && s.failed {
				return s.blame
			}
		}
	}
	return verdict{}
}

// queueRefused blames a bare 429. One with a message comes from a disruption budget or a cache that is starting.
func queueRefused(_ *scene, r *Request) verdict {
	if r.Status == http.StatusTooManyRequests && !r.Sightings[0].hasError && r.Subresource != "eviction" {
		return verdict{Queue, r.priorityLevel(), true}
	}
	return verdict{}
}

func (r *Request) priorityLevel() (level string) {
	for _, s := range r.Sightings {
		level = cmp.Or(level, s.level)
	}
	return level
}

// aggregatedAPIDown blames a bare 503 for a group that the API server only passes on.
func aggregatedAPIDown(_ *scene, r *Request) verdict {
	if r.Status == http.StatusServiceUnavailable && r.isExtension() && !r.Sightings[0].hasError {
		return verdict{AggregatedAPI, r.APIGroup, true}
	}
	return verdict{}
}

// etcdAdmitsIt blames a call of etcd during which etcd logged a wait of its own.
func etcdAdmitsIt(sc *scene, r *Request) verdict {
	if r.waitedIn(parser.ClassEtcd) && sc.storeWaits.share(r.Span) >= most {
		return verdict{Etcd, "", true}
	}
	return verdict{}
}

// etcdWasSlow blames a call of etcd, on the API server's word alone.
func etcdWasSlow(_ *scene, r *Request) verdict {
	if r.waitedIn(parser.ClassEtcd) {
		return likely(Etcd, "")
	}
	return verdict{}
}

// conversionWasSlow blames a request for a custom resource whose webhook was
// being called. Without traces, slow decoding with quick encoding shows it:
// many objects would make both slow.
func conversionWasSlow(sc *scene, r *Request) verdict {
	if r.Internal && r.Trace.WebhookType == conversionType {
		return likely(ConversionWebhook, r.Webhook)
	}
	crd := r.Resource + "." + r.APIGroup
	onlyDecoded := r.shareOf(r.Audit.spent(parser.PartDecodeResponseObject)) >= nearlyAll &&
		r.Audit.spent(parser.PartSerializeResponseObject)*20 < r.Duration()
	if r.isExtension() && (onlyDecoded || sc.conversions[onServer{r.Server, crd}].share(r.Span) >= most) {
		return likely(ConversionWebhook, crd)
	}
	return verdict{}
}

// slowRefusal blames a slow 401, which got no further than authentication.
func slowRefusal(_ *scene, r *Request) verdict {
	if r.Status == http.StatusUnauthorized {
		return likely(Authentication, "")
	}
	return verdict{}
}

// listWasLarge blames a list that spent a quarter of its time being encoded.
// A trace cannot tell encoding from writing, so there the count of objects decides.
func listWasLarge(_ *scene, r *Request) verdict {
	const notable = 0.25
	encoding := r.Audit.spent(parser.PartSerializeResponseObject) - r.Audit.spent(parser.PartResponseWrite)
	if r.Audit.spent(parser.PartTotal) == 0 && r.Listed() > largeListObjects {
		for _, step := range r.Trace.Steps {
			if step.Depth == 0 && parser.ClassOfStep(step.Name) == parser.ClassResponse {
				encoding = max(encoding, step.Duration)
			}
		}
	}
	if r.Verb == "LIST" && r.shareOf(encoding) >= notable {
		return likely(LargeList, r.Resource)
	}
	return verdict{}
}

// Listed returns the number of objects in a list, or 0 if no trace says.
func (r *Request) Listed() int {
	if r.Trace == nil {
		return 0
	}
	return r.Trace.listed
}

// clientWasSlow blames an upload, or the writing of a response that took little encoding.
func clientWasSlow(_ *scene, r *Request) verdict {
	writing := r.Audit.spent(parser.PartResponseWrite)
	if writing == 0 && r.Listed() > 0 && r.Class == parser.ClassResponse {
		writing = r.timed.Cause.Duration
	}
	if r.waitedIn(parser.ClassRequestBody) || r.shareOf(writing) >= nearlyAll {
		return likely(SlowClient, "")
	}
	return verdict{}
}

// causeOfClass has the classes that mean one thing only.
var causeOfClass = map[string]Cause{
	parser.ClassWebhook: AdmissionWebhook, parser.ClassAuthentication: Authentication, parser.ClassAuthorization: Authorization,
	parser.ClassQueue: Queue, parser.ClassKMS: KMS, parser.ClassWatchCache: WatchCache, parser.ClassTunnel: Tunnel,
}

// The values of Sighting.WebhookType that are not for admission.
const (
	conversionType = "conversion"
	auditType      = "audit"
)

// partWasSlow blames the part that a trace's step or an audit record's annotation names.
func partWasSlow(_ *scene, r *Request) verdict {
	switch {
	case !r.waitedIn(r.Class):
		return verdict{}
	case r.timed.WebhookType == auditType:
		return likely(AuditWebhook, "")
	case r.timed.WebhookType == conversionType:
		return likely(ConversionWebhook, r.Webhook)
	case r.Class == parser.ClassWebhook && r.Audit != nil:
		return likely(AdmissionWebhook, cmp.Or(r.Webhook, r.Audit.Webhook))
	}
	return likely(causeOfClass[r.Class], r.Webhook)
}

// aggregatedAPIWasSlow blames a request that was answered with an object, though this server encoded none.
func aggregatedAPIWasSlow(_ *scene, r *Request) verdict {
	passedOn := r.Audit.spent(parser.PartTotal) > 0 && r.Audit.spent(parser.PartSerializeResponseObject) == 0
	if passedOn && r.isExtension() && r.Resource != "" && r.Trace == nil && r.Status < http.StatusMultipleChoices {
		return likely(AggregatedAPI, r.APIGroup)
	}
	return verdict{}
}
