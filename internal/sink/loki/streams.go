package loki

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/pack"
)

const (
	maxLine = 256_000
	// entryOverhead is about what Loki adds to each entry, as detected_level, and counts against its rates.
	entryOverhead = 24
	// toleratedDisorder is far below Loki's window, and above that of any log. Sorting would take packs apart.
	toleratedDisorder = time.Minute
)

// A stream is entries that have the same labels, oldest first but for a disorder of under toleratedDisorder.
type stream struct {
	labels   []pair
	selector string // {job="klogtrace",kind="trace"}
	late     bool
	entries  []entry

	// While a batch is sorted into streams.
	count        int
	newestSecond int64
	isOutOfOrder bool
}

// An entry is an event as Loki gets it.
type entry struct {
	item     *sink.Item
	line     []byte
	metadata []pair
	// pack is that of the item, or nil if it does not hold this entry as it is to be sent.
	pack *pack.Pack
}

// streamsOf sorts a batch into streams, in the order of their first events.
func (s *lokiSink) streamsOf(batch []*sink.Item, isLate func(*sink.Item) bool) (streams []*stream) {
	byKey := make(map[string]*stream)
	var key []byte
	streamOf := make([]*stream, len(batch))
	for i, item := range batch {
		late := isLate(item)
		key = s.labeller.appendKey(key[:0], item, late)
		st := byKey[string(key)]
		if st == nil {
			st = newStream(s.labeller.labelsOf(item, late), late)
			byKey[string(key)] = st
			streams = append(streams, st)
		}
		st.count++
		streamOf[i] = st
	}
	entries := make([]entry, len(batch))
	for _, st := range streams {
		st.entries = entries[:0:st.count]
		entries = entries[st.count:]
	}
	for i, item := range batch {
		streamOf[i].add(s.entryOf(item))
	}
	for _, st := range streams {
		if st.isOutOfOrder {
			st.sort()
		}
	}
	return streams
}

func newStream(labels []pair, late bool) *stream {
	quoted := make([]string, len(labels))
	for i, label := range labels {
		quoted[i] = label.name + "=" + strconv.Quote(label.value)
	}
	return &stream{labels: labels, selector: "{" + strings.Join(quoted, ",") + "}", late: late}
}

func (st *stream) add(e entry) {
	second := e.item.Time.Unix()
	if len(st.entries) == 0 || second > st.newestSecond {
		st.newestSecond = second
	} else if st.newestSecond-second >= int64(toleratedDisorder/time.Second) {
		st.isOutOfOrder = true
	}
	st.entries = append(st.entries, e)
}

// sort puts the entries in the order of their times, which their packs do not have.
func (st *stream) sort() {
	slices.SortStableFunc(st.entries, func(a, b entry) int { return a.item.Time.Compare(b.item.Time) })
	for i := range st.entries {
		st.entries[i].pack = nil
	}
}

func (s *lokiSink) entryOf(item *sink.Item) entry {
	e := entry{item: item, line: item.JSON(), metadata: pairsOf(s.labeller.metadata, item)}
	switch {
	case len(e.line) > maxLine:
		s.log.Warn("an event is shortened to fit Loki's line limit, and marked too_long", "bytes", len(item.Line))
		e.line = shorten(string(e.line), maxLine)
	case e.metadata == nil:
		e.pack = item.Pack
	}
	return e
}

func (e *entry) size() int {
	size := len(e.line) + entryOverhead
	for _, p := range e.metadata {
		size += len(p.name) + len(p.value)
	}
	return size
}

func (st *stream) size() (size int) {
	for i := range st.entries {
		size += st.entries[i].size()
	}
	return size
}

// take removes the entries of the next push, at least one. They span less than
// Loki's window, so that a push that is sent again is not too far behind itself.
func (st *stream) take(maxBytes int) *stream {
	end := st.entries[0].item.Time.Add(slotLength)
	count, size := 1, st.entries[0].size()
	for ; count < len(st.entries) && st.entries[count].item.Time.Before(end); count++ {
		size += st.entries[count].size()
		if size > maxBytes {
			break
		}
	}
	count = st.backToStartOfPack(count)
	taken := st.with(st.entries[:count])
	st.entries = st.entries[count:]
	return taken
}

// backToStartOfPack moves a cut out of a pack, unless that would leave nothing before it.
func (st *stream) backToStartOfPack(cut int) int {
	if cut == len(st.entries) || st.entries[cut].pack == nil {
		return cut
	}
	start := cut
	for start > 0 && st.entries[start-1].pack == st.entries[cut].pack {
		start--
	}
	return cmp.Or(start, cut)
}

func (st *stream) halves() []*stream {
	middle := len(st.entries) / 2
	return []*stream{st.with(st.entries[:middle]), st.with(st.entries[middle:])}
}

func (st *stream) with(entries []entry) *stream {
	part := *st
	part.entries = entries
	return &part
}

func (st *stream) accept() {
	for _, e := range st.entries {
		e.item.Outcome = sink.Accepted
	}
}
