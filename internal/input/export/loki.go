package export

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// A LokiEntry is a line in a reply of Loki.
type LokiEntry struct {
	Nanos  int64
	Line   string
	Labels string // as a JSON object
}

// AppendLokiStream appends the entries of one stream in a reply, oldest first.
//
//	{"stream":{"pod":"api-a"},"values":[["1798234583515045000","text"]]}
func AppendLokiStream(entries []LokiEntry, stream string) []LokiEntry {
	labels, start := rawjson.Lookup(stream, "stream"), len(entries)
	for value := range rawjson.Elements(rawjson.Lookup(stream, "values")) {
		if pair := slices.Collect(rawjson.Elements(value)); len(pair) >= 2 {
			nanos, _ := strconv.ParseInt(rawjson.Text(pair[0]), 10, 64) // without one, the line's own time counts
			entries = append(entries, LokiEntry{nanos, rawjson.Text(pair[1]), labels})
		}
	}
	if added := entries[start:]; len(added) > 0 && added[0].Nanos > added[len(added)-1].Nanos {
		slices.Reverse(added)
	}
	return entries
}

// SortLokiEntries merges streams by time. Loki spreads the lines of one log, and of one block, over several.
func SortLokiEntries(entries []LokiEntry) []LokiEntry {
	slices.SortStableFunc(entries, func(a, b LokiEntry) int { return cmp.Compare(a.Nanos, b.Nanos) })
	return entries
}

var lokiShape = shape{name: "a reply of Loki", text: names{"line"}, time: names{"time"}, server: anyHost}

// LokiEntry takes an entry as a row.
func (d *Decoder) LokiEntry(e LokiEntry) error {
	return d.row(&lokiShape, row{cells: []cell{{"line", e.Line}, {"time", strconv.FormatInt(e.Nanos, 10)}, {"labels", e.Labels}}})
}
