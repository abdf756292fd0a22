package observe

import (
	"strings"

	"github.com/klogtrace/klogtrace/parser"
)

// A ChangeKind is a kind of thing that is done on purpose.
type ChangeKind string

// The kinds of change.
const (
	ChangeStart        ChangeKind = "start"
	ChangeStop         ChangeKind = "stop"
	ChangeVersion      ChangeKind = "version"
	ChangeFlag         ChangeKind = "flag"
	ChangeHandover     ChangeKind = "etcd_handover"
	ChangeWebhook      ChangeKind = "webhook"
	ChangeAPI          ChangeKind = "api"
	ChangeCRD          ChangeKind = "crd"
	ChangeFlowSchema   ChangeKind = "flow_schema"
	ChangeRoleBinding  ChangeKind = "role_binding"
	ChangeDaemonSet    ChangeKind = "daemon_set"
	ChangeMassDeletion ChangeKind = "mass_deletion"
)

// What a change did to its object.
const (
	Created = "created"
	Changed = "changed"
	Deleted = "deleted"
)

// readWrite reports whether a successful write changed something that can set off an incident.
func (s *words) readWrite(r *parser.Request) bool {
	if r.Resource == "nodes" {
		byController := r.User == "system:serviceaccount:kube-system:node-controller" || r.User == "system:kube-controller-manager"
		if r.Subresource == "" {
			s.Signal = Signal{Kind: KindTaint, Subject: r.Name}
			return byController && r.Verb == "PATCH"
		}
		s.Signal = Signal{parser.KindNodeNotReady, r.Name, ReasonMarked}
		return byController && r.Subresource == "status"
	}
	deed := deedOf(r.Verb)
	kind := kindOfChange(r, deed)
	if kind == "" || r.Subresource != "" || (Client{Component: r.Component, User: r.User}).IsKubernetes() {
		return false
	}
	object := r.Name
	if r.Resource != "namespaces" {
		object = strings.Trim(r.Namespace+"/"+r.Name, "/")
	}
	subject := strings.TrimSpace(r.Resource + " " + object)
	*s = words{Signal: Signal{KindChange, subject, string(kind)}, detail: deed, who: r.User}
	return !strings.Contains(r.URL, "dryRun=")
}

func deedOf(verb string) string {
	switch verb {
	case "POST":
		return Created
	case "DELETE":
		return Deleted
	}
	return Changed
}

// kindOfChange leaves out the updates that operators repeat all day, such as that of a webhook's certificate.
func kindOfChange(r *parser.Request, deed string) ChangeKind {
	switch {
	case deed == Deleted && (r.Name == "" || r.Resource == "namespaces"):
		return ChangeMassDeletion
	case r.Resource == "daemonsets":
		return ChangeDaemonSet
	case r.Resource == "flowschemas", r.Resource == "prioritylevelconfigurations":
		return ChangeFlowSchema
	case deed == Changed:
		return ""
	}
	switch r.Resource {
	case "mutatingwebhookconfigurations", "validatingwebhookconfigurations", "validatingadmissionpolicybindings":
		return ChangeWebhook
	case "apiservices":
		return ChangeAPI
	case "customresourcedefinitions":
		return ChangeCRD
	case "clusterrolebindings", "rolebindings":
		return ChangeRoleBinding
	}
	return ""
}
