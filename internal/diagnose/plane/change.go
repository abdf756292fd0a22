package plane

import (
	"fmt"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// A Change is something that happened on purpose, such as a graceful restart or a new webhook.
type Change struct {
	Time    observe.Moment     `json:"time"`
	Kind    observe.ChangeKind `json:"kind"`
	Server  string             `json:"server,omitempty"`
	Subject string             `json:"subject,omitempty"`
	// Who is the user that did it, if the audit log says.
	Who string `json:"who,omitempty"`
	// Text says what happened, without the time and the user.
	Text string `json:"text"`
	// Deed is what was done to an object: observe.Created, Changed or Deleted.
	Deed string `json:"-"`
}

var programOfRole = map[observe.Role]string{
	observe.APIServer: "The API server", observe.Etcd: "etcd", observe.ControllerManager: "The controller manager", observe.Scheduler: "The scheduler",
}

func (p *Plane) addLifeChange(kind observe.ChangeKind, s *observe.Sign, what string) {
	if program := programOfRole[s.Role]; program != "" {
		p.Changes = append(p.Changes, &Change{Time: s.End, Kind: kind, Server: s.Server, Subject: string(s.Role), Text: program + " " + what})
	}
}

func (p *Plane) noteVersion(pr *Process, s *observe.Sign) {
	if s.Subject == "" {
		return
	}
	if pr.version != "" && pr.version != s.Subject {
		p.addLifeChange(observe.ChangeVersion, s, "went from version "+pr.version+" to "+s.Subject)
	}
	pr.version = s.Subject
}

// noteFlag names a flag whose value is new, and not the value, which may be a secret.
func (p *Plane) noteFlag(s *observe.Sign) {
	const mostFlags = 400
	pr := p.processOf(s.Witness)
	before, known := pr.flags[s.Subject]
	if known && before != s.Detail {
		p.addLifeChange(observe.ChangeFlag, s, "has a new value of --"+strings.TrimLeft(s.Subject, "-"))
	}
	if pr.flags == nil {
		pr.flags = make(map[string]string)
	}
	if known || len(pr.flags) < mostFlags {
		pr.flags[s.Subject] = s.Detail
	}
}

func (p *Plane) noteChange(s *observe.Sign) {
	switch s.Kind {
	case observe.KindChange:
		p.addOnce(&Change{Time: s.End, Kind: observe.ChangeKind(s.Reason), Subject: s.Subject, Who: s.Who, Text: describeWrite(s.Subject, s.Detail), Deed: s.Detail})
	case parser.KindEtcdLeaderTransfer:
		p.addOnce(&Change{Time: s.End, Kind: observe.ChangeHandover, Server: s.Server, Text: "etcd's leader handed over"})
	case parser.KindFlag:
		p.noteFlag(s)
	}
}

// addOnce leaves out a change that was told a moment ago, by another line or another server.
func (p *Plane) addOnce(c *Change) {
	for _, other := range slices.Backward(p.Changes) {
		if c.Time.Sub(other.Time) > limit.Step {
			break
		}
		if other.Text == c.Text {
			return
		}
	}
	p.Changes = append(p.Changes, c)
}

func (p *Plane) noteMassDeletions(step int64) {
	deleters := observe.Only(p.listedLoads[step], func(l *observe.Load) bool { return l.Deletes >= limit.MassDeletion && !l.IsKubernetes() })
	slices.SortFunc(deleters, busiestFirst)
	for _, l := range deleters {
		isNew := !slices.ContainsFunc(p.Changes, func(c *Change) bool {
			return c.Kind == observe.ChangeMassDeletion && c.Who == l.User && l.Start.Sub(c.Time) < limit.HarmWindow
		})
		if isNew {
			text := fmt.Sprintf("%d objects deleted within %s", l.Deletes, limit.Step)
			p.Changes = append(p.Changes, &Change{Time: l.End, Kind: observe.ChangeMassDeletion, Who: l.User, Text: text, Deed: observe.Deleted})
		}
	}
}

var kindOfResource = map[string]string{
	"apiservices": "APIService", "clusterrolebindings": "ClusterRoleBinding", "customresourcedefinitions": "CustomResourceDefinition",
	"daemonsets": "DaemonSet", "flowschemas": "FlowSchema", "mutatingwebhookconfigurations": "MutatingWebhookConfiguration", "namespaces": "namespace",
	"prioritylevelconfigurations": "PriorityLevelConfiguration", "rolebindings": "RoleBinding",
	"validatingadmissionpolicybindings": "ValidatingAdmissionPolicyBinding", "validatingwebhookconfigurations": "ValidatingWebhookConfiguration",
}

// describeWrite turns "rolebindings shop/app" and "deleted" into "The RoleBinding shop/app was deleted".
func describeWrite(subject, deed string) string {
	resource, object, _ := strings.Cut(subject, " ")
	if kind := kindOfResource[resource]; kind != "" {
		return strings.TrimSpace("The "+kind+" "+object) + " was " + deed
	}
	return strings.TrimSuffix("A collection of "+resource+" in "+object, " in ") + " was " + deed
}
