package zone

import (
	"io"
	"os"
	"time"

	"github.com/klogtrace/klogtrace/internal/agent/tailed"
	"github.com/klogtrace/klogtrace/parser"
)

// offsetOfFile returns the zone in which the last line of a log's file was written when the
// file last changed. Nothing else shows the zone of a backlog before its end has been read.
func offsetOfFile(source string) (offset time.Duration, found bool) {
	path := tailed.File(source)
	if path == "" {
		return 0, false
	}
	end, changedAt, err := readEnd(path)
	if err != nil {
		return 0, false
	}
	var last line
	p := parser.NewParser(parser.Options{ZoneOf: func(_ string, readAt, clock time.Time) *time.Location {
		last = line{readAt, clock}
		return time.UTC
	}})
	assembler := parser.NewAssembler(parser.Options{}, func(e *parser.Entry) { p.Parse(e) })
	assembler.Add(&parser.Line{Text: end, Time: changedAt})
	assembler.Flush()
	return steadyOffset(last, last)
}

func readEnd(path string) (end string, changedAt time.Time, err error) {
	const endBytes = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return "", time.Time{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return "", time.Time{}, err
	}
	length := min(info.Size(), endBytes)
	text, err := io.ReadAll(io.NewSectionReader(file, info.Size()-length, length))
	return string(text), info.ModTime(), err
}
