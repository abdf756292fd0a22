package carry

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
)

// A View is what splitting a chunk needs to know of the carry-over. It is a
// copy, so it is used without the lock, and nothing changes until Resume.
//
// Most fragments join by their trace number. A waiting one also takes the next
// lines of its log that carry none: the rest of a partial line, of a key=< value,
// or of a value with a newline. A View finds those lines at the start of a chunk.
type View struct {
	// Chunk is a copy of what is known of the chunk.
	Chunk Chunk

	first          bool
	opts           assemble.Options
	waiting        map[string][]*fragment // by source, until a resumption takes them
	waitingChanges int
	keys           map[blockKey]bool

	earliest    time.Time // of the chunk's records
	running     map[string]*resumption
	resumptions []*resumption
}

// A resumption is the waiting fragments of one source, assembled again so that they can take more lines.
type resumption struct {
	assembler *assemble.Assembler
	// loaded are in the assembler. Those before them, which are too many, only stop waiting.
	loaded, tooMany []*fragment

	// What has come out of the assembler.
	overtaken, fragments []*fragment
	whole                []*assemble.Entry
}

// View returns a View of a chunk.
func (c *Carry) View(id event.ID, now time.Time) *View {
	if known := c.Seen(id); known != nil {
		return &View{Chunk: *known}
	}
	v := &View{
		Chunk: Chunk{ID: id, FirstSeen: now}, first: true, opts: c.opts, waitingChanges: c.waitingChanges,
		waiting: make(map[string][]*fragment), keys: make(map[blockKey]bool), running: make(map[string]*resumption),
	}
	for source, waiting := range c.waiting {
		v.waiting[source] = slices.Clone(waiting)
	}
	for key := range c.byKey {
		v.keys[key] = true
	}
	return v
}

// IsFirstSight reports whether no flush of the chunk has been committed.
func (v *View) IsFirstSight() bool { return v.first }

// Outdated reports whether the chunk must be split again, as another flush or the timer has changed what v rests on.
func (c *Carry) Outdated(v *View) bool {
	if c.Seen(v.Chunk.ID) != nil {
		return v.first
	}
	return !v.first || v.waitingChanges != c.waitingChanges
}

// Takes is shown each line of the chunk, and reports whether it continues a
// waiting fragment. The answer at the chunk's first sight holds for every retry.
func (v *View) Takes(l *assemble.Line) bool {
	if !v.first {
		return v.Chunk.Taken.Has(l.Pos)
	}
	if v.earliest.IsZero() || l.Time.Before(v.earliest) {
		v.earliest = l.Time
	}
	if len(v.waiting) == 0 && len(v.running) == 0 {
		return false
	}
	r := v.resumptionFor(l)
	if r == nil || wouldSwell(l) {
		return false
	}
	taken := r.assembler.Offer(l)
	if taken {
		v.Chunk.Taken.Add(l.Pos)
	}
	if !r.releaseFinished() {
		delete(v.running, l.Source)
	}
	return taken
}

// wouldSwell reports whether a record has so many lines, and keys so large, that its events would not fit in the carry-over.
func wouldSwell(l *assemble.Line) bool {
	return strings.Count(l.Text, "\n")*len(l.Meta.(*event.Origin).Keys) > maxBytes/4
}

// resumptionFor returns nil if no fragment waits for a line.
func (v *View) resumptionFor(l *assemble.Line) *resumption {
	if r := v.running[l.Source]; r != nil {
		return r
	}
	// An older chunk, replayed or late, neither continues a fragment nor ends its wait.
	waiting := v.waiting[l.Source]
	if !slices.ContainsFunc(waiting, func(f *fragment) bool { return !l.Time.Before(f.notBefore) }) {
		return nil
	}
	delete(v.waiting, l.Source)
	r := newResumption(v.opts, waiting)
	v.running[l.Source] = r
	v.resumptions = append(v.resumptions, r)
	return r
}

func newResumption(opts assemble.Options, waiting []*fragment) *resumption {
	const mostLoaded = 64 // logs merged into one source
	cut := max(len(waiting)-mostLoaded, 0)
	r := &resumption{tooMany: waiting[:cut], loaded: waiting[cut:]}
	slices.SortStableFunc(r.loaded, func(a, b *fragment) int { return a.notBefore.Compare(b.notBefore) })
	r.assembler = reassemble(opts, r.loaded, r.take)
	return r
}

func (r *resumption) take(e *assemble.Entry) {
	// After chunks out of order, several fragments of one log may be waiting.
	// Loading a later one pushes out the earlier, which can still join by its number.
	if isLoading := r.assembler == nil; isLoading {
		r.overtaken = append(r.overtaken, Copy(e).f)
	} else if f := stillFragment(e); f != nil {
		r.fragments = append(r.fragments, f)
	} else {
		r.whole = append(r.whole, e.Clone())
	}
}

// releaseFinished takes the entries that wait no longer, and reports whether any still does.
func (r *resumption) releaseFinished() (waiting bool) {
	r.assembler.Release(func(e *assemble.Entry) bool {
		waiting = waiting || e.Waiting()
		return !e.Waiting()
	})
	return waiting
}

// End follows the last line of the chunk.
func (v *View) End() {
	for _, source := range slices.Sorted(maps.Keys(v.running)) {
		v.running[source].assembler.Flush()
	}
}

// A Reread is a whole entry that may have the lines of a fragment, as after Fluent Bit has read a file again.
// Its text is borrowed from the chunk.
type Reread struct {
	key  blockKey
	text string
}

// Reread returns nil unless a fragment has the trace number of a whole entry.
func (v *View) Reread(e *assemble.Entry) *Reread {
	if len(v.keys) == 0 || e.TraceNumber() == "" {
		return nil
	}
	key := blockKey{e.First().Source, e.First().Stream, e.TraceNumber()}
	if !v.keys[key] {
		return nil
	}
	return &Reread{key, e.Raw()}
}

// WillHold notes a fragment of the chunk itself, for Reread.
func (v *View) WillHold(f Fragment) {
	v.Chunk.Carried = true
	if v.first && f.f.number != "" {
		v.keys[f.f.key()] = true
	}
}

// Resume begins the commit of a first sight. It gives the waiting fragments the
// lines that they took, and remembers the chunk.
func (c *Carry) Resume(v *View) (closed []*assemble.Entry) {
	c.earliest = v.earliest
	for _, r := range v.resumptions {
		c.resume(r)
	}
	chunk := v.Chunk
	chunk.Carried = chunk.Carried || chunk.Taken != nil
	c.Remember(&chunk)
	return c.takeClosed()
}

func (fs *Fragments) resume(r *resumption) {
	for _, f := range r.tooMany {
		fs.remove(f)
		rested := *f
		rested.waiting = false
		fs.insert(&rested)
	}
	for _, f := range r.loaded {
		fs.remove(f)
	}
	for _, f := range r.overtaken {
		fs.insert(fs.stamp(f, r.loaded))
	}
	fs.closed = append(fs.closed, r.whole...)
	for _, f := range r.fragments {
		fs.join(fs.stamp(f, r.loaded))
	}
}
