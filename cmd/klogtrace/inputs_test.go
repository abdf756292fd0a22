package main

import (
	"encoding/json"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
)

// findings returns the figures of a report, and its first incident apart from who it names as servers.
func findings(t *testing.T, files ...string) (figures, servers string) {
	ran := run(append([]string{"report", "--json"}, files...)...)
	testlog.Expect(t, "exit code; stderr is "+ran.stderr, ran.code, 0)
	var report struct {
		Entries, Traces int
		Requests        json.RawMessage
		Incidents       []struct {
			Start, End, Cause, Certainty string
			Requests, Leases, Suspects   json.RawMessage
			Servers                      []string
		}
	}
	testlog.Must(t, json.Unmarshal([]byte(ran.stdout), &report))
	if len(report.Incidents) == 0 {
		t.Fatalf("no incident in %s", files)
	}
	report.Incidents = report.Incidents[:1]
	servers = strings.Join(report.Incidents[0].Servers, " ")
	report.Incidents[0].Servers = nil
	encoded, err := json.Marshal(report)
	testlog.Must(t, err)
	return string(encoded), servers
}

func TestEveryExportGivesTheSameReport(t *testing.T) {
	plain, _ := findings(t, testlog.Path("exports/plain"))
	testlog.ExpectContains(t, plain, `"count":67`, `"total_ms":151759.7`, "2026-12-25T21:10:03", "inventory-exporter")
	ofCP2, _ := findings(t, testlog.Path("exports/plain/kube-apiserver-cp-2.log"))
	for _, name := range testlog.Names("exports/*") {
		t.Run(name, func(t *testing.T) {
			want, wantServer := plain, "kube-apiserver-cp-2"
			switch base := filepath.Base(name); {
			case base == "rotated":
				want, wantServer = ofCP2, "rotated"
			case strings.HasPrefix(base, "aws-"), strings.HasPrefix(base, "cw-"):
				wantServer = "kube-apiserver-" + strings.Repeat("2", 32)
			case strings.HasPrefix(base, "gcloud-"):
				wantServer = "gke-vm-2"
			case base == "grafana-explore.txt":
				wantServer = ""
			case base == "logcli-raw.txt":
				wantServer = "logcli-raw"
			}
			got, server := findings(t, testlog.Path(name))
			testlog.Expect(t, "findings", got, want)
			testlog.Expect(t, "server", server, wantServer)
		})
	}
	parsed, _ := findings(t, testlog.WriteFile(t, "events.jsonl", run("parse", testlog.Path("exports/plain")).stdout))
	testlog.Expect(t, "through parse", parsed, plain)
}

func TestSendReplaysRejectedEventsWithTheirIDs(t *testing.T) {
	parsed := run("parse", clusterB)
	var rejected strings.Builder
	for event := range strings.Lines(parsed.stdout) {
		rejected.WriteString(`{"reason":"too old","event":` + strings.TrimSpace(event) + "}\n")
	}
	loki := new(testloki.Loki)
	server := httptest.NewServer(loki)
	defer server.Close()
	run("send", "--sink", "loki", "--url", server.URL, testlog.WriteFile(t, "rejected.jsonl", rejected.String())).expect(t, 0, "0 refused, 0 not sent")
	testlog.ExpectSame(t, testlog.Events(t, loki.Lines()), parsed.expect(t, 0))
}

func TestMistakesInTheStoresFlags(t *testing.T) {
	run("parse", "--from", "splunk").expect(t, exitUsage, `no source "splunk"`)
	run("parse", "--from", "loki").expect(t, exitUsage, "--url", "https://loki:3100")
	run("report", "--from", "loki").expect(t, exitUsage, "--url")
	run("parse", "--from", "loki", clusterB).expect(t, exitUsage, "--from reads no files")
	run("report", "--context", "a", clusterB).expect(t, exitUsage, "--context needs --from cluster")
	run("report", "--from", "loki", "--save", "a.zip").expect(t, exitUsage, "--save needs --from cluster or --from node")
	run("report", "--from", "cluster", "--url", "http://a").expect(t, exitUsage, "--url needs --from loki")
	run("report", "--tenant-id", "a", clusterB).expect(t, exitUsage, "--tenant-id needs --from")
	run("parse", "--from", "loki", "--url", "http://"+testlog.FreeAddress(t), "--since", "soon").expect(t, exitUsage, "--since")
}
