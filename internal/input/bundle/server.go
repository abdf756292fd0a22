package bundle

import (
	"regexp"

	"github.com/klogtrace/klogtrace/internal/event"
)

// gatheredPaths are where must-gather puts the log of a pod, and the audit log of a node.
var gatheredPaths = []*regexp.Regexp{
	regexp.MustCompile(`(?:^|/)pods/([^/_]+)/[^/]+/[^/]+/logs/`),
	regexp.MustCompile(`(?:^|/)audit_logs/[^/]+/([^/]+)-audit[.-][^/]*$`),
}

// Server returns the pod or machine that the path of a file names, or "".
func (f *File) Server() string {
	for _, pattern := range gatheredPaths {
		if found := pattern.FindStringSubmatch(f.Name); found != nil {
			return found[1]
		}
	}
	return event.ServerOfPath(f.Name)
}
