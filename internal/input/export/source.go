package export

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/klogtrace/klogtrace/internal/event"
)

// A Source is what an export says about who wrote a line. Any of it may be empty. It shares no memory with the row.
type Source struct {
	Cluster, Node, Container string
	// Server is the pod, or else the machine.
	Server string
	// Log tells apart the logs of one file.
	Log string
}

// These are the names under which tools keep the parts of a Source, the most exact first.
var (
	anyCluster   = names{"cluster", "attributes.cluster", "k8s.cluster.name", "k8s_cluster_name", "orchestrator.cluster.name", "resource.labels.cluster_name"}
	anyNode      = names{"node", "node_name", "k8s.node.name", "k8s_node_name", "kubernetes.host", "_HOSTNAME"}
	anyContainer = names{
		"container", "container_name", "container.name", "k8s.container.name", "k8s_container_name",
		"resource.labels.container_name", "resource.labels.component_name", "category", "SYSLOG_IDENTIFIER", // of GKE, AKS and the journal
	}
	anyHost = names{
		"pod", "pod_name", "pod.name", "k8s_pod_name", "k8s.pod.name", "kubernetes_pod_name",
		"node", "node_name", "kubernetes.host", "host.name", "hostname", "_HOSTNAME", "host", "instance",
	}
	// anyPath names the server where nothing else does.
	anyPath = names{"filename", "path", "file", "log.file.path"}
	// anyLog are all that tell one log of a server from another.
	anyLog = append(names{
		"namespace", "namespace_name", "container", "container_name", "container.name", "job", "stream", "tag", "category", "logName", "_PID",
	}, anyPath...)
	anyCloudResource = names{"@log", "logGroup", "logGroupName", "_ResourceId", "resourceId"}
)

// clusterOfResource matches a log group of EKS, and a resource of AKS, which Azure spells in either case:
//
//	111122223333:/aws/eks/prod/cluster
//	/subscriptions/…/providers/Microsoft.ContainerService/managedClusters/prod
var clusterOfResource = regexp.MustCompile(`/aws/(?:eks|containerinsights)/([^/]+)/|(?i:/managedClusters/)([^/]+)`)

// takeSourceOf keeps what the Source already has, where the row says nothing.
func (source *Source) takeSourceOf(s *shape, r row) {
	source.Cluster = cmp.Or(r.name(anyCluster), source.Cluster)
	if found := clusterOfResource.FindStringSubmatch(r.name(anyCloudResource)); found != nil {
		source.Cluster = found[1] + strings.ToLower(found[2])
	}
	source.Node = cmp.Or(r.name(anyNode), source.Node)
	source.Container = cmp.Or(r.name(anyContainer), source.Container)

	server := r.name(s.server)
	source.Log += server + valuesOf(r, anyLog)
	// EKS names the stream of a server's audit log after that of its own log.
	server = strings.Replace(server, "kube-apiserver-audit-", "kube-apiserver-", 1)
	source.Server = cmp.Or(server, source.Server)
	if path := r.name(anyPath); source.Server == "" && path != "" {
		source.Server = event.ServerOfPath(path)
	}
}

// name returns a copy of the first value that is a plain name, and no object.
func (r row) name(alternatives names) string {
	for _, alternative := range alternatives {
		if name := strings.TrimSpace(r.get(alternative)); name != "" && name[0] != '{' {
			return strings.Clone(name)
		}
	}
	return ""
}
