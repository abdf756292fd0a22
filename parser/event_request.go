package parser

import (
	"cmp"
	"math"
	"strings"
	"time"
)

// takeRequest moves the fields that describe the request out of the trace.
func (p *Parser) takeRequest(url string) {
	t, r := &p.trace, p.newRequest()
	r.URL = url
	kept := t.Fields[:0]
	for _, f := range t.Fields {
		if value := r.valueOf(f.Key); value != nil && *value == "" {
			*value = f.Value
		} else {
			kept = append(kept, f)
		}
	}
	t.Fields = kept
	if r.Verb == "" {
		r.Verb = verbOf(t.Name)
	}
	// This trace ends with the initial events, so it times a list and not the watch that follows.
	if t.Name == "WatchList" {
		r.Verb = "LIST"
	}
	r.complete(r.URL)
}

func (p *Parser) newRequest() *Request {
	p.request = Request{}
	p.event.Request = &p.request
	return &p.request
}

func (r *Request) valueOf(key string) *string {
	switch key {
	case "verb":
		return &r.Verb
	case "url":
		return &r.URL
	case "api-group":
		return &r.APIGroup
	case "api-version":
		return &r.APIVersion
	case "resource":
		return &r.Resource
	case "subresource":
		return &r.Subresource
	case "namespace":
		return &r.Namespace
	case "name":
		return &r.Name
	case "audit-id":
		return &r.AuditID
	case "client":
		return &r.ClientIP
	case "user-agent":
		return &r.UserAgent
	}
	return nil
}

func verbOf(traceName string) string {
	switch action, _, _ := strings.Cut(traceName, " "); action {
	case "Create":
		return "POST"
	case "Update":
		return "PUT"
	default:
		return strings.ToUpper(action)
	}
}

// complete fills in what the path and the User-Agent say and the log did not.
func (r *Request) complete(path string) {
	r.completeFromPath(path)
	r.Component, _, _ = strings.Cut(r.UserAgent, "/")
	r.Component, _, _ = strings.Cut(r.Component, " ")
	r.ServiceAccount = serviceAccountOf(r.UserAgent[strings.LastIndexByte(r.UserAgent, '/')+1:])
}

// serviceAccountOf returns the "NAMESPACE:NAME" in the user name of a service account, or "".
func serviceAccountOf(user string) string {
	account, ok := strings.CutPrefix(user, "system:serviceaccount:")
	if !ok || strings.Count(account, ":") != 1 || strings.Contains(account, " ") {
		return ""
	}
	return account
}

// completeFromPath splits a path as the API server does:
//
//	/api/VERSION/…  or  /apis/GROUP/VERSION/…
//	…/[watch/][namespaces/NAMESPACE/]RESOURCE[/NAME[/SUBRESOURCE]]
func (r *Request) completeFromPath(path string) {
	next := func() (segment string) {
		segment, path, _ = strings.Cut(path, "/")
		return segment
	}
	if next() != "" {
		return
	}
	switch next() {
	case "api":
	case "apis":
		r.APIGroup = cmp.Or(r.APIGroup, next())
	default:
		return
	}
	r.APIVersion = cmp.Or(r.APIVersion, next())
	path = strings.TrimPrefix(path, "watch/")
	resource, name := next(), next()
	if resource == "namespaces" {
		r.Namespace = cmp.Or(r.Namespace, name)
		if path != "" && path != "status" && path != "finalize" {
			resource = next()
			name = next()
		}
	}
	r.Resource = cmp.Or(r.Resource, resource)
	r.Name = cmp.Or(r.Name, name)
	r.Subresource = cmp.Or(r.Subresource, next())
}

func (p *Parser) describeLease(took time.Duration) {
	r := p.event.Request
	if r == nil || r.Resource != "leases" || r.Name == "" {
		return
	}
	switch {
	case r.Namespace == "kube-node-lease":
		p.lease = Lease{Role: RoleNode}
	case strings.HasPrefix(r.Name, "apiserver-"), isIdentityLeaseOf126(r.Name):
		p.lease = Lease{Role: RoleAPIServer}
	default:
		used := float64(took) / float64(p.leaseDeadline)
		p.lease = Lease{Role: RoleLeader, DeadlineUsed: math.Round(used*1000) / 1000}
	}
	p.event.Lease = &p.lease
}

// isIdentityLeaseOf126 recognises "kube-apiserver-HASH", but not the lease of a
// program such as kube-apiserver-operator.
func isIdentityLeaseOf126(name string) bool {
	const hashLen = 26
	hash, ok := strings.CutPrefix(name, "kube-apiserver-")
	return ok && len(hash) == hashLen && !strings.Contains(hash, "-")
}
