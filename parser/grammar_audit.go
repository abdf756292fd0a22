package parser

import (
	"cmp"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// An auditRecord holds what is needed to finish the event of a record, and is no part of it.
type auditRecord struct {
	verb             string // as the audit log spells it
	received, staged string // timestamps
	mutatingCalls    int
	mutatingCall     string // the annotation of the last one
	failedOpenType   string // of the last webhook that failed open
}

// parseAudit reads an audit record in one pass.
//
//	{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"…","stage":"ResponseComplete","requestURI":"/api",…}
func (p *Parser) parseAudit(text string) bool {
	if !auditjson.IsRecord(text) {
		return false
	}
	p.readAudit(syntax.TrimEnd(text))
	return true
}

// parseAuditTail reads what is left of a record that has lost its start.
func (p *Parser) parseAuditTail(text string) bool {
	if !strings.HasPrefix(text, auditjson.TailStart) {
		return false
	}
	p.event.Problem = ProblemNoHeader
	p.readAudit("{" + text[len(auditjson.Gap):])
	p.event.Request = nil
	return true
}

func (p *Parser) readAudit(object string) {
	ev := &p.event
	p.audit = Audit{Latency: p.audit.Latency[:0], FailedOpen: p.audit.FailedOpen[:0]}
	ev.Kind = KindAudit
	ev.Level = LevelInfo
	ev.Audit = &p.audit
	r := p.newRequest()

	var record auditRecord
	walker := rawjson.Walk(object)
	if walker.Passes(usualAuditStart) {
		p.readUsualKeys(&walker, &record)
	} else {
		for key := range walker.Keys() {
			p.readAuditKey(&walker, key, &record)
		}
	}
	p.noteDamage(&walker, object)
	if timed := p.timeAudit(&record); !timed && ev.Problem == "" {
		ev.Problem = ProblemMalformed
	}

	r.Verb = traceVerbOf(record.verb)
	path, _, hasQuery := strings.Cut(r.URL, "?")
	if hasQuery {
		r.URL = WithoutValues(r.URL)
	}
	r.complete(path)
	r.ServiceAccount = serviceAccountOf(r.User) // the user is authenticated, and the User-Agent is not
	if r.Slow() {
		p.findAuditCause(&record)
	}
	p.describeLease(r.Duration)
	ev.Message = p.describeAudit(record.verb)
}

func (p *Parser) readAuditKey(w *rawjson.Walker, key string, record *auditRecord) {
	r := &p.request
	switch key {
	case "auditID":
		r.AuditID = w.Text()
	case "stage":
		p.audit.Stage = w.Text()
	case "requestURI":
		r.URL = w.Text()
	case "verb":
		record.verb = w.Text()
	case "user":
		r.User = readUserName(w)
	case "impersonatedUser":
		r.ImpersonatedUser = readUserName(w)
	case "sourceIPs":
		readSourceIPs(w, r)
	case "userAgent":
		r.UserAgent = w.Text()
	case "objectRef":
		readObjectRef(w, r)
	case "responseStatus":
		p.readResponseStatus(w)
	case "requestReceivedTimestamp":
		record.received = w.Text()
	case "stageTimestamp":
		record.staged = w.Text()
	case "timestamp": // of v1alpha1 and v1beta1, in whole seconds
		record.received = cmp.Or(record.received, w.Text())
	case "annotations":
		p.readAnnotations(w, record)
	}
}

func readUserName(w *rawjson.Walker) (name string) {
	for key := range w.Keys() {
		if key == "username" {
			name = w.Text()
		}
	}
	return name
}

// readSourceIPs takes the first address, which is the one that traces print. A client may set it with X-Forwarded-For.
func readSourceIPs(w *rawjson.Walker, r *Request) {
	for address := range rawjson.Elements(w.Value()) {
		r.ClientIP = rawjson.Text(address)
		break
	}
}

func readObjectRef(w *rawjson.Walker, r *Request) {
	for key := range w.Keys() {
		switch key {
		case "resource":
			r.Resource = w.Text()
		case "subresource":
			r.Subresource = w.Text()
		case "namespace":
			r.Namespace = w.Text()
		case "name":
			r.Name = w.Text()
		case "apiGroup":
			r.APIGroup = w.Text()
		case "apiVersion":
			// v1alpha1 puts the group before the version.
			version := w.Text()
			r.APIVersion = version[strings.IndexByte(version, '/')+1:]
		}
	}
}

func (p *Parser) readResponseStatus(w *rawjson.Walker) {
	var message string
	for key := range w.Keys() {
		switch key {
		case "code":
			// An export may have made it "500" or 500.0.
			p.request.Status, _ = syntax.LeadingNumber(rawjson.Text(w.Value()))
		case "message":
			message = w.Text()
		}
	}
	if message == "" {
		return
	}
	if denial, isDenied := denialAt(unwrapStatus(message)); isDenied {
		p.audit.Denial, p.audit.DeniedBy = denial.Reason, denial.Subject
	}
	// A refusal of what was sent may quote it, as in `Invalid value: "…"`.
	const badRequest, unprocessable = 400, 422
	if p.request.Status != badRequest && p.request.Status != unprocessable {
		p.audit.Message = OwnWords(message)
	}
}

func (p *Parser) readAnnotations(w *rawjson.Walker, record *auditRecord) {
	a := &p.audit
	for key := range w.Keys() {
		switch group, name, _ := strings.Cut(key, "/"); group {
		case "apiserver.latency.k8s.io":
			if spent, err := time.ParseDuration(w.Text()); err == nil && spent >= 0 {
				a.Latency = append(a.Latency, Latency{partNamed(name), spent})
			}
		case "mutation.webhook.admission.k8s.io":
			record.mutatingCalls++
			record.mutatingCall = w.Value()
		case "failed-open.validating.webhook.admission.k8s.io":
			record.failedOpenType = "validating"
			a.FailedOpen = append(a.FailedOpen, w.Text())
		case "failed-open.mutation.webhook.admission.k8s.io":
			record.failedOpenType = "mutating"
			a.FailedOpen = append(a.FailedOpen, w.Text())
		case "k8s.io":
			switch name {
			case "deprecated":
				a.Deprecated = w.Text() == "true"
			case "removed-release":
				a.RemovedRelease = w.Text()
			}
		}
	}
}

// partNamed gives an annotation's name underscores, which every log store takes in a key.
func partNamed(annotation string) string { return strings.ReplaceAll(annotation, "-", "_") }

// timeAudit sets the event's time and the request's duration, and reports whether the record has a time.
func (p *Parser) timeAudit(record *auditRecord) bool {
	received, hasReceived := p.auditDay.parseTimestamp(record.received)
	staged, hasStaged := p.auditDay.parseTimestamp(record.staged)
	switch {
	case hasStaged:
		p.setOwnTime(staged.UTC(), record.staged)
	case hasReceived:
		p.setOwnTime(received.UTC(), record.received)
	}
	if hasReceived && hasStaged && p.audit.Stage != StageRequestReceived {
		p.request.Duration = max(staged.Sub(received), 0)
	}
	return (hasReceived || hasStaged) && hasReceived == (record.received != "") && hasStaged == (record.staged != "")
}

// traceVerbOf spells the verb of an audit record as traces do.
func traceVerbOf(verb string) string {
	switch verb {
	case "get":
		return "GET"
	case "list":
		return "LIST"
	case "watch":
		return "WATCH"
	case "create":
		return "POST"
	case "update":
		return "PUT"
	case "patch":
		return "PATCH"
	case "delete", "deletecollection":
		return "DELETE"
	}
	return strings.ToUpper(verb)
}
