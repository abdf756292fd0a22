//go:build integration

package integration

import (
	"encoding/json"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/process"
)

type openSearch struct{ server }

func startOpenSearch(t *testing.T, settings ...string) openSearch {
	prefix := installed(t, "opensearch-3.5.0", "libexec/opensearch/bin/opensearch", fromCondaForge(t, "opensearch=3.5.0"))
	home, dir, address := filepath.Join(prefix, "libexec", "opensearch"), t.TempDir(), testlog.FreeAddress(t)
	testlog.Must(t, os.MkdirAll(filepath.Join(home, "plugins"), 0o755)) // the package lacks it
	testlog.Must(t, os.CopyFS(filepath.Join(dir, "config"), os.DirFS(filepath.Join(home, "config"))))
	// These options would write into the installation.
	options := filepath.Join(dir, "config", "jvm.options")
	moved := strings.NewReplacer("logs/", dir+"/", "=data", "="+dir).Replace(testlog.ReadFile(t, options))
	testlog.Must(t, os.WriteFile(options, []byte(moved), 0o600))

	_, port, _ := net.SplitHostPort(address)
	_, transport, _ := net.SplitHostPort(testlog.FreeAddress(t))
	cmd := exec.Command(filepath.Join(home, "bin", "opensearch"))
	for _, setting := range append(settings, "discovery.type=single-node", "network.host=127.0.0.1", "http.port="+port, "transport.port="+transport,
		"path.data="+dir+"/data", "path.logs="+dir+"/logs", "cluster.routing.allocation.disk.threshold_enabled=false") {
		cmd.Args = append(cmd.Args, "-E"+setting)
	}
	cmd.Env = append(os.Environ(), "OPENSEARCH_JAVA_HOME="+prefix+"/lib/jvm", "OPENSEARCH_PATH_CONF="+dir+"/config", "OPENSEARCH_TMPDIR="+dir,
		"OPENSEARCH_JAVA_OPTS=-Xms768m -Xmx768m -XX:TieredStopAtLevel=1 -XX:-UsePerfData")
	s := openSearch{server{t: t, url: "http://" + address}}
	s.launch(cmd)
	return s
}

// launch also starts a stopped server again, given its command.
func (s *openSearch) launch(like *exec.Cmd) {
	cmd := exec.Command(like.Path, like.Args[1:]...)
	if cmd.Env = like.Env; os.Getuid() == 0 {
		cmd.SysProcAttr = asUser(1000) // it refuses to run as root
	}
	s.Process = process.Start(s.t, cmd)
	s.awaitAnswer("/_cluster/health?wait_for_status=yellow")
}

// in returns the server for use in a subtest.
func (s openSearch) in(t *testing.T) openSearch {
	s.t = t
	return s
}

// count is 0 for an index that does not exist yet.
func (s openSearch) count(index string) int {
	var result struct{ Count int }
	_, _ = s.try("POST", "/"+index+"/_refresh", "")
	reply, _ := s.try("GET", "/"+index+"/_count?q=NOT+kind:(stall+OR+incident)", "")
	_ = json.Unmarshal([]byte(reply), &result)
	return result.Count
}

// events returns the documents of an index as the events they were.
func (s openSearch) events(index string) (events []testlog.Event) {
	s.t.Helper()
	s.call("POST", "/"+index+"/_refresh", "")
	for reply := s.call("POST", "/"+index+"/_search?scroll=5m", `{"size":5000,"sort":["_doc"]}`); ; {
		var page struct {
			ScrollID string `json:"_scroll_id"`
			Hits     struct {
				Hits []struct {
					Source testlog.Event `json:"_source"`
				}
			}
		}
		if testlog.Must(s.t, json.Unmarshal([]byte(reply), &page)); len(page.Hits.Hits) == 0 {
			return events
		}
		for _, hit := range page.Hits.Hits {
			hit.Source["time"] = hit.Source["@timestamp"]
			delete(hit.Source, "@timestamp")
			delete(hit.Source, "pairs")
			events = append(events, hit.Source)
		}
		reply = s.call("POST", "/_search/scroll", `{"scroll":"5m","scroll_id":"`+page.ScrollID+`"}`)
	}
}

// victoriaLogs takes Loki's push requests, which proves their encoding.
type victoriaLogs struct{ server }

func startVictoriaLogs(t *testing.T) victoriaLogs {
	dir := installed(t, "victoria-logs-v1.52.2", "victoria-logs", func(dir string) *exec.Cmd {
		cmd := exec.Command("go", "install", "github.com/VictoriaMetrics/VictoriaLogs/app/victoria-logs@v1.52.2")
		cmd.Env = append(os.Environ(), "GOBIN="+dir)
		return cmd
	})
	address := testlog.FreeAddress(t)
	cmd := exec.Command(filepath.Join(dir, "victoria-logs"), "-httpListenAddr="+address, "-storageDataPath="+t.TempDir(),
		"-retentionPeriod=100y", "-futureRetention=1y", "-storage.minFreeDiskSpaceBytes=0")
	s := victoriaLogs{server{process.Start(t, cmd), t, "http://" + address}}
	s.awaitAnswer("/health")
	return s
}

func (s victoriaLogs) pushURL() string {
	return s.url + "/insert/loki/api/v1/push?disable_message_parsing=1"
}

// query returns the rows of a LogsQL query, and the events that are their lines.
func (s victoriaLogs) query(query string) (rows, events []testlog.Event) {
	s.t.Helper()
	s.call("POST", "/internal/force_flush", "")
	rows = testlog.Events(s.t, s.call("GET", "/select/logsql/query?query="+url.QueryEscape(query), ""))
	for _, row := range rows {
		events = append(events, testlog.Events(s.t, row.Get("_msg"))...)
	}
	return rows, events
}
