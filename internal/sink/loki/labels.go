package loki

import (
	"cmp"
	"encoding/binary"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	maxLabels = 15
	maxValue  = 2048

	lateLabel = "late"
	// slotLength is the time that one late stream covers. Loki takes an hour of disorder.
	slotLength = 30 * time.Minute

	shardLabel = "shard"
	mostShards = 32
)

type pair struct{ name, value string }

// A labeller finds the labels and structured metadata of events.
type labeller struct {
	labels, metadata []source
	lateAfter        time.Duration // 0 is never
	shards           int           // how many streams a busy kind is spread over
}

// A source gives the value of one label: from the event's JSON if it has a path, and else by value.
type source struct {
	name  string
	path  []string
	value func(*sink.Item) string
	// isFixed says that every event has the same value.
	isFixed bool
}

func newLabeller(cfg *config.Loki, hostName string, log *slog.Logger) *labeller {
	l := &labeller{labels: sourcesOf(cfg.Labels), metadata: sourcesOf(cfg.StructuredMetadata), lateAfter: cfg.LateAfter, shards: shardsFor(cfg)}
	// Nodes that shared a stream would lose entries to Loki's out-of-order window.
	if !l.has("node") {
		l.labels = append(l.labels, source{name: "node", value: func(item *sink.Item) string { return cmp.Or(item.Origin.Node, hostName) }})
	}
	if l.lateAfter > 0 && (l.has(lateLabel) || len(l.labels) >= maxLabels) {
		log.Warn("labels leaves no room for the label late, so Loki may refuse late events; use fewer labels, and none of that name", "at_most", maxLabels-2)
		l.lateAfter = 0
	}
	if l.shards > 1 && (l.has(shardLabel) || len(l.labels) >= maxLabels-1) {
		log.Warn("labels leaves no room for the label shard, so no kind is sent faster than stream_rate; use fewer labels, and none of that name", "at_most", maxLabels-3)
		l.shards = 1
	}
	return l
}

// shardsFor returns how many streams it takes to use total_rate.
func shardsFor(cfg *config.Loki) int {
	const withoutTotalRate = 8
	switch {
	case cfg.StreamRate == 0:
		return 1
	case cfg.TotalRate == 0:
		return withoutTotalRate
	}
	return int(min((cfg.TotalRate-1)/cfg.StreamRate+1, mostShards))
}

// shardOf spreads the kinds that can come once for every request. It goes by the
// id alone, and not by how busy a kind is, so that a repeat lands in the same stream.
func (l *labeller) shardOf(item *sink.Item) (shard int, isSpread bool) {
	switch item.Kind {
	case parser.KindAudit, parser.KindHTTPRequest, parser.KindTrace:
		isSpread = true
	case parser.KindLog:
		isSpread = item.Level == parser.LevelInfo || item.Level == "" // drop_keys may remove it
	}
	if !isSpread || l.shards == 1 {
		return 0, false
	}
	return int(binary.LittleEndian.Uint16(item.ID[:])) % l.shards, true
}

func (l *labeller) has(name string) bool {
	return slices.ContainsFunc(l.labels, func(s source) bool { return s.name == name })
}

func sourcesOf(labels []config.Label) (sources []source) {
	for _, label := range labels {
		s := source{name: label.Name}
		switch {
		case label.Path == nil:
			s.value = func(*sink.Item) string { return label.Value }
			s.isFixed = true
		case slices.Equal(label.Path, []string{"kind"}):
			s.value = func(item *sink.Item) string { return item.Kind }
		case slices.Equal(label.Path, []string{"level"}):
			s.value = func(item *sink.Item) string { return item.Level }
		default:
			s.path = label.Path
		}
		sources = append(sources, s)
	}
	return sources
}

// isLate judges an event by its age when it was first tried, so that a retry
// goes to the same stream, where Loki drops it if it is a repeat. That ends
// when the event is so old that the stream may have moved out of its reach.
func (l *labeller) isLate(item *sink.Item, now time.Time) bool {
	firstTried := item.Since
	if firstTried.IsZero() {
		firstTried = now
	}
	return l.lateAfter > 0 && (isOlder(item.Time, l.lateAfter, firstTried) || isOlder(item.Time, config.LatestLateAfter, now))
}

// isOlder reports whether a time lies more than an age before another. It costs a fraction of [time.Time.Sub].
func isOlder(t time.Time, age time.Duration, at time.Time) bool {
	return at.UnixMicro()-t.UnixMicro() > age.Microseconds()
}

// appendKey appends bytes that two events share if their labels have the same values.
func (l *labeller) appendKey(key []byte, item *sink.Item, late bool) []byte {
	var lookup func(path []string) string
	for i := range l.labels {
		if s := &l.labels[i]; !s.isFixed {
			key = append(key, s.valueOf(item, &lookup)...)
			key = append(key, 0xff) // no UTF-8 holds it
		}
	}
	if shard, isSpread := l.shardOf(item); isSpread {
		key = append(key, byte(shard))
	}
	if late {
		key = binary.LittleEndian.AppendUint64(key, uint64(slotNumber(item)))
	}
	return key
}

func slotNumber(item *sink.Item) int64 { return item.Time.Unix() / int64(slotLength/time.Second) }

// slotOf returns the start of an event's slot.
func slotOf(item *sink.Item) time.Time { return item.Time.UTC().Truncate(slotLength) }

func (l *labeller) labelsOf(item *sink.Item, late bool) []pair {
	labels := pairsOf(l.labels, item)
	if len(labels) == 0 {
		labels = []pair{{"job", "klogtrace"}} // Loki refuses a stream without any
	}
	if shard, isSpread := l.shardOf(item); isSpread {
		labels = append(labels, pair{shardLabel, strconv.Itoa(shard)})
	}
	if late {
		labels = append(labels, pair{lateLabel, slotOf(item).Format("2006-01-02T15:04Z")})
	}
	slices.SortFunc(labels, func(a, b pair) int { return cmp.Compare(a.name, b.name) })
	return labels
}

// valueOf returns what the source gives for an item. The item's sources share lookup, which is set when one first needs it.
func (s *source) valueOf(item *sink.Item, lookup *func(path []string) string) string {
	if s.path == nil {
		return s.value(item)
	}
	if *lookup == nil {
		*lookup = item.Lookup()
	}
	return (*lookup)(s.path)
}

func pairsOf(sources []source, item *sink.Item) (pairs []pair) {
	var lookup func(path []string) string
	for i := range sources {
		if value := sources[i].valueOf(item, &lookup); value != "" {
			pairs = append(pairs, pair{sources[i].name, rawjson.CutText(strings.Map(replaceRuneError, value), maxValue)})
		}
	}
	return pairs
}

// replaceRuneError mends invalid UTF-8 and U+FFFD, for either of which Loki refuses the whole request.
func replaceRuneError(r rune) rune {
	if r == utf8.RuneError {
		return '?'
	}
	return r
}
