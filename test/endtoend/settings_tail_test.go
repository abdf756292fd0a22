//go:build integration

package endtoend

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// These tests do for the settings of tail what those in settings_test.go do for the rest.

func TestReadFromHeadIsNeededForALogThatIsThereAtTheStart(t *testing.T) {
	bothWays(t, "Read_From_Head", func(tr *trial, withSetting bool) {
		tr.write("before the start")
		tr.writeAndAwait(tr.start(), "after the start")
		testlog.Expect(tr.t, "the first line is stored", tr.stored("before the start"), withSetting)
	})
}

func TestDBIsNeededToReadALineOnce(t *testing.T) {
	bothWays(t, "DB", func(tr *trial, withSetting bool) {
		tr.set("sink", "    sink stdout") // Loki would merge the repeat
		tr.write("before the restart")
		agent := tr.start()
		agent.Await("the first line", func() bool { return strings.Contains(agent.Log(), "before the restart") })
		testlog.Expect(tr.t, "exit code", agent.Stop(), 0)

		tr.write("after the restart")
		agent = tr.start()
		agent.Await("the second line", func() bool { return strings.Contains(agent.Log(), "after the restart") })
		testlog.Expect(tr.t, "the first line comes again", strings.Contains(agent.Log(), "before the restart"), !withSetting)
	})
}

func TestRefreshIntervalIsNeededForAShortLivedFile(t *testing.T) {
	bothWays(t, "Refresh_Interval", func(tr *trial, withSetting bool) {
		agent := tr.start()
		testlog.AppendFile(tr.t, tr.log+".new", lineOfNow("in the new file"))
		time.Sleep(15 * time.Second)
		testlog.Must(tr.t, os.Rename(tr.log+".new", tr.dir+"/rotated"))
		tr.writeAndAwait(agent, "after the rotation")
		testlog.Expect(tr.t, "the new file is read", tr.stored("in the new file"), withSetting)
	})
}

func TestBufferMaxSizeIsNeededForALongLine(t *testing.T) {
	bothWays(t, "Buffer_Max_Size", func(tr *trial, withSetting bool) {
		tr.set("Buffer_Chunk_Size", "") // it may not be over the maximum
		tr.write("a long line " + strings.Repeat("x", 100_000))
		tr.writeAndAwait(tr.start(), "the next line")
		testlog.Expect(tr.t, "the long line is stored", tr.stored("a long line"), withSetting)
	})
}

func TestSkipLongLinesIsNeededForTheLinesAfterOne(t *testing.T) {
	bothWays(t, "Skip_Long_Lines", func(tr *trial, withSetting bool) {
		tr.set("Buffer_Max_Size", "    Buffer_Max_Size 128k")
		tr.write(strings.Repeat("x", 300_000))
		tr.write("the next line")
		agent := tr.start()
		gaveUp := func() bool { return strings.Contains(agent.Log(), "Skipping file") }
		agent.Await("the next line, or the end of the file's reading", func() bool { return gaveUp() || tr.stored("the next line") })
		testlog.Expect(tr.t, "the next line is stored", tr.stored("the next line"), withSetting)
	})
}

func TestTheStarInTheTagIsNeededToKeepFilesApart(t *testing.T) {
	bothWays(t, "Tag", func(tr *trial, withSetting bool) {
		if !withSetting {
			tr.set("Path", "    Path ${KLOGTRACE_LOG}\n    Tag klog.all")
		}
		tr.set("sink", "    sink loki\n    trace_timeout 3s")
		tr.write(`Trace[1]: "Get" (30-Mar-2026 17:58:06.333) (total time: 598ms):`)
		testlog.AppendFile(tr.t, tr.log+".other", "Trace[1]: [598ms] [598ms] END\n")
		agent := tr.start()
		agent.Await("the trace", func() bool { return tr.stored(`"name":"Get"`) })
		testlog.Expect(tr.t, "it stays without the other file's end", tr.stored(`"problem":"incomplete"`), withSetting)
	})
}
