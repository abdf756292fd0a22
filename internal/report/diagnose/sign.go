package diagnose

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// A sign is a line that says what failed or waited.
type sign struct {
	Entry
	Span
	cause   Cause
	subject string
	force   force
	// ofStore says that etcd or kine logged it, and not an API server.
	ofStore bool
	// harmless says that the request went on at once, as past a webhook that fails open.
	harmless bool
	// state must stay the same for the trouble to count as lasting.
	state     string
	lostLease string
	count     int
	// policy and reason are those of a failed admission webhook.
	policy, reason string
}

// A force is what a sign can prove.
type force int

const (
	// supporting is also found in healthy logs. It counts only where a request was hurt.
	supporting force = iota
	// tellingIfLasting is telling once it has gone on for a while.
	tellingIfLasting
	// telling makes an incident by itself.
	telling
	// startUp and fatal are moments in a server's life, by which other signs are judged.
	startUp
	fatal
)

// longWait is a wait of etcd's that is trouble even if no log shows whom it hurt.
const longWait = time.Second

// signOf returns what an event proves. Its strings are still borrowed.
func signOf(ev *event.Event) (sign, bool) {
	var s sign
	switch {
	case ev.Audit != nil:
	case ev.Trouble != nil:
		s = signOfTrouble(ev.Kind, ev.Trouble, textOf(ev))
		s.ofStore = s.ofStore || isEtcdLine(ev)
		refineByFields(&s, ev)
	case ev.Kind == parser.KindWebhookFailure:
		waited := ev.Webhook.Reason == parser.ReasonTimeout || ev.Webhook.Reason == parser.ReasonCanceled
		s = sign{cause: AdmissionWebhook, subject: ev.Webhook.Name, force: telling, harmless: ev.Webhook.Policy == "open" && !waited}
		s.policy = ev.Webhook.Policy
		s.reason = ev.Webhook.Reason
	case ev.Kind == parser.KindVersion:
		return sign{force: startUp}, true
	case ev.Level == parser.LevelFatal:
		return sign{force: fatal}, true
	case isReflector(ev) && hasNoAnswer(textOf(ev)):
		s = sign{cause: APIServerUnreachable, force: telling}
	}
	return s, s.cause != ""
}

func signOfTrouble(kind string, t *parser.Trouble, text string) sign {
	if s, ok := signOfStore(kind, t); ok {
		s.ofStore = true
		return s
	}
	says := func(cause Cause, subject string) sign { return sign{cause: cause, subject: subject, force: telling} }
	// A webhook that turns a token down, or whose caller left, has not failed.
	callFailed := t.Reason != parser.ReasonOther && t.Reason != parser.ReasonCanceled
	switch {
	case kind == parser.KindEtcdError:
		return says(causeOfEtcdError(t.Reason, text), "")
	case kind == parser.KindEtcdUnreachable && strings.Contains(text, "certificate has expired"):
		return says(Certificate, "etcd")
	case kind == parser.KindEtcdUnreachable && t.Reason != parser.ReasonCanceled:
		return sign{cause: EtcdUnreachable, subject: t.Subject, force: tellingIfLasting, state: t.Subject}
	case kind == parser.KindAggregatedAPIFailure && !strings.Contains(text, "resource not found"): // it only lacks an OpenAPI document
		return says(AggregatedAPI, t.Subject)
	case kind == parser.KindConversionFailure:
		return says(ConversionWebhook, t.Subject)
	case kind == parser.KindCertificateExpired:
		return says(Certificate, "")
	case kind == parser.KindAuthenticationWebhookFailure && callFailed:
		return says(Authentication, t.Subject)
	case kind == parser.KindAuthorizationWebhookFailure && t.Reason != parser.ReasonCanceled:
		return says(Authorization, t.Subject)
	case kind == parser.KindKMSFailure:
		return says(KMS, t.Subject)
	case kind == parser.KindTunnelFailure:
		return says(Tunnel, "")
	case kind == parser.KindListTooLarge:
		return says(LargeList, t.Subject)
	case kind == parser.KindWatchCacheBehind:
		return sign{cause: WatchCache, force: tellingIfLasting}
	case kind == parser.KindHealthCheckFailure && strings.Contains(t.Subject, "etcd"):
		return sign{cause: Etcd, force: tellingIfLasting}
	case kind == parser.KindHealthCheckFailure && strings.Contains(t.Subject, "kms"):
		return sign{cause: KMS, force: tellingIfLasting}
	case kind == parser.KindLeaseFailure && t.Reason == parser.ReasonLost:
		return sign{cause: Unknown, force: telling, lostLease: t.Subject}
	case kind == parser.KindLeadershipLost:
		return says(Unknown, "")
	case kind == parser.KindLeaseFailure && hasNoAnswer(text):
		return says(APIServerUnreachable, "")
	}
	return sign{}
}

