package parser

import (
	"cmp"
	"strings"
	"time"
)

// This file reads what etcd and kine say about themselves, and what their clients say about them.

// durationField returns the duration in a field, or 0.
func (p *Parser) durationField(key string) time.Duration { return durationOf(p.event.Field(key)) }

func durationOf(text string) time.Duration {
	d, _ := time.ParseDuration(text)
	return max(d, 0)
}

func (p *Parser) readTook(string) bool { return p.report(Trouble{Duration: p.durationField("took")}) }

func (p *Parser) readSlowApply(string) bool {
	key := between(p.event.Field("request"), `key:"`, `"`)
	isRead := strings.HasPrefix(p.event.Field("prefix"), "read-only")
	return p.report(Trouble{Subject: key, Reason: readOrWrite(isRead), Duration: p.durationField("took")})
}

// readOldSlowApply reads `read-only range request "key:\"/registry/pods\" " with result "…" took too long (3.4s) to execute`.
func (p *Parser) readOldSlowApply(rest string) bool {
	const marker = " took too long ("
	at := strings.LastIndex(rest, marker)
	if at < 0 {
		return false
	}
	return p.report(Trouble{
		Subject:  between(rest, `key:\"`, `\"`),
		Reason:   readOrWrite(strings.HasPrefix(p.said, "read-only")),
		Duration: durationOf(between(rest[at:], marker, ")")),
	})
}

func readOrWrite(isRead bool) string {
	if isRead {
		return ReasonRead
	}
	return ReasonWrite
}

// readRequestStats refuses the line that etcd prints for every call at level debug.
func (p *Parser) readRequestStats(string) bool {
	method := p.event.Field("response type")
	if p.event.Level != LevelWarning || method == "" {
		return false
	}
	return p.report(Trouble{Subject: method, Reason: readOrWrite(strings.HasSuffix(method, "/Range")), Duration: p.durationField("time spent")})
}

var etcdStepWordings = []wording{
	{"agreement among raft nodes", ReasonRaft}, {"process raft request", ReasonRaft}, {"read index received", ReasonRaft},
	{"applied index is now", ReasonRaft}, {"keys from", ReasonSize}, {"count revisions", ReasonSize},
	{"filter and sort", ReasonSize}, {"assemble the response", ReasonSize},
}

// readEtcdTrace takes its reason from the longest of the steps, each of which reads
//
//	trace[833815393] 'range keys from bolt db'  (duration: 1.16s)
func (p *Parser) readEtcdTrace(operation string) bool {
	total := p.durationField("duration")
	if total == 0 {
		return false
	}
	var longestStep string
	var longest time.Duration
	for step := range strings.SplitSeq(p.event.Field("steps"), `","`) {
		if spent := durationOf(between(step, "(duration: ", ")")); spent > longest {
			longestStep = step
			longest = spent
		}
	}
	return p.report(Trouble{Subject: operation, Reason: cmp.Or(reasonIn(longestStep, etcdStepWordings), ReasonOther), Duration: total})
}

// readStructuredEtcdTrace reads a trace of etcd 3.7, which has its number and operation in fields.
func (p *Parser) readStructuredEtcdTrace(rest string) bool {
	return rest == "" && p.readEtcdTrace(p.event.Field("operation"))
}

func (p *Parser) readFinishedDefrag(string) bool {
	return p.report(Trouble{Reason: ReasonFinished, Duration: p.durationField("took")})
}

// cutRaftMember takes the member's id off the front of a line of raft, as "5e1d90c4a7b3f208 stepped down …".
func (p *Parser) cutRaftMember(said string) string {
	const shortest, longest = 12, 16 // hex digits; an id is not padded
	if len(said) <= longest || said[0] > 'f' || said[0] > '9' && said[0] < 'a' {
		return said
	}
	member, rest, _ := strings.Cut(said, " ")
	if len(member) < shortest || len(member) > longest || strings.Trim(member, "0123456789abcdef") != "" {
		return said
	}
	p.addField("member", member)
	return rest
}

func (p *Parser) readReadIndexTimeout(string) bool {
	return p.report(Trouble{Reason: ReasonTimeout, Duration: p.durationField("timeout")})
}

func (p *Parser) readReadIndexRetry(string) bool {
	return p.report(Trouble{Reason: ReasonRetry, Duration: p.durationField("retry-timeout")})
}

// readLateHeartbeat gives the whole time between two heartbeats.
func (p *Parser) readLateHeartbeat(string) bool {
	gap := p.durationField("expected-duration") + p.durationField("exceeded-duration")
	return p.report(Trouble{Subject: p.event.Field("to"), Duration: max(gap, 0)})
}

