package diagnose

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

const (
	maxNameBytes  = 200
	maxTextBytes  = 400
	maxSharedText = 20_000
	maxServers    = 250
	// Others stands for the names past a limit.
	Others = "(others)"
)

// names makes short copies of log text, which is only borrowed. Equal ones mostly share their memory.
type names map[string]string

func (n names) keep(text string) string {
	text = rawjson.CutText(text, maxNameBytes)
	if kept, known := n[text]; known || text == "" {
		return kept
	}
	if len(n) == maxSharedText {
		clear(n)
	}
	kept := strings.Clone(text)
	n[kept] = kept
	return kept
}

// keepText copies text that is unlikely to come again. Of a long one it keeps
// both ends, since an error ends with its root.
func keepText(text string) string {
	if len(text) <= maxTextBytes {
		return strings.Clone(text)
	}
	return rawjson.CutText(text, maxTextBytes/2) + " … " + strings.ToValidUTF8(text[len(text)-maxTextBytes/2:], "")
}

// serverNames knows which logs are one server's. An audit log is often saved
// under another name than its server's log, and the audit ids in both show that.
type serverNames struct {
	// serverOfAudit is by the audit log's name.
	serverOfAudit map[string]string
	// shared has the audit logs that hold the records of several servers.
	shared map[string]bool
	logs   map[string][]string
}

func newServerNames(requests []*Request) *serverNames {
	n := &serverNames{serverOfAudit: map[string]string{}, shared: map[string]bool{}, logs: map[string][]string{}}
	for _, r := range requests {
		if r.Audit == nil || r.Trace == nil {
			continue
		}
		if known, ok := n.serverOfAudit[r.Audit.Server]; ok && known != r.Trace.Server {
			n.shared[r.Audit.Server] = true
		}
		n.serverOfAudit[r.Audit.Server] = r.Trace.Server
	}
	for audit, server := range n.serverOfAudit {
		if n.shared[audit] || audit == server {
			delete(n.serverOfAudit, audit)
		} else {
			n.logs[server] = append(n.logs[server], audit)
		}
	}
	return n
}

// of returns the server that wrote a log.
func (n *serverNames) of(log string) string {
	if server, known := n.serverOfAudit[log]; known {
		return server
	}
	return log
}

// logsOf returns the names of a server's logs.
func (n *serverNames) logsOf(server string) []string {
	return append([]string{server}, n.logs[server]...)
}
