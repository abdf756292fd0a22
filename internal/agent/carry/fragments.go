package carry

import (
	"cmp"
	"container/list"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
)

// Fragments holds the fragments: the parts of entries that a chunk boundary cut.
// It keeps only their text. To join two, it assembles their lines again.
//
// Its methods return the entries that they close: those that are whole at last,
// and those that will wait no longer.
type Fragments struct {
	opts      assemble.Options
	stopwatch *Stopwatch
	changes   *changes

	byAge   list.List // of *fragment
	byKey   map[blockKey][]*fragment
	waiting map[string][]*fragment // by source
	// waitingChanges counts the changes to waiting.
	waitingChanges int
	bytes          int

	earliest time.Time         // of the records of the chunk being committed
	closed   []*assemble.Entry // by the method that is running
}

type blockKey struct{ source, stream, number string }

// A position is where in its block a fragment stands.
type position uint8

const (
	head position = iota
	middle
	tail
)

// A fragment's first group of fields never changes while it is held, so a View may read it without the lock.
type fragment struct {
	line      assemble.Line
	number    string // "" unless it joins by trace number
	position  position
	waiting   bool      // for the next line of its log, whatever that carries
	notBefore time.Time // the record of that line is no older

	arrived    time.Time
	quietSince time.Duration
	restored   time.Time // zero unless it was read from disk
	element    *list.Element
	serial     uint64 // names it in the state file
	saved      bool
}

func (f *fragment) key() blockKey { return blockKey{f.line.Source, f.line.Stream, f.number} }

func (f *fragment) size() int {
	return len(f.line.Text) + len(f.line.Source) + len(f.line.Meta.(*event.Origin).Keys)
}

// IsFragment reports whether the rest of an entry may be in another chunk.
func IsFragment(e *assemble.Entry) bool { return e.Open() || e.Headless() }

// A Fragment is a copy of an entry for which IsFragment holds.
type Fragment struct{ f *fragment }

// Copy returns an entry as a Fragment.
func Copy(e *assemble.Entry) Fragment {
	f := &fragment{line: e.Line(), waiting: e.Waiting()}
	if !f.line.Partial {
		f.number = strings.Clone(e.TraceNumber())
	}
	if e.Headless() {
		if f.position = tail; e.Open() {
			f.position = middle
		}
	}
	return Fragment{f}
}

// Line returns all of the fragment as one line.
func (f Fragment) Line() *assemble.Line { return &f.f.line }

// Size returns the bytes that holding the fragment takes, those of its record's keys included.
func (f Fragment) Size() int { return f.f.size() }

// Hold takes a fragment in, and joins it with those of its block.
func (fs *Fragments) Hold(f Fragment) (closed []*assemble.Entry) {
	fs.join(fs.stamp(f.f, nil))
	return fs.takeClosed()
}

func (fs *Fragments) takeClosed() []*assemble.Entry {
	closed := fs.closed
	fs.closed = nil
	return closed
}

// stamp dates a fragment. If it is one of those before, unchanged, it keeps its age.
func (fs *Fragments) stamp(f *fragment, before []*fragment) *fragment {
	same := findSame(before, f)
	if same == nil {
		same = &fragment{arrived: fs.stopwatch.now, quietSince: fs.stopwatch.quiet, notBefore: fs.earliest}
	}
	f.arrived = same.arrived
	f.quietSince = same.quietSince
	f.notBefore = same.notBefore
	f.restored = same.restored
	return f
}

func findSame(among []*fragment, f *fragment) *fragment {
	for _, other := range among {
		if other.line.Text == f.line.Text && other.line.Stream == f.line.Stream {
			return other
		}
	}
	return nil
}

func (fs *Fragments) join(fresh *fragment) {
	// More than two share a key only where merged logs share a trace number.
	const mostRelated = 8
	fs.dropContained(fresh.key(), fresh.line.Text)
	related := fs.byKey[fresh.key()]
	related = slices.Clone(related[max(len(related)-mostRelated, 0):])
	if len(related) == 0 {
		fs.insert(fresh)
		return
	}
	for _, held := range related {
		if fresh.position == head && containsLines(held.line.Text, fresh.line.Text) {
			return // read a second time
		}
	}
	for _, held := range related {
		fs.remove(held)
	}
	group := append(related, fresh)
	slices.SortStableFunc(group, func(a, b *fragment) int { return cmp.Compare(a.position, b.position) })
	reassemble(fs.opts, group, func(e *assemble.Entry) {
		if f := stillFragment(e); f != nil {
			fs.insert(cmp.Or(findSame(group, f), fs.stamp(f, nil)))
		} else {
			fs.closeEntry(e)
		}
	}).Flush()
}

func reassemble(opts assemble.Options, group []*fragment, emit func(*assemble.Entry)) *assemble.Assembler {
	a := assemble.New(opts, emit)
	for _, f := range group {
		a.Add(&f.line)
	}
	return a
}

// stillFragment returns a copy of an entry that can take more lines, or else nil.
func stillFragment(e *assemble.Entry) *fragment {
	if !IsFragment(e) {
		return nil
	}
	f := Copy(e).f
	if f.line.Overflow && !e.Open() {
		return nil // a limit has cut it off
	}
	return f
}

func (fs *Fragments) closeEntry(e *assemble.Entry) { fs.closed = append(fs.closed, e.Clone()) }

// Supersede drops the fragments whose lines have been read again, as part of a whole entry.
func (fs *Fragments) Supersede(again *Reread) { fs.dropContained(again.key, again.text) }

func (fs *Fragments) dropContained(key blockKey, text string) {
	const mostCompared = 64
	held := fs.byKey[key]
	for _, f := range slices.Clone(held[max(len(held)-mostCompared, 0):]) {
		// The pieces of a block that was cut at a limit may well be alike.
		if !f.line.Overflow && containsLines(text, f.line.Text) {
			fs.remove(f)
		}
	}
}

func containsLines(text, lines string) bool {
	return len(lines) <= len(text) && strings.Contains("\n"+text+"\n", "\n"+lines+"\n")
}

func (fs *Fragments) insert(f *fragment) {
	f.element = fs.byAge.PushBack(f)
	if f.number != "" {
		fs.byKey[f.key()] = append(fs.byKey[f.key()], f)
	}
	if f.waiting {
		fs.waiting[f.line.Source] = append(fs.waiting[f.line.Source], f)
		fs.waitingChanges++
	}
	fs.bytes += f.size()
	f.serial = fs.changes.nextSerial()
	fs.changes.urgent = true
}

func (fs *Fragments) remove(f *fragment) {
	fs.byAge.Remove(f.element)
	removeFrom(fs.byKey, f.key(), f)
	if f.waiting {
		removeFrom(fs.waiting, f.line.Source, f)
		fs.waitingChanges++
	}
	fs.bytes -= f.size()
	if f.saved {
		fs.changes.drop(f.serial)
		f.saved = false
	}
}

func removeFrom[K comparable](index map[K][]*fragment, key K, f *fragment) {
	switch at := slices.Index(index[key], f); {
	case at < 0:
	case len(index[key]) == 1:
		delete(index, key)
	default:
		index[key] = slices.Delete(index[key], at, at+1)
	}
}