// readOldLateHeartbeat reads "1.6s, to 9e737febb6b99eee)". etcd allows two intervals before it counts.
func (p *Parser) readOldLateHeartbeat(rest string) bool {
	gap := 2*p.durationField("heartbeat-interval") + durationOf(between(rest, "", ",)"))
	return p.report(Trouble{Subject: between(rest, ", to ", ")"), Duration: max(gap, 0)})
}

func election(reason string) reader {
	return func(p *Parser, _ string) bool {
		return p.report(Trouble{Subject: p.event.Field("leader"), Reason: reason})
	}
}

var alarmWordings = []wording{{"NOSPACE", ReasonNoSpace}, {"CORRUPT", ReasonCorrupt}}

func (p *Parser) readAlarm(string) bool {
	reason := reasonIn(p.event.Field("alarm"), alarmWordings)
	return p.report(Trouble{Subject: p.event.Field("from"), Reason: cmp.Or(reason, ReasonOther)})
}

// etcdErrorWordings leave out the errors of a healthy etcd, such as a compacted revision.
var etcdErrorWordings = []wording{
	{"etcdserver: request timed out", ReasonTimeout},
	{"etcdserver: no leader", ReasonNoLeader},
	{"etcdserver: leader changed", ReasonLeaderChanged},
	{"mvcc: database space exceeded", ReasonNoSpace},
	{"etcdserver: no space", ReasonNoSpace},
	{"etcdserver: too many requests", ReasonOverloaded},
	{"etcdserver: request is too large", ReasonTooLarge},
	{"etcdserver: corrupt cluster", ReasonCorrupt},
	{"etcdserver: unhealthy cluster", ReasonOther},
}

func (p *Parser) readEtcdError(string) bool {
	text := searchedPart(p.errorText())
	for _, w := range etcdErrorWordings {
		if at := indexUnquoted(text, w.words); at < 0 || !endsError(text[at+len(w.words):]) {
			continue
		}
		if isAboutRenewal(p.said) {
			p.addField("during", "lease_renewal")
		}
		return p.report(Trouble{Subject: p.etcdEndpoint(), Reason: w.reason})
	}
	return false
}

// etcdEndpoint returns the address in the client's "etcd-endpoints://0xc000111000/10.3.0.5:2379".
func (p *Parser) etcdEndpoint() string {
	_, target, _ := strings.Cut(p.event.Field("target"), "://")
	_, address, _ := strings.Cut(target, "/")
	return address
}

// readClientDial reads the line of etcd's client for a call that found no connection.
func (p *Parser) readClientDial(string) bool {
	_, problem, ok := strings.Cut(p.errorField(), "connection error: ")
	return ok && p.report(Trouble{Subject: p.etcdEndpoint(), Reason: failureReason(problem)})
}

// readClientFailure reads that line for the calls that etcd did not answer.
// If the caller gave up, the line does not show whose fault that was.
func (p *Parser) readClientFailure(string) bool {
	problem := p.errorField()
	if strings.Contains(problem, "etcdserver: ") {
		return false
	}
	reason := ReasonOther
	if strings.Contains(problem, "code = Canceled") {
		reason = ReasonCanceled
	} else if strings.Contains(problem, "code = DeadlineExceeded") {
		reason = ReasonDeadline
	}
	return p.report(Trouble{Subject: p.etcdEndpoint(), Reason: reason})
}

// readSlowSQL reads the line of kine 0.16. In JSON its duration is in nanoseconds.
func (p *Parser) readSlowSQL(string) bool {
	printed := p.event.Field("duration")
	return p.report(Trouble{Duration: cmp.Or(durationOf(printed), durationOf(printed+"ns"))})
}

// readFailedQuery reads kine's "error while range on KEY END: context deadline exceeded". A client names the key.
func (p *Parser) readFailedQuery(rest string) bool {
	if _, problem, _ := strings.Cut(rest, ": "); strings.HasSuffix(problem, "database is locked") {
		return p.report(Trouble{Reason: ReasonLocked})
	}
	last := rest[strings.LastIndexByte(rest, ':')+1:]
	reason := failureReason(cmp.Or(p.errorField(), last))
	// A revision that has been compacted is an everyday answer.
	return !strings.Contains(last, "revision") && p.report(Trouble{Reason: reason})
}

// readFailedTransaction reads kine's `error in txn REQUEST: context canceled`.
func (p *Parser) readFailedTransaction(rest string) bool {
	return p.report(Trouble{Reason: failureReason(rest[strings.LastIndexByte(rest, '>')+1:])})
}
