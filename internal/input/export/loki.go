package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// A LokiStream is one of those in a reply of Loki.
//
//	{"stream":{"pod":"api-a"},"values":[["1798234583515045000","text"]]}
type LokiStream struct {
	Stream json.RawMessage
	Values [][2]string
}

// A LokiEntry is a line in a reply of Loki.
type LokiEntry struct {
	Nanos  int64
	Line   string
	Labels string // as a JSON object
}

// MergeLokiStreams returns their entries, oldest first. Loki spreads the lines of one log, and of one block, over several.
func MergeLokiStreams(streams []LokiStream) (entries []LokiEntry) {
	for _, stream := range streams {
		labels, start := string(stream.Stream), len(entries)
		for _, value := range stream.Values {
			nanos, _ := strconv.ParseInt(value[0], 10, 64) // without one, the line's own time counts
			entries = append(entries, LokiEntry{nanos, value[1], labels})
		}
		if added := entries[start:]; len(added) > 0 && added[0].Nanos > added[len(added)-1].Nanos {
			slices.Reverse(added)
		}
	}
	slices.SortStableFunc(entries, func(a, b LokiEntry) int { return cmp.Compare(a.Nanos, b.Nanos) })
	return entries
}

var lokiShape = shape{name: "a reply of Loki", server: anyHost, defaultLimit: 100}

// LokiEntry takes an entry as a row. The labels of a stream are looked through only once.
func (d *Decoder) LokiEntry(e LokiEntry) error {
	const mostStreams = 1000
	source, isKnown := d.streams[e.Labels]
	if !isKnown {
		if d.streams == nil || len(d.streams) == mostStreams {
			d.streams = make(map[string]Source)
		}
		source.takeSourceOf(&lokiShape, row{cells: []cell{{"labels", e.Labels}}}.withLabels())
		d.streams[e.Labels] = source
	}
	d.rows++
	d.shaped[&lokiShape]++
	rec := Record{Text: e.Line, Source: source}
	if e.Nanos > 0 {
		rec.Time = time.Unix(0, e.Nanos)
	}
	if err := d.fillFromLine(&rec); err != nil {
		return fmt.Errorf("row %d: %w", d.rows, err)
	}
	d.pass(&rec)
	return nil
}
