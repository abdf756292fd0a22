package observe

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// A Signal is what a line, or the error of a request, says.
type Signal struct {
	// Kind is that of a known message, or one of those below.
	Kind            string
	Subject, Reason string
}

// The kinds of signal that no known message has.
const (
	// KindUnrecognised is an error that no rule knows. Its subject is its pattern.
	KindUnrecognised = "unrecognised"
	// KindChange is a write that an audit log shows. Its reason is a ChangeKind.
	KindChange = "change"
	// KindForbidden is a refusal by RBAC. Its subject is the user.
	KindForbidden = "forbidden"
	// KindUsesKine says that the store is an SQL database.
	KindUsesKine = "uses_kine"
	// KindReconciler says how an API server keeps its address in the Service "kubernetes". Its subject is "lease" by default.
	KindReconciler = "reconciler"
	// KindPeerUnhealthy is what a member of etcd logs every few seconds while it misses a peer.
	KindPeerUnhealthy = "peer_unhealthy"
	// KindTaint is the node controller's patch of a node, which puts a taint on or takes one off. Its subject is the node.
	KindTaint = "taint"
	// KindSignature is a line that one of the user's rules matches. Its subject is the rule's cause.
	KindSignature = "signature"
	// KindSilenced is a line that the user's rules keep from being evidence.
	KindSilenced = "silenced"
)

// The reasons that the parser does not give.
const (
	// ReasonInactive is a peer of etcd's that is gone. Any other lost peer was only one of its connections.
	ReasonInactive = "inactive"
	// ReasonRoutine is an unrecognised error of a kind that busy, healthy servers log all day: a lost race, or a client that left.
	ReasonRoutine = "routine"
	// ReasonMarked is the node controller's update of a node's status.
	ReasonMarked = "marked"
)

// A Sign is a line that tells of trouble, or of the life of a process.
type Sign struct {
	Signal
	Span
	Witness
	Entry Entry
	// Detail is one more fact, which depends on the kind:
	//
	//	etcd's lines         the id of the member that logged it
	//	webhook_failure      the policy, "open" or "closed"
	//	lease_failure        why the call failed, or "" if none was made
	//	watch_cache_behind   the version that the cache is at
	//	aggregated_api_…     what it holds up
	//	admission_denial     the namespace
	//	flag                 the value
	//	change               "created", "changed" or "deleted"
	//	process_exit         the last words
	Detail string
	// Who made a change. Service is the "namespace/name" behind a webhook.
	Who, Service string
	// Fatal says that the process ended with this line.
	Fatal bool
	// Count is how many like lines it stands for.
	Count int
	// Spread is the part of its span that comes from joining theirs. The rest is the longest wait of any one.
	Spread time.Duration

	// Admitted is the step in which the engine took it in. Taken says that the engine has counted it.
	// A line may only turn out to be trouble once it has lasted.
	Admitted int64
	Taken    bool
}

// Wait returns how long something waited, as the line says. Many short waits are not one long one.
func (s *Sign) Wait() time.Duration { return s.Duration() - s.Spread }

// standFor counts like lines.
func (s *Sign) standFor(count int, span Span, wait time.Duration) {
	longest := max(s.Wait(), wait)
	s.Count += count
	s.Span = s.Join(span)
	s.Spread = s.Duration() - longest
}

// words are what an entry says, before it becomes a Sign. Their strings are borrowed.
type words struct {
	Signal
	detail, who, url string
	fatal            bool
}

// readEvent reports whether an event is a sign.
func (s *words) readEvent(ev *event.Event, role Role) (isSign bool) {
	if r := ev.Request; ev.Audit != nil {
		return ev.EndsRequest() && IsWrite(r.Verb) && r.Status < 300 && s.readWrite(r)
	}
	s.Kind = ev.Kind
	s.fatal = ev.Level == parser.LevelFatal || ev.Kind == parser.KindProcessExit
	switch {
	case ev.Trouble != nil:
		s.Subject = ev.Trouble.Subject
		s.Reason = ev.Trouble.Reason
		isSign = s.readTrouble(ev)
	case ev.Trace != nil:
		return s.readClientTrace(ev)
	case ev.Kind == parser.KindLog, ev.Kind == parser.KindPanic:
		isSign = s.readPlainLine(ev, role)
	default:
		isSign = s.readKnownLine(ev, role)
	}
	if role == Etcd && !s.fatal {
		s.detail = cmp.Or(ev.Field("local-member-id"), ev.Field("member"))
	}
	return isSign
}

