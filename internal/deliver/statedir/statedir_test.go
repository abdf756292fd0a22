package statedir

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// openAged opens a default directory that was made and last started some time ago.
func openAged(t *testing.T, destination string, age time.Duration) *Dir {
	d, err := OpenDefault(destination)
	testlog.Must(t, err)
	t.Cleanup(d.Close)
	_, err = d.Agent()
	testlog.Must(t, err)
	for _, name := range []string{"agent", lockName} {
		testlog.Must(t, os.Chtimes(d.Path(name), time.Time{}, time.Now().Add(-age)))
	}
	return d
}

func TestEachInstanceLocksADirectoryAndFindsItAgain(t *testing.T) {
	t.Setenv(RootVariable, filepath.Join(t.TempDir(), "not", "there", "yet"))
	a, twin, b := openAged(t, "a", 0), openAged(t, "a", 0), openAged(t, "b", 0)
	testlog.Expect(t, "directories", len(map[string]bool{a.path: true, twin.path: true, b.path: true}), 3)
	a.Close()
	b.Close()
	testlog.Expect(t, "b, now started first", openAged(t, "b", 0).path, b.path)
	testlog.Expect(t, "a", openAged(t, "a", 0).path, a.path)
}

func TestARootThatCannotBeWrittenIsAnError(t *testing.T) {
	t.Setenv(RootVariable, filepath.Join(testlog.WriteFile(t, "a-file", ""), "below"))
	_, err := OpenDefault("a")
	testlog.ExpectContains(t, fmt.Sprint(err), "below cannot be written")
}

// waitForOrphan returns how long it takes until a directory is offered one, and which.
func waitForOrphan(d *Dir) string {
	start := time.Now()
	for waited := time.Duration(0); waited < 10*time.Minute; waited += 5 * time.Second {
		if orphan := d.Orphan(start.Add(waited)); orphan != nil {
			orphan.Close()
			return fmt.Sprint(orphan.path, " ", waited)
		}
	}
	return "none"
}

func TestAnOrphanGoesToItsSuccessorFirst(t *testing.T) {
	t.Setenv(RootVariable, t.TempDir())
	other, twin, old := openAged(t, "other", 2*time.Hour), openAged(t, "old", 2*time.Hour), openAged(t, "old", time.Hour)
	successor := openAged(t, "new", 0)
	testlog.Expect(t, "while all run", waitForOrphan(successor), "none")
	old.Close()
	testlog.Expect(t, "an output that came after it", waitForOrphan(successor), old.path+" 5s")
	testlog.Expect(t, "one with its destination", waitForOrphan(twin), old.path+" 5s")
	testlog.Expect(t, "any other", waitForOrphan(other), old.path+" 5m0s")

	named, err := Open(filepath.Join(Root(), "named"))
	testlog.Must(t, err)
	testlog.Expect(t, "an output with state_dir", waitForOrphan(named), "none")
	named.Close()
	testlog.Must(t, old.Remove())
	testlog.Expect(t, "once it is removed", waitForOrphan(successor), "none")
}

func TestARootThatWasAStateDirIsAnOrphan(t *testing.T) {
	t.Setenv(RootVariable, t.TempDir())
	root, err := Open(Root())
	testlog.Must(t, err)
	root.Close()
	d := openAged(t, "a", -time.Second)
	testlog.Expect(t, "offered", waitForOrphan(d), Root()+" 5s")
	testlog.Must(t, root.Remove())
	testlog.Expect(t, "offered again", waitForOrphan(d), "none")
	_, err = os.Stat(d.Path(lockName))
	testlog.Must(t, err)
}

func TestWhichMountsLast(t *testing.T) {
	const overlay, disk = "1 0 0:1 / / rw - overlay overlay rw\n", "1 0 8:1 / / rw shared:1 - ext4 /dev/vda rw\n"
	for _, c := range []struct {
		mounts      string
		inContainer bool
		want        string
	}{
		{disk, false, ""},
		{disk, true, "would be removed with the container"},
		{overlay, false, "would be removed with the container"},
		{overlay + "2 1 8:1 /var/lib/klogtrace /var/lib/klogtrace rw - xfs /dev/vda rw\n", true, ""},
		{overlay + "2 1 8:1 /var/lib/klog /var/lib/klog rw - xfs /dev/vda rw\n", true, "would be removed with the container"},
		{overlay + "2 1 8:1 /var/lib/kubelet/pods/1/volumes/kubernetes.io~empty-dir/a /var/lib rw - xfs /dev/vda rw\n", true, "is an emptyDir"},
		{disk + "2 1 0:2 / /var rw - tmpfs tmpfs rw\n", false, "is in memory"},
	} {
		got := mountOf(usualRoot, c.mounts).whyItDoesNotLast(c.inContainer)
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.mounts, got, c.want)
		}
	}
}

func TestRejectedFilesOfFormat2AreTheOldest(t *testing.T) {
	d, err := Open(t.TempDir())
	testlog.Must(t, err)
	defer d.Close()
	testlog.AppendFile(t, d.Path("rejected.jsonl.1"), "1\n2\n3\n")
	testlog.AppendFile(t, d.RejectedPath(), "cut by a ki")
	testlog.Must(t, d.AppendRejected([]byte("a\n"), 12))
	testlog.Must(t, d.AppendRejected([]byte("b\n"), 12))
	testlog.Expect(t, "the full file", testlog.ReadFile(t, d.Path("rejected-000001.jsonl")), "cut by a ki\na\n")
	testlog.Expect(t, "bytes", d.RejectedBytes(), 22)
	var dropped []int
	for events, found := d.DropOldestRejected(); found; events, found = d.DropOldestRejected() {
		dropped = append(dropped, events)
	}
	testlog.Expect(t, "dropped", fmt.Sprint(dropped), "[3 2 1]")
}
