package statedir

import (
	"os"
	"slices"
	"strings"
)

// A mount is one line of /proc/self/mountinfo:
//
//	36 35 98:0 /var/lib/klogtrace /var/lib/klogtrace rw,relatime master:1 - ext4 /dev/vda rw
type mount struct{ source, point, filesystem string }

// mountOf returns the mount that holds a path.
func mountOf(path, mountinfo string) (holder mount) {
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		fields := strings.Fields(before)
		if len(fields) < 5 {
			continue
		}
		m := mount{source: fields[3], point: fields[4]}
		m.filesystem, _, _ = strings.Cut(after, " ")
		holdsPath := strings.HasPrefix(path+"/", strings.TrimSuffix(m.point, "/")+"/")
		if holdsPath && len(m.point) >= len(holder.point) {
			holder = m
		}
	}
	return holder
}

// whyItDoesNotLast returns "" if what is written to the mount outlives the agent's container.
func (m mount) whyItDoesNotLast(inContainer bool) string {
	switch {
	case m.point == "/" && (inContainer || strings.Contains(m.filesystem, "overlay")):
		return "would be removed with the container; mount a directory of the host there"
	case strings.Contains(m.source, "kubernetes.io~empty-dir"):
		return "is an emptyDir, which is removed with the pod; mount a directory of the host there"
	case m.filesystem == "tmpfs", m.filesystem == "ramfs":
		return "is in memory; mount a directory of a disk there"
	}
	return ""
}

func isInContainer() bool {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	return os.Getenv("KUBERNETES_SERVICE_HOST") != "" || slices.ContainsFunc([]string{"/.dockerenv", "/run/.containerenv"}, exists)
}