func (s *words) readTrouble(ev *event.Event) bool {
	switch ev.Kind {
	case parser.KindEtcdError, parser.KindEtcdUnreachable:
		s.Signal = refined(s.Signal, textOf(ev))
	case parser.KindAggregatedAPIFailure:
		s.detail = ev.Field("during")
		return !strings.Contains(textOf(ev), "resource not found") // it only lacks an OpenAPI document
	case parser.KindWatchCacheBehind:
		s.detail = ev.Field("current")
	case parser.KindEtcdPeerLost:
		if strings.Contains(ev.Message, "became inactive") {
			s.Reason = ReasonInactive
		}
	case parser.KindEtcdSlowRequest:
		response := cmp.Or(ev.Field("response"), ev.Message)
		if numberAfter(response, "range_response_count:") >= limit.LargeListObjects || numberAfter(response, " size:") >= limit.LargeReadBytes {
			s.Reason = parser.ReasonSize
		}
	case parser.KindLeaseFailure:
		if !isOwnRateLimit(ev) {
			s.detail = ev.Field("call")
		}
	case parser.KindAPICallFailure:
		if user := forbiddenUser(textOf(ev)); user != "" {
			s.Signal = Signal{Kind: KindForbidden, Subject: user}
		}
		return !isOwnRateLimit(ev)
	case parser.KindAdmissionDenial:
		s.detail = namespaceIn(textOf(ev))
	case parser.KindProcessExit:
		s.detail = cmp.Or(ev.Field("err"), ev.Field("error"), ev.Message)
		// This is how a scheduler without leader election ends when it is asked to.
		if s.detail == "finished without leader elect" {
			*s = words{Signal: Signal{Kind: parser.KindShutdown}}
		}
	}
	return true
}

// isOwnRateLimit recognises the error of a client that ran out of time before it made its call.
func isOwnRateLimit(ev *event.Event) bool {
	return strings.Contains(textOf(ev), "client rate limiter Wait")
}

// refined tells apart what the parser gives one reason.
func refined(s Signal, text string) Signal {
	switch {
	case s.Kind == parser.KindEtcdError && strings.Contains(text, "previous leader failure"):
		s.Reason = parser.ReasonLeaderChanged
	case s.Kind == parser.KindEtcdError && strings.Contains(text, "keepalive ping failed"):
		s.Reason = parser.ReasonTimeout
	case s.Kind == parser.KindEtcdUnreachable && strings.Contains(text, "certificate has expired"):
		return Signal{Kind: parser.KindCertificateExpired, Subject: "etcd"}
	}
	return s
}

// signalIn returns what the error of a request says.
func signalIn(problem string) Signal {
	if problem == "" {
		return Signal{}
	}
	kind, trouble := parser.TroubleIn(problem)
	return refined(Signal{kind, trouble.Subject, trouble.Reason}, problem)
}

func (s *words) readKnownLine(ev *event.Event, role Role) bool {
	switch ev.Kind {
	case parser.KindWebhookFailure, parser.KindWebhookError:
		if ev.Webhook == nil {
			return false
		}
		s.Subject = ev.Webhook.Name
		s.Reason = ev.Webhook.Reason
		s.detail = ev.Webhook.Policy
		s.url = ev.Webhook.URL
		// In a server's log the error only repeats the failure before it.
		return ev.Kind == parser.KindWebhookFailure || role.IsClient()
	case parser.KindVersion, parser.KindProcessStart:
		s.Subject = ev.Field("version")
	case parser.KindFlag:
		s.Subject = ev.Field("flag")
		s.detail = ev.Field("value")
	case parser.KindLeaseAcquired:
		s.Subject = ev.Field("lock")
	case parser.KindEtcdPeerActive:
		s.Subject = ev.Field("peer-id")
	case parser.KindEtcdMemberRemoved:
		s.Subject = ev.Field("removed-remote-peer-id")
	case parser.KindServing, parser.KindShutdown, parser.KindUncleanRestart, parser.KindEndpointsReset, parser.KindRequestCanceled,
		parser.KindEtcdMember, parser.KindEtcdReady, parser.KindEtcdLeaderTransfer:
	default:
		return s.fatal
	}
	return true
}

