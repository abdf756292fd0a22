package deliver

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
)

// A countFile lies beside a spool, and says how many events the spool holds. A segment
// that is cut, emptied or removed between two runs leaves no other sign.
//
// It is raised after an append and lowered before a removal, so a kill never leaves it too high.
// It keeps its size, so it can be written on a full disk. If it cannot be, the events are still sent.
type countFile struct {
	path string
	file *os.File // nil until it is first written
}

// read returns 0 if there is no such file.
func (c *countFile) read() int {
	text, _ := os.ReadFile(c.path)
	events, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return events
}

func (c *countFile) write(events int) {
	if c.file == nil {
		c.file, _ = os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o600)
	}
	if c.file != nil {
		_, _ = c.file.WriteAt(fmt.Appendf(nil, "%15d\n", events), 0)
	}
}

// followRemoval makes the next write create the file again, if somebody has removed it.
func (c *countFile) followRemoval() {
	if c.file != nil && statedir.IsRemoved(c.file) {
		c.close()
	}
}

func (c *countFile) close() {
	if c.file != nil {
		_ = c.file.Close()
		c.file = nil
	}
}