// signOfStore reads the lines that etcd, kine and dqlite log themselves.
func signOfStore(kind string, t *parser.Trouble) (s sign, ok bool) {
	wait := sign{cause: Etcd, force: supporting}
	if t.Duration >= longWait {
		wait.force = telling
	}
	switch kind {
	case parser.KindEtcdSlowSync:
		s = sign{cause: EtcdDisk, force: telling}
	case parser.KindEtcdSlowRequest, parser.KindEtcdSlowReadIndex, parser.KindEtcdHeartbeatLate:
		s = wait
	case parser.KindEtcdSlowCall, parser.KindEtcdTrace:
		// These two are also logged for a read that was merely large.
		if t.Reason == parser.ReasonWrite || t.Reason == parser.ReasonRaft {
			s = wait
		}
	case parser.KindEtcdElection:
		if t.Reason != parser.ReasonLeaderElected { // which every start logs too
			s = sign{cause: EtcdElection, force: telling}
		}
	case parser.KindEtcdAlarm:
		s = sign{cause: causeOfEtcdError(t.Reason, ""), force: telling}
	case parser.KindDatastoreSlow, parser.KindDatastoreError:
		s = sign{cause: Datastore, force: telling}
	case parser.KindEtcdPeerLost: // a cluster that keeps its leader and quorum hurts nobody
	default:
		return s, false
	}
	return s, true
}

func refineByFields(s *sign, ev *event.Event) {
	switch ev.Kind {
	case parser.KindWatchCacheBehind:
		s.state = ev.Field("current") // a cache that moves on is only busy
	case parser.KindEtcdSlowRequest:
		// A read of many keys or bytes takes long on a healthy etcd.
		const largeBytes = 4 << 20
		response := cmp.Or(ev.Field("response"), ev.Message)
		if numberAfter(response, "range_response_count:") >= largeListObjects || numberAfter(response, " size:") >= largeBytes {
			*s = sign{}
		}
	}
}

func numberAfter(text, label string) int {
	_, rest, _ := strings.Cut(text, label)
	digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
	number, _ := strconv.Atoi(digits) // 0 if there is none
	return number
}

// causeOfEtcdError returns "" for an error that is the caller's own doing.
func causeOfEtcdError(reason, text string) Cause {
	switch {
	case reason == parser.ReasonNoLeader, reason == parser.ReasonLeaderChanged, strings.Contains(text, "previous leader failure"):
		return EtcdElection
	case reason == parser.ReasonNoSpace:
		return EtcdSpace
	case reason == parser.ReasonTimeout, reason == parser.ReasonOverloaded, reason == parser.ReasonCorrupt:
		return Etcd
	}
	return ""
}

// blameInError returns the cause that the error of a request names, if any.
func blameInError(problem string) verdict {
	if problem == "" {
		return verdict{}
	}
	kind, trouble := parser.TroubleIn(problem)
	if kind == parser.KindWebhookError {
		return verdict{AdmissionWebhook, trouble.Subject, true}
	}
	s := signOfTrouble(kind, &trouble, problem)
	return verdict{s.cause, s.subject, s.cause != ""}
}

// isReflector recognises the traces and lines of client-go's list and watch loop.
func isReflector(ev *event.Event) bool {
	return ev.Trace != nil && strings.HasPrefix(ev.Trace.Name, "Reflector ") || strings.Contains(ev.Caller, "reflector.go")
}

// hasNoAnswer recognises a client's error for a call of the API server that got no reply.
func hasNoAnswer(text string) bool {
	return containsAny(text, "Get ", "Put ", "Post ") && strings.Contains(text, "https://") && !strings.Contains(text, "webhook") &&
		containsAny(text, "dial tcp", "Client.Timeout", "TLS handshake timeout", "context deadline exceeded", "connection lost")
}
