package event

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// podInPath matches the kubelet's two layouts, with / or, in a tag, with . between the folders:
//
//	/var/log/containers/POD_NAMESPACE_CONTAINER-ID.log
//	/var/log/pods/NAMESPACE_POD_UID/CONTAINER/0.log
var podInPath = regexp.MustCompile(`(?:^|[/.])(?:containers[/.]([^_/]+)_[^_/]+_|pods[/.][^_/]+_([^_/]+)_)`)

// generalNames are those of files and folders that say what a log is, but not whose.
var generalNames = []string{
	"", ".", "..", "/", "stdin", "dev", "fd", "tmp", "var", "log", "logs", "kubernetes", "current", "previous",
	"kube-apiserver", "apiserver", "kube-apiserver-audit", "kube-audit", "audit", "etcd",
	"kube-controller-manager", "kube-scheduler", "kubelet", "k3s", "kine", "journal",
}

// ServerOfPath returns the pod or machine that the path of a log names, or "".
func ServerOfPath(file string) string {
	if pod := podOf(file); pod != "" {
		return pod
	}
	for _, name := range []string{withoutExtensions(path.Base(file)), path.Base(path.Dir(file))} {
		isNumber := strings.Trim(name, "0123456789") == ""
		if !isNumber && !slices.Contains(generalNames, name) {
			return name
		}
	}
	return ""
}

// podInChartTag matches the tag of the chart fluent-bit-collector, kube.NAMESPACE.POD.CONTAINER.
var podInChartTag = regexp.MustCompile(`^kube\.kube-system\.(.+)\.(?:kube-apiserver|kube-controller-manager|kube-scheduler|etcd)$`)

// ServerOfTag is ServerOfPath for a tag that tail made from a path. Such a tag
// no longer shows where a file's name starts, so only the name of a pod is taken.
func ServerOfTag(tag string) string {
	if pod := podOf(tag); pod != "" {
		return pod
	}
	if found := podInChartTag.FindStringSubmatch(tag); found != nil {
		return found[1]
	}
	at := strings.LastIndex(tag, "kube-apiserver-")
	if at < 0 {
		return ""
	}
	return ServerOfPath(tag[at:])
}

func podOf(file string) string {
	found := podInPath.FindStringSubmatch(file)
	if found == nil {
		return ""
	}
	return found[1] + found[2]
}

// endOfName matches ".log" and what rotation or packing add after it, and the date in "audit-2026-12-25T21-10-03.123.log".
var endOfName = regexp.MustCompile(`(-\d{4}-\d\d-\d\dT[\d.-]+)?\.(log|txt|jsonl?|csv|gz|zst)([.-].*)?$`)

func withoutExtensions(name string) string { return endOfName.ReplaceAllString(name, "") }
