package diagnose_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// causes gives each incident as "cause severity subject {suspects}". The cases are named after their files, and so are their servers.
func causes(incidents []*diagnose.Incident) string {
	for _, inc := range incidents {
		inc.Servers = nil
		inc.Requests = diagnose.Impact{}
	}
	return brief(incidents...)
}

func TestCases(t *testing.T) {
	for name, want := range map[string]string{
		"clients-before-server-is-up": "",
		"client-hung-up":              "",
		"coredns-first-seconds":       "",
		"grpc-entry-split":            "",
		"healthz-tail-split":          "",
		"kubelet-message-too-large":   "",
		"log-follow-blamed":           "",
		"one-401-two-records":         "",
		"other-grpc-called-etcd":      "",
		"planned-leader-handover":     "",
		"tracing-collector-down":      "",
		"watch-logged-as-get":         "",

		"another-servers-webhook":       "unknown notice; admission_webhook notice slow.example.com",
		"authn-webhook-refuses":         "authentication degraded https://10.50.0.44:8443/tokenreviews?timeout=30s",
		"client-traces-as-verdict":      "apiserver_unreachable notice",
		"controller-manager-alone":      "apiserver_unreachable degraded",
		"datastore-socket-called-etcd":  "datastore degraded unix:///var/snap/microk8s/6809/var/kubernetes/backend/kine.sock:12379",
		"egress-proxy-other":            "tunnel notice",
		"etcd-client-deadlines":         "etcd degraded",
		"etcd-dies-on-its-data":         "etcd_corrupt degraded; etcd_member_down degraded <etcd_corrupt",
		"etcd-down-called-slow":         "etcd_unreachable notice 10.3.0.5:2379",
		"etcd-timeout-unknown":          "etcd notice",
		"etcd36-nospace":                "etcd_space outage",
		"etcd37-trace":                  "etcd notice",
		"failed-open-quick.audit":       "admission_webhook notice validation.gatekeeper.sh",
		"failed-open-timeout.audit":     "admission_webhook degraded validation.gatekeeper.sh",
		"header-cut-by-terminal":        "etcd notice",
		"identity-lease-as-leader":      "etcd notice",
		"k3s-nospace-alarm":             "etcd_space outage",
		"kine-0.16":                     "datastore degraded",
		"kine-fatal":                    "datastore degraded",
		"kine-standalone":               "datastore notice",
		"kms-blamed-on-etcd":            "kms notice secrets",
		"kms-socket-missing":            "kms notice",
		"kmsv2-probe":                   "kms degraded",
		"kmsv2-write-expired.audit":     "kms degraded",
		"lease-lost":                    "etcd degraded; lease_lost degraded kube-system/kube-controller-manager <etcd",
		"lease-lost-by-its-holder":      "apiserver_unreachable degraded; lease_lost degraded kube-system/kube-controller-manager <apiserver_unreachable",
		"localised-journal-k0s":         "admission_webhook notice check.orchard.example",
		"minikube-never-started":        "apiserver_unreachable degraded",
		"old-http-line":                 "queue notice",
		"one-member-restarting":         "etcd_unreachable notice 10.70.1.12:2379",
		"patch-blamed-on-apiserver":     "etcd notice",
		"recurring-timeouts-fragmented": "etcd notice",
		"server-exits-at-start":         "apiserver_exited degraded",
		"short-excerpt-denied":          "etcd_unreachable degraded 127.0.0.1:2379",
		"silent-aggregated-api":         "aggregated_api notice v1beta1.metrics.k8s.io",
		"silent-certificate-expired":    "certificate notice",
		"silent-conversion-webhook":     "conversion_webhook notice Pear.orchard.example",
		"silent-etcd-disk":              "etcd_disk notice elm-3",
		"silent-etcd-no-leader":         "etcd_election notice",
		"silent-kine":                   "datastore notice",
		"silent-watch-cache-behind":     "watch_cache notice",
		"slow-range-in-etcd-unknown":    "etcd degraded {board}",
		"timeouts-not-counted":          "unknown notice",
		"tokens-all-refused":            "unauthenticated degraded",
		"waits-while-starting":          "apiserver_starting notice",
		"watch-cache-3s-unknown":        "watch_cache notice",
		"watchlist-136":                 "large_list degraded pods {greedy-operator}",
		"webhook-timeout-unknown":       "admission_webhook notice check.orchard.example",
		"year-split-in-bundle":          "etcd notice",
		"zone-split-across-journals":    "datastore notice",
	} {
		testlog.Expect(t, name, causes(read(t, "cases/"+name+".log").diagnose(t, diagnose.Options{}).Incidents), want)
	}
}

