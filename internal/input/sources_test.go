package input

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestSavedCases(t *testing.T) {
	for name, want := range map[string]struct{ kinds, server, gaps string }{
		"aws-firehose.json":          {"trace audit audit audit", "kube-apiserver-0123456789abcdef0123456789abcdef", "[]"},
		"aws-tail-json.txt":          {"audit audit audit", "kube-apiserver-0123456789abcdef0123456789abcdef", "[]"},
		"es-otel-mode.json":          {"trace", "kube-apiserver-cp1", "[]"},
		"loki-harmless-warning.json": {"trace", "a", "[]"},
		"es-skipped-cluster.json":    {"trace", "", "1 of the 2 clusters"},
	} {
		got := readPaths(t, testlog.Path("cases/"+name))
		events := testlog.Where(testlog.Where(got.events(t), "server", want.server), "problem", "")
		testlog.Expect(t, name, testlog.Column(events, "kind"), want.kinds)
		testlog.Expect(t, name+": all events", len(got.events(t)), len(events))
		testlog.ExpectContains(t, fmt.Sprint(got.Gaps), want.gaps)
	}
}

// madeID returns the id that Elasticsearch would make for its nth document.
func madeID(n int) string {
	ms := int64(1798230600000 + n/7)
	n += 0x12ff80
	return base64.RawURLEncoding.EncodeToString([]byte{
		byte(n), byte(n >> 16), byte(ms >> 16), byte(ms >> 24), byte(ms >> 32), byte(ms >> 40), 1, 2, 3, 4, 5, 6, byte(ms >> 8), byte(n >> 8), byte(ms),
	})
}

func TestDocumentsThatTieOnTimeComeInNoOrder(t *testing.T) {
	lines := loggedLines()
	for name, id := range map[string]func(int) string{"the store's ids": madeID, "the agent's ids": func(n int) string { return fmt.Sprint(n) }} {
		order := rand.New(rand.NewPCG(1, 2)).Perm(len(lines))
		slices.SortStableFunc(order, func(a, b int) int { return lines[a].at.Compare(lines[b].at) })
		var hits []string
		for _, n := range order {
			hits = append(hits, fmt.Sprintf(`{"_id":%q,"_source":{"@timestamp":%q,"log":%s}}`, id(n), lines[n].at.Format("2006-01-02T15:04:05.000Z"), quoted(lines[n].text)))
		}
		t.Run(name, func(t *testing.T) {
			readContent(t, `{"hits":{"hits":[`+strings.Join(hits, ",")+"]}}").expectEntries(t, readContent(t, cp2))
		})
	}
}

func TestOffsetsOrderDocumentsThatTieOnTime(t *testing.T) {
	lines := loggedLines()
	var hits []string
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(len(lines)) {
		hits = append(hits, fmt.Sprintf(`{"_id":"%d","_source":{"@timestamp":"2026-12-25T22:00:00.000Z","offset":%d,"log":%s}}`, n, 100*n, quoted(lines[n].text)))
	}
	readContent(t, `{"hits":{"hits":[`+strings.Join(hits, ",")+"]}}").expectEntries(t, readContent(t, cp2))
}

func TestAnExportNamesClusterAndContainer(t *testing.T) {
	line := quoted(oneLine)
	for content, want := range map[string]string{
		`{"data":{"result":[{"stream":{"cluster":"a","container":"etcd","node":"n"},"values":[["1798182001000000000",` + line + `]]}]}}`:    "a etcd n",
		`[{"@message":` + line + `,"@log":"111122223333:/aws/eks/Prod/cluster"}]`:                                                           "Prod  ",
		`{"category":"kube-scheduler","resourceId":"/SUBSCRIPTIONS/1/MANAGEDCLUSTERS/PROD","properties":{"log":` + line + `}}`:              "prod kube-scheduler ",
		`[{"textPayload":` + line + `,"resource":{"labels":{"cluster_name":"b","component_name":"controller-manager"}}}]`:                   "b controller-manager ",
		`{"body":{"text":` + line + `},"resource":{"attributes":{"k8s.cluster.name":"c","k8s.container.name":"etcd","k8s.node.name":"n"}}}`: "c etcd n",
		"==> kube-scheduler [0f] <==\n" + oneLine:     " kube-scheduler minikube",
		"==> cp-1/kube-scheduler.log <==\n" + oneLine: " kube-scheduler ",
	} {
		ev := readContent(t, content).events(t)[0]
		testlog.Expect(t, content, ev.Get("attributes.cluster")+" "+ev.Get("kubernetes.container_name")+" "+ev.Get("kubernetes.host"), want)
	}
}

func TestAPathNamesItsContainer(t *testing.T) {
	for name, want := range map[string]string{
		"namespaces/n/pods/kube-apiserver-cp-1/cert-syncer/cert-syncer/logs/previous.log": "cert-syncer",
		"pods/kube-system_etcd-cp-1_0a1b/etcd/3.log.20261225-211400":                      "etcd",
		"containers/dns-1_kube-system_core-dns-" + strings.Repeat("0a", 32) + ".log":      "core-dns",
		"pods/cp-1/kube-apiserver.log":                                                    "",
	} {
		events := readPaths(t, members{name, oneLine}.folder(t)).events(t)
		testlog.Expect(t, name, testlog.Column(events, "kubernetes.container_name"), want)
	}
}

func TestClustersThatTheUserNamesStayApart(t *testing.T) {
	stored := string(readContent(t, cp2, "attributes", "cluster=old").lines)
	dir := members{"a/api.log", cp2, "b.tar", members{"api.log", cp2}.tar(), "c.jsonl", stored, "d.jsonl", stored, "x=y.log", oneLine}.folder(t)
	t.Chdir(dir)
	got := readPaths(t, "a=a", "b="+filepath.Join(dir, "*.tar"), "c=c.jsonl", "d.jsonl", "copy=a", "x=y.log").events(t)
	for _, cluster := range []string{"a", "b", "c", "old"} {
		testlog.Expect(t, "events of "+cluster, len(testlog.Where(got, "attributes.cluster", cluster)), strings.Count(stored, "\n"))
	}
	testlog.Expect(t, "events of copy", len(testlog.Where(got, "attributes.cluster", "copy")), strings.Count(stored, "\n"))
	testlog.Expect(t, "of no cluster", testlog.Column(testlog.Where(got, "attributes.cluster", ""), "tag"), "x=y.log")
}

func TestMinikubeInAnyLanguage(t *testing.T) {
	english := testlog.Read("cases/minikube-never-started.log")
	want := readContent(t, english)
	testlog.Expect(t, "time", want.events(t)[1].Get("time"), "2025-03-11T08:14:20.000037Z")
	testlog.Expect(t, "lines of minikube", len(testlog.Where(want.events(t), "kubernetes.container_name", "minikube")), 8)
	for _, headings := range [][2]string{{"Audit", "Dernier démarrage"}, {"审计日志", "上次启动"}} {
		translated := strings.NewReplacer("Audit", headings[0], "Last Start", headings[1]).Replace(english)
		readContent(t, translated).expectEntries(t, want)
		withServer := readContent(t, translated+"\n==> kube-apiserver [0f] <==\n"+oneLine)
		testlog.Expect(t, "beside a server's log", testlog.Column(withServer.events(t), "message"), "x")
	}
}
