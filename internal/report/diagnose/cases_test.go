package diagnose

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestCases(t *testing.T) {
	for name, want := range map[string]string{
		"another-servers-webhook":    "unknown likely 1/0; admission_webhook likely slow.example.com 0/0",
		"client-traces-as-verdict":   "apiserver_unreachable shown 0/0",
		"egress-proxy-other":         "tunnel likely 0/0",
		"etcd-down-called-slow":      "etcd_unreachable shown 10.3.0.5:2379 1/1",
		"etcd-timeout-unknown":       "etcd shown 1/0",
		"grpc-entry-split":           "",
		"healthz-tail-split":         "",
		"http-lines-ignored":         "unknown likely 1/0",
		"identity-lease-as-leader":   "etcd likely 1/0",
		"kms-blamed-on-etcd":         "kms shown secrets 0/0",
		"lease-lost":                 "etcd likely 2/2 kube-system/kube-controller-manager:lost",
		"lease-lost-by-its-holder":   "apiserver_unreachable shown 0/0 kube-system/kube-controller-manager:lost",
		"localised-journal-k0s":      "admission_webhook shown check.orchard.example 0/0",
		"log-follow-blamed":          "",
		"old-http-line":              "queue shown 0/1",
		"old-panic-line":             "unknown likely 0/1",
		"pager-cut-header":           "unknown likely 1/0",
		"patch-blamed-on-apiserver":  "etcd likely 1/0",
		"silent-aggregated-api":      "aggregated_api shown v1beta1.metrics.k8s.io 0/0",
		"silent-auth-webhook":        "authentication shown https://10.12.0.5:8443/tokens?timeout=30s 0/0",
		"silent-certificate-expired": "certificate shown 0/0",
		"silent-conversion-webhook":  "conversion_webhook shown Pear.orchard.example 0/0",
		"silent-etcd-disk":           "etcd_disk shown elm-3 0/0",
		"silent-etcd-errors":         "etcd shown 0/0",
		"silent-etcd-no-leader":      "etcd_election shown 0/0",
		"silent-kine":                "datastore shown 0/0",
		"silent-watch-cache-behind":  "watch_cache shown 0/0",
		"timeouts-not-counted":       "unknown likely 0/1",
		"two-requests-no-stall":      "etcd likely 2/0",
		"watch-cache-3s-unknown":     "watch_cache likely 1/0",
		"webhook-timeout-unknown":    "admission_webhook shown check.orchard.example 1/0",
	} {
		testlog.Expect(t, name, brief(read(t, testlog.Path("cases/"+name+".log")).diagnose(Options{}).Incidents...), want)
	}
}

func TestBlindSpotsNameTheirRemedy(t *testing.T) {
	for log, want := range map[string]string{
		"cases/grepped-steps.log":                  "the blocks are cut, and 2 had no first line. In 2 of them the steps were calls of etcd",
		"cases/pager-cut-header.log":               "a pager cut",
		"cases/client-traces-as-verdict.log":       "this is a client's log",
		"logs/lab/v1.34-v0.log":                    "they need -v=2",
		"logs/incidents/v1.34-v2/audit.log.gz":     "no latency annotations",
		"logs/incidents/v1.33-v2/audit.log.gz":     "the API server's own log",
		"logs/incidents/v1.33-v2/apiserver.log.gz": "Add the audit log",
		testlog.ClusterB:                           "add each member's log",
	} {
		testlog.ExpectContains(t, strings.Join(read(t, testlog.Path(log)).diagnose(Options{}).BlindSpots, "\n"), want)
	}
	testlog.Expect(t, "with every log", fmt.Sprint(read(t, logsOfRun("v1.33-v2", "*")...).diagnose(Options{}).BlindSpots), "[]")
}

func TestRealClustersSayEtcd(t *testing.T) {
	for _, log := range []string{testlog.ClusterA, testlog.ClusterB, testlog.ClusterC} {
		first := read(t, testlog.Path(log)).diagnose(Options{}).Incidents[0]
		testlog.Expect(t, log, string(first.Cause)+" "+first.Certainty, "etcd likely")
	}
}

func TestOneServerOfThreeWithItsSuspectAndLease(t *testing.T) {
	first := read(t, testlog.Path("exports/kubectl-logs.txt")).diagnose(Options{}).Incidents[0]
	testlog.Expect(t, "incident", brief(first), "etcd shown 52/2 kube-system/kube-controller-manager:lost")
	testlog.Expect(t, "where and when", fmt.Sprint(first.Servers, first.Start.Format(time.TimeOnly)), "[kube-apiserver-cp-2]21:10:03")
	testlog.Expect(t, "suspects", fmt.Sprint(len(first.Suspects), first.Suspects[0].Client), "1 {inventory-exporter  10.244.7.31}")
	testlog.Expect(t, "why", first.Suspects[0].Why, "its list of 48211 pods began just before 5 of the 5 stalls")
	testlog.Expect(t, "victims", fmt.Sprint(first.Victims), "[{kubelet 30 0} {kubectl 15 0} {kube-controller-manager 2 2}]")
}

// The lab made the same requests of every release, so their diagnoses must agree.
func TestRequestInSeveralBlocksCountsOnce(t *testing.T) {
	for _, name := range []string{"logs/lab/v1.17.log", "logs/lab/v1.25.log", "logs/lab/v1.34.log"} {
		webhookOfAgent := make(map[string]string)
		for _, phase := range testlog.Truth(name) {
			webhookOfAgent[strings.TrimSuffix(phase.UserAgent, "/1.0")] = phase.Webhook
		}
		d := read(t, testlog.Path(name)).diagnose(Options{})
		traced := only(d.Requests, func(r *Request) bool { return r.Trace != nil && !r.Internal })
		var impact Impact
		for _, r := range traced {
			impact.Add(r)
		}
		testlog.Expect(t, name+" seconds", impact.Time.Round(10*time.Second), 70*time.Second)
		testlog.Expect(t, name+" blocks left over", len(only(d.Requests, func(r *Request) bool { return r.Internal })) <= 2, true)
		for _, r := range traced {
			testlog.Expect(t, name+" webhook of "+r.Component, r.Webhook, webhookOfAgent[r.Component])
		}
		testlog.Expect(t, name+" first cause", d.Incidents[0].Cause, Etcd)
	}
}

// From -v=3 on, the log has a line for each quick request too.
func TestHigherVerbosityTakesNoVerdictAway(t *testing.T) {
	d := read(t, testlog.Path("logs/lab/v1.34-v4.log")).diagnose(Options{})
	testlog.Expect(t, "incidents", brief(d.Incidents...),
		"etcd likely 19/0; admission_webhook likely mutating-slow.lab.example.com 4/0; admission_webhook likely validating-slow.lab.example.com 4/0")
}