func TestCasesInDetail(t *testing.T) {
	for name, want := range map[string][]string{
		"server-exits-at-start":         {"3 times", "front-proxy-ca.crt: no such file"},
		"tokens-all-refused":            {"signing key"},
		"short-excerpt-denied":          {"ongoing"},
		"header-cut-by-terminal":        {"likely"},
		"recurring-timeouts-fragmented": {"7 episodes"},
		"failed-open-quick.audit":       {"It fails open"},
		"year-split-in-bundle":          {"in 2022"},
	} {
		inc := read(t, "cases/"+name+".log").diagnose(t, diagnose.Options{}).Incidents[0]
		testlog.ExpectContains(t, fmt.Sprintf("%s: %s, %s, %d episodes in %d. %s %s", name, inc.State, inc.Certainty, len(inc.Episodes), inc.Start.UTC().Year(), inc.Why, inc.Next), want...)
	}
	unrecognised := fmt.Sprint(read(t, "cases/cacher-lines.log").diagnose(t, diagnose.Options{}).UnrecognisedErrors)
	testlog.ExpectContains(t, unrecognised, "Cache consistency check failed", "no endpoints available")
}

func TestNewClustersInstallingAddOnsAreHealthy(t *testing.T) {
	for log, webhooks := range map[string]int{testlog.ClusterA: 2, testlog.ClusterB: 1, testlog.ClusterC: 1} {
		result := read(t, log).diagnose(t, diagnose.Options{})
		testlog.Expect(t, log, result.Health, diagnose.Healthy)
		var races int
		for _, inc := range result.Incidents {
			if inc.Cause == "admission_webhook" && strings.Contains(inc.Why, "race with an install") {
				races++
			}
		}
		testlog.Expect(t, log+": races with an install", races, webhooks)
	}
}

func TestOneServerOfThreeWithItsSuspectAndLease(t *testing.T) {
	first := read(t, "exports/kubectl-logs.txt").diagnose(t, diagnose.Options{}).Incidents[0]
	testlog.Expect(t, "incident", brief(first), "etcd degraded [kube-apiserver-cp-2] 52/2 {inventory-exporter}")
	testlog.ExpectContains(t, first.Suspects[0].Why, "its list of 48211 pods began just before")
	testlog.Expect(t, "victims", fmt.Sprint(first.Victims), "[{kubelet 30 0} {kubectl 15 0} {kube-controller-manager 2 2}]")
	testlog.Expect(t, "lease", first.Leases[0].State, diagnose.Lost)
}

func TestBlindSpotsNameTheirRemedy(t *testing.T) {
	for log, want := range map[string]string{
		"cases/grepped-steps.log":                  "2 had no first line",
		"cases/pager-cut-header.log":               "--no-pager",
		"cases/client-traces-as-verdict.log":       "this is a client's log",
		"logs/lab/v1.34-v0.log":                    "they need -v=2",
		"logs/incidents/v1.34-v2/audit.log.gz":     "no latency annotations",
		"logs/incidents/v1.33-v2/apiserver.log.gz": "Add the audit log",
		testlog.ClusterB:                           "add each member's log",
	} {
		testlog.ExpectContains(t, fmt.Sprint(read(t, log).diagnose(t, diagnose.Options{}).BlindSpots), want)
	}
}
