package redact

import (
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

func TestAllReplacesNamesAndKeepsThoseOfKubernetes(t *testing.T) {
	s := New(&load(t, "redact", "all").Events)
	for _, form := range [][2]string{
		{`/apis/orchard.example/v1/namespaces/shop/pears/conference/status`, `/apis/<name>.<name>/v1/namespaces/<name>/<name>/<name>/status`},
		{`/api/v1/pods?labelSelector=app%3Dcart&limit=500&timeout=5m2s`, `/api/v1/pods?labelSelector=app%3D<name>&limit=500&timeout=5m2s`},
		{`sync "shop/web-7fc79" failed: configmaps "prices" not found in shop`, `sync "<name>/<name>" failed: configmaps "<name>" not found in <name>`},
		{`on resourcequotas "compute": modified, {"app-name":1, "size":2}`, `on resourcequotas "<name>": modified, {"app-name":1, "size":2}`},
		{`deletion of namespace pebble failed`, `deletion of namespace <name> failed`},
		{`Post "https://hook.acme.com:443/validate": lookup hook.acme.com`, `Post "https://<name>.<name>.com:443/validate": lookup <name>.<name>.com`},
		{`User "system:node:elm" and User "system:serviceaccount:shop:web"`, `User "system:node:<name>" and User "<user>"`},
		{`User "system:apiserver" User "system:serviceaccount:kube-system:replicaset-controller"`, ""},
		{`/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler`, ""},
		{`k8s.io/client-go/informers/factory.go:160: etcdserver: request timed out, i/o timeout after 1.5s`, ""},
	} {
		want := form[1]
		if want == "" {
			want = form[0]
		}
		once := redacted(s, form[0])
		testlog.Expect(t, form[0], bySort(once), want)
		testlog.Expect(t, "redacted again", redacted(s, once), once)
	}
}

func TestAllKeepsWhatNamesHaveInCommon(t *testing.T) {
	cfg := load(t, "redact", "all")
	machine := Name(&cfg.Events, "elm-1")
	testlog.Expect(t, "a machine", bySort(machine), "<name>")
	testlog.Expect(t, "its pod", Name(&cfg.Events, "kube-apiserver-elm-1"), "kube-apiserver-"+machine)
	testlog.Expect(t, "its file", Name(&cfg.Events, "elm-1/etcd.log.gz"), machine+"/etcd.log.gz")
}

func TestAllLeavesNoNameInAnEvent(t *testing.T) {
	ev := eventOf("list pears in shop: 403 after 1s")
	ev.Server = "elm"
	ev.Prefix = "May 12 07:00:01 elm kube-apiserver[9]:"
	ev.Request = &parser.Request{
		APIGroup: "acme.com", Resource: "pears", Namespace: "shop", UserAgent: "AcmeDeployer/v1 (linux/amd64)", Component: "AcmeDeployer", ImpersonatedUser: "ann",
	}
	ev.Audit = &parser.Audit{DeniedBy: "acme", FailedOpen: []string{"hook.acme.com"}}
	ev.Incident = `{"cause":"etcd_disk","servers":["elm"],"why":"shop/cart waited"}`
	New(&load(t, "redact", "all").Events).Shape(ev)
	line := string(new(event.Encoder).Append(nil, ev))
	testlog.ExpectLacks(t, strings.ToLower(line), "elm", "shop", "pears", "acme", "ann", "cart")
	testlog.ExpectContains(t, line, `"cause":"etcd_disk"`, "kube-apiserver[9]", "(linux/amd64)")
}
