// Package observe turns events into observations: small values that own their
// memory. It is the only part of the diagnosis that reads the text of a log.
package observe

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// A Role is the part that a program plays in a control plane.
type Role string

// The roles. A log that nothing tells apart has the role Unknown.
const (
	APIServer         Role = "apiserver"
	Etcd              Role = "etcd"
	Datastore         Role = "datastore"
	ControllerManager Role = "controller_manager"
	Scheduler         Role = "scheduler"
	Kubelet           Role = "kubelet"
	OtherClient       Role = "client"
	Unknown           Role = "unknown"
)

// Roles returns every role that a line can be known to have.
func Roles() []Role {
	return []Role{APIServer, Etcd, Datastore, ControllerManager, Scheduler, Kubelet, OtherClient}
}

// MayServe reports whether the program is an API server, or could be one.
func (r Role) MayServe() bool { return r == APIServer || r == Unknown }

// IsStore reports whether the program is etcd, or stands in for it.
func (r Role) IsStore() bool { return r == Etcd || r == Datastore }

// IsClient reports whether the program only calls the API server.
func (r Role) IsClient() bool { return !r.MayServe() && !r.IsStore() }

// A Witness is who wrote a line.
type Witness struct {
	Role Role
	// Server is the name of its log. Machine is what the logs of one host have in common.
	Server, Machine string
}

// eventsStore starts the machine of a member of the second etcd that large clusters keep for Events.
const eventsStore = "events/"

// KeepsEvents reports whether the witness is a member of an etcd that holds only Events.
func (w Witness) KeepsEvents() bool { return strings.HasPrefix(w.Machine, eventsStore) }

// A Client is who made a request.
type Client struct {
	Component string `json:"component"`
	User      string `json:"user,omitempty"`
	IP        string `json:"client_ip,omitempty"`
}

// Name returns the most telling of the three.
func (c Client) Name() string { return cmp.Or(c.Component, c.User, c.IP) }

// Compare orders clients by the alphabet.
func (c Client) Compare(other Client) int {
	return cmp.Or(cmp.Compare(c.Component, other.Component), cmp.Compare(c.User, other.User), cmp.Compare(c.IP, other.IP))
}

// Replicas returns the client without its address, so that its replicas count together.
func (c Client) Replicas() Client { return Client{Component: c.Component, User: c.User} }

// IsKubernetes reports whether the client is one of Kubernetes' own programs, by the user that it proved to be.
func (c Client) IsKubernetes() bool {
	if account, ok := strings.CutPrefix(c.User, "system:serviceaccount:kube-system:"); ok {
		return c.Component == "kube-controller-manager" || strings.HasSuffix(account, "-controller")
	}
	return c.User == "system:apiserver" || strings.HasPrefix(c.User, "system:kube-") || strings.HasPrefix(c.User, "system:node")
}

