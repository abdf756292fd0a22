package parser

import (
	"cmp"
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// This file reads the lines of the API server's clients: the controller manager, the scheduler, the kubelet and any other.

// failedAPICall reads why a call of the API server failed, and the address if the error shows it:
//
//	Get "https://10.0.0.1:6443/api/v1/nodes?limit=500": dial tcp 10.0.0.1:6443: connect: connection refused
func failedAPICall(text string) (call Trouble, found bool) {
	if _, url, hasURL := strings.Cut(text, "https://"); hasURL {
		address, path, _ := strings.Cut(url, "/")
		_, problem, _ := strings.Cut(path, ": ")
		isAPI := strings.HasPrefix(path, "api/") || strings.HasPrefix(path, "apis/") || strings.HasPrefix(path, "api?") || strings.HasPrefix(path, "apis?")
		return Trouble{Subject: address, Reason: failureReason(problem)}, isAPI
	}
	switch {
	case strings.Contains(text, " is forbidden: User "):
		return Trouble{Reason: ReasonForbidden}, true
	case strings.HasSuffix(text, "Unauthorized"):
		return Trouble{Reason: ReasonUnauthorized}, true
	case strings.Contains(text, "unable to return a response in the time allotted"), strings.Contains(text, "request did not complete within"):
		return Trouble{Reason: ReasonTimeout}, true
	case strings.HasSuffix(text, "context canceled"):
		return Trouble{Reason: ReasonCanceled}, true
	}
	return Trouble{}, false
}

func (p *Parser) readFailedAPICall(string) bool {
	call, found := failedAPICall(p.errorText())
	if found && isAboutRenewal(p.said) {
		p.addField("during", "lease_renewal")
	}
	return found && p.report(call)
}

// readDelegatedReview reads the failure of a program that asks the API server who its own client is.
func (p *Parser) readDelegatedReview(rest string) bool {
	text := p.errorText()
	asksAPIServer := strings.Contains(text, "/apis/authentication.k8s.io/v1/tokenreviews") ||
		strings.Contains(text, "/apis/authorization.k8s.io/v1/subjectaccessreviews")
	return asksAPIServer && p.readFailedAPICall(rest)
}

// denial returns the known message of a refusal that starts with some words.
func denial(words string) knownMessage {
	return knownMessage{KindAdmissionDenial, "*" + words, func(p *Parser, rest string) bool {
		trouble, found := denialAt(words + rest)
		return found && p.report(trouble)
	}}
}

// readFailedDiscovery reads "metrics.k8s.io/v1beta1: stale GroupVersion discovery", and names the APIService.
func (p *Parser) readFailedDiscovery(rest string) bool {
	api, problem, _ := strings.Cut(rest, ": ")
	group, version, ok := strings.Cut(api, "/")
	if !ok || !syntax.IsKey(api) {
		return false
	}
	if strings.HasPrefix(p.said, "deletion of namespace ") {
		p.addField("during", "namespace_deletion")
	}
	return p.report(Trouble{Subject: version + "." + group, Reason: failureReason(problem)})
}

// readNodeEvent reads the controller manager's record of a node that has stopped reporting.
func (p *Parser) readNodeEvent(string) bool {
	ev := &p.event
	switch {
	case ev.Field("reason") == "NodeNotReady" && ev.Field("kind") == "Node":
		return p.report(Trouble{Subject: ev.Field("object")})
	case ev.Field("status") == "NodeNotReady", ev.Field("event") == "NodeNotReady":
		return p.report(Trouble{Subject: ev.Field("node")})
	}
	return false
}

// readFailedProbe reads the kubelet's line for a probe after which it restarts a program of the control plane.
func (p *Parser) readFailedProbe(string) bool {
	pod := p.event.Field("pod")
	return p.event.Field("probeType") == "Liveness" && isControlPlanePod(pod) && p.report(Trouble{Subject: pod, Reason: ReasonProbe})
}

func (p *Parser) readCrashLoop(string) bool {
	pod := p.event.Field("pod")
	return strings.Contains(p.errorField(), "CrashLoopBackOff") && isControlPlanePod(pod) && p.report(Trouble{Subject: pod, Reason: ReasonCrashLoop})
}

func isControlPlanePod(pod string) bool {
	for _, program := range [...]string{"kube-apiserver-", "etcd-", "kube-controller-manager-", "kube-scheduler-"} {
		if name, isSystem := strings.CutPrefix(pod, "kube-system/"); isSystem && strings.HasPrefix(name, program) {
			return true
		}
	}
	return false
}

// readLock reads " kube-system/kube-scheduler...". The structured form has the field already.
func (p *Parser) readLock(rest string) bool {
	p.addField("lock", strings.Trim(rest, " ."))
	return true
}

// isAboutRenewal reports whether a message is from a holder that failed to read or write its lease.
func isAboutRenewal(message string) bool {
	return strings.HasPrefix(message, "Failed to update lock") || strings.HasPrefix(message, "Failed to update lease") ||
		strings.Contains(message, "rror retrieving resource lock") || strings.HasPrefix(message, "Error retrieving lease lock")
}

func (p *Parser) readFailedRenewal(rest string) bool {
	if strings.HasPrefix(rest, " optimi") {
		return false // "optimistically", also misspelt: the holder tries again at once, and logs that if it fails
	}
	if call, found := failedAPICall(p.errorText()); found {
		p.addField("call", call.Reason)
		p.addField("address", call.Subject)
	}
	return p.report(Trouble{Subject: p.leaseName(rest), Reason: ReasonRenewal})
}

// readLostLease tells a holder that gives up from one that is shutting down.
func (p *Parser) readLostLease(rest string) bool {
	reason := ReasonLost
	if strings.HasSuffix(p.errorText(), "context canceled") {
		reason = ReasonCanceled
	}
	return p.report(Trouble{Subject: p.leaseName(rest), Reason: reason})
}

// leaseName finds "NAMESPACE/NAME" in a field, right after the pattern, or in the URL of the failed call.
func (p *Parser) leaseName(rest string) string {
	if name := cmp.Or(p.event.Field("lock"), p.event.Field("lease"), between(rest, " ", ": ")); syntax.IsKey(name) && strings.Count(name, "/") == 1 {
		return name
	}
	path := between(p.errorText(), "/namespaces/", `?": `)
	if namespace, name, ok := strings.Cut(path, "/leases/"); ok {
		return namespace + "/" + name
	}
	return ""
}
