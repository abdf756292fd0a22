package agent

import (
	"os"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestTheDefaultQueueOutlastsAnOutageAndANewURL(t *testing.T) {
	root := t.TempDir()
	t.Setenv(statedir.RootVariable, root)
	old := newRig(t, "sink", "loki", "url", "http://old.invalid")
	old.store.Down = true
	first, _ := halvesOf("1")
	old.flush(Done, testlog.Chunk(9, head+"queued"), first)
	old.Close()

	heir := newRig(t, "sink", "loki", "url", "http://new.invalid")
	for range 3 {
		heir.wait(5 * time.Second)
	}
	heir.Close()
	testlog.Expect(t, "queued", len(testlog.Where(heir.events(), "message", "queued")), 1)
	testlog.Expect(t, "the fragment", testlog.Column(testlog.Where(heir.events(), "kind", "trace"), "problem"), "incomplete")
	left, err := os.ReadDir(root)
	testlog.Must(t, err)
	testlog.Expect(t, "directories", len(left), 1)
}

func TestWithoutAPlaceForTheQueueDeliveryIsDirect(t *testing.T) {
	t.Setenv(statedir.RootVariable, testlog.WriteFile(t, "not-a-directory", ""))
	r := newRig(t, "sink", "loki", "url", "http://loki.invalid")
	r.flush(Done, testlog.Chunk(0, head+"a"))
	r.expect("message", "a")
	testlog.ExpectContains(t, r.log.String(), "there is no queue")
}
