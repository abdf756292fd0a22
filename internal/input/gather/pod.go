package gather

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// programs are those of the control plane, by the names of their containers.
var programs = []string{apiServer, "etcd", "kube-controller-manager", "kube-scheduler"}

const apiServer = "kube-apiserver"

// A pod is read from the JSON of kubectl, or from the YAML of a static pod.
type pod struct {
	Metadata struct {
		Name, Namespace string
		Labels          map[string]string
	}
	Spec struct {
		NodeName   string
		Containers []container
		Volumes    []struct {
			Name     string
			HostPath struct{ Path string } `yaml:"hostPath"`
		}
	}
	Status struct{ ContainerStatuses []containerStatus }
}

type container struct {
	Name          string
	Command, Args []string
	VolumeMounts  []struct {
		Name      string
		MountPath string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

type containerStatus struct {
	Name         string
	RestartCount int
	LastState    struct {
		Terminated struct{ FinishedAt time.Time }
	}
}

// mainContainer returns the one that is no sidecar.
func (p *pod) mainContainer() container {
	if len(p.Spec.Containers) == 0 {
		return container{}
	}
	i := slices.IndexFunc(p.Spec.Containers, func(c container) bool { return slices.Contains(programs, c.Name) })
	return p.Spec.Containers[max(i, 0)]
}

var auditFlag = regexp.MustCompile(`(?m)^[^#\n]*audit-log-path[= ]([^\s"']+)`)

// auditPath returns where an API server's node has its audit log, or "" if it writes none to a file.
// Without isOnNode, that is a path inside the container.
func (p *pod) auditPath() (file string, isOnNode bool) {
	c := p.mainContainer()
	found := auditFlag.FindStringSubmatch(strings.Join(slices.Concat(c.Command, c.Args), " "))
	if found == nil || found[1] == "-" || strings.HasPrefix(found[1], "/dev/") {
		return "", false
	}
	inside := path.Clean(found[1])
	file, longest := inside, 0
	for _, mount := range c.VolumeMounts {
		rest, isBelow := strings.CutPrefix(inside+"/", path.Clean(mount.MountPath)+"/")
		for _, volume := range p.Spec.Volumes {
			if isBelow && volume.Name == mount.Name && volume.HostPath.Path != "" && len(mount.MountPath) > longest {
				file = path.Join(volume.HostPath.Path, rest)
				longest = len(mount.MountPath)
			}
		}
	}
	return file, longest > 0
}

// rotatedAudit matches what follows the stem in audit-2026-12-25T21-10-03.123.log.gz.
var rotatedAudit = regexp.MustCompile(`^-(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d+)(?:\.\w+)??(\.gz)?$`)

// auditFiles picks from a folder's files the audit log and its rotated files since a time. It gives the name that each gets.
func auditFiles(current string, inFolder []string, since time.Time) map[string]string {
	files := map[string]string{current: "audit.log"}
	for _, name := range inFolder {
		rest, isSameLog := strings.CutPrefix(name, strings.TrimSuffix(current, path.Ext(current)))
		if found := rotatedAudit.FindStringSubmatch(rest); isSameLog && found != nil {
			if rotated, err := time.Parse("2006-01-02T15-04-05", found[1]); err == nil && rotated.After(since) {
				files[name] = "audit-" + found[1] + ".log" + found[2]
			}
		}
	}
	return files
}
