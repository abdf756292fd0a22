package parser

import (
	"cmp"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// This file reads the lines that tell of one request.

// readHTTP reads `"HTTP" verb="GET" URI="/api" latency="6ms" userAgent="…" srcIP="…" resp=200`.
func (p *Parser) readHTTP(rest string) bool {
	return rest == "" && p.takeServedRequest(p.event.Fields)
}

// readBareHTTP reads 1.18's `verb="GET" URI="/api" latency=2.5s resp=200 UserAgent="…" srcIP="…": `.
func (p *Parser) readBareHTTP(string) bool {
	line, _ := syntax.CutLine(p.said)
	fields, _, ok := appendPairs(nil, " "+strings.TrimRight(line, ": "))
	return ok && p.takeServedRequest(fields)
}

// readOldHTTP reads "GET /api: (410.2µs) 429 [fern/v1.0.0 10.14.0.3:50000]". The URL has
// no spaces, so the times come first. For some statuses, a stack stands before the client.
func (p *Parser) readOldHTTP(string) bool {
	verb, rest, _ := strings.Cut(p.said, " ")
	target, rest, _ := strings.Cut(rest, " ")
	url, isURL := strings.CutSuffix(target, ":")
	if !isURL || !strings.HasPrefix(rest, "(") {
		return false
	}
	fields := []Field{{"verb", verb}, {"URI", url}, {"latency", between(rest, "(", ")")}, {"resp", between(rest, ") ", " \n")}}
	lastLine := rest[strings.LastIndexByte(rest, '\n')+1:]
	_, client, _ := strings.Cut(lastLine, " [")
	if space := strings.LastIndexByte(client, ' '); space >= 0 {
		fields = append(fields, Field{"userAgent", strings.Trim(client[:space], "[]")}, Field{"srcIP", strings.TrimSuffix(client[space+1:], "]")})
	}
	return durationOf(field(fields, "latency")) > 0 && p.takeServedRequest(fields)
}

func (p *Parser) takeServedRequest(fields []Field) bool {
	if field(fields, "URI") == "" {
		return false
	}
	r := p.requestFrom(fields)
	r.Status, _ = strconv.Atoi(field(fields, "resp")) // absent for a hijacked connection
	r.Duration, _ = time.ParseDuration(field(fields, "latency"))
	return true
}

// readAbortedRequest reads "GET /api/v1/configmaps". Up to 1.20 a request that
// times out after its response has started is logged as a panic.
func (p *Parser) readAbortedRequest(rest string) bool {
	verb, _, _ := strings.Cut(rest, " ")
	url := strings.TrimSuffix(between(rest, " ", " \n"), ":")
	if !strings.HasPrefix(url, "/") {
		return false
	}
	p.requestFrom([]Field{{"verb", verb}, {"URI", url}})
	return true
}

// readTimeout reads the structured form, and these before it:
//
//	timeout or abort while handling: method=GET URI="/api" audit-ID="…"
//	post-timeout activity - time-elapsed: 3.5ms, GET "/api" result: <nil>
func (p *Parser) readTimeout(rest string) bool {
	fields := p.event.Fields
	if pairs, _, ok := appendPairs(nil, strings.TrimPrefix(rest, ":")); ok && rest != "" {
		fields = pairs
	} else if quote := strings.Index(rest, ` "`); quote >= 0 {
		uri, _, _ := syntax.CutQuoted(rest[quote+1:])
		fields = []Field{{"method", rest[strings.LastIndexByte(rest[:quote], ' ')+1 : quote]}, {"URI", uri}}
	}
	if field(fields, "URI") != "" || field(fields, "path") != "" {
		p.requestFrom(fields)
	}
	return true
}

func (p *Parser) requestFrom(fields []Field) *Request {
	r := p.newRequest()
	r.Verb = cmp.Or(field(fields, "verb"), field(fields, "method"))
	r.URL = cmp.Or(field(fields, "URI"), field(fields, "path"))
	r.AuditID = cmp.Or(field(fields, "audit-ID"), field(fields, "auditID"))
	r.UserAgent = cmp.Or(field(fields, "userAgent"), field(fields, "UserAgent"))
	r.ClientIP = field(fields, "srcIP")
	if host, _, err := net.SplitHostPort(r.ClientIP); err == nil {
		r.ClientIP = host
	}
	path, _, _ := strings.Cut(r.URL, "?")
	r.complete(path)
	// In old releases the line has the method, which for a watch is GET.
	asksToWatch := r.Name == "" && (hasParameter(r.URL, "watch=true") || hasParameter(r.URL, "watch=1"))
	if r.Verb == "GET" && (asksToWatch || strings.Contains(path, "/"+r.APIVersion+"/watch/")) {
		r.Verb = "WATCH"
	}
	return r
}