// witnessByName says what the names of an event's container, pod and file show.
func witnessByName(ev *event.Event) Witness {
	origin := cmp.Or(ev.Origin, &event.Origin{})
	_, container, _ := strings.Cut(origin.Keys, `"container_name":"`)
	container, _, _ = strings.Cut(container, `"`)
	file := path.Base(strings.ReplaceAll(origin.Tag, `\`, "/"))

	w := Witness{Server: ev.Server, Machine: cmp.Or(origin.Node, machineIn(ev.Server))}
	w.Role = cmp.Or(roleOfContainer(container), roleOfName(file), roleOfName(ev.Server), roleOfTag(origin.Tag), Unknown)
	if strings.Contains(ev.Server+" "+container+" "+file, "etcd-events") || strings.HasPrefix(ev.Server, "etcd-manager-events") {
		w.Machine = eventsStore + w.Machine
	}
	return w
}

// programs are the names that a role's container, pod or file starts with.
var programs = []struct {
	name string
	role Role
}{
	{"kube-apiserver", APIServer}, {"apiserver", APIServer},
	{"kube-controller-manager", ControllerManager}, {"controller-manager", ControllerManager},
	{"kube-scheduler", Scheduler}, {"scheduler", Scheduler}, {"kubelet", Kubelet},
	{"etcd", Etcd}, {"kine", Datastore}, {"k8s-dqlite", Datastore}, {"dqlite", Datastore},
}

func roleOfName(name string) Role {
	for _, program := range programs {
		rest, found := strings.CutPrefix(name, program.name)
		if found && strings.HasPrefix(rest, "-operator") {
			return OtherClient
		}
		if found {
			return program.role
		}
	}
	return ""
}

// RoleOfPod returns the role of a static pod, such as "kube-system/etcd-cp-1".
func RoleOfPod(pod string) Role { return roleOfName(path.Base(pod)) }

// roleOfContainer takes a sidecar, such as kube-apiserver-cert-syncer, for a client.
func roleOfContainer(name string) Role {
	holdsSeveral := name == "server" || containsAny(name, "k3s", "k0s", "rke2", "kubelite", "hyperkube")
	role := roleOfName(name)
	switch {
	case name == "" || holdsSeveral:
		return ""
	case role == "", role == APIServer && !strings.HasSuffix(name, "apiserver") && !strings.HasSuffix(name, "audit"):
		return OtherClient
	case containsAny(name, "metrics", "monitor", "ctl", "readyz", "backup", "cert-", "recovery"):
		return OtherClient
	}
	return role
}

// roleOfTag reads a tag in which tail has turned a path's slashes into dots.
func roleOfTag(tag string) Role {
	if strings.Contains(tag, "/") {
		return ""
	}
	for part := range strings.SplitSeq(tag, ".") {
		if role := roleOfName(part); role != "" {
			return role
		}
	}
	return ""
}

// machineIn returns "cp-1" for the static pod "kube-apiserver-cp-1".
func machineIn(server string) string {
	for _, program := range programs {
		if rest, found := strings.CutPrefix(server, program.name); found && (rest == "" || rest[0] == '-') {
			return strings.TrimPrefix(rest, "-")
		}
	}
	return server
}

// roleOf settles the role of one line. What only one program can log outweighs the name of the log.
func roleOf(ev *event.Event, named Role) Role {
	isKlog := ev.PID != 0 || ev.Trace != nil
	switch {
	case ev.Audit != nil, ev.Trace != nil && ev.Request != nil:
		return APIServer
	case isEtcdLine(ev):
		return Etcd
	case named.IsStore() && !isKlog && ev.Field("logger") != "etcd-client":
		return named
	case named != Unknown && !named.IsStore():
		return named
	}
	if role := roleOfPrefix(ev.Prefix); role != "" {
		return role
	}
	return roleOfLine(ev, isKlog)
}

// roleOfPrefix reads "Mar 11 08:14:27 cedar kubelet[3318]:" and "[pod/NAME/CONTAINER]".
func roleOfPrefix(prefix string) Role {
	if prefix == "" {
		return ""
	}
	prefix = strings.TrimRight(prefix, " :")
	program := prefix[strings.LastIndexAny(prefix, " /")+1:]
	return roleOfName(strings.TrimPrefix(program, "microk8s.daemon-"))
}

func isEtcdLine(ev *event.Event) bool {
	switch ev.Kind {
	case parser.KindEtcdError, parser.KindEtcdUnreachable, parser.KindLog, parser.KindProcessExit, parser.KindProcessStart, parser.KindShutdown:
		// An API server logs these too, so the caller decides.
		folder, _, found := strings.Cut(ev.Caller, "/")
		return found && slices.Contains(foldersOfEtcd, folder) || ev.Field("program") == parser.ProgramEtcd
	}
	return strings.HasPrefix(ev.Kind, "etcd_")
}

var foldersOfEtcd = []string{"etcdmain", "etcdserver", "embed", "mvcc", "rafthttp", "raft", "wal", "snap", "backend", "membership", "v3rpc", "txn", "osutil"}

func roleOfLine(ev *event.Event, isKlog bool) Role {
	switch ev.Kind {
	case parser.KindProcessStart, parser.KindShutdown:
		if i := slices.Index(Roles(), Role(ev.Field("program"))); i >= 0 {
			return Roles()[i] // the field's own text may be borrowed
		}
		return Unknown
	case parser.KindDatastoreSlow:
		return Datastore
	case parser.KindDatastoreError:
		if !isKlog {
			return Datastore
		}
	case parser.KindAPICallFailure, parser.KindLeadershipLost:
		return OtherClient
	}
	if isClientTrace(ev) {
		return OtherClient
	}
	if role := roleOfFile(ev.Caller); role != "" {
		return role
	}
	if isKindOfAPIServer(ev.Kind) || ev.Field("logger") == "etcd-client" {
		return APIServer
	}
	return Unknown
}

// isKindOfAPIServer reports whether an API server is the program that usually logs a kind.
func isKindOfAPIServer(kind string) bool {
	switch kind {
	case parser.KindVersion, parser.KindAdmissionPluginsLoaded, parser.KindAPIAdded, parser.KindAPISkipped, parser.KindQuotaEvaluatorAdded,
		parser.KindClusterIPAllocated, parser.KindEndpointsReset, parser.KindWebhookFailure, parser.KindUncleanRestart,
		parser.KindRequestTimeout, parser.KindHandlerTimeout, parser.KindHTTPRequest, parser.KindEtcdUnreachable, parser.KindWatchCacheBehind,
		parser.KindKMSFailure, parser.KindTunnelFailure, parser.KindServerNotReady:
		return true
	}
	return false
}

// roleOfFile reads a caller, such as "cacher.go:463".
func roleOfFile(caller string) Role {
	file, _, _ := strings.Cut(caller[strings.LastIndexByte(caller, '/')+1:], ":")
	switch file {
	case "leaderelection.go":
		return OtherClient
	case "remote_runtime.go", "remote_image.go", "pod_workers.go", "eviction_manager.go", "status_manager.go", "prober.go":
		return Kubelet
	case "status.go", "writers.go", "cacher.go", "finisher.go", "dispatcher.go", "available_controller.go", "remote_available_controller.go":
		return APIServer
	}
	if strings.HasPrefix(file, "kubelet") || strings.HasPrefix(file, "kuberuntime") {
		return Kubelet
	}
	return ""
}
