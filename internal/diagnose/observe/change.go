package observe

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
