package parser

import (
	"cmp"
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// This file reads the lines in which the API server or a client of it says what failed.

var callWordings = []wording{
	{"connection refused", ReasonConnectionRefused},
	{"no endpoints available", ReasonNoEndpoints},
	{"x509: ", ReasonTLS}, {"tls: ", ReasonTLS},
	{"deadline exceeded", ReasonTimeout}, {" timeout", ReasonTimeout}, {"Timeout", ReasonTimeout}, {"timed out", ReasonTimeout},
	{"context canceled", ReasonCanceled}, {"operation was canceled", ReasonCanceled}, {"use of closed network connection", ReasonCanceled},
	{"no route to host", ReasonUnreachable}, {"no such host", ReasonUnreachable}, {"network is unreachable", ReasonUnreachable},
	{"no such file or directory", ReasonUnreachable},
	{"invalid webhook response", ReasonBadResponse}, {"expected response.", ReasonBadResponse}, {"expected webhook response", ReasonBadResponse},
	{"webhook response was absent", ReasonBadResponse}, {"json parse error", ReasonBadResponse}, {"an error on the server", ReasonBadResponse},
	{"the server could not find", ReasonBadResponse}, {"the server responded with", ReasonBadResponse},
	{"bad status from", ReasonBadResponse}, {"ResponseCode: ", ReasonBadResponse},
}

// failureReason says why a call over the network failed.
func failureReason(problem string) string {
	if strings.Contains(problem, `service "`) && strings.Contains(problem, `" not found`) {
		return ReasonNoService
	}
	return cmp.Or(reasonIn(problem, callWordings), ReasonOther)
}

// cutCall splits `…: Post "https://host/path?timeout=10s": dial tcp …` into the URL
// and what follows it. Old releases do not quote the URL.
func cutCall(text string) (url, problem string, ok bool) {
	_, call, ok := strings.Cut(text, "Post ")
	if !ok {
		return "", text, false
	}
	if url, problem, quoted := syntax.CutQuoted(call); quoted {
		return url, problem, true
	}
	url, problem, _ = strings.Cut(call, ": ")
	return url, problem, true
}

// readFailedCall takes the URL of a call for its subject, or else the address that was dialled.
func (p *Parser) readFailedCall(string) bool {
	url, problem, _ := cutCall(p.errorText())
	address := strings.TrimSuffix(between(problem, "dial tcp ", ` "`), ":")
	return p.report(Trouble{Subject: cmp.Or(url, address), Reason: failureReason(problem)})
}

// readKMSFailure takes the resource from a key such as "/registry/secrets/shop/db".
func (p *Parser) readKMSFailure(rest string) bool {
	if strings.Trim(rest, ": ") == "" {
		rest = p.errorField()
	}
	key := between(p.errorText(), `unable to transform key "/`, `"`)
	if _, afterKey, ok := strings.Cut(rest, key); ok {
		rest = afterKey
	}
	return p.report(Trouble{Subject: between(key, "/", "/"), Reason: failureReason(rest)})
}

// readConversionFailure reads `orchard.example/v1, Kind=Pear failed: Post "https://…": …`.
func (p *Parser) readConversionFailure(rest string) bool {
	version, rest, isType := strings.Cut(rest, ", Kind=")
	kind, rest, _ := strings.Cut(rest, " ")
	if !isType || !syntax.IsKey(version) || !syntax.IsKey(kind) {
		return false
	}
	group, _, _ := strings.Cut(version, "/")
	url, problem, _ := cutCall(rest)
	reason := failureReason(problem)
	if strings.HasPrefix(rest, "returned ") {
		reason = ReasonBadResponse
	}
	p.webhook = Webhook{Type: "conversion", URL: url, Reason: reason}
	p.event.Webhook = &p.webhook
	return p.report(Trouble{Subject: kind + "." + group, Reason: reason})
}

// readQuotedAPIService reads `"v1beta1.metrics.k8s.io" failed with: …`.
func (p *Parser) readQuotedAPIService(rest string) bool {
	name, problem, ok := syntax.CutQuoted(rest)
	return ok && p.report(Trouble{Subject: name, Reason: failureReason(problem)})
}

// readUnavailableAPIService reads "v1beta1.metrics.k8s.io failed with: failing or missing response from …".
func (p *Parser) readUnavailableAPIService(rest string) bool {
	name, _, _ := strings.Cut(p.errorText(), " failed with: ")
	return syntax.IsKey(name) && p.report(Trouble{Subject: name, Reason: failureReason(rest)})
}

func (p *Parser) readExpiredCertificate(string) bool {
	return indexUnquoted(p.errorText(), "x509: certificate has expired") >= 0 && p.report(Trouble{})
}

// readFailedReview reads `[invalid bearer token, Post "https://…": …]`, in which the webhook that judges tokens has failed.
func (p *Parser) readFailedReview(rest string) bool {
	return indexUnquoted(p.errorText(), `Post "http`) >= 0 && p.readFailedCall(rest)
}

var authenticationWordings = []wording{
	{"token has expired", ReasonExpiredToken}, {"token is expired", ReasonExpiredToken}, {"Token has expired", ReasonExpiredToken},
	{"error in cryptographic primitive", ReasonBadSignature}, {"failed to verify signature", ReasonBadSignature},
	{"x509: ", ReasonTLS}, {"invalid bearer token", ReasonInvalidToken},
}

func (p *Parser) readAuthenticationFailure(string) bool {
	return p.report(Trouble{Reason: cmp.Or(reasonIn(p.errorText(), authenticationWordings), ReasonOther)})
}

// readCacheBehind reads "9100, current: 8800".
func (p *Parser) readCacheBehind(rest string) bool {
	_, wantedDigits := syntax.LeadingNumber(rest)
	current, ok := strings.CutPrefix(rest[wantedDigits:], ", current: ")
	_, currentDigits := syntax.LeadingNumber(current)
	if !ok || wantedDigits == 0 || currentDigits == 0 {
		return false
	}
	p.addField("wanted", rest[:wantedDigits])
	p.addField("current", current[:currentDigits])
	return p.report(Trouble{})
}

// readFailedChecks takes the names from lines such as "[-]etcd failed: reason withheld".
// If those have been lost, it takes them from "etcd,log check failed: readyz".
func (p *Parser) readFailedChecks(string) bool {
	var names []string
	for line := range strings.Lines(p.said) {
		check, isFailed := strings.CutPrefix(strings.TrimSpace(line), "[-]")
		if name, _, ok := strings.Cut(check, " failed"); isFailed && ok && syntax.IsKey(name) {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		return p.report(Trouble{Subject: strings.Join(names, ",")})
	}
	first, _ := syntax.CutLine(p.said)
	before, after, _ := strings.Cut(first, " check failed: ")
	switch {
	case strings.Contains(before, " "), strings.Contains(after, " "):
		return false
	case syntax.IsHealthEndpoint(after):
		return p.report(Trouble{Subject: before})
	}
	return syntax.IsHealthEndpoint(before) && p.report(Trouble{Subject: after})
}

// readTooLarge takes the subject from "failed to list *core.Secret: …". It refuses the same
// error of other calls, such as the kubelet's of its container runtime.
func (p *Parser) readTooLarge(string) bool {
	if listed := between(p.errorText(), "ailed to list *", ":"); listed != "" {
		return p.report(Trouble{Subject: "*" + listed})
	}
	isStatus := p.errorField() == "" && (strings.HasPrefix(p.said, "rpc error: ") || strings.HasPrefix(p.said, "grpc: "))
	isStorage := p.etcdEndpoint() != "" || strings.HasPrefix(p.said, "cacher ") || strings.Contains(p.errorText(), ", Kind=")
	return (isStatus || isStorage) && p.report(Trouble{Subject: between(p.errorText(), "ailed to list ", ":")})
}

// dialOf returns the reader of a failed dial of some addresses. gRPC logs the same line for etcd,
// KMS plugins, the tunnel and a collector of traces. It reads
//
//	{Addr: "10.3.0.5:2379", ServerName: "10.3.0.5", }. Err: …
//
// Older releases print `{https://10.3.0.5:2379 0  <nil>}. Err :…`, or the address as JSON.
func dialOf(isMeant func(address string) bool) reader {
	return func(p *Parser, rest string) bool {
		target, problem, _ := strings.Cut(rest, "}. Err")
		address := cmp.Or(between(target, `Addr: "`, `"`), between(target, `"Addr": "`, `"`), between(target, "{", " \n"))
		return isMeant(address) && p.report(Trouble{Subject: address, Reason: failureReason(problem)})
	}
}

func isDatastoreAddress(address string) bool { return strings.Contains(address, "kine") }

func isKMSAddress(address string) bool {
	return strings.Contains(address, "kms") && (strings.Contains(address, "/") || strings.HasSuffix(address, ".sock"))
}

// isEtcdAddress goes by the name, or by the port: 2379, those that installers derive from it, and the older 4001 and 4002.
func isEtcdAddress(address string) bool {
	port := strings.TrimSuffix(address[strings.LastIndexByte(address, ':')+1:], "/")
	isUsualPort := strings.HasPrefix(port, "237") || strings.HasSuffix(port, "2379") || port == "4001" || port == "4002"
	return isUsualPort || strings.Contains(address, "etcd")
}
