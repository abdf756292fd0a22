package file

import (
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func construct(cfg *config.Delivery, _ *slog.Logger) (sink.Sink, error) {
	return New(cfg.Path, cfg.Timeout)
}

func content(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testlog.Must(t, err)
	return string(text)
}

func TestFileAppendsAndFollowsRotation(t *testing.T) {
	path, want := testlog.WriteFile(t, "events.json", `{"torn`), sinktest.Cluster().Lines()
	s := sinktest.Open(t, construct, "sink", "file", "path", path)
	testlog.Expect(t, "trouble", s.Try(sinktest.Cluster()), "")
	testlog.Must(t, os.Rename(path, path+".1"))
	testlog.Expect(t, "trouble", s.Try(sinktest.Cluster()), "")
	testlog.Expect(t, "rotated", content(t, path+".1"), "{\"torn\n"+want)
	testlog.Expect(t, "new", content(t, path), want)
}

func TestFullDiskLeavesNoHalfLine(t *testing.T) {
	items := sinktest.Parse(sinktest.Head + "x\n" + sinktest.Head + "y")
	testlog.ExpectContains(t, sinktest.Open(t, construct, "sink", "file", "path", "/dev/full").Try(items), "no space left")

	path := testlog.WriteFile(t, "events.json", "")
	file, written := sinktest.Open(t, construct, "sink", "file", "path", path).Sink.(*fileSink), len(items[0].Line)+5
	_, err := file.out.WriteString(items.Lines()[:written])
	testlog.Must(t, err)
	file.settleWritten(items, written)
	testlog.Expect(t, "after a short write", items.Outcomes()+content(t, path), "AP"+string(items[0].Line))
}

func TestOnlyABrokenPipeIsClosedForGood(t *testing.T) {
	reader, writer, err := os.Pipe()
	testlog.Must(t, err)
	s := &fileSink{out: writer, timeout: 50 * time.Millisecond}
	defer s.Close()
	err = s.Send(t.Context(), sinktest.Parse(testlog.Read("logs/lab/v1.34.log")))
	sinktest.ExpectKind(t, err, os.ErrDeadlineExceeded)
	sinktest.ExpectOtherKind(t, err, sink.ErrClosed)
	testlog.Must(t, reader.Close())
	sinktest.ExpectKind(t, s.Send(t.Context(), sinktest.Cluster()), sink.ErrClosed)
}
