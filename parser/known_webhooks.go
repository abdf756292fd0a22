package parser

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// readWebhookFailure reads "open NAME: failed calling webhook …".
func (p *Parser) readWebhookFailure(rest string) bool {
	policy, rest, _ := strings.Cut(rest, " ")
	name, problem, ok := strings.Cut(rest, ": ")
	if !ok || policy != "open" && policy != "closed" {
		return false
	}
	p.describeFailure(name, problem).Policy = policy
	return true
}

// readWebhookError reads `webhook "NAME": …`. Old releases say "admission webhook".
func (p *Parser) readWebhookError(rest string) bool {
	rest, isWebhook := strings.CutPrefix(strings.TrimPrefix(rest, "admission "), "webhook ")
	return isWebhook && p.readNamedWebhookError(rest)
}

func (p *Parser) readNamedWebhookError(rest string) bool {
	name, problem, ok := syntax.CutQuoted(rest)
	if ok {
		p.describeFailure(name, problem)
	}
	return ok
}

func (p *Parser) readWebhookDenial(rest string) bool {
	name, _, ok := syntax.CutQuoted(rest)
	if ok {
		p.webhook = Webhook{Name: name}
		p.event.Webhook = &p.webhook
	}
	return ok
}

// describeFailure reads `… Post "https://host/path?timeout=10s": dial tcp …`.
func (p *Parser) describeFailure(name, problem string) *Webhook {
	url, problem, hasCall := cutCall(problem)
	if _, after, ok := strings.Cut(problem, name); ok && !hasCall {
		problem = after // the name could hold the words of a reason
	}
	p.webhook = Webhook{Name: name, URL: url, Reason: failureReason(problem)}
	p.event.Webhook = &p.webhook
	return &p.webhook
}
