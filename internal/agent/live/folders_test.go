package live

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestAFolderNamesAMachineOnlyBesideAnotherMachines(t *testing.T) {
	root := t.TempDir()
	want := map[string]string{
		"fleet/cp-1/etcd.log": "cp-1", "fleet/cp-1/audit.log": "cp-1", "fleet/cp.2/etcd.log": "cp.2",
		"node/store/etcd.log": "", "node/api/kube-apiserver.log": "", "node/api/audit.log": "", "node/auditd/audit.log": "",
	}
	for name := range want {
		path := filepath.Join(root, name)
		testlog.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		file, err := os.Create(path)
		testlog.Must(t, err)
		t.Cleanup(func() { _ = file.Close() })
	}
	now := testlog.ReadAt
	d := newDiagnosis(&now)
	for name, server := range want {
		ev, e := errorAt(now), d.NewEvidence()
		ev.Origin.Tag = "klog" + strings.ReplaceAll(filepath.Join(root, name), "/", ".")
		e.Add(ev)
		testlog.Expect(t, "the witness of "+name, e.found.batch.Saved().Steps[0].Activities[0].Server, server)
		testlog.Expect(t, "the server of its event", ev.Server, "")
	}
}
