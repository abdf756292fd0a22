package release

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// isAnnouncedAsRemoved reports whether the changelog gives a name under the heading "Removed".
func isAnnouncedAsRemoved(name string) bool {
	_, section, _ := strings.Cut(testlog.ReadRoot("CHANGELOG.md"), "### Removed\n")
	section, _, _ = strings.Cut(section, "\n#")
	return strings.Contains(section, "`"+name+"`")
}
