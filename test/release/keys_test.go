package release

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

// recordedRun is a server's log, its audit log and an etcd member's log.
var recordedRun = []string{
	"logs/incidents/v1.33-v2/apiserver.log.gz", "logs/incidents/v1.33-v2/audit.log.gz", "logs/incidents/v1.33-v2/etcd1.log.gz",
}

// command runs a subcommand among the samples.
func command(t *testing.T, args ...string) string {
	cmd := exec.Command(host.Command, append(args, "--year", "2026")...)
	cmd.Dir = testlog.Path("")
	return process.Output(t, cmd)
}

// keySet holds "path type" for each key of some JSON values.
type keySet map[string]bool

func (keys keySet) addJSON(t *testing.T, text string) {
	var value any
	testlog.Must(t, json.Unmarshal([]byte(text), &value))
	keys.add("", value)
}

func (keys keySet) add(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		keys[path+" object"] = true
		for key, member := range value {
			keys.add(strings.TrimPrefix(path+"."+key, "."), member)
		}
	case []any:
		keys[path+" array"] = true
		for _, element := range value {
			keys.add(path, element)
		}
	case string:
		keys[path+" string"] = true
	case float64:
		keys[path+" number"] = true
	case bool:
		keys[path+" boolean"] = true
	}
}

// expectPinned takes a file in which each row is a path and its JSON type.
func (keys keySet) expectPinned(t *testing.T, file string) {
	for _, row := range pinned(t, file) {
		outermost, _, _ := strings.Cut(row[0], ".")
		if key := strings.Join(row, " "); !keys[key] && !isAnnouncedAsRemoved(row[0]) && !isAnnouncedAsRemoved(outermost) {
			t.Errorf("the key %q is gone, and CHANGELOG.md does not say so", key)
		}
	}
}

func TestReportKeepsItsKeys(t *testing.T) {
	keys := make(keySet)
	for _, log := range releasedLogs {
		keys.addJSON(t, command(t, "report", "--json", "logs/"+log+".log"))
	}
	keys.addJSON(t, command(t, "report", "--json", "exports/kubectl-logs.txt"))
	for _, flag := range []string{"--top=10", "--audit-id=8704c172-c517-4fc9-818a-f85b68723d86", "--compare=2026-12-26T10:39:33.512446Z"} {
		keys.addJSON(t, command(t, append([]string{"report", "--json", flag}, recordedRun...)...))
	}
	keys.expectPinned(t, "report-keys.txt")
}

// Each row of ids.txt is a log, and the id of one of its events.
func TestEventsKeepTheirKeysAndIDs(t *testing.T) {
	keys := make(keySet)
	events := make(map[string]string)
	for _, row := range pinned(t, "ids.txt") {
		log, id := row[0], row[1]
		if events[log] == "" {
			events[log] = command(t, "parse", log)
			for line := range strings.Lines(events[log]) {
				keys.addJSON(t, line)
			}
		}
		if !strings.Contains(events[log], `"id":"`+id) {
			t.Errorf("no event of %s has the id %s", log, id)
		}
	}
	keys.expectPinned(t, "event-keys.txt")
}
