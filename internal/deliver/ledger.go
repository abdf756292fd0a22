package deliver

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
)

// A ledger is a file beside a spool that says how many events the spool holds. A segment
// that is cut, emptied or removed between two runs leaves no other sign.
//
// It is raised after an append and lowered before a removal, so a kill never leaves it too high.
// It keeps its size, so it can be written on a full disk. If it cannot be, the events are still sent.
type ledger struct {
	path string
	file *os.File // nil until it is first written
}

// read returns 0 if there is no ledger.
func (l *ledger) read() int {
	text, _ := os.ReadFile(l.path)
	events, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return events
}

func (l *ledger) write(events int) {
	if l.file == nil {
		l.file, _ = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE, 0o600)
	}
	if l.file != nil {
		_, _ = l.file.WriteAt(fmt.Appendf(nil, "%15d\n", events), 0)
	}
}

// followRemoval makes the next write create the file again, if somebody has removed it.
func (l *ledger) followRemoval() {
	if l.file != nil && statedir.IsRemoved(l.file) {
		l.close()
	}
}

func (l *ledger) close() {
	if l.file != nil {
		_ = l.file.Close()
		l.file = nil
	}
}