func (s *words) readPlainLine(ev *event.Event, role Role) bool {
	switch {
	case strings.HasPrefix(ev.Message, "Kine available at "):
		s.Kind = KindUsesKine
	case strings.HasPrefix(ev.Message, "Using reconciler: "):
		s.Signal = Signal{Kind: KindReconciler, Subject: strings.TrimPrefix(ev.Message, "Using reconciler: ")}
	case role == Etcd && ev.Message == "prober detected unhealthy status":
		s.Signal = Signal{Kind: KindPeerUnhealthy, Subject: ev.Field("remote-peer-id")}
	case ev.Level != parser.LevelError && !s.fatal:
		return false
	default:
		text := textOf(ev)
		if user := forbiddenUser(text); user != "" && !role.IsStore() {
			s.Signal = Signal{Kind: KindForbidden, Subject: user}
		} else {
			s.Signal = Signal{Kind: KindUnrecognised, Subject: patternOf(text)}
		}
		if containsAny(text, "Operation cannot be fulfilled", "broken pipe", "connection reset by peer", "stream closed") {
			s.Reason = ReasonRoutine
		}
	}
	return true
}

// readClientTrace reads the trace of a list by client-go that got no answer.
func (s *words) readClientTrace(ev *event.Event) bool {
	if !isClientTrace(ev) {
		return false
	}
	_, problem, isCall := strings.Cut(errorOf(ev), `": `)
	*s = words{Signal: Signal{Kind: parser.KindAPICallFailure}}
	switch {
	case strings.Contains(problem, "connection refused"):
		s.Reason = parser.ReasonConnectionRefused
	case containsAny(problem, "timeout", "Timeout", "deadline exceeded", "connection lost"):
		s.Reason = parser.ReasonTimeout
	case strings.Contains(problem, "dial tcp"):
		s.Reason = parser.ReasonUnreachable
	}
	return isCall && s.Reason != ""
}

func isClientTrace(ev *event.Event) bool {
	return ev.Trace != nil && strings.HasPrefix(ev.Trace.Name, "Reflector ")
}

// forbiddenUser reads `pods is forbidden: User "system:kube-scheduler" cannot list resource …`.
func forbiddenUser(text string) string {
	_, rest, found := strings.Cut(text, `forbidden: User "`)
	user, rest, _ := strings.Cut(rest, `"`)
	if !found || !strings.HasPrefix(rest, " cannot ") {
		return ""
	}
	return user
}

// namespaceIn returns "shop" for a controller's `sync "shop/web" failed with pods "web-1" is forbidden: …`, or "".
func namespaceIn(text string) string {
	before, _, _ := strings.Cut(text, "is forbidden")
	before, _, found := strings.Cut(before, "/")
	if !found {
		return ""
	}
	return before[strings.LastIndexAny(before, ` "=`)+1:]
}

// serviceIn returns "shop/hook" for "https://hook.shop.svc:443/path", or "".
func serviceIn(url string) string {
	host, _, isService := strings.Cut(strings.TrimPrefix(url, "https://"), ".svc")
	name, namespace, _ := strings.Cut(host, ".")
	if !isService {
		return ""
	}
	return namespace + "/" + name
}

func numberAfter(text, label string) int {
	_, rest, _ := strings.Cut(text, label)
	digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
	number, _ := strconv.Atoi(digits) // 0 if there is none
	return number
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
