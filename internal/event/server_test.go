package event

import (
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestServerOfPath(t *testing.T) {
	for path, want := range map[string]string{
		"/var/log/containers/kube-apiserver-cp1.example_kube-system_kube-apiserver-0b6f.log": "kube-apiserver-cp1.example",
		"/var/log/pods/kube-system_etcd-cp1_0b6f/etcd/0.log.20261225-212000":                 "etcd-cp1",
		"plain/kube-apiserver-cp-2.log.1.gz":                                                 "kube-apiserver-cp-2",
		"cp-3/audit-2026-12-25T21-10-03.123.log":                                             "cp-3",
		"cp-3/0.log":                                                                         "cp-3",
		"/var/log/kubernetes/audit.log":                                                      "",
		"/dev/fd/63":                                                                         "",
		"stdin":                                                                              "",
		"":                                                                                   "",
	} {
		testlog.Expect(t, path, ServerOfPath(path), want)
	}
}

func TestServerOfTag(t *testing.T) {
	for tag, want := range map[string]string{
		"klog.var.log.containers.kube-apiserver-cp1.example_kube-system_kube-apiserver-0b6f.log": "kube-apiserver-cp1.example",
		"kube.kube-system.kube-apiserver-cp1.example.kube-apiserver":                             "kube-apiserver-cp1.example",
		"kube.kube-system.etcd-cp1.etcd":                                                         "etcd-cp1",
		"kube.kube-apiserver-cp1":                                                                "kube-apiserver-cp1",
		"klog.var.log.kube-apiserver-audit.log":                                                  "",
		"klog.var.log.kube-apiserver.log":                                                        "",
	} {
		testlog.Expect(t, tag, ServerOfTag(tag), want)
	}
}
