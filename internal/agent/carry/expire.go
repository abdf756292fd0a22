package carry

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
)

const (
	// leastAfterRestart gives Fluent Bit time to replay its backlog, which it does after new lines.
	leastAfterRestart = time.Minute
	// giveUpAfter outlasts Fluent Bit's longest wait between retries. A chunk
	// that has not come back by then was dropped.
	giveUpAfter = time.Hour
	// portionBytes bounds what one call closes, since an event can be twelve times the size of its text.
	portionBytes = 1 << 20
)

// Expire closes a portion of the fragments that have waited in vain. Call it until it returns none.
func (fs *Fragments) Expire(timeout time.Duration) (closed []*assemble.Entry) {
	return fs.closePortion(func(f *fragment) bool { return fs.hasExpired(f, timeout) })
}

func (fs *Fragments) hasExpired(f *fragment, timeout time.Duration) bool {
	now := fs.stopwatch.now
	if !f.restored.IsZero() {
		if now.Sub(f.restored) < leastAfterRestart {
			return false
		}
		timeout = max(timeout, leastAfterRestart)
	}
	return fs.stopwatch.quiet-f.quietSince >= timeout || now.Sub(f.arrived) >= giveUpAfter
}

// CloseAny closes a portion of the fragments, whatever their age. Call it until it returns none.
func (fs *Fragments) CloseAny() (closed []*assemble.Entry) {
	return fs.closePortion(func(*fragment) bool { return true })
}

// CloseUnsaved closes a portion of the fragments whose text the state file does not get. Call it until it returns none.
func (fs *Fragments) CloseUnsaved() (closed []*assemble.Entry) {
	return fs.closePortion(fs.staysOffDisk)
}

func (fs *Fragments) closePortion(due func(*fragment) bool) []*assemble.Entry {
	before := fs.bytes
	for element := fs.byAge.Front(); element != nil && before-fs.bytes < portionBytes; {
		f := element.Value.(*fragment)
		element = element.Next()
		if due(f) {
			fs.close(f)
		}
	}
	return fs.takeClosed()
}

// Evict closes the oldest fragments while there are too many. Closed events do
// not count: during an outage, closing a fragment for their sake would free nothing.
func (fs *Fragments) Evict() (closed []*assemble.Entry) {
	for fs.byAge.Len() > maxEntries || fs.bytes > maxBytes {
		fs.close(fs.byAge.Front().Value.(*fragment))
	}
	return fs.takeClosed()
}

func (fs *Fragments) close(f *fragment) {
	fs.remove(f)
	reassemble(fs.opts, []*fragment{f}, fs.closeEntry).Flush()
}
