package bundle

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/klogtrace/klogtrace/internal/event"
)

// mustGatherPaths are where must-gather puts the log of a pod, and the audit log of a node.
var mustGatherPaths = []*regexp.Regexp{
	regexp.MustCompile(`(?:^|/)pods/([^/_]+)/[^/]+/[^/]+/logs/`),
	regexp.MustCompile(`(?:^|/)audit_logs/[^/]+/([^/]+)-audit[.-][^/]*$`),
}

// containerInPath matches the layouts of must-gather and of the kubelet:
//
//	pods/POD/CONTAINER/CONTAINER/logs/current.log
//	pods/NAMESPACE_POD_UID/CONTAINER/0.log
//	containers/POD_NAMESPACE_CONTAINER-ID.log
var containerInPath = regexp.MustCompile(
	`(?:^|/)(?:pods/[^/_]+/([^/]+)/[^/]+/logs/|pods/[^/_]+_[^/_]+_[^/_]+/([^/]+)/\d+\.log|containers/[^/_]+_[^/_]+_([^/_]+)-[0-9a-f]{64}\.log)`)

// Container returns the container that the path of a file names, or "". It tells an API server from its sidecars and from other pods.
func (f *File) Container() string {
	found := containerInPath.FindStringSubmatch(f.Name)
	if found == nil {
		return ""
	}
	return found[1] + found[2] + found[3]
}

// GatheredFolder holds all that --save writes. In it are MissingFile, and NODE/LOG or clusters/NAME/NODE/LOG.
const (
	GatheredFolder = "klogtrace-logs"
	MissingFile    = "missing.txt"
)

var savedCluster = regexp.MustCompile(`(?:^|/)` + GatheredFolder + `/clusters/([^/]+)/`)

// ClusterName returns the name that the user gave the file's cluster, or that under which it was saved, or "".
func (f *File) ClusterName() string {
	found := savedCluster.FindStringSubmatch(f.Name)
	if found == nil || f.Cluster != "" {
		return f.Cluster
	}
	name, _ := url.QueryUnescape(found[1]) // empty if somebody has renamed the folder badly
	return name
}

// ListsWhatIsMissing reports whether the file says, a sentence to a line, what could not be gathered.
func (f *File) ListsWhatIsMissing() bool {
	return strings.HasSuffix("/"+f.Name, "/"+GatheredFolder+"/"+MissingFile)
}

// Server returns the pod or machine that the path of a file names, or "".
func (f *File) Server() string {
	for _, pattern := range mustGatherPaths {
		if found := pattern.FindStringSubmatch(f.Name); found != nil {
			return found[1]
		}
	}
	return event.ServerOfPath(f.Name)
}
